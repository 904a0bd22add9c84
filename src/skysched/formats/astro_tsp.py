"""The Astro-TSP layout: a block for each target, with an exposure time for each start time."""

import re

from skysched.formats.sheet import Sheet

_HEADINGS = ["name", "RA (hours)", "DECL", "OTMstart", "OTMexptime"]


def read_astro_tsp(source: str, lines: list[str]) -> Sheet | None:
    """None for any other layout. The header lines are not used, since some omit columns."""
    if not any(re.search(r"(?i)otmstart\s+otmairmass", line) for line in lines[:20]):
        return None
    rows, numbers, faults = [], [], []
    for number, line in enumerate(lines, 1):
        cells = line.split()
        if len(cells) == 8 and cells[0].isdigit():
            rows.append([*cells[1:5], cells[6]])
            numbers.append(number)
        elif len(cells) > 1 and cells[0].isdigit():
            expected = "index, name, RA, declination, start, airmass, exposure and hours"
            faults.append((number, f"{line.strip()!r} is not a row; give {expected}"))
    columns = [[row[i] for row in rows] for i in range(len(_HEADINGS))]
    return Sheet(source, _HEADINGS, list(columns), numbers, faults=faults)
