"""The default objective, against HiGHS and the bound.

python benchmarks/signal_nights.py [SECONDS_FOR_HIGHS]

HiGHS solves the usual time-indexed program: a binary for each target and 2-minute slot, with a
fixed allowance for each slew. It is credited with its own objective, whether or not the true
slews would fit.
"""

import sys

import highspy
import numpy as np
from common import DATE, header, night_targets, one_core, row

import skysched

SLOT_S = 120
ALLOWANCE_S = 60


def by_highs(night, time_limit_s):
    windows, solver = night.requests.windows, highspy.Highs()
    slots, count = int(night.model.length_s // SLOT_S) + 1, len(night.targets)
    start_s = SLOT_S * np.arange(slots)
    solver.setOptionValue("output_flag", False)
    solver.setOptionValue("time_limit", time_limit_s)
    solver.addRows(slots + count, np.zeros(slots + count), np.ones(slots + count), 0, [], [], [])
    for target, opens_s, closes_s in zip(
        windows.row, *np.subtract(windows[1:], night.origin_s), strict=True
    ):
        length_s = night.targets.exposure_s[target]
        for slot in np.flatnonzero((start_s >= opens_s) & (start_s + length_s <= closes_s)):
            stop = min(slot + int(np.ceil((length_s + ALLOWANCE_S) / SLOT_S)), slots)
            rows, gain = (
                [*range(slot, stop), slots + target],
                night.earnings.of(target, start_s[slot]),
            )
            solver.addCol(-gain, 0, 1, len(rows), rows, np.ones(len(rows)))
    columns = np.arange(solver.getNumCol())
    solver.changeColsIntegrality(
        len(columns), columns, [highspy.HighsVarType.kInteger] * len(columns)
    )
    solver.run()
    return max(-solver.getObjectiveValue(), 0)


if __name__ == "__main__":
    one_core()
    highs_s = float(sys.argv[1]) if sys.argv[1:] else 60.0
    header("Telescope", "Targets", "skysched, 1 s", f"HiGHS, {highs_s:g} s", "Bound", "Gap")
    for telescope, count in [("keck1", 40), ("keck1", 100), ("palomar200", 100), ("keck1", 400)]:
        night = skysched.Night(night_targets(count, 100, longest_s=1800), telescope, DATE)
        plan = skysched.solve(night, time_limit_s=1)
        scores = plan.score, by_highs(night, highs_s), plan.bound
        row(
            telescope,
            count,
            *(f"{score:.2f}" for score in scores),
            f"{1 - plan.score / plan.bound:.1%}",
        )
