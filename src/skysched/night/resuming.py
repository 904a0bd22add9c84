"""What is left to do in a night that has begun."""

from typing import NamedTuple

import numpy as np

from skysched.arrays import Ints
from skysched.done import match_done
from skysched.errors import InputError
from skysched.formats.opening import Source
from skysched.log import Log
from skysched.night.visibility import Visibility
from skysched.targets import Targets
from skysched.times import iso_utc


class Progress(NamedTuple):
    visits: Ints  # Made so far, by target; empty if nothing was given.
    pointing: tuple[float, float, str] | None  # RA, declination and filter.
    notes: tuple[str, ...] = ()


NOTHING_DONE = Progress(np.zeros(0, int), None)


def resume(
    night: Visibility,
    done: Source,
    pointing: str | tuple[float, float] | None,
    start_given: bool,
) -> tuple[Visibility, Progress]:
    """The rest of the night. It starts after the last visit done, unless a start was given."""
    targets = night.targets
    before_s = night.start_s if start_given else np.inf
    made = match_done(done, targets, night.telescope.site, night.date, before_s)
    if not made.notes:
        return night, NOTHING_DONE._replace(pointing=_aim(targets, pointing, ""))
    start_s = float(np.fmax(night.start_s, made.last_end_s))
    if start_s > night.end_s - 1:
        raise InputError(
            f"The visits in {made.log.origin.source} fill the night. Add --start now, or a time."
        )
    visits = np.bincount(made.target, minlength=len(targets))
    last_end_s = np.full(len(targets), np.nan)
    np.fmax.at(last_end_s, made.target, np.nan_to_num(made.end_s, nan=start_s))
    earliest_s = np.fmax(targets.earliest_s, last_end_s + targets.min_gap_s)
    remaining = targets.changed(
        visits=np.maximum(targets.visits - visits, 1),
        priority=np.where(visits >= targets.visits, 0, targets.priority),
        earliest_s=np.where(earliest_s >= targets.latest_s, targets.latest_s - 1e-3, earliest_s),
    )

    aim, band = None, ""
    for last in made.target[made.end_s > night.darkness.opens[0]][-1:]:
        aim = targets.ra_deg[last], targets.dec_deg[last], (band := targets.filter[last])
    rest = Visibility(
        remaining,
        night.telescope,
        night.date,
        str(iso_utc(start_s)),
        str(iso_utc(night.end_s)),
        night.cloud_mag,
        night.available,
        night.bands is not None,
    )
    return rest, Progress(visits, _aim(targets, pointing, band) or aim, made.notes)


def _aim(
    targets: Targets, pointing: str | tuple[float, float] | None, band: str
) -> tuple[float, float, str] | None:
    if pointing is None:
        return None
    if isinstance(pointing, str):
        (row,) = Log.of_names([pointing], "the pointing").known_targets_in(targets)
        return targets.ra_deg[row], targets.dec_deg[row], targets.filter[row]
    if not (abs(pointing[0]) <= 360 and abs(pointing[1]) <= 90):
        raise InputError(f"The pointing is {pointing}. Give RA and declination in degrees.")
    return pointing[0], pointing[1], band
