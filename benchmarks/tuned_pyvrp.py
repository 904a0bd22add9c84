"""PyVRP as a solver for the orienteering problem with time windows, with tuned settings."""

import time

import numpy as np
import pyvrp
from pyvrp.search import NeighbourhoodParams, PerturbationParams
from pyvrp.stop import MaxRuntime

STARTS, STARTS_SHARE = 6, 0.6


class Penalties(pyvrp.PenaltyParams):
    def midpoint_penalties(self, data):
        return [], 4.0, 4.0


class MostPrize(pyvrp.IteratedLocalSearchCallbacks):
    best = None

    def on_iteration(self, current, candidate, best, cost_evaluator):
        for solution in (candidate, best):
            if solution.is_feasible() and (not self.best or solution.prizes() > self.best.prizes()):
                self.best = solution


def order_by_pyvrp(arrays, time_limit_s, seed=0, ticks_a_second=100):
    """`arrays` are the arguments of `Night.from_arrays`. Returns 0-based targets in order."""
    data, keeper = _problem(arrays, ticks_a_second), MostPrize()
    params = pyvrp.SolveParams(
        ils=pyvrp.IteratedLocalSearchParams(
            history_length=round(20 * time_limit_s), callbacks=keeper
        ),
        penalty=Penalties(solutions_between_updates=50, penalty_increase=1.2, target_feasible=0.65),
        neighbourhood=NeighbourhoodParams(num_neighbours=20),
        perturbation=PerturbationParams(1, 10),
    )
    deadline = time.perf_counter() + time_limit_s
    for start in range(STARTS):
        stop = MaxRuntime(time_limit_s * STARTS_SHARE / STARTS)
        pyvrp.solve(data, stop, seed * STARTS + start, collect_stats=False, params=params)
    stop = MaxRuntime(max(deadline - time.perf_counter(), time_limit_s * (1 - STARTS_SHARE) / 2))
    pyvrp.solve(data, stop, seed, collect_stats=False, params=params, initial_solution=keeper.best)
    routes = keeper.best.routes() if keeper.best else []
    return [stop.idx for route in routes for stop in route if stop.is_client()]


def _problem(arrays, ticks_a_second):
    def ticks(name, rounding=np.ceil):
        return rounding(np.round(np.asarray(arrays[name]) * ticks_a_second, 6)).astype(int)

    travel, duration, length = (
        ticks("transition_s"),
        ticks("duration_s"),
        int(ticks("length_s", np.floor)),
    )
    np.fill_diagonal(travel, 0)
    # A second of travel costs half of the typical prize a second.
    near = np.sort(travel[1:, 1:], axis=1)[:, 1:6].mean(axis=1)
    prizes = 2 * arrays["priority"] / np.median(arrays["priority"] / (duration + near))
    windows = ticks("earliest_start_s"), ticks("latest_start_s", np.floor)
    clients = [
        pyvrp.Client(
            place,
            service_duration=service,
            tw_early=early,
            tw_late=max(early, late),
            prize=round(prize),
            required=False,
        )
        for place, (service, early, late, prize) in enumerate(
            zip(duration, *windows, prizes, strict=True), 1
        )
    ]
    places = [pyvrp.Location(0, 0) for _ in travel]
    depot, vehicle = pyvrp.Depot(0, tw_late=length), pyvrp.VehicleType(tw_late=length)
    return pyvrp.ProblemData(places, clients, [depot], [vehicle], [travel], [travel])
