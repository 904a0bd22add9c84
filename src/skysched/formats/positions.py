"""Positions and proper motions, from any usual spelling to ICRS."""

import re
from functools import partial

import numpy as np

from skysched.core.arrays import Columns, Floats
from skysched.core.errors import InputError
from skysched.formats import cells
from skysched.formats import headings as h
from skysched.formats.reading import Column, Faults, Reading, each, plain_numbers
from skysched.model.columns import RANGES, Range
from skysched.sky.frames import to_icrs

ROLES = (h.RA, h.DEC, h.EQUINOX, h.EPOCH, h.PM_RA, h.PM_DEC)
# The epoch of a catalogue that does not give one, by a heading that only it has.
_EPOCHS_YR = {"source_id|dr3name": 2016.0, "toi|pl_name|tfopwg.*|sy_pmra.*": 2015.5}
_AGREEMENT_DEG = 0.02


def read_positions(reading: Reading) -> Columns:
    """The columns of a list that say where its targets are."""
    ra_deg = reading.values(h.RA, partial(_ra_deg, reading), RANGES["ra_deg"], _AGREEMENT_DEG)
    dec_deg = reading.values(h.DEC, _dec_deg, RANGES["dec_deg"], _AGREEMENT_DEG)
    east, north = (reading.numbers(role, Range(-1e7, 1e7)) for role in (h.PM_RA, h.PM_DEC))
    if (column := reading.used.get(h.PM_RA.name)) and (column.match.unit or 1) < 0:
        east *= np.cos(np.radians(dec_deg))
    reading.sheet.fault(
        np.hypot(*np.nan_to_num([east, north])) > 2e4,
        "no star moves by over 20″ a year; check the unit",
    )
    equinox_yr, epoch_yr = _frames(reading)
    place = {
        "ra_deg": ra_deg,
        "dec_deg": dec_deg,
        h.PM_RA.name: east,
        h.PM_DEC.name: north,
        h.EPOCH.name: epoch_yr,
    }
    usable = np.isfinite(ra_deg + dec_deg + equinox_yr) & (equinox_yr != 2000)
    for year in np.unique(equinox_yr[usable]):
        rows = usable & (equinox_yr == year)
        for key, values in to_icrs(
            {key: values[rows] for key, values in place.items()}, year
        ).items():
            place[key][rows] = values
        reading.sheet.notes.append(
            f"Positions of equinox {'BJ'[int(year > 0)]}{abs(year):g} were converted to ICRS."
        )
    place[h.EPOCH.name] = np.where(
        np.isnan(east) & np.isnan(north), np.nan, np.nan_to_num(epoch_yr, nan=2000)
    )
    return place


def _frames(reading: Reading) -> tuple[Floats, Floats]:
    """Observers have long written "epoch 1950" for the equinox. A later one is a date."""
    sheet, equinox_yr = reading.sheet, reading.parsed(h.EQUINOX, cells.equinox_yr)
    epoch_yr = np.abs(reading.parsed(h.EPOCH, _epoch_yr))
    headed = [reading.used[role.name].match for role in (h.RA, h.DEC) if role.name in reading.used]
    fk4, j2000 = any(m.fk4 for m in headed), any(re.search("2000|icrs", m.remarks) for m in headed)
    if fk4 or j2000:
        contrary = (fk4 and j2000) | (np.abs(equinox_yr - (-1950 if fk4 else 2000)) > 0)
        sheet.fault(contrary, "the headings and the equinox give different frames; remove one")
    equinox_yr[np.isnan(equinox_yr) & (fk4 | ((epoch_yr == 1950) & (not j2000)))] = -1950
    doubtful = np.isnan(equinox_yr) & (epoch_yr < 1990) & (not j2000)
    sheet.fault(doubtful, "its epoch could be an equinox; add an equinox column")
    if re.search(r"(?i)\bB1950|FK4", sheet.preamble) and not (j2000 or "J2000" in sheet.preamble):
        cure = "say which with `columns={'ra_b1950': HEADING}` or `columns={'ra_j2000': HEADING}`"
        sheet.fault(
            np.isnan(equinox_yr), f"a remark above speaks of B1950, but no column does; {cure}"
        )
    for pattern, year in _EPOCHS_YR.items() if not any("2000" in m.remarks for m in headed) else ():
        if any(re.fullmatch(pattern, heading.lower()) for heading in sheet.headings):
            epoch_yr[np.isnan(epoch_yr)] = year
    return equinox_yr, epoch_yr


def _epoch_yr(text: str) -> float:
    """A Julian date under this heading is a transit's or a variable's, and not the position's."""
    return np.nan if re.fullmatch(r"(?:24)?\d{5}(?:\.\d*)?", text) else cells.equinox_yr(text)


def _ra_deg(reading: Reading, column: Column, faults: Faults) -> Floats:
    if reading.options.ra_unit not in (None, "degrees", "hours"):
        raise InputError(f"The RA unit is {reading.options.ra_unit!r}. Give degrees or hours.")
    given = {"degrees": 1.0, "hours": 15.0}.get(reading.options.ra_unit or "")
    headed, bare = column.match.unit, list[float]()
    unit = headed or given or (1.0 if reading.sheet.format == "sispi" else None)

    def parse(text: str) -> float:
        value, spelling = cells.angle(text)
        if (
            spelling == ":"
            and headed == 1
            and "ms" not in column.match.remarks
            and value < 24
            and not given
        ):
            raise ValueError("looks like hours under a heading in degrees; give `ra_unit='hours'`")
        scale = {"h": 15, "d": 1, ":": (headed == 1 and given) or headed or 15, "": unit or 1}[
            spelling
        ]
        if scale == 15 and not 0 <= value <= 24:
            raise ValueError("is not from 0 to 24 hours; if it is in degrees, head it ra_deg")
        bare.extend([value] * (not spelling))
        return value * scale

    if unit == 15 or (values := plain_numbers(column)) is None:
        values = each(column, faults, parse)
    else:
        bare, values = [] if unit else values[~np.isnan(values)].tolist(), values * (unit or 1)
    # One slip in a long column of hours must not make it degrees.
    if bare and not unit and sum(not 0 <= value <= 24 for value in bare) <= (len(bare) >= 5):
        raise InputError(
            f"{reading.sheet.source}: the numbers under {column.heading} could be hours "
            "or degrees. "
            "Head the column ra_deg or ra_hours, or give `ra_unit='degrees'` or `ra_unit='hours'`."
        )
    return values


def _dec_deg(column: Column, faults: Faults) -> Floats:
    def parse(text: str) -> float:
        value, spelling = cells.angle(text)
        if spelling == "h":
            raise ValueError("is in hours; give the declination in degrees")
        return value if spelling else value * (column.match.unit or 1)

    plain = plain_numbers(column)
    return each(column, faults, parse) if plain is None else plain * (column.match.unit or 1)
