"""The one table of visits. It serves as a plan, as a log and as what is done."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import reduce
from typing import Any, NamedTuple, Self

import numpy as np

from skysched.core.arrays import Floats, Ints, Mask, Texts
from skysched.core.times import DAY_S, iso_utc
from skysched.core.units import in_unit
from skysched.model.origin import Origin

UNKNOWN = -1


class Visit(NamedTuple):
    """One row of a table of visits, in plain values. `target` is its row in the list, from 0.

    Examples
    --------
    >>> plan.visits[0].name == plan.visits.name[0]
    True
    """

    name: str
    ra_deg: float
    dec_deg: float
    filter: str
    exposure_s: float
    exposures: int
    start_utc: str
    end_utc: str
    tau: float
    target: int


@dataclass(frozen=True, eq=False, repr=False)
class Visits:
    """A row for each visit, and a NumPy array for each column. What is not known is NaN or "".

    Attributes
    ----------
    name, filter, ra_deg, dec_deg
        What was observed. The position is ICRS, at the time of the visit.
    start_s, end_s
        The first opening and the last closing of the shutter, in UTC seconds since 1970.
    exposure_s, count
        The length of one exposure, and how many there are.
    tau, fwhm_arcsec
        The share of the exposure that counts as effective time, and the measured seeing.
    target
        The row in a problem's list, or -1.

    Examples
    --------
    >>> done = skysched.Visits.of(name=["M1", "M42"], tau=[0.8, 0])
    >>> len(done.take(done.tau > 0))
    1
    """

    name: Texts
    filter: Texts
    ra_deg: Floats
    dec_deg: Floats
    start_s: Floats
    end_s: Floats
    exposure_s: Floats
    count: Floats
    tau: Floats
    fwhm_arcsec: Floats
    target: Ints
    origin: Origin

    @classmethod
    def of(cls, origin: Origin | None = None, /, **columns: Any) -> Self:
        """From any of the columns. One value serves every row."""
        given = {key: in_unit(key, values) for key, values in columns.items()}
        (rows,) = np.broadcast_shapes(*map(np.shape, given.values()), (1,) if given else (0,))
        arrays: dict[str, Any] = {
            key: np.broadcast_to(np.asarray(given.pop(key, blank), kind), rows)
            for key, (kind, blank) in _COLUMNS.items()
        }
        return cls(**arrays, **given, origin=origin or Origin("the visits"))

    @classmethod
    def joined(cls, logs: Sequence[Self]) -> Self:
        """Where two have visits at once, the one that begins later replaces the other's stretch."""
        logs = [log for log in logs if len(log)] or logs[:1]
        if len(logs) == 1:
            return logs[0]
        logs = sorted(logs, key=lambda log: np.fmin.reduce(log.start_s, initial=np.inf))
        logs = [reduce(cls._giving_way, logs[place + 1 :], log) for place, log in enumerate(logs)]
        notes = tuple(note for log in logs for note in log.origin.notes)
        return cls.stacked(
            logs, Origin(" and ".join(log.origin.source for log in logs), notes=notes)
        )

    @classmethod
    def stacked(cls, parts: Sequence[Self], origin: Origin) -> Self:
        arrays = {key: np.concatenate([vars(part)[key] for part in parts]) for key in _COLUMNS}
        return cls.of(replace(origin, lines=None, files=None), **arrays)

    def _giving_way(self, later: Self) -> Self:
        starts_s, ends_s = np.sort(later.start_s[later.clocked]), self.ends_s(0)
        before, during = np.searchsorted(starts_s, [self.start_s - 1, ends_s - 1])
        # A visit that is in both logs is a repeat, and no clash.
        known = set(zip(later.name, later.start_s.round().tolist(), strict=True))
        own = zip(self.name, self.start_s.round().tolist(), strict=True)
        repeated = self.clocked & np.array([visit in known for visit in own], bool)
        if not (self.clocked & ~repeated & (before < during)).any():
            return self.take(~repeated)
        replaced = (ends_s > starts_s[0] + 1) & (self.start_s <= np.nanmax(later.ends_s(0)))
        note = f"{later.origin.source} replaces {replaced.sum():,} visits of {self.origin.source}."
        return self.take(~replaced).noting(note)

    def __len__(self) -> int:
        return len(self.name)

    def __repr__(self) -> str:
        return f"<{len(self)} visits from {self.origin.source}>"

    def __getitem__(self, row: int) -> Visit:
        start, end = iso_utc(np.array([self.start_s[row], self.end_s[row]])).tolist()
        place = float(self.ra_deg[row]), float(self.dec_deg[row])
        exposures = float(self.exposure_s[row]), int(self.exposures[row])
        outcome = float(self.tau[row]), int(self.target[row])
        return Visit(self.name[row], *place, self.filter[row], *exposures, start, end, *outcome)

    @property
    def middle_s(self) -> Floats:
        return (self.start_s + self.end_s) / 2

    @property
    def open_s(self) -> Floats:
        return self.exposure_s * self.exposures

    @property
    def exposures(self) -> Floats:
        return np.nan_to_num(self.count, nan=1)

    @property
    def clocked(self) -> Mask:
        """The rows that have a time of day, and not only a date."""
        clocked: Mask = self.start_s % DAY_S > 0
        return clocked

    def ends_s(self, readout_s: float) -> Floats:
        """As logged, or later if the exposures and the readouts between them need it."""
        length_s = np.nan_to_num(self.open_s + (self.exposures - 1) * readout_s)
        end_s: Floats = np.fmax(self.end_s, self.start_s + length_s)
        return end_s

    def noting(self, note: str) -> Self:
        return replace(self, origin=replace(self.origin, notes=(*self.origin.notes, note)))

    def take(self, rows: Ints | Mask | slice) -> Self:
        arrays = {key: vars(self)[key][rows] for key in _COLUMNS}
        return replace(self, **arrays, origin=self.origin.take(rows))

    def in_time_order(self) -> Self:
        return self.take(np.argsort(self.start_s, kind="stable"))


Log = Visits  # A log is a table of visits.

_COLUMNS: dict[str, tuple[type, Any]] = {
    column.name: (float, np.nan) for column in fields(Visits)[:-1]
}
_COLUMNS |= {"name": (object, ""), "filter": (object, ""), "target": (np.int64, UNKNOWN)}
