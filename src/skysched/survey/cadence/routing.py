"""A short open path through the nodes that gain most, by insertion, 2-opt and exchange.

A block is planned several times a night for years of nights, so this has a millisecond where the
night's search has a second. Node 0 is both ends of the path, and costs nothing to reach.
"""

from typing import NamedTuple

import numpy as np

from skysched.core.arrays import Floats, Ints, Records
from skysched.core.compiled import inlined, subroutine

NODE = [
    ("place", "i8"),
    ("rows", "i8", 2),  # For each pass.
    ("axes_deg", "f8", (2, 2)),
    ("gain", "f8"),  # 0 if it is not to be taken.
    ("visit_s", "f8"),
    ("start_s", "f8"),
    ("tried", "?"),
    ("on_path", "?"),
    ("after", "i8"),  # The node after which it is quickest to insert,
    ("added_s", "f8"),  # and the time that it would add there.
]
_EXCHANGES = 2


class Graph(NamedTuple):
    nodes: Records
    moves_s: Floats  # Between nodes. It is symmetric.
    path: Ints  # From node 0, by way of the path's nodes, to node 0.


@subroutine
def route(graph: Graph, count: int, seed: int, budget_s: float, rate: float) -> int:
    """Fill `path` from the first `count` nodes, and return how many it takes.

    `rate` is what a second would gain elsewhere.
    """
    for node in range(count):
        graph.nodes[node].on_path = node == seed
    graph.path[0], graph.path[1], graph.path[2] = 0, seed, 0
    length = _fill(graph, count, 1, budget_s, rate)
    for _ in range(_EXCHANGES):
        _uncross(graph, length)
        length = _fill(graph, count, length, budget_s * 1.1, rate)
        _uncross(graph, length)
        length = _trim(graph, length, budget_s, rate)
    _uncross(graph, length)
    return _fill(graph, count, length, budget_s, rate)


@inlined
def _added_s(graph: Graph, before: int, node: int, after: int) -> float:
    moves_s = graph.moves_s
    detour_s = moves_s[before, node] + moves_s[after, node] - moves_s[before, after]
    return float(detour_s + graph.nodes[node].visit_s)


@inlined
def _length_s(graph: Graph, length: int) -> float:
    total_s = 0.0
    for stop in range(1, length + 1):
        total_s += graph.moves_s[graph.path[stop - 1], graph.path[stop]]
        total_s += graph.nodes[graph.path[stop]].visit_s
    return total_s


@inlined
def _offer_gaps(graph: Graph, node: int, first: int, stop: int) -> None:
    """Let a node weigh the gaps that follow some of the path's stops."""
    own, path = graph.nodes[node], graph.path
    for gap in range(first, stop):
        added_s = _added_s(graph, path[gap], node, path[gap + 1])
        if added_s < own.added_s:
            own.after, own.added_s = path[gap], added_s


@subroutine
def _fill(graph: Graph, count: int, length: int, budget_s: float, rate: float) -> int:
    """Insert the node that gains most over its time, for as long as one fits."""
    nodes, path, left_s = graph.nodes, graph.path, budget_s - _length_s(graph, length)
    gap = -1  # The one last filled.
    while True:
        chosen, most = 0, -np.inf
        for node in range(1, count):
            own = nodes[node]
            if own.on_path or own.gain <= 0:
                continue
            if gap < 0 or own.after == path[gap]:
                own.added_s = np.inf
                _offer_gaps(graph, node, 0, length + 1)
            else:
                _offer_gaps(graph, node, gap, gap + 2)
            if own.added_s <= left_s and own.gain - rate * own.added_s > most:
                chosen, most = node, own.gain - rate * own.added_s
        if chosen == 0:
            return length
        gap = length + 1
        while gap > length or path[gap] != nodes[chosen].after:
            path[gap + 1] = path[gap]
            gap -= 1
        path[gap + 1], nodes[chosen].on_path = chosen, True
        length, left_s = length + 1, left_s - nodes[chosen].added_s


@subroutine
def _trim(graph: Graph, length: int, budget_s: float, rate: float) -> int:
    """Remove the node that gains least over its time, until the path fits."""
    path, over_s = graph.path, _length_s(graph, length) - budget_s
    while over_s > 0 and length > 1:
        worst, least, saved_s = 0, np.inf, 0.0
        for stop in range(1, length + 1):
            added_s = _added_s(graph, path[stop - 1], path[stop], path[stop + 1])
            if graph.nodes[path[stop]].gain - rate * added_s < least:
                worst, least, saved_s = stop, graph.nodes[path[stop]].gain - rate * added_s, added_s
        length, over_s = remove(graph, length, worst), over_s - saved_s
    return length


@inlined
def remove(graph: Graph, length: int, stop: int) -> int:
    graph.nodes[graph.path[stop]].on_path = False
    for later in range(stop, length + 1):
        graph.path[later] = graph.path[later + 1]
    return length - 1


@inlined
def reverse(path: Ints, first: int, last: int) -> None:
    for step in range((last - first + 1) // 2):
        path[first + step], path[last - step] = path[last - step], path[first + step]


@subroutine
def _uncross(graph: Graph, length: int) -> None:
    path, moves_s, improved = graph.path, graph.moves_s, True
    while improved:
        improved = False
        for first in range(1, length):
            for last in range(first + 1, length + 1):
                old_s = moves_s[path[first - 1], path[first]] + moves_s[path[last], path[last + 1]]
                if (
                    moves_s[path[first - 1], path[last]] + moves_s[path[first], path[last + 1]]
                    < old_s - 0.01
                ):
                    reverse(path, first, last)
                    improved = True
