"""Angles that a table splits over several columns, and positions that it joins in one."""

import re
from functools import reduce

import numpy as np

from skysched.formats import headings as h
from skysched.formats.sheet import TEXT, Sheet, texts_of

_PART = r"(?:ra|dec?)?(?:{})(?:j?2000|1950)?"
_PARTS = _PART.format("m|min|minutes?|arcmin|′"), _PART.format("s|sec|seconds?|arcsec|″")
_PAIR = re.compile(r"(.+?)[\s,;]*([-+−].*)|(\S+?)[\s,;]+(\S+)|(\S+ \S+ \S+)\s+(.*)")


def join_angles(sheet: Sheet) -> None:
    """Leave one column for RA and one for declination."""
    headings, columns = sheet.headings, sheet.columns
    angles = [
        n
        for n, name in enumerate(headings)
        if name != "DE-" and (h.match(h.RA, name) or h.match(h.DEC, name))
    ]
    # Merged headings leave blanks, which are minutes and seconds if both angles have them.
    merged = len(angles) == 2 and all(
        headings[n + 1 : n + 2] == [""] and texts_of(columns[n + 1]).any() for n in angles
    )
    for place in reversed(angles):
        parts = [texts_of(columns[place])]
        for pattern in _PARTS:
            word = re.sub(r"[^\w′″]|_", "", "".join(headings[place + 1 : place + 2]).lower())
            if place + 1 < len(headings) and (re.fullmatch(pattern, word) or (merged and not word)):
                parts.append(texts_of(columns.pop(place + 1)))
                del headings[place + 1]
        if len(parts) > 1:
            sign = texts_of(columns[place - 1]) if headings[place - 1] == "DE-" else ""
            columns[place] = np.strings.rstrip(sign + reduce(lambda a, b: a + ":" + b, parts), ":")
    if "DE-" in headings:  # A machine-readable table's column of signs.
        del columns[headings.index("DE-")], headings[headings.index("DE-")]
    joined = [(name, found) for name in headings if (found := h.match(h.POSITION, name))]
    if joined and not angles:
        (name, found), cells = joined[0], texts_of(columns.pop(headings.index(joined[0][0])))
        halves = [
            [*filter(None, pair.groups())] if (pair := _PAIR.fullmatch(cell[:200])) else [cell, ""]
            for cell in cells
        ]
        headings.remove(name)
        headings += [
            f"{axis} ({found.unknown or found.remarks.replace('20002000', '2000')})"
            for axis in ("ra", "dec")
        ]
        columns += [*np.array(halves, TEXT).reshape(-1, 2).T]
