"""A table of programmes and their time."""

import re

import numpy as np

from skysched.formats import cells
from skysched.formats import headings as h
from skysched.formats.opening import Source
from skysched.formats.reading import Reading
from skysched.formats.sheet import Options, without_options
from skysched.model.columns import Range
from skysched.model.programmes import Programmes

PROGRAMME = h.Role("programme", h.PROGRAMME.aliases + " name")
HOURS = h.Role("hours", "(?:allocated|awarded)?h(?:ou)?rs(?:allocated|awarded)?")
SHARE = h.Role("share", "share|fraction|percent(?:age)?")


@without_options()
def read_programmes(source: Source) -> Programmes:
    """A name on each row, with hours or with a share."""
    needed = [(PROGRAMME, HOURS), (PROGRAMME, SHARE)]
    reading = Reading(source, (PROGRAMME, HOURS, SHARE), needed, Options())
    names, hours = reading.texts(PROGRAMME), reading.numbers(HOURS, Range(0, 1e6))
    shares = reading.parsed(SHARE, lambda text: cells.number(text.rstrip("% ")))
    signed = np.array(["%" in text for text in reading.texts(SHARE)], bool)
    headings = " ".join(column.heading for column in reading.candidates(SHARE))
    if signed.any() or re.search("percent|%", headings, re.IGNORECASE):
        shares = np.where(signed | (shares > 1) | ~signed.any(), shares / 100, shares)
        shares /= max(np.nansum(shares), 1)
    in_hours = not np.isnan(hours).all()
    amounts, folded = hours if in_hours else shares, [name.casefold() for name in names]
    reading.sheet.fault(names == "", "the programme has no name; give one")
    reading.sheet.fault(
        [row for row, name in enumerate(folded) if name in folded[:row]],
        "the programme is listed twice; keep one row",
    )
    reading.finish(amounts)
    return Programmes(dict(zip(names, amounts.tolist(), strict=True)), in_hours)
