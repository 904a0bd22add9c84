"""What a policy is told before each block."""

import math

from skysched.core.arrays import Floats
from skysched.core.compiled import kernel
from skysched.sky.atmosphere import FIDUCIAL_FWHM_ARCSEC
from skysched.survey.cadence.market import Market
from skysched.survey.model import Model
from skysched.survey.state import State, night_at
from skysched.survey.view import along, zenith_and_drift
from skysched.telescope.mount import overhead_s

# Each is near 0 in a usual survey, and varies by about 1.
SITUATION = (
    "weather",
    "cloud",
    "moonlight",
    "night_left",
    "price_of_time",
    "backlog",
    "filter_change",
    "cadence",
    "visits_a_pass",
)


@kernel
def describe(model: Model, state: State, market: Market, out: Floats) -> None:
    clock, periods = state.clock[0], market.periods[0]
    tonight, factor = night_at(clock.time_s), model.weather_factor[clock.slot]
    sharpness = (FIDUCIAL_FWHM_ARCSEC / model.seeing_arcsec[clock.slot]) ** 2
    left_s = model.slots[clock.slot].span_end_s - clock.time_s
    zenith = zenith_and_drift(model, clock.slot, clock.time_s)[0]
    worth, epoch_s, cadence_d, due_s, rate = 0.0, 0.0, 0.0, 0.0, 0.0
    for place in market.places:
        field = model.fields[place]
        worth, epoch_s, cadence_d = (
            worth + field.epoch_worth,
            epoch_s + field.epoch_s,
            cadence_d + field.cadence_d,
        )
        if (
            along(field, zenith) > 0.7
            and tonight - state.fields[place].epoch_night >= field.cadence_d
        ):
            due_s += field.epoch_s
    for period in periods:
        rate += period.rate / len(periods)
    moonlight = 0.0
    for band in range(len(model.paths) * model.full_sky):
        moonlight += model.light[clock.slot, band, 1] / len(model.paths)
    values = (
        math.log(factor / model.usual_weather_factor) / 0.55 + 0.25,
        math.sqrt(max(math.log(sharpness / factor), 0.0)) / 0.35 - 0.6,
        math.log(1 + moonlight / 5) - 0.7,
        left_s / 9000 - 1.9,
        (rate * epoch_s / worth - 0.35) / 0.18,
        math.log((due_s + 600) / 10_000) / 0.6,
        (overhead_s(model.mount, 0.0, True) - 85) / 35,
        math.log(cadence_d / len(market.places) / 3) / 0.27,
        math.log(130 * len(market.places) / epoch_s) / 0.4,
    )
    for place in range(len(values)):
        out[place] = min(max(values[place], -3.0), 3.0)
