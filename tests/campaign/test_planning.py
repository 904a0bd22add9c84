import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import KECK, broken_rules, demanding_targets, random_targets, random_telescope

from skysched import (
    Campaign,
    Decisions,
    InputError,
    Night,
    Plan,
    Targets,
    Telescope,
    Visits,
    check,
    compare,
    solve,
)
from skysched.campaign.spacing import best_spaced
from skysched.core.times import DAY_S, parse_time_s
from skysched.core.windows import Windows

MIDNIGHT_S = parse_time_s("2027-02-07T10:00")


def queue(count, seed, **columns):
    random = np.random.default_rng([seed, 3])
    visits = random.choice([1, 1, 1, 3], count)
    wants = {
        "nights": random.integers(1, 5, count),
        "min_gap_d": random.integers(0, 4, count),
        "visits": visits,
        "min_visits": np.where(random.random(count) < 0.5, np.minimum(visits, 2), np.nan),
    }
    return demanding_targets(count, seed, MIDNIGHT_S, 100, **wants | columns)


@pytest.mark.parametrize("seed", range(6))
def test_a_plan_keeps_every_rule_by_the_oracle(seed):
    objective = ("signal", "priority")[seed % 2]
    campaign = Campaign(
        queue(120, seed), random_telescope(seed), "2027-02-06", 6, objective=objective
    )
    plan = solve(campaign, iterations=60_000)
    assert broken_rules(plan, samples=3) == {}
    judgement = check(plan, campaign)
    assert (judgement.violations, judgement.score) == ([], pytest.approx(plan.score))
    assert 0.8 * plan.bound < plan.score <= plan.bound
    again = Plan(
        campaign.changed(), Decisions(plan.visits.target, plan.visits.start_s - campaign.origin_s)
    )
    assert again.visits.start_s == pytest.approx(plan.visits.start_s, abs=1e-3, rel=0)


def tiny(seed):
    """Four targets that are always up, in 40 minutes of each of three nights, with real slews."""
    random = np.random.default_rng(seed)
    nights = np.sort(random.choice(5, 3, replace=False))
    targets = Targets(
        ra_deg=random.uniform(115, 155, 4),
        dec_deg=random.uniform(0, 40, 4),
        exposure_s=random.integers(400, 1500, 4),
        priority=random.integers(1, 10, 4),
        nights=random.integers(1, 4, 4),
        min_gap_d=random.integers(1, 3, 4),
        min_moon_separation_deg=0,
    )
    telescope = Telescope(site=KECK, slew={"rate_deg_per_s": 0.3}, instrument={"readout_s": 20})
    opens_s = MIDNIGHT_S + DAY_S * nights
    return Campaign(
        targets, telescope, windows=Windows.of(opens_s, opens_s + 2400), objective="priority"
    ), nights


def by_brute_force(campaign, nights):
    targets, coord = campaign.targets, campaign.targets.coord
    move_s = np.maximum(coord[:, None].separation(coord).deg / 0.3, 20)
    if campaign.telescope.instrument.overheads == "serial":
        move_s = coord[:, None].separation(coord).deg / 0.3 + 20
    fitting = {
        frozenset(order)
        for size in range(5)
        for order in itertools.permutations(range(4), size)
        if targets.exposure_s[list(order)].sum()
        + sum(move_s[pair] for pair in itertools.pairwise(order))
        <= 2400
    }

    def lawful(sets, row):
        had = nights[[row in own for own in sets]]
        return len(had) <= targets.nights[row] and (np.diff(had) >= targets.min_gap_d[row]).all()

    return max(
        sum(targets.priority[list(own)].sum() for own in sets)
        for sets in itertools.product(fitting, repeat=3)
        if all(lawful(sets, row) for row in range(4))
    )


@pytest.mark.parametrize("seed", range(12))
def test_a_tiny_campaign_is_solved_and_its_bound_holds(seed):
    campaign, nights = tiny(seed)
    assert (
        solve(campaign, iterations=20_000).score
        == by_brute_force(campaign, nights)
        <= campaign.bound
    )


@settings(max_examples=200)
@given(
    st.lists(st.integers(-3, 6), min_size=1, max_size=7),
    st.integers(1, 4),
    st.integers(0, 3),
    st.integers(0, 4),
)
def test_the_best_spaced_choice_is_that_of_brute_force(values, gap, fewest, more):
    values, places, most = np.array(values, float), np.arange(len(values)) * 3 // 2, fewest + more
    totals, chosen = np.empty((9, 9)), np.empty(9, int)
    number = best_spaced(values, places, gap, fewest, most, totals, chosen)
    lawful = [
        own
        for size in range(most + 1)
        for own in itertools.combinations(range(len(values)), size)
        if (np.diff(places[list(own)]) >= gap).all()
    ]
    least = min(fewest, max(map(len, lawful)))
    assert tuple(chosen[:number]) in lawful
    assert values[chosen[:number]].sum() == max(
        values[list(own)].sum() for own in lawful if len(own) >= least
    )


def test_a_run_beats_the_same_nights_planned_one_by_one():
    targets = random_targets(
        160, 1, 1500, dec_deg=np.linspace(-20, 60, 160), ra_deg=np.arange(160) * 77 % 200 + 40
    )
    run, done = Campaign(targets, "keck1", "2027-02-11", 3), []
    for date in ("2027-02-11", "2027-02-12", "2027-02-13"):
        night = Night(targets, "keck1", date, done=[name for own in done for name in own.name])
        done.append(solve(night, iterations=30_000).visits)
    chained = check(Visits.joined(done), run)
    assert not chained.violations
    assert solve(run, iterations=600_000).score > chained.score


def test_a_seed_and_iterations_repeat_exactly_and_compare_ranks_the_schedulers():
    campaign = Campaign(queue(60, 9), "palomar200", "2027-02-06", 4)
    first, second = (solve(campaign, iterations=20_000, workers=workers) for workers in (1, 2))
    assert np.array_equal(first.visits.start_s, second.visits.start_s)
    score = compare(campaign, seeds=1, iterations=300_000, workers=1).score[:, 0]
    assert score[0] > score[1] > score[2:].max()


def test_replay_refuses_what_the_list_does_not_allow():
    targets = Targets(ra_deg=[135], dec_deg=[40], exposure_s=60, nights=2, min_gap_d=2)
    campaign = Campaign(targets, "keck1", "2027-02-06", 4)
    assert len(Plan(campaign, Decisions([0, 0], [0, 2 * DAY_S]))) == 2
    with pytest.raises(InputError, match="after its last, not 2"):
        Plan(campaign, Decisions([0, 0], [0, DAY_S]))
