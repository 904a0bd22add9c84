import gzip
import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
from astropy import units as u
from astropy.coordinates import SkyCoord
from astropy.table import MaskedColumn, QTable
from astropy.time import Time
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import at, keck_night

from skysched import InputError, Targets, Telescope, read_targets, write_targets
from skysched.core.files import read_bytes
from skysched.core.times import parse_time_s
from skysched.formats.listings import listing_of

CLEAN = "name,ra,dec,exposure_s\nNGC 1,150.5,-0.5,1200\nB,30,20.25,90\n"


def assert_is_clean(targets):
    assert targets.name.tolist() == ["NGC 1", "B"]
    assert targets.ra_deg == pytest.approx([150.5, 30])
    assert targets.dec_deg == pytest.approx([-0.5, 20.25])
    assert targets.exposure_s == pytest.approx([1200, 90])


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , ").replace("\n", ",,\n\n"),
        "My run, February\n,,,\n# name, ra, dec\n" + CLEAN + ",,,\n# the end\n",
        "sep=;\n" + CLEAN.replace(",", ";"),
        "# " + CLEAN,
        "| Name | RA | Dec | Exp |\n|---|---|---|---|\n| NGC 1 | 150.5 | −0.5 | 1,200 |\n| B | 30 | 20.25 | 90 s |",
        'name ra dec exptime\n"NGC 1" 150.5 -0.5 1200\nB 30 20.25 90',
        "Target Name   RA        Dec        Exposure Time\nNGC 1   10 02 00   -00 30 00   1200\nB   02 00 00  +20 15 00  90",
        "Object,R.A. (J2000),DEC [dms],Exposure (min)\nNGC 1,10:02:00,-0 30 0,20\nB,2h,20d15m,1.5",
        "id,ra_hours,Declination,t_exp\nNGC 1,10.03333333,0°30′00″ S,00:20:00\nB,2,20° 15',1.5 min",
        "name,ra,dec,exposure\n,hours,deg,min\nNGC 1,10.03333333,-.5,20\nB,2,20.25,1.5",
        "Target list for February\nname,ra,dec,ra_deg,dec_deg,exposure\nNGC 1,10:02,-0:30,150.5,619,1200\nB,2:00,20:15,30,460,90",
        "# starlist\nNGC 1           10 02 00.0 -00 30 00 2000 exptime=1200\nB 2:00:00 20:15:00 2000.0 exptime=90 # hi",
    ],
)
def test_a_list_as_people_type_it(saved, text):
    assert_is_clean(read_targets(saved(text)))


def test_compressed_workbook_and_script_files(tmp_path):
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    book = openpyxl.Workbook()
    page = book.create_sheet()
    for row in [
        ["Run 7"],
        [],
        ["Name", "RA", "Dec", "Exp (s)"],
        ["NGC 1", 150.5, -0.5, 1200],
        ["B", 30, 20.25, 90],
    ]:
        page.append(row)
    book.save(tmp_path / "a.xlsx")
    script = [
        {
            "expType": "object",
            "object": "NGC 1",
            "RA": "10:02:00",
            "dec": "-00:30:00",
            "expTime": 1200,
        },
        {"expType": "zero", "exptime": 0},
        {"expType": "object", "object": "B", "RA": 30, "dec": 20.25, "exptime": 90},
    ]
    (tmp_path / "a.json").write_text(json.dumps(script))
    for name in ("a.csv.gz", "a.xlsx", "a.json"):
        assert_is_clean(read_targets(tmp_path / name))


def test_tables_keep_their_units(tmp_path):
    table = QTable(
        {
            "name": ["NGC 1", "B"],
            "ra": np.radians([150.5, 30]) * u.rad,
            "dec": [-0.5, 20.25] * u.deg,
            "exposure": [20, 1.5] * u.min,
        }
    )
    table["priority"] = MaskedColumn([5, 7], mask=[False, True])
    for name, format in [("a.ecsv", "ascii.ecsv"), ("a.fits", "fits"), ("a.vot", "votable")]:
        table.write(tmp_path / name, format=format)
        assert_is_clean(targets := read_targets(tmp_path / name))
        assert targets.priority.tolist() == [5, 1]
    table["where"] = SkyCoord(table["ra"], table["dec"]).galactic
    table["earliest"] = Time(["2024-02-19T10:00"] * 2)
    targets = read_targets(table["name", "where", "exposure", "earliest"])
    assert_is_clean(targets)
    assert targets.earliest_s[0] == at("10:00")


def test_a_data_frame(saved):
    frame = pd.read_csv(saved(CLEAN), index_col="name")
    frame["latest"] = pd.to_datetime(["2024-02-19 00:00-10:00", None])
    assert_is_clean(targets := read_targets(frame))
    assert targets.latest_s == pytest.approx([at("10:00"), np.nan], nan_ok=True)


@pytest.mark.parametrize(
    ("heading", "cell"),
    [
        ("earliest_utc", "2024/02/19 10:00:00"),
        ("earliest", "2024-02-19T00:00-10:00"),
        ("Earliest (local)", "2/19/2024 12:00 AM"),
        ("not_before", "19.02.2024 10:00"),
        ("earliest_mjd", "60359.41666667"),
        ("earliest", "Feb 19 2024 10:00 UT"),
        ("earliest_local", "00:00"),
        ("earliest_utc", "10:00"),
    ],
)
def test_times(heading, cell):
    site = Telescope.load("keck1").site
    targets = read_targets(
        {"ra": [150], "dec": [20], heading: [cell]}, site=site, date="2024-02-18"
    )
    assert targets.earliest_s[0] == pytest.approx(at("10:00"), abs=0.01, rel=0)


@pytest.mark.parametrize(
    "text", ["ra (B1950),dec (B1950)\n12:26:33.2,+02:19:43", "3C273 12 26 33.2 +02 19 43 1950"]
)
def test_b1950_is_converted(saved, text):
    targets = read_targets(saved(text))
    assert (targets.ra_deg[0], targets.dec_deg[0]) == pytest.approx((187.2779, 2.0524), abs=4e-4)


@pytest.mark.parametrize(
    "text",
    [
        "ra,dec,pmra (s/yr),pmdec\n269.45208,4.69339,-0.05362,10362.4",
        "ra,dec,pmra (mas/yr),pm_dec [arcsec/yr]\n269.45208,4.69339,-801.6,10.3624",
        "Barnard         17 57 48.50 +04 41 36.2 2000 pmra=-0.05362 pmdec=10.3624 wrap=south",
        "Barnard 17 57 48.50 +04 41 36.2 2000 pmra=-801.6 pmdec=10362.4",
    ],
)
def test_proper_motion_moves_barnards_star(saved, text):
    moved = read_targets(saved(text)).at_time(parse_time_s("2030-01-01"))
    assert (moved.ra_deg[0], moved.dec_deg[0]) == pytest.approx((269.44538, 4.77974), abs=3e-5)


def test_what_is_not_understood_is_named_and_not_used(saved):
    targets = read_targets(saved("ra,dec,pm,cadence\n150,20,5,3"))
    assert list(targets.extra) == ["pm", "cadence"]
    assert np.isnan(targets.pm_ra_mas_per_yr).all()


def test_a_column_can_be_named(saved):
    path = saved(
        CLEAN.replace("ra,", "alfa,")
        .replace("exposure_s", "t (min)")
        .replace("1200", "20")
        .replace(",90", ",1.5")
    )
    assert_is_clean(read_targets(path, columns={"ra": "ALFA", "exposure": "t (min)"}))


def test_ranks_become_weights_and_negatives_are_switched_off(saved):
    targets = read_targets(saved("ra,dec,priority\n50,0,1\n50,0,4\n50,0,-1"), priority="rank")
    assert targets.priority.tolist() == [4, 1, -1]
    assert "switched off" in targets.origin.notes[-1]


def test_a_repeated_name_is_told_apart(saved):
    assert read_targets(saved("name,ra,dec\nA,50,0\nA,60,0\nA (2),70,0")).name.tolist() == [
        "A",
        "A (3)",
        "A (2)",
    ]


def test_the_astro_tsp_layout(saved, tmp_path):
    block = "\n{0}\n   name   OTMstart  OTMairmass_start  OTMexptime  dt\n" + "".join(
        f"{n}\t{{0}} 10.0 20.0 2024-02-19T1{n}:00:00.000 1.1 {300 + 100 * n} 1.0\n"
        for n in range(2)
    )
    targets = read_targets(saved(block.format("ZTF1") + block.format("ZTF2"), "night"))
    write_targets(targets, tmp_path / "again.csv")
    for read in (targets, read_targets(tmp_path / "again.csv")):
        night = keck_night(vars(read))
        assert (read.name.tolist(), read.ra_deg.tolist()) == (["ZTF1", "ZTF2"], [150, 150])
        assert night.durations.at([1], [at("10:30")]) == 350


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows"),
        ("name,ra,dec\n", "no rows"),
        ("name,ra,lat\nA,1,2", "no column for dec: it begins 'name,ra,lat'"),
        ("ra,dec\n" + "5.5,20\n" * 5, "hours or degrees"),
        (
            "ra,dec\n50,619\n\nx,0\n50,\n25:00:00,0",
            r"(?s)line 2: dec is '619'.*line 4: ra 'x'.*line 5: the row has an empty.*line 6",
        ),
        ("ra,dec\n50,10:61:00", "under 60"),
        ("ra,dec,ra_deg\n10:00:00,0,10", "choose one with `columns"),
        ("name,ra,dec\nA,B,50,0", "line 2: its cells do not fit the 3 headings"),
        ('name,ra,dec\n"A,50,0\nB,60,0', "line 2: close the quotes"),
        ("ra;dec;exp\n50,5;0;1.200", "thousands or a decimal"),
        ("ra,dec,exp (weeks)\n50,0,1", "'weeks'"),
        ("ra,dec,exp\n50,0,-3", "exp is '-3'"),
        ("ra,dec,count\n50,0,1.5", "whole number"),
        ("ra,dec,earliest\n50,0,01/02/2024 10:00", "day/month or month/day"),
        ("ra,dec,earliest\n50,0,2024-02-19 10:00 IST", "not a date and time"),
        ("ra,dec,earliest_local\n50,0,2024-02-19 10:00", "local time"),
        ("ra,dec,earliest,latest\n50,0,2024-02-19 23:00,2024-02-19 01:00", "ends before it begins"),
        ("A 10 02 00 -00 30 00 2000\nB 10 02 -00 30 2000", "line 2: .* not a catalogue line"),
    ],
)
def test_a_bad_list_is_explained(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_targets(saved(text))


def test_a_file_past_the_limit_is_refused_even_when_compressed(tmp_path):
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(CLEAN.encode() * 100))
    with pytest.raises(InputError, match="the most that is read"):
        read_bytes(tmp_path / "a.csv.gz", 1000)


names = (
    st.text(st.characters(categories=["L", "N", "P", "S"]) | st.just(" "), min_size=1, max_size=25)
    .map(str.strip)
    .filter(bool)
)


@settings(max_examples=15)
@given(
    st.lists(
        names | st.sampled_from(["=1+1", "<b>x</b>", "#1", "'@a", "007", "a\rb"]),
        min_size=1,
        max_size=4,
        unique=True,
    )
)
@pytest.mark.parametrize(
    "ending", [".csv", ".csv.gz", ".tsv", ".ecsv", ".fits", ".json", ".starlist", ".sispi"]
)
def test_what_is_written_reads_back(tmp_path, ending, listed):
    rows = np.arange(len(listed))
    own = {
        "ra_deg": 1.125 + rows,
        "dec_deg": rows - 0.5,
        "exposure_s": 0.5 + rows,
        "count": 2,
        "filter": "g",
    }
    if ending not in (".starlist", ".sispi"):
        own |= {
            "earliest_s": np.where(rows, at("10:00"), np.nan),
            "visits": 2,
            "required": rows % 2,
        }
        own |= {"extra": {"my note": np.array(listed, object)}}
    targets = Targets(name=listed, **own)
    write_targets(targets, tmp_path / f"a{ending}")
    again = read_targets(tmp_path / f"a{ending}", ra_unit="degrees")
    for heading, values in listing_of(targets).columns.items():
        assert list(listing_of(again).columns[heading]) == pytest.approx(list(values))


def test_a_formula_stays_text_in_a_spreadsheet(tmp_path):
    write_targets(Targets(name=["=1+1"], ra_deg=[1], dec_deg=-2), tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text().splitlines()[1].startswith("'=1+1,1,-2,")


def test_a_spreadsheets_error_is_no_comment(saved):
    with pytest.raises(InputError, match="line 2: ra '#DIV/0!'"):
        read_targets(saved("ra,dec\n#DIV/0!,5\n100,6\n"))


def test_a_list_pasted_from_a_web_page(saved):
    targets = read_targets(saved("```\nname,ra,dec\n#M 1,83,22\nM\xa042,83,-5\n```\n"))
    assert list(targets.name) == ["M 42"]
    assert "Lines that begin with # were skipped: 1." in targets.origin.notes


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"required": ["yes"], "priority": [-1]}, "switches it off"),
        ({"epoch": [1975]}, "could be an equinox"),
    ],
)
def test_a_contradiction_is_refused(columns, message):
    with pytest.raises(InputError, match=message):
        read_targets({"ra": [150], "dec": [20]} | columns)
