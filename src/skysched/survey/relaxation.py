"""Prices from the survey's relaxation, in which slews are free and visits divisible.

A sample of the rows bids for a sample of the moments, and prices move until each row gets the
depth that it asks for. Every row is then priced against what those moments sold for. The work
grows with the rows, and not with the nights.
"""

from typing import NamedTuple

import numpy as np

from skysched.core.arrays import Floats, Ints, Records, records
from skysched.core.compiled import kernel, summing_kernel
from skysched.survey.model import NOTHING, Model
from skysched.survey.moments import may_visit, mount_may_reach, tau_in
from skysched.survey.prices import lower_to, no_prices, set_price, slope_at, worth
from skysched.survey.state import State
from skysched.survey.step import is_wanted, value_of, wanted_rows
from skysched.survey.view import along, fiducial_tau, lobes_at

_SMOOTHINGS = 0.4, 0.004  # A moment is shared among the bids this near the best, as prices settle.
_BIDDER = [("index", "i8"), ("share", "f8"), ("price", "f8"), ("forecast_s", "f8"), ("value", "f8")]


class Effort(NamedTuple):
    bidders: int
    moments: int
    rounds: int
    near: float  # A band is priced on the moments in which it bids this near the best.


class _Market(NamedTuple):
    bidders: Records
    added_s: Floats  # By bidder and moment: the depth that a visit would add.
    reward: Floats
    bids: Floats  # A second.
    best: Floats  # By moment.
    interest: Floats


def relax(model: Model, state: State, moments: Records, effort: Effort) -> Records:
    """Each row's price, if these moments stand for the time that the survey has."""
    prices, rows = no_prices(model), model.rows
    wanted = wanted_rows(model, state)
    if not len(wanted) or not len(moments):
        return prices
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
    _bid(model, state, market, effort.near)
    keen, band = np.full((len(model.paths), len(moments)), NOTHING), rows.band[bidders.index]
    for own in range(len(keen)):
        columns = np.flatnonzero(market.bids[band == own].any(axis=0))
        keen[own, : len(columns)] = columns
    _price_all(model, state, moments, prices, keen)
    return prices


def _sample_bidders(model: Model, state: State, wanted: Ints, count: int) -> Records:
    """Spread evenly over band, need and sky, with more of the rows that will take more time."""
    if len(wanted) <= count:
        return records(len(wanted), _BIDDER, index=wanted, share=1)
    slope, depth_s = (model.rows.weight * model.rows.per_scale)[wanted], state.rows.depth_s[wanted]
    size = np.minimum(slope / np.median(slope), 10) ** 2
    need = np.round(np.log2(slope)), depth_s > np.median(depth_s)
    order = np.lexsort((*need, model.rows.band[wanted]))
    ends = np.cumsum(size[order])
    place = np.searchsorted(ends, (np.arange(count) + 0.5) * ends[-1] / count)
    chosen, times = np.unique(order[place], return_counts=True)
    share = times * ends[-1] / count / size[chosen]
    return records(len(chosen), _BIDDER, index=wanted[chosen], share=share)


@kernel
def _fill_offers(model: Model, state: State, moments: Records, market: _Market) -> None:
    for bidder in range(len(market.bidders)):
        index = market.bidders[bidder].index
        row, own = model.rows[index], state.rows[index]
        for column, moment in enumerate(moments):
            tau = tau_in(model, row, moment)
            if tau >= row.least_tau and tau > 0 and mount_may_reach(model, row, moment):
                market.added_s[bidder, column] = row.open_s * tau
                deepened = value_of(model, row, own.depth_s + row.open_s * tau)
                market.reward[bidder, column] = deepened - own.value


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
    """Find each moment's best bid, and leave in `bids` each one's lead over the smoothed best.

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


@summing_kernel
def _adjust(model: Model, state: State, market: _Market, moment_s: float, smoothing: float) -> None:
    """A row that won less than it asked for raises its price, and so asks for less."""
    for place in range(len(market.bidders)):
        bidder = market.bidders[place]
        row, depth_s = model.rows[bidder.index], state.rows[bidder.index].depth_s
        ahead_s, won_s = max(bidder.forecast_s - depth_s, 1e-30), np.float32(0)
        for column in range(len(market.best)):
            share = market.bids[place, column] / market.interest[column]
            won_s += share * min(market.added_s[place, column], np.float32(ahead_s))
        met = won_s * moment_s / row.cycle_s / ahead_s
        price = bidder.price * np.exp(0.5 * smoothing * max(1 - met, -1.5))
        # Just under the curve's present slope, so that the row always asks for something.
        highest = 0.99999 * slope_at(model, row, depth_s + 1e-5 * row.open_s)
        set_price(model, bidder.index, bidder, min(price, highest))


@kernel
def _price_all(model: Model, state: State, moments: Records, prices: Records, keen: Ints) -> None:
    """Give each row the highest price at which it outbids no moment's rate.

    `keen` lists the moments in which each band is near the best bid, and ends with NOTHING.
    """
    for index, row in enumerate(model.rows):
        if not is_wanted(model, state, index):
            continue
        priced = prices[index]
        for column in keen[row.band]:
            if column == NOTHING:
                break
            moment = moments[column]
            height, cost = along(row, moment.zenith), moment.rate * row.cycle_s
            if height < row.sin_floor:
                continue
            lobes = lobes_at(model, row, moment.slot)
            tau = moment.weather_factor * fiducial_tau(model, row.band, moment.slot, height, lobes)
            outbids = worth(model, state, index, priced, tau) > cost * (1 + 1e-9) > 0
            if outbids and may_visit(model, row, moment, height):
                lower_to(model, state, index, priced, tau, cost)
