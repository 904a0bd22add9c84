"""The console: how soon it replies, how steady its plan is, and how well it foresees τ.

python benchmarks/console.py [DECAM_FOLDER]
"""

import sys
import tempfile
import time
from difflib import SequenceMatcher
from pathlib import Path

import numpy as np
from common import DATE, header, night_targets, one_core, row
from decam import unfitted

import skysched
from skysched.core.times import DAY_S, iso_utc
from skysched.model.logbook import Logbook
from skysched.observing.console.views import plan_of
from skysched.observing.nowcast import Nowcast
from skysched.sky.atmosphere import simple_tau


def finish(live, late_s):
    """The seconds to take an event, put it on disk and make the reply."""
    began, time_s = time.perf_counter(), live.visits.end_s[0] + late_s
    live.record("done", name=live.visits.name[0], time_utc=str(iso_utc(time_s)))
    plan_of(live, time_s)
    return time.perf_counter() - began


def replies(folder):
    night = skysched.Night(night_targets(200, 0), "keck1", DATE)
    fields = skysched.Footprint((-70, 10)).grid(8000, exposure_s=60)
    header("Problem", "Events", "Median reply, ms", "99th percentile", "Longest")
    for label, problem, late_s, count in [
        ("200 targets, on time", night, 0, 30),
        ("200 targets, each 5 minutes late", night, 300, 30),
        (
            "8,000 fields in five bands, 150 nights",
            skysched.Survey(fields, "blanco", DATE, 150, bands="grizY"),
            0,
            300,
        ),
        (
            "8,000 fields on a cadence",
            skysched.Survey(fields, "rubin", DATE, 150, bands="gri", cadence_d=3),
            0,
            300,
        ),
    ]:
        with skysched.LivePlan(
            problem, Path(folder, label), str(iso_utc(problem.calendar.start_s))
        ) as live:
            live.warm_up()
            taken_ms = [1000 * finish(live, late_s) for _ in range(count)]
        row(label, count, *(f"{ms:.0f}" for ms in np.percentile(taken_ms, [50, 99, 100])))


def steadiness():
    header(
        "Targets", "Order kept when ten minutes late: mean", "Least", "Score, of a fresh search's"
    )
    for count in (40, 200):
        kept, shares = [], []
        for seed in range(10):
            night = skysched.Night(night_targets(count, seed, 120_000 // count), "keck1", DATE)
            live = skysched.LivePlan(night, now=str(iso_utc(night.calendar.start_s)))
            for _ in range(seed):
                finish(live, 0)
            before = list(live.visits.name[1:])
            finish(live, 600)
            blocks = SequenceMatcher(
                None, before, list(live.visits.name), autojunk=False
            ).get_matching_blocks()
            kept.append(sum(block.size for block in blocks) / len(before))
            rest = live.advice.problem
            shares.append(
                rest.score(live.visits) / skysched.solve(rest.changed(planned=None)).score
            )
        row(count, f"{np.mean(kept):.1%}", f"{min(kept):.1%}", f"{np.mean(shares):.1%}")


def next_tau(folder):
    """The model is fitted to the first two thirds of the log, and tried on the rest."""
    log = skysched.calibrate(folder / "exposures-2025.csv.gz", unfitted()).log
    early = log.start_s < np.quantile(log.start_s, 2 / 3)
    telescope, late = skysched.calibrate(log.take(early), unfitted()).telescope, log.take(~early)
    seen, usual = Logbook(late, telescope), Nowcast(telescope.site.zenith_seeing_arcsec)
    model, seeing = seen.tau(telescope.bands), seen.zenith_seeing_arcsec(telescope.bands)
    usable = np.flatnonzero((late.tau > 0) & (model > 0) & (seeing > 0))
    forecasts = [model * simple_tau(usual.seeing_arcsec, 1.0)]
    for told in (False, True):
        sky, expected = usual, np.full(len(late), np.nan)
        for own in usable.tolist():
            time_s, band = late.start_s[own], late.filter[own]
            sky = usual if time_s - sky.time_s > DAY_S / 3 else sky
            sky = sky.reported(seeing[own], None) if told else sky
            expected[own] = (
                model[own] * simple_tau(sky.seeing_arcsec, 1.0) * sky.correction(time_s, band)
            )
            sky = sky.measured(time_s, band, expected[own], late.tau[own])
        forecasts.append(expected)
    header("Band", "Exposures", "The model alone", "With earlier τ", "And the seeing now")
    for band in "griz":
        own = usable[late.filter[usable] == band]
        row(
            band,
            f"{len(own):,}",
            *(f"{np.median(np.abs(tau[own] / late.tau[own] - 1)):.1%}" for tau in forecasts),
        )


if __name__ == "__main__":
    one_core()
    with tempfile.TemporaryDirectory() as scratch:
        replies(scratch)
    steadiness()
    for name in sys.argv[1:]:
        next_tau(Path(name))
