"""A camera's footprint on the sky."""

import math
from collections.abc import Sequence

import numpy as np

from skysched.core.arrays import Floats
from skysched.core.errors import InputError
from skysched.sky.ephemeris import unit_vectors

_CELLS = 1024  # Across its picture.
_WIDEST_DEG = 40.0  # From its centre.
_CIRCLE_CORNERS = 180


def circle(radius_deg: float) -> Floats:
    angle = np.linspace(0, 2 * np.pi, _CIRCLE_CORNERS, endpoint=False)
    return np.column_stack([radius_deg * np.cos(angle), radius_deg * np.sin(angle)])


def box(width_deg: float, height_deg: float, angle_deg: float = 0.0) -> Floats:
    """As DS9 has it, the angle turns west towards north."""
    cos, sin = np.cos(np.radians(angle_deg)), np.sin(np.radians(angle_deg))
    corners = np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]]) * [width_deg / 2, height_deg / 2]
    turned: Floats = corners @ np.array([[cos, -sin], [sin, cos]])
    return turned


class Camera:
    """Polygons, by their RA and declination when it points at (0°, 0°). North stays up.

    Attributes
    ----------
    corners
        Of each polygon, in the tangent plane: east and north, in radians.
    reach, picture
        Half the width of a square in that plane that holds them; and by row and column, whether
        each small cell of that square is inside.
    """

    def __init__(self, shapes: Sequence[Floats], source: str) -> None:
        self.source, shapes = source, [(np.asarray(shape) + 180) % 360 - 180 for shape in shapes]
        if not shapes or not all(np.abs(shape).max() < _WIDEST_DEG for shape in shapes):
            raise InputError(
                f"{source} must hold a camera's shapes, within {_WIDEST_DEG:g}° of RA 0 and "
                "declination 0."
            )
        places = (unit_vectors(*shape.T) for shape in shapes)
        self.corners = [place[:, 1:] / place[:, :1] for place in places]
        self.reach = max(float(np.abs(own).max()) for own in self.corners) * (1 + 1e-9) + 1e-12
        self.picture = np.zeros((_CELLS, _CELLS), bool)
        for own in self.corners:
            self._paint((own / self.reach + 1) * _CELLS / 2 - 0.5)
        if not self.picture.any():
            raise InputError(f"The shapes in {source} have no area.")

    @property
    def area_deg2(self) -> float:
        return float(self.picture.mean() * np.degrees(2 * self.reach) ** 2)

    @property
    def radius_rad(self) -> float:
        """To its furthest corner."""
        return float(np.arctan(max(np.hypot(*own.T).max() for own in self.corners)))

    def _paint(self, corners: Floats) -> None:
        """A cell is inside if an odd number of edges cross its row to its left."""
        row = np.arange(
            max(math.ceil(corners[:, 1].min()), 0), min(math.ceil(corners[:, 1].max()), _CELLS)
        )
        (x, y), (next_x, next_y) = corners.T[:, :, None], np.roll(corners, -1, axis=0).T[:, :, None]
        edge, crossed = np.nonzero((y <= row) != (next_y <= row))
        at = (
            x[edge, 0] + (row[crossed] - y[edge, 0]) * (next_x - x)[edge, 0] / (next_y - y)[edge, 0]
        )
        turns = np.zeros((len(row), _CELLS + 1), bool)
        np.logical_xor.at(turns, (crossed, np.ceil(at).astype(int).clip(0, _CELLS)), True)
        self.picture[row] |= np.logical_xor.accumulate(turns, axis=1)[:, :-1]
