"""A row's price for depth, and the worth of a visit at that price.

A row that can buy effective seconds later at some price will buy until its curve is that steep:
that depth is its forecast. Up to the forecast, a visit only saves the row the price. Beyond it,
a visit earns what the curve gives. Since this worth is concave in the depth added, a row's
visits never earn more than their worths and the row's surplus, whatever the price.
"""

from skysched.core.arrays import Record, Records, records
from skysched.core.compiled import inlined, kernel, subroutine
from skysched.survey.model import Model
from skysched.survey.objectives import knot_below
from skysched.survey.state import State
from skysched.survey.step import value_of

_PRICE = [("price", "f8"), ("forecast_s", "f8"), ("value", "f8"), ("least_tau", "f8")]


def no_prices(model: Model) -> Records:
    """With nothing forecast, the worth of a visit is its reward."""
    return records(len(model.rows), _PRICE)


@inlined
def worth(model: Model, state: State, index: int, priced: Record, tau: float) -> float:
    row, own = model.rows[index], state.rows[index]
    if tau < max(row.least_tau, priced.least_tau):
        return 0.0
    added_s, ahead_s = tau * row.open_s, priced.forecast_s - own.depth_s
    if added_s <= ahead_s:
        return float(priced.price * added_s)
    beyond = value_of(model, row, own.depth_s + added_s) - max(own.value, priced.value)
    return float(priced.price * max(ahead_s, 0.0) + beyond)


@inlined
def slope_at(model: Model, row: Record, depth_s: float) -> float:
    return float(
        row.weight * row.per_scale * model.curve[knot_below(depth_s * row.per_scale)].slope
    )


@inlined
def _forecast(model: Model, row: Record, priced: Record, price: float, knot: int) -> None:
    priced.price, priced.forecast_s = price, model.curve[knot].depth / row.per_scale
    priced.value = row.weight * model.curve[knot].value


@subroutine
def set_price(model: Model, index: int, priced: Record, price: float) -> None:
    row = model.rows[index]
    low, high, slope = 0, len(model.curve) - 1, price / (row.weight * row.per_scale)
    while low < high:
        middle = (low + high) >> 1
        if model.curve[middle].slope > slope:
            low = middle + 1
        else:
            high = middle
    _forecast(model, row, priced, price, low)


@subroutine
def lower_to(
    model: Model, state: State, index: int, priced: Record, tau: float, cost: float
) -> None:
    """Lower a row's price until a visit of this τ is worth no more than its cost."""
    row, own = model.rows[index], state.rows[index]
    added_s = tau * row.open_s
    if cost <= slope_at(model, row, own.depth_s + added_s) * added_s:
        set_price(model, index, priced, cost / added_s)
        return
    # One visit overshoots the forecast: find the tangent that leaves the row that visit's surplus.
    base = value_of(model, row, own.depth_s + added_s) - cost
    depth = own.depth_s * row.per_scale
    low, high = knot_below(depth) + 1, knot_below(depth + added_s * row.per_scale)
    while low < high:
        middle = (low + high) >> 1
        knot = model.curve[middle]
        if row.weight * (knot.value - knot.slope * (knot.depth - depth)) < base:
            low = middle + 1
        else:
            high = middle
    knot = model.curve[min(low, len(model.curve) - 1)]
    price = (row.weight * knot.value - base) * row.per_scale / (knot.depth - depth)
    set_price(model, index, priced, max(price, 0.0))


@kernel
def surplus(state: State, prices: Records) -> float:
    """What the rows would gain by buying up to their forecasts, less what they would pay."""
    total = 0.0
    for index in range(len(prices)):
        own, priced = state.rows[index], prices[index]
        if priced.forecast_s > own.depth_s:
            total += priced.value - own.value - priced.price * (priced.forecast_s - own.depth_s)
    return total
