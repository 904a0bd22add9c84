"""What the benchmarks share: seeded inputs, a timed command and a Markdown table."""

import os
import subprocess
import sys
import time

import numpy as np

import skysched
from skysched.report.comparison import reach

# One window a target and slews that do not depend on time, so that every peer can model it.
PLAIN_TELESCOPE = """\
[site]
latitude_deg = 19.826
longitude_deg = -155.4747
height_m = 4145
[limits]
min_moon_separation_deg = 0
[slew]
rate_deg_per_s = 0.6
[instrument]
filter_change_s = 30
"""
DATE = "2027-02-06"


def one_core():
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def night_targets(count, seed, longest_s=900):
    """Spread over the sky that Maunakea sees on DATE."""
    random = np.random.default_rng(seed)
    return skysched.Targets(
        ra_deg=random.uniform(40, 240, count),
        dec_deg=np.degrees(np.arcsin(random.uniform(-0.4, 0.87, count))),
        exposure_s=random.integers(longest_s // 8, longest_s, count),
        priority=random.integers(1, 11, count),
        filter=random.choice(["g", "r"], count).astype(object),
    )


def command(*arguments, env=None):
    """Seconds, peak megabytes and standard output of one whole `skysched` command."""
    began = time.perf_counter()
    words = [sys.executable, "-m", "skysched", *map(str, arguments)]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, env=env) as process:
        out = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"Failed: {' '.join(words)}")
    return time.perf_counter() - began, usage.ru_maxrss / 1024, out


def with_interval(values):
    """The mean, and half the width of its 95% interval."""
    return f"{np.mean(values):.2f} ± {reach(np.array([values]))[0]:.2f}"


def header(*headings):
    print()
    row(*headings)
    row(*["---"] * len(headings))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
