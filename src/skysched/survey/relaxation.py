"""Prices from the survey's relaxation, in which slews are free and visits divisible.

A sample of the rows bids for a sample of the moments, and prices move until each row gets the
depth that it asks for. Every row is then priced against what those moments sold for. The work
grows with the rows, and not with the nights.
"""

from typing import NamedTuple

import numpy as np

from skysched.core.arrays import Floats, Ints, Records, records
from skysched.core.compiled import kernel
from skysched.survey.model import Model
from skysched.survey.moments import may_visit, sample_moments
from skysched.survey.prices import lower_to, no_prices, set_price, slope_at, worth
from skysched.survey.step import State, is_wanted, value_of
from skysched.survey.view import along, fiducial_tau, lobes_at, zenith_and_drift

_SMOOTHINGS = 0.4, 0.004  # A moment is shared among the bids this near the best, as prices settle.
_BIDDER = [("index", "i8"), ("share", "f8"), ("price", "f8"), ("forecast_s", "f8"), ("value", "f8")]


class Effort(NamedTuple):
    bidders: int
    moments: int
    rounds: int


class _Market(NamedTuple):
    bidders: Records
    added_s: Floats  # By bidder and moment: the depth that a visit would add.
    reward: Floats
    bids: Floats  # A second.
    best: Floats  # By moment.
    interest: Floats


def relax(
    model: Model, state: State, slots: Ints, weather_factor: Floats, effort: Effort
) -> Records:
    """Each row's price, if the survey has these slots with this weather."""
    prices, rows = no_prices(model), model.rows
    wanted = np.flatnonzero(
        (rows.weight > 0) & (state.rows.depth_s * rows.per_scale < model.saturation)
    )
    if not len(wanted) or not len(slots):
        return prices
    moments = sample_moments(model, slots, weather_factor, effort.moments)
    bidders = _sample_bidders(model, state, wanted, effort.bidders)
    table, row = np.zeros((3, len(bidders), len(moments)), "f4"), np.zeros((2, len(moments)), "f4")
    market = _Market(bidders, *table, *row)
    _fill_offers(model, state, moments, market)
    share_s = effort.moments * moments[0].length_s / bidders.share.sum()
    _open_bidding(model, state, bidders, share_s)
    for smoothing in np.geomspace(*_SMOOTHINGS, effort.rounds):
        _bid(model, state, market, smoothing)
        _adjust(model, state, market, moments[0].length_s, smoothing)
    moments.rate = market.best
    _price_all(model, state, moments, prices, np.empty(len(model.paths)))
    return prices


def _sample_bidders(model: Model, state: State, wanted: Ints, count: int) -> Records:
    """Spread evenly over band, need and sky, with more of the rows that will take more time."""
    if len(wanted) <= count:
        return records(len(wanted), _BIDDER, index=wanted, share=1)
    rows, depth_s = model.rows[wanted], state.rows.depth_s[wanted]
    slope = rows.weight * rows.per_scale
    size = np.minimum(slope / np.median(slope), 10) ** 2
    need = np.round(np.log2(slope)), depth_s > np.median(depth_s)
    order = np.lexsort((*need, rows.band))
    ends = np.cumsum(size[order])
    place = np.searchsorted(ends, (np.arange(count) + 0.5) * ends[-1] / count)
    chosen, times = np.unique(order[place], return_counts=True)
    share = times * ends[-1] / count / size[chosen]
    return records(len(chosen), _BIDDER, index=wanted[chosen], share=share)


@kernel
def _fill_offers(model: Model, state: State, moments: Records, market: _Market) -> None:
    for column in range(len(moments)):
        moment = moments[column]
        zenith = zenith_and_drift(model, moment.slot, moment.time_s)[0]
        for bidder in range(len(market.bidders)):
            index = market.bidders[bidder].index
            row, own = model.rows[index], state.rows[index]
            height = along(row, zenith)
            if may_visit(model, row, moment, height):
                lobes = lobes_at(model, row, moment.slot)
                tau = moment.weather_factor * fiducial_tau(
                    model, row.band, moment.slot, height, lobes
                )
                added_s = row.open_s * tau * (tau >= row.least_tau)
                market.added_s[bidder, column] = added_s
                market.reward[bidder, column] = (
                    value_of(model, row, own.depth_s + added_s) - own.value
                )


@kernel
def _open_bidding(model: Model, state: State, bidders: Records, share_s: float) -> None:
    for bidder in bidders:
        row, depth_s = model.rows[bidder.index], state.rows[bidder.index].depth_s
        likely_s = max(
            min(depth_s + 0.4 * share_s, 0.5 * model.saturation / row.per_scale), depth_s
        )
        set_price(model, bidder.index, bidder, 0.7 * slope_at(model, row, likely_s))


@kernel
def _bid(model: Model, state: State, market: _Market, smoothing: float) -> None:
    """Find each moment's best bid, and leave in `bids` each one's lead over the blurred best.

    This is `prices.worth` on tables, in single precision so that it runs as vectors.
    """
    bidders, added_s, reward, bids, best, interest = market
    for column in range(len(best)):
        best[column], interest[column] = 0.0, 1e-30
    for place in range(len(bidders)):
        bidder = bidders[place]
        own, per_s = state.rows[bidder.index], np.float32(1 / model.rows[bidder.index].cycle_s)
        ahead_s, price = np.float32(bidder.forecast_s - own.depth_s), np.float32(bidder.price)
        kept = np.float32(
            bidder.value - own.value - bidder.price * (bidder.forecast_s - own.depth_s)
        )
        for column in range(len(best)):
            added, beyond = added_s[place, column], reward[place, column] - kept
            bids[place, column] = (price * added if added <= ahead_s else beyond) * per_s
            best[column] = max(best[column], bids[place, column])
    floor, zero = np.float32(1 - smoothing), np.float32(0)
    for place in range(len(bidders)):
        share = np.float32(bidders[place].share)
        for column in range(len(best)):
            bids[place, column] = max(bids[place, column] - floor * best[column], zero)
            interest[column] += share * bids[place, column]


@kernel
def _adjust(model: Model, state: State, market: _Market, moment_s: float, smoothing: float) -> None:
    """A row that won less than it asked for raises its price, and so asks for less."""
    for place in range(len(market.bidders)):
        bidder = market.bidders[place]
        row, depth_s = model.rows[bidder.index], state.rows[bidder.index].depth_s
        ahead_s, won_s = max(bidder.forecast_s - depth_s, 1e-30), 0.0
        for column in range(len(market.best)):
            if market.bids[place, column] > 0:
                share = market.bids[place, column] / market.interest[column]
                won_s += (
                    share * moment_s / row.cycle_s * min(market.added_s[place, column], ahead_s)
                )
        price = bidder.price * np.exp(0.5 * smoothing * max(1 - won_s / ahead_s, -1.5))
        # Just under the curve's present slope, so that the row always asks for something.
        highest = 0.99999 * slope_at(model, row, depth_s + 1e-5 * row.open_s)
        set_price(model, bidder.index, bidder, min(price, highest))


@kernel
def _price_all(
    model: Model, state: State, moments: Records, prices: Records, zenith_tau: Floats
) -> None:
    """Give each row the highest price at which it outbids no moment's rate."""
    for moment in moments:
        zenith = zenith_and_drift(model, moment.slot, moment.time_s)[0]
        for band in range(len(zenith_tau)):
            zenith_tau[band] = moment.weather_factor * fiducial_tau(
                model, band, moment.slot, 1.0, (0.0, 0.0, 0.0)
            )
        for field in model.fields:
            height = along(field, zenith)
            if height < model.lowest_sin_altitude:
                continue
            for index in range(field.first_row, field.stop_row):
                row = model.rows[index]
                cost = moment.rate * row.cycle_s
                # τ falls faster than the sine of altitude, which rules most rows out cheaply.
                if worth(model, state, index, prices[index], zenith_tau[row.band] * height) <= cost:
                    continue
                lobes = lobes_at(model, field, moment.slot)
                tau = moment.weather_factor * fiducial_tau(
                    model, row.band, moment.slot, height, lobes
                )
                if (
                    worth(model, state, index, prices[index], tau) > cost * (1 + 1e-9) > 0
                    and is_wanted(model, state, index)
                    and may_visit(model, row, moment, height)
                ):
                    lower_to(model, state, index, prices[index], tau, cost)
