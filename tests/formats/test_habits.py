"""Habits of real lists that are easy to misread, or to refuse for nothing."""

import json

import openpyxl
import pytest
from astropy.coordinates import SkyCoord

from skysched import InputError, read_targets
from skysched.formats.conditions import read_windows

PLACE = pytest.approx((101.28708, -16.71611), abs=2e-5)
DEGREES, CLOCK, PARTS = "101.28708,-16.71611", "06:45:08.9 -16:42:58", "6,45,8.9"


def place(targets, row=0):
    return targets.ra_deg[row], targets.dec_deg[row]


@pytest.mark.parametrize(
    "text",
    [
        f"name, ra, dec, exposure_s\nA, {DEGREES}, 1200",
        f"name,ra,dec,exp,Position Angle (East)\nA,{DEGREES},1200,0",
        f"name,ra,dec,exp,[3.6],mag 4.5\nA,{DEGREES},1200,1,2",
        f"Target priority list\nname,ra,dec,exp\nA,{DEGREES},1200",
        "# COLUMN x: a remark\n" * 300 + f"name,ra,dec,exp\nA,{DEGREES},1200",
        f"name ra dec exptime (min)\nA {CLOCK} 20",
        f"name ra dec exptime\nA {CLOCK} 1200 # if it is clear",
        f"name ra dec exptime\n# hh:mm:ss dd:mm:ss\nA {CLOCK} 1200",
        'name|ra|dec|exp|f\n |"h:m:s"|"d:m:s"|min|2.54cm\nA|06 45 08.9|-16 42 58|20|1',
        f"name,ra,dec,exp\n,(J2000),(J2000),\nA,{DEGREES},1200",
        f"name,ra,dec,M,exp\nA,{DEGREES},12,1200",
        f"name,ra,dec,dec_min,exp\nA,{DEGREES},-17,1200",
        f"name,RAh,RAm,RAs,sign,DEd,DEm,DEs,exp\nA,{PARTS},-,16,42,58,1200",
        f"name,RAh,RAm,RAs,DEd,DEam,DEas,N/S,exp\nA,{PARTS},16,42,58,S,1200",
        f"name,ra_hh,ra_mm,ra_ss,dec_dd,dec_mm,dec_ss,exp\nA,{PARTS},-16,42,58,1200",
        f"name,RA,mm,ss,Dec,mm,ss,exp\nA,{PARTS},-16,42,58,1200",
        "# name dec ra equinox exp\nA -16:42:58 06:45:08.9 2000 1200",
        f"A {CLOCK} 2000 exptime=1200 ra=5 dec=3",
        '[{"object": "A", "RA": 101.28708, "dec": -16.71611, "expTime": 1200}]',
    ],
    ids=lambda text: text[-60:],
)
def test_an_ordinary_list_is_read(saved, text):
    targets = read_targets(saved(text))
    assert (list(targets.name), list(targets.exposure_s), place(targets)) == (["A"], [1200], PLACE)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,ra,dec\nA,150,20\nname,dec,ra\nB,21,51", "line 3: another table"),
        ("name,RAh,DEd,RAm,DEm\nA,6,-16,45,42", "Split both"),
        ("name  GLON (deg)  GLAT (deg)\n----\nA  101.28  -16.7", "line 3"),
        ("name ra dec remark\nM 13 16 41 41 36 27 35 5.8", "line 2"),
        ("ra dec name exptime remark\n150.5 20.5 M 31 300 faint", "line 2"),
        ("name ra dec exptime\n# deg deg min\nA 150.5 20.5 20", "line 2"),
        ("name;ra;dec;exp\nA;150;2;1.200", "thousands or a decimal"),
        ("name object target id ra dec\n" + "x " * 900, "line 2"),
        ("# Region file format: DS9\nfk5\npolygon(1,2,3,4,5,6)", "no centre"),
    ],
    ids=lambda text: text[:40],
)
def test_what_could_be_misread_is_refused(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_targets(saved(text))


@pytest.mark.parametrize(
    "text",
    [
        f"M31\nA {CLOCK}",
        f"Targets for tonight\nA {CLOCK}",
        f"B,151,21\nname,ra,dec\nA,{DEGREES}",
        f"CSys=ICRS\n'A' {CLOCK} RotType=Horizon; RotAng=90; Mag=3",
    ],
)
def test_a_line_taken_for_a_title_is_announced(saved, text):
    targets = read_targets(saved(text))
    assert (list(targets.name), place(targets)) == (["A"], PLACE)
    assert "skipped" in targets.origin.notes[0]


def test_b1950_is_not_lost(saved):
    fk4 = SkyCoord(150, 20, unit="deg", frame="fk4").icrs
    remarked = "# B1950 positions\nra,dec\n150,20"
    with pytest.raises(InputError, match="ra_b1950"):
        read_targets(saved(remarked))
    assert place(read_targets(saved(remarked), columns={"ra_j2000": "ra"})) == (150, 20)
    for text, columns in [
        (remarked, {"ra_b1950": "ra"}),
        ("ra,dec\n#B1950,B1950\n150,20", {}),
        ("x1950,y (B1950)\n150,20", {"ra": "x1950", "dec": "y"}),
    ]:
        assert read_targets(saved(text), columns=columns).coord.separation(fk4).arcsec < 0.01


def test_a_chosen_column_keeps_its_unit_and_zone(saved):
    path = saved("ra,dec,time_min,mu (arcsec/yr),after (HST)\n150,20,5,2,2027-02-06 22:00")
    columns = {"exposure": "time_min", "pmdec": "mu", "earliest": "after (HST)"}
    targets = read_targets(path, columns=columns)
    assert (targets.exposure_s[0], targets.pm_dec_mas_per_yr[0]) == (300, 2000)
    assert targets.earliest_s[0] % 86_400 == 8 * 3600


def test_motions_under_a_commented_header(saved):
    path = saved(f"# name ra dec equinox pmra pmdec\nA {CLOCK} 2000 -546 -1223")
    assert read_targets(path).pm_dec_mas_per_yr == [-1223]


def test_a_script_stays_where_it_points(saved):
    script = [
        {"SCRIPT_COMMENT": "YES"},
        {"expType": "object", "object": "M31", "RA": 359.99, "dec": 0},
        {"expType": "object", "object": "M31", "filter": "r"},
        {"expType": "object", "object": "M31", "deltaRA": "E72"},
    ]
    targets = read_targets(saved(json.dumps(script)))
    assert targets.ra_deg == pytest.approx([359.99, 359.99, 0.01])
    with pytest.raises(InputError, match="from the entry before"):
        read_targets(saved(json.dumps(script).replace("E72", "72")))


def test_a_workbook_with_headings_of_its_own(tmp_path):
    book = openpyxl.Workbook()
    for row in [["Run 7"], ["Objekt", "Rekt", "Dekl"], ["A", 101.28708, -16.71611]]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match=r"Objekt, Rekt, Dekl.*columns="):
        read_targets(tmp_path / "a.xlsx")
    assert place(read_targets(tmp_path / "a.xlsx", columns={"ra": "Rekt", "dec": "Dekl"})) == PLACE


@pytest.mark.parametrize("text", ["start\n2027-02-06 08:00", "start,end\n2027-02-06 08:00,soon"])
def test_no_option_is_advised_where_none_applies(saved, text):
    with pytest.raises(InputError, match=r"\A[^`]*\Z"):
        read_windows(saved(text))


def test_a_journals_table_keeps_its_minutes_and_signs(saved):
    rule = "-" * 80
    text = f"""Title: Two stars
{"=" * 80}
Byte-by-byte Description of file: table.dat
{rule}
   Bytes Format Units  Label Explanations
{rule}
   1-  2 I2     h      RAh   Hours
   4-  5 I2     min    RAm   Minutes
   7- 10 F4.1   s      RAs   Seconds
      12 A1     ---    DE-   Sign
  13- 14 I2     deg    DEd   Degrees
  16- 17 I2     arcmin DEm   Arcminutes
  19- 20 I2     arcsec DEs   Arcseconds
{rule}
06 45 08.9 -16 42 58
00 30 00.0 -00 30 00
"""
    targets = read_targets(saved(text))
    assert (len(targets), place(targets), place(targets, 1)) == (2, PLACE, (7.5, -0.5))


def test_tabs_part_the_cells_where_another_separator_fits_too(saved):
    path = saved("A\t101.28708\t-16.71611\ta=1; b=2; c=3; d=4")
    assert place(read_targets(path, headings=["name", "ra", "dec", "-"])) == PLACE
