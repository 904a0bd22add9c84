"""What the visits already made mean for a problem that resumes."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skysched.core.arrays import Floats, Ints, Mask, carried, first, running_totals
from skysched.core.errors import InputError
from skysched.core.times import format_time
from skysched.model.matching import matched_or_placed, row_named
from skysched.model.targets import Targets
from skysched.model.visits import UNKNOWN, Visits
from skysched.telescope.mount import Mount

_PAUSE_S, _MOST_EARLY_S = 400.0, 900.0
_NEARLY = 0.95  # Of the exposure wanted, so much makes a visit.


class Aim(NamedTuple):
    """Where the telescope stands, and when it may leave."""

    ra_deg: float
    dec_deg: float
    filter: str
    leave_s: float


class History(NamedTuple):
    visits: Visits  # To listed targets, in time order, filled in from the list.
    completes: Mask  # Which of them bring their target's exposures up to a whole visit.
    end_s: float  # Of the last visit, to a listed target or not. NaN if none has a time.
    aim: Aim | None
    notes: tuple[str, ...]
    pending: Visits  # Those of an earlier plan that are still to come.

    def made(self, rows: int) -> Ints:
        """The whole visits to each row of the list."""
        return np.bincount(self.visits.target[self.completes], minlength=rows)


def history_of(
    done: Visits | None, targets: Targets, mount: Mount, start_s: float, through: str | None = None
) -> History:
    """Visits that end after `start_s`, if that is not NaN, have not happened yet.

    Or, whatever the clock says, those that follow the visit named by `through`.
    """
    log = matched_or_placed((done or Visits.of()).in_time_order(), targets)
    log, source = _filled_in(log, targets, mount), log.origin.source
    made, listed = ~(log.end_s > start_s + 1), log.target != UNKNOWN
    if through is not None:
        log, made = _followed(log, row_named(targets, through, "`done_through`"), targets, start_s)
    repeated = np.zeros(len(log), bool)
    order = np.lexsort((log.target, log.start_s))
    repeated[order[1:]] = (np.diff(log.start_s[order]) == 0) & (np.diff(log.target[order]) == 0)
    repeated &= log.clocked
    kept = log.take(made & listed & ~repeated)
    share = _share_of_visit(kept, targets)
    total = running_totals(kept.target, share) + 1 - _NEARLY
    completes = np.floor(total) > np.floor(total - share)
    counts = {
        f"Visits in {source} that are still to come": ~made,
        f"Visits in {source} that repeat another count once": repeated,
        f"Visits in {source} to nothing on the list, or in another filter": made & ~listed,
        "Visits that failed, with τ = 0, are wanted again": kept.tau == 0,
    }
    notes = [f"{text}: {rows.sum():,}." for text, rows in counts.items() if rows.any()]
    if (row := first(~made & listed & (log.start_s < start_s - 1))) is not None and not through:
        name, until = targets.name[log.target[row]], format_time(log.end_s[row] + 30)
        notes.append(f"{name} is under way. To let it finish, start at {until} UT.")
    if len(log):
        notes.append(f"Whole visits counted as done: {completes.sum():,}.")
    aim = _last_aim(log.take(made & log.clocked))
    end_s = float(np.fmax.reduce(log.end_s[made], initial=np.nan))
    return History(
        kept, completes, end_s, aim, (*log.origin.notes, *notes), log.take(~made & listed)
    )


def brought_forward(pending: Visits, planned_s: float, actual_s: float) -> Visits:
    """If a visit ended early, those that were to follow it without a pause move up with it."""
    pause = pending.start_s - np.append(planned_s, pending.end_s)[:-1] > _PAUSE_S
    by_s = (
        (planned_s - actual_s) * (0 < planned_s - actual_s < _MOST_EARLY_S) * (pause.cumsum() == 0)
    )
    return replace(pending, start_s=pending.start_s - by_s, end_s=pending.end_s - by_s)


def _followed(plan: Visits, row: int, targets: Targets, start_s: float) -> tuple[Visits, Mask]:
    """The plan as it went, and which visits are made.

    Of repeats, the nearest the start is meant.
    """
    named = np.append(targets.name, "")[plan.target] == targets.name[row]
    lasts = np.flatnonzero(named & ~np.append(named[1:], False))
    if not len(lasts):
        raise InputError(
            f"{targets.name[row]} is not in {plan.origin.source}. Give the plan as `done=FILE`."
        )
    last = int(lasts[np.nan_to_num(np.abs(plan.end_s[lasts] - start_s)).argmin()])
    made = np.arange(len(plan)) <= last
    early_s = float(np.fmax(plan.end_s[last] - start_s, 0))
    done = replace(
        plan.take(made), start_s=plan.start_s[made] - early_s, end_s=plan.end_s[made] - early_s
    )
    pending = brought_forward(plan.take(~made), plan.end_s[last], plan.end_s[last] - early_s)
    return Visits.stacked([done, pending], plan.origin), made


def _filled_in(log: Visits, targets: Targets, mount: Mount) -> Visits:
    """A row with no exposure is a whole visit. One with no count has the frames that fit it."""

    def listed(column: Floats | Ints) -> Floats:
        return np.append(column, np.nan)[log.target]

    frames = (log.end_s - log.start_s + mount.readout_s + 1) // (
        log.exposure_s + mount.readout_s + 1e-9
    )
    frames = np.fmax(np.minimum(frames, listed(targets.count)), 1)
    frames = np.where(np.isnan(log.exposure_s), listed(targets.count), frames)
    filled = replace(
        log,
        ra_deg=np.where(np.isnan(log.ra_deg), listed(targets.ra_deg), log.ra_deg),
        dec_deg=np.where(np.isnan(log.dec_deg), listed(targets.dec_deg), log.dec_deg),
        filter=np.where(log.filter == "", np.append(targets.filter, "")[log.target], log.filter),
        exposure_s=np.where(np.isnan(log.exposure_s), listed(targets.exposure_s), log.exposure_s),
        count=np.where(np.isnan(log.count), frames, log.count),
    )
    return replace(
        filled, end_s=np.where(np.isnan(log.end_s), filled.ends_s(mount.readout_s), log.end_s)
    )


def _share_of_visit(log: Visits, targets: Targets) -> Floats:
    """An exposure that was scaled down for a sharp sky is as deep as the one wanted."""
    wanted_s = np.where(targets.tabled, np.nan, targets.exposure_s)[log.target]
    depth = log.exposure_s * np.where(log.exposure_s < wanted_s, np.fmax(log.tau, 1), 1) / wanted_s
    whole = log.count >= targets.count[log.target]
    depth = np.where(whole, depth, log.exposure_s / wanted_s)
    share = np.nan_to_num(depth, nan=1) * log.count / targets.count[log.target]
    share_of_visit: Floats = np.where(share < _NEARLY, share, 1) * (log.tau != 0)
    return share_of_visit


def _last_aim(log: Visits) -> Aim | None:
    if not len(log):
        return None
    mounted = carried(log.filter, log.filter != "")[-1]
    return Aim(float(log.ra_deg[-1]), float(log.dec_deg[-1]), mounted, float(np.nanmax(log.end_s)))
