"""A night as a game. Its candidates are the visits that lose least at the bound's prices."""

import math
from typing import NamedTuple

import numpy as np

from skysched.arrays import Floats, Record, Records, records
from skysched.compiled import inlined, kernel
from skysched.game import CANDIDATES, FEATURE_LIMIT
from skysched.night import episode as episodes
from skysched.night.episode import Episode, list_choices, visit
from skysched.night.model import Model, observable, reach_s
from skysched.night.problem import Night
from skysched.night.timing import NEVER, least_transition_s
from skysched.problem import Decisions

_PRICE_STEPS = 256
_LEAST_PRICE = 0.1  # Of the typical rate, so that time is not wasted even when there is plenty.
_PROSPECT = [("surplus", "f8"), ("promise", "f8"), ("last_start_s", "f8")]


class _Guide(NamedTuple):
    prospects: Records  # By node.
    paid: Floats  # The price of the night so far, at even steps.
    best: Records  # The candidates: each one's place among the choices, and its merit.
    priority: float  # Typical.
    visit_s: float


class NightGame:
    DISCOUNT = 0.98
    # Worth is in typical priorities, and time in typical visits.
    FEATURES = (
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

    def __init__(self, night: Night, teaching: bool = False) -> None:
        self.problem, self.model = night, night.model
        self.episode, self._guide = episodes.new_episode(night.model), _guide(night)
        self.features = np.zeros((CANDIDATES, len(self.FEATURES)), np.float32)
        self.restart()

    def restart(self) -> None:
        episodes.restart(self.model, self.episode)
        self.count, self._potential = _list_candidates(
            self.model, self.episode, self._guide, self.features
        )
        self.lesson = 0.0

    def play(self, candidate: int) -> float:
        """The lesson adds the change in the relaxation's value of what is left."""
        before = self._potential
        reward, self.count, self._potential = _move(
            self.model, self.episode, self._guide, self.features, candidate
        )
        self.lesson = (reward + self._potential - before) / self._guide.priority
        return reward

    @property
    def progress(self) -> float:
        return float(self.episode.clock[0].time_s / self.model.length_s)

    def decisions(self) -> Decisions:
        return self.episode.decisions(self.model)


def _guide(night: Night) -> _Guide:
    model, relaxation = night.model, night.relaxation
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
    step = int(steps)
    return float(guide.paid[step] + (steps - step) * (guide.paid[step + 1] - guide.paid[step]))


@inlined
def _appraise(model: Model, guide: _Guide, choice: Record, time_s: float) -> tuple[float, float]:
    """What going now loses against the node's best chance, and how pressing it is."""
    prospect = guide.prospects[choice.node]
    cost = _paid(model, guide, choice.end_s) - _paid(model, guide, time_s)
    regret = cost - (model.nodes[choice.node].worth - prospect.surplus)
    return regret, prospect.surplus * math.exp(
        (choice.start_s - prospect.last_start_s) / (3 * guide.visit_s)
    )


@kernel
def _move(
    model: Model, episode: Episode, guide: _Guide, features: Floats, candidate: int
) -> tuple[float, int, float]:
    node = episode.choices[guide.best[candidate].choice].node
    visit(model, episode, node, 0.0)
    count, potential = _list_candidates(model, episode, guide, features)
    return model.nodes[node].priority, count, potential


@kernel
def _list_candidates(
    model: Model, episode: Episode, guide: _Guide, features: Floats
) -> tuple[int, float]:
    """Their count, and the relaxation's value of the nodes and the time that are left."""
    choices, time_s, best = list_choices(model, episode, True), episode.clock[0].time_s, guide.best
    count, potential = 0, guide.paid[_PRICE_STEPS] - _paid(model, guide, time_s)
    for index in range(choices):
        potential += guide.prospects[episode.choices[index].node].surplus
        regret, urgency = _appraise(model, guide, episode.choices[index], time_s)
        if count < len(best) or urgency - regret > best[count - 1].merit:
            place = min(count, len(best) - 1)
            count = place + 1
            while place and best[place - 1].merit < urgency - regret:
                best[place] = best[place - 1]
                place -= 1
            best[place].choice, best[place].merit = index, urgency - regret
    for place in range(len(best)):
        for column in range(features.shape[1]):
            features[place, column] = 0.0
        if place < count:
            _describe(model, episode, guide, choices, place, features)
    return count, potential * (count > 0)


@inlined
def _describe(
    model: Model, episode: Episode, guide: _Guide, choices: int, place: int, features: Floats
) -> None:
    choice, time_s = episode.choices[guide.best[place].choice], episode.clock[0].time_s
    node, prospect = model.nodes[choice.node], guide.prospects[choice.node]
    lost, next_s = 0.0, NEVER
    for index in range(choices):
        other = episode.choices[index]
        surplus = guide.prospects[other.node].surplus
        if surplus > 0 and other.node != choice.node:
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
    for column in range(len(values)):
        features[place, column] = min(max(values[column], -FEATURE_LIMIT), FEATURE_LIMIT)
