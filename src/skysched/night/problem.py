"""The night problem."""

import datetime as dt
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from skysched.arrays import Columns, Floats, Ints, Numbers
from skysched.errors import IncompleteError, InputError
from skysched.formats.opening import Source
from skysched.formats.target_lists import loaded
from skysched.night import episode
from skysched.night.bound import Relaxation, relax
from skysched.night.building import array_model, sky_model
from skysched.night.durations import durations_of
from skysched.night.margins import margins
from skysched.night.model import Model
from skysched.night.reasons import Dropped, dropped
from skysched.night.resuming import NOTHING_DONE, Progress, resume
from skysched.night.visibility import Visibility
from skysched.problem import Decisions, Visits, visit_columns
from skysched.sky.brightness import is_full
from skysched.sky.ephemeris import Pointing
from skysched.sky.windows import Windows
from skysched.targets import Targets
from skysched.telescope import dark_time
from skysched.telescope.description import Telescope
from skysched.telescope.mount import mount_of
from skysched.times import TimeLike, iso_utc, parse_date


class Night:
    """Targets to be visited in one night, each inside its windows, for the most priority.

    `date` is the local date on which the night begins; by default, that of the targets' exposure
    tables, or else tonight. `start` and `end` give part of the night, or `windows` several parts.
    With `sky="full"`, τ takes in each band's moonlight and twilight. With `scale_exposures`,
    exposures are divided by τ to hold signal-to-noise.

    To plan again during the night, give what is `done` (names, a log or a file), the `pointing` (a
    target's name, or RA and declination), and the present zenith seeing and cloud.
    """

    kind: ClassVar[str] = "night"

    model: Model
    origin_s: float = 0.0
    progress: Progress = NOTHING_DONE
    _visibility: Visibility | None = None

    def __init__(
        self,
        targets: Targets | Source,
        telescope: Telescope | str | Path,
        date: TimeLike = None,
        *,
        start: TimeLike = None,
        end: TimeLike = None,
        windows: Windows | None = None,
        sky: str = "simple",
        scale_exposures: bool = False,
        done: Source = (),
        pointing: str | tuple[float, float] | None = None,
        seeing_arcsec: float | None = None,
        cloud_mag: float = 0.0,
    ) -> None:
        targets, telescope = loaded(targets, telescope, date)
        date = parse_date(date or _default_date(targets, telescope, start))
        if seeing_arcsec is not None:
            telescope = telescope.changed(site={"zenith_seeing_arcsec": seeing_arcsec})
        visibility = Visibility(
            targets, telescope, date, start, end, cloud_mag, windows, is_full(sky)
        )
        visibility, self.progress = resume(visibility, done, pointing, start is not None)
        self._visibility = visibility
        self.origin_s = float(np.floor(visibility.start_s))
        mount = mount_of(telescope)
        self.durations = durations_of(visibility, mount, scale_exposures)
        self.model = sky_model(
            visibility, mount, self.durations, self.origin_s, self.progress.pointing
        )

    @classmethod
    def from_arrays(
        cls,
        *,
        priority: Numbers,
        duration_s: Numbers,
        earliest_start_s: Numbers,
        latest_start_s: Numbers,
        transition_s: Numbers,
        length_s: float,
    ) -> Self:
        """A night from your own visibility and slew model.

        `transition_s` is (n+1, n+1). Its index 0 is the park position, which is left at time 0
        and reached again by `length_s`.
        """
        night = cls.__new__(cls)
        night.model = array_model(
            priority, duration_s, earliest_start_s, latest_start_s, transition_s, length_s
        )
        return night

    @property
    def has_sky(self) -> bool:
        return self._visibility is not None

    @property
    def visibility(self) -> Visibility:
        if self._visibility is None:
            raise InputError("This needs a sky, and a night made from arrays has none.")
        return self._visibility

    @property
    def targets(self) -> Targets:
        return self.visibility.targets

    @property
    def telescope(self) -> Telescope:
        return self.visibility.telescope

    @property
    def date(self) -> dt.date:
        return self.visibility.date

    @cached_property
    def relaxation(self) -> Relaxation:
        return relax(self.model)

    @property
    def bound(self) -> float:
        """A score that no plan exceeds."""
        return self.relaxation.bound

    def redrawn(self, seed: int) -> Self:
        """Nothing in a night is left to chance."""
        return self

    def replay(self, decisions: Decisions) -> Visits:
        """Raises ValueError if the decisions cannot be carried out."""
        model, target = self.model, np.asarray(decisions.target, np.int64)
        if ((target < 0) | (target >= model.nodes.target[-1])).any():
            raise ValueError("A decision names a target that does not exist.")
        played = episode.new_episode(model)
        nodes = episode.nodes_for(model, target).tolist()
        for node, not_before_s in zip(nodes, decisions.not_before_s, strict=True):
            if not episode.visit(model, played, node, float(not_before_s)):
                raise ValueError(f"Target {model.nodes.target[node]} does not fit at its turn.")
        clock, log = played.clock[0], played.log[: len(target)]
        if not episode.can_park(model, clock.at, clock.time_s):
            raise ValueError("The plan does not reach the park position in time.")
        exposure_s = log.end_s - log.start_s
        tau: Floats = np.ones(len(log))
        if self.has_sky:
            count = self.targets.count[target]
            exposure_s = (exposure_s - (count - 1) * model.mount.readout_s) / count
            tau = self.visibility.tau(target, self.origin_s + (log.start_s + log.end_s) / 2)
        return Visits(target, log.start_s, log.end_s, exposure_s, tau, float(clock.priority))

    def pointing(self, target: Ints, time_s: Floats) -> Pointing:
        """Times count from `origin_s`."""
        return self.visibility.pointing(target, self.origin_s + time_s)

    def columns(self, visits: Visits) -> Columns:
        """The plan's table, less the user's own columns."""
        if not self.has_sky:
            return {"target": visits.target, "start_s": visits.start_s, "end_s": visits.end_s}
        pointing = self.pointing(visits.target, (visits.start_s + visits.end_s) / 2)
        slack_s, backup = margins(self.model, self.visibility.windows, self.origin_s, visits)
        return visit_columns(self.targets, visits, self.origin_s, pointing) | {
            "slack_s": np.floor(slack_s),
            "backup": np.append(self.targets.name, "")[backup],
        }

    def dropped(self, visits: Visits) -> list[Dropped]:
        """Every target that is not visited, and why."""
        return dropped(self.model, self._visibility, visits.target, self.progress.visits)

    def summary(self, visits: Visits) -> dict[str, Any]:
        facts: dict[str, Any] = {"dropped": [entry._asdict() for entry in self.dropped(visits)]}
        if not self.has_sky:
            return facts
        airmass = self.pointing(visits.target, (visits.start_s + visits.end_s) / 2).airmass
        open_s = visits.exposure_s @ self.targets.count[visits.target]
        return {
            "telescope": self.telescope.name,
            "date": str(self.visibility.date),
            "start_utc": str(iso_utc(self.visibility.start_s)),
            "end_utc": str(iso_utc(self.visibility.end_s)),
            "mean_airmass": float(airmass.mean()) if len(airmass) else None,
            "open_shutter_fraction": float(open_s / self.visibility.available.lengths.sum()),
            "unused_columns": list(self.targets.extra),
            "notes": [*self.targets.origin.notes, *self.progress.notes, *self._notes(visits)],
        } | facts

    def _notes(self, visits: Visits) -> Iterator[str]:
        targets, made = self.targets, np.bincount(visits.target, minlength=len(self.targets))
        if len(short := np.flatnonzero((made > 0) & (made < targets.visits))):
            counts = (
                f"{targets.name[row]} ({made[row]} of {targets.visits[row]})" for row in short
            )
            yield f"Only some visits are planned: {', '.join(counts)}."
        for several in sorted(name for name in set(targets.filter) if "," in name)[:1]:
            yield f"A night takes {several!r} as one filter. For a visit in each, give a row each."

    def require_complete(self, visits: Visits, scheduler: str) -> None:
        """Raise IncompleteError if a target that must be observed is not."""
        nodes = self.model.nodes[:-1]
        wanted = np.bincount(nodes.target, nodes.worth > nodes.priority)
        missing = np.flatnonzero(wanted > np.bincount(visits.target, minlength=len(wanted)))
        if not len(missing):
            return
        reasons = dict(self.dropped(visits))
        placed = [name for name in self.targets.name[np.flatnonzero(wanted)] if name not in reasons]
        lines = [
            f"{self.targets.origin.place(row)}: {self.targets.name[row]} is required and was not "
            f"placed: {reasons.get(self.targets.name[row], 'only some of its visits fit')}."
            for row in missing.tolist()
        ]
        others = f" Required and placed: {', '.join(placed[:20])}." if placed else ""
        cure = "Widen its window or limits, shorten an exposure, or stop requiring one."
        if scheduler != "search":
            cure = f"That is under {scheduler}; --scheduler search tries hardest. {cure}"
        raise IncompleteError(
            "\n".join(
                [
                    *lines,
                    *self.progress.notes,
                    f"The required targets do not all fit.{others} {cure}",
                ]
            )
        )


def _default_date(targets: Targets, telescope: Telescope, start: TimeLike) -> dt.date:
    if targets.exposure_table is not None:
        return dark_time.night_of(telescope.site, float(np.median(targets.exposure_table.start_s)))
    return dark_time.coming_night(telescope.site, start)
