"""What the benchmarks share: seeded inputs, a timed command and a Markdown table."""

import os
import subprocess
import sys

import numpy as np

import skysched
from skysched.studies.comparison import reach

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


# A child's peak memory starts from its parent's, so a small process stands between.
_LAUNCHER = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run([sys.executable, "-m", "skysched", *sys.argv[1:]], check=True)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def command(*arguments, env=None):
    """Seconds, peak megabytes and standard output of one whole `skysched` command."""
    words = [sys.executable, "-c", _LAUNCHER, *map(str, arguments)]
    out, _, measures = subprocess.check_output(words, text=True, env=env).rstrip().rpartition("\n")
    return *map(float, measures.split()), out


def with_interval(values):
    """The mean, and half the width of its 95% interval."""
    return f"{np.mean(values):.2f} ± {reach(np.array([values]))[0]:.2f}"


def header(*headings):
    print()
    row(*headings)
    row(*["---"] * len(headings))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
