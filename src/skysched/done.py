"""The visits already made, matched to a list, for a night or a survey that resumes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skysched.arrays import Floats, Ints
from skysched.formats.logs import read_log
from skysched.formats.opening import Source
from skysched.log import UNKNOWN, Log
from skysched.targets import Targets
from skysched.telescope.description import Site
from skysched.times import TimeLike, format_time


class Done(NamedTuple):
    """In time order, with each visit's exposure and end filled in from the list if need be."""

    log: Log
    target: Ints
    open_s: Floats
    end_s: Floats
    last_end_s: float  # Of any visit made, to a listed target or not; NaN if none has a time.
    notes: tuple[str, ...]


def match_done(
    given: Log | Sequence[str] | Source,
    targets: Targets,
    site: Site,
    date: TimeLike,
    before_s: float = np.inf,
) -> Done:
    """`given` is a Log, a Plan, a list of names, or a file or table to read."""
    if isinstance(given, list | tuple | set):
        given = Log.of_names(list(given))
    elif not isinstance(given, Log):
        given = read_log(given, site=site, date=date)
    log = given.in_time_order()
    target, source, notes = log.known_targets_in(targets), log.origin.source, [*log.origin.notes]
    listed_s = np.where(target == UNKNOWN, 0, (targets.exposure_s * targets.count)[target])
    open_s = np.where(np.isnan(log.open_s), np.nan_to_num(listed_s), log.open_s)
    end_s = np.fmax(log.end_s, log.start_s + open_s)
    # The file is often a whole plan, whose later rows have not happened.
    made = ~(end_s > before_s + 1)
    if not made.all():
        notes.append(f"Visits in {source} that end after the start are not done: {sum(~made):,}.")
    for row in np.flatnonzero(~made & (log.start_s < before_s - 1) & (target != UNKNOWN))[:1]:
        name, until = targets.name[target[row]], format_time(end_s[row] + 30)
        notes.append(f"{name} is under way. To let it finish, give --start {until}Z.")
    again = np.ones(len(log), bool)
    again[np.unique(np.nan_to_num(log.start_s) + 1j * target, return_index=True)[1]] = False
    if (again := again & log.clocked).any():
        notes.append(f"Visits in {source} that repeat another count once: {again.sum():,}.")
    if strangers := np.count_nonzero(made & (target == UNKNOWN)):
        notes.append(f"Visits in {source} to nothing on the list: {strangers:,}.")
    kept = made & ~again & (target != UNKNOWN)
    if len(log):
        notes.append(f"Visits counted as done: {kept.sum():,}.")
    last_end_s = float(np.fmax.reduce(end_s[made], initial=np.nan))
    return Done(log.take(kept), target[kept], open_s[kept], end_s[kept], last_end_s, tuple(notes))
