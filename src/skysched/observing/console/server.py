"""The console's routes. Events are taken one at a time, on the server's own loop."""

import json
import secrets
import socket
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from skysched.core.errors import InputError
from skysched.formats.journal import log_in
from skysched.formats.listings import listing_of_plan
from skysched.formats.scripts import write_starlist
from skysched.formats.writing import write_csv
from skysched.night.notes import almanac
from skysched.observing.console import views
from skysched.observing.console.guard import LOOPBACK, Guard, refusal
from skysched.observing.journal import NotSavedError
from skysched.observing.live import Live
from skysched.observing.situation import time_of
from skysched.report.night import almanac_line
from skysched.report.page import Chart
from skysched.report.rendering import svg_of, templates

_MOST_BYTES = 64_000
_CLOCK_ERROR_S = 300.0  # A client's clock may be so far ahead.
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_FILES = {"/style.css": "text/css", "/console.css": "text/css", "/console.js": "text/javascript"}


class Console:
    """`now_s` starts a rehearsal's clock, which events then move."""

    def __init__(self, live: Live, now_s: float | None = None) -> None:
        self._live, self._rehearsal = live, live.rehearsal or now_s is not None
        self._ahead_s, self._drawing = 0.0, threading.Lock()
        self._set_clock(now_s or 0.0)

    @property
    def now_s(self) -> float:
        return time.time() + self._ahead_s

    def app(self, token: str | None) -> Starlette:
        routes = [
            Route("/", self._page),
            Route("/api/plan", self._plan),
            Route("/api/events", self._event, methods=["POST"]),
            Route("/screen", self._screen),
            Route("/sky.svg", self._sky),
            Route("/plan.starlist", self._download),
            Route("/log.csv", self._download),
            *(Route(path, self._file) for path in _FILES),
        ]
        return Starlette(routes=routes, middleware=[Middleware(Guard, token=token)])

    async def _page(self, request: Request) -> Response:
        problem = self._live.advice.problem
        page = (
            templates()
            .get_template("console.html")
            .render(
                title=problem.telescope.name,
                rehearsal=self._rehearsal,
                screen=views.screen_of(self._live),
                version=self._live.version,
                now_s=self.now_s,
                almanac=almanac_line(almanac(problem.calendar), problem.telescope.site.zone)
                * (problem.kind == "night"),
            )
        )
        return _reply(page, "text/html")

    async def _file(self, request: Request) -> Response:
        path = request.scope["path"]
        return _reply(templates().get_template(path[1:]).render(), _FILES[path])

    async def _plan(self, request: Request) -> Response:
        return _reply(json.dumps(views.plan_of(self._live, self.now_s)), "application/json")

    async def _screen(self, request: Request) -> Response:
        """A screen that is up to date is told only the time."""
        live = self._live
        stale = request.query_params.get("version") != str(live.version)
        state = {
            "version": live.version,
            "now_s": self.now_s,
            "html": views.screen_of(live) if stale else None,
        }
        return _reply(json.dumps(state), "application/json")

    async def _event(self, request: Request) -> Response:
        body = b""
        async for part in request.stream():
            if len(body := body + part) > _MOST_BYTES:
                return refusal(413, f"An event is at most {_MOST_BYTES:,} bytes.")
        try:
            event = json.loads(body)
            json.dumps(event, ensure_ascii=False).encode()
        except ValueError, RecursionError:
            return refusal(
                400, 'The body is not JSON. Send one object, as {"kind": "done", "name": "M31"}.'
            )
        try:
            counted = self._live.take(
                event, self.now_s, np.inf if self._rehearsal else self.now_s + _CLOCK_ERROR_S
            )
        except InputError as problem:
            return refusal(507 if isinstance(problem, NotSavedError) else 400, str(problem))
        if counted and (event.get("time_utc") or event["kind"] == "undo"):
            self._set_clock(time_of(self._live.last) if event.get("time_utc") else 0.0)
        return await self._plan(request)

    async def _sky(self, request: Request) -> Response:
        return _reply(
            await run_in_threadpool(self._drawn, views.sky_chart(self._live)), "image/svg+xml"
        )

    def _drawn(self, chart: Chart) -> bytes:
        with self._drawing:  # Matplotlib's settings are shared by all threads.
            return svg_of(chart)

    async def _download(self, request: Request) -> Response:
        advice, name = self._live.advice, request.scope["path"][1:]
        with tempfile.TemporaryDirectory() as folder:
            if name == "log.csv":
                write_csv(log_in(self._live.situation.entries), Path(folder, name))
            else:
                write_starlist(
                    listing_of_plan(advice.problem, advice.visits, advice.columns),
                    Path(folder, name),
                )
            reply = _reply(Path(folder, name).read_bytes(), "text/plain")
        reply.headers["Content-Disposition"] = f'attachment; filename="{name}"'
        return reply

    def _set_clock(self, time_s: float) -> None:
        if self._rehearsal:
            self._ahead_s = max(time_s, self._live.situation.time_s) - time.time()


def _reply(content: str | bytes, kind: str) -> Response:
    # A chart's own styles are inline.
    policy = (
        {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:"}
        if "svg" in kind
        else {}
    )
    return Response(content, headers=_HEADERS | policy, media_type=kind)


def listening(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except (OSError, OverflowError, TypeError) as problem:
        reason = getattr(problem, "strerror", None) or problem
        raise InputError(
            f"Cannot listen on {host}, port {port}: {reason}. Give another `port=N`."
        ) from None


def serve(console: Console, listener: socket.socket, announce: Callable[[str], None]) -> None:
    """Until it is interrupted. Beyond this computer's own address, it makes a token."""
    host, port = listener.getsockname()[:2]
    token = None if host in LOOPBACK else secrets.token_urlsafe(18)
    host = (
        socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    )
    settings = uvicorn.Config(
        console.app(token), log_level="warning", lifespan="off", ws="none", proxy_headers=False
    )
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    announce(f"http://{host}:{port}/" + f"?token={token}" * bool(token))
    with suppress(KeyboardInterrupt):
        uvicorn.Server(settings).run([listener])
