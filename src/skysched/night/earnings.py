"""What a visit earns, by when it starts."""

from typing import NamedTuple, Self

import numpy as np

from skysched.core.arrays import Floats, Ints, Mask
from skysched.core.errors import InputError
from skysched.core.units import Measure, in_unit
from skysched.core.windows import even_grid
from skysched.model.requests import Requests
from skysched.model.ties import shares_of
from skysched.night.durations import Durations, shortest_of, start_pieces
from skysched.night.model import CURVE_STEP_S, between_steps
from skysched.sky.atmosphere import FIDUCIAL_FWHM_ARCSEC, simple_tau, transmission
from skysched.sky.brightness import Band, light, path
from skysched.sky.weather import steady_factor
from skysched.telescope.description import Telescope
from skysched.telescope.mount import Mount, overhead_s, turn_s

OBJECTIVES = "signal", "priority"

_TYPICAL_SLEW_DEG = 10.0
_EVEN_MAG = 20.8  # In r, a source that is as bright as the dark sky under 0.9″ seeing.
_DARK_TIME_PRICE = 0.1
_TIE_BREAK = 1e-7


class Conditions(NamedTuple):
    seeing_arcsec: float
    cloud_mag: float

    @classmethod
    def at(cls, telescope: Telescope, seeing: Measure = None, cloud: Measure = 0.0) -> Self:
        """By default, a clear sky and the site's median seeing."""
        seeing = telescope.site.zenith_seeing_arcsec if seeing is None else seeing
        return cls(in_unit("seeing_arcsec", seeing), in_unit("cloud_mag", cloud))


def source_tau(
    requests: Requests, conditions: Conditions, row: Ints, time_s: Floats
) -> tuple[Floats, Floats]:
    """τ with the source's own noise, by row and time; and likewise under a dark, clear sky."""
    median_arcsec, mag = requests.telescope.site.zenith_seeing_arcsec, requests.targets.mag
    now, best = np.empty((2, len(row), len(time_s)))
    for index, band in enumerate(requests.bands):
        own = np.flatnonzero(requests.band[row] == index)
        for some in np.array_split(own, len(own) // 512 + 1):
            view = requests.view(row[some, None], time_s)
            signal = simple_tau(FIDUCIAL_FWHM_ARCSEC, view.airmass)
            sky = dark = passed = np.ones(1)
            if requests.full_sky:
                signal, airglow, _ = path(band, view.sin_altitude)
                sky, dark = (
                    signal / np.maximum(view.tau_in(band), 1e-300),
                    airglow * light(band, view.sun_and_moon)[0],
                )
                passed = transmission(band.extinction_mag * (view.airmass - 1))
            even_mag = (
                _EVEN_MAG
                + band.dark_sky_mag
                - Band().dark_sky_mag
                - 5 * np.log10(median_arcsec / FIDUCIAL_FWHM_ARCSEC)
            )
            share = np.nan_to_num(1 / (1 + 10 ** (0.4 * (mag[row[some], None] - even_mag))))
            blur, clear = (
                (conditions.seeing_arcsec / median_arcsec) ** 2,
                transmission(conditions.cloud_mag),
            )
            signal = signal * steady_factor(median_arcsec, 0.0)
            now[some] = (
                signal * clear**2 / (share * passed * clear + (1 - share) * sky * blur + 1e-300)
            )
            best[some] = signal / (share * passed + (1 - share) * dark * min(blur, 1) + 1e-300)
    return now, best


class Earnings(NamedTuple):
    """By row. Unless `timed`, a visit earns `most`, and the curves only break ties."""

    most: Floats
    curves: Floats  # By start, at steps of `CURVE_STEP_S`.
    timed: bool
    best_tau: Floats  # Against which quality is measured.

    def of(self, row: Ints, start_s: Floats) -> Floats:
        return (
            between_steps(self.curves, row, start_s / CURVE_STEP_S)
            if self.timed
            else self.most[row]
        )


def earnings_of(
    requests: Requests,
    conditions: Conditions,
    durations: Durations,
    held: Mask,
    objective: str,
    step_s: float = CURVE_STEP_S,
    since_s: float = np.inf,
) -> Earnings:
    """`held` marks the rows whose exposures change to hold their signal-to-noise.

    A night that is under way `since_s` is still judged as a whole, so its plan keeps its worth.
    """
    if objective not in OBJECTIVES:
        raise InputError(f"The objective is {objective!r}. Give signal or priority.")
    targets, calendar, mount = requests.targets, requests.calendar, requests.mount
    rows, start_s = (
        np.arange(len(targets)),
        step_s * np.arange((calendar.end_s - calendar.start_s) // step_s + 3),
    )
    weight = (
        np.maximum(targets.priority, 0)
        * (targets.calibrator_for == "")
        * (targets.companion_of == "")
    )
    length_s = np.repeat(
        durations.at(rows, np.full(len(rows), calendar.start_s))[:, None], len(start_s), axis=1
    )
    length_s[held] = durations.at(
        np.repeat(rows[held], len(start_s)), np.tile(calendar.start_s + start_s, held.sum())
    ).reshape(-1, len(start_s))
    tau, ideal = source_tau(requests, conditions, rows, calendar.start_s + start_s)
    tau = _along(tau, length_s / step_s)
    if objective == "priority":
        return Earnings(
            weight * shares_of(targets), weight[:, None] * tau, False, ideal.max(axis=1)
        )

    near = calendar.spans.opens[:, None] - step_s < calendar.start_s + start_s
    near &= calendar.start_s + start_s < calendar.spans.closes[:, None] + step_s
    best_tau = np.maximum(ideal[:, near.any(axis=0)].max(axis=1), 1e-300)
    if since_s < calendar.start_s:
        past_s = even_grid(since_s, calendar.start_s, 3 * step_s)
        best_tau = np.maximum(
            best_tau, source_tau(requests, conditions, rows, past_s)[1].max(axis=1)
        )
    quality = np.sqrt(tau / best_tau[:, None])
    if len(np.unique(weight[weight > 0])) > 1:
        shortest_s = length_s[:, 0].copy()
        if held.any():
            row, pieces = start_pieces(durations, requests.windows, calendar.start_s)
            shortest_s[row] = np.inf
            np.minimum.at(shortest_s, row, shortest_of(pieces))
        most = weight * (shortest_s + requests.acquisition_s + typical_transition_s(mount)) / 3600
    else:
        most = (weight > 0) * shares_of(targets)
    # A row that can use twilight should, and leave the dark to those that cannot.
    dark_deg = requests.telescope.limits.max_sun_altitude_deg
    if not (hardy := targets.max_sun_altitude_deg > dark_deg)[weight > 0].all():
        sun_deg = calendar.sky.sun_altitude_deg(calendar.start_s + start_s + length_s[hardy] / 2)
        quality[hardy] *= 1 - _DARK_TIME_PRICE * np.clip((dark_deg - sun_deg) / 2 + 1, 0, 1)
    quality[held] *= length_s[held].min(axis=1, keepdims=True) / np.maximum(length_s[held], 1e-9)
    if timed := not held[weight > 0].all():
        quality[held] = 1 + _TIE_BREAK * (quality[held] - 1)
    return Earnings(most, most[:, None] * quality, timed, best_tau)


def typical_transition_s(mount: Mount) -> float:
    return float(overhead_s(mount, turn_s(mount, _TYPICAL_SLEW_DEG, _TYPICAL_SLEW_DEG), False))


def _along(tau: Floats, steps: Floats) -> Floats:
    """The mean over a visit of so many steps from each start."""
    total = np.cumsum(tau, axis=1) - (tau + tau[:, :1]) / 2
    row, first = np.arange(len(tau))[:, None], np.arange(tau.shape[1])
    steps = np.minimum(steps, tau.shape[1] - 1 - first)
    long = (between_steps(total, row, first + steps) - total) / np.maximum(steps, 1)
    return np.where(steps > 1, np.maximum(long, 0), between_steps(tau, row, first + steps / 2))
