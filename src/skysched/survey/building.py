"""Building a survey's model."""

from functools import reduce
from operator import and_

import numpy as np

from skysched.arrays import Floats, Ints, Mask, Records, records
from skysched.sky import brightness
from skysched.sky.atmosphere import FIDUCIAL_FWHM_ARCSEC, airmass, simple_tau
from skysched.sky.brightness import Heavens
from skysched.sky.ephemeris import Pointing
from skysched.sky.weather import Weather
from skysched.survey.calendar import Calendar
from skysched.survey.model import (
    CELLS_A_DEG,
    FIELD,
    FIELDS_A_TILE,
    MOON_DRIFT_DEG,
    ROW,
    SLOT,
    TABLE_STEPS,
    Model,
)
from skysched.survey.objectives import Objective
from skysched.targets import Targets
from skysched.telescope.description import Telescope
from skysched.telescope.filters import bands_of
from skysched.telescope.limits import MOUNT_LIMITS, airmass_limit, moon_limit_deg
from skysched.telescope.mount import aims, filter_codes, mount_of, overhead_s, visit_s
from skysched.times import DAY_S


def survey_model(
    fields: Targets,
    telescope: Telescope,
    calendar: Calendar,
    weather: Weather,
    objective: Objective,
    curve: Records,
    full_sky: bool,
) -> Model:
    bands, band = bands_of(fields, telescope, full_sky)
    origin_s, sky = calendar.noon_s, calendar.sky
    places, rows = _rows(fields, telescope, objective, band, origin_s)
    to_date, velocity_c = sky.frame(origin_s + DAY_S * (np.arange(calendar.nights) + 0.5))
    slots, heavens = _slots(calendar, weather, to_date)

    sines = np.linspace(0, 1 + 1 / TABLE_STEPS, TABLE_STEPS + 2)
    if full_sky:
        paths = np.array([brightness.path(band, sines) for band in bands]).transpose(0, 2, 1)
        light = np.stack([np.stack(brightness.light(b, heavens), -1, dtype="f4") for b in bands], 1)
    else:
        plain = simple_tau(FIDUCIAL_FWHM_ARCSEC, airmass(np.minimum(sines, 1)))
        paths, light = np.tile(plain[:, None], (len(bands), 1, 3)), np.zeros((0, 0, 4), "f4")
    lobes = [brightness.aureole_lobe(2 * sines - 1), brightness.twilight_lobe(2 * sines - 1)]
    flat = np.flatnonzero(curve.slope[:-1] > 0)[-1] + 1
    active = rows[rows.weight > 0] if (rows.weight > 0).any() else rows
    return Model(
        places,
        rows,
        slots,
        weather.at(origin_s + (slots.start_s + slots.end_s) / 2).clarity,
        float(simple_tau(telescope.site.zenith_seeing_arcsec, 1.0)),
        light,
        np.ascontiguousarray(paths),
        np.stack(lobes, axis=-1),
        np.concatenate([to_date, velocity_c[:, None]], axis=1),
        *_mount_map(telescope),
        curve,
        float(curve.depth[flat]),
        mount_of(telescope),
        float(np.radians(sky.latitude_deg)),
        float(sky.meridian_rad(origin_s)),
        float(active.sin_floor.min()),
        float(np.median(active.cycle_s - active.visit_s / 2)),
        full_sky,
    )


def _rows(
    fields: Targets, telescope: Telescope, objective: Objective, band: Ints, origin_s: float
) -> tuple[Records, Records]:
    limits, mount = telescope.limits, mount_of(telescope)
    sines = np.linspace(1, np.sin(np.radians(3)), 20_000)
    floor_deg = np.fmax(fields.min_altitude_deg, limits.min_altitude_deg or 0)
    by_airmass = np.interp(
        airmass_limit(limits, fields.max_airmass), airmass(sines), sines, right=0
    )
    moon_deg = moon_limit_deg(limits, fields.min_moon_separation_deg)
    exposure_s = np.nan_to_num(fields.exposure_s, nan=1)
    length_s = visit_s(mount, exposure_s, fields.count)
    aim = aims(fields.ra_deg, fields.dec_deg, filter_codes(fields.filter))
    rows = records(
        len(fields),
        ROW,
        band=band,
        open_s=exposure_s * fields.count,
        visit_s=length_s,
        cycle_s=length_s + overhead_s(mount, 0.0, False),
        weight=objective.weight,
        per_scale=1 / objective.scale_s,
        least_tau=objective.least_tau,
        sin_floor=np.maximum(by_airmass, np.sin(np.radians(floor_deg))),
        cos_moon_safe=np.where(moon_deg > 0, np.cos(np.radians(moon_deg + MOON_DRIFT_DEG)), 2),
        cos_moon_least=np.cos(np.radians(np.maximum(moon_deg - MOON_DRIFT_DEG, 0))) + 1e-12,
        earliest_s=np.nan_to_num(fields.earliest_s - origin_s, nan=-np.inf),
        latest_s=np.nan_to_num(fields.latest_s - origin_s, nan=np.inf),
        min_gap_s=np.nan_to_num(fields.min_gap_s),
        target=np.arange(len(fields)),
        **{name: aim[name] for name in aim.dtype.names},
    )
    # Strips as high as a square tile, each swept in RA, to and fro.
    area_deg2 = 25 * len(
        np.unique(rows.dec_deg // 5 + 1j * (rows.ra_deg * np.cos(np.radians(rows.dec_deg)) // 5))
    )
    places = len(np.unique(rows.ra_deg + 1j * rows.dec_deg))
    strip = rows.dec_deg // np.sqrt(FIELDS_A_TILE * area_deg2 / places)
    rows = rows[np.lexsort((band, rows.dec_deg, rows.ra_deg * (-1) ** strip, strip))]
    moved = np.append(True, (np.diff(rows.ra_deg) != 0) | (np.diff(rows.dec_deg) != 0))
    rows.place, first = np.cumsum(moved) - 1, np.flatnonzero(moved)
    position = {axis: rows[axis][first] for axis in "xyz"}
    stop = np.append(first[1:], len(rows))
    return records(len(first), FIELD, **position, first_row=first, stop_row=stop), rows


def _slots(calendar: Calendar, weather: Weather, to_date: Floats) -> tuple[Records, Heavens]:
    start_s, end_s, span = calendar.slots(weather.time_s)
    night = ((start_s - calendar.noon_s) // DAY_S).astype(int)
    heavens = Heavens.at(calendar.sky, (start_s + end_s) / 2)
    reach = np.sin(np.radians((end_s - start_s) / 2 / 239 + MOON_DRIFT_DEG))
    slots = records(
        len(start_s),
        SLOT,
        start_s=start_s - calendar.noon_s,
        end_s=end_s - calendar.noon_s,
        span_end_s=calendar.spans.closes[span] - calendar.noon_s,
        night=night,
        moon=np.einsum("nji,nj->ni", to_date[night], heavens.moon),
        sun=np.einsum("nji,nj->ni", to_date[night], heavens.sun),
        moon_ever_up=heavens.moon_sin_altitude > -reach,
        moon_always_up=heavens.moon_sin_altitude > reach,
    )
    return slots, heavens


def _mount_map(telescope: Telescope) -> tuple[Ints, Mask]:
    turn = 360 * CELLS_A_DEG
    dec_rad = np.radians(np.linspace(-90, 90, turn // 2 + 1))[:, None]
    corners = Pointing(telescope.site.latitude_deg, np.arange(turn) * (2 * np.pi / turn), dec_rad)
    holds = reduce(and_, (limit(telescope.limits, corners) for limit in MOUNT_LIMITS.values()))
    sure = holds[1:] & holds[:-1]
    sure = np.tile(sure & np.roll(sure, -1, axis=1), 2)
    cell = np.arange(2 * turn, dtype=np.int16)
    blocked_at = np.minimum.accumulate(np.where(sure, 4 * turn, cell)[:, ::-1], axis=1)[:, ::-1]
    # A slot's half is three cells of hour angle.
    near = np.logical_or.reduce([np.roll(holds[1:] | holds[:-1], n, axis=1) for n in range(-4, 4)])
    return np.ascontiguousarray((blocked_at - cell)[:, :turn]), near
