import numpy as np
import pytest
from samples import at, keck_night, random_targets, random_telescope

from skysched import Decisions, InputError, Night, Plan, Telescope, Visits, check, read_log, solve

THREE = {"name": ["a", "b", "c"], "ra_deg": [150, 152, 154], "dec_deg": 20, "priority": [1, 5, 5]}
HOUR = {"start": "10:00Z", "end": "10:50Z"}


def test_a_required_target_displaces_better_ones():
    assert solve(keck_night(THREE, **HOUR), iterations=500).score == 10
    plan = solve(keck_night(THREE | {"required": [1, 0, 0]}, **HOUR), iterations=500)
    assert (0 in plan.order, plan.score, plan.verdict) == (True, 6, "optimal")


def test_required_targets_are_kept_in_a_crowded_night():
    targets = random_targets(400)
    night = Night(targets, Telescope.load("keck1"), "2027-02-06")
    up = np.unique(night.requests.windows.row[night.requests.windows.lengths > 7200])
    dull = up[targets.priority[up] == 1][:8]
    night = Night(targets.changed(required=np.isin(range(400), dull)), night.telescope, night.date)
    plan = solve(night, iterations=20_000)
    assert set(dull) <= set(plan.order)
    assert 0.9 * plan.bound < plan.score <= plan.bound


def test_required_targets_that_cannot_all_fit_are_named():
    with pytest.raises(
        InputError, match=r"(?s)a is required .* its time goes to [bc], [bc].*do not all fit"
    ):
        solve(keck_night(THREE | {"required": 1}, **HOUR), iterations=500)


@pytest.mark.parametrize("scheduler", ["search", "greedy", "random"])
def test_repeat_visits_keep_their_gap(scheduler):
    targets = random_targets(60, longest_s=400, visits=3, min_gap_s=3600)
    night = Night(targets, Telescope.load("keck1"), "2027-02-06")
    plan = solve(night, scheduler, iterations=5000)
    assert np.bincount(plan.order).max() == 3
    for target in set(plan.order):
        own = plan.visits.target == target
        assert (plan.visits.start_s[own][1:] - plan.visits.end_s[own][:-1] > 3599.999).all()
    assert check(plan, night).violations == []


@pytest.mark.parametrize("seed", range(3))
def test_slack_and_backups_are_what_replay_allows(seed):
    night = Night(random_targets(150, seed, 1500), random_telescope(seed), "2027-03-01")
    plan = solve(night, "greedy")
    target, start_s, rows = (
        plan.visits.target,
        plan.visits.start_s - night.origin_s,
        list(night.targets.name),
    )

    def keeps_to(delay_s, visit):
        wanted_s = start_s + delay_s * (np.arange(len(plan)) == visit)
        try:
            made_s = Plan(night, Decisions(target, wanted_s)).visits.start_s - night.origin_s
            return abs(made_s[visit] - wanted_s[visit]) < 1e-5
        except ValueError:
            return False

    assert any(plan.columns["backup"])
    for visit, (slack_s, backup) in enumerate(
        zip(plan.columns["slack_s"], plan.columns["backup"], strict=True)
    ):
        assert keeps_to(slack_s, visit)
        assert not keeps_to(slack_s + 1.5, visit)
        if backup:
            swapped = np.where(np.arange(len(plan)) == visit, rows.index(backup), target)
            instead_s = Plan(night, Decisions(swapped, start_s)).visits.start_s - night.origin_s
            assert instead_s[visit + 1 :][:1] == pytest.approx(start_s[visit + 1 :][:1], abs=1e-5)


def test_replanning_from_the_evenings_plan_keeps_only_what_has_ended():
    targets, keck = random_targets(200), Telescope.load("keck1")
    first = solve(Night(targets, keck, "2024-02-18"), iterations=3000)
    past = set(first.visits.target[first.visits.end_s <= at("10:00")])
    night = Night(targets, keck, "2024-02-18", start="10:00Z", done=read_log(first.columns))
    second = solve(night, iterations=3000)
    reasons = {entry["name"]: entry["reason"] for entry in second.summary()["dropped"]}
    assert {name for name in reasons if reasons[name] == "already observed"} == set(
        targets.name[list(past)]
    )
    assert set(second.order) & set(first.order)
    assert second.visits.start_s[0] >= at("10:00") + keck.instrument.readout_s


def test_the_first_slew_starts_from_the_pointing():
    night = keck_night(start="13:00Z", pointing=(150, -40))
    assert solve(night, "greedy").columns["start_utc"][0] == "2024-02-19T13:01:00.000"


def test_done_names_are_checked():
    assert solve(keck_night(THREE, done=["B"]), iterations=100).score == 6
    with pytest.raises(InputError, match="'d' is not in"):
        keck_night(THREE, done=["d"])


def test_a_repeat_visit_waits_for_the_gap_since_the_one_done():
    done = read_log({"name": ["target-1"], "start_utc": ["2024-02-19T10:00"]})
    plan = solve(keck_night({"visits": 2, "min_gap_s": 3600}, done=done), iterations=100)
    assert plan.columns["start_utc"].tolist() == ["2024-02-19T11:20:00.000"]


def test_a_later_plan_replaces_the_rest_of_an_earlier_one():
    wanted = {"exposure_s": 3000, "visits": 9}
    first = solve(keck_night(wanted, start="07:00Z"), "greedy")
    second = solve(keck_night(wanted, start="09:00Z", done=first), "greedy")
    done = Visits.joined([read_log(second), read_log(first), read_log(first)])
    assert keck_night(wanted, start="11:00Z", done=done).history.made(1).tolist() == [4]
    assert "Only some visits" in second.summary()["notes"][-1]


def test_a_repeated_row_counts_once_but_two_on_one_date_do_not():
    def visits_done(time):
        done = {"name": ["target-1"] * 2, "start_utc": [time] * 2}
        return keck_night({"visits": 3}, done=done).history.made(1).tolist()

    assert (visits_done("2024-02-19T08:00"), visits_done("2024-02-19")) == ([1], [2])
