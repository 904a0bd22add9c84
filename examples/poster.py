"""The poster's comparison, with DDPG, on generated nights and on a folder of Astro-TSP nights.

python examples/poster.py FOLDER [NIGHTS] [--seeds N] [--iterations N]
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np

import skysched
from skysched.cli.printing import deliver
from skysched.families import random_night

# Q-learning is first, so that DDPG's lead over it is the poster's hypothesis.
SCHEDULERS = "q-learning", "ddpg", "random", "greedy", "genetic", "search"


def recorded_night(paths, seed):
    """The files take turns. They have no priorities, so these are drawn, as the poster's are."""
    targets = skysched.read_targets(paths[seed % len(paths)])
    priority = np.random.default_rng(seed).integers(1, 11, len(targets))
    return skysched.Night(
        targets.changed(priority=priority), "palomar200", objective="priority", sky="simple"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the tables and plots")
    parser.add_argument("nights", type=Path, nargs="?", help="a folder of Astro-TSP files")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--iterations", type=int, help="in place of each scheduler's own budget")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    families = {"generated": partial(random_night, targets=80)}
    if options.nights:
        families["astro-tsp"] = partial(recorded_night, sorted(options.nights.iterdir()))
    for name, family in families.items():
        result = skysched.compare(
            family, SCHEDULERS, seeds=options.seeds, iterations=options.iterations
        )
        print(f"\n{name}: ", end="")
        deliver(result, [options.folder / f"{name}{ending}" for ending in (".csv", ".png")], False)
        of_greedy = (result.score / result.score[SCHEDULERS.index("greedy")]).mean(axis=1)
        print(
            "Of greedy:",
            *(f"{n} {share:.1%}" for n, share in zip(SCHEDULERS, of_greedy, strict=True)),
        )
        low, high = result.summary()["schedulers"]["ddpg"]["lead_interval"] or (0, 0)
        outcome = "holds" if low > 0 else "is contradicted" if high < 0 else "is not supported"
        print(f"The hypothesis that DDPG beats Q-learning {outcome}.")


if __name__ == "__main__":
    main()
