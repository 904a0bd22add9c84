"""Where targets are, as a function of time."""

from typing import Any

import erfa
import numpy as np

from skysched.core.arrays import Columns, Floats, Ints, Numbers
from skysched.core.times import DAY_S, J2000_S
from skysched.sky.ephemeris import Sky, dot, normalised, unit_vectors
from skysched.sky.orbits import Body

YEAR_S = 365.25 * DAY_S


class Positions:
    """ICRS positions that move by their proper motions, in mas a year on the sky, or as bodies."""

    def __init__(
        self, ra_deg: Floats, dec_deg: Floats, east: Floats, north: Floats, epoch_yr: Floats
    ) -> None:
        self._ra_deg, self._dec_deg = ra_deg, dec_deg
        self._place = unit_vectors(ra_deg, dec_deg)
        self._epoch_s = J2000_S + (np.nan_to_num(epoch_yr, nan=2000) - 2000) * YEAR_S
        east, north = np.radians(np.nan_to_num([east, north]) / 3.6e6)[..., None] / YEAR_S
        self._moving = (east != 0)[:, 0] | (north != 0)[:, 0]
        self._tracks: dict[int, tuple[Floats, Floats]] = {}
        self._velocity = 0.0 * self._place
        if self._moving.any():
            eastward, northward = unit_vectors(ra_deg + 90, 0), unit_vectors(ra_deg, dec_deg + 90)
            self._velocity = east * eastward + north * northward

    def at(self, row: Numbers, time_s: Numbers) -> Floats:
        """Unit vectors. Where nothing moves, they do not take on the shape of the times."""
        place: Floats = self._place[row]
        if not self._moving.any():
            return place
        place = place + self._velocity[row] * (time_s - self._epoch_s[row])[..., None]
        row, time_s = np.broadcast_arrays(row, time_s)
        for body in self._tracks.keys() & set(np.unique(row).tolist()) if self._tracks else ():
            knots_s, track = self._tracks[body]
            place[row == body] = np.transpose(
                [np.interp(time_s[row == body], knots_s, x) for x in track.T]
            )
        return normalised(place)

    def follow(self, row: int, body: Body, sky: Sky, time_s: Floats) -> None:
        """Let a row be a body, as seen from the site over these times."""
        site_au = erfa.trxp(sky.frame(time_s)[0], sky.site_au(time_s))
        self._tracks[row], self._moving[row] = (time_s, body.direction(time_s, site_au)), True

    def rates_arcsec_per_h(self, row: Ints, time_s: Floats) -> tuple[Floats, Floats]:
        """Eastward on the sky, and northward."""
        ra_deg, dec_deg = self.ra_dec_deg(row, time_s)
        step = np.degrees(self.at(row, time_s + 60) - self.at(row, time_s - 60)) * 3600 * 30
        return dot(step, unit_vectors(ra_deg + 90, 0)), dot(
            step, unit_vectors(ra_deg, dec_deg + 90)
        )

    def at_epoch(self, time_s: float) -> tuple[Floats, Floats, Floats, Floats]:
        """RA, declination, and the motions east and north, as a catalogue of that date has them."""
        ra_deg, dec_deg = self.ra_dec_deg(np.arange(len(self._place)), time_s)
        axes = unit_vectors(ra_deg + 90, 0), unit_vectors(ra_deg, dec_deg + 90)
        east, north = (np.degrees(dot(self._velocity, axis)) * 3.6e6 * YEAR_S for axis in axes)
        return ra_deg, dec_deg, east, north

    def ra_dec_deg(self, row: Ints, time_s: Numbers) -> tuple[Floats, Floats]:
        """Those that stand still keep every digit that they were given."""
        ra_deg, dec_deg, moving = self._ra_deg[row], self._dec_deg[row], self._moving[row]
        if moving.any():
            ra_now_deg, dec_now_deg = np.degrees(erfa.c2s(self.at(row, time_s)))
            return np.where(moving, ra_now_deg % 360, ra_deg), np.where(
                moving, dec_now_deg, dec_deg
            )
        return ra_deg, dec_deg


def columns_of_coord(coord: Any) -> Columns:
    """A SkyCoord in any frame, as the columns of a list."""
    icrs = coord.icrs
    columns = {"ra_deg": icrs.spherical.lon.deg, "dec_deg": icrs.spherical.lat.deg}
    if "s" in icrs.data.differentials and hasattr(icrs, "pm_dec"):
        columns["pm_ra_mas_per_yr"] = icrs.pm_ra_cosdec.to_value("mas/yr")
        columns["pm_dec_mas_per_yr"] = icrs.pm_dec.to_value("mas/yr")
        epoch_yr = 2000.0 if coord.obstime is None else coord.obstime.jyear
        columns["pm_epoch_yr"] = np.broadcast_to(epoch_yr, coord.shape)
    return {name: np.ravel(values) for name, values in columns.items()}
