"""What an observer should be told of a plan. Each note appears only when it matters."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from skysched.core.arrays import Columns, Floats
from skysched.core.times import DAY_S, format_time, iso_utc
from skysched.core.windows import Windows, find_windows
from skysched.model.calendar import SKY_DEG_PER_S, Calendar
from skysched.model.links import Quota
from skysched.model.periodic import transiting
from skysched.model.requests import Requests
from skysched.model.visits import Visits
from skysched.sky.view import View

_HORIZON_DEG = -0.833  # The upper limb, refracted, over a level horizon.
_SUN_EVENTS = (
    ("sunset_utc", "sunrise_utc", _HORIZON_DEG),
    ("dusk_12_utc", "dawn_12_utc", -12),
    ("dusk_18_utc", "dawn_18_utc", -18),
)


def notes_on(requests: Requests, quota: Quota, visits: Visits) -> Iterator[str]:
    targets, names = requests.targets, requests.targets.name
    made = np.bincount(visits.target, minlength=len(names))
    shared = np.bincount(quota.label[visits.target], minlength=len(names))[quota.label]
    if len(
        short := np.flatnonzero((made > 0) & (shared < quota.most) & (targets.calibrator_for == ""))
    ):
        counts = dict.fromkeys(
            f"{names[row]} ({shared[row]} of {quota.most[row]})" for row in short
        )
        yield f"Only some visits are planned: {', '.join(counts)}."
    began, ended = (
        requests.view(visits.target, s).hour_angle_h for s in (visits.start_s, visits.end_s)
    )
    if requests.mount.flip_s:
        for visit in np.flatnonzero((began < 0) & (ended > 0) & transiting(targets)[visits.target]):
            when = format_time(visits.start_s[visit] - 3590 * began[visit])
            yield (
                f"{visits.name[visit]} crosses the meridian at {when} UT, during its transit: "
                "the mount may flip."
            )
    if len(moving := np.unique(visits.name[targets.moving[visits.target]])):
        yield (
            "The files give the position and rates at the start of each visit to "
            f"{', '.join(moving)}."
        )


def tracking_columns(requests: Requests, visits: Visits) -> Columns:
    """What an observer sets the instrument by."""
    middle = requests.view(visits.target, visits.middle_s)
    columns = {
        "hour_angle_h": middle.hour_angle_h.round(3),
        "parallactic_deg": middle.parallactic_deg.round(1),
        "moon_separation_deg": middle.moon_separation_deg.round(1),
    }
    if (moving := requests.targets.moving[visits.target]).any():
        rates = requests.positions.rates_arcsec_per_h(visits.target, visits.start_s)
        for heading, rate in zip(("dra_arcsec_per_h", "ddec_arcsec_per_h"), rates, strict=True):
            columns[heading] = np.where(moving, rate, 0).round(3)
    return columns


def almanac(calendar: Calendar) -> dict[str, Any]:
    """UTC times from local noon to noon; None for what does not happen."""
    sky, day = calendar.sky, Windows.of(calendar.noon_s, calendar.noon_s + DAY_S)

    def below(altitude_deg: Callable[[Floats], Floats], limit_deg: float) -> list[str | None]:
        spans = find_windows(lambda _, s: (limit_deg - altitude_deg(s)) / SKY_DEG_PER_S, day)
        events = spans.opens[spans.opens > day.opens[0]], spans.closes[spans.closes < day.closes[0]]
        return [str(iso_utc(np.round(own[0]))) if len(own) else None for own in events]

    found: dict[str, Any] = {}
    for down, up, limit_deg in _SUN_EVENTS:
        found[down], found[up] = below(sky.sun_altitude_deg, limit_deg)
    found["moonset_utc"], found["moonrise_utc"] = below(sky.moon_altitude_deg, _HORIZON_DEG)
    return found | {"moon_illumination": round(moon_lit(calendar), 3)}


def moon_lit(calendar: Calendar) -> float:
    """At the first midnight."""
    midnight = View.of(calendar.sky, np.zeros(1), np.zeros(1), calendar.noon_s + DAY_S / 2)
    return float(midnight.moon_illumination)
