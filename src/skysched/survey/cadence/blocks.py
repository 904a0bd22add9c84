"""Planning a block: nearby fields in one band, and then the same path again in another."""

import math

from skysched.core.arrays import Record
from skysched.core.compiled import inlined, kernel, subroutine
from skysched.survey.cadence.constants import Constants
from skysched.survey.cadence.epochs import earning
from skysched.survey.cadence.market import Market
from skysched.survey.cadence.prospects import (
    balance,
    best_pair,
    fill_prospects,
    gain_in,
    weigh_pairs,
)
from skysched.survey.cadence.routing import remove, reverse, route
from skysched.survey.cadence.workspace import Workspace
from skysched.survey.model import NOTHING, SLOT_S, Model
from skysched.survey.state import NEVER, State, on_trial
from skysched.survey.step import filter_changes_left, preview, preview_one, try_out
from skysched.survey.timing import row_axes_deg
from skysched.survey.view import (
    weather_for,
)
from skysched.telescope.mount import ALT_AZ, axes_slew_s, least_slew_s, overhead_s

_NODES_A_STOP = 2.5
_SEEDS = 3  # One whose path cannot be kept to counts for a quarter.
_PACE = 0.7  # A block, however short, holds so much of the time that its filter change has.
_SPARE_S = 30.0  # Kept inside the pair gap and the night, for the error in a path's length.


@kernel
def plan_block(model: Model, state: State, market: Market, workspace: Workspace) -> None:
    """Set `block` and `queue` to the best block or sequence that can begin now, if there is one."""
    clock, block = state.clock[0], workspace.block[0]
    pass_s, paced_s = _timing(model, state, workspace.constants)
    block.rate, block.length, block.cursor, block.began_s = 0.0, 0, 0, clock.time_s
    block.next_s = clock.time_s + SLOT_S
    fill_prospects(model, state, market, workspace, pass_s, max(2 * pass_s, paced_s))
    _weigh_sequences(model, state, market, workspace)
    if pass_s <= 0:
        return
    weigh_pairs(model, state, market, workspace, pass_s)
    first, second = best_pair(workspace.pairs)
    while first != NOTHING:  # The next pair is tried only if no path in this one can be kept to.
        workspace.pairs[first, second] = 0.0
        if _route_pair(model, state, market, workspace, first, second, pass_s, paced_s):
            break
        first, second = best_pair(workspace.pairs)


@inlined
def _timing(model: Model, state: State, constants: Constants) -> tuple[float, float]:
    """A pass's length, so that whole blocks fill the night; and the time a filter change has."""
    clock, change_s = state.clock[0], overhead_s(model.mount, 0.0, True)
    left_s = model.slots[clock.slot].span_end_s - clock.time_s - _SPARE_S
    changes = filter_changes_left(model, state)
    if changes <= 0:
        return 0.0, 0.0
    longest_s = (
        model.most_pair_gap_s
        - change_s
        - min(4 * _SPARE_S, (model.most_pair_gap_s - model.least_pair_gap_s) / 2)
    )
    wanted_s = constants.pass_s * math.sqrt(max(change_s, 30.0) / 120)
    wanted_s = min(max(wanted_s, model.least_pair_gap_s), longest_s)
    blocks = min(max(round(left_s / (2 * wanted_s + change_s)), 1), changes)
    if left_s / blocks > 2 * longest_s + change_s and blocks < changes:
        blocks += 1
    pass_s = min((left_s / blocks - change_s) / 2, longest_s, left_s - model.least_pair_gap_s)
    return pass_s, left_s / changes


@subroutine
def _fill_nodes(
    model: Model,
    state: State,
    market: Market,
    workspace: Workspace,
    first: int,
    second: int,
    pass_s: float,
) -> int:
    """The fields that gain most in two bands, best first, and the moves between them."""
    clock, nodes, count = state.clock[0], workspace.graph.nodes, 1
    most = min(int(_NODES_A_STOP * pass_s / model.rows[0].cycle_s) + 20, len(nodes))
    for number, place in enumerate(market.places):
        if workspace.prospects[number].keenness == 0 or model.fields[place].sequence:
            continue
        gain = gain_in(workspace, number, first, second)
        if gain > (nodes[most - 1].gain if count == most else 0.0):
            rank = count = min(count, most - 1)
            while rank > 1 and nodes[rank - 1].gain < gain:
                nodes[rank].gain, nodes[rank].place = nodes[rank - 1].gain, nodes[rank - 1].place
                rank -= 1
            nodes[rank].gain, nodes[rank].place, count = gain, number, count + 1
    for node in range(1, count):
        own = nodes[node]
        own.rows[0], own.rows[1] = (
            workspace.row_in[own.place, first],
            workspace.row_in[own.place, second],
        )
        a, b = model.rows[own.rows[0]], model.rows[own.rows[1]]
        own.visit_s = max(a.visit_s + a.acquisition_s, b.visit_s + b.acquisition_s)
        for turn in range(2):
            around, towards = a.ra_deg, a.dec_deg
            if model.mount.model == ALT_AZ:
                around, towards = row_axes_deg(
                    model, a, clock.slot, clock.time_s + (turn + 0.5) * pass_s
                )
            own.axes_deg[turn, 0], own.axes_deg[turn, 1] = around, towards
        for other in range(1, node):
            workspace.graph.moves_s[node, other] = workspace.graph.moves_s[other, node] = _move_s(
                model, own, nodes[other]
            )
    return count


@inlined
def _move_s(model: Model, a: Record, b: Record) -> float:
    """The mean of the two passes."""
    mount = model.mount
    if mount.model != ALT_AZ:
        return float(
            overhead_s(
                mount, least_slew_s(mount, model.rows[a.rows[0]], model.rows[b.rows[0]]), False
            )
        )
    first_s, second_s = (
        axes_slew_s(mount, a.axes_deg[0], b.axes_deg[0]),
        axes_slew_s(mount, a.axes_deg[1], b.axes_deg[1]),
    )
    return float(overhead_s(mount, first_s, False) + overhead_s(mount, second_s, False)) / 2


@subroutine
def _route_pair(
    model: Model,
    state: State,
    market: Market,
    workspace: Workspace,
    first: int,
    second: int,
    pass_s: float,
    paced_s: float,
) -> bool:
    """From each of a few seeds: the best node that no path has yet taken. Is any path found?"""
    graph, block = workspace.graph, workspace.block[0]
    count = _fill_nodes(model, state, market, workspace, first, second, pass_s)
    for node in range(count):
        graph.nodes[node].tried = False
    cycle_s = graph.nodes[1].visit_s + overhead_s(model.mount, 0.0, False)
    rate = (
        workspace.constants.rate
        * graph.nodes[max(min(int(pass_s / cycle_s), count - 1), 1)].gain
        / cycle_s
    )
    seeds, found = 0.0, False
    for seed in range(1, count):
        if graph.nodes[seed].tried or graph.nodes[seed].gain == 0 or seeds >= _SEEDS:
            continue
        length = route(graph, count, seed, pass_s, rate)
        for stop in range(1, length + 1):
            graph.nodes[graph.path[stop]].tried = True
        for _ in range(2):
            length, gain, turn_s, end_s = _rehearse(model, state, workspace, length)
            end_s = max(end_s, block.began_s + paced_s)
            if length and gain / (end_s - block.began_s) > block.rate:
                block.rate = gain / (end_s - block.began_s)
                block.length, block.second_band = length, second
                block.turn_s, block.next_s = turn_s, block.began_s + max(_PACE * paced_s, 1.0)
                for stop in range(length):
                    workspace.queue[stop] = graph.nodes[graph.path[stop + 1]].rows[0]
            reverse(graph.path, 1, length)
        seeds, found = seeds + (1 if length else 0.25), found or length > 0
    return found


@subroutine
def _rehearse(
    model: Model, state: State, workspace: Workspace, length: int
) -> tuple[int, float, float, float]:
    """Time a path exactly, less the nodes that break a limit.

    Returns how many are left, what they gain, and when each pass ends.
    """
    graph, now = workspace.graph, state.clock[0].slot
    while True:
        trial, gain, turn_s, failed = on_trial(state), 0.0, 0.0, 0
        clock = trial.clock[0]
        for step in range(2 * length):
            turn, stop = step // length, step % length + 1
            node = graph.nodes[graph.path[stop]]
            index, own = node.rows[turn], workspace.prospects[node.place]
            if turn:
                opener = model.rows[node.rows[0]]
                apart_s = max(model.least_pair_gap_s, opener.visit_s + opener.min_gap_s)
                clock.time_s = max(clock.time_s, node.start_s + apart_s)
            start_s, tau = preview_one(model, trial, index)
            if start_s == NEVER or (turn and start_s > node.start_s + model.most_pair_gap_s):
                failed = stop
                break
            try_out(model, trial, index, start_s)
            row = model.rows[index]
            gain += own.pace * (
                own.keenness
                * earning(row, tau * weather_for(model, row, now))
                * balance(model, state, index)
                + turn * own.base
            )
            if not turn:
                node.start_s, turn_s = start_s, clock.time_s
        if not failed:
            return length, gain, turn_s, clock.time_s
        graph.nodes[graph.path[failed]].gain = 0.0
        length = remove(graph, length, failed)


@subroutine
def _weigh_sequences(model: Model, state: State, market: Market, workspace: Workspace) -> None:
    block, now = workspace.block[0], state.clock[0].slot
    for number, place in enumerate(market.places):
        field, own = model.fields[place], workspace.prospects[number]
        if (
            not field.sequence
            or own.keenness == 0
            or preview(model, state, field.first_row)[0] == NEVER
        ):
            continue
        trial, gain = on_trial(state), own.base
        for index in range(field.first_row, field.stop_row):
            start_s, tau = preview_one(model, trial, index)
            try_out(model, trial, index, start_s)
            gain += own.keenness * earning(
                model.rows[index], tau * weather_for(model, model.rows[index], now)
            )
        end_s = trial.clock[0].time_s
        if own.pace * gain / (end_s - block.began_s) > block.rate:
            block.rate = own.pace * gain / (end_s - block.began_s)
            block.length, workspace.queue[0] = 1, field.first_row
            block.turn_s, block.next_s = end_s, block.began_s + 1.0
