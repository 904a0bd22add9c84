"""The real command, over its socket and through a browser."""

import http.client
import json
import re
import shutil
import subprocess
import sys
from contextlib import closing
from types import SimpleNamespace

import pytest
from samples import EXAMPLES, ROOT

from skysched import read_log

NIGHT = EXAMPLES / "messier.csv", "--telescope", "keck1", "--now", "2027-02-07T05:20"


@pytest.fixture
def start(tmp_path):
    processes = []

    def start(*arguments):
        words = [sys.executable, "-m", "skysched", "observe", *map(str, arguments), "--port", "0"]
        process = subprocess.Popen(words, cwd=tmp_path, stdout=subprocess.PIPE, text=True)
        processes.append(process)
        address = next(
            found
            for line in process.stdout
            if (found := re.search(r"http://(.*?):(\d+)/\S*", line))
        )

        def ask(path, body=None, **headers):
            with closing(
                http.client.HTTPConnection(address[1], address[2], timeout=120)
            ) as connection:
                data = body if isinstance(body, bytes | None) else json.dumps(body)
                connection.request("POST" if data else "GET", path, data, headers)
                reply = connection.getresponse()
                text = reply.read().decode()
            return reply.status, json.loads(text) if text.startswith("{") else text

        return SimpleNamespace(process=process, url=address[0], ask=ask)

    yield start
    for process in processes:
        process.kill()
        process.communicate()


def test_a_robot_observes_and_loses_nothing_to_a_kill(start, run, tmp_path):
    console = start(*NIGHT, "--journal", "a.journal")
    plan = console.ask("/api/plan")[1]
    for _ in range(4):
        visit = plan["visits"][0]
        status, plan = console.ask(
            "/api/events",
            {"kind": "done", "name": visit["name"], "time_utc": visit["end_utc"], "tau": 0.5},
        )
        assert (status, plan["now_utc"] >= visit["end_utc"]) == (200, True)
    assert plan["done"][0].keys() == plan["visits"][0].keys()
    for body, headers, refusal in [
        (b"{", {}, 400),
        (b"[" * 60_000, {}, 400),
        (b" " * 70_000, {}, 413),
        ({"kind": "done", "name": "M311"}, {}, 400),
        ({"kind": "done", "name": "\ud800"}, {}, 400),
        ({"kind": "conditions", "seeing_arcsec": -1}, {}, 400),
        ({"kind": "undo"}, {"Host": "example.org"}, 403),
        ({"kind": "undo"}, {"Origin": "http://example.org"}, 403),
    ]:
        status, reply = console.ask("/api/events", body, **headers)
        assert (status, bool(reply["error"])) == (refusal, True)
    assert (
        "Another console"
        in run("observe", *NIGHT, "--journal", tmp_path / "a.journal", "--port", 0).err
    )
    assert console.ask("/plan.starlist")[1].startswith(plan["visits"][0]["name"])
    assert console.ask("/log.csv")[1].count("\n") == 5
    console.process.kill()
    console.process.wait()
    again = start(*NIGHT[:3], "--journal", "a.journal").ask("/api/plan")[1]
    assert again | {"now_utc": plan["now_utc"]} == plan
    summary = json.loads(
        run("night", *NIGHT[:3], "--date", "2027-02-06", "--done", "a.journal", "--json").out
    )
    assert sum(entry["kind"] == "already observed" for entry in summary["dropped"]) == 4


def test_the_manuals_client_observes_a_whole_night(start):
    console = start(*NIGHT)
    planned = [visit["name"] for visit in console.ask("/api/plan")[1]["visits"]]
    (client,) = re.findall(r"(?ms)^```py\n(.*?)^```", (ROOT / "docs/console.md").read_text())
    exec(client, {"address": console.url, "expose": lambda visit: visit["end_utc"]})
    assert [visit["name"] for visit in console.ask("/api/plan")[1]["done"]] == planned


@pytest.mark.skipif(sys.platform != "linux", reason="needs a second local address")
def test_any_other_address_needs_its_token(start):
    console = start(*NIGHT, "--host", "127.0.0.2")
    token = console.url.partition("?token=")[2]
    assert [
        console.ask("/api/plan", Authorization=f"Bearer {own}")[0] for own in ("", "é", token)
    ] == [401, 401, 200]
    assert console.ask(f"/?token={token}")[0] == 307


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_a_whole_night_is_rehearsed_on_a_phone_and_followed_on_a_laptop(start, tmp_path):
    from playwright.sync_api import expect, sync_playwright

    console, requests, errors = start(*NIGHT, "--journal", "a.journal"), [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        phone, laptop = (
            browser.new_page(viewport={"width": width, "height": 740}) for width in (360, 1280)
        )
        for page in (phone, laptop):
            page.on("request", lambda request: requests.append(request.url))
            page.on("pageerror", errors.append)
            page.goto(console.url)

        def act(action):
            version = console.ask("/api/plan")[1]["version"]
            phone.wait_for_timeout(650)
            action()
            expect(phone.locator("#sky img")).to_have_attribute(
                "src", f"sky.svg?version={version + 1}", timeout=30_000
            )

        first = phone.inner_text("#target")
        assert phone.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(0, 0, 0)"
        assert re.fullmatch(r"\d\d:\d\d:[\d.]+ [-+]\d\d:\d\d:[\d.]+", phone.inner_text("#place"))
        act(lambda: phone.dblclick("[data-kind=done]"))
        assert [visit["name"] for visit in console.ask("/api/plan")[1]["done"]] == [first]
        act(lambda: phone.keyboard.press("u"))
        expect(phone.locator("#target")).to_have_text(first)
        for name, text in {
            "name": "<b>GRB</b>",
            "ra": "05:00:00",
            "dec": "+10:00:00",
            "exposure_s": "300",
        }.items():
            phone.fill(f"[name={name}]", text)
        act(lambda: phone.click("[data-kind=add] button"))
        expect(laptop.locator("#target")).to_have_text("<b>GRB</b>")
        phone.fill("[name=cloud_mag]", "0.2")
        act(lambda: phone.keyboard.press("Enter"))
        for key in "fxos":
            act(lambda key=key: phone.keyboard.press(key))
        assert phone.evaluate("document.documentElement.scrollWidth") <= 360
        while phone.locator("[data-kind=done]").count():
            act(lambda: phone.keyboard.press("d"))
        expect(laptop.locator("#target")).to_have_text("Nothing more to observe")
    assert (errors, [url for url in requests if not url.startswith(console.url)]) == ([], [])
    assert len(read_log(tmp_path / "a.journal")) > 15
