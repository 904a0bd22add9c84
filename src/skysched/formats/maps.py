"""HEALPix maps in FITS, as LIGO, Virgo, KAGRA, Fermi, IceCube and others publish them."""

import math
import re
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

import erfa
import numpy as np

from skysched.core.arrays import Columns
from skysched.core.errors import InputError
from skysched.core.times import DAY_S, parse_time_s
from skysched.sky.ephemeris import UNIX_EPOCH_JD
from skysched.sky.maps import SkyMap

_MOST_BYTES = 4 * 10**9
_FRAMES = {
    "C.*|Q|EQU.*|ICRS|FK5|J2000|": "icrs",
    "G.*": "galactic",
    "E|ECL.*": "barycentricmeanecliptic",
}
_PROBABILITIES = "PROBDENSITY", "PROB", "PROBABILITY"
_TOTAL_ERROR = 0.02


def read_healpix(path: str | Path) -> SkyMap:
    """Read a map of any quantity. A density is turned into each pixel's own share."""
    from astropy.io import fits

    try:
        with warnings.catch_warnings(action="ignore"), fits.open(path, memmap=False) as parts:
            table = next(part for part in parts if isinstance(part, fits.BinTableHDU))
            if table.size > _MOST_BYTES:
                raise ValueError(f"it is over {_MOST_BYTES // 10**9} GB")
            header = {**parts[0].header, **table.header}
            return _map_in(
                header, _columns(table, parts.fileinfo(parts.index_of(table))), str(path)
            )
    except FileNotFoundError as problem:
        raise InputError(f"Cannot read {path}: {problem.strerror}. Check the path.") from None
    except Exception as problem:  # A damaged header can raise anything.
        reason = (
            f"it has no {problem}"
            if isinstance(problem, KeyError)
            else str(problem) or "it has no table, or its download was cut short"
        )
        raise InputError(f"{path} is not a HEALPix map in FITS: {reason}") from None


def read_probabilities(path: str | Path) -> SkyMap:
    skymap = read_healpix(path)
    if not is_probability(skymap):
        values = skymap.probability
        raise InputError(
            f"{path} is not a probability map: its pixels run from {values.min():.3g} to "
            f"{values.max():.3g} and add up to {values.sum(dtype=float):.4g}, where they should "
            "add up to 1."
        )
    return skymap


def is_probability(skymap: SkyMap) -> bool:
    """A partial map may lack its faintest pixels."""
    values, least = skymap.probability, 1 - (_TOTAL_ERROR if skymap.pixel is None else 0.11)
    return bool(least < values.sum(dtype=float) < 1 + _TOTAL_ERROR and values.min() > -1e-12)


def _columns(table: Any, where: dict[str, Any]) -> Columns:
    """Only those that matter, a block at a time: a map's distances are three quarters of it."""
    if not all(table.columns.names):
        raise ValueError("a column has no name")
    names = [name.upper() for name in table.columns.names]
    wanted = {
        name: own
        for name, own in zip(names, table.columns.names, strict=True)
        if name in (*names[:2], *_PROBABILITIES, "UNIQ")
    }
    wanted.pop("DISTMU", None)
    layout, file, rows = (
        table.columns.dtype.newbyteorder(">"),
        where["file"],
        table.header["NAXIS2"],
    )
    columns = {
        name: np.empty((rows, *layout[own].shape), layout[own].base.newbyteorder("="))
        for name, own in wanted.items()
    }
    file.seek(where["datLoc"])
    step = (1 << 25) // layout.itemsize + 1
    for first in range(0, rows, step):
        block = np.frombuffer(file.read(min(step, rows - first) * layout.itemsize), layout)
        for name, own in wanted.items():
            columns[name][first : first + step] = block[own]
    return {name: values.ravel() for name, values in columns.items()}


def _map_in(header: dict[str, Any], columns: Columns, source: str) -> SkyMap:
    ordering, names = str(header["ORDERING"]).upper(), list(columns)
    explicit = ordering == "NUNIQ" or header.get("INDXSCHM") == "EXPLICIT" or "PIX" in names[0]
    index = "UNIQ" if ordering == "NUNIQ" else names[0] if explicit else None
    name = next((own for own in (*_PROBABILITIES, *names) if own in columns and own != index), "")
    pixel = columns[index].astype(np.int64) if index else None
    values = columns[name] if name else np.ones(len(columns[names[0]]))
    if ordering == "NUNIQ" and pixel is not None:
        order = np.searchsorted(4 ** np.arange(1, 31), pixel, "right") - 1
        turn = np.argsort((pixel - 4 ** (order + 1)) << 2 * (29 - order))
        pixel, order, values = (pixel - 4 ** (order + 1))[turn], order[turn], values[turn]
    else:
        order = np.array(int(header["NSIDE"]).bit_length() - 1)
        if header["NSIDE"] != 2**order or not ordering.startswith(("NEST", "RING")):
            raise ValueError(f"its NSIDE is {header['NSIDE']} and its ORDERING {ordering}")
    count = 12 * 4 ** order.clip(0, 29)
    if (
        not len(values)
        or order.min() < 0
        or order.max() > 29
        or (len(values) != count if pixel is None else ((pixel < 0) | (pixel >= count)).any())
    ):
        raise ValueError(f"its {len(values):,} pixels do not suit its NSIDE")
    values = values if values.dtype.kind == "f" else values.astype(float)
    values[~np.isfinite(values) | (values < -1e29)] = 0  # HEALPix's mark for a pixel with no value.
    if name == "PROBDENSITY":
        values = values * (4 * np.pi / count)
    system = str(header.get("COORDSYS") or "").upper()
    if not (frame := next((own for k, own in _FRAMES.items() if re.fullmatch(k, system)), "")):
        raise ValueError(f"its COORDSYS is {system}, and not equatorial, galactic or ecliptic")
    return SkyMap(pixel, order, values, ordering != "RING", frame, _time_s(header), source)


def _time_s(header: dict[str, Any]) -> float:
    """Fermi's DATE-OBS is that of its data, and its trigger is in seconds of TT from 2001."""
    with suppress(KeyError, InputError, TypeError):
        if "TRIGTIME" in header:
            return float(
                (sum(erfa.taiutc(2451910.5, (header["TRIGTIME"] + 32) / DAY_S)) - UNIX_EPOCH_JD)
                * DAY_S
            )
        return parse_time_s(
            header["DATE-OBS"] if "DATE-OBS" in header else f"MJD {header['MJD-OBS']}"
        )
    return math.nan
