"""The tiling problem."""

import copy
import datetime as dt
import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from skysched.core.arrays import Columns, Floats, Ints
from skysched.core.errors import InputError
from skysched.core.times import DAY_S, iso_utc
from skysched.core.windows import Windows
from skysched.model.calendar import Calendar, calendar_of
from skysched.model.columns import with_exposure
from skysched.model.limits import MeridianFlip
from skysched.model.links import Lag
from skysched.model.matching import matched_or_placed
from skysched.model.origin import Origin
from skysched.model.problem import Decisions
from skysched.model.reasons import Dropped, obstacles
from skysched.model.sky_problem import SkyProblem
from skysched.model.targets import Targets
from skysched.model.visits import Visits
from skysched.night.notes import tracking_columns
from skysched.sky.maps import SkyMap
from skysched.telescope.camera import Camera
from skysched.telescope.mount import mount_of, overhead_s, visit_s
from skysched.tiling.bound import bound_of
from skysched.tiling.cover import Points
from skysched.tiling.laying import ever_up, laid
from skysched.tiling.night import TileNight
from skysched.tiling.offer import cover_and_offer
from skysched.tiling.scoring import MAX_BANDS, Progress
from skysched.tiling.span import ANYWHERE, MAX_HOURS, Deadlines, span_of

MAX_FIELDS = 200_000
_MOST_EXPLAINED = 15


@dataclass(eq=False, repr=False)
class TilingProblem(SkyProblem):
    """A map to be covered. `skysched.Tiling` describes the fields. Its list is made from `grid`."""

    kind: ClassVar[str] = "tiling"

    _: KW_ONLY
    skymap: SkyMap
    camera: Camera
    grid: Targets | None = None
    bands: Sequence[str] = ("r",)
    exposure_s: float | None = None
    min_gap_s: float = 0.0
    hours: float | None = None
    done_camera: Camera | None = None
    pointings: Visits | None = None  # Without a grid, these may be observed too.

    def __post_init__(self) -> None:
        self._require_sound()
        if self.start is None and self.date is None and math.isnan(self.skymap.time_s):
            self.start = "now"
        windows = span_of(
            self.telescope, self.skymap.time_s, self.date, self.start, self.end, self.hours
        )
        self.start = self.start and dt.datetime.fromtimestamp(windows.opens[0], dt.UTC)
        calendar = calendar_of(self.telescope, None, None, self.windows or windows, ANYWHERE)
        self.points = Points(self.skymap, self.camera)
        self._before = self._progress_before(calendar)
        fields = self.fields = self._fields(calendar)
        filters = np.array(list(dict.fromkeys(self.bands)), object)
        self.field = np.repeat(np.arange(len(fields)), len(filters))
        self.targets = fields.take(
            self.field, filter=np.tile(filters, len(fields)), min_gap_s=self.min_gap_s
        )
        lag, mount = Lag(self.field, self.targets.min_gap_s), mount_of(self.telescope)
        flips = [MeridianFlip(np.zeros(len(self.field), bool))] * (mount.flip_s > 0)
        date = self.date
        self._resume(calendar, lag, *flips)
        self.date = date  # Or a changed copy would start at that night's noon.
        self.origin_s, self._held = (
            self.calendar.start_s,
            self.points.held_by(fields.ra_deg, fields.dec_deg),
        )
        self.probability = self._held.totals(self.points.weight * ~self._before.finished)
        self.length_s = visit_s(mount, fields.exposure_s, fields.count)
        # A field's bands share their limits, and only the fields on the map need their windows.
        useful = np.flatnonzero((self.probability > 0) & (fields.priority > 0))
        windows = self._windows(useful * len(filters))
        windows = windows._replace(row=self.field[windows.row])
        self.up = windows = windows.take(windows.lengths >= self.length_s[windows.row] - 1e-6)
        least_s = overhead_s(mount, 0.0, False)
        self.busy_s = self.length_s + least_s
        wide = windows._replace(closes=windows.closes + least_s)
        self._cover, self.offer = cover_and_offer(
            self._held,
            self.points.weight,
            self._before,
            wide,
            self.busy_s,
            least_s,
            self._tiles_that_fit(self.calendar),
        )

    @cached_property
    def bound(self) -> float:
        return self.covered_before + bound_of(self._cover, self.offer.fields)

    @property
    def covered_before(self) -> float:
        return float(self.points.weight * self._before.finished.sum())

    @property
    def subject(self) -> str:
        return self.skymap.source

    def judging(self, plan: Visits) -> SkyProblem:
        """Without a grid, the camera may point anywhere."""
        return self if self.grid is not None else self.changed(pointings=plan)

    def redrawn(self, seed: int) -> Self:
        return self

    def night(self, rows: Ints, visits: Ints, within: Deadlines | None = None) -> TileNight:
        """For so many visits to each of some rows. `within` is by tile of the offer."""
        field, calendar = self.field[rows], self.calendar
        own = self._windows(rows)
        if within:
            tile = np.searchsorted(self.offer.fields, self.field[own.row])
            own = own.clipped(within.ready_s[tile], within.due_s[tile])
        recent = self.aim and self.aim.leave_s > calendar.start_s - DAY_S / 6
        return TileNight(
            self.targets.take(rows, visits=visits, priority=1),
            self.telescope,
            sky=self.sky,
            objective="priority",
            whole=calendar,
            field=field,
            probability=self.probability[field],
            own_windows=own._replace(row=np.searchsorted(rows, own.row)),
            standing_at=self.aim._replace(leave_s=calendar.start_s)
            if self.aim and recent
            else None,
        )

    def replay(self, decisions: Decisions) -> Visits:
        target, not_before_s = decisions.checked(len(self.targets))
        if not len(target):
            return self.requests.visits(target, not_before_s, not_before_s)
        rows, place, visits = np.unique(target, return_inverse=True, return_counts=True)
        made = self.night(rows, visits).replay(Decisions(place, not_before_s))
        return replace(made, target=target, name=self.targets.name[target])

    def assessed(self, visits: Visits) -> Visits:
        end_s = visits.start_s + self.length_s[self.field[visits.target]]
        tau = self.requests.tau(visits.target, (visits.start_s + end_s) / 2)
        return self.requests.visits(visits.target, visits.start_s, end_s, tau)

    def gains(self, visits: Visits) -> Floats:
        """The probability that each visit finishes."""
        return (
            self.points.weight
            * self._before.after(visits, self._held.take(self.field[visits.target]))[1]
        )

    def score(self, visits: Visits) -> float:
        return self.covered_before + float(self.gains(visits).sum())

    def dropped(self, visits: Visits) -> list[Dropped]:
        """The likeliest of the fields that hold more than the poorest that is observed."""
        made, names = np.unique(self.field[visits.target]), self.fields.name
        least = self.probability[made].min() if len(made) else 0.0
        fields = np.setdiff1d(np.flatnonzero(self.probability > least), made)
        fields = fields[np.argsort(-self.probability[fields], kind="stable")][:_MOST_EXPLAINED]
        done = self._before.after(visits, self._held.take(self.field[visits.target]))[0].finished
        left = self._held.take(fields).totals(self.points.weight * ~done)
        per_field = len(self.targets) // len(self.fields)
        rows = np.sort(fields[~np.isin(fields, self.up.row)]) * per_field
        blocked, found = obstacles(self.requests, rows, self.length_s[self.field]), []
        for field, own in zip(fields.tolist(), left.tolist(), strict=True):
            if self.fields.priority[field] <= 0:
                found.append(Dropped(names[field], "switched off"))
            elif own < 0.5 * self.probability[field]:
                found.append(
                    Dropped(names[field], "covered by its neighbours", f"{own:.2%} is left")
                )
            else:
                other = Dropped("", "crowded out", f"it would add {own:.2%}")
                found.append(blocked.get(field * per_field, other)._replace(name=names[field]))
        return found

    def columns(self, visits: Visits) -> Columns:
        covered = self.covered_before + self.gains(visits).cumsum()
        own = {
            "probability": self.probability[self.field[visits.target]].round(6),
            "covered": covered.round(6),
        }
        return super().columns(visits) | own | tracking_columns(self.requests, visits)

    def summary(self, visits: Visits) -> dict[str, Any]:
        calendar, airmass = (
            self.calendar,
            self.requests.view(visits.target, visits.middle_s).airmass,
        )
        reachable = self._cover.probability[np.unique(self._cover.patches.members)].sum()
        return {
            "telescope": self.telescope.name,
            "map": self.skymap.source,
            "event_utc": None
            if math.isnan(self.skymap.time_s)
            else str(iso_utc(self.skymap.time_s)),
            "start_utc": str(iso_utc(calendar.start_s)),
            "end_utc": str(iso_utc(calendar.end_s)),
            "bands": list(self.bands),
            "area_90_deg2": self.points.area_deg2,
            "tiles": len(np.unique(self.field[visits.target])),
            "covered_before": self.covered_before,
            "observable": self.covered_before + float(reachable),
            "mean_airmass": float(airmass.mean()) if len(airmass) else None,
            "open_shutter_fraction": float(visits.open_s.sum() / calendar.spans.lengths.sum()),
            "notes": [*self.fields.origin.notes, *self._notes],
        }

    def _windows(self, rows: Ints) -> Windows:
        return self.requests.narrowed(self.calendar.spans.for_each(rows), self.requests.constraints)

    def _require_sound(self) -> None:
        if not 0 < len(self.bands) <= MAX_BANDS or not all(self.bands):
            raise InputError(
                f"The bands are {','.join(self.bands)!r}. Give 1 to {MAX_BANDS}, as g,r."
            )
        if not 0 <= self.min_gap_s < 3600 * MAX_HOURS:
            raise InputError(
                f"The least gap is {self.min_gap_s:g} s. Give 0 or more, within the time."
            )
        if self.grid is not None and not 0 < len(self.grid) <= MAX_FIELDS:
            raise InputError(
                f"{self.grid.origin.source} has {len(self.grid):,} fields. Give 1 to "
                f"{MAX_FIELDS:,}."
            )

    def _progress_before(self, calendar: Calendar) -> Progress:
        """A pointing counts wherever it is, on the grid or off it."""
        progress, self._notes = (
            Progress.none(self.bands, self.min_gap_s, calendar.start_s, len(self.points)),
            list[str](),
        )
        if not self.done:
            return progress
        done, spelt = self.done.in_time_order(), {band.lower(): band for band in self.bands}
        if np.isnan(done.ra_deg).any():
            if self.grid is None:
                raise InputError(f"The visits in {done.origin.source} need positions.")
            row = matched_or_placed(replace(done, filter=done.filter * 0), self.grid).target
            done = replace(
                done,
                **{
                    key: np.where(
                        np.isnan(done.ra_deg), getattr(self.grid, key)[row], getattr(done, key)
                    )
                    for key in ("ra_deg", "dec_deg")
                },
            )
        end_s = done.ends_s(self.telescope.instrument.readout_s)
        early, end_s = (
            end_s < self.skymap.time_s,
            np.nan_to_num(end_s, nan=calendar.start_s - DAY_S),
        )
        done = replace(
            done,
            start_s=np.fmin(done.start_s, end_s),
            end_s=end_s,
            filter=np.array([spelt.get(own.lower(), own) for own in done.filter], object),
        )
        done = done.take(
            (done.tau != 0) & ~early & ~(done.end_s > calendar.time_s(self.start, 0) + 1)
        )
        points = copy.copy(self.points)
        points.camera = self.done_camera or self.camera
        held = points.held_by(done.ra_deg, done.dec_deg)
        # A pointing that names no filter has had them all.
        progress.had_s[held.take(np.flatnonzero(done.filter == "")).members] = -np.inf
        known = np.isin(done.filter, [*self.bands, ""])
        self._notes = [f"Pointings counted as done: {known.sum():,}."]
        for kind, count in ("in other bands", sum(~known)), ("before the event", sum(early)):
            self._notes += [f"Pointings {kind} do not count: {count:,}."] * bool(count)
        return progress.after(done, held)[0]

    def _tiles_that_fit(self, calendar: Calendar) -> int:
        exposure_s = self.exposure_s or float(np.median(self.fields.exposure_s * self.fields.count))
        each_s = exposure_s + overhead_s(mount_of(self.telescope), 0.0, False)
        return max(int(calendar.spans.lengths.sum() / each_s / len(self.bands)), 1)

    def _fields(self, calendar: Calendar) -> Targets:
        grid = self.grid
        if grid is None:
            if self.exposure_s is None:
                raise InputError("A tile needs an exposure. Give `exposure_s=SECONDS`.")
            wanted = ~self._before.finished & ever_up(self.points, self.telescope, calendar)
            places = np.array(laid(self.points, wanted, self._tiles_that_fit(calendar)))
            # A tile that has had one band is best finished where it is.
            known = [self.pointings, None if self.done_camera else self.done]
            given = np.hstack([places[:, :0], *([own.ra_deg, own.dec_deg] for own in known if own)])
            given = np.unique(given[:, np.isfinite(given.sum(axis=0))], axis=1)
            places = np.hstack([given, places])
            grid = Targets(
                ra_deg=places[0],
                dec_deg=places[1],
                name=[_name_at(*place) for place in places.T.tolist()],
                origin=Origin("the tiles"),
            )
        kept = (
            "max_airmass",
            "min_altitude_deg",
            "min_moon_separation_deg",
            "earliest_s",
            "latest_s",
            "count",
            "acquisition_s",
        )
        return Targets(
            ra_deg=grid.ra_deg,
            dec_deg=grid.dec_deg,
            name=[name.removesuffix(".0") for name in grid.name],
            exposure_s=with_exposure(grid.exposure_s * np.nan, self.exposure_s)
            if self.exposure_s is not None
            else grid.exposure_s,
            priority=np.where((grid.priority > 0) | bool(grid.origin.question), 1, 0),
            extra=grid.extra,
            origin=replace(grid.origin, question="", notes=()),
            **{key: getattr(grid, key) for key in kept},
        )


def _name_at(ra_deg: float, dec_deg: float) -> str:
    return f"T{ra_deg:06.2f}{dec_deg:+06.2f}"
