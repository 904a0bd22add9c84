"""The price of time, from a relaxation in which each field keeps its own cadence.

Each night is cut into periods, and each period has a rate a second. At those rates a field
chooses its nights by dynamic programming over the gap since its last epoch. Rates then move until
the fields ask for the time that there is. Choices are smoothed, so that demand is continuous.
"""

from typing import NamedTuple

import numpy as np

from skysched.core.arrays import Floats, Ints, Record, Records, records
from skysched.core.compiled import inlined, kernel, subroutine
from skysched.model.programmes import BEYOND_SHARE
from skysched.survey.cadence.epochs import earning, timeliness
from skysched.survey.model import Model
from skysched.survey.moments import moments_at, tau_in
from skysched.survey.state import State
from skysched.survey.view import along

PERIODS = 16  # In a night.
_STEP = 0.4
_NIGHT = [
    ("chance", "f8"),  # That it can be used.
    ("quality", "f8"),  # A factor on its offers.
    # For the field in hand: its mean offer, the cost of that time, and its choice of periods.
    ("offer", "f8"),
    ("cost", "f8"),
    ("choice", "f4", PERIODS),
]


class Market(NamedTuple):
    first_night: float
    places: Ints
    offers: Floats  # By those fields, night and period: what an epoch on cadence would earn.
    periods: Records  # Moments, by night and period.
    nights: Records
    programme_rates: Floats  # What a second of its share costs each programme.
    early: float  # A factor on epochs that come before their time.
    takes: Floats  # For the field in hand, by night and gap: the chance of an epoch.
    values: Floats  # And by gap: what its future is worth.


def periods_of(model: Model, slots: Ints, nights: Ints, like: Ints) -> Records:
    """These nights' slots, in runs of equal number. A run with no slot has no length."""
    night = model.slots.night[slots]
    firsts, stops = np.searchsorted(night, nights), np.searchsorted(night, nights, "right")
    edges = np.linspace(firsts, stops, PERIODS + 1, axis=1).round().astype(int)
    middle = np.minimum((edges[:, 1:] + edges[:, :-1]) // 2, len(slots) - 1).ravel()
    start_s, end_s = model.slots.start_s[slots], model.slots.end_s[slots]
    length_s = np.diff(np.append(0, np.cumsum(end_s - start_s))[edges]).ravel()
    time_s = (start_s[middle] + end_s[middle]) / 2
    periods = moments_at(
        model, slots[middle], time_s, like[middle], length_s=length_s, reach_s=length_s / 2
    )
    return periods.reshape(-1, PERIODS)


def new_market(
    model: Model, state: State, places: Ints, first_night: float, periods: Records, early: float
) -> Market:
    gaps = int(2 * model.fields.cadence_d.max()) + 1
    offers = np.empty((len(places), *periods.shape), "f4")
    fill_offers(model, places, periods, offers)
    nights = records(len(periods), _NIGHT, chance=1, quality=1)
    scratch = np.zeros((len(periods), gaps)), np.zeros(gaps)
    return Market(
        first_night,
        places,
        offers,
        periods,
        nights,
        np.zeros(len(state.programmes)),
        early,
        *scratch,
    )


def sample_fields(model: Model, places: Ints, count: int) -> tuple[Ints, Floats]:
    """Some of the places, with all that are sequences; and how many each stands for."""
    sequence = model.fields.sequence[places]
    pairs = np.flatnonzero(~sequence)
    spread = np.unique(
        (np.arange(min(count, len(pairs))) + 0.5) * len(pairs) // min(count, len(pairs) or 1)
    )
    some = np.append(np.flatnonzero(sequence), pairs[spread.astype(int)])
    return some, np.where(sequence[some], 1, len(pairs) / (len(spread) or 1))


def settle(
    model: Model,
    state: State,
    market: Market,
    sample: tuple[Ints, Floats],
    smoothings: Floats,
    supply: float = 1.0,
    price_shares: bool = False,
) -> None:
    """Move the rates once for each smoothing. `supply` is a factor on the time for sale."""
    periods, fields = market.periods.view(np.ndarray), model.fields[market.places[sample[0]]]
    typical = np.median(fields.epoch_worth / fields.epoch_s)
    supply_s = supply * periods["length_s"] * market.nights.chance[:, None] + 1e-9
    left_s = np.maximum(state.programmes.allotted_s - state.programmes.spent_s, 1.0)
    for smoothing in smoothings:
        demand_s, spent_s = np.zeros(periods.shape), np.zeros(len(left_s))
        _fill_demand(model, state, market, *sample, smoothing, demand_s, spent_s)
        _adjust(periods["rate"], demand_s / supply_s, typical, smoothing)
        if price_shares:  # A planner keeps to shares by pacing, and only the bound by price.
            _adjust(market.programme_rates, spent_s / left_s, typical, smoothing)


def _adjust(rates: Floats, load: Floats, typical: float, smoothing: float) -> None:
    step = _STEP * smoothing * np.maximum(rates, typical)
    np.maximum(rates + step * np.minimum(load - 1, 2), 0, out=rates)


@kernel
def fill_offers(model: Model, places: Ints, periods: Records, out: Floats) -> None:
    for number, place in enumerate(places):
        field = model.fields[place]
        for night in range(len(periods)):
            for period in range(PERIODS):
                moment = periods[night, period]
                up = moment.length_s > 0 and along(field, moment.zenith) > model.lowest_sin_altitude
                out[number, night, period] = _offer(model, field, moment) if up else 0.0


@inlined
def _offer(model: Model, field: Record, moment: Record) -> float:
    best, second, total, least = 0.0, 0.0, 0.0, np.inf
    for index in range(field.first_row, field.stop_row):
        earned = earning(model.rows[index], tau_in(model, model.rows[index], moment))
        best, second = max(best, earned), max(second, min(best, earned))
        total, least = total + earned, min(least, earned)
    return total * (least > 0) if field.sequence else (best + second) * (second > 0)


@inlined
def gaps_of(field: Record) -> int:
    """The gaps that a field tells apart, from 1 night. The last is any that has lapsed."""
    return int(2 * field.cadence_d) + 1


@inlined
def gap_on(state: State, place: int, gaps: int, night: float) -> int:
    """Its index. A field that has had tonight's epoch is taken to have had it last night."""
    return int(min(max(night - state.fields[place].epoch_night, 1), gaps)) - 1


@inlined
def keenness(gap_d: float, cadence_d: float, early: float) -> float:
    return timeliness(gap_d, cadence_d) * (early if gap_d < cadence_d else 1.0)


@inlined
def _choose_periods(market: Market, number: int, night: int, epoch_s: float, width: float) -> None:
    """Share a night's epoch among the periods that are within `width` of the best."""
    own, offers, periods = market.nights[night], market.offers[number, night], market.periods[night]
    best = -np.inf
    for period in range(PERIODS):
        own.choice[period] = own.quality * offers[period] - periods[period].rate * epoch_s
        if offers[period] > 0:
            best = max(best, own.choice[period])
    own.offer, own.cost, total = 0.0, 0.0, 0.0
    if best == -np.inf:
        return
    for period in range(PERIODS):
        own.choice[period] = max(own.choice[period] - best + width, 0.0) * (offers[period] > 0)
        total += own.choice[period]
    for period in range(PERIODS):
        own.choice[period] /= total
        own.offer += own.choice[period] * own.quality * offers[period]
        own.cost += own.choice[period] * periods[period].rate * epoch_s


@subroutine
def look_ahead(model: Model, market: Market, number: int, smoothing: float, first: int) -> None:
    """Fill `values` for the start of the night `first`, and `takes` from then on."""
    field, values = model.fields[market.places[number]], market.values
    gaps, width = gaps_of(field), smoothing * field.epoch_worth
    share_cost = market.programme_rates[field.programme] * field.epoch_s
    for gap in range(gaps):
        values[gap] = 0.0
    for night in range(len(market.nights) - 1, first - 1, -1):
        _choose_periods(market, number, night, field.epoch_s, width)
        own, after_epoch = market.nights[night], values[0]
        chance = own.chance * (own.offer > 0)
        for gap in range(gaps):
            waiting = values[min(gap + 1, gaps - 1)]
            earned = own.offer * keenness(gap + 1, field.cadence_d, market.early)
            lead = (
                max(earned - share_cost, BEYOND_SHARE * earned) - own.cost + after_epoch - waiting
            )
            take = min(max(0.5 + 0.5 * lead / width, 0.0), 1.0)
            market.takes[night, gap] = chance * take
            values[gap] = waiting + chance * take * lead


@kernel
def _fill_demand(
    model: Model,
    state: State,
    market: Market,
    sample: Ints,
    stands_for: Floats,
    smoothing: float,
    demand_s: Floats,
    spent_s: Floats,
) -> None:
    odds = market.values  # Of each gap, night by night. The values are no longer needed.
    for entry, number in enumerate(sample):
        look_ahead(model, market, number, smoothing, 0)
        field = model.fields[market.places[number]]
        gaps, time_s = gaps_of(field), stands_for[entry] * field.epoch_s
        for gap in range(gaps):
            odds[gap] = gap == gap_on(state, market.places[number], gaps, market.first_night)
        share_cost = market.programme_rates[field.programme] * field.epoch_s
        for night in range(len(market.nights)):
            own, taken, lapsed = market.nights[night], 0.0, 0.0
            for gap in range(gaps - 1, -1, -1):
                taken += odds[gap] * market.takes[night, gap]
                waits = odds[gap] * (1 - market.takes[night, gap])
                if gap == gaps - 1:
                    lapsed = waits
                else:
                    odds[gap + 1] = waits
            odds[0] = taken
            odds[gaps - 1] += lapsed
            if taken > 0:
                spent_s[field.programme] += (
                    taken * time_s * (share_cost < (1 - BEYOND_SHARE) * own.offer)
                )
                for period in range(PERIODS):
                    demand_s[night, period] += taken * time_s * own.choice[period]
