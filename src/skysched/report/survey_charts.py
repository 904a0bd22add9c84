"""The charts of a survey's plan."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from skysched.core.arrays import Floats, sums
from skysched.core.times import DAY_S
from skysched.model.plan import Plan
from skysched.model.visits import Visits
from skysched.report.axes import label_dates
from skysched.report.page import Canvas, Chart
from skysched.report.sky_maps import draw_values
from skysched.survey.problem import SurveyProblem
from skysched.survey.state import blank_state
from skysched.survey.statistics import slews_deg
from skysched.survey.tilings import places_of


def draw_progress(plan: Plan[SurveyProblem], canvas: Canvas) -> None:
    survey, visits, axes = plan.problem, plan.visits, canvas.subplots()
    done = survey.done_before.take(~np.isnan(survey.done_before.start_s))
    first = min(
        (done.start_s.min(initial=np.inf) - survey.origin_s) // DAY_S if len(done) else 0, 0
    )
    nights, held = (
        np.linspace(first, survey.calendar.nights, 80),
        survey.score(visits.take(slice(0))),
    )
    past, counts = (
        np.searchsorted(own.start_s, survey.origin_s + nights * DAY_S) for own in (done, visits)
    )
    if survey.model.counts_epochs:
        earlier = np.cumsum(
            [0, *survey.epochs(done, blank_state(survey.model, 0, survey.allotted_s)).reward]
        )
        scores = (
            np.cumsum([held, *survey.epochs(visits).reward])[counts] + earlier[past] - earlier[-1]
        )
    else:
        scores = np.array(
            [
                survey.worth.score(
                    (
                        survey.depth_s(visits.take(slice(count)))
                        - _added_s(survey, done.take(slice(made, None)))
                    ).clip(0)
                )
                for made, count in zip(past, counts, strict=True)
            ]
        )
    percent, begun = 100 * scores / (plan.bound or 1), past == len(done)
    if len(done):
        shown = ~begun | (begun.cumsum() == 1)
        axes.plot(nights[shown] - first, percent[shown], color="0.45", label="Done")
    axes.plot(nights[begun] - first, percent[begun], label="Plan")
    axes.axhline(100, color="0.3", linestyle="--", label="Bound on the whole survey")
    label_dates(
        axes.xaxis,
        np.datetime64(survey.calendar.date) + np.arange(int(first), survey.calendar.nights),
        0,
    )
    axes.set(ylabel="Score, % of the bound", ylim=(0, 105))
    axes.margins(x=0)
    axes.legend(loc="lower right")


def _added_s(survey: SurveyProblem, visits: Visits) -> Floats:
    return sums(visits.target, np.nan_to_num(survey.added_s(visits)), len(survey.targets))


def depth_maps(plan: Plan[SurveyProblem], bands: Sequence[str]) -> list[Chart]:
    """All bands have one scale. A place's tilings are added together."""
    survey, fields = plan.problem, plan.problem.targets
    depth_s, place, wanted = survey.depth_s(plan.visits), places_of(fields), survey.worth.weight > 0
    shown = wanted & (place == np.arange(len(place)))
    layers = {"Depth": (sums(place, depth_s, len(place)), "Effective seconds")}
    if (place != np.arange(len(place))).any():
        layers["Tilings"] = sums(place, np.sign(depth_s), len(place)), "Tilings done"
    elif survey.worth.has_goals and np.isfinite(fields.goal_s[wanted]).all():
        layers["Depth"] = 100 * np.minimum(depth_s / fields.goal_s, 1), "% of the goal"
    charts = []
    for title, (values, label) in layers.items() if shown.any() else ():
        most = 100 if "%" in label else np.percentile(values[shown], 99) or values[shown].max() or 1
        for band in bands:
            if (own := shown & (fields.filter == band)).any():
                draw = partial(
                    draw_values, fields.ra_deg[own], fields.dec_deg[own], values[own], most, label
                )
                charts.append(Chart(f"{title} in {band}", draw, 2.8))
    return charts


def draw_histograms(plan: Plan[SurveyProblem], canvas: Canvas) -> None:
    survey, visits = plan.problem, plan.visits
    left, right = canvas.subplots(1, 2)
    left.hist(survey.requests.view(visits.target, visits.middle_s).airmass, 40)
    left.set(xlabel="Airmass", ylabel="Visits")
    right.hist(np.maximum(slews_deg(survey.calendar, visits), 0.1), np.geomspace(0.1, 180, 40))
    right.set(xlabel="Slew (°)", xscale="log")
    right.set_xticks([0.1, 1, 10, 100], ["≤0.1", "1", "10", "100"])


def draw_cadence(plan: Plan[SurveyProblem], canvas: Canvas) -> None:
    """The last bar has every gap that is as long or longer."""
    model, noted = plan.problem.model, plan.problem.epochs(plan.visits)
    epochs, (left, right) = noted[noted.reward > 0], canvas.subplots(1, 2)
    longest_d = int(3 * model.fields.cadence_d.max()) + 1
    gaps_d = epochs.gap_d[np.isfinite(epochs.gap_d)].clip(max=longest_d)
    left.hist(gaps_d, np.arange(longest_d + 1) + 0.5, rwidth=0.85)
    left.set(xlabel=f"Nights since the last epoch ({longest_d}: or more)", ylabel="Epochs")
    left.locator_params(axis="x", integer=True)
    pairs_min = epochs.pair_gap_s[np.isfinite(epochs.pair_gap_s)] / 60
    right.hist(
        pairs_min, np.linspace(model.least_pair_gap_s - 1, model.most_pair_gap_s + 1, 41) / 60
    )
    right.set(xlabel="Gap within a pair (minutes)")


def draw_hours(hours: dict[str, float], canvas: Canvas) -> None:
    axes, total = canvas.subplots(), sum(hours.values())
    bars = axes.barh(list(hours), list(hours.values()), color=["C0", "C1", "0.7", "0.4"])
    axes.bar_label(bars, [f"{spent / total:.1%}" for spent in hours.values()], padding=3)
    axes.invert_yaxis()
    axes.margins(x=0.15)
    axes.set_xlabel("Hours")
