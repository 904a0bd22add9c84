"""A cadence survey beside rubin_scheduler, and ten years of Rubin. Needs rubin-sim.

python benchmarks/rubin.py [peer] [decade]
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import rubin_peer
from common import command, header, one_core, row
from rubin_peer import DEC_DEG, GRID, RUBIN
from scipy.spatial import KDTree

import skysched
from skysched.sky.ephemeris import unit_vectors

DATE, NIGHTS = "2027-06-21", 30
FIELDS = GRID.take(np.flatnonzero((DEC_DEG[0] < GRID.dec_deg) & (GRID.dec_deg < DEC_DEG[1])))


def measures(places_deg, mjd, bands, dark_s):
    """From pointings, times and bands alone. A field is any spot of the sky, seen within 1.75°."""
    night, places = np.floor(mjd - 0.7).astype(int), unit_vectors(*places_deg.T)
    # The two visits of a pair are at one pointing, 15 to 60 minutes apart.
    a, b = (
        KDTree(np.column_stack([places * 1e3, night * 10.0]))
        .query_pairs(1, output_type="ndarray")
        .T
    )
    pairs = (bands[a] != bands[b]) & (np.abs(np.abs(mjd[a] - mjd[b]) * 1440 - 37.5) <= 22.5)
    paired = np.unique([a[pairs], b[pairs]])
    spots = skysched.Footprint(DEC_DEG).grid(2000)
    near = KDTree(places[paired]).query_ball_point(
        unit_vectors(spots.ra_deg, spots.dec_deg), np.radians(1.75)
    )
    gaps = np.concatenate([np.diff(np.unique(night[paired][own])) for own in near])
    changes = np.bincount(night[1:] - night[0], (bands[1:] != bands[:-1]) & (np.diff(night) == 0))
    return (
        f"{len(mjd):,}",
        f"{len(paired) / len(mjd):.1%}",
        f"{30 * len(mjd) / dark_s:.3f}",
        f"{changes.mean():.1f}, {changes.max():.0f}",
        f"{np.median(gaps):g}",
    )


def peer(folder):
    theirs, their_s = rubin_peer.run(folder, DATE, NIGHTS)
    header(
        "Scheduler",
        "Visits",
        "In pairs",
        "Open shutter",
        "Filter changes a night: mean, most",
        "Median nights between epochs",
        "Visits a second",
        "Open shutter, by its mount",
        "Share of the bound",
    )
    for most in (12, 10):
        telescope = RUBIN.changed(limits={"max_filter_changes": most})
        survey = skysched.Survey(FIELDS, telescope, DATE, NIGHTS, bands="griz", cadence_d=3)
        skysched.solve(survey)
        plan, dark_s = skysched.solve(survey), survey.calendar.spans.lengths.sum()
        visits = plan.visits
        ours = (
            np.column_stack([visits.ra_deg, visits.dec_deg]),
            rubin_peer.mjd_of(visits.start_s),
            visits.filter,
        )
        retimed_s = (rubin_peer.moves_s(*ours) + 31).sum() + 3600 * plan.summary()["hours"]["idle"]
        own = (
            f"{len(plan) / plan.solve_s:,.0f}",
            f"{30 * len(plan) / retimed_s:.3f}",
            f"{plan.score / plan.bound:.1%}",
        )
        row(f"skysched, {most} changes allowed", *measures(*ours, dark_s), *own)
    places_deg = np.degrees(np.column_stack([theirs["RA"], theirs["dec"]]))
    found = measures(places_deg, theirs["mjd"], theirs["band"], dark_s)
    row("rubin_scheduler", *found, f"{len(theirs) / their_s:,.0f}", found[2], "")


def decade(folder):
    from rubin_sim import maf

    command(
        "fields",
        "--dec-min",
        DEC_DEG[0],
        "--dec-max",
        DEC_DEG[1],
        "--count",
        len(FIELDS),
        "--exposure",
        30,
        "-o",
        folder / "fields.csv",
    )
    words = (
        "survey",
        folder / "fields.csv",
        "--telescope",
        "rubin",
        "--date",
        DATE,
        "--bands",
        "ugrizy",
    )
    options = "--cadence", 3, "--weather", "simulated", "--json", "-o", folder / "rubin.db"
    command(*words, "--nights", 2, *options)
    seconds, megabytes, out = command(*words, "--nights", 3652, *options)
    run = json.loads(out)
    header("Visits", "In pairs", "Share of the bound", "Whole command", "Peak memory")
    row(
        f"{run['visits']:,}",
        f"{run['paired_share']:.1%}",
        f"{run['score'] / run['bound']:.1%}",
        f"{seconds:.0f} s",
        f"{megabytes:,.0f} MB",
    )
    print({band: own["visits"] for band, own in run["bands"].items()})

    slicer = maf.HealpixSlicer(nside=8, use_camera=False, verbose=False)
    for metric, where in [
        (maf.CountMetric("observationStartMJD"), ""),
        (maf.InterNightGapsMetric(), ""),
        (maf.Coaddm5Metric(), "band = 'r'"),
    ]:
        bundle = maf.MetricBundle(metric, slicer, where)
        maf.MetricBundleGroup(
            [bundle], str(folder / "rubin.db"), str(folder), verbose=False, save_early=False
        ).run_all()
        print(f"rubin_sim's {metric.name} {where}: median {np.ma.median(bundle.metric_values):.1f}")


if __name__ == "__main__":
    one_core()
    for part in sys.argv[1:] or ("peer", "decade"):
        with tempfile.TemporaryDirectory() as scratch:
            {"peer": peer, "decade": decade}[part](Path(scratch))
