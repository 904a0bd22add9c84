"""What is left to do in a night that has begun."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skysched.arrays import Ints
from skysched.errors import InputError, suggest
from skysched.log import UNKNOWN, Log
from skysched.night.visibility import Visibility
from skysched.targets import Targets
from skysched.times import DAY_S, iso_utc


class Progress(NamedTuple):
    visits: Ints  # Made so far, by target; empty if nothing was given.
    pointing: tuple[float, float, str] | None  # RA, declination and filter.
    notes: tuple[str, ...] = ()


NOTHING_DONE = Progress(np.zeros(0, int), None)


def resume(
    night: Visibility,
    done: Log | Sequence[str],
    pointing: str | tuple[float, float] | None,
    start_given: bool,
) -> tuple[Visibility, Progress]:
    """The rest of the night. It starts after the last visit done, unless a start was given."""
    targets = night.targets
    log = done if isinstance(done, Log) else Log.of_names([done] if isinstance(done, str) else done)
    if not len(log):
        return night, NOTHING_DONE._replace(pointing=_aim(targets, pointing, ""))
    log, notes = log.in_time_order(), []
    target = _rows(log, targets)
    length_s = np.nan_to_num(log.count, nan=1) * np.where(
        np.isnan(log.exposure_s) & (target != UNKNOWN), targets.exposure_s[target], log.exposure_s
    )
    end_s = np.fmax(log.end_s, log.start_s + np.nan_to_num(length_s))
    tonight = np.abs(end_s - (night.darkness.opens[0] + night.darkness.closes[-1]) / 2) < DAY_S / 2
    start_s = night.start_s if start_given else np.max(end_s[tonight], initial=night.start_s)

    # The file is often the evening's whole plan, whose later rows have not happened.
    made = ~(end_s > start_s + 1)
    if not made.all():
        notes.append(
            f"Visits in {log.origin.source} that end after the start are not done: {sum(~made)}."
        )
    if strangers := np.count_nonzero(made & (target == UNKNOWN)):
        notes.append(f"Visits in {log.origin.source} to no listed target: {strangers}.")
    counted = made & (target != UNKNOWN)
    visits = np.bincount(target[counted], minlength=len(targets))
    last_end_s = np.full(len(targets), np.nan)
    np.fmax.at(last_end_s, target[counted], np.nan_to_num(end_s[counted], nan=start_s))
    earliest_s = np.fmax(targets.earliest_s, last_end_s + targets.min_gap_s)
    remaining = targets.changed(
        visits=np.maximum(targets.visits - visits, 1),
        priority=np.where(visits >= targets.visits, 0, targets.priority),
        earliest_s=np.where(earliest_s >= targets.latest_s, targets.latest_s - 1e-3, earliest_s),
    )

    aim, band = None, ""
    for last in np.flatnonzero(counted & tonight)[-1:]:
        aim, band = _aim(targets, targets.name[target[last]], ""), log.filter[last]
    rest = Visibility(
        remaining,
        night.telescope,
        night.date,
        str(iso_utc(start_s)),
        str(iso_utc(night.end_s)),
        night.cloud_mag,
    )
    return rest, Progress(visits, _aim(targets, pointing, band) or aim, tuple(notes))


def _rows(log: Log, targets: Targets) -> Ints:
    """A position off the list was some other observation; a bare name off it is a slip."""
    target = log.targets_in(targets)
    for row in np.flatnonzero((target == UNKNOWN) & np.isnan(log.ra_deg))[:1]:
        raise InputError(
            f"{log.origin.place(row)}: {log.name[row]!r} is not in {targets.origin.source}. "
            + suggest(log.name[row], targets.name)
        )
    return target


def _aim(
    targets: Targets, pointing: str | tuple[float, float] | None, band: str
) -> tuple[float, float, str] | None:
    if pointing is None:
        return None
    if isinstance(pointing, str):
        (row,) = _rows(Log.of_names([pointing], "the pointing"), targets)
        return targets.ra_deg[row], targets.dec_deg[row], targets.filter[row]
    if not (abs(pointing[0]) <= 360 and abs(pointing[1]) <= 90):
        raise InputError(f"The pointing is {pointing}. Give RA and declination in degrees.")
    return pointing[0], pointing[1], band
