import json
import os
from difflib import SequenceMatcher

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import EXAMPLES, random_targets, small_survey

from skysched import (
    Campaign,
    Constraint,
    InputError,
    LivePlan,
    LiveSurvey,
    Night,
    Targets,
    Visits,
    check,
    read_log,
    solve,
)
from skysched.core.times import iso_utc
from skysched.model.columns import RANGES, TEXTS
from skysched.observing.events import Done, Reported

DUSK = "2027-02-07T05:00"


@pytest.fixture(autouse=True)
def a_shorter_first_search(monkeypatch):
    monkeypatch.setattr("skysched.observing.night._FIRST_ITERATIONS", 30_000)


def night_of(count=80, telescope="keck1", seed=0, **options):
    random = np.random.default_rng(seed)
    targets = random_targets(
        count, seed, ra_deg=random.uniform(40, 240, count), dec_deg=random.uniform(-20, 60, count)
    )
    return Night(targets, telescope, "2027-02-06", **options)


def finish(live, late_s=0.0, **details):
    time = str(iso_utc(live.visits.end_s[0] + late_s))
    assert live.record("done", name=live.visits.name[0], time_utc=time, **details)
    return time


def share_kept(before, after):
    blocks = SequenceMatcher(None, list(before), list(after), autojunk=False).get_matching_blocks()
    return sum(block.size for block in blocks) / len(before)


@pytest.mark.parametrize("telescope", ["keck1", "palomar200"])
def test_with_all_going_to_plan_nothing_changes(telescope, tmp_path):
    night = night_of(telescope=telescope)
    with LivePlan(night, tmp_path / "a.journal", DUSK) as live:
        first = live.visits
        for made in range(1, len(first) + 1):
            finish(live)
            assert (list(live.visits.name), live.changes) == (list(first.name[made:]), [])
            assert live.visits.start_s == pytest.approx(first.start_s[made:], abs=5, rel=0)
    log = read_log(tmp_path / "a.journal")
    assert list(log.name) == list(first.name)
    assert check(log, night).violations == []


@pytest.mark.parametrize("seed", range(3))
def test_ten_minutes_late_nine_tenths_of_the_order_holds(seed):
    live = LivePlan(night_of(200, seed=seed), now=DUSK)
    finish(live)
    before = live.visits.name[1:]
    finish(live, 600)
    assert share_kept(before, live.visits.name) >= 0.9
    assert all(
        any(name in change for change in live.changes)
        for name in set(before) ^ set(live.visits.name)
    )
    assert check(live.visits, live.advice.problem).violations == []


def test_each_kind_of_event_has_its_effect_and_can_be_undone():
    live = LivePlan(night_of(), now=DUSK)
    time, plans = finish(live), []

    def record(kind, **details):
        plans.append(live.visits)
        assert live.record(kind, time_utc=time, **details)
        return list(live.visits.name)

    head, other = live.visits.name[[0, 5]]
    assert head in record("failed", name=head)
    assert other not in record("skip", name=other)
    assert (
        record("add", name="GRB", ra="05:30:00", dec="+10:00:00", exposure_s=600, asap=True)[0]
        == "GRB"
    )
    record("add", name="South", ra_deg=80, dec_deg=-85, exposure_s=60)
    assert live.changes[-1].startswith("South is not in the plan: never high enough")
    tau = live.visits.tau[0]
    record("conditions", seeing_arcsec=1.8)
    assert live.visits.tau[0] == pytest.approx(tau / 4, rel=0.02)
    assert record("closed") == []
    time = "2027-02-07T11:00"
    assert record("open")
    assert live.visits.start_s[0] > live.situation.time_s - 1
    for plan in plans[::-1]:
        live.record("undo", time_utc=time)
        assert list(live.visits.name) == list(plan.name)
        assert live.visits.start_s == pytest.approx(plan.start_s, abs=1e-3, rel=0)


def test_the_same_journal_gives_the_same_plan_even_with_a_torn_line(tmp_path):
    def observed(path):
        with LivePlan(night_of(), path, DUSK) as live:
            finish(live, 400, tau=0.3)
            live.record("skip", name=live.visits.name[2], time_utc=finish(live))
            with pytest.raises(InputError, match="Another console"):
                LivePlan(night_of(), path, DUSK)
            return live.advice.columns

    columns, path = observed(tmp_path / "a"), tmp_path / "b"
    observed(path)
    whole = path.read_bytes()
    assert whole == (tmp_path / "a").read_bytes()
    path.write_bytes(whole + whole.splitlines()[1][:70])
    assert len(read_log(path)) == 2
    with LivePlan(night_of(), path) as live:
        assert {key: list(cells) for key, cells in live.advice.columns.items()} == {
            key: list(cells) for key, cells in columns.items()
        }
        finish(live)
    assert [json.loads(line)["kind"] for line in path.read_text().splitlines()] == [
        "begun",
        "done",
        "done",
        "skip",
        "done",
    ]


def test_a_full_disk_changes_nothing(tmp_path, monkeypatch):
    def full(file):
        raise OSError(28, "No space left on device")

    with LivePlan(night_of(), tmp_path / "a", DUSK) as live:
        names, content = list(live.visits.name), (tmp_path / "a").read_bytes()
        with monkeypatch.context() as patched, pytest.raises(InputError, match="No space"):  # noqa: PT012
            patched.setattr(os, "fsync", full)
            finish(live)
        assert (list(live.visits.name), (tmp_path / "a").read_bytes()) == (names, content)
        finish(live)
        assert list(live.done.name) == names[:1]


def test_what_is_not_this_nights_journal_is_left_alone(saved, tmp_path):
    LivePlan(night_of(telescope="palomar200"), tmp_path / "other", DUSK).close()
    content = (tmp_path / "other").read_text()
    for text, message in [
        ("name,ra\nM1,5", "not a journal"),
        (content, "Palomar"),
        (content + "{\n", "line 2"),
        (content.replace('journal":1', 'journal":2'), "version 1"),
    ]:
        with pytest.raises(InputError, match=message):
            LivePlan(night_of(), saved(text, "a"), DUSK)
        assert (tmp_path / "a").read_text() == text


VALUES = st.sampled_from(
    [
        "target-3",
        "M31",
        "",
        "g",
        "2027-02-07T08:00",
        "9999",
        "\0",
        -1,
        0,
        0.5,
        60,
        1e308,
        None,
        True,
        [],
        {},
    ]
)
KEYS = st.sampled_from([*Done.model_fields, *Reported.model_fields, *RANGES, *TEXTS, "ra", "dec"])
KINDS = st.sampled_from(
    ["done", "failed", "skip", "add", "conditions", "closed", "open", "undo", "replan", "x"]
)


@pytest.mark.parametrize(
    "problem", [lambda: night_of(12), lambda: small_survey(60, 2)], ids=["night", "survey"]
)
@settings(max_examples=int(os.environ.get("FUZZ_EXAMPLES", 200)) // 10)
@given(
    st.lists(st.tuples(KINDS, st.dictionaries(KEYS, VALUES, max_size=2), st.booleans()), max_size=8)
)
def test_fuzzed_events_are_taken_or_refused_and_then_change_nothing(problem, events):
    problem = problem()
    live = LivePlan(problem, now=str(iso_utc(problem.calendar.start_s)))
    for kind, details, plausible in events:
        version, names = live.version, list(live.visits.name)
        usual = {"name": (names or ["x"])[0]} if kind in ("done", "failed", "skip") else {}
        usual = (
            {"name": f"new{version}", "ra_deg": 120, "dec_deg": -10, "exposure_s": 60}
            if kind == "add"
            else usual
        )
        try:
            live.take(
                {"kind": kind} | (usual if plausible else {}) | details, live.situation.time_s + 900
            )
        except InputError:
            assert (live.version, list(live.visits.name)) == (version, names)


def test_a_second_tap_counts_once():
    live = LivePlan(small_survey(), now="2027-03-11T02:00")
    event = {"name": live.visits.name[0], "time_utc": live.visits[0].end_utc}
    assert [live.record("done", **event) for _ in range(2)] == [True, False]
    assert [live.record("undo", id="tap", time_utc=event["time_utc"]) for _ in range(2)] == [
        True,
        False,
    ]
    assert len(live.done) == 0


def test_measured_tau_corrects_the_next_prediction():
    live, time = LiveSurvey(small_survey()), "2027-03-11T02:00"
    usual = live.next_visit(time).tau
    for _ in range(40):
        live.report(visit := live.next_visit(time), tau=0)
        time = visit.end_utc
    assert live.next_visit(time).tau < 0.02 * usual
    assert live.next_visit("2027-03-12T02:00").tau > 0.9 * usual
    night = LivePlan(night_of(), now=DUSK)
    model = dict(zip(night.visits.name, night.visits.tau, strict=True))
    for _ in range(3):
        finish(night, tau=0.85 * model[night.visits.name[0]])
    assert night.visits.tau[0] / model[night.visits.name[0]] == pytest.approx(0.85, abs=0.03)


def test_a_survey_goes_on_from_its_journal(tmp_path):
    survey, path = small_survey(bands="gi"), tmp_path / "a"
    with LivePlan(survey, path, "2027-03-11T02:00") as live:
        for _ in range(12):
            time = finish(live, tau=0.5)
        skipped = live.visits.name[0]
        live.record("skip", name=skipped, time_utc=time)
        assert skipped not in live.visits.name
        live.record("add", name="GRB", ra_deg=130, dec_deg=-30, exposure_s=300, time_utc=time)
        assert list(live.visits.name) == ["GRB"]
        finish(live)
        names, starts_s = list(live.visits.name), live.visits.start_s
    with LiveSurvey(survey, journal=path) as again:
        assert (list(again.visits.name), list(again.visits.start_s)) == (names, list(starts_s))
        resumed = survey.after(read_log(path))
        assert again.depth_s == pytest.approx(resumed.depth_s(Visits.of()))


def test_a_campaigns_night_is_what_was_allotted_to_it(tmp_path):
    campaign = Campaign(night_of(60).targets, "keck1", "2027-02-05", 3)
    with LivePlan(campaign, tmp_path / "a", DUSK) as live:
        allotted = {name for name, _, _ in live.last["allotted"]}
        assert set(live.visits.name) >= allotted != set()
        assert live.visits[0].start_utc.startswith("2027-02-07")
        finish(live)
        names = list(live.visits.name)
    with LivePlan(campaign, tmp_path / "a") as again:
        assert list(again.visits.name) == names


def test_planning_a_night_again_is_steady_and_says_what_changed(run):
    night = (
        "night",
        EXAMPLES / "messier.csv",
        "--telescope",
        "keck1",
        "--date",
        "2027-02-06",
        "--iterations",
        20_000,
        "--json",
    )
    run(*night, "-o", "plan.csv")
    plan = read_log("plan.csv")
    for options in (["--start", plan[6].end_utc], ["--done-through", plan.name[6]]):
        summary = json.loads(run(*night, "--done", "plan.csv", *options, "-o", "rest.csv").out)
        assert (summary["changes"], list(read_log("rest.csv").name)) == ([], list(plan.name[7:]))
        assert read_log("rest.csv").start_s == pytest.approx(plan.start_s[7:], abs=5, rel=0)
    late = "--done", "plan.csv", "--done-through", plan.name[2], "--start", plan[9].end_utc
    summary = json.loads(run(*night, *late, "-o", "rest.csv").out)
    gone = set(plan.name[3:]) - set(read_log("rest.csv").name)
    assert (
        gone
        == {change.split()[0] for change in summary["changes"] if "is dropped: " in change}
        != set()
    )
    assert "already observed" not in {
        entry["kind"] for entry in summary["dropped"] if entry["name"] in plan.name[3:]
    }
    assert (
        solve(
            Night(
                EXAMPLES / "messier.csv",
                "keck1",
                "2027-02-06",
                done=plan,
                done_through=plan.name[2],
            ),
            "greedy",
        ).score
        > 0
    )


class Eastern(Constraint):
    def margin(self, view):
        return -15 * view.hour_angle_h


def run_of(**options):
    targets = random_targets(40, 0, ra_deg=np.linspace(120, 200, 40), dec_deg=20, exposure_s=3000)
    targets = targets.changed(priority=np.arange(1.0, 41), required=np.arange(40) == 0)
    return Campaign(targets, "keck1", "2027-02-06", 3, **options)


def test_a_rehearsal_and_a_real_night_never_share_a_journal(tmp_path, monkeypatch):
    night = night_of(5)
    LivePlan(night, tmp_path / "pretend", DUSK).close()
    monkeypatch.setattr(
        "skysched.api.live.opening", lambda own, now: (own.calendar.start_s, now is not None)
    )
    LivePlan(night, tmp_path / "real").close()
    with pytest.raises(InputError, match="is a rehearsal's"):
        LivePlan(night, tmp_path / "pretend")
    with pytest.raises(InputError, match="is a real night's"):
        LivePlan(night, tmp_path / "real", DUSK)


def test_a_campaigns_last_night_has_what_is_required_and_takes_an_added_target(tmp_path):
    run, path = run_of(constraints=[Eastern()]), tmp_path / "a.journal"
    with LivePlan(run, path, "2027-02-09T05:00") as live:
        assert run.targets.name[0] in live.visits.name
        live.record("add", name="X", ra_deg=30, dec=20, exposure_s=60, time_utc="2027-02-09T05:01")
        assert "Eastern" in live.changes[-1]
    with pytest.raises(InputError, match="is of the night of 2027-02-08"):
        LivePlan(run, path, DUSK)


def test_a_survey_says_why_it_cannot_take_an_added_target():
    survey = small_survey(60, 2)
    live = LivePlan(survey, now=(time := str(iso_utc(survey.calendar.start_s))))
    live.record("add", name="X", ra_deg=30, dec=85, exposure_s=60, time_utc=time)
    assert live.changes[0].startswith("X is not in the plan: never")


def test_skipping_one_filter_keeps_the_other():
    targets = Targets(
        name=["a", "a"], ra_deg=[150] * 2, dec_deg=[20] * 2, exposure_s=60, filter=["g", "r"]
    )
    live = LivePlan(Night(targets, "keck1", "2027-02-06"), now=DUSK)
    live.record("skip", name="a", filter="g", time_utc=DUSK)
    assert list(live.visits.filter) == ["r"]


def test_visits_may_be_reported_out_of_order_but_not_below_the_horizon():
    targets = Targets(name=[*"abc"], ra_deg=[150, 140, 300], dec_deg=20, exposure_s=600)
    live = LivePlan(Night(targets, "keck1", "2027-02-06"), now=DUSK)
    live.record("done", name="b", time_utc="2027-02-07T09:00")
    live.record("done", name="a", time_utc="2027-02-07T08:00")
    assert live.done.end_s - live.done.start_s == pytest.approx([600, 600], abs=0.01)
    with pytest.raises(InputError, match="below the horizon"):
        live.record("done", name="c", time_utc="2027-02-07T09:30", tau=0.5)


def test_a_journal_that_has_lost_its_last_newline_loses_nothing_else(tmp_path):
    night, path = night_of(8), tmp_path / "a.journal"
    for made in (1, 2, 3):
        with LivePlan(night, path, DUSK) as live:
            finish(live)
        path.write_bytes(path.read_bytes().rstrip())
        assert len(read_log(path)) == made


def test_a_report_can_be_corrected_after_an_undo():
    live = LiveSurvey(survey := small_survey(60, 2))
    visit = live.next_visit(str(iso_utc(survey.calendar.start_s + 3600)))
    live.report(visit, tau=0.1)
    live.record("undo", time_utc=visit.end_utc)
    live.report(visit, tau=0.6)
    assert list(live.done.tau) == [0.6]
