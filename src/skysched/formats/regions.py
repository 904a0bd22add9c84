"""Footprints from files: an outline, or a HEALPix map."""

import re
from pathlib import Path

import numpy as np

from skysched.core.arrays import Floats, Mask
from skysched.core.errors import InputError
from skysched.formats import positions
from skysched.formats.headings import DEC, RA
from skysched.formats.reading import NoHeaderError, Reading


def read_outline(path: str | Path) -> tuple[Floats, Floats]:
    """RA and declination in degrees, a corner a line, with or without a header."""
    try:
        reading = Reading(path, positions.ROLES, (RA, DEC))
    except NoHeaderError as bare:
        corners = [
            re.split(r"\s*;\s*|,\s+|\s+" if re.search(r"[\s;]", line) else ",", line)
            for line in bare.lines
        ]
        if {len(corner) for corner in corners} != {2}:
            raise InputError(
                f"{path} is not an outline. Give RA and declination on each line."
            ) from None
        ra, dec = zip(*corners, strict=True)
        reading = Reading({"ra": ra, "dec": dec}, positions.ROLES, (RA, DEC))
        reading.sheet.source = str(path)
    ra_deg, dec_deg, _ = positions.read_positions(reading, "degrees")
    reading.finish()
    if len(ra_deg) < 3:
        raise InputError(f"{path} has {len(ra_deg)} corners. An outline needs 3 or more.")
    return ra_deg, dec_deg


class HealpixRegion:
    """The pixels of a FITS map, whole or partial, whose value is above 0."""

    def __init__(self, path: str | Path) -> None:
        from astropy.io import fits
        from astropy_healpix import HEALPix

        try:
            table, header = fits.getdata(path, 1, header=True, memmap=False)
            names = [name for name in table.names if name.upper() != "PIXEL"]
            values = np.ravel(table[names[0]]) if names else np.ones(len(table))
            partial = len(names) < len(table.names)
            self._pixels = (
                np.ravel(table["PIXEL"])[values > 0] if partial else np.flatnonzero(values > 0)
            )
            frame = {"C": "icrs", "G": "galactic", "E": "barycentricmeanecliptic", "Q": "icrs"}
            system = (
                str(header.get("COORDSYS", "C")).upper().replace("EQU", "Q").replace("ICRS", "C")
            )
            order = (
                "nested" if header["ORDERING"].upper().startswith("NEST") else header["ORDERING"]
            )
            self._grid = HEALPix(header["NSIDE"], order.lower(), frame[system[0]])
        except (OSError, LookupError, ValueError, AttributeError, TypeError) as problem:
            raise InputError(
                f"{path} is not a HEALPix map in FITS, with NSIDE and ORDERING: {problem}"
            ) from None

    def __call__(self, ra_deg: Floats, dec_deg: Floats) -> Mask:
        from astropy.coordinates import SkyCoord

        return np.isin(
            self._grid.skycoord_to_healpix(SkyCoord(ra_deg, dec_deg, unit="deg")), self._pixels
        )
