"""The best choice of nights, or of times in a night, that keeps a least gap."""

import math

from skysched.core.arrays import Floats, Ints
from skysched.core.compiled import kernel


@kernel
def best_spaced(
    values: Floats, places: Ints, gap: int, fewest: int, most: int, totals: Floats, chosen: Ints
) -> int:
    """Fill `chosen` with the indices, and return how many. With no gap, one may be repeated.

    `totals[k, i]` becomes the best sum of k among the first i. It is concave in k.
    """
    count, number = len(values), 0
    for index in range(count + 1):
        totals[0, index] = 0.0
    while number < min(most, len(totals) - 1):
        totals[number + 1, 0], before = -math.inf, 0
        for index in range(count):
            while before <= index and places[before] <= places[index] - gap:
                before += 1
            with_it = totals[number, before] + values[index]
            totals[number + 1, index + 1] = max(totals[number + 1, index], with_it)
        if totals[number + 1, count] <= (totals[number, count] if number >= fewest else -math.inf):
            break
        number += 1
    stop = count
    for left in range(number, 0, -1):
        while totals[left, stop] == totals[left, stop - 1]:
            stop -= 1
        chosen[left - 1] = stop - 1
        while stop and places[stop - 1] > places[chosen[left - 1]] - gap:
            stop -= 1
    return number
