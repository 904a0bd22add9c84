"""The Astro-TSP layout: a block for each target, with an exposure time for each start time."""

from collections.abc import Iterable

import numpy as np

from skysched.formats.sheet import TEXT, Sheet

_HEADINGS = ["name", "RA (hours)", "DECL", "OTMstart", "OTMexptime"]


def read_astro_tsp(source: str, lines: Iterable[str]) -> Sheet:
    """The header lines are not used, since some omit columns."""
    rows, numbers, faults = [], [], []
    for number, line in enumerate(lines, 1):
        cells = line.split()
        if len(cells) == 8 and cells[0].isdigit():
            rows.append([*cells[1:5], cells[6]])
            numbers.append(number)
        elif len(cells) > 1 and cells[0].isdigit():
            expected = "index, name, RA, declination, start, airmass, exposure and hours"
            faults.append((number, f"{line.strip()!r} is not a row; give {expected}"))
    columns = np.array(rows, TEXT).reshape(-1, len(_HEADINGS)).T
    return Sheet(source, [*_HEADINGS], [*columns], np.array(numbers, int), faults=faults)
