"""Random numbers for kernels. Each stream is its own array, so threads never share one."""

import numpy as np

from skysched.core.arrays import Ints
from skysched.core.compiled import inlined


def new_stream(*seeds: int) -> Ints:
    return np.random.SeedSequence(seeds).generate_state(1, np.uint64)


@inlined
def uniform(stream: Ints) -> float:
    """From 0 up to 1, by SplitMix64."""
    stream[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = stream[0]
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return float(np.int64(bits >> np.uint64(11))) * 2.0**-53


@inlined
def below(stream: Ints, stop: int) -> int:
    return int(uniform(stream) * stop)
