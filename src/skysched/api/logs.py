"""What is made of an exposure log: a fitted telescope, and its nights planned again."""

from functools import partial
from typing import Any, ClassVar

from skysched.api.files import TelescopeLike, as_telescope
from skysched.api.inputs import as_targets, as_visits
from skysched.api.results import VISIT_WRITERS, Result, Writers
from skysched.api.schedulers import method_for
from skysched.core.arrays import Columns
from skysched.core.errors import InputError
from skysched.core.parallel import Progress, run_all, unwatched
from skysched.core.times import TimeLike
from skysched.formats.listings import with_extra
from skysched.formats.opening import Source
from skysched.formats.scripts import Listing
from skysched.model.calendar import date_of
from skysched.model.logbook import exposure_log
from skysched.model.targets import Targets
from skysched.model.visits import Visits
from skysched.report.calibration import calibration_page
from skysched.report.replay import replay_page, replays_page
from skysched.studies import calibration
from skysched.studies import replay as replaying
from skysched.studies.replay import LEAST_HOURS, NEARLY_COMPLETE, LoggedNight


class Calibration(calibration.Calibration, Result):
    WRITERS: ClassVar[Writers] = {".toml": calibration.write_toml} | Result.WRITERS
    page = calibration_page


class Replay(replaying.Replay, Result):
    WRITERS = VISIT_WRITERS
    page = replay_page

    @property
    def columns(self) -> Columns:
        return with_extra(super().columns, self.plan.extra)

    @property
    def listing(self) -> Listing:
        return Listing(self.columns, self.plan.problem.targets, self.plan.visits.target)


class Replays(replaying.Replays, Result):
    page = replays_page


def calibrate(log: Visits | Source, telescope: TelescopeLike) -> Calibration:
    """Fit a telescope's overheads, bands and seeing to an exposure log.

    Parameters
    ----------
    log
        `Visits`, a file or a table, with times, positions and exposures.
    telescope
        The one to start from. What the log does not determine is kept.

    Examples
    --------
    >>> fitted = skysched.calibrate(skysched.solve(survey, "random"), "blanco").telescope
    >>> round(fitted.slew.rate_deg_per_s, 2)
    0.39
    """
    telescope = as_telescope(telescope)
    log = exposure_log(as_visits(log, telescope), telescope)
    if len(log) < 2:
        raise InputError(f"{log.origin.source} has one exposure. Give a log of whole nights.")
    return Calibration(log, telescope)


def replay(
    log: Visits | Source,
    telescope: TelescopeLike,
    date: TimeLike = None,
    *,
    fields: Targets | Source = None,
    seed: int = 0,
    workers: int | None = None,
    cluster: str | None = None,
    on_progress: Progress = unwatched,
    **settings: Any,
) -> Replay | Replays:
    """Plan a logged night again, and score both under the weather that it had.

    Parameters
    ----------
    log, telescope
        As for `calibrate`.
    date
        The night. By default, every nearly complete one.
    fields
        A survey's list to choose freely from, in place of the night's own exposures.
    seed, **settings
        As for `solve`: `scheduler`, `policy`, `time_limit_s` and `iterations`.
    workers, cluster
        How many local cores to use, or the address of a Dask scheduler.
    on_progress
        Called now and then with the share of the work that is done.

    Examples
    --------
    >>> log = skysched.solve(survey, "random")
    >>> skysched.replay(log, "blanco", "2027-03-01", iterations=2000).summary()["gain"] > 0
    True
    """
    telescope = as_telescope(telescope)
    log = exposure_log(as_visits(log, telescope), telescope)
    fields = None if fields is None else as_targets(fields, telescope, date)
    logs = replaying.by_night(log, telescope.site)
    method = method_for(
        "night" if fields is None else "survey", **settings, workers=1 if date is None else workers
    )
    if date is not None:
        if cluster:
            raise InputError("One night runs on one machine. Drop `cluster=ADDRESS`, or the date.")
        if (date := date_of(telescope.site, date)) not in logs:
            nearest = min(logs, key=lambda logged: abs(logged - date))
            raise InputError(
                f"{log.origin.source} has nothing on the night of {date}. The nearest is {nearest}."
            )
        return Replay(LoggedNight(logs[date], telescope), fields, method, seed, on_progress)
    nights = [
        n for n in (LoggedNight(own, telescope) for own in logs.values()) if n.nearly_complete
    ]
    if not nights:
        raise InputError(
            f"No night in {log.origin.source} is nearly complete: {LEAST_HOURS:g} hours or more, "
            f"{NEARLY_COMPLETE:.0%} of it logged, with τ. Name one with `date=DATE`."
        )
    summaries = run_all(
        partial(replaying.replayed, fields, method, seed), nights, workers, cluster, on_progress
    )
    return Replays(telescope, summaries, len(logs), log.origin.notes)
