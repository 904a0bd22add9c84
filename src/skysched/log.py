"""Visits that were made or planned elsewhere: an exposure log, a plan, a list of what is done."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import reduce
from itertools import cycle
from typing import Self

import numpy as np

from skysched.arrays import Floats, Ints, Mask, Texts
from skysched.errors import InputError, suggest
from skysched.sky.ephemeris import separation_deg, unit_vectors
from skysched.targets import Origin, Targets
from skysched.times import DAY_S

UNKNOWN = -1
SAME_PLACE_DEG = 0.1


@dataclass(frozen=True)
class Log:
    """A row a visit. What the source does not give is NaN, or empty text. Times are UTC seconds."""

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
    origin: Origin = field(default_factory=Origin)

    @classmethod
    def of_names(cls, names: Sequence[str], source: str = "the visits done") -> Self:
        blank = np.full(len(names), np.nan)
        texts = np.array(names, object), np.full(len(names), "", object)
        return cls(*texts, blank, blank, blank, blank, blank, blank, blank, blank, Origin(source))

    @classmethod
    def joined(cls, logs: Sequence[Self]) -> Self:
        """Where two have visits at once, the one that begins later replaces the other's stretch."""
        if len(logs) == 1:
            return logs[0]
        logs = sorted(logs, key=lambda log: np.fmin.reduce(log.start_s, initial=np.inf))
        logs = [reduce(cls._giving_way, logs[place + 1 :], log) for place, log in enumerate(logs)]
        arrays = {key: np.concatenate([vars(log)[key] for log in logs]) for key in _COLUMNS}
        notes = tuple(note for log in logs for note in log.origin.notes)
        return cls(
            **arrays, origin=Origin(" and ".join(log.origin.source for log in logs), notes=notes)
        )

    def _giving_way(self, later: Self) -> Self:
        starts_s, ends_s = np.sort(later.start_s[later.clocked]), self.ends_s(0)
        before, during = np.searchsorted(starts_s, [self.start_s - 1, ends_s - 1])
        if not (self.clocked & (before < during)).any():
            return self
        replaced = (ends_s > starts_s[0] + 1) & (self.start_s <= np.nanmax(later.ends_s(0)))
        note = f"{later.origin.source} replaces {replaced.sum():,} visits of {self.origin.source}."
        return self.take(~replaced).noting(note)

    def __len__(self) -> int:
        return len(self.name)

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

    def take(self, rows: Ints | Mask) -> Self:
        lines = None if self.origin.lines is None else self.origin.lines[rows]
        arrays = {key: vars(self)[key][rows] for key in _COLUMNS}
        return replace(self, **arrays, origin=replace(self.origin, lines=lines))

    def in_time_order(self) -> Self:
        return self.take(np.argsort(self.start_s, kind="stable"))

    def known_targets_in(self, targets: Targets) -> Ints:
        """A position off the list was some other observation; a bare name off it is a slip."""
        target = self.targets_in(targets)
        for row in np.flatnonzero((target == UNKNOWN) & np.isnan(self.ra_deg))[:1]:
            raise InputError(
                f"{self.origin.place(row)}: {self.name[row]!r} is not in {targets.origin.source}, "
                f"or not in that filter. {suggest(self.name[row], targets.name)}"
            )
        return target

    def targets_in(self, targets: Targets) -> Ints:
        """Each visit's row in a list, or UNKNOWN: by name where that fits, or else by position."""
        rows: dict[tuple[str, str], int] = {}
        for spell in (str, _loosely):
            for row, (name, band) in enumerate(zip(targets.name, targets.filter, strict=True)):
                rows.setdefault((spell(name), band), row)
                rows.setdefault((spell(name), ""), row)
        keys = list(zip(self.name, self.filter, strict=True))
        unfiltered = targets.filter == ""
        found = {}
        for name, band in set(keys):
            spellings = (name, _loosely(name))
            exact = (rows[s, band] for s in spellings if (s, band) in rows)
            plain = (rows[s, ""] for s in spellings if (s, "") in rows and unfiltered[rows[s, ""]])
            found[name, band] = next(exact, next(plain, UNKNOWN))
        target = np.array([found[key] for key in keys], np.int64)

        seen, listed = (unit_vectors(x.ra_deg, x.dec_deg) for x in (self, targets))
        target[separation_deg(seen, listed[target]) > SAME_PLACE_DEG] = UNKNOWN
        unmatched = (target == UNKNOWN) & np.isfinite(self.ra_deg + self.dec_deg)
        for band in set(self.filter[unmatched]):
            visits = np.flatnonzero(unmatched & (self.filter == band))
            options = np.flatnonzero(unfiltered | (targets.filter == band) | (band == ""))
            target[visits] = _nearest(seen[visits], listed, options)
        return target


_COLUMNS = [column.name for column in fields(Log) if column.name != "origin"]


def _loosely(name: str) -> str:
    return "".join(name.casefold().split())


def _nearest(seen: Floats, listed: Floats, options: Ints) -> list[int]:
    """Rows that share a position take their visits in turn."""
    from scipy.spatial import KDTree

    twins = defaultdict(list)
    for row in options.tolist():
        twins[listed[row].tobytes()].append(row)
    turns = [cycle(rows) for rows in twins.values()] + [cycle([UNKNOWN])]
    places = listed[[rows[0] for rows in twins.values()]]
    _, nearest = KDTree(places).query(seen, distance_upper_bound=np.radians(SAME_PLACE_DEG))
    return [next(turns[place]) for place in np.atleast_1d(nearest)]
