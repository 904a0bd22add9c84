"""What a field's future is worth, forecast each dusk from the market for the next few nights."""

import numpy as np

from skysched.core.arrays import Records
from skysched.core.compiled import kernel
from skysched.survey.cadence.constants import Constants
from skysched.survey.cadence.market import (
    Market,
    fill_offers,
    gap_on,
    gaps_of,
    look_ahead,
    new_market,
    periods_of,
    sample_fields,
    settle,
)
from skysched.survey.forecast import PRIOR_S
from skysched.survey.model import SLOT_S, Model
from skysched.survey.state import State

_SAMPLE = 300
_HORIZON = 3  # In cadences.
_ROUNDS = 15  # Of the market, in a cadence.


def advanced(model: Model, state: State, market: Market | None, constants: Constants) -> Market:
    """The market from tonight on. Last night's, if given, has most of it already."""
    clock, places = state.clock[0], np.flatnonzero(model.fields.epoch_worth > 0)
    tonight, cadence_d = int(model.slots[clock.slot].night), model.fields.cadence_d.max()
    nights = tonight + np.arange(int(_HORIZON * cadence_d) + 2)
    passed = tonight - int(market.first_night) if market else 0
    kept = len(nights) - passed if 0 < passed < len(nights) else 0
    usual = model._replace(
        weather_factor=np.array([model.usual_weather_factor]), seeing_arcsec=np.zeros(1)
    )
    first, stop = np.searchsorted(model.slots.night, [nights[kept], nights[-1] + 1])
    slots = np.arange(min(first, stop - 1), stop)
    periods = periods_of(usual, slots, nights[kept:], 0 * slots)
    if market is None or not kept:
        market = new_market(model, state, places, float(tonight), periods, constants.early)
        smoothings = np.geomspace(0.4, constants.smoothing, 30)
    else:
        periods.rate = market.periods[-1].rate
        market.offers[:, :kept] = market.offers[:, passed:]
        market.periods[:kept] = market.periods[passed:]
        market.periods[kept:], offers = periods, np.empty((len(places), *periods.shape), "f4")
        fill_offers(model, places, periods, offers)
        market.offers[:, kept:] = offers
        market = market._replace(first_night=float(tonight))
        smoothings = np.full(max(int(_ROUNDS / cadence_d), 1), constants.smoothing)

    seen = model.weather_factor[: clock.slot + 1] / model.usual_weather_factor
    prior = PRIOR_S / SLOT_S
    open_ = np.count_nonzero(seen) + prior
    market.nights.chance = open_ / (len(seen) + prior) * constants.caution
    market.nights.quality = (np.sqrt(seen).sum() + prior) / open_
    settle(
        model, state, market, sample_fields(model, places, _SAMPLE), smoothings, constants.supply
    )
    return market


@kernel
def fill_carry(
    model: Model, state: State, market: Market, smoothing: float, prospects: Records
) -> None:
    """By the market's fields: what an epoch tonight adds to the worth of the nights after."""
    for number, place in enumerate(market.places):
        look_ahead(model, market, number, smoothing, 1)
        gaps = gaps_of(model.fields[place])
        waiting = gap_on(state, place, gaps, market.first_night + 1)
        prospects[number].carry = market.values[0] - market.values[waiting]
