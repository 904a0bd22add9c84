import base64
import re
import shutil
import sqlite3
from contextlib import closing
from xml.etree import ElementTree

import numpy as np
import pytest
from samples import keck_night, random_targets, small_survey

from skysched import InputError, Night, Telescope, read_log, solve

HOSTILE = ["<b>x</b>", "=1+1", r"$\frac{$", "天狼星", "<script>document.title='hacked'</script>"]


@pytest.fixture(scope="module")
def night_plan():
    targets = random_targets(120)
    targets = targets.changed(
        name=[*HOSTILE, *targets.name[5:]],
        ra_deg=np.append(np.full(5, 150), targets.ra_deg[5:]),
        dec_deg=np.append(np.full(5, -10), targets.dec_deg[5:]),
        priority=np.append(np.full(5, 100), targets.priority[5:]),
        filter=np.append(np.array([r"_$\g$"], object), targets.filter[1:]),
    )
    return solve(Night(targets, Telescope.load("keck1"), "2027-02-08"), iterations=2000)


@pytest.fixture(scope="module")
def survey_plan():
    return solve(small_survey(bands="gi", weather="simulated"))


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_a_nights_report_in_a_phones_browser(night_plan, tmp_path):
    from playwright.sync_api import sync_playwright

    night_plan.write(tmp_path / "report.html")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, requests = browser.new_page(viewport={"width": 360, "height": 740}, offline=True), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "report.html").as_uri())
        assert page.title().startswith("Keck I, night of 2027-02-08")
        assert (
            page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 3
        )
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        names = page.locator("td[data-heading=Target]").all_inner_texts()
        assert names == list(night_plan.columns["name"])
        assert set(HOSTILE) <= set(names)
        assert "never high enough" in page.inner_text("body")
        assert [url for url in requests if not url.startswith(("data:", "file:"))] == []


def test_names_are_drawn_as_text(night_plan, tmp_path):
    night_plan.write(tmp_path / "report.html")
    html = (tmp_path / "report.html").read_text()
    assert "<b>" not in html
    assert "<script" not in html
    altitudes = base64.b64decode(re.search(r"base64,([^\"]+)", html)[1])
    assert r"_$\g$" in "".join(ElementTree.fromstring(altitudes).itertext())


def test_the_figure_draws_each_visit_at_its_altitude(night_plan):
    lines = night_plan.figure().subfigs[0].axes[0].lines[1:]
    middles = np.concatenate(
        [
            line.get_ydata().reshape(-1, 9)[:, 3:5].mean(1)
            for line in lines
            if line.get_linewidth() > 3
        ]
    )
    assert np.sort(middles) == pytest.approx(np.sort(night_plan.columns["altitude_deg"]), abs=0.1)


def test_a_surveys_figure_has_a_map_for_each_band(survey_plan, tmp_path):
    parts = {part.get_suptitle(): part for part in survey_plan.figure().subfigs}
    depths_s = [parts[f"Depth in {band}"].axes[0].collections[0].get_array() for band in "gi"]
    assert np.sum(depths_s) == pytest.approx(120 * survey_plan.visits.tau.sum())
    progress = parts["Progress against the bound"].axes[0].lines[0].get_ydata()
    assert progress[-1] == pytest.approx(100 * survey_plan.score / survey_plan.bound)
    survey_plan.write(tmp_path / "a.pdf", tmp_path / "a.png")
    assert [(tmp_path / name).read_bytes()[:4] for name in ("a.pdf", "a.png")] == [
        b"%PDF",
        b"\x89PNG",
    ]


@pytest.mark.parametrize(
    "problem", [keck_night({"dec_deg": [-85]}), small_survey(columns={"priority": 0})]
)
def test_an_empty_plan_has_a_report(problem, tmp_path):
    solve(problem).write(tmp_path / "report.html")
    assert "optimal" in (tmp_path / "report.html").read_text()


def test_an_opsim_database_holds_the_plan_and_reads_back(survey_plan, night_plan, tmp_path):
    survey_plan.write(tmp_path / "plan.db")
    with closing(sqlite3.connect(tmp_path / "plan.db")) as database:
        wanted = "fieldRA, fiveSigmaDepth, visitExposureTime, slewTime, band = 'g'"
        ra_deg, depth_mag, open_s, slew_s, in_g = np.array(
            database.execute(f"SELECT {wanted} FROM observations").fetchall()
        ).T
    assert ra_deg == pytest.approx(survey_plan.columns["ra_deg"])
    assert depth_mag - 1.25 * np.log10(survey_plan.visits.tau * open_s / 100) == pytest.approx(
        np.where(in_g, 24.8, 23.9)
    )
    assert np.count_nonzero(slew_s < 29) <= 5
    log = read_log(tmp_path / "plan.db")
    assert log.start_s == pytest.approx(survey_plan.visits.start_s, abs=1e-3)
    assert (list(log.name), list(log.open_s)) == (list(survey_plan.columns["name"]), list(open_s))
    assert log.tau == pytest.approx(survey_plan.visits.tau)
    with pytest.raises(InputError, match="for a survey"):
        night_plan.write(tmp_path / "night.db")
