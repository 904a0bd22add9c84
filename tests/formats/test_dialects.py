"""Each format as its own documentation has it, saved again as people and spreadsheets save it."""

import json
import sqlite3
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import openpyxl
import pytest
from astropy.coordinates import SkyCoord, name_resolve
from astropy.io import fits
from astropy.table import Table
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import at, keck_night, random_targets, small_survey

from skysched import InputError, Night, Targets, check, read_log, read_targets, solve, write_targets
from skysched.core.times import parse_time_s

A, B = (101.28708, -16.71611), (7.5, -0.50278)  # 06:45:08.9 -16:42:58, and 00:30:00 -00:30:10.
BOTH = {
    "keck": "#name  RA  DEC  epoch  keys\nA               06 45 08.90 -16 42 58.0 2000.0 vmag=1 dra=2\nB               00 30 00.00 -00 30 10.0 2000\n",
    "lick": "A 6.752472222 -16 42.9666667 J2000 pri=9 bright\nB 0 30.0 -0.502777778 2000.0 pri=9\n",
    "lick's own order": "!Comment {^%}\n!Data dec_d dec_m dec_s skip ra_hms name {equinox 2000.0}\n% A remark\n-16 42 58 x 06:45:08.9 A\n-00 30 10 y 00:30:00 B\n",
    "magellan": "# name RA Dec equinox\n1 A 06:45:08.9 -16:42:58 2000.0 0.00 0.00 0.0 EQU 01:00:00 +01:00:00 2000.0 0 0 2000.0 2016.0\n2 B 00:30:00 -00:30:10 2000 0 0 90 HRZ\n",
    "plain": "A 06:45:08.9 -16:42:58\nB 00 30 00 -00 30 10\n",
    "plain degrees": "A 101.28708 -16.71611\nB 7.5 -0.50278\n",
    "palomar": "A,06 45 08.9,-16 42 58,J2000\nB,00 30 00,-00 30 10,J2000\n",
    "apache point": 'CSys=ICRS; RotType=Object\n"A" 06:45:08.9 -16:42:58\n"B" 00:30:00 -00:30:10\n',
    "split": "Name,RA,,,Dec,,\n,h,m,s,deg,min,sec\nA,6,45,8.9,-16,42,58\nB,0,30,0,-0,30,10\n",
    "split by heading": "name,RAh,RAm,RAs,DE-,DEd,DEm,DEs\nA,6,45,8.9,-,16,42,58\nB,0,30,0,-,0,30,10\n",
    "simbad": "Number of objects : 2\n\n # |identifier|typ|coord1 (ICRS,J2000/2000)|Mag V\n---|---|---|---|---\n1|A|*|06 45 08.9 -16 42 58|~\n2|B|G|00 30 00 -00 30 10|9\n=====\n",
    "tns": '"2027-01-01 00:00:00"\n"objid","name","ra","declination","discoverymag","filter"\n"1","A","101.28708","-16.71611","19","orange"\n"2","B","7.5","-0.50278","18","w"\n',
    "telescopius": 'Catalogue Entry,Right Ascension (jNow),Right Ascension (j2000),Declination (j2000)\nA,"06h 46\' 00""","06h 45\' 08.9""","-16º 42\' 58"""\nB,"00h 31\' 00""","00hr 30\' 00""","-00º 30\' 10"""\n',
    "exofop": "TIC ID,TOI,RA,Dec,Epoch (BJD),Period (days),Duration (hours)\n1,A,06:45:08.9,-16:42:58,2459000.5,2,3\n2,B,00:30:00,-00:30:10,2459000.6,3,2\n",
    "archive": "# COLUMN ra: RA [deg]\npl_name,hostname,rastr,ra,decstr,dec\nA,a,06h45m08.9s,101.28708,-16d42m58s,-16.71611\nB,b,00h30m00s,7.5,-00d30m10s,-0.50278\n",
    "vizier": '_RAJ2000\t_DEJ2000\tName\ndeg\tdeg\t \n---\t---\t---\n101.28708\t-16.71611\tA\n007.5\t-00.50278\tB\n',
    "remarks": "#id ra dec object\n1 101.28708 -16.71611 A\n2 7.5 -0.50278 B\n",
    "ipac": "\\fixlen = T\n|name|        ra|       dec|\n|char|    double|    double|\n|    |       deg|       deg|\n    A  101.28708  -16.71611\n    B        7.5   -0.50278\n",
    "ds9": '# Region file format: DS9 version 4.1\nicrs\ncircle(06:45:08.9,-16:42:58,10") # text={A}\npoint(7.5,-0.50278) # text={B}\n',
}  # fmt: skip
SAVINGS = {
    "as it is": str.encode,
    "Windows": lambda text: text.replace("\n", "\r\n").encode("cp1252"),
    "Excel's UTF-8": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "Excel's Unicode": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "empty lines": lambda text: (text + "\n \n\n").encode(),
    "no last line end": lambda text: text.rstrip().encode(),
}


def places(targets):
    return np.column_stack([targets.ra_deg, targets.dec_deg])


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("format", BOTH)
def test_every_format_however_it_is_saved(format, saving, tmp_path):
    (tmp_path / "list").write_bytes(SAVINGS[saving](BOTH[format]))
    targets = read_targets(tmp_path / "list", exposure_s=60)
    assert (list(targets.name), list(targets.filter), list(targets.exposure_s)) == (
        ["A", "B"],
        ["", ""],
        [60, 60],
    )
    assert places(targets) == pytest.approx(np.array([A, B]), abs=2e-5)


@pytest.mark.parametrize(
    ("text", "message", "settled"),
    [
        ("name,ra,dec\nA,6.752472,-16.71611\n", "ra_unit=", {"ra_unit": "hours"}),
        ("ra,dec\n" + "6.752472,-16.71611\n" * 5 + "67.5,0\n", "ra_unit=", {"ra_unit": "hours", "skip_bad_rows": True}),
        ("RA (deg),Dec (deg)\n06:45:08.9,-16:42:58\n", "ra_unit=", {"ra_unit": "hours"}),
        ("ra,dec,delta\n101.28708,-16.71611,1\n50,-0:3O,2\n", "line 3: dec", {"skip_bad_rows": True}),
        ("do,ra,dec\nslew,,\nlook,101.28708,-16.71611\n", "skip_bad_rows=", {"skip_bad_rows": True}),
        ("ra dec Duration\n101.28708 -16.71611 15\n", "columns=", {"columns": {"exposure": "Duration(min)"}}),
        ("ra,dec,exp (weeks)\n101.28708,-16.71611,1\n", "ignore_columns=", {"ignore_columns": ["EXP (weeks)"]}),
        ("A 06 45 08.9 -16 42 58 1800\n", "headings=", {"headings": ["name", "ra", "dec", "exposure_s"]}),
        ("name l b\nA 101.28708 -16.71611\n", "columns=", {"columns": {"ra": "l", "dec": "b"}}),
        ("name ra dec exp remark\nM 31 10.685 41.269 300\nA 101.28708 -16.71611 3 x y\n", "line 2", {"skip_bad_rows": True}),
        ("C 18 36.9 +38 47\nA 06 45 08.9 -16 42 58 2000\n", "line 1", {"skip_bad_rows": True}),
        ("A               06 45 08.9 -16 42 58 2000 pmra=0.8\n", "format=", {"format": "lick"}),
        ("A 06 45 08.9 -16 42 58 2000\nTitan 01 05 39.6 +04 00 28.8 APP\n", "apparent", {"skip_bad_rows": True}),
    ],
)  # fmt: skip
def test_what_is_unclear_is_asked_and_the_answer_settles_it(saved, text, message, settled):
    with pytest.raises(InputError, match=message):
        read_targets(saved(text))
    targets = read_targets(saved(text), **settled)
    assert places(targets)[0] == pytest.approx(A, abs=2e-5)
    assert any(note.startswith("Skipped") for note in targets.origin.notes) == (
        "skip_bad_rows" in settled
    )


def test_a_frame_that_a_file_declares_is_used(saved, tmp_path):
    expected = SkyCoord(150, 20, unit="deg", frame="fk4").icrs
    fields = "".join(
        f'<FIELD name="{name}" datatype="double" unit="deg" ref="B"/>' for name in ("RA", "DEC")
    )
    saved(
        f'<VOTABLE version="1.3"><RESOURCE><COOSYS ID="B" system="eq_FK4" equinox="B1950"/><TABLE>{fields}<DATA><TABLEDATA><TR><TD>150</TD><TD>20</TD></TR></TABLEDATA></DATA></TABLE></RESOURCE></VOTABLE>',
        "a.vot",
    )
    Table({"ra": [150.0], "dec": [20.0]}, meta={"RADESYS": "FK4"}).write(tmp_path / "a.fits")
    Table({"RA_B1950": [150.0], "DEC_B1950": [20.0]}, meta={"EQUINOX": 2000.0}).write(
        tmp_path / "b.fits"
    )
    for name in ("a.vot", "a.fits"):
        assert read_targets(tmp_path / name).coord.separation(expected).arcsec < 0.01
    with pytest.raises(InputError, match="different frames"):
        read_targets(tmp_path / "b.fits")


@pytest.mark.parametrize(
    ("text", "epoch_yr"),
    [
        ("source_id,ra,dec,pmra,pmdec\n1,150,20,0,2000", 2016),
        ("pl_name,ra,dec,sy_pmra,sy_pmdec\nb,150,20,0,2000", 2015.5),
        ("name,ra,dec,pmra,pmdec,epoch\nb,150,20,0,2000,1991.25", 1991.25),
        ("A 10 00 00 20 00 00 2000 pmdec=2000 pmepoch=2010", 2010),
        ("1 A 10:00:00 20:00:00 2000 0 2.0 0 EQU 0 0 2000 0 0 2000 2012.0", 2012),
    ],
)
def test_the_epoch_is_the_one_declared_or_implied(saved, text, epoch_yr):
    moved = read_targets(saved(text)).at_time(parse_time_s("2030-01-01"))
    assert (moved.dec_deg[0] - 20) * 3600 == pytest.approx(2 * (2030 - epoch_yr), abs=0.01)


def test_licks_1975_is_fk4_and_the_epoch_of_its_motion(saved):
    moved = read_targets(saved("star 10 00 00 +20 00 00 1975.0 pmra=0 pmdec=2000")).at_time(
        parse_time_s("2025-01-01")
    )
    expected = SkyCoord(
        150, 20 + 100 / 3600, unit="deg", frame="fk4", equinox="B1975", obstime="J2025"
    )
    assert moved.coord.separation(expected.icrs).arcsec < 0.02


def test_workbooks_and_files_of_several_tables(tmp_path):
    book = openpyxl.Workbook()
    for page, row in (
        (book.active, ["A", *A, "=60*5"]),
        (book.create_sheet("Summer"), ["B", *B, 20]),
    ):
        page.append(["name", "ra_deg", "dec", "Total\nTime (min)"])
        page.append(row)
    book.save(tmp_path / "a.xlsx")
    tables = (fits.table_to_hdu(Table({"ra_deg": [ra], "dec": [dec]})) for ra, dec in (A, B))
    fits.HDUList([fits.PrimaryHDU(), *tables]).writeto(tmp_path / "a.fits")
    for name in ("a.xlsx", "a.fits"):
        with pytest.raises(InputError, match="sheet="):
            read_targets(tmp_path / name)
        assert places(read_targets(tmp_path / name, sheet=2))[0] == pytest.approx(B)
    total = {"exposure_s": "total time (min)"}
    assert read_targets(tmp_path / "a.xlsx", sheet="Summer", columns=total).exposure_s == [1200]
    with pytest.raises(InputError, match="no saved value"):
        read_targets(tmp_path / "a.xlsx", sheet=1, columns=total)


@pytest.mark.parametrize(
    ("heading", "cells", "weights"),
    [
        ("weight", [1, 2, 0], [1, 2, 0]),
        ("rank", [0, 1, 9], [10, 9, 1]),
        ("rank", ["A", "c", "B"], [3, 1, 2]),
        ("priority", ["High", "low", "medium"], [3, 1, 2]),
        ("priority", [1, 10, -1], [1, 10, -1]),
        ("priority", [0.5, 2, 1], [0.5, 2, 1]),
        ("priority", [0, 0, 0], [1, 1, 1]),
        ("priority", [2, 2, 2], [2, 2, 2]),
        ("priority", [1, 2, 5], None),
        ("priority", [0, 9, 20], None),
    ],
)
def test_priorities(heading, cells, weights, tmp_path):
    listed = {"ra": [150] * 3, "dec": [20] * 3, "exposure_s": [60] * 3, heading: cells}
    if weights is None:
        with pytest.raises(InputError, match="priority='rank'"):
            Night(listed, "keck1")
    targets = read_targets(listed, priority=None if weights else "weight")
    assert list(targets.priority) == (weights or cells)
    assert any("First in" in note for note in targets.origin.notes) == (len(set(cells)) > 1)
    for name in ("again.csv", "again.starlist"):
        write_targets(targets, tmp_path / name)
        assert list(Night(tmp_path / name, "keck1").targets.priority.clip(0)) == list(
            targets.priority.clip(0)
        )


@settings(max_examples=25)
@given(
    st.floats(0, 360),
    st.floats(-89.9, 89.9),
    st.floats(-9000, 9000),
    st.floats(-9000, 9000),
    st.floats(1990, 2030),
)
@pytest.mark.parametrize("ending", ["csv", "ecsv", "fits", "json", "starlist", "sispi"])
def test_a_list_written_and_read_again_points_within_a_tenth_of_an_arcsecond(
    tmp_path, ending, ra, dec, east, north, epoch
):
    star = Targets(
        ra_deg=[ra], dec_deg=dec, pm_ra_mas_per_yr=east, pm_dec_mas_per_yr=north, pm_epoch_yr=epoch
    )
    write_targets(star, tmp_path / f"a.{ending}", date="2027-02-06")
    time_s = parse_time_s("2027-02-06")
    again = read_targets(tmp_path / f"a.{ending}")
    assert again.at_time(time_s).coord.separation(star.at_time(time_s).coord).arcsec < 0.1
    if ending == "sispi":  # The telescope reads no motion.
        assert again.coord.separation(star.at_time(time_s).coord).arcsec < 0.1


def test_every_key_reaches_the_telescope(saved, tmp_path):
    first = {
        "expType": "object",
        "object": "sn",
        "RA": 10.5,
        "dec": -20,
        "filter": "r",
        "expTime": 25,
        "count": 1,
        "seqid": "A",
        "seqnum": 1,
        "wait": "True",
        "odd": [1],
        "earlyTime": "2027-09-07 05:00:00Z",
        "lateTime": "2027-09-07 05:20:00Z",
    }
    dither = {
        "expType": "object",
        "object": "sn",
        "deltaRA": "W36",
        "deltaDEC": "N72",
        "filter": "r",
        "expTime": 25,
        "seqid": "A",
    }
    night = Night(saved(json.dumps([first, dither]), "in.json"), "blanco", "2027-09-06")
    solve(night, iterations=200).write(tmp_path / "out.sispi")
    sent = sorted(json.loads((tmp_path / "out.sispi").read_text()), key=lambda entry: entry["dec"])
    assert first.items() <= sent[0].items()
    assert (sent[1]["object"], sent[1]["RA"], sent[1]["dec"]) == (
        "sn",
        pytest.approx(10.5 - 0.01 / np.cos(np.radians(20))),
        -19.98,
    )
    assert check(tmp_path / "out.sispi", night).violations == []

    keys = "dra=0.35 ddec=-7.3 b-v=0.6 rotmode=pa rotdest=-35.5 sep=3"
    listed = saved(f"comet           10 00 00.000 +20 00 00.00 2000.0 {keys} # check focus\n")
    solve(Night(listed, "keck1", "2027-02-06", exposure_s=60)).write(tmp_path / "out.starlist")
    line = (tmp_path / "out.starlist").read_text()
    assert f"2000.0 {keys} wrap=" in line
    assert line.endswith(" check focus\n")


@pytest.mark.parametrize("ending", ["csv", "ecsv", "fits", "json", "starlist", "sispi"])
def test_an_empty_plan_reads_back(ending, tmp_path):
    night = keck_night({"dec_deg": [-85]})
    solve(night).write(tmp_path / f"a.{ending}")
    assert (
        check(tmp_path / f"a.{ending}", night).visits,
        len(read_log(tmp_path / f"a.{ending}")),
    ) == (0, 0)


def test_many_like_names_and_a_huge_cell(tmp_path):
    names = [f"A long common prefix {n}" for n in range(16_000)]
    targets = Targets(name=names, ra_deg=np.full(16_000, 150), dec_deg=0)
    write_targets(targets, tmp_path / "a.starlist")
    assert len({line[:16] for line in (tmp_path / "a.starlist").read_text().splitlines()}) == 16_000
    with pytest.raises(InputError, match="100,000 characters"):
        write_targets(targets.changed(name=["x" * 100_000, *names[1:]]), tmp_path / "a.fits")


def test_names_are_looked_up_offline_or_on_request(saved, monkeypatch):
    asked = []

    class Resolver(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"%J 279.2347 +38.7837 = x\n")

    with (
        HTTPServer(("127.0.0.1", 0), Resolver) as server,
        name_resolve.sesame_url.set([f"http://127.0.0.1:{server.server_port}/"]),
    ):
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, daemon=True).start()
        path = saved("Messier 1\nngc7000\nIC 434\nVega\n")
        with pytest.raises(InputError, match=r"line 4: Vega .*resolve=True"):
            read_targets(path)
        assert asked == []
        found = read_targets(path, resolve=True)
        server.shutdown()
    assert found.dec_deg == pytest.approx([22.01, 44.5, -2.45, 38.78], abs=0.05)
    assert len(asked) == 1


def test_several_lists_and_a_site_alone(run, saved):
    lists = (
        saved("name,exptime\nM1,60\n", "a.csv"),
        saved("name,ra,dec,note\nM1,150,20,x\n", "b.csv"),
    )
    words = (
        "night",
        *lists,
        "--telescope",
        "-29.26,-70.73,2400",
        "--date",
        "2027-02-06",
        "--iterations",
        50,
    )
    assert "b.csv, line 2: M1 (2) has no exposure" in run(*words).err
    assert "America/Santiago" in run(*words, "--exposure", 60).out


def test_a_sites_real_time_zone():
    night = Night(random_targets(3), "809", "2027-02-06", start="23:00 local")
    assert night.origin_s == parse_time_s("2027-02-07T02:00")
    window = {"ra": [150], "dec": [20], "earliest": ["22:00 HST"], "latest (HST)": ["02:00"]}
    targets = read_targets(window, telescope="keck1", date="2024-02-18")
    assert (targets.earliest_s[0], targets.latest_s[0]) == (at("08:00"), at("12:00"))


def test_a_partial_healpix_map(run):
    table = fits.table_to_hdu(Table({"PIX": np.arange(2080, 2800), "SIGNAL": np.ones(720)}))
    table.header.update(NSIDE=16, ORDERING="RING", INDXSCHM="EXPLICIT")
    table.writeto("map.fits")
    run("fields", "--healpix", "map.fits", "--count", 300, "-o", "a.csv")
    assert -58 < read_targets("a.csv").dec_deg.min() < read_targets("a.csv").dec_deg.max() < -19


def test_an_opsim_database_has_what_rubins_metrics_ask_and_serves_as_weather(tmp_path):
    survey = small_survey(bands="gY", weather="simulated")
    solve(survey).write(tmp_path / "a.db")
    with closing(sqlite3.connect(tmp_path / "a.db")) as database:
        query = "SELECT min(skyBrightness), max(skyBrightness), avg(seeingFwhmGeom) FROM observations WHERE band = 'y' AND scheduler_note != ''"
        brightest, darkest, seeing = database.execute(query).fetchone()
        database.execute("ALTER TABLE observations DROP COLUMN tau")
    assert 16.5 < brightest < darkest < 18.4
    assert 0.5 < seeing < 1.2
    recovered = survey.with_weather(tmp_path / "a.db").conditions
    truth = survey.conditions.at(recovered.time_s + 1).zenith_seeing_arcsec
    assert recovered.zenith_seeing_arcsec == pytest.approx(truth, rel=0.01)
