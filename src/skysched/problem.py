"""What passes between a problem and its schedulers."""

from typing import NamedTuple

import numpy as np

from skysched.arrays import Columns, Floats, Ints
from skysched.sky.ephemeris import Pointing
from skysched.targets import Targets
from skysched.times import iso_utc


class Decisions(NamedTuple):
    """Targets in order, each to start as soon as it can but not before its time.

    Times count from the problem's `origin_s`.
    """

    target: Ints
    not_before_s: Floats

    @classmethod
    def without_waiting(cls, target: Ints) -> "Decisions":
        return cls(np.asarray(target, np.int64), np.zeros(len(target)))


class Visits(NamedTuple):
    """What came of some decisions."""

    target: Ints
    start_s: Floats
    end_s: Floats
    exposure_s: Floats
    tau: Floats
    score: float


def visit_columns(targets: Targets, visits: Visits, origin_s: float, middle: Pointing) -> Columns:
    """The columns that every plan has."""
    target = visits.target
    return {
        "name": targets.name[target],
        "ra_deg": targets.ra_deg.round(7)[target],
        "dec_deg": targets.dec_deg.round(7)[target],
        "start_utc": iso_utc(origin_s + visits.start_s),
        "end_utc": iso_utc(origin_s + visits.end_s),
        "exposure_s": visits.exposure_s.round(4),
        "count": targets.count[target],
        "filter": targets.filter[target],
        "airmass": middle.airmass.round(4),
        "altitude_deg": middle.altitude_deg.round(2),
        "azimuth_deg": middle.azimuth_deg.round(2),
        "tau": visits.tau.round(6),
        "priority": targets.priority[target],
    }
