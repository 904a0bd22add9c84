"""What a list asks of a night, whether it stands alone or is one of a campaign's."""

from collections.abc import Iterable

import numpy as np

from skysched.core.arrays import Mask
from skysched.model.calendar import Calendar
from skysched.model.constraints import Constraint
from skysched.model.filters import seeing_limits_arcsec
from skysched.model.limits import MeridianFlip, seeing_ceiling
from skysched.model.periodic import periodic_limits, transiting, with_transit_frames
from skysched.model.requests import Requests
from skysched.model.targets import Targets
from skysched.model.ties import (
    NearestAirmass,
    by_filter,
    calibrators_of,
    require_room,
    with_calibrators_filters,
)
from skysched.night.durations import Durations, durations_of
from skysched.night.earnings import Conditions, source_tau
from skysched.telescope.description import Telescope
from skysched.telescope.mount import Mount, mount_of, visit_s


def as_observed(targets: Targets, mount: Mount) -> Targets:
    """With a row for each filter, and the frames that fill each transit."""
    return with_transit_frames(with_calibrators_filters(by_filter(targets)), mount)


def own_limits(
    targets: Targets, telescope: Telescope, calendar: Calendar, conditions: Conditions
) -> list[Constraint]:
    """Those that a survey does not have."""
    mount = mount_of(telescope)
    return [
        *periodic_limits(targets, mount, calendar),
        *[MeridianFlip(transiting(targets))] * (mount.flip_s > 0),
        *seeing_ceiling(seeing_limits_arcsec(targets, telescope), conditions.seeing_arcsec),
    ]


def choose_calibrators(requests: Requests) -> None:
    if calibrators := calibrators_of(requests.targets):
        requests.constraints.append(NearestAirmass(requests, calibrators))


def timed_under(requests: Requests, conditions: Conditions, scale: bool) -> tuple[Durations, Mask]:
    """The visits' lengths, and the rows whose exposures change to hold their signal-to-noise."""
    scaled = scale & ~transiting(requests.targets)
    durations = durations_of(
        requests, scaled, lambda row, time_s: source_tau(requests, conditions, row, time_s)[0]
    )
    return durations, scaled | requests.targets.tabled


def require_room_for(runs: Iterable[tuple[int, ...]], requests: Requests, night_s: float) -> None:
    targets = requests.targets
    listed_s = np.nan_to_num(visit_s(requests.mount, targets.exposure_s, targets.count))
    for run in runs:
        require_room(targets, run, listed_s * ~targets.tabled, night_s)
