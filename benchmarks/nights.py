"""Nights on the sky: score against PyVRP and astroplan, the bound, and whole commands.

python benchmarks/nights.py [pyvrp] [astroplan] [long] [commands]
"""

import json
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from common import DATE, PLAIN_TELESCOPE, command, header, night_targets, one_core, row
from tuned_pyvrp import order_by_pyvrp

import skysched
from skysched import write_targets
from skysched.night.model import observable
from skysched.night.transitions import least_transitions_s

SEEDS = range(100, 105)


def by_pyvrp(night, time_limit_s):
    model, nodes = night.model, observable(night.model)
    pieces, places = model.pieces[model.nodes.first_piece[nodes]], np.append(model.park, nodes)
    arrays = {
        "priority": model.nodes.priority[nodes],
        "duration_s": pieces.duration_s,
        "earliest_start_s": pieces.first_start_s,
        "latest_start_s": pieces.last_start_s,
        "transition_s": least_transitions_s(model, places, places),
        "length_s": model.length_s,
    }
    order = nodes[order_by_pyvrp(arrays, time_limit_s)]
    return skysched.Plan(night, skysched.Decisions.without_waiting(order))


def against_pyvrp(telescope, folder):
    header(
        "Targets",
        "skysched, 1 s",
        "PyVRP, 2 s",
        "Won, tied, lost",
        "Mean gap to the bound",
        "Worst",
    )
    for count in (100, 200, 400, 800):
        nights = [
            skysched.Night(night_targets(count, seed), telescope, DATE, objective="priority")
            for seed in SEEDS
        ]
        ours = np.array([skysched.solve(night, time_limit_s=1).score for night in nights])
        theirs = np.array([by_pyvrp(night, 2).score for night in nights])
        gaps = 1 - ours / [night.bound for night in nights]
        record = f"{sum(ours > theirs)}, {sum(ours == theirs)}, {sum(ours < theirs)}"
        row(count, ours.mean(), theirs.mean(), record, f"{gaps.mean():.1%}", f"{gaps.max():.1%}")


def night_command(telescope, folder, targets, *options, env=None):
    write_targets(targets, folder / "targets.csv")
    words = "night", folder / "targets.csv", "--telescope", telescope, "--date", DATE, "--json"
    seconds, megabytes, out = command(*words, "-o", folder / "plan.csv", *options, env=env)
    return json.loads(out) | {"seconds": seconds, "megabytes": megabytes}


def against_astroplan(telescope, folder):
    header("Targets", "Scheduler", "Visits", "Priority", "Mean airmass", "Whole command")
    for count in (25, 120):
        for scheduler in ("search", "astroplan"):
            runs = [
                night_command(
                    telescope,
                    folder,
                    night_targets(count, seed),
                    "--scheduler",
                    scheduler,
                    "--objective",
                    "priority",
                    "--sky",
                    "simple",
                )
                for seed in SEEDS[:3]
            ]
            visits, score, airmass, seconds = (
                np.mean([run[key] for run in runs])
                for key in ("visits", "score", "mean_airmass", "seconds")
            )
            row(
                count,
                scheduler,
                f"{visits:.1f}",
                f"{score:.0f}",
                f"{airmass:.3f}",
                f"{seconds:.1f} s",
            )


def long_lists(telescope, folder):
    header("Targets", "Telescope", "Longest exposure", "Objective", "Visits", "Gap", "Seconds")
    for count, scope, longest_s, objective in [
        (5000, "palomar200", 60, "signal"),
        (20_000, "palomar200", 900, "signal"),
        (20_000, "keck1", 60, "priority"),
        (20_000, telescope, 900, "priority"),
        (20_000, telescope, 16, "priority"),
    ]:
        targets = night_targets(count, SEEDS[0], longest_s)
        run = night_command(scope, folder, targets, "--objective", objective)
        gap = f"{1 - run['score'] / run['bound']:.1%}"
        case = f"{count:,}", Path(scope).stem, f"{longest_s} s", objective
        row(*case, f"{run['visits']:,}", gap, f"{run['seconds']:.0f}")


def commands(telescope, folder):
    header("Command", "Time", "Peak memory", "Gap to the bound")
    row("`--help`", "{:.2f} s".format(*command("--help")), "", "")
    cold = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}
    for count, env in [(100, cold), (100, None), (5000, None), (10_000, None)]:
        run = night_command("keck1", folder, night_targets(count, SEEDS[0]), env=env)
        label = f"`night`, {count:,} targets at Keck I{', first run' * bool(env)}"
        row(
            label,
            f"{run['seconds']:.1f} s",
            f"{run['megabytes']:.0f} MB",
            f"{1 - run['score'] / run['bound']:.1%}",
        )


if __name__ == "__main__":
    one_core()
    parts = {
        "pyvrp": against_pyvrp,
        "astroplan": against_astroplan,
        "long": long_lists,
        "commands": commands,
    }
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "plain.toml").write_text(PLAIN_TELESCOPE)
        night_command("keck1", Path(scratch), night_targets(100, 0))
        for part in sys.argv[1:] or parts:
            parts[part](Path(scratch, "plain.toml"), Path(scratch))
