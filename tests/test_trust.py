"""Whatever goes wrong, the user gets our own message and loses nothing."""

import os
import resource
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import maps
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import EXAMPLES, keck_night

from skysched import (
    Campaign,
    InputError,
    LivePlan,
    Night,
    Plan,
    Telescope,
    Tiling,
    read_log,
    read_map,
    read_targets,
    solve,
)
from skysched.core.times import parse_time_s
from skysched.formats.conditions import read_weather, read_windows
from skysched.formats.programmes import read_programmes
from skysched.formats.regions import read_outline

KECK = Telescope.load("keck1")
NIGHT = "night", EXAMPLES / "messier.csv", "--telescope", "keck1", "--date", "2027-02-06"


def plan_from(path):
    targets = read_targets(
        path, exposure_s=60, priority="weight", site=KECK.site, date="2027-02-06"
    )
    solve(Night(targets, KECK, "2027-02-06"), "greedy").summary()


def campaign_from(path):
    solve(Campaign(path, KECK, "2027-02-06", 2), "greedy").summary()


def tiling_from(skymap=None, **options):
    tiling = Tiling(skymap or small_map(), "blanco", exposure_s=600, hours=1, **options)
    solve(tiling, "greedy").summary()


@cache
def small_map():
    with tempfile.TemporaryDirectory() as folder:
        return read_map(maps.write(Path(folder, "a.fits"), maps.blob(130, 10, 1, 32)))


SAMPLES = {
    "list.csv": (plan_from, "name,ra,dec,exptime (min),priority,earliest_utc,count,equinox\nA,10:00:00,-00 30 00,2,3,2027-02-07T08:00,2,2000\nB,150.5d,+20.25,1.5,,21:00 local,,B1950\n"),
    "list.txt": (plan_from, "HD 1            10 00 00.00 +20 00 00.0 2000 pmra=0.01 wrap=south\nB 11 00 00 -01 02 03 1950.0 exptime=30\n"),
    "lick.txt": (plan_from, "!Data name ra_hms dec_d dec_m dec_s mag {equinox 2000.0} keyval {comment *}\nA 10:00:00 20 0 0 9.5 pmra=10 bright\n"),
    "magellan.cat": (plan_from, "# a\n1 A 10:00:00 -20:00:00 2000.0 0.01 -0.1 0.0 EQU 0 0 2000 0 0 2000 2016.0\n"),
    "spaced.txt": (plan_from, "# name ra dec exptime remark\n# - deg deg min\nNGC 1 150.5 20.5 2 a b\n"),
    "split.csv": (plan_from, "Name,RA,,,Dec,,,rank\n,h,m,s,d,m,s\nA,10,0,1.5,-3,45,10,high\n"),
    "list.tbl": (plan_from, "|name|    ra|   dec|\n|char|double|double|\n|    |   deg|   deg|\n    A  150.5   20.5\n"),
    "list.reg": (plan_from, '# Region file format: DS9\nfk5\ncircle(150.5,20.5,10") # text={A}\n'),
    "list.json": (plan_from, '[{"expType": "object", "object": "A", "RA": "10:00:00", "dec": 20, "expTime": 30, "count": 2}, {"expType": "object", "deltaRA": "E60"}]'),
    "table.csv": (plan_from, "name,ra,dec,exposure_at_utc,exposure_s\nA,150,20,2027-02-07T08:00,100\nA,150,20,2027-02-07T09:00,200\n"),
    "log.csv": (lambda path: read_weather(path, KECK), "ra,dec,exptime,filter,teff,fwhm,datetime\n150,20,90,g,0.5,1.1,2027-02-07 08:00:00\n151,21,90,i,nan,0.9,61443.4\n"),
    "done.txt": (read_log, "M31\nM 42\n"),
    "weather.csv": (lambda path: read_weather(path, KECK), "time;seeing;cloud;closed\n2027-02-07 08:00;0,8;0,1;no\n7 Feb 2027 9pm;1,2;;yes\n"),
    "windows.csv": (read_windows, "date,start,end\n2027-02-07,05:00,09:30\n13/02/2027,06:00,07:00\n"),
    "queue.csv": (campaign_from, "name,ra,dec,exposure_s,programme,nights,min_gap_d,visits,min_visits,min_gap_s\nA,150,20,300,x,2,1,3,2,3600\nB,160,30,60,y,,,,,\n"),
    "shares.csv": (read_programmes, "programme;share;hours\nx;25%;\ny;75%;\n"),
    "camera.reg": (lambda path: tiling_from(footprint=path), '# Region file format: DS9\nfk5\npolygon(0.1,0.1,1,0.1,1,1)\nbox(359.5,0,30\',1800",10)\ncircle(0,-1,0.3)\n'),
    "grid.csv": (lambda path: tiling_from(fields=path), "ID,RA,Dec\n1,130,10\n2,131.5,10\n"),
    "outline.txt": (read_outline, "# ra dec\n10 -30\n40 -30\n40 -50\n"),
    "scope.toml": (Telescope.load, 'base = "keck1"\n[site]\ntimezone = "UTC"\n[limits]\nhour_angle_by_dec = [[0, 3]]\n[[limits.horizon]]\nfrom_azimuth_deg = 1\nto_azimuth_deg = 2\n[bands.g]\nmoonlight = 2\n'),
}  # fmt: skip
SCRAPS = st.sampled_from(
    [*",;\t \n\r\"'#:.-+=/[]{}\0°", "nan", "inf", "1e999", "9" * 30, "-1", "0", "²", "٣"]
)
EDITS = st.lists(
    st.tuples(st.floats(0, 1), st.integers(0, 9), SCRAPS | st.text(max_size=3)),
    min_size=1,
    max_size=4,
)


FUZZ = settings(max_examples=int(os.environ.get("FUZZ_EXAMPLES", 40)))


def damaged(text, edits):
    for where, length, scrap in edits:
        place = int(where * len(text))
        text = text[:place] + scrap + text[place + length :]
    return text


@pytest.mark.parametrize("name", SAMPLES)
@FUZZ
@given(edits=EDITS)
def test_a_fuzzed_file_gives_a_result_or_our_own_error(name, edits, tmp_path_factory):
    (read, text), path = SAMPLES[name], tmp_path_factory.getbasetemp() / name
    path.write_text(damaged(text, edits), encoding="utf-8")
    assert outcome(read, path) in ("read", "refused")


@FUZZ
@given(
    multiorder=st.booleans(),
    edits=st.lists(
        st.tuples(st.integers(0, 1500), st.sampled_from(b"0189 -.'ENTe\xff")),
        min_size=1,
        max_size=3,
    ),
)
def test_a_fuzzed_map_gives_a_plan_or_our_own_error(multiorder, edits, tmp_path_factory):
    path, flat = tmp_path_factory.getbasetemp() / "map.fits", maps.blob(130, 10, 30, 2)
    columns = {"UNIQ": np.arange(16, 64), "PROBDENSITY": flat * 12 / np.pi}
    maps.write(path, columns, ORDERING="NUNIQ") if multiorder else maps.write(path, flat)
    content = bytearray(path.read_bytes())
    for place, byte in edits:  # The values in the table's header, and then its rows.
        card, column = divmod(place, 30)
        content[2880 + 80 * card + column if card < 20 else 5160 + place] = byte
    path.write_bytes(content)
    assert outcome(lambda path: tiling_from(path, footprint=20), path) in ("read", "refused")


@pytest.fixture(scope="module")
def journal(tmp_path_factory):
    night, path = (
        Night(read_targets(EXAMPLES / "messier.csv"), KECK, "2027-02-06"),
        tmp_path_factory.mktemp("sound") / "night.journal",
    )
    with LivePlan(night, path, now="2027-02-07T05:00") as live:
        for kind in ("done", "failed", "skip"):
            live.record(kind, name=live.visits.name[0], time_utc="2027-02-07T06:00")
        live.record("conditions", seeing_arcsec=1.1, time_utc="2027-02-07T06:01")
        live.record("add", name="X", ra=150, dec=20, exposure_s=60, time_utc="2027-02-07T06:02")
    return night, path.read_text()


@FUZZ
@given(edits=EDITS)
def test_a_fuzzed_journal_is_carried_on_or_refused(edits, journal, tmp_path_factory):
    def resume(path):
        with LivePlan(night, path) as live:
            return live.visits, live.done, live.changes

    (night, text), path = journal, tmp_path_factory.getbasetemp() / "night.journal"
    path.write_text(damaged(text, edits), encoding="utf-8")
    assert {outcome(read_log, path), outcome(resume, path)} <= {"read", "refused"}


@pytest.mark.parametrize("name", SAMPLES)
def test_the_samples_are_sound_before_they_are_damaged(name, saved):
    assert outcome(SAMPLES[name][0], saved(SAMPLES[name][1], name)) == "read"


@settings(max_examples=int(os.environ.get("FUZZ_EXAMPLES", 300)))
@given(
    st.lists(SCRAPS | st.sampled_from(["2027", "02", "T", "Feb", "pm", "Z", "local", "mjd"])).map(
        "".join
    )
)
def test_fuzzed_text_is_a_time_or_our_own_error(text):
    assert outcome(parse_time_s, text) in ("read", "refused")


def outcome(read, source):
    try:
        read(source)
    except InputError:
        return "refused"
    return "read"


def command(*words, **options):
    words = [sys.executable, "-m", "skysched", *map(str, words)]
    return subprocess.Popen(
        words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
    )


def test_ctrl_c_while_writing_leaves_every_file_as_it_was(monkeypatch, saved, tmp_path):
    def interrupted(plan, path):
        path.write_text("half")
        raise KeyboardInterrupt

    paths = saved("old", "plan.csv"), saved("old", "plan.json")
    monkeypatch.setitem(Plan.WRITERS, ".json", interrupted)
    with pytest.raises(KeyboardInterrupt):
        solve(keck_night()).write(*paths)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old", "old"]


@pytest.mark.parametrize(
    "name", ["plan.csv", "plan.fits", "report.html", "plan.png", "plan.pdf", "plan.svg"]
)
def test_a_full_disk_leaves_the_old_file(name, run, saved, tmp_path):
    saved("old", name)
    run(*NIGHT, "--iterations", 100, "-o", "warm.png")
    (tmp_path / "warm.png").unlink()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        done = run(*NIGHT, "--iterations", 100, "-o", name)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (done.status, done.err.startswith(f"Cannot write {name}")) == (2, True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_two_first_runs_at_once_and_one_with_nowhere_to_cache(tmp_path):
    (tmp_path / "file").touch()
    caches = tmp_path / "cache", tmp_path / "cache", tmp_path / "file" / "cache"
    words = *NIGHT, "--scheduler", "greedy"
    runs = [command(*words, env=os.environ | {"NUMBA_CACHE_DIR": str(cache)}) for cache in caches]
    outputs = [run.communicate() for run in runs]
    outputs.append(
        command(*words, env=os.environ | {"NUMBA_CACHE_DIR": str(caches[0])}).communicate()
    )
    assert len({out for out, _ in outputs}) == 1
    assert "against a bound" in outputs[0][0]
    assert ("Compiling" in outputs[0][1], outputs[3][1]) == (True, "")


def test_a_telescopes_base_is_an_input_too(run, saved):
    site, mine = saved('base = "blanco"', "site.toml"), saved('base = "site.toml"', "mine.toml")
    done = run("calibrate", saved(""), "--telescope", mine, "-o", site)
    assert (done.status, "is an input" in done.err, site.read_text()) == (
        2,
        True,
        'base = "blanco"',
    )


@pytest.mark.parametrize("name", ["loop.csv", "x" * 300 + ".csv"])
def test_a_path_that_cannot_be_is_bad_input(run, name):
    Path("loop.csv").symlink_to("loop.csv")
    for words in (
        (*NIGHT, "-o", name),
        ("targets", name),
        (*NIGHT, "--done", name),
        (*NIGHT, "--telescope", name),
        ("fields", "--polygon", name),
    ):
        assert run(*words).status == 2
