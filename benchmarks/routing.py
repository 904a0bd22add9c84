"""The orienteering instances with time windows, against best known scores and PyVRP.

python benchmarks/routing.py FOLDER [--seed N]
"""

import argparse
import csv
from pathlib import Path

import numpy as np
from common import header, one_core, row
from tuned_pyvrp import order_by_pyvrp

import skysched


def read_instance(path):
    rows = [line.split() for line in path.read_text().splitlines()[2:] if line.strip()]
    x, y, duration, priority, opens, closes = np.array([r[1:5] + r[-2:] for r in rows], float).T
    scale = 100 if path.stem.startswith("pr") else 10
    return {
        "priority": priority[1:],
        "duration_s": duration[1:],
        "earliest_start_s": opens[1:],
        "latest_start_s": closes[1:],
        "transition_s": np.floor(np.hypot(x[:, None] - x, y[:, None] - y) * scale + 1e-9) / scale,
        "length_s": closes[0],
    }


def score(arrays, order):
    """Worked out here, for both solvers, so that neither marks its own work."""
    time_s, here = 0.0, 0
    for target in order:
        time_s = max(
            time_s + arrays["transition_s"][here, target + 1], arrays["earliest_start_s"][target]
        )
        assert time_s <= arrays["latest_start_s"][target] + 1e-5
        time_s, here = time_s + arrays["duration_s"][target], target + 1
    assert time_s + arrays["transition_s"][here, 0] <= arrays["length_s"] + 1e-5
    return arrays["priority"][list(set(order))].sum()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the instances, and best_known.csv")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    one_core()
    gaps = {"skysched": [], "PyVRP, tuned": []}
    for entry in csv.DictReader((options.folder / "best_known.csv").read_text().splitlines()):
        arrays = read_instance(options.folder / f"{entry['instance']}.txt")
        ours = skysched.solve(
            skysched.Night.from_arrays(**arrays), time_limit_s=1, seed=options.seed
        )
        for solver, order in zip(
            gaps, (ours.order, order_by_pyvrp(arrays, 1, options.seed)), strict=True
        ):
            gaps[solver].append(100 * (1 - score(arrays, order) / float(entry["best_known"])))
    header("Solver, 1 s each", "Mean gap to best known", "Worst", "At or above best known")
    for solver, found in gaps.items():
        reached = sum(gap <= 0 for gap in found)
        row(solver, f"{np.mean(found):.2f}%", f"{max(found):.1f}%", f"{reached} of {len(found)}")


if __name__ == "__main__":
    main()
