"""The default scheduler for a night: the most signal; or the most priority, then the best τ.

A population of annealing chains starts wide and narrows to its best few. Chains meet only
between rounds, so the result does not depend on how many threads run them.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from skysched.core.arrays import Ints
from skysched.core.budget import Budget
from skysched.core.randomness import new_stream
from skysched.model.problem import Decisions
from skysched.night.bound import relax
from skysched.night.model import Model, observable, one_of_each, required_alone
from skysched.night.orienteering import Orienteering
from skysched.night.planners.search.annealing import Chain, anneal, anneal_in_time, new_chain
from skysched.night.planners.search.filter_budget import within_filter_budget
from skysched.night.planners.search.neighbours import Neighbours, neighbours_of
from skysched.night.planners.search.seeds import by_peak, by_regret, by_strips
from skysched.night.planners.search.steady import mended
from skysched.night.planners.search.waits import gathered, with_time_to_spare
from skysched.night.route import ABSENT, Route, copy_route, new_route, totals

_PRIORITY_SHARE = 0.9  # Of the budget, unless the bound is reached sooner.
_MEETING_FROM = 0.25  # Of that share: before it, chains that met would all become alike.
_TEMPERATURES = 0.24, 0.012  # In typical priorities.
_TIMED_TEMPERATURES = 0.12, 0.005
_TIMED_PRICES = 0.6, 0.08
_TIME_PRICES = 0.2, 0.36  # In the best route's priority a second.
_ITERATIONS_A_SECOND = 100_000  # Only to size the population.
_CHAIN_DENSITY = 1.0
_TIMED_EFFORT = 6  # The iterations of the search for priority that one with waits is worth.
_MELTS = 60  # Visits whose order 100,000 iterations can find again.
_ROUNDS = 80
_LONG = 200  # Visits. The search is too short to find the shape of a longer route.
_MOST_REGRETS = 2 * 10**7


def schedule(night: Orienteering, budget: Budget, seed: int) -> Decisions:
    return within_filter_budget(_search, night, budget, seed)


def _search(night: Orienteering, budget: Budget, seed: int) -> Decisions:
    model, nodes = night.model, observable(night.model)
    if not len(nodes):
        return new_route(model).decisions(model)
    if night.standing is not None:
        return mended(model, night.standing, budget, seed)
    wanted = model.nodes[one_of_each(model, nodes)]
    budget.default_to(time_limit_s=max(1.0, len(wanted) / 1500))
    neighbours = neighbours_of(model, night.relaxation.promise)
    goal = night.bound + (wanted.worth - wanted.priority).sum()
    everything_may_fit = goal >= wanted.worth.sum() * (0.8 if model.timed else 1 - 1e-9)
    orders = [by_peak(model, nodes) if everything_may_fit else None, night.relaxation.order]
    fitting = min(neighbours.fitting, len(wanted))
    if fitting > _LONG and model.curves.size:
        orders.append(by_strips(model, one_of_each(model, neighbours.candidates)))
    if model.timed and fitting * len(nodes) < _MOST_REGRETS:
        orders.append(by_regret(model, night.relaxation, neighbours))
    required = np.unique(model.nodes.slot[model.nodes.worth > model.nodes.priority])
    if (new_route(model, night.relaxation.order).place[required] == ABSENT).any():
        orders.append(_required_order(night, budget, seed))
    done = 0
    if not model.timed:
        order = max(orders, key=lambda order: totals(model, new_route(model, order))[0])
        last_share = _PRIORITY_SHARE if model.curves.size else 1.0
        route, done = _gather_priority(model, neighbours, order, goal, budget, seed, last_share)
        if not model.curves.size:
            return route.decisions(model)
        orders = [route.visits.node]
    route = _gather_in_time(model, neighbours, orders, done, budget, seed)
    return with_time_to_spare(model, route).decisions(model)


def _required_order(night: Orienteering, budget: Budget, seed: int) -> Ints | None:
    """The required visits are placed alone first. No later route holds fewer of them."""
    model = required_alone(night.model)
    if not len(observable(model)):
        return None
    relaxation = relax(model)
    neighbours = neighbours_of(model, relaxation.promise)
    goal = min(relaxation.bound, len(one_of_each(model, observable(model))))
    route, _ = _gather_priority(model, neighbours, relaxation.order, goal, budget, seed, 0.5)
    order: Ints = route.visits.node
    return order


def _gather_priority(
    model: Model,
    neighbours: Neighbours,
    order: Ints | None,
    goal: float,
    budget: Budget,
    seed: int,
    last_share: float,
) -> tuple[Route, int]:
    """The best route, and the iterations that it took."""
    donor, random = new_route(model), np.random.default_rng(seed)
    pilot = new_chain(model, order, new_stream(seed))
    anneal(model, neighbours, pilot, donor, 10, 0.0, 0.0)
    iterations = budget.iterations or budget.remaining_s * budget.workers * _ITERATIONS_A_SECOND
    sizes = _population(iterations, len(pilot.best.visits), budget)
    chains = [pilot] + [new_chain(model, order, new_stream(seed, n)) for n in range(1, sizes[0])]
    # Where slews are a small part of the night, the choices between routes are fine ones.
    scale = neighbours.typical_priority * np.clip(neighbours.moving_share / 0.3, 0.2, 1)
    first_share, share, done = min(budget.spent(0), 0.9 * last_share), 0.0, 0

    with ThreadPoolExecutor(budget.workers) as threads:
        while True:
            chains.sort(key=lambda chain: _standing(model, chain))
            best = chains[0].best
            worth, busy_s = totals(model, best)
            if share >= 1 or worth >= goal * (1 - 1e-14):
                return best, done
            del chains[round(_between(sizes, share)) :]
            if share > _MEETING_FROM:
                copy_route(chains[random.integers(len(chains))].best, donor)
            price = model.nodes.priority[best.visits.node].sum() / max(busy_s, 1e-9)
            step = np.clip(iterations / _ROUNDS / len(chains), 1, 1 + 2e5 / (len(best.visits) + 50))
            run = partial(
                anneal,
                model,
                neighbours,
                donor=donor,
                iterations=int(step),
                temperature=_between(_TEMPERATURES, share) * scale,
                time_price=_between(_TIME_PRICES, share) * price,
            )
            list((threads.map if budget.workers > 1 else map)(run, chains))
            done += int(step) * len(chains)
            share = (budget.spent(done) - first_share) / (last_share - first_share)


def _population(iterations: float, visits: int, budget: Budget) -> tuple[int, int]:
    """Chains at the start and at the end. Each needs iterations as the square of its length."""
    first = int(np.clip(_CHAIN_DENSITY * iterations / max(visits, 30) ** 2, 2, 96))
    last = min(first // 2, 4)
    least = 1 if budget.iterations else budget.workers
    return max(first, least), max(last, least)


def _gather_in_time(
    model: Model,
    neighbours: Neighbours,
    orders: list[Ints | None],
    done: int,
    budget: Budget,
    seed: int,
) -> Route:
    def standing(chain: Chain) -> tuple[float, float]:
        sure, gain, _ = gathered(model, chain.best)
        return -float(np.float32(sure)), -gain

    donor, random = new_route(model), np.random.default_rng(seed)
    chains = [new_chain(model, order, new_stream(seed, 1 << 20)) for order in orders]
    for chain in chains * 8:
        anneal_in_time(model, neighbours, chain, donor, 2, 0.0, 0.0)
    best = min(chains, key=standing).best
    visits = len(best.visits)
    enough = (
        400 * max(len(one_of_each(model, neighbours.candidates)) if model.timed else visits, 6) ** 2
    )
    iterations = min(
        enough, budget.iterations or budget.remaining_s * budget.workers * _ITERATIONS_A_SECOND
    )
    sizes = _population(iterations / _TIMED_EFFORT, visits, budget)
    chains = [new_chain(model, None, new_stream(seed, (1 << 21) + n)) for n in range(sizes[0])]
    for route in (route for chain in chains for route in (chain.current, chain.best)):
        copy_route(best, route)
    # A short search cannot afford to melt the order that it was given.
    scale = neighbours.typical_priority * min(
        1, (_MELTS / max(visits, 1)) ** 2 * (iterations / 1e5)
    )
    first_share, made, share = min(budget.spent(done), 0.999), 0, 0.0
    with ThreadPoolExecutor(budget.workers) as threads:
        while share < 1:
            del chains[round(_between(sizes, share)) :]
            if share > _MEETING_FROM:
                copy_route(chains[random.integers(len(chains))].best, donor)
            _, gain, busy_s = gathered(model, chains[0].best)
            step = int(np.clip(iterations / _ROUNDS / len(chains), 2, 2 + 1e5 / (visits + 50)))
            temperature, price = (
                _between(_TIMED_TEMPERATURES, share) * scale,
                _between(_TIMED_PRICES, share) * gain / (busy_s + 1) * model.timed,
            )
            run = partial(
                anneal_in_time,
                model,
                neighbours,
                donor=donor,
                iterations=step,
                temperature=temperature,
                time_price=price,
            )
            list((threads.map if budget.workers > 1 else map)(run, chains))
            chains.sort(key=standing)
            made += step * len(chains)
            share = max(
                made / enough, (budget.spent(done + made) - first_share) / (1 - first_share)
            )
    return chains[0].best


def _standing(model: Model, chain: Chain) -> tuple[float, float]:
    worth, busy_s = totals(model, chain.best)
    return -worth, busy_s


def _between(ends: tuple[float, float], share: float) -> float:
    return float(ends[0] * (ends[1] / ends[0]) ** share)
