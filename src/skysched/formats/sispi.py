"""An array of JSON objects, which a DECam SISPI script is too."""

import json
import re
from contextlib import suppress
from itertools import pairwise

import numpy as np

from skysched.core.arrays import Ints, Texts
from skysched.core.errors import InputError
from skysched.formats.cells import angle
from skysched.formats.sheet import Sheet, texts_of

_OFFSET = re.compile(r"([NSEW])\s*(\d+\.?\d*)")


def read_json(source: str, text: str) -> Sheet:
    try:
        entries = json.loads(text)
    except json.JSONDecodeError as problem:
        raise InputError(
            f"{source}, line {problem.lineno}: {problem.msg}. Mend the JSON."
        ) from None
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise InputError(f"{source} is JSON, but not an array of objects. Give an object a row.")
    sheet = Sheet.of_records(source, entries)
    named = {heading.lower(): heading for heading in sheet.headings}
    if "exptype" not in named:
        return sheet
    columns = dict(zip(named, sheet.columns, strict=True))
    kinds = np.strings.lower(texts_of(columns.pop("exptype")))
    aimed = [bool({"ra", "object", "deltara", "deltadec"} & {*map(str.lower, e)}) for e in entries]
    on_sky = (kinds == "object") | ((kinds == "") & aimed)
    if "ra" in columns and "dec" in columns:
        east, north = [columns.pop(key, np.full(len(sheet), "")) for key in ("deltara", "deltadec")]
        _apply_dithers(columns["ra"], columns["dec"], east, north, np.flatnonzero(on_sky))
    notes = [f"Entries whose expType is not object were skipped: {(~on_sky).sum()}."] * (
        not on_sky.all()
    )
    kept = [column[on_sky] for column in columns.values()]
    return Sheet(source, [named[key] for key in columns], kept, notes=notes, format="sispi")


def _apply_dithers(ra: Texts, dec: Texts, east: Texts, north: Texts, rows: Ints) -> None:
    """An entry with no position stays at the one before, or moves by arcseconds, as in E60.0."""
    for before, row in pairwise(rows.tolist()):
        steps = [_OFFSET.fullmatch(str(step or "N0").strip()) for step in (east[row], north[row])]
        if not ra[row] == dec[row] == "":
            continue
        ra[row] = f"{east[row]} {north[row]} from the entry before"  # Reported, if it stays.
        with suppress(ValueError, IndexError):
            (ra_value, spelling), (dec_deg, _) = angle(str(ra[before])), angle(str(dec[before]))
            east_deg, north_deg = (float(s[2]) / 3600 * (-1) ** (s[1] in "SW") for s in steps if s)
            ra_deg = ra_value * (15 if spelling in (":", "h") else 1)
            ra[row] = (ra_deg + east_deg / np.cos(np.radians(dec_deg))) % 360
            dec[row] = dec_deg + north_deg
