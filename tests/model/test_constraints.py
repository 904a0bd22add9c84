"""One constraint, written once, binds every engine."""

import re

import numpy as np
import oracle
import pytest
from astropy.time import Time
from samples import (
    at,
    broken_rules,
    demanding_targets,
    keck_night,
    random_targets,
    random_telescope,
    small_survey,
)

from skysched import (
    Constraint,
    Decisions,
    InputError,
    Night,
    Plan,
    Survey,
    Targets,
    Telescope,
    check,
    solve,
)
from skysched.formats.listings import listing_of


class Laser(Constraint):
    """It depends on the target and on the time, which no built-in limit does in this way."""

    name = "laser closure"

    def __init__(self, plain):
        self.plain = plain

    def margin(self, view):
        margin = self.distance_deg(view.time_s, view.dec_deg)
        return margin > 0 if self.plain else margin

    @staticmethod
    def distance_deg(time_s, dec_deg):
        """From a band that sweeps to and fro over the south, and from all that is north of 40°."""
        return np.minimum(np.abs(dec_deg + 20 - 25 * np.sin(time_s / 7000)) - 12, 40 - dec_deg)


def problem_with(kind, constraints):
    targets = random_targets(
        150,
        3,
        400,
        dec_deg=np.append(np.linspace(-50, 10, 149), 45),
        ra_deg=np.linspace(200, 100, 150),
        priority=1,
    )
    if kind == "night":
        return Night(targets, "keck1", "2027-02-06", constraints=constraints)
    return Survey(targets, "keck1", "2027-02-06", 3, constraints=constraints)


def closed(plan):
    time_s = np.linspace(plan.visits.start_s, plan.visits.end_s, 20)
    return (Laser.distance_deg(time_s, plan.visits.dec_deg) < -0.3).any(axis=0)


@pytest.mark.parametrize("plain", [False, True])
@pytest.mark.parametrize(
    ("kind", "scheduler"),
    [("night", name) for name in ("search", "greedy", "policy")]
    + [("survey", name) for name in ("forecast", "greedy-rate", "random", "policy")],
)
def test_a_new_constraint_binds_plans_bounds_checks_and_reasons(kind, scheduler, plain):
    free, bound = problem_with(kind, []), problem_with(kind, [Laser(plain)])
    heedless, plan = (solve(problem, scheduler, iterations=2000) for problem in (free, bound))
    assert (closed(heedless).any(), closed(plan).any()) == (True, False)
    assert 0 < plan.score <= bound.bound
    assert check(plan, bound).violations == []
    flagged = {v.start_utc for v in check(heedless, bound).violations if "laser" in v.problem}
    assert flagged >= set(heedless.columns["start_utc"][closed(heedless)])
    assert ("target-150", "ruled out by the laser closure", "") in plan.dropped


def test_a_survey_refuses_a_constraint_that_it_cannot_keep():
    with pytest.raises(InputError, match="can keep the laser closure for up to"):
        small_survey(8000, 1000, constraints=[Laser(False)])


@pytest.mark.parametrize("seed", range(9))
@pytest.mark.parametrize("kind", ["night", "survey"])
def test_each_rows_own_limits_hold_by_astropy(kind, seed):
    telescope, nights = random_telescope(seed), 1 if kind == "night" else 3
    dusk_s = Night(random_targets(1), telescope, "2027-03-14").origin_s
    targets = demanding_targets(250, seed, dusk_s, 24 * nights - 14)
    problem = (
        Night(targets, telescope, "2027-03-14")
        if nights == 1
        else Survey(targets, telescope, "2027-03-14", 3)
    )
    plan = solve(problem, iterations=3000)
    assert (broken_rules(plan), check(plan, problem).violations) == ({}, [])


def test_the_oracle_sees_what_a_row_asks():
    plan = solve(Night(random_targets(300, visits=2), "keck1", "2027-03-22"), "greedy")
    asked = demanding_targets(
        300, 0, plan.problem.origin_s, filter=plan.problem.targets.filter, exposure_s=7, count=3
    )
    broken = oracle.broken_rules(
        plan.columns, plan.problem.telescope.model_dump(), listed=listing_of(asked).columns
    )
    assert set(broken) == {
        "earliest_utc",
        "latest_utc",
        "airmass",
        "own floor",
        "moon",
        "gap",
        "visits",
        "exposure",
        "count",
    }


@pytest.mark.parametrize("width_deg", [1, 0.05])
@pytest.mark.parametrize("nights", [None, 2])
def test_no_mast_is_missed_between_samples(width_deg, nights):
    mast = {"from_azimuth_deg": 180.1 - width_deg / 2, "to_azimuth_deg": 180.1 + width_deg / 2}
    telescope = Telescope.load("palomar200").changed(limits={"horizon": [mast]})
    targets = Targets(ra_deg=[185.69], dec_deg=21.31, exposure_s=600)
    problem = (
        Survey(targets, telescope, "2027-02-06", nights)
        if nights
        else Night(targets, telescope, "2027-02-06")
    )
    visits = solve(problem, iterations=100).visits
    with oracle.offline():
        start, end = (
            oracle.seen(telescope.site.model_dump(), 185.69, 21.31, Time(s, format="unix")).az.deg
            for s in (visits.start_s, visits.end_s)
        )
    assert len(visits)
    assert not ((start < 180.1) & (end > 180.1)).any()


def test_blanco_stops_short_of_the_pole():
    (left,) = solve(
        Night({"ra": [150], "dec": [-89.5], "exposure_s": [90]}, "blanco", "2027-02-06")
    ).dropped
    assert left.reason == "ruled out by the declination limit: the mount reaches -89° to +90°"


@pytest.mark.parametrize(
    ("columns", "options", "reason"),
    [
        (
            {"ra_deg": [60]},
            {"start": "12:00Z"},
            r"too low in the time given: at best .*limit is 29.9°, airmass 2",
        ),
        ({"dec_deg": [-60]}, {}, r"never high enough: at best 10.1°, and the limit is 29.9°"),
        ({"ra_deg": [60], "earliest_s": at("13:00")}, {}, "too low whenever its other limits hold"),
        ({"latest_s": at("03:00")}, {}, "outside its window: it closes at 2024-02-19T03:00 UT"),
        (
            {"exposure_s": 1190},
            {"start": "10:00Z", "end": "10:20Z", "pointing": (150, -40)},
            "out of reach",
        ),
        (
            {"exposure_s": 1300},
            {"start": "10:00Z", "end": "10:20Z"},
            "window too short: it has 20 min .* 100 s under",
        ),
    ],
)
def test_a_reason_is_true_and_states_the_limit(columns, options, reason):
    (left,) = solve(keck_night(columns, **options), iterations=100).dropped
    assert re.match(reason, left.reason)


def test_nothing_is_crowded_out_of_an_empty_plan():
    assert Plan(keck_night(), Decisions.without_waiting([])).dropped[0].kind == "not chosen"
