"""The default plan, as the person who must observe it reads it."""

from itertools import pairwise, permutations

import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from samples import KECK, broken_rules, demanding_targets, random_targets, random_telescope

import skysched
from skysched import Decisions, InputError, Night, Plan, Targets, Telescope, check, solve
from skysched.core.times import parse_time_s
from skysched.night.planners.search import waits

DATE = "2027-02-06"


def night_of(text, tmp_path, telescope="keck1", date=DATE, **options):
    (path := tmp_path / "list.csv").write_text(
        "\n".join(line.strip() for line in text.splitlines())
    )
    return Night(path, telescope, date, **options)


def planned(night):
    plan = solve(night, iterations=4000)
    assert check(plan, night).violations == []
    assert plan.score <= plan.bound
    return plan


def names(plan):
    return list(plan.visits.name)


def test_a_faint_target_avoids_the_moon_and_a_bright_one_does_not():
    def middle_s(mag):
        targets = Targets(ra_deg=[160], dec_deg=[32], exposure_s=3000, mag=mag, filter="g")
        return planned(Night(targets, "keck1", "2027-02-24")).visits.middle_s[0]

    assert middle_s(23) < parse_time_s("2027-02-25T08:30") < middle_s(10) - 3600


def test_fillers_do_not_push_out_what_matters_more():
    targets = Targets(
        ra_deg=[165] * 5, dec_deg=[30] * 5, exposure_s=[3300] + [780] * 4, priority=[3, 1, 1, 1, 1]
    )
    hour = {"start": "10:00Z", "end": "11:00Z"}
    assert planned(Night(targets, "keck1", DATE, **hour)).order == [0]
    assert len(planned(Night(targets, "keck1", DATE, objective="priority", **hour))) == 4


@pytest.mark.parametrize("weather", [{"cloud_mag": 1}, {"seeing_arcsec": 2.5}])
def test_bright_targets_move_up_in_poor_weather(weather):
    targets = Targets(
        ra_deg=[165] * 2, dec_deg=[30] * 2, exposure_s=3000, priority=[10, 8], mag=[24, 12]
    )
    hour = {"start": "10:00Z", "end": "11:00Z"}
    assert planned(Night(targets, "keck1", DATE, **hour)).order == [0]
    assert planned(Night(targets, "keck1", DATE, **hour, **weather)).order == [1]


def test_as_soon_as_possible(tmp_path):
    text = """name,ra,dec,exposure_s,weight,asap
    burst,12:30:00,+25:00:00,1800,1,{}
    other,10:00:00,+30:00:00,1800,50,"""
    for night in (
        night_of(text.format("yes"), tmp_path, start="10:00Z"),
        night_of(text.format(""), tmp_path, start="10:00Z", first="burst"),
    ):
        plan = planned(night)
        assert (names(plan), plan.visits.start_s[0]) == (
            ["burst", "other"],
            pytest.approx(night.origin_s, abs=0.01),
        )
        late = Plan(night, Decisions([1, 0], [0, 0]))
        assert "as soon as possible" in check(late, night).violations[0].problem


def test_a_visit_keeps_clear_of_the_end_of_its_window(tmp_path):
    night = night_of(
        """name,ra,dec,exposure_s,earliest_utc,latest_utc
    rising,11:10:00,+30:00:00,360,2027-02-07T09:00,2027-02-07T09:20""",
        tmp_path,
        "palomar200",
    )
    assert planned(night).columns["slack_s"][0] >= 300


def test_standards_take_twilight_and_a_calibrator_stands_by_its_target(tmp_path):
    night = night_of(
        """name,ra,dec,exposure_s,weight,mag,max_sun_altitude_deg,acquisition_s,calibrator_for
    standard,05:00:00,+50:00:00,60,1,11,-8,60,
    faint,09:00:00,+30:00:00,3600,5,23,,300,
    near,09:10:00,+31:00:00,30,,7,,60,faint
    far,11:30:00,+10:00:00,30,,7,,60,faint""",
        tmp_path,
    )
    plan = planned(night)
    assert sorted(names(plan)[1:]) == ["faint", "near"]
    assert night.calendar.sky.sun_altitude_deg(plan.visits.end_s[0]) > -18
    assert plan.dropped[0].reason == "not needed: near is the calibrator"
    assert broken_rules(plan) == {}
    alone = {"name": ["faint"], "start_utc": ["2027-02-07T09:00"]}
    assert "calibrator" in check(alone, night).violations[0].problem


def test_each_visit_takes_all_its_filters(tmp_path):
    night = night_of(
        """name,ra,dec,exposure_s,filter,visits
    M31,00:42:44,+41:16:09,900,"L,R,G,B",20""",
        tmp_path,
        "51.5,-0.1",
        "2027-09-29",
    )
    filters = list(planned(night).visits.filter)
    assert filters == ["L", "R", "G", "B"] * (len(filters) // 4) != []
    assert len(night.changed(start="22:00Z").targets) == 4
    with pytest.raises(InputError, match="rest of its group"):
        Plan(night, Decisions.without_waiting([0, 1]))


def test_alternatives_are_observed_once(tmp_path):
    night = night_of(
        """name,ra,dec,exposure_s,one_of
    A,09:00:00,+30:00:00,600,pair
    B,11:00:00,+30:00:00,600,pair""",
        tmp_path,
        objective="priority",
    )
    plan = planned(night)
    assert (len(plan), plan.verdict, plan.dropped[0].kind) == (1, "optimal", "not needed")
    both = {"name": ["A", "B"], "start_utc": ["2027-02-07T09:00", "2027-02-07T11:00"]}
    assert "alternative" in check(both, night).violations[0].problem
    assert len(solve(night.after(plan.visits), "greedy")) == 0


@pytest.mark.parametrize(
    ("heading", "rows", "message"),
    [
        ("calibrator_for", ["600,", "60,C"], r"line 3: B is a calibrator for 'C'"),
        ("group", ["30000,g", "30000,g"], "line 3: the group of A can never fit"),
        ("phase_min", ["600,", "600,0.2"], "line 3: a window in phase needs"),
    ],
)
def test_contradictions_are_named_by_line(tmp_path, heading, rows, message):
    lines = [f"{name},09:00:00,+30:00:00,{row}" for name, row in zip("AB", rows, strict=True)]
    with pytest.raises(InputError, match=message):
        night_of("\n".join([f"name,ra,dec,exposure_s,{heading}", *lines]), tmp_path)


def test_a_rows_own_moon_and_seeing_limits():
    targets = Targets(
        ra_deg=[160, 160],
        dec_deg=[30, 31],
        exposure_s=600,
        mag=8,
        max_moon_illumination=[0.3, np.nan],
        max_seeing_arcsec=[np.nan, 0.9],
    )
    plan = planned(Night(targets, "keck1", "2027-02-24", seeing_arcsec=1.2))
    assert broken_rules(plan) == {}
    assert plan.order == [0]
    assert "seeing limit" in plan.dropped[0].reason


def test_scaled_exposures_add_frames():
    telescope = Telescope.load("keck1").changed(instrument={"max_exposure_s": 1200})
    targets = Targets(ra_deg=[150], dec_deg=[30], exposure_s=1000)
    visits = planned(Night(targets, telescope, DATE, scale_exposures=True, cloud_mag=0.5)).visits
    assert visits.exposure_s[0] <= 1200
    assert visits.open_s[0] * visits.tau[0] == pytest.approx(1000, rel=0.02)


def test_a_starlist_carries_companions_and_backups(tmp_path):
    (path := tmp_path / "in.starlist").write_text(
        "SN              11 00 00.0 +30 00 00 2000.0 pri=1\n"
        "SN_S1           11 00 02.0 +30 00 20 2000.0 raoffset=-26 decoffset=-20\n"
        "spare           11 10 00.0 +30 00 00 2000.0 pri=3\n"
    )
    night = Night(
        skysched.read_targets(path, exposure_s=2400, priority="rank"),
        "keck1",
        DATE,
        start="10:00Z",
        end="11:00Z",
    )
    (plan := planned(night)).write(out := tmp_path / "out.starlist")
    assert [line.split()[0] for line in out.read_text().splitlines()] == [
        "SN",
        "SN_S1",
        "#",
        "spare",
    ]
    assert [entry.name for entry in plan.dropped] == ["spare"]
    assert check(out, night)[2:] == (1, [])


def mechanics(seed):
    telescope = random_telescope(seed)
    wrap = {"wrap_azimuth_deg": None, "azimuth_range_deg": (-100 - 20 * seed, 280)}
    slew = wrap if seed % 3 == 2 else {"meridian_flip_s": 200}
    return telescope.changed(
        slew=slew, limits={"min_hour_angle_h": -1.5}, instrument={"acquisition_s": 10 * seed}
    )


@pytest.mark.parametrize("seed", range(9))
@pytest.mark.parametrize("scheduler", ["search", "greedy"])
def test_plans_with_ties_keep_every_rule(seed, scheduler):
    telescope, random = mechanics(seed), np.random.default_rng(seed)
    dusk_s = Night(random_targets(1), telescope, DATE).origin_s
    tie = random.choice(["", "group", "one_of"], 60).repeat(2)
    labels = {
        key: np.where(tie == key, (np.arange(120) // 2).astype(str), "").astype(object)
        for key in ("group", "one_of")
    }
    targets = demanding_targets(
        120,
        seed,
        dusk_s,
        visits=random.integers(1, 3, 60).repeat(2),
        mag=random.uniform(10, 24, 120),
        **labels,
    )
    untimed = {
        key: np.where(tie == "group", np.nan, getattr(targets, key))
        for key in ("earliest_s", "latest_s")
    }
    together = {
        key: np.where(
            tie == "group", getattr(targets, key)[::2].repeat(2) * 0.9, getattr(targets, key)
        )
        for key in ("ra_deg", "dec_deg")
    }
    night = Night(targets.changed(**untimed, **together), telescope, DATE)
    plan = solve(night, scheduler, iterations=2000)
    judgement = check(plan, night)
    assert (broken_rules(plan), judgement.violations) == ({}, [])
    assert 0 < judgement.score == pytest.approx(plan.score)
    assert plan.score <= night.bound
    assert {entry.name for entry in plan.dropped} == set(targets.name) - set(plan.visits.name)


def best_by_brute_force(night, blocks, rivals, lenient):
    """Every order of every subset, each timed by dynamic programming on a 10 s grid.

    Rounding is against the plan, or if `lenient`, in its favour.
    """
    start_s, best = np.arange(0, night.model.length_s, 10.0), 0.0
    targets, windows, rate = (
        night.targets,
        night.requests.windows,
        night.telescope.slew.rate_deg_per_s,
    )
    coords = SkyCoord(targets.ra_deg, targets.dec_deg, unit="deg")
    steps = (
        targets.exposure_s[:, None]
        + coords[:, None].separation(coords).deg / rate
        + night.requests.acquisition_s
    ) / 10
    gains = []
    for row, length_s in enumerate(targets.exposure_s):
        fits = windows.take(windows.row == row).hold(
            night.origin_s + start_s, night.origin_s + start_s + length_s
        )
        gains.append(
            np.where(
                fits & (start_s + 10 * lenient >= night.requests.acquisition_s[row]),
                night.earnings.of(np.full(len(start_s), row), start_s),
                -np.inf,
            )
        )
    for order in (own for size in range(1, len(blocks) + 1) for own in permutations(blocks, size)):
        rows = [(row, place == 0) for block in order for place, row in enumerate(block)]
        if rivals <= {row for row, _ in rows}:
            continue
        total = gains[rows[0][0]]
        for (before, _), (row, may_wait) in pairwise(rows):
            ready = np.maximum.accumulate(total) if may_wait else total
            total = (
                np.append(np.full(int(steps[before, row]) + (not lenient), -np.inf), ready)[
                    : len(start_s)
                ]
                + gains[row]
            )
        best = max(best, total.max())
    return best


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("objective", ["signal", "priority"])
def test_small_nights_with_links_match_brute_force(seed, objective, monkeypatch):
    monkeypatch.setattr(waits, "_SPARE_S", 0.0)
    random = np.random.default_rng(seed)
    targets = Targets(
        ra_deg=random.uniform(110, 200, 7),
        dec_deg=random.uniform(-5, 45, 7),
        exposure_s=random.integers(600, 2400, 7),
        priority=random.integers(1, 9, 7),
        mag=random.uniform(15, 24, 7),
        acquisition_s=random.integers(0, 200, 7),
        group=["a", "a", "", "", "", "", ""],
        one_of=["", "", "b", "b", "", "", ""],
    )
    telescope = Telescope(site=KECK, limits={"min_moon_separation_deg": 0})
    night = Night(
        targets, telescope, "2027-02-24", start="07:30Z", end="09:30Z", objective=objective
    )
    blocks = [(0, 1), (2,), (3,), (4,), (5,), (6,)]
    low, high = (best_by_brute_force(night, blocks, {2, 3}, lenient) for lenient in (False, True))
    score = planned(night).score
    assert low <= night.bound
    assert low * 0.999 <= score <= high * 1.001
