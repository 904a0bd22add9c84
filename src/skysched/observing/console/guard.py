"""Who may speak to the console: this computer alone, or else whoever has the token."""

import json
import re
import secrets

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

LOOPBACK = "127.0.0.1", "localhost", "::1"


class Guard:
    """Another site's page can send requests here, or rename itself to look local. Both fail."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self._answer(Request(scope)) or self._app
        await answer(scope, receive, send)

    def _answer(self, request: Request) -> Response | None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        if origin not in (None, f"http://{host}", f"https://{host}"):
            return refusal(403, "The request comes from another site's page.")
        if self._token is None:
            name = re.sub(r":\d+$", "", host).strip("[]").lower()
            return (
                None
                if name in LOOPBACK
                else refusal(403, "This console answers only as localhost.")
            )
        cookie, query = f"skysched-{self._token[:4]}", request.query_params.get("token", "")
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        given = query, bearer, request.cookies.get(cookie, "")
        if not any(secrets.compare_digest(own.encode(), self._token.encode()) for own in given):
            return refusal(401, "Open the address that the console printed, with its token.")
        if not (query and request.scope["path"] == "/"):
            return None
        home = RedirectResponse("/")  # So the token leaves the address bar.
        home.set_cookie(cookie, self._token, httponly=True, samesite="lax")
        return home


def refusal(status: int, message: str) -> Response:
    return Response(json.dumps({"error": message}), status, media_type="application/json")
