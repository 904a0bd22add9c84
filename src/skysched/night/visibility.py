"""When each target can be observed in one night."""

import datetime as dt
from functools import cached_property, reduce
from operator import and_

import numpy as np

from skysched.arrays import Floats, Ints, Mask, Numbers
from skysched.errors import InputError
from skysched.sky.atmosphere import simple_tau
from skysched.sky.brightness import Heavens, full_tau
from skysched.sky.ephemeris import Pointing, unit_vectors
from skysched.sky.windows import Windows, even_grid, find_windows
from skysched.targets import Targets
from skysched.telescope import dark_time
from skysched.telescope.description import Telescope
from skysched.telescope.filters import bands_of
from skysched.telescope.limits import sky_masks
from skysched.times import DAY_S, TimeLike

GRID_S = 60.0


class Visibility:
    """A list of targets under one night's sky. Times are UTC seconds."""

    def __init__(
        self,
        targets: Targets,
        telescope: Telescope,
        date: dt.date,
        start: TimeLike = None,
        end: TimeLike = None,
        cloud_mag: float = 0.0,
        windows: Windows | None = None,
        full_sky: bool = False,
    ) -> None:
        if not 0 <= cloud_mag <= 20:
            raise InputError(f"The cloud is {cloud_mag:g} magnitudes. Give 0 to 20.")
        site = telescope.site
        noon_s = dark_time.noon_s(site, date)
        self.targets = targets = targets.at_time(noon_s)
        self.telescope, self.date, self.cloud_mag = telescope, date, cloud_mag
        self.bands = bands_of(targets, telescope, True) if full_sky else None
        self.sky = dark_time.sky_over(site, noon_s, noon_s + DAY_S)
        self.darkness = dark_time.dark_spans(telescope, self.sky, noon_s, noon_s + DAY_S)
        ends_s = (
            np.nan if time is None else dark_time.time_in_night_s(time, site, date, self.darkness)
            for time in (start, end)
        )
        self.available = self.darkness.clipped(*ends_s).within(windows or self.darkness)
        if not len(self.available.row):
            raise InputError(
                f"No dark time is left between {start or 'dusk'} and {end or 'dawn'}. The night of "
                f"{date} is dark {dark_time.describe_span(self.darkness, site.zone)}. A date and "
                "time is UTC unless a zone or 'local' follows it."
            )
        self.start_s, self.end_s = float(self.available.opens[0]), float(self.available.closes[-1])
        self.grid_s = even_grid(self.start_s, self.end_s, GRID_S)
        self.direction = self.sky.apparent(
            unit_vectors(targets.ra_deg, targets.dec_deg), noon_s + DAY_S / 2
        )

    def pointing(self, target: Ints, time_s: Numbers) -> Pointing:
        return self.sky.pointing(self.direction[target], time_s)

    def tau(self, target: Ints, time_s: Numbers) -> Floats:
        seeing_arcsec = self.telescope.site.zenith_seeing_arcsec
        pointing = self.pointing(target, time_s)
        if self.bands is None:
            tau: Floats = simple_tau(seeing_arcsec, pointing.airmass, self.cloud_mag)
            return tau
        tau_in = full_tau(
            Heavens.at(self.sky, time_s), self.direction[target], pointing.sin_altitude
        )
        bands, band = self.bands
        tau = np.select([band[target] == own for own in range(len(bands))], [*map(tau_in, bands)])
        return tau * float(simple_tau(seeing_arcsec, 1.0, self.cloud_mag))

    def masks(self, target: Ints, time_s: Floats) -> dict[str, Mask]:
        limits, direction = self.telescope.limits, self.direction[target]
        return sky_masks(limits, self.sky, self.targets, target, direction, time_s)

    def allowed(self, target: Ints, time_s: Floats) -> Mask:
        every: Mask = reduce(and_, self.masks(target, time_s).values())
        return every

    @cached_property
    def windows(self) -> Windows:
        """The intervals in which a whole visit to a target must lie."""
        windows = find_windows(self.allowed, len(self.targets), self.grid_s).within(self.available)
        own = self.targets
        return windows.clipped(own.earliest_s[windows.row], own.latest_s[windows.row])
