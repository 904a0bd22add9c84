"""Telescopes and lists for tests."""

from pathlib import Path

import numpy as np
import oracle

from skysched import Footprint, Night, Survey, Targets, Telescope
from skysched.core.times import parse_time_s
from skysched.formats.listings import listing_of

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "examples"
KECK = {"latitude_deg": 19.8260, "longitude_deg": -155.4747, "height_m": 4145}


def at(clock):
    return parse_time_s(f"2024-02-19T{clock}")


def keck_night(targets=None, limits=None, site=KECK, date="2024-02-18", **options):
    """A plain telescope on Maunakea. By default, for priority: (150°, +20°) for 20 minutes."""
    telescope = Telescope(site=site, limits=limits or {})
    options = {"objective": "priority", "sky": "simple"} | options
    targets = {"ra_deg": [150], "dec_deg": [20], "exposure_s": 1200} | (targets or {})
    return Night(Targets(**targets), telescope, date, **options)


def random_targets(count, /, seed=0, longest_s=900, **columns):
    random = np.random.default_rng(seed)
    drawn = {
        "ra_deg": random.uniform(0, 360, count),
        "dec_deg": np.degrees(np.arcsin(random.uniform(-1, 1, count))),
        "exposure_s": random.integers(30, longest_s, count),
        "count": random.integers(1, 3, count),
        "priority": random.integers(1, 11, count),
        "filter": random.choice(["g", "r"], count).astype(object),
    }
    return Targets(**drawn | columns)


def random_telescope(seed):
    random = np.random.default_rng(seed)
    sector_deg = random.uniform(0, 360)
    return Telescope(
        site={
            "latitude_deg": random.uniform(-48, 48),
            "longitude_deg": random.uniform(-180, 180),
            "height_m": random.uniform(0, 5000),
        },
        limits={
            "max_airmass": random.uniform(1.5, 3),
            "min_altitude_deg": random.uniform(10, 35),
            "max_altitude_deg": random.uniform(70, 88),
            "max_hour_angle_h": random.uniform(2, 8),
            "hour_angle_by_dec": [(-30, 6), (70, random.uniform(2, 6))],
            "horizon": [
                {
                    "from_azimuth_deg": sector_deg,
                    "to_azimuth_deg": (sector_deg + random.uniform(20, 120)) % 360,
                    "min_altitude_deg": random.uniform(35, 65),
                }
            ],
            "min_moon_separation_deg": random.uniform(0, 70),
            "max_sun_altitude_deg": random.uniform(-17, -8),
        },
        slew={
            "model": ["great-circle", "equatorial", "alt-az"][seed % 3],
            "rate_deg_per_s": random.uniform(0.3, 3),
            "dec_rate_deg_per_s": random.uniform(0.3, 3),
            "altitude_rate_deg_per_s": random.uniform(0.3, 3),
            "wrap_azimuth_deg": random.uniform(0, 360) if seed % 2 else None,
            "settle_s": random.uniform(0, 20),
            "acceleration_deg_per_s2": 0.05 * (1 + seed % 7) if seed % 4 > 1 else None,
            "dome_rate_deg_per_s": 0.5 if seed % 5 == 0 else None,
        },
        instrument={
            "readout_s": random.uniform(0, 60),
            "filter_change_s": random.uniform(0, 90),
            "overheads": random.choice(["serial", "parallel"]),
        },
    )


def small_survey(fields=300, nights=5, telescope=None, columns=None, **options):
    listed = Footprint((-60, 0)).grid(fields, **{"exposure_s": 120} | (columns or {}))
    return Survey(listed, telescope or Telescope.load("blanco"), "2027-03-10", nights, **options)


def demanding_targets(count, /, seed, dusk_s, hours=10, **columns):
    """With windows, limits and gaps of their own, and filters that are sometimes blank."""
    random = np.random.default_rng([seed, 7])

    def sometimes(low, high):
        return np.where(random.random(count) < 0.3, random.uniform(low, high, count), np.nan).round(
            2
        )

    opens_s = dusk_s + 3600 * random.uniform(-1, hours, count)
    own = {
        "earliest_s": (opens_s + sometimes(0, 1)).round(),
        "latest_s": (opens_s + sometimes(1800, 1500 * hours)).round(),
        "max_airmass": sometimes(1.1, 3),
        "min_altitude_deg": sometimes(20, 60),
        "min_moon_separation_deg": sometimes(0, 120),
        "min_gap_s": sometimes(0, 5000),
        "visits": random.integers(1, 3, count),
        "filter": random.choice(["g", "r", ""], count).astype(object),
    }
    return random_targets(count, seed, **own | columns)


def broken_rules(plan, **options):
    """By the oracle, which is given the list and the telescope as plain data."""
    listed, telescope = (
        listing_of(plan.problem.targets).columns,
        plan.problem.telescope.model_dump(),
    )
    return oracle.broken_rules(plan.columns, telescope, listed=listed, **options)
