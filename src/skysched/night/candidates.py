"""A night as a choice among candidates: the visits that lose least at the bound's prices."""

import math
from typing import NamedTuple

import numpy as np

from skysched.core.arrays import Floats, Record, Records, records
from skysched.core.compiled import inlined, kernel
from skysched.model.batch import clear_from, show
from skysched.model.problem import CANDIDATES, Decisions, require_candidate
from skysched.night import step
from skysched.night.bound import Relaxation
from skysched.night.model import Model, observable, reach_s
from skysched.night.step import State, fill_choices, take
from skysched.night.timing import NEVER, earned, least_transition_s

_PRICE_STEPS = 256
_LEAST_PRICE = 0.1  # Of the typical rate, so that time is not wasted even when there is plenty.
_PROSPECT = [("surplus", "f8"), ("promise", "f8"), ("last_start_s", "f8")]


class _Guide(NamedTuple):
    prospects: Records  # By node.
    paid: Floats  # The price of the night so far, at even steps.
    best: Records  # The candidates: each one's place among the choices, and its merit.
    priority: float  # Typical.
    visit_s: float


class NightCandidates:
    DISCOUNT = 0.98
    # Worth is in typical priorities, and time in typical visits.
    FEATURES: tuple[str, ...] = (
        "merit",
        "log_priority",
        "log_rate",
        "regret",
        "log_promise",
        "transition",
        "wait",
        "log_duration",
        "duration_over_shortest",
        "time_to_closing",
        "urgency",
        "surplus_lost",
        "next_transition",
        "log_price",
        "log_choices",
        "night_left",
        "visits_left",
    )

    def __init__(self, model: Model, relaxation: Relaxation) -> None:
        self.model = model
        self.state, self._guide = step.new_state(model), _guide(model, relaxation)
        self.features = np.zeros((CANDIDATES, len(self.FEATURES)), "f4")
        self.restart()

    def restart(self) -> None:
        step.restart(self.model, self.state)
        self.count, self._potential = _list_candidates(
            self.model, self.state, self._guide, self.features
        )
        self.shaped_reward = 0.0

    def play(self, candidate: int) -> float:
        """The shaped reward adds the change in the relaxation's value of what is left."""
        before = self._potential
        reward, self.count, self._potential = _move(
            self.model,
            self.state,
            self._guide,
            self.features,
            require_candidate(candidate, self.count),
        )
        self.shaped_reward = (reward + self._potential - before) / self._guide.priority
        return reward

    @property
    def progress(self) -> float:
        return float(self.state.clock[0].time_s / (self.model.length_s or 1))

    def decisions(self) -> Decisions:
        return self.state.decisions(self.model)


def _guide(model: Model, relaxation: Relaxation) -> _Guide:
    nodes, length_s = observable(model), max(model.length_s, 1e-9)
    worth, promise = model.nodes.worth[nodes], relaxation.promise[nodes]
    likely = nodes[promise >= np.minimum(1, np.median(promise))] if len(nodes) else nodes
    priority = float(np.median(model.nodes.priority[likely])) if len(nodes) else 1.0
    visit_s = float(np.median(model.nodes.shortest_s[likely])) if len(nodes) else 0.0
    visit_s = max(visit_s, length_s / 1000)
    prospects = records(model.park, _PROSPECT)
    prospects.promise[nodes], prospects.last_start_s[nodes] = promise, reach_s(model, nodes)[1]
    least_price = _LEAST_PRICE * priority / visit_s
    least_cost = worth / promise + least_price * model.nodes.shortest_s[nodes]
    prospects.surplus[nodes] = np.maximum(worth - least_cost, 0)
    time_s = np.linspace(0, length_s, _PRICE_STEPS + 1)
    paid = np.interp(time_s, relaxation.edges_s, relaxation.paid) + least_price * time_s
    best = records(CANDIDATES, [("choice", "i8"), ("merit", "f8")])
    return _Guide(prospects, paid, best, priority, visit_s)


@inlined
def _paid(model: Model, guide: _Guide, time_s: float) -> float:
    steps = min(time_s / (model.length_s + 1e-9) * _PRICE_STEPS, _PRICE_STEPS - 1e-9)
    index = int(steps)
    return float(guide.paid[index] + (steps - index) * (guide.paid[index + 1] - guide.paid[index]))


@inlined
def _appraise(model: Model, guide: _Guide, choice: Record, time_s: float) -> tuple[float, float]:
    """What going now loses against the node's best chance, and how pressing it is."""
    prospect = guide.prospects[choice.node]
    cost = _paid(model, guide, choice.end_s) - _paid(model, guide, time_s)
    node = model.nodes[choice.node]
    cost += node.priority - earned(model, choice.node, choice.start_s)
    regret = cost - (node.worth - prospect.surplus)
    return regret, prospect.surplus * math.exp(
        (choice.start_s - prospect.last_start_s) / (3 * guide.visit_s)
    )


@kernel
def _move(
    model: Model, state: State, guide: _Guide, features: Floats, candidate: int
) -> tuple[float, int, float]:
    choice = state.choices[guide.best[candidate].choice]
    reward = earned(model, choice.node, choice.start_s)
    take(model, state, choice.node, 0.0)
    count, potential = _list_candidates(model, state, guide, features)
    return reward, count, potential


@kernel
def _list_candidates(
    model: Model, state: State, guide: _Guide, features: Floats
) -> tuple[int, float]:
    """Their count, and the relaxation's value of the nodes and the time that are left."""
    choices, time_s, best = fill_choices(model, state, True), state.clock[0].time_s, guide.best
    count, potential = 0, guide.paid[_PRICE_STEPS] - _paid(model, guide, time_s)
    for index in range(choices):
        node = state.choices[index].node
        # The nodes of a slot come together, and only one can be visited.
        if not index or model.nodes[state.choices[index - 1].node].slot != model.nodes[node].slot:
            potential += guide.prospects[node].surplus
        regret, urgency = _appraise(model, guide, state.choices[index], time_s)
        if count < len(best) or urgency - regret > best[count - 1].merit:
            place = min(count, len(best) - 1)
            count = place + 1
            while place and best[place - 1].merit < urgency - regret:
                best[place] = best[place - 1]
                place -= 1
            best[place].choice, best[place].merit = index, urgency - regret
    for place in range(count):
        _describe(model, state, guide, choices, place, features)
    clear_from(features, count)
    return count, potential * (count > 0)


@inlined
def _describe(
    model: Model, state: State, guide: _Guide, choices: int, place: int, features: Floats
) -> None:
    choice, time_s = state.choices[guide.best[place].choice], state.clock[0].time_s
    node, prospect = model.nodes[choice.node], guide.prospects[choice.node]
    lost, next_s = 0.0, NEVER
    for index in range(choices):
        other = state.choices[index]
        surplus = guide.prospects[other.node].surplus
        if surplus > 0 and model.nodes[other.node].slot != node.slot:
            gap_s = least_transition_s(model, choice.node, other.node)
            if choice.end_s + gap_s > guide.prospects[other.node].last_start_s:
                lost += surplus
            else:
                next_s = min(next_s, max(gap_s, other.start_s - choice.end_s))
    regret, urgency = _appraise(model, guide, choice, time_s)
    unit, unit_s, length_s = guide.priority, guide.visit_s, choice.end_s - choice.start_s + 1e-9
    values = (
        5 * (guide.best[place].merit - guide.best[0].merit) / unit,
        math.log(node.worth / unit),
        math.log(node.worth / unit * unit_s / (choice.end_s - time_s + 1e-9)),
        5 * regret / unit,
        min(math.log(prospect.promise), 2.0),
        5 * choice.gap_s / unit_s,
        5 * (choice.start_s - time_s - choice.gap_s) / unit_s,
        math.log(length_s / unit_s),
        5 * (length_s / (node.shortest_s + 1e-9) - 1),
        0.5 * math.log(1 + (prospect.last_start_s - choice.start_s) / unit_s),
        3 * urgency / unit,
        3 * lost / unit,
        5 * next_s / unit_s,
        math.log(
            (_paid(model, guide, time_s + unit_s) - _paid(model, guide, time_s)) / unit + 0.01
        ),
        0.3 * math.log(choices),
        1 - time_s / (model.length_s + 1e-9),
        min((model.length_s - choice.end_s) / unit_s / 5, 1.0),
    )
    show(features[place], values)
