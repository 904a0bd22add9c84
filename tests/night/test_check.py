import pytest
from samples import at, keck_night

from skysched import check

TARGETS = {"name": ["a", "b"], "ra_deg": [150, 150], "dec_deg": [20, -10], "priority": [2, 3]}


def judged(rows, targets=None, limits=None):
    plan = dict(zip(("name", "start_utc", "exposure_s"), zip(*rows, strict=True), strict=False))
    return check(plan, keck_night(TARGETS | (targets or {}), limits))


def test_a_sound_hand_made_plan_scores():
    assert judged([("B", "10:20:30"), ("a", "10:00")]) == (5, 5, 2, [])


@pytest.mark.parametrize(
    ("rows", "targets", "limits", "problem"),
    [
        ([("a", "10:00"), ("b", "10:20:29")], {}, {}, "need 30.0 s"),
        ([("a", "10:00"), ("b", "10:10")], {}, {}, "overlaps the visit before by 600.0 s"),
        ([("a", "10:00"), ("a", "11:00")], {}, {}, "more often"),
        ([("a", "10:00"), ("a", "11:00")], {"visits": 2, "min_gap_s": 3600}, {}, "not 3600 s"),
        ([("c", "10:00")], {}, {}, "matches no name"),
        ([("a", "10:00", 600)], {}, {}, "lasts 600.0 s and needs 1200.0 s"),
        ([("a", "15:30")], {}, {"max_airmass": 9}, "dark time"),
        ([("b", "14:30")], {}, {}, "airmass limit"),
        ([("a", "10:00")], {}, {"max_altitude_deg": 85}, "altitude ceiling"),
        ([("a", "10:00")], {}, {"min_moon_separation_deg": 60}, "Moon limit"),
        ([("a", "10:00")], {"latest_s": at("10:19")}, {}, "breaks the window at 10:19:00"),
        ([("a", "10:00")], {"required": 1}, {}, "is required"),
    ],
)
def test_each_rule_is_enforced(rows, targets, limits, problem):
    (violation,) = judged(rows, targets, limits).violations
    assert problem in violation.problem
