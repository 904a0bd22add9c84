"""The charts of a survey's plan."""

import numpy as np

from skysched.core.times import DAY_S
from skysched.model.plan import Plan
from skysched.report.page import Canvas
from skysched.survey.problem import SurveyProblem
from skysched.survey.statistics import slews_deg


def draw_progress(plan: Plan[SurveyProblem], canvas: Canvas) -> None:
    survey, visits, axes = plan.problem, plan.visits, canvas.subplots()
    nights = np.linspace(0, survey.calendar.nights, 60)
    counts = np.searchsorted(visits.end_s, survey.origin_s + nights * DAY_S)
    if survey.model.counts_epochs:
        scores = np.cumsum([survey.score(visits.take(slice(0))), *survey.epochs(visits).reward])[
            counts
        ]
    else:
        scores = np.array([survey.score(visits.take(slice(count))) for count in counts])
    axes.plot(nights, 100 * scores / (plan.bound or 1), label="Plan")
    axes.axhline(100, color="0.3", linestyle="--", label="Bound on the whole survey")
    axes.set(xlabel=f"Nights from {survey.date}", ylabel="Score, % of the bound", ylim=(0, 105))
    axes.margins(x=0)
    axes.legend(loc="lower right")


def draw_depth(plan: Plan[SurveyProblem], band: str, canvas: Canvas) -> None:
    """East is to the left, and the map is cut where the fields leave their widest gap."""
    survey, axes = plan.problem, canvas.subplots()
    rows = (survey.targets.filter == band) & (survey.worth.weight > 0)
    ra_deg, dec_deg = survey.targets.ra_deg[rows], survey.targets.dec_deg[rows]
    around_deg = np.sort(ra_deg)
    gaps_deg = np.diff(around_deg, prepend=around_deg[-1] - 360)
    cut_deg = around_deg[gaps_deg.argmax()] * (gaps_deg.max() > 5)
    depth_s = survey.depth_s(plan.visits)[rows]
    dots = axes.scatter(
        cut_deg + (ra_deg - cut_deg) % 360,
        dec_deg,
        np.clip(45_000 / len(depth_s), 0.5, 80),
        depth_s,
        vmin=0,
        vmax=np.percentile(depth_s, 99) or depth_s.max() or 1,
        linewidths=0,
        rasterized=True,
    )
    axes.xaxis.set_major_formatter(lambda ra_deg, _: f"{round(ra_deg, 3) % 360:g}")
    axes.invert_xaxis()
    axes.set(xlabel="RA (°)", ylabel="Declination (°)")
    canvas.colorbar(dots, label="Effective seconds", pad=0.02)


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
