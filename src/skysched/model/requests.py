"""A list under a telescope's sky: where each target is, and when it may be observed."""

import copy
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from skysched.core.arrays import Floats, Ints, Numbers
from skysched.core.errors import InputError
from skysched.core.times import DAY_S, iso_utc
from skysched.core.windows import Windows, even_grid
from skysched.model.calendar import Calendar
from skysched.model.constraints import Constraint
from skysched.model.filters import bands_of
from skysched.model.limits import Spans, limits_on
from skysched.model.origin import Origin
from skysched.model.targets import Targets
from skysched.model.visits import Visits
from skysched.sky.atmosphere import FIDUCIAL_FWHM_ARCSEC, simple_tau
from skysched.sky.ephemeris import Sky
from skysched.sky.view import View
from skysched.telescope.description import Telescope
from skysched.telescope.mount import mount_of


class Requests:
    """All that a problem knows of its targets, whichever kind of problem it is."""

    def __init__(
        self,
        targets: Targets,
        telescope: Telescope,
        calendar: Calendar,
        full_sky: bool,
        constraints: Sequence[Constraint] = (),
    ) -> None:
        if not all(isinstance(constraint, Constraint) for constraint in constraints):
            raise InputError("Each of `constraints` must be an instance of a skysched.Constraint.")
        targets.require_plannable()
        self.targets, self.telescope, self.calendar = targets, telescope, calendar
        self.positions, self.mount, self.full_sky = targets.positions, mount_of(telescope), full_sky
        self.bands, self.band = bands_of(targets, telescope)
        self.acquisition_s = np.nan_to_num(
            targets.acquisition_s, nan=telescope.instrument.acquisition_s
        )
        self.constraints = [
            *self._follow_bodies(),
            *limits_on(targets, telescope.limits),
            *constraints,
        ]

    def during(self, calendar: Calendar) -> Requests:
        """The same requests, in a part of their time."""
        part = copy.copy(self)
        part.calendar = calendar
        vars(part).pop("windows", None)
        return part

    def view(self, row: Numbers, time_s: Numbers, sky: Sky | None = None) -> View:
        """Of some rows at some UTC seconds. The two broadcast. Other dates need a sky."""
        sky = sky or self.calendar.sky
        return View(sky, sky.apparent(self.positions.at(row, time_s), time_s), time_s, row)

    def tau(self, row: Ints, time_s: Numbers, sky: Sky | None = None) -> Floats:
        """Under fiducial seeing and no cloud."""
        view = self.view(row, time_s, sky)
        if self.full_sky:
            return view.tau(self.bands, self.band[row])
        tau: Floats = simple_tau(FIDUCIAL_FWHM_ARCSEC, view.airmass)
        return tau

    def narrowed(self, windows: Windows, constraints: Iterable[Constraint]) -> Windows:
        """The parts of some rows' windows in which these constraints all hold."""
        rows = np.arange(len(self.targets))
        for constraint in constraints:
            windows = constraint.windows(self.view, rows, windows)
        return windows

    @cached_property
    def windows(self) -> Windows:
        """The intervals in which a whole visit to each row must lie."""
        rows = np.arange(len(self.targets))
        return self.narrowed(self.calendar.spans.for_each(rows), self.constraints)

    def visits(
        self,
        target: Ints,
        start_s: Floats,
        end_s: Floats,
        tau: Numbers = np.nan,
        count: Numbers = None,
    ) -> Visits:
        """The table of these visits."""
        targets, count = self.targets, self.targets.count[target] if count is None else count
        ra_deg, dec_deg = self.positions.ra_dec_deg(target, start_s)
        return Visits.of(
            Origin("the plan"),
            name=targets.name[target],
            filter=targets.filter[target],
            ra_deg=ra_deg,
            dec_deg=dec_deg,
            start_s=start_s,
            end_s=end_s,
            exposure_s=((end_s - start_s - (count - 1) * self.mount.readout_s) / count).round(5),
            count=count,
            tau=tau,
            target=target,
        )

    def _follow_bodies(self) -> list[Constraint]:
        """Track the rows that move. One with a table is known only while the table lasts."""
        targets, noon_s, known = self.targets, self.calendar.noon_s, {}
        for row in np.flatnonzero(targets.moving).tolist():
            body = targets.body[row]
            if targets.priority[row] > 0 and (fault := body.unfit(noon_s)):
                raise InputError(
                    f"{targets.origin.place(row)}: {targets.name[row]} {fault}. Get newer ones."
                )
            self.positions.follow(
                row,
                body,
                self.calendar.sky,
                even_grid(noon_s, noon_s + self.calendar.nights * DAY_S, 120),
            )
            known[row] = Windows.of(*body.span_s)

        def remark(row: int) -> str:
            first, last = iso_utc(np.array(targets.body[row].span_s))
            return f"it runs from {first[:16]} to {last[:16]} UT"

        return [Spans(known, "ephemeris", remark)] if known else []
