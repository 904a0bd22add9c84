"""A night in the physical form: the soonest visits, and the weightiest that are up."""

import math
from typing import NamedTuple

import numpy as np

from skysched.core.arrays import Floats, Ints, Records, records
from skysched.core.compiled import inlined, kernel, subroutine
from skysched.model.batch import Screen, clear_from, show, stacked
from skysched.model.problem import Decisions
from skysched.model.requests import Requests
from skysched.night.model import CURVE_STEP_S, Model, observable, one_of_each, reach_s
from skysched.night.step import State, can_park, fill_choices, new_state, preview, restart, take
from skysched.night.timing import NEVER, earned, first_visit, least_transition_s

SHOWN = 24
SKY_STEPS = 24
_SOONEST = 14
_UP_WITHIN_S = 900.0
_FACT = [("weight", "f8"), ("weightier_hours", "f8"), ("last_start_s", "f8")]


class _Known(NamedTuple):
    """What an observer can read off the list and an almanac."""

    nodes: Records
    sky: Floats  # By row and step of the night: the airmass, and the Moon's light on it.
    log_weather: float
    top_rate: float
    wanted: int
    by_weight: Ints
    best_to_come: Floats  # By node and step of the night: the most that it earns from then on.
    soonest_s: Floats  # Scratch, for those shown.


class NightBatch:
    SHOWN: int = SHOWN
    FEATURES: tuple[str, ...] = (
        "reward_rate",  # The reward a second, slew and wait included, over the list's highest.
        "reward_rate_over_best_shown",
        "weight",  # Likewise, at its best and with no slew.
        "weightier_hours",  # The time that rows of more weight ask for, in nights.
        "quality",
        "quality_over_best_to_come",
        "quality_in_an_hour",  # Less that now.
        "airmass",  # Less 1.
        "moon",
        "slew",  # The square root of the transition, in units of five minutes.
        "wait",  # Likewise.
        "idle_share",  # Of the visit's time, for the two together.
        "duration_over_shortest",
        "duration",  # In hours.
        "time_to_closing",  # In nights.
        "closing_soon",
        "weather",
        "night_left",
        "visits_made",  # As a share of those wanted.
    )

    def __init__(self, model: Model, sky: Floats, weather_factor: float, episodes: int) -> None:
        self._model, self._states = model, stacked(new_state(model), episodes)
        nodes, facts = observable(model), records(model.park, _FACT)
        own, slots = model.nodes[nodes], model.nodes[one_of_each(model, nodes)]
        rate, rates = (part.priority / (part.shortest_s + 1e-9) for part in (own, slots))
        order, top_rate = np.argsort(-rates), float(np.quantile(rates, 0.95)) if len(nodes) else 1.0
        asked_s = np.append(0, np.cumsum(slots.shortest_s[order]))
        facts.weight[nodes], facts.last_start_s[nodes] = rate / top_rate, reach_s(model, nodes)[1]
        facts.weightier_hours[nodes] = asked_s[np.searchsorted(-rates[order], -rate)] / (
            model.length_s + 1e-9
        )
        self._known = _Known(
            facts,
            sky,
            math.log(weather_factor),
            top_rate,
            len(slots) or 1,
            nodes[np.argsort(-rate, kind="stable")],
            _best_to_come(model),
            np.zeros(_SOONEST),
        )

    def restart(self, episodes: Ints, seeds: Ints, screen: Screen) -> None:
        _step(
            self._model,
            self._states,
            self._known,
            episodes,
            np.full(len(screen.counts), -1),
            screen,
        )

    def step(self, episodes: Ints, rows: Ints, screen: Screen) -> None:
        _step(self._model, self._states, self._known, episodes, rows, screen)

    def decisions(self, episode: int) -> Decisions:
        return State._make(part[episode] for part in self._states).decisions(self._model)

    def progress(self, episode: int) -> float:
        return float(self._states.clock[episode, 0].time_s / (self._model.length_s or 1))


@kernel
def _step(
    model: Model, states: State, known: _Known, episodes: Ints, rows: Ints, screen: Screen
) -> None:
    """A row of −1 begins the episode again."""
    for episode in episodes:
        state = State(
            states.clock[episode], states.ready_s[episode], states.log[episode], states.choices[0]
        )
        shown, before = screen.shown[episode], state.clock[0].priority
        if rows[episode] < 0:
            restart(model, state)
        else:
            take(model, state, shown[rows[episode]], 0.0)
        screen.reward[episode] = (state.clock[0].priority - before) * (rows[episode] >= 0)
        count = _describe(
            model,
            state,
            known,
            shown,
            _gather(model, state, known, shown),
            screen.features[episode],
        )
        if count == 0:  # None of those fits after all, and another may.
            count = min(fill_choices(model, state, True), SHOWN)
            for row in range(count):
                shown[row] = state.choices[row].node
            count = _describe(model, state, known, shown, count, screen.features[episode])
        screen.counts[episode] = count


@inlined
def _start_at_best_s(model: Model, state: State, known: _Known, node: int) -> float:
    """By the least transition, which is quick to look up, and before the node's windows."""
    clock, ready_s = state.clock[0], state.ready_s[model.nodes[node].slot]
    if ready_s == NEVER or known.nodes[node].last_start_s < clock.time_s:
        return NEVER
    return float(max(ready_s, clock.time_s + least_transition_s(model, clock.at, node)))


@inlined
def _gather(model: Model, state: State, known: _Known, shown: Ints) -> int:
    clock, soonest_s, count = state.clock[0], known.soonest_s, 0
    for node in range(model.park):
        start_s = _start_at_best_s(model, state, known, node)
        if start_s >= (soonest_s[-1] if count == _SOONEST else NEVER):
            continue
        start_s = first_visit(model, node, start_s)[0]
        if start_s < (soonest_s[-1] if count == _SOONEST else NEVER):
            row = min(count, _SOONEST - 1)
            count = row + 1
            while row and soonest_s[row - 1] > start_s:
                soonest_s[row], shown[row] = soonest_s[row - 1], shown[row - 1]
                row -= 1
            soonest_s[row], shown[row] = start_s, node
    last_s = soonest_s[-1] if count == _SOONEST else NEVER
    for node in known.by_weight:
        if count == SHOWN or last_s == NEVER:
            break
        start_s = _start_at_best_s(model, state, known, node)
        if (
            start_s < NEVER
            and last_s < first_visit(model, node, start_s)[0] < clock.time_s + _UP_WITHIN_S
        ):
            shown[count], count = node, count + 1
    return count


@subroutine
def _describe(
    model: Model, state: State, known: _Known, shown: Ints, tried: int, features: Floats
) -> int:
    """Keep those of the nodes that fit, and count them."""
    clock, per_night, count = state.clock[0], 1 / (model.length_s + 1e-9), 0
    best = 1e-30
    for node in shown[:tried]:
        gap_s, start_s, end_s = preview(model, state, node, 0.0)
        if end_s == NEVER or not can_park(model, node, end_s):
            continue
        own, facts, reward = model.nodes[node], known.nodes[node], earned(model, node, start_s)
        sky = known.sky[
            own.target, min(int((start_s + end_s) / 2 * per_night * SKY_STEPS), SKY_STEPS - 1)
        ]
        spare_s = facts.last_start_s - start_s
        values = (
            reward / ((end_s - clock.time_s + 1e-9) * known.top_rate),
            0.0,  # It is set below.
            facts.weight,
            facts.weightier_hours,
            reward / own.priority,
            reward
            / known.best_to_come[node, min(int(start_s * per_night * SKY_STEPS), SKY_STEPS - 1)],
            (earned(model, node, start_s + 3600) - reward) / own.priority * 5,
            sky[0],
            sky[1],
            math.sqrt(gap_s / 300),
            math.sqrt(max(start_s - clock.time_s - gap_s, 0.0) / 300),
            3 * (start_s - clock.time_s) / (end_s - clock.time_s + 1e-9),
            (end_s - start_s) / (own.shortest_s + 1e-9) - 1,
            (end_s - start_s) / 3600,
            spare_s * per_night,
            1800 / (1800 + spare_s),
            known.log_weather,
            1 - clock.time_s * per_night,
            clock.visits / known.wanted,
        )
        show(features[count], values)
        shown[count], count, best = node, count + 1, max(best, features[count, 0])
    for row in range(count):
        features[row, 1] = features[row, 0] / best
    clear_from(features, count)
    return count


def _best_to_come(model: Model) -> Floats:
    nodes = model.nodes[:-1]
    if not model.timed:
        return np.tile(np.maximum(nodes.priority, 1e-300)[:, None], SKY_STEPS)
    best = np.maximum.accumulate(model.curves[:, ::-1], axis=1)[:, ::-1]
    steps = (np.arange(SKY_STEPS) * model.length_s / SKY_STEPS / CURVE_STEP_S).astype(int)
    best_to_come: Floats = np.maximum(best[nodes.curve[:, None], steps].astype(float), 1e-300)
    return best_to_come


def sky_table(requests: Requests) -> Floats:
    """The Moon counts by its lit share, and more the nearer it is."""
    calendar = requests.calendar
    time_s = np.linspace(calendar.start_s, calendar.end_s, 2 * SKY_STEPS + 1)[1::2]
    view = requests.view(np.arange(len(requests.targets))[:, None], time_s)
    moon = (
        view.moon_illumination * (view.moon_altitude_deg > 0) * (1 - view.moon_separation_deg / 180)
    )
    return np.stack([view.airmass - 1, moon], axis=-1)
