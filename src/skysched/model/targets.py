"""What the observer wants to see: the targets of a night, or the fields of a survey."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from skysched.core.arrays import Columns, Floats, Ints, Mask, Numbers, Texts, first
from skysched.core.errors import InputError
from skysched.core.times import J2000_S
from skysched.core.units import Measure, in_unit
from skysched.model.columns import RANGES, TEXTS, ExposureTable, Range
from skysched.model.origin import Origin
from skysched.sky.positions import YEAR_S, Positions, columns_of_coord


class Targets:
    """What is wanted of each target or field: a NumPy array for each column.

    One value serves every row, and NaN means not set. A column whose name ends in a unit also takes
    a Quantity, and a time also takes a Time.

    Parameters
    ----------
    ra_deg, dec_deg
        ICRS.
    coord
        In their place, a SkyCoord in any frame. Its proper motions are kept.
    name, filter
        Text. A repeated name becomes "M31 (2)".
    given_name
        The names before that, which are what a telescope is sent.
    exposure_s, count
        A visit is `count` exposures of this length.
    priority
        Larger is worth more. 0 or less switches the row off.
    earliest_s, latest_s
        The whole visit lies between these, in UTC seconds since 1970.
    max_airmass, min_altitude_deg, min_moon_separation_deg
        The row's own limits.
    visits, min_gap_s, required
        How many visits are wanted in a night, how far apart, and whether they must be planned.
    nights, min_gap_d, min_visits
        In a campaign: on how many nights, the least number of nights from one to the next, and the
        fewest visits in a night that are any use (all of them).
    mag
        The source's brightness. Without it, the source is taken to be fainter than the sky.
    acquisition_s, asap
        The time between the slew and the first exposure, and whether to go as soon as possible.
    max_sun_altitude_deg, max_moon_illumination, max_seeing_arcsec
        More limits of its own. The seeing is that at the zenith.
    group, one_of
        Rows with one `group` are observed back to back or not at all. Of rows with one `one_of`,
        at most one is.
    calibrator_for, companion_of
        The target for which this is a calibrator, or an offset or tip-tilt star.
    period_d, t0_bjd, duration_h, baseline_s, phase_min, phase_max
        An ephemeris in BJD_TDB, with a transit to fill or the phases between which to observe.
    body
        For a target that moves, what gives its position. `read_targets` sets it.
    goal_s, tiling
        The depth that a survey wants, in effective seconds; or which pass over its place a row is.
    cadence_d, programme
        The nights that a survey wants from one epoch to the next, and whose time the row is.
    pm_ra_mas_per_yr, pm_dec_mas_per_yr, pm_epoch_yr
        Proper motion on the sky, and the year for which the position holds (2000).
    exposure_table
        Exposures that depend on the start time.
    extra
        Your own columns, which travel into the plan.
    origin
        Where the list came from, for messages.

    Examples
    --------
    >>> coord = SkyCoord(["5h34m32s +22d00m52s", "13h29m53s +47d11m43s"])
    >>> skysched.Targets(name=["M1", "M51"], coord=coord, exposure_s=5 * u.min).exposure_s
    array([300., 300.])
    """

    ra_deg: Floats
    dec_deg: Floats
    exposure_s: Floats
    count: Ints
    priority: Floats
    earliest_s: Floats
    latest_s: Floats
    max_airmass: Floats
    min_altitude_deg: Floats
    min_moon_separation_deg: Floats
    goal_s: Floats
    tiling: Floats
    cadence_d: Floats
    visits: Ints
    min_gap_s: Floats
    min_visits: Floats
    nights: Ints
    min_gap_d: Floats
    required: Ints
    mag: Floats
    acquisition_s: Floats
    max_sun_altitude_deg: Floats
    max_moon_illumination: Floats
    max_seeing_arcsec: Floats
    asap: Ints
    period_d: Floats
    t0_bjd: Floats
    duration_h: Floats
    baseline_s: Floats
    phase_min: Floats
    phase_max: Floats
    filter: Texts
    group: Texts
    one_of: Texts
    calibrator_for: Texts
    companion_of: Texts
    programme: Texts
    pm_ra_mas_per_yr: Floats  # On the sky, so with cos(dec).
    pm_dec_mas_per_yr: Floats
    pm_epoch_yr: Floats

    def __init__(
        self,
        *,
        name: Any = "",
        body: Any = None,
        coord: Any = None,
        given_name: Any = None,
        exposure_table: ExposureTable | None = None,
        extra: Columns | None = None,
        origin: Origin | None = None,
        **columns: Numbers,
    ) -> None:
        if unknown := columns.keys() - {*RANGES, *TEXTS}:
            raise TypeError(f"Targets has no column {unknown.pop()}")
        columns |= {} if coord is None else columns_of_coord(coord)
        rows = np.size(columns.get("ra_deg", ()))
        self.origin = origin or Origin()
        self.exposure_table = exposure_table and exposure_table.checked(rows)
        self.extra = extra or {}
        for column, allowed in RANGES.items():
            setattr(self, column, self._checked(column, columns.get(column), allowed, rows))
        self.ra_deg %= 360
        for column in TEXTS:
            texts = _per_row(column, np.asarray(columns.get(column, ""), object), rows)
            texts[:] = [str(text or "") for text in texts] if column in columns else ""
            setattr(self, column, texts)
        self.body: Texts = _per_row("body", np.asarray(body, object), rows)
        names = _per_row("name", np.asarray(name, object), rows)
        names[:] = [str(name) or f"target-{row + 1}" for row, name in enumerate(names)]
        self.given_name: Texts = names if given_name is None else given_name
        self.name: Texts = self._told_apart(names.copy())
        if (row := first(self.latest_s <= self.earliest_s)) is not None:
            raise InputError(
                f"{self.origin.place(row)}: the window of {self.name[row]} ends before it "
                "begins. Check the dates: they change at midnight UTC."
            )

    def __len__(self) -> int:
        return len(self.ra_deg)

    def __repr__(self) -> str:
        return f"<{len(self)} targets from {self.origin.source}>"

    def changed(self, **changes: Any) -> Self:
        """A copy with some columns replaced."""
        renamed = {"given_name": None} if "name" in changes else {}
        settled = {"origin": replace(self.origin, question="")} if "priority" in changes else {}
        columns: dict[str, Any] = vars(self) | renamed | settled | changes
        return type(self)(**columns)

    @classmethod
    def joined(cls, lists: Sequence[Self]) -> Self:
        """Several lists as one."""
        if len(lists) == 1:
            return lists[0]
        origins, sizes = [part.origin for part in lists], [len(part) for part in lists]
        arrays = {
            key: np.concatenate([vars(part)[key] for part in lists])
            for key, value in vars(lists[0]).items()
            if hasattr(value, "shape")
        }
        extra = {
            heading: np.concatenate(
                [part.extra.get(heading, np.full(len(part), "", object)) for part in lists]
            )
            for heading in dict.fromkeys(heading for part in lists for heading in part.extra)
        }
        tables = [
            t._replace(target=t.target + sum(sizes[:n]))
            for n, part in enumerate(lists)
            if (t := part.exposure_table)
        ]
        origin = Origin(
            " and ".join(origin.source for origin in origins),
            np.concatenate(
                [
                    np.arange(1, n + 1) if o.lines is None else o.lines
                    for o, n in zip(origins, sizes, strict=True)
                ]
            ),
            origins[0].headings,
            tuple(dict.fromkeys(note for origin in origins for note in origin.notes)),
            origins[0].format if len({origin.format for origin in origins}) == 1 else "",
            next((origin.question for origin in origins if origin.question), ""),
            np.repeat([origin.source for origin in origins], sizes),
        )
        table = ExposureTable(*map(np.concatenate, zip(*tables, strict=True))) if tables else None
        return cls(
            **arrays | {"name": arrays["given_name"]},
            exposure_table=table,
            extra=extra,
            origin=origin,
        )

    def take(self, rows: Ints, **changes: Any) -> Self:
        """These rows, in this order, with some columns replaced."""
        arrays = {key: value[rows] for key, value in vars(self).items() if hasattr(value, "shape")}
        table = self.exposure_table
        if table is not None:
            target, entry = np.nonzero(rows[:, None] == table.target)
            table = ExposureTable(target, table.start_s[entry], table.exposure_s[entry])
        return self.changed(
            **arrays | changes,
            exposure_table=table,
            extra={heading: cells[rows] for heading, cells in self.extra.items()},
            origin=self.origin.take(rows),
        )

    @property
    def positions(self) -> Positions:
        """Where each target is, as a function of time."""
        motion = self.pm_ra_mas_per_yr, self.pm_dec_mas_per_yr, self.pm_epoch_yr
        return Positions(self.ra_deg, self.dec_deg, *motion)

    @property
    def coord(self) -> Any:
        """The positions as listed, as an astropy SkyCoord."""
        from astropy.coordinates import SkyCoord

        return SkyCoord(self.ra_deg, self.dec_deg, unit="deg")

    def at_epoch(self, time_s: float) -> Self:
        """The same stars and motions, listed where they stand at these UTC seconds."""
        ra_deg, dec_deg, east, north = self.positions.at_epoch(time_s)
        still = np.where(
            np.isnan(self.pm_ra_mas_per_yr) & np.isnan(self.pm_dec_mas_per_yr), np.nan, 0
        )
        motion = {"pm_ra_mas_per_yr": still + east, "pm_dec_mas_per_yr": still + north}
        return self.changed(
            ra_deg=ra_deg,
            dec_deg=dec_deg,
            **motion,
            pm_epoch_yr=still + 2000 + (time_s - J2000_S) / YEAR_S,
        )

    def at_time(self, time_s: float) -> Self:
        """The list with its proper motions applied, for UTC seconds since 1970."""
        if np.isnan([self.pm_ra_mas_per_yr, self.pm_dec_mas_per_yr]).all():
            return self
        ra_deg, dec_deg = self.positions.ra_dec_deg(np.arange(len(self)), time_s)
        still = dict.fromkeys(("pm_ra_mas_per_yr", "pm_dec_mas_per_yr", "pm_epoch_yr"))
        return self.changed(ra_deg=ra_deg, dec_deg=dec_deg, **still)

    @property
    def moving(self) -> Mask:
        """The rows that are bodies of the solar system."""
        return np.array([body is not None for body in self.body], bool)

    @property
    def tabled(self) -> Mask:
        """The rows whose exposures come from the table."""
        table = self.exposure_table
        return np.isin(np.arange(len(self)), () if table is None else table.target)

    @property
    def unused_columns(self) -> list[str]:
        """The headings of the user's own columns that have no effect on a plan."""
        return [heading for heading in self.extra if heading not in self.origin.heeded]

    def require_plannable(self) -> None:
        if self.origin.question:
            raise InputError(self.origin.question)
        missing = (
            np.isnan(self.exposure_s)
            & (self.priority > 0)
            & ~self.tabled
            & (self.companion_of == "")
        )
        if (row := first(missing)) is not None:
            others = f" Nor do {missing.sum() - 1} more rows." if missing.sum() > 1 else ""
            raise InputError(
                f"{self.origin.place(row)}: {self.name[row]} has no exposure time.{others} "
                "Add an exposure_s column, or give `exposure_s=SECONDS`."
            )

    def _checked(self, column: str, given: Numbers, allowed: Range, rows: int) -> Numbers:
        values = _per_row(column, _numbers(column, given), rows)
        if allowed.default is not None:
            values[np.isnan(values)] = allowed.default
        bad = allowed.excludes(values) | (np.isnan(values) & (allowed.default is None))
        if (row := first(bad)) is not None:
            raise InputError(
                f"{self.origin.place(row)}: {column} is {values[row]:g}. Give {allowed}."
            )
        return values.astype(np.int64) if allowed.whole else values

    def _told_apart(self, names: Texts) -> Texts:
        """A name and a filter pick out one row: the second M31 becomes "M31 (2)"."""
        if len(set(names)) == len(names):
            return names
        keys = list(zip(names, self.filter, strict=True))
        taken, copies = set(keys), Counter[tuple[str, str]]()
        for row, (name, band) in enumerate(keys):
            copies[name, band] += 1
            if copies[name, band] > 1:
                while (f"{name} ({copies[name, band]})", band) in taken:
                    copies[name, band] += 1
                names[row] = f"{name} ({copies[name, band]})"
        return names


def _per_row(column: str, values: Numbers, rows: int) -> Numbers:
    if values.ndim > 1 or (values.ndim == 1 and len(values) != rows):
        raise InputError(f"{column} has shape {values.shape}. Give one value, or {rows}.")
    return np.broadcast_to(values, rows).copy()


def _numbers(column: str, given: Measure) -> Floats:
    numbers = np.nan if given is None else in_unit(column, given)
    try:
        return np.ma.filled(np.ma.asarray(numbers, float), np.nan)
    except ValueError, TypeError:
        raise InputError(f"{column} must be numbers. To read text, use read_targets.") from None
