"""Seeded distributions of problems, for training and for comparisons."""

from typing import Any

import numpy as np

from skysched.core.times import DAY_S, parse_date
from skysched.model.calendar import noon_s, sky_over
from skysched.night.problem import NightProblem
from skysched.survey.footprints import Footprint
from skysched.survey.problem import SurveyProblem
from skysched.telescope.description import Telescope

_VISITS_A_NIGHT = 220


def random_telescope(random: np.random.Generator) -> Telescope:
    slow = random.random() < 0.5  # As Blanco is: slews hide in the readout, up to a point.
    return Telescope.model_validate(
        {
            "site": {
                "latitude_deg": random.uniform(19, 36) * random.choice([-1, 1]),
                "longitude_deg": random.uniform(-180, 180),
                "zenith_seeing_arcsec": random.uniform(0.75, 1.05),
            },
            "slew": {
                "model": random.choice(["great-circle", "equatorial", "alt-az"], p=[0.6, 0.2, 0.2]),
                "rate_deg_per_s": random.uniform(0.35, 0.8) if slow else random.uniform(0.8, 3),
                "settle_s": random.uniform(5, 24) if slow else 0,
            },
            "instrument": {
                "readout_s": random.uniform(20, 40),
                "filter_change_s": random.uniform(0, 40),
                "overheads": "parallel" if slow else "serial",
            },
        }
    )


def random_night(seed: int, targets: int | None = None, **options: Any) -> NightProblem:
    """A night at a random site, with targets scattered over the sky that it shows.

    Parameters
    ----------
    seed
        Which night.
    targets
        How many. By default, 40 to 400.
    **options
        As for `Night`. The objective is priority and the sky simple, as in the poster.

    Examples
    --------
    >>> len(skysched.families.random_night(0, 25).targets)
    25
    """
    random = np.random.default_rng([seed, 1])
    telescope, date = random_telescope(random), _random_date(random)
    count = targets or int(40 * 10 ** random.random())
    midnight_s = noon_s(telescope.site, parse_date(date)) + DAY_S / 2
    ra_deg = np.degrees(sky_over(telescope.site, midnight_s, midnight_s).meridian_rad(midnight_s))
    latitude_deg = telescope.site.latitude_deg
    footprint = Footprint(
        (latitude_deg - 45, latitude_deg + 45), ((ra_deg - 100) % 360, (ra_deg + 100) % 360)
    )
    listed = footprint.scatter(count, seed, filter=random.choice(["g", "r"], count).astype(object))
    options = {
        "scale_exposures": random.random() < 0.25,
        "objective": "priority",
        "sky": "simple",
        **options,
    }
    return NightProblem(listed, telescope, date, **options)


def random_survey(seed: int, fields: int = 2000, nights: int = 30, **options: Any) -> SurveyProblem:
    """A survey at a random site, with fields as dense as a real one's.

    Parameters
    ----------
    seed
        Which survey, and which weather.
    fields, nights
        How many.
    **options
        As for `Survey`, in place of those drawn.

    Examples
    --------
    >>> skysched.families.random_survey(0, 100, 2).calendar.nights
    2
    """
    random = np.random.default_rng([seed, 2])
    telescope, date = random_telescope(random), _random_date(random)
    latitude_deg = telescope.site.latitude_deg
    half_height_deg = min(fields / 8000 * random.uniform(30, 45), 45)
    middle_deg = latitude_deg + random.uniform(-8, 8)
    limits_deg = middle_deg - half_height_deg, middle_deg + half_height_deg
    exposure_s = float(random.choice([60, 90, 120]))
    listed = Footprint(limits_deg, min_galactic_latitude_deg=random.uniform(0, 20)).grid(
        fields, exposure_s=exposure_s
    )
    simple = random.random() < 0.25
    settings: dict[str, Any] = {
        "sky": "simple" if simple else "full",
        "bands": None if simple else str(random.choice(["r", "gri", "grizY", "grizY"])),
        "weather": "clear" if random.random() < (0.7 if simple else 0.15) else "simulated",
        "objective": "goal" if not simple and random.random() < 0.4 else "volume",
        "weather_seed": seed,
    } | options
    if settings["objective"] == "goal":
        visits_a_row = _VISITS_A_NIGHT * nights / fields / len(settings["bands"] or "r")
        listed = listed.changed(
            goal_s=0.5 * exposure_s * max(visits_a_row, 1) * random.uniform(0.8, 4)
        )
    return SurveyProblem(listed, telescope, date, nights, **settings)


def random_cadence(
    seed: int, fields: int | None = None, nights: int = 30, **options: Any
) -> SurveyProblem:
    """A time-domain survey at a random site, under weather, with about as much sky as it can keep.

    Parameters
    ----------
    seed
        Which survey, and which weather.
    fields, nights
        How many. By default, the fields that would take 0.7 to 1.5 times the time there is.
    **options
        As for `Survey`, in place of those drawn.

    Examples
    --------
    >>> skysched.families.random_cadence(0, 100, 2).worth.name
    'cadence'
    """
    random = np.random.default_rng([seed, 3])
    telescope, date = random_telescope(random), _random_date(random)
    if random.random() < 0.7:  # As Rubin and ZTF are: quick to move, and slow to change filter.
        telescope = telescope.changed(
            slew={
                "rate_deg_per_s": random.uniform(1.5, 4),
                "acceleration_deg_per_s2": random.uniform(0.5, 4),
                "settle_s": random.uniform(1, 4),
            },
            instrument={
                "readout_s": random.uniform(3, 12),
                "filter_change_s": random.uniform(60, 140),
                "overheads": "parallel",
            },
            limits={
                "max_sun_altitude_deg": -12,
                "max_airmass": 2.5,
                "max_filter_changes": (12, 18, None)[random.integers(3)],
            },
        )
    exposure_s, cadence_d = float(random.choice([30, 45, 60, 90])), int(random.choice([2, 3, 3, 4]))
    epochs_a_night = 33_000 / 2 / (exposure_s + telescope.instrument.readout_s + 5)
    count = fields or int(epochs_a_night * cadence_d * 1.6 * random.uniform(0.7, 1.5))
    middle_deg, half_deg = (
        telescope.site.latitude_deg + random.uniform(-10, 10),
        random.uniform(20, 40),
    )
    footprint = Footprint(
        (middle_deg - half_deg, middle_deg + half_deg),
        min_galactic_latitude_deg=random.uniform(0, 15),
    )
    settings: dict[str, Any] = {
        "bands": str(random.choice(["gr", "gri", "griz", "ugrizY"])),
        "cadence_d": cadence_d,
        "weather": "simulated",
        "weather_seed": seed,
    } | options
    return SurveyProblem(
        footprint.grid(count, exposure_s=exposure_s), telescope, date, nights, **settings
    )


def _random_date(random: np.random.Generator) -> str:
    return str(np.datetime64("2027-01-01") + np.timedelta64(int(random.integers(3650)), "D"))


def random_signal_night(seed: int, targets: int | None = None, **options: Any) -> NightProblem:
    """As `random_night`, with a night's defaults: signal, under the full sky.

    Examples
    --------
    >>> skysched.families.random_signal_night(0, 25).objective
    'signal'
    """
    return random_night(seed, targets, **{"objective": "signal", "sky": "full"} | options)


FAMILIES: dict[str, Any] = {
    "night": random_night,
    "signal": random_signal_night,
    "survey": random_survey,
    "cadence": random_cadence,
}
KINDS = {"night": "night", "signal": "night", "survey": "survey", "cadence": "survey"}
