"""Logged nights beside our plans for them."""

from dataclasses import replace
from functools import partial

import numpy as np

from skysched.report.night_charts import Track, draw_altitudes, draw_path, label_hours
from skysched.report.page import Canvas, Chart, Page, Table, notes_of
from skysched.report.study_charts import draw_distributions
from skysched.studies.replay import Replay, Replays

_CAVEAT = (
    "The gain compares model with model, under the same recovered weather. A log does not show "
    "time-critical constraints, such as a cadence or a programme's share of the night, and our "
    "plan keeps to none."
)


def replay_page(replay: Replay) -> Page:
    summary, night, log = replay.summary(), replay.night, replay.night.log
    ours = Track(night.telescope, replay.plan.problem.calendar, replay.plan.visits)
    theirs = ours._replace(visits=replace(log, end_s=night.end_s))
    facts = [
        f"Our plan gathers {summary['gain']:+.1%} effective time against the logged sequence.",
        f"Logged exposures and their overheads fill {summary['coverage']:.0%} of the "
        f"{summary['hours']:.1f} hours, and {summary['measured_share']:.0%} have a measured τ. Our "
        "plan keeps out of the long breaks, and may use the short ones.",
        _CAVEAT,
        *notes_of(summary),
    ]
    table = {
        "Sequence": ["Logged, as measured", "Logged, as modelled", "Replanned, as modelled"],
        "Exposures": [
            f"{count:,}" for count in (np.isfinite(log.tau).sum(), len(log), len(replay.plan))
        ],
        "Effective seconds": [
            f"{s or 0:,.0f}" for key, s in summary.items() if key.endswith("effective_s")
        ],
    }
    charts = [
        Chart("Altitude, as logged", partial(draw_altitudes, theirs), 3.0),
        Chart("Altitude, replanned", partial(draw_altitudes, ours), 3.0),
        Chart("Paths on the sky: logged, and replanned", partial(_draw_paths, theirs, ours), 2.7),
        Chart(
            "Effective time and the recovered weather", partial(_draw_progress, replay, ours), 4.6
        ),
    ]
    title = f"{night.telescope.name}, night of {night.date}, logged and replanned"
    return Page(title, facts, charts, [Table("Effective time", table, ("Sequence",))])


def replays_page(replays: Replays) -> Page:
    summary = replays.summary()
    gains = summary["gain_percentiles"]
    table = {"Percentile": ["Gain"]} | {
        level[1:]: [f"{gain:+.1%}"] for level, gain in gains.items()
    }
    draw = partial(
        draw_distributions, {"": 100 * replays.columns["gain"]}, "Gain in effective time (%)"
    )
    return Page(
        f"{replays.telescope.name}: the {summary['nights']:,} nearly complete nights of "
        f"{summary['logged_nights']:,}, replanned",
        [
            f"The median gain is {gains['p50']:+.1%}. "
            f"Our plan loses on {summary['nights_lost']:,} of the nights.",
            _CAVEAT,
            *notes_of(summary),
        ],
        [Chart("Gain by night", draw)],
        [Table("Gain by night", table, ("Percentile",))],
    )


def _draw_paths(theirs: Track, ours: Track, canvas: Canvas) -> None:
    for track, half in zip((theirs, ours), canvas.subfigures(1, 2), strict=True):
        draw_path(track, half)


def _draw_progress(replay: Replay, ours: Track, canvas: Canvas) -> None:
    night, log, weather = replay.night, replay.night.log, replay.weather
    gathered, seeing, cloud = canvas.subplots(3, sharex=True, height_ratios=[2.4, 1, 1])
    gathered.plot(
        night.end_s, np.nancumsum(log.tau * log.open_s), ":", c="0.3", label="Logged, as measured"
    )
    gathered.plot(
        night.end_s, np.cumsum(replay.modelled_tau * log.open_s), label="Logged, as modelled"
    )
    gathered.plot(
        ours.visits.end_s, np.cumsum(replay.planned_tau * ours.visits.open_s), label="Replanned"
    )
    gathered.set_ylabel("Effective seconds")
    gathered.legend(loc="upper left")
    seeing.step(weather.time_s, weather.zenith_seeing_arcsec, where="post", color="0.3")
    seeing.set_ylabel("Seeing (″)")
    cloud.step(weather.time_s, weather.cloud_mag, where="post", color="0.3")
    cloud.set_ylabel("Cloud (mag)")
    label_hours(cloud, ours, np.array([log.start_s[0], night.end_s[-1]]))
