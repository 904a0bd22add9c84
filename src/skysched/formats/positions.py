"""Right ascension and declination, from any usual spelling to ICRS degrees."""

from functools import partial

import numpy as np

from skysched.core.arrays import Floats
from skysched.core.errors import InputError
from skysched.formats import cells
from skysched.formats.headings import DEC, EPOCH, EQUINOX, RA, RA_MINUTES
from skysched.formats.reading import Column, Faults, Reading, each, plain_numbers
from skysched.model.targets import RANGES

ROLES = (RA, DEC, RA_MINUTES, EQUINOX, EPOCH)

_TOO_MANY_FOR_CHANCE = 5
_AGREEMENT_DEG = 0.02


def read_positions(reading: Reading, ra_unit: str | None = None) -> tuple[Floats, Floats, Floats]:
    """RA, declination, and the year for which they hold where the file gives one."""
    if ra_unit not in (None, "degrees", "hours"):
        raise InputError(f"The RA unit is {ra_unit!r}. Give degrees or hours.")
    if reading.candidates(RA_MINUTES):
        raise InputError(
            f"{reading.sheet.source} splits RA over several columns. Join them, as in 12:34:56.7."
        )
    read_ra = partial(_ra_deg, reading, {"degrees": 1.0, "hours": 15.0}.get(ra_unit or ""))
    ra_deg = reading.values(RA, read_ra, RANGES["ra_deg"], _AGREEMENT_DEG)
    dec_deg = reading.values(DEC, _dec_deg, RANGES["dec_deg"], _AGREEMENT_DEG)

    equinox_yr, epoch_yr = (reading.parsed(role, cells.equinox_yr) for role in (EQUINOX, EPOCH))
    # Observers have long written "epoch 1950" for the equinox. A recent epoch dates the position.
    headed_1950 = any(
        word in reading.used[role.name].match.remarks
        for role in (RA, DEC)
        for word in ("1950", "fk4")
        if role.name in reading.used
    )
    equinox_yr[np.isnan(equinox_yr) & ((epoch_yr == 1950) | headed_1950)] = 1950
    for row in np.flatnonzero(np.isnan(equinox_yr) & (epoch_yr < 1990)).tolist():
        reading.fault(row, f"epoch {epoch_yr[row]:g} could be an equinox; add an equinox column")
    usable = (np.abs(dec_deg) <= 90) & np.isfinite(ra_deg + equinox_yr) & (equinox_yr != 2000)
    for year in np.unique(equinox_yr[usable]):
        rows = usable & (equinox_yr == year)
        ra_deg[rows], dec_deg[rows] = _to_icrs(ra_deg[rows], dec_deg[rows], year)
        reading.sheet.notes.append(f"Positions of equinox {year:g} were converted to ICRS.")
    return ra_deg, dec_deg, np.where(np.isnan(epoch_yr) & (equinox_yr == 1950), 1950, epoch_yr)


def _ra_deg(reading: Reading, given_unit: float | None, column: Column, faults: Faults) -> Floats:
    unit, bare = column.match.unit, list[float]()

    def parse(text: str) -> float:
        value, spelling = cells.angle(text)
        scale = {"h": 15, "d": 1, ":": unit or 15, "": unit or given_unit or 1}[spelling]
        if scale == 15 and not 0 <= value <= 24:
            raise ValueError("is not from 0 to 24 hours; if it is in degrees, head it ra_deg")
        if not spelling:
            bare.append(value)
        return value * scale

    values = plain_numbers(column.cells) if (unit or given_unit) != 15 else None
    if values is None:
        values = each(column, faults, parse)
    else:
        bare, values = values[~np.isnan(values)].tolist(), values * (unit or 1)
    if bare and max(bare) < 24 and not (unit or given_unit):
        if len(bare) >= _TOO_MANY_FOR_CHANCE:
            raise InputError(
                f"{reading.sheet.source}: every number under {column.heading} is below 24, so the "
                "unit could be hours or degrees. Head the column ra_deg or ra_hours, or give "
                "--ra-unit degrees or --ra-unit hours."
            )
        reading.sheet.notes.append("RA was read in degrees; for hours, give --ra-unit hours.")
    return values


def _dec_deg(column: Column, faults: Faults) -> Floats:
    def parse(text: str) -> float:
        value, spelling = cells.angle(text)
        if spelling == "h":
            raise ValueError("is in hours; give the declination in degrees")
        return value if spelling else value * (column.match.unit or 1)

    plain = plain_numbers(column.cells)
    return each(column, faults, parse) if plain is None else plain * (column.match.unit or 1)


def _to_icrs(ra_deg: Floats, dec_deg: Floats, equinox_yr: float) -> tuple[Floats, Floats]:
    from astropy.coordinates import SkyCoord

    frame, prefix = ("fk4", "B") if equinox_yr <= 1950 else ("fk5", "J")
    icrs = SkyCoord(ra_deg, dec_deg, unit="deg", frame=frame, equinox=f"{prefix}{equinox_yr}").icrs
    return icrs.ra.deg, icrs.dec.deg
