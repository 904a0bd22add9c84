"""Footprints from files: a survey's outline, and a camera's shape."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from skysched.core.arrays import Floats
from skysched.core.errors import InputError
from skysched.core.files import read_bytes, text_of
from skysched.formats import headings as h
from skysched.formats import positions
from skysched.formats.reading import Reading
from skysched.formats.sheet import Options, without_options
from skysched.telescope.camera import Camera, box, circle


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


_SHAPE = re.compile(r"(?P<sign>[-+]?)(?P<kind>[a-z]+)[\s(]+(?P<numbers>[^)#]*)\)?.*")
_NUMBER = re.compile(r"""([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)(["'d]?)""")
_DEGREES = {"": 1.0, "d": 1.0, "'": 1 / 60, '"': 1 / 3600}
_SKY_FRAMES = "icrs", "fk5", "j2000"


def read_camera(path: str | Path) -> Camera:
    """A DS9 region file of polygons, circles and boxes, drawn around RA 0° and declination 0°.

    `regions` reads these too, but takes longer to import than a plan takes to make.
    """
    shapes = []
    for number, line in enumerate(text_of(read_bytes(Path(path), 10**7)).lower().splitlines(), 1):
        for text in filter(None, map(str.strip, line.partition("#")[0].split(";"))):
            if text in _SKY_FRAMES or text.startswith("global"):
                continue
            try:
                shapes.append(_shape(text))
            except ValueError:
                raise InputError(
                    f"{path}, line {number}: {text[:40]!r} is not a polygon, a circle or a box in "
                    "icrs degrees. Draw the camera with those, around RA 0 and declination 0."
                ) from None
    return Camera(shapes, str(path))


def _shape(text: str) -> Floats:
    found = _SHAPE.fullmatch(text)
    words = (
        [_NUMBER.fullmatch(word) for word in re.split(r"[\s,]+", found["numbers"].strip())]
        if found
        else []
    )
    if not found or found["sign"] == "-" or not all(words):
        raise ValueError(text)
    match found["kind"], [float(word[1]) * _DEGREES[word[2]] for word in words if word]:
        case "polygon", numbers if len(numbers) >= 6:
            return np.reshape(numbers, (-1, 2))
        case "circle", [x, y, radius_deg]:
            return np.add(circle(radius_deg), [x, y])
        case "box", [x, y, width_deg, height_deg, *angle] if len(angle) < 2:
            return np.add(box(width_deg, height_deg, *angle), [x, y])
    raise ValueError(text)
