"""astroplan's PriorityScheduler, set up fairly. The night and the survey each give it blocks."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from skysched.arrays import Floats, Ints, Mask
from skysched.errors import missing_extra
from skysched.targets import Targets
from skysched.telescope.description import Telescope

RESOLUTION_S = 20.0


def priority_schedule(
    telescope: Telescope,
    targets: Targets,
    blocks: Ints,
    duration_s: Floats,
    span_s: tuple[float, float],
    allowed: Callable[[int, Floats], Mask],
) -> list[tuple[int, float]]:
    """The target and UTC start of each block placed. `allowed` adds the limits that it lacks."""
    with missing_extra("astroplan", "The astroplan scheduler"):
        import astroplan
    from astropy import units as u
    from astropy.coordinates import EarthLocation, SkyCoord
    from astropy.time import Time
    from astropy.utils import iers

    class OurLimits(astroplan.Constraint):  # type: ignore[misc]
        def __init__(self, row: int) -> None:
            self.row = row

        def compute_constraint(self, times: Any, observer: Any, coordinates: Any) -> Mask:
            return allowed(self.row, np.ravel(times.unix))

    site, instrument = telescope.site, telescope.instrument
    # It rounds a block down to its grid, so we round up first. The block also holds the parts of
    # a transition that it does not model.
    fixed_s = telescope.slew.settle_s + instrument.readout_s
    if instrument.overheads == "parallel":
        fixed_s = max(telescope.slew.settle_s, instrument.readout_s)
    lengths_s = np.ceil((duration_s + fixed_s) / RESOLUTION_S) * RESOLUTION_S + 1e-3
    with (
        iers.conf.set_temp("auto_download", False),
        iers.conf.set_temp("auto_max_age", None),
        iers.conf.set_temp("iers_degraded_accuracy", "ignore"),
        warnings.catch_warnings(action="ignore"),
    ):
        requests = [
            astroplan.ObservingBlock(
                astroplan.FixedTarget(
                    SkyCoord(targets.ra_deg[row], targets.dec_deg[row], unit="deg"), str(row)
                ),
                length_s * u.s,
                priority=targets.priority.max() + 1 - targets.priority[row],  # Its 1 is first.
                configuration={"filter": targets.filter[row]},
                constraints=[OurLimits(row)],
            )
            for row, length_s in zip(blocks.tolist(), lengths_s, strict=True)
        ]
        worst_airmass = np.nanmax([min(telescope.limits.airmass_limit, 14), *targets.max_airmass])
        scheduler = astroplan.PriorityScheduler(
            constraints=[
                astroplan.AirmassConstraint(worst_airmass, boolean_constraint=False),
                astroplan.AtNightConstraint(telescope.limits.max_sun_altitude_deg * u.deg),
            ],
            # A fresh one each time: its cache of positions ignores declination.
            observer=astroplan.Observer(
                EarthLocation.from_geodetic(site.east_deg, site.latitude_deg, site.height_m)
            ),
            transitioner=astroplan.Transitioner(
                min(telescope.slew.axis_rates_deg_per_s) * u.deg / u.s,
                {"filter": {"default": instrument.filter_change_s * u.s}},
            ),
            time_resolution=RESOLUTION_S * u.s,
        )
        schedule = astroplan.Schedule(
            *(Time(s, format="unix").utc.replicate("isot") for s in span_s)
        )
        placed = scheduler(requests, schedule).observing_blocks if requests else []
        return [(int(block.target.name), float(block.start_time.unix)) for block in placed]
