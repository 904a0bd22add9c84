import itertools
import json
from dataclasses import replace

import maps
import numpy as np
import oracle
import pytest
from astropy.coordinates import SkyCoord
from astropy_healpix import HEALPix
from samples import EXAMPLES, KECK, random_telescope

from skysched import (
    Footprint,
    InputError,
    Targets,
    Telescope,
    Tiling,
    Visits,
    check,
    read_log,
    read_map,
    read_targets,
    solve,
)
from skysched.core.times import iso_utc

GRID = Footprint((-40, 89)).grid(spacing_deg=5.5)
PAIRS = {"bands": "g,r", "exposure_s": 300, "min_gap_s": 1800}


def planned(tiling, iterations=2000):
    plan = solve(tiling, iterations=iterations)
    judgement = check(plan, tiling)
    assert (judgement.violations, judgement.score) == ([], pytest.approx(plan.score))
    assert plan.score <= plan.bound
    return plan


@pytest.mark.parametrize(
    ("seed", "bands", "fields"),
    [(0, "gr", GRID), (1, "grg", GRID), (2, "gr", None), (5, "r", None)],
)
def test_the_oracles_agree_on_the_rules_and_the_score(seed, bands, fields, tmp_path):
    probability, telescope = (
        maps.arcs(seed),
        random_telescope(seed).changed(site=KECK, camera={"width_deg": 6}),
    )
    path = maps.write(tmp_path / "a.fits", probability)
    plan = planned(Tiling(path, telescope, fields=fields, **PAIRS | {"bands": bands}))
    columns = plan.columns | {"night": plan.problem.calendar.night_number(plan.visits.start_s)}
    columns.pop("hour_angle_h")
    assert oracle.broken_rules(columns, telescope.model_dump(), samples=3) == {}
    assert maps.covered(probability, columns, maps.square(6), bands, 2100) == pytest.approx(
        plan.score, abs=0.004
    )
    assert plan.score > 0.85 * plan.bound > 0.1
    assert plan.score >= solve(plan.problem, "greedy").score


@pytest.mark.parametrize("seed", range(6))
def test_a_tiny_map_against_brute_force(seed, tmp_path):
    """Five overlapping fields, in a time that holds five or six visits."""
    random, probability = np.random.default_rng(seed), maps.blob(135, 30, 4)
    fields = Targets(ra_deg=random.uniform(130, 140, 5), dec_deg=random.uniform(26, 34, 5))
    telescope = Telescope(
        site=KECK,
        slew={"rate_deg_per_s": 0.2},
        instrument={"filter_change_s": 40},
        camera={"width_deg": 5},
    )
    hours, gap_s = random.uniform(0.5, 0.62), 300.0 * (seed % 3)
    tiling = Tiling(
        maps.write(tmp_path / "a.fits", probability),
        telescope,
        fields=fields,
        start="2027-02-07T09:00",
        hours=hours,
        **PAIRS | {"min_gap_s": gap_s},
    )
    slew_s, best = fields.coord[:, None].separation(fields.coord).deg / 0.2, 0.0

    def fits(order):
        time_s, ended_s = 0.0, {}
        for before, (field, band) in zip([order[0], *order], order, strict=False):
            time_s += slew_s[before[0], field] + 40 * (before[1] != band)
            time_s = ended_s[field] = max(time_s, ended_s.get(field, -np.inf) + gap_s) + 300
        return time_s <= 3600 * hours

    for chosen in (own for size in (1, 2, 3) for own in itertools.combinations(range(5), size)):
        if any(map(fits, itertools.permutations(itertools.product(chosen, "gr")))):
            plan = {
                "ra_deg": fields.ra_deg[list(chosen)],
                "dec_deg": fields.dec_deg[list(chosen)],
                "filter": "r" * len(chosen),
                "start_utc": [maps.EVENT] * len(chosen),
            }
            best = max(best, maps.covered(probability, plan, maps.square(5), "r", nside=512))
    plan = planned(tiling)
    assert plan.score == pytest.approx(best, abs=0.004)
    assert plan.bound > best - 0.004


def test_every_way_to_write_one_map_reads_alike(tmp_path):
    nested, grid = maps.blob(120, 20, 5), HEALPix(64, "nested")
    rings, galactic = (
        grid.ring_to_nested(np.arange(grid.npix)),
        SkyCoord(120, 20, unit="deg").galactic,
    )
    coarse = nested.reshape(-1, 4).sum(axis=1)
    fine = np.repeat(coarse > 1e-3, 4)
    uniq = np.append(4 * 64**2 + np.flatnonzero(fine), 4 * 32**2 + np.flatnonzero(coarse <= 1e-3))
    density = np.append(nested[fine], coarse[coarse <= 1e-3] / 4) / grid.pixel_area.value
    forms = [
        (nested, {}),
        (nested[rings], {"ORDERING": "RING"}),
        (
            {
                "PROBABILITY": nested.reshape(-1, 1024).astype("f4"),
                "SIGNIFICANCE": np.ones((48, 1024)),
            },
            {"NSIDE": 64},
        ),
        (
            {"UNIQ": uniq[::-1], "PROBDENSITY": density[::-1], "DISTMU": density},
            {"ORDERING": "NUNIQ"},
        ),
        (
            {"PIXEL": np.flatnonzero(nested > 1e-9), "PROB": nested[nested > 1e-9]},
            {"NSIDE": 64, "INDXSCHM": "EXPLICIT"},
        ),
        (maps.blob(galactic.l.deg, galactic.b.deg, 5), {"COORDSYS": "GALACTIC"}),
    ]
    for columns, header in forms:
        skymap = read_map(maps.write(tmp_path / "a.fits.gz", columns, **header))
        apart_deg = (
            SkyCoord(*skymap.samples(5000), unit="deg")
            .separation(SkyCoord(120, 20, unit="deg"))
            .deg
        )
        assert (apart_deg < 5).mean() == pytest.approx(1 - np.exp(-0.5), abs=0.01)
        assert skymap.area_deg2() == pytest.approx(2 * np.pi * 25 * np.log(10), rel=0.04)


def test_what_is_no_probability_map_is_refused_by_name(run, saved, tmp_path):
    files = [
        maps.write(tmp_path / "dust.fits", np.ones(3072)),
        maps.write(tmp_path / "short.fits", np.full(100, 0.01), NSIDE=16),
        saved("name,ra,dec\n", "list.fits"),
        tmp_path / "cut.fits",
        tmp_path / "none.fits",
    ]
    files[3].write_bytes(maps.write(files[3], maps.blob(1, 2, 3)).read_bytes()[:9000])
    for path in files:
        done = run("tile", path, "--telescope", "ztf", "--exposure", 30)
        assert (done.status, path.name in done.err) == (2, True)


def test_a_small_map_is_covered_from_its_peak_outwards_and_then_left(tmp_path):
    path = maps.write(tmp_path / "a.fits", maps.blob(100, 10, 0.9, 256))
    plan = planned(Tiling(path, "blanco", exposure_s=60, start="2027-02-07T03:00"), 20_000)
    own = plan.columns["probability"]
    assert plan.score > 0.99
    assert own[0] == own.max()
    assert plan.columns["covered"][6] > 0.85
    assert len(plan) < 25


def test_what_is_done_counts_under_an_updated_map_and_another_camera(tmp_path):
    first, update = (maps.write(tmp_path / f"{ra}.fits", maps.blob(ra, 30, 9)) for ra in (130, 138))
    begun = planned(Tiling(first, "ztf", fields=GRID, **PAIRS)).visits.take(slice(9))
    rest = planned(Tiling(update, "ztf", fields=GRID, done=begun, hours=6, **PAIRS))
    whole = check(Visits.joined([begun, rest.visits]), Tiling(update, "ztf", fields=GRID, **PAIRS))
    assert (whole.violations, whole.score) == ([], pytest.approx(rest.score))
    assert not set(zip(begun.name, begun.filter, strict=True)) & set(
        zip(rest.visits.name, rest.visits.filter, strict=True)
    )
    theirs = {"ra_deg": [138], "dec_deg": [30]}
    other = planned(Tiling(update, "ztf", fields=GRID, done=theirs, done_footprint=12, **PAIRS))
    assert other.summary()["covered_before"] == pytest.approx(
        1 - np.exp(-0.5 * (12 / 9) ** 2), abs=0.01
    )
    assert (
        SkyCoord(other.visits.ra_deg, other.visits.dec_deg, unit="deg")
        .separation(SkyCoord(138, 30, unit="deg"))
        .deg.min()
        > 7
    )


def test_the_command_with_a_camera_of_chips(run, saved, tmp_path):
    probability = maps.arcs(3)
    path, _ = (
        maps.write(tmp_path / "a.fits", probability),
        run("fields", "--spacing", 5, "-o", "grid.csv"),
    )
    camera = saved(
        "# Region file format: "
        "DS9\nicrs\npolygon(0.2,-3,3,-3,3,3,0.2,3)\nbox(358.5,1.5,2,120',0) # a chip\n",
        "camera.reg",
    )
    shapes = [np.array([[0.2, -3], [3, -3], [3, 3], [0.2, 3]]), maps.square(2)[0] + [-1.5, 1.5]]
    options = (
        "--telescope",
        "ztf",
        "--footprint",
        camera,
        "--bands",
        "g,r",
        "--exposure",
        300,
        "--min-gap",
        1800,
    )
    for grid in (["--fields", "grid.csv"], []):
        done = run(
            "tile",
            path,
            *grid,
            *options,
            "--iterations",
            500,
            "--json",
            "-o",
            "a.csv",
            "-o",
            "a.html",
            "-o",
            "a.starlist",
            "-o",
            "a.sispi",
        )
        score, log = json.loads(done.out)["score"], read_log("a.starlist")
        plan = {
            "ra_deg": log.ra_deg,
            "dec_deg": log.dec_deg,
            "filter": log.filter,
            "start_utc": [visit.start_utc for visit in log],
        }
        assert maps.covered(probability, plan, shapes, "gr", 1800, 512) == pytest.approx(
            score, abs=0.003
        )
        judged = json.loads(run("check", "a.csv", "--map", path, *grid, *options, "--json").out)
        assert (judged["violations"], judged["score"]) == ([], pytest.approx(score))
    assert (
        "greedy" in run("compare", "--map", path, *options, "--seeds", 1, "--iterations", 100).out
    )
    assert (
        "line 2"
        in run("tile", path, *options, "--footprint", saved("icrs\n-circle(0,0,1)", "hole.reg")).err
    )
    run("fields", "--healpix", path, "--spacing", 1, "-o", "inside.csv")
    assert len(read_targets("inside.csv")) == pytest.approx(read_map(path).area_deg2(), rel=0.03)


def test_a_map_that_is_never_up_has_an_empty_plan_that_says_why(tmp_path):
    path = maps.write(tmp_path / "a.fits", maps.blob(100, -75, 3))
    for fields in (Footprint().grid(spacing_deg=6), None):
        plan = planned(Tiling(path, "ztf", fields=fields, exposure_s=30))
        plan.write(tmp_path / "a.html")
        assert (len(plan), plan.bound, plan.dropped[0].kind) == (0, 0, "never high enough")
    with pytest.raises(InputError, match="no camera"):
        Tiling(path, "keck1", exposure_s=30)


def test_nothing_before_the_event_is_planned_or_counted(tmp_path):
    path = maps.write(
        tmp_path / "a.fits", maps.blob(130, 30, 3), **{"DATE-OBS": "2027-02-07T08:00"}
    )
    plan = planned(Tiling(path, "ztf", exposure_s=60, date="2027-02-06"))
    assert plan.columns["start_utc"][0] >= "2027-02-07T08:00"
    earlier = replace(
        plan.visits, start_s=plan.visits.start_s - 86400, end_s=plan.visits.end_s - 86400
    )
    assert Tiling(path, "ztf", exposure_s=60, done=earlier).covered_before == 0
    with pytest.raises(InputError, match="The event was at 2027-02-07 08:00"):
        Tiling(path, "ztf", exposure_s=60, date="2027-02-01")


def test_the_span_follows_its_hours_or_its_end(tmp_path):
    path = maps.write(tmp_path / "a.fits", maps.blob(130, 30, 3), COORDSYS="FK5")
    longer = Tiling(path, "ztf", exposure_s=60).changed(hours=57)
    ended = Tiling(path, "ztf", exposure_s=60, end="2027-02-09T12:00")
    assert {str(iso_utc(own.calendar.end_s))[:16] for own in (longer, ended)} == {
        "2027-02-09T12:00"
    }


def test_the_core_is_finished_first_and_each_tile_in_one_night():
    options = {"bands": "g,r", "exposure_s": 60, "min_gap_s": 1800}
    plan = planned(Tiling(EXAMPLES / "alert.fits.gz", "blanco", **options))
    visits, best = plan.visits, plan.columns["probability"] > 0.035
    assert max(np.ptp(visits.start_s[visits.name == name]) for name in visits.name) < 12 * 3600
    assert visits.end_s[best].max() < visits.start_s[0] + 2 * 3600
    again = Tiling(plan.problem.skymap, "blanco", start="2027-02-07T05:00", done=visits, **options)
    assert planned(again).score > plan.score - 0.005


def test_a_clock_start_is_the_evening_after_a_morning_event(tmp_path):
    path = maps.write(
        tmp_path / "a.fits", maps.blob(130, 30, 3), **{"DATE-OBS": "2027-02-07T15:30"}
    )
    tiling = Tiling(path, "ztf", exposure_s=60, start="21:00 local")
    assert str(iso_utc(tiling.calendar.start_s)).startswith("2027-02-08T05:00")
