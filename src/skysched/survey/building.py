"""Building a survey's model."""

from typing import NamedTuple

import numpy as np

from skysched.core.arrays import Columns, Floats, Ints, Records, first_alike, ranges, records
from skysched.core.times import DAY_S
from skysched.model.calendar import Calendar
from skysched.model.limits import MoonSeparation
from skysched.model.requests import Requests
from skysched.model.targets import Targets
from skysched.sky import brightness
from skysched.sky.atmosphere import FIDUCIAL_FWHM_ARCSEC, airmass, simple_tau
from skysched.sky.brightness import SunAndMoon
from skysched.sky.weather import Weather
from skysched.survey.cadence.requirements import Cadence, set_epochs
from skysched.survey.limits import compiled_limits, moon_cosines
from skysched.survey.model import (
    FIELD,
    FIELDS_A_TILE,
    MOON_DRIFT_DEG,
    NOTHING,
    ROW,
    SLOT,
    SLOT_S,
    TABLE_STEPS,
    UNLIMITED,
    Model,
)
from skysched.survey.objectives import Objective
from skysched.survey.tilings import Tilings
from skysched.telescope.mount import aims, filter_codes, overhead_s, visit_s


class Requirements(NamedTuple):
    """What a survey asks of its rows, beyond their limits."""

    objective: Objective
    least_tau: Floats  # An exposure under it counts for nothing.
    max_seeing_arcsec: Floats  # Nor does one over this.
    tilings: Tilings
    cadence: Cadence | None


def survey_model(
    requests: Requests, weather: Weather, asked: Requirements, curve: Records
) -> Model:
    bands, calendar, full_sky = requests.bands, requests.calendar, requests.full_sky
    limits = compiled_limits(requests)
    origin_s, sky = calendar.noon_s, calendar.sky
    places, rows = _rows(requests, asked, limits.by_row)
    if asked.cadence:
        set_epochs(asked.cadence, requests.targets.group != "", requests.mount, places, rows)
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
    usual = float(simple_tau(calendar.site.zenith_seeing_arcsec, 1.0))
    rows.per_best_tau = 1 / (usual * _best_tau(paths, rows, sky.latitude_deg, full_sky))
    met = weather.at(origin_s + (slots.start_s + slots.end_s) / 2)
    most_changes = requests.telescope.limits.max_filter_changes
    lobes = [brightness.aureole_lobe(2 * sines - 1), brightness.twilight_lobe(2 * sines - 1)]
    flat = np.flatnonzero(curve.slope[:-1] > 0)[-1] + 1
    active = rows[rows.weight > 0] if (rows.weight > 0).any() else rows
    return Model(
        places,
        rows,
        limits.windows_s,
        slots,
        met.factor,
        met.zenith_seeing_arcsec,
        usual,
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
        limits.free_sin_altitude,
        float(np.median(active.cycle_s - active.visit_s / 2)),
        full_sky,
        UNLIMITED if most_changes is None else most_changes,
        asked.objective.name == "complete",
        asked.cadence is not None,
        *(asked.cadence.pair_gap_s if asked.cadence else (0.0, 0.0)),
    )


def _best_tau(paths: Floats, rows: Records, latitude_deg: float, full_sky: bool) -> Floats:
    """On the meridian, at midnight, with no Moon."""
    sine = np.cos(np.radians(rows.dec_deg - latitude_deg)).clip(0)
    signal, airglow, _ = paths[rows.band, (sine * TABLE_STEPS).round().astype(int)].T
    best: Floats = signal / airglow**full_sky
    return best


def _rows(requests: Requests, asked: Requirements, limits: Columns) -> tuple[Records, Records]:
    fields, mount, objective = requests.targets, requests.mount, asked.objective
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
        least_tau=asked.least_tau,
        max_seeing_arcsec=np.nan_to_num(asked.max_seeing_arcsec, nan=np.inf),
        single=objective.single,
        whole=objective.whole,
        whole_worth=objective.whole_worth,
        series=asked.tilings.lead,
        previous=asked.tilings.previous,
        following=NOTHING,
        place=place_labels(fields),
        **limits,
        min_gap_s=np.nan_to_num(fields.min_gap_s),
        target=np.arange(len(fields)),
        **{name: aim[name] for name in aim.dtype.names},
    )
    rows = rows[_across_the_sky(rows, np.where(fields.group == "", rows.band, rows.target))]
    row_of = np.append(np.argsort(rows.target), NOTHING)
    for link in ("whole", "series", "previous"):
        rows[link] = row_of[rows[link]]
    moved = np.diff(rows.place, prepend=-1) != 0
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
        **moon_cosines(moon.faded_deg(sun_and_moon.moon_illumination)),
        moon=np.einsum("nji,nj->ni", to_date[night], sun_and_moon.moon),
        sun=np.einsum("nji,nj->ni", to_date[night], sun_and_moon.sun),
        moon_ever_up=sun_and_moon.moon_sin_altitude > -reach,
        moon_always_up=sun_and_moon.moon_sin_altitude > reach,
    )
    return slots, sun_and_moon


def _across_the_sky(rows: Records, within_field: Ints) -> Ints:
    """An order of strips as high as a square tile, each swept in RA, to and fro."""
    ra_deg, dec_deg = rows.ra_deg[rows.place], rows.dec_deg[rows.place]
    cells = dec_deg // 5 * 100 + ra_deg * np.cos(np.radians(dec_deg)) // 5
    area_deg2, places = 25 * len(np.unique(cells)), len(np.unique(rows.place))
    strip = dec_deg // np.sqrt(FIELDS_A_TILE * area_deg2 / places)
    return np.lexsort((within_field, rows.place, dec_deg, ra_deg * (-1) ** strip, strip))


def place_labels(fields: Targets) -> Ints:
    """Each row's field, as its first row: one programme's rows at one position, or one group."""
    keys = zip(fields.ra_deg.tolist(), fields.dec_deg.tolist(), fields.programme, strict=True)
    return first_alike(group or key for group, key in zip(fields.group, keys, strict=True))
