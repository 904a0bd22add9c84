"""Angles that a table splits over several columns, and positions that it joins in one."""

import re
from functools import reduce

import numpy as np

from skysched.core.arrays import Texts
from skysched.core.errors import InputError
from skysched.formats import headings as h
from skysched.formats.sheet import TEXT, Sheet, texts_of

_MINUTES = re.compile(r"(ra|dec?)?(?:a?m|(?:arc)?min(?:ute)?s?|′){1,2}(?:j?2000|1950)?")
_SECONDS = re.compile(r"(ra|dec?)?(?:a?s|(?:arc)?sec(?:ond)?s?|″){1,2}(?:j?2000|1950)?")
_SIGN = re.compile(r"(?i)de-|(?:dec?\W?_?)?si?gn|n/?s|hemisphere")
_PAIR = re.compile(r"(.+?)[\s,;]*([-+−].*)|(\S+?)[\s,;]+(\S+)|(\S+ \S+ \S+)\s+(.*)")


def join_angles(sheet: Sheet) -> None:
    """Leave one column for RA and one for declination."""
    headings, columns = sheet.headings, sheet.columns
    ras = {n for n, own in enumerate(headings) if h.match(h.RA, own)}
    decs = {n for n, own in enumerate(headings) if h.match(h.DEC, own) and own != "DE-"}
    marked = (own.lower().replace("'", "′").replace('"', "″") for own in [*headings, "x", "x"])
    words, angles = [re.sub(r"[^\w′″]|_", "", own) for own in marked], ras | decs
    # Merged headings leave blanks, which are minutes and seconds if both angles have them.
    if len(angles) == 2 and all(
        not words[n + 1] and texts_of(columns[n + 1]).any() for n in angles
    ):
        for n in angles:
            words[n + 1 : n + 3] = "m", words[n + 2] or "s"
    split = {n: part for n in angles if (part := _MINUTES.fullmatch(words[n + 1]))}
    # After one angle alone, M or dec_min is more likely a magnitude or a bound.
    if ras & split.keys() and decs & split.keys():
        spent = [n for n, own in enumerate(headings) if _SIGN.fullmatch(own)]
        signs = texts_of(columns[spent[0]]) if spent else ()
        south = [row for row, sign in enumerate(signs) if sign.startswith(("-", "−", "S"))]
        for n in split:
            parts = [n + 1, n + 2] if _SECONDS.fullmatch(words[n + 2]) else [n + 1]
            whole = reduce(lambda a, b: a + ":" + b, (texts_of(columns[p]) for p in [n, *parts]))
            whole[south] = "-" + np.strings.lstrip(whole[south], "-") if n in decs else whole[south]
            columns[n], spent = np.strings.rstrip(whole, ":"), spent + parts
        for n in sorted(spent, reverse=True):
            del columns[n], headings[n]
    elif any(part[1] and _mostly_whole(columns[n]) for n, part in split.items()):
        raise InputError(
            f"{sheet.source} splits an angle over columns. Split both, and head the columns, in "
            "this order, ra_h, ra_m, ra_s, dec_d, dec_m and dec_s."
        )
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


def _mostly_whole(column: Texts) -> bool:
    return 2 * sum(cell.lstrip("+-−").isdigit() for cell in texts_of(column)) > len(column)
