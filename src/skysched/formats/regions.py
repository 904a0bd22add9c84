"""Footprints from files: an outline, or a HEALPix map."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from skysched.core.arrays import Floats, Mask
from skysched.core.errors import InputError
from skysched.formats import headings as h
from skysched.formats import positions
from skysched.formats.reading import Reading
from skysched.formats.sheet import Options, without_options


@without_options()
def read_outline(path: str | Path) -> tuple[Floats, Floats]:
    """RA and declination in degrees, a corner a line, with or without a header."""
    options = Options("table", ra_unit="degrees")
    try:
        reading = Reading(path, positions.ROLES, [(h.RA, h.DEC)], options)
    except InputError:
        reading = Reading(
            path, positions.ROLES, [(h.RA, h.DEC)], replace(options, headings=["ra", "dec"])
        )
    place = positions.read_positions(reading)
    if (corners := reading.finish(place["ra_deg"], place["dec_deg"]).sum()) < 3:
        raise InputError(f"{path} has {corners} corners. An outline needs 3 or more.")
    return place["ra_deg"], place["dec_deg"]


class HealpixRegion:
    """The pixels of a FITS map, whole or partial, whose value is above 0."""

    def __init__(self, path: str | Path) -> None:
        from astropy.io import fits
        from astropy_healpix import HEALPix

        try:
            table, header = fits.getdata(path, 1, header=True, memmap=False)
            explicit = header.get("INDXSCHM") == "EXPLICIT" or "PIX" in table.names[0].upper()
            values = np.ravel(table.field(int(explicit))) if len(table.names) > explicit else 1
            pixels = np.ravel(table.field(0)) if explicit else np.arange(np.size(values))
            self._pixels = pixels[np.broadcast_to(values, pixels.shape) > 0]
            frame = {"C": "icrs", "G": "galactic", "E": "barycentricmeanecliptic", "Q": "icrs"}
            system = (
                str(header.get("COORDSYS", "C")).upper().replace("EQU", "Q").replace("ICRS", "C")
            )
            order = (
                "nested" if header["ORDERING"].upper().startswith("NEST") else header["ORDERING"]
            )
            self._grid = HEALPix(header["NSIDE"], order.lower(), frame[system[0]])
            if not explicit and len(pixels) != self._grid.npix:
                raise ValueError(f"it has {len(pixels):,} of {self._grid.npix:,} pixels")
        except (OSError, LookupError, ValueError, AttributeError, TypeError) as problem:
            raise InputError(
                f"{path} is not a HEALPix map in FITS, with NSIDE and ORDERING: {problem}"
            ) from None

    def __call__(self, ra_deg: Floats, dec_deg: Floats) -> Mask:
        from astropy.coordinates import SkyCoord

        return np.isin(
            self._grid.skycoord_to_healpix(SkyCoord(ra_deg, dec_deg, unit="deg")), self._pixels
        )
