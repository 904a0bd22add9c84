"""Building a survey's model."""

import numpy as np

from skysched.core.arrays import Columns, Floats, Ints, Records, ranges, records
from skysched.core.times import DAY_S
from skysched.model.calendar import Calendar
from skysched.model.limits import MoonSeparation
from skysched.model.requests import Requests
from skysched.model.targets import Targets
from skysched.sky import brightness
from skysched.sky.atmosphere import FIDUCIAL_FWHM_ARCSEC, airmass, simple_tau
from skysched.sky.brightness import SunAndMoon
from skysched.sky.weather import Weather
from skysched.survey.limits import compiled_limits, moon_cosines
from skysched.survey.model import (
    FIELD,
    FIELDS_A_TILE,
    MOON_DRIFT_DEG,
    ROW,
    SLOT,
    SLOT_S,
    TABLE_STEPS,
    Model,
)
from skysched.survey.objectives import Objective
from skysched.telescope.mount import aims, filter_codes, overhead_s, visit_s


def survey_model(
    requests: Requests, weather: Weather, objective: Objective, curve: Records
) -> Model:
    bands, calendar, full_sky = requests.bands, requests.calendar, requests.full_sky
    limits = compiled_limits(requests)
    origin_s, sky = calendar.noon_s, calendar.sky
    places, rows = _rows(requests, objective, limits.by_row)
    to_date, velocity_c = sky.frame(origin_s + DAY_S * (np.arange(calendar.nights) + 0.5))
    slots, sun_and_moon = _slots(calendar, weather, to_date, limits.moon)

    sines = np.linspace(0, 1 + 1 / TABLE_STEPS, TABLE_STEPS + 2)
    if full_sky:
        paths = np.array([brightness.path(band, sines) for band in bands]).transpose(0, 2, 1)
        light = np.stack(
            [np.stack(brightness.light(b, sun_and_moon), -1, dtype="f4") for b in bands], 1
        )
    else:
        plain = simple_tau(FIDUCIAL_FWHM_ARCSEC, airmass(np.minimum(sines, 1)))
        paths, light = np.tile(plain[:, None], (len(bands), 1, 3)), np.zeros((0, 0, 4), "f4")
    lobes = [brightness.aureole_lobe(2 * sines - 1), brightness.twilight_lobe(2 * sines - 1)]
    flat = np.flatnonzero(curve.slope[:-1] > 0)[-1] + 1
    active = rows[rows.weight > 0] if (rows.weight > 0).any() else rows
    return Model(
        places,
        rows,
        limits.windows_s,
        slots,
        weather.at(origin_s + (slots.start_s + slots.end_s) / 2).factor,
        float(simple_tau(calendar.site.zenith_seeing_arcsec, 1.0)),
        light,
        np.ascontiguousarray(paths),
        np.stack(lobes, axis=-1),
        np.concatenate([to_date, velocity_c[:, None]], axis=1),
        limits.clear_cells,
        limits.possible,
        curve,
        float(curve.depth[flat]),
        requests.mount,
        float(np.radians(sky.latitude_deg)),
        float(sky.meridian_rad(origin_s)),
        float(active.sin_floor.min()),
        float(np.median(active.cycle_s - active.visit_s / 2)),
        full_sky,
    )


def _rows(requests: Requests, objective: Objective, limits: Columns) -> tuple[Records, Records]:
    fields, mount = requests.targets, requests.mount
    exposure_s = np.nan_to_num(fields.exposure_s, nan=1)
    length_s = visit_s(mount, exposure_s, fields.count)
    aim = aims(fields.ra_deg, fields.dec_deg, filter_codes(fields.filter))
    rows = records(
        len(fields),
        ROW,
        band=requests.band,
        open_s=exposure_s * fields.count,
        visit_s=length_s,
        acquisition_s=requests.acquisition_s,
        cycle_s=length_s + overhead_s(mount, 0.0, False) + requests.acquisition_s.min(),
        weight=objective.weight,
        per_scale=1 / objective.scale_s,
        least_tau=objective.least_tau,
        **limits,
        min_gap_s=np.nan_to_num(fields.min_gap_s),
        target=np.arange(len(fields)),
        **{name: aim[name] for name in aim.dtype.names},
    )
    # Strips as high as a square tile, each swept in RA, to and fro.
    cells = rows.dec_deg // 5 * 100 + rows.ra_deg * np.cos(np.radians(rows.dec_deg)) // 5
    area_deg2, places = 25 * len(np.unique(cells)), place_labels(fields).max() + 1
    strip = rows.dec_deg // np.sqrt(FIELDS_A_TILE * area_deg2 / places)
    rows = rows[np.lexsort((rows.band, rows.dec_deg, rows.ra_deg * (-1) ** strip, strip))]
    moved = np.append(True, (np.diff(rows.ra_deg) != 0) | (np.diff(rows.dec_deg) != 0))
    rows.place, first = np.cumsum(moved) - 1, np.flatnonzero(moved)
    position = {axis: rows[axis][first] for axis in "xyz"}
    stop = np.append(first[1:], len(rows))
    return records(len(first), FIELD, **position, first_row=first, stop_row=stop), rows


def _slots(
    calendar: Calendar, weather: Weather, to_date: Floats, moon: MoonSeparation
) -> tuple[Records, SunAndMoon]:
    opens_s, closes_s = calendar.spans.opens, calendar.spans.closes
    first = (opens_s // SLOT_S).astype(int)
    ticks_s = SLOT_S * ranges(first, (closes_s // SLOT_S).astype(int) - first + 1)
    edges_s = np.unique(np.concatenate([opens_s, closes_s, ticks_s, weather.time_s]))
    span = np.searchsorted(opens_s, edges_s[:-1], "right") - 1
    inside = (span >= 0) & (edges_s[:-1] < closes_s[span])
    start_s, end_s, span = edges_s[:-1][inside], edges_s[1:][inside], span[inside]
    night = ((start_s - calendar.noon_s) // DAY_S).astype(int)
    sun_and_moon = SunAndMoon.at(calendar.sky, (start_s + end_s) / 2)
    reach = np.sin(np.radians((end_s - start_s) / 2 / 239 + MOON_DRIFT_DEG))
    slots = records(
        len(start_s),
        SLOT,
        start_s=start_s - calendar.noon_s,
        end_s=end_s - calendar.noon_s,
        span_end_s=calendar.spans.closes[span] - calendar.noon_s,
        night=night,
        **moon_cosines(moon.faded_deg((1 + np.cos(np.radians(sun_and_moon.moon_phase_deg))) / 2)),
        moon=np.einsum("nji,nj->ni", to_date[night], sun_and_moon.moon),
        sun=np.einsum("nji,nj->ni", to_date[night], sun_and_moon.sun),
        moon_ever_up=sun_and_moon.moon_sin_altitude > -reach,
        moon_always_up=sun_and_moon.moon_sin_altitude > reach,
    )
    return slots, sun_and_moon


def place_labels(fields: Targets) -> Ints:
    """Equal for the rows of one field."""
    order, labels = np.lexsort((fields.ra_deg, fields.dec_deg)), np.zeros(len(fields), int)
    moved = (np.diff(fields.ra_deg[order]) != 0) | (np.diff(fields.dec_deg[order]) != 0)
    labels[order[1:]] = np.cumsum(moved)
    return labels
