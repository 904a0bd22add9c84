"""What each field would gain from an epoch now, and in which two bands."""

import math

import numpy as np

from skysched.core.arrays import Floats, Record
from skysched.core.compiled import inlined, subroutine
from skysched.sky.ephemeris import TURN_RAD_PER_S
from skysched.survey.cadence.constants import Constants
from skysched.survey.cadence.epochs import earning
from skysched.survey.cadence.market import PERIODS, Market, keenness
from skysched.survey.cadence.workspace import Workspace
from skysched.survey.model import NOTHING, Model
from skysched.survey.state import NEVER, State, night_at
from skysched.survey.step import slot_at
from skysched.survey.view import (
    Vector,
    along,
    fiducial_tau,
    in_window,
    lobes_at,
    may_be_moonlit,
    weather_for,
    zenith_and_drift,
)

_BALANCE = 0.15

_PACING_S = 7200.0  # A programme that is so far behind its share counts e times as much.


@subroutine
def fill_prospects(
    model: Model, state: State, market: Market, workspace: Workspace, pass_s: float, block_s: float
) -> None:
    """An epoch now is weighed against the best of a later one tonight, and none."""
    clock, constants = state.clock[0], workspace.constants
    tonight, periods = night_at(clock.time_s), market.periods[0]
    now = math.sqrt(model.weather_factor[clock.slot] / model.usual_weather_factor)
    later = constants.persistence * now + (1 - constants.persistence) * market.nights[0].quality
    spent_s, allotted_s = 0.0, 0.0
    for programme in state.programmes:
        spent_s, allotted_s = spent_s + programme.spent_s, allotted_s + programme.allotted_s
    first_s, second_s = (
        clock.time_s + pass_s / 2,
        clock.time_s + 1.5 * pass_s + model.mount.filter_change_s,
    )
    slots = slot_at(model, clock.slot, first_s), slot_at(model, clock.slot, second_s)
    zeniths = (
        zenith_and_drift(model, clock.slot, first_s)[0],
        zenith_and_drift(model, clock.slot, second_s)[0],
    )
    for number, place in enumerate(market.places):
        field, own, gap_d = (
            model.fields[place],
            workspace.prospects[number],
            tonight - state.fields[place].epoch_night,
        )
        own.keenness = keenness(gap_d, field.cadence_d, constants.early)
        if (
            min(along(field, zeniths[0]), along(field, zeniths[1])) < model.lowest_sin_altitude
            and not field.sequence
        ):
            own.keenness = 0.0
        if own.keenness == 0:
            continue
        # An early epoch pays in full for the one that it puts off, so spare time stays spare.
        waiting, carry = (
            0.0,
            own.carry * (constants.carry if gap_d >= field.cadence_d else 1 / constants.caution),
        )
        for period in range(PERIODS):
            moment, offer = periods[period], market.offers[number, 0, period]
            if offer > 0 and moment.time_s > clock.time_s + constants.later * block_s:
                cost = moment.rate * field.epoch_s / market.nights[0].quality
                waiting = max(waiting, later * (own.keenness * offer - cost) + carry)
        own.base, own.pace = carry - constants.waiting * waiting, 1.0
        if gap_d >= field.cadence_d:
            lean = _lean(
                constants,
                gap_d / field.cadence_d,
                along(field, zeniths[0]),
                along(field, zeniths[1]),
                second_s - first_s,
            )
            own.base += now * field.epoch_worth * lean
        if allotted_s < NEVER:
            programme = state.programmes[field.programme]
            behind_s = spent_s * programme.allotted_s / allotted_s - programme.spent_s
            own.pace = math.exp(min(max(behind_s / _PACING_S, -30.0), 30.0))
        if not field.sequence:
            for turn in range(2):
                _fill_earnings(
                    model, state, workspace, field, number, turn, slots[turn], zeniths[turn]
                )


@inlined
def _lean(
    constants: Constants, cadences: float, height: float, later_height: float, between_s: float
) -> float:
    lateness = constants.lapsed if cadences > 2 else constants.late * (cadences - 1)
    setting = (height - later_height) / (TURN_RAD_PER_S * max(between_s, 1.0))
    return constants.due + lateness + constants.setting * setting + constants.low * (1 - height)


@inlined
def _fill_earnings(
    model: Model,
    state: State,
    workspace: Workspace,
    field: Record,
    number: int,
    turn: int,
    slot: int,
    zenith: Vector,
) -> None:
    height, lobes = along(field, zenith), lobes_at(model, field, slot)
    for band, index in enumerate(workspace.row_in[number]):
        workspace.earnings[number, turn, band] = -np.inf
        row = model.rows[index]
        if index == NOTHING or height < row.sin_floor or may_be_moonlit(row, model.slots[slot]):
            continue
        tau = weather_for(model, row, state.clock[0].slot) * fiducial_tau(
            model, band, slot, height, lobes
        )
        if tau > 0 and in_window(model, row, model.slots[slot].start_s, model.slots[slot].start_s):
            workspace.earnings[number, turn, band] = earning(row, tau) * balance(
                model, state, index
            )


@inlined
def balance(model: Model, state: State, index: int) -> float:
    """A nudge towards the bands in which a field is behind."""
    due = model.rows[index].mix * state.fields[model.rows[index].place].visits
    return float(1 + _BALANCE * max((due - state.rows[index].visits) / (due + 3), -2.0))


@inlined
def gain_in(workspace: Workspace, number: int, first: int, second: int) -> float:
    own, earnings = workspace.prospects[number], workspace.earnings[number]
    return max(
        own.pace * (own.keenness * (earnings[0, first] + earnings[1, second]) + own.base), 0.0
    )


@subroutine
def weigh_pairs(
    model: Model, state: State, market: Market, workspace: Workspace, pass_s: float
) -> None:
    """By a power mean of the fields' gains, which is near the mean of the best."""
    clock, bands, pairs = state.clock[0], len(workspace.pairs), workspace.pairs
    for first in range(bands):
        for second in range(bands):
            pairs[first, second] = 0.0
    mounted = NOTHING
    for number, place in enumerate(market.places):
        if workspace.prospects[number].keenness == 0 or model.fields[place].sequence:
            continue
        for first, index in enumerate(workspace.row_in[number]):
            if index != NOTHING and model.rows[index].filter == clock.filter:
                mounted = first
            for second in range(bands):
                pairs[first, second] += (first != second) * gain_in(
                    workspace, number, first, second
                ) ** 8
    set_by_day = night_at(clock.left_s) < night_at(clock.time_s)
    for first in range(bands):
        extra = first != mounted and not set_by_day
        can = clock.filter_changes + 2 <= model.most_filter_changes or not extra
        for second in range(bands):
            share = 1 - extra * workspace.constants.change * model.mount.filter_change_s / (
                2 * pass_s + model.mount.filter_change_s
            )
            pairs[first, second] = pairs[first, second] ** 0.125 * max(share, 0.1) * can


@inlined
def best_pair(pairs: Floats) -> tuple[int, int]:
    best, most = (NOTHING, NOTHING), 0.0
    for first in range(len(pairs)):
        for second in range(len(pairs)):
            if pairs[first, second] > most:
                best, most = (first, second), pairs[first, second]
    return best
