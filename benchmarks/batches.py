"""Steps a second of the batched environments, on one core, with valid actions taken by chance.

python benchmarks/batches.py
"""

import time

import gymnasium
import numpy as np
from common import DATE, header, night_targets, one_core, row

import skysched


def steps_a_second(kind, episodes, problem):
    envs = gymnasium.make_vec(f"skysched/{kind}-v0", episodes, problem=problem, form="physical")
    info, random = envs.reset(seed=0)[1], np.random.default_rng(0)
    began, steps = time.perf_counter(), 0
    while time.perf_counter() < began + 3:
        info = envs.step((random.random(episodes) * info["action_mask"].sum(axis=1)).astype(int))[4]
        steps += episodes
    return f"{steps / (time.perf_counter() - began):,.0f}"


if __name__ == "__main__":
    one_core()
    header("Problem", "Episodes", "Steps a second")
    for telescope, count in [("palomar200", 100), ("keck1", 100), ("keck1", 400)]:
        night = skysched.Night(night_targets(count, 0), telescope, DATE)
        row(f"{count} targets at {telescope}", 256, steps_a_second("Night", 256, night))
    row("A new night at each reset", 256, steps_a_second("Night", 256, None))
    fields = skysched.Footprint((-70, 10)).grid(8000, exposure_s=30)
    for label, telescope, options in [
        ("in r", "blanco", {}),
        ("in five bands", "blanco", {"bands": "grizY"}),
        ("on a cadence in three", "rubin", {"bands": "gri", "cadence_d": 3}),
    ]:
        survey = skysched.Survey(fields, telescope, "2027-03-01", 30, **options)
        row(f"8,000 fields {label} at {telescope}", 64, steps_a_second("Survey", 64, survey))
