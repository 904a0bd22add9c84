"""From an order of rows to the nodes that make those visits."""

import numpy as np

from skysched.core.arrays import Floats, Ints, Records, ranges, records
from skysched.core.compiled import kernel
from skysched.model.problem import Decisions
from skysched.night.bound import Relaxation
from skysched.night.model import Model, rows_of
from skysched.night.timing import NEVER, visit_after
from skysched.telescope.mount import filter_after

_LABEL = [("node", "i8"), ("before", "i8"), ("missed", "i8"), ("end_s", "f8"), ("total_s", "f8")]


def nodes_for(model: Model, decisions: Decisions) -> tuple[Ints, Ints]:
    """The nodes, and the decision at which each begins. A visit too many gets a slot already used.

    Where the cable wrap is a choice, it is that which lets the visits start soonest.
    """
    table, target = np.asarray(model.nodes), decisions.target.tolist()
    by_target = np.argsort(table["target"], kind="stable")
    ends = np.searchsorted(table["target"][by_target], np.arange(len(model.aims) + 1)).tolist()
    slot, used, options, begins, at = table["slot"].tolist(), set[int](), [], [], 0
    while at < len(target):
        own = by_target[ends[target[at]] : ends[target[at] + 1]].tolist()
        fresh = next(
            (slot[node] for node in own if slot[node] not in used), slot[own[0]] if own else -1
        )
        ways = {node: rows_of(model, node) for node in own if slot[node] == fresh}
        longest = max(
            (rows for rows in ways.values() if rows == target[at : at + len(rows)]),
            key=len,
            default=[],
        )
        if longest:
            options.append([node for node, rows in ways.items() if rows == longest])
            begins.append(at)
            used.add(fresh)
        at += len(longest) or 1
    labels = records((len(options), max(map(len, options), default=1)), _LABEL)
    labels.node = np.reshape(
        [own + own[:1] * (labels.shape[1] - len(own)) for own in options], labels.shape
    )
    if labels.shape[1] == 1:
        return labels.node[:, 0].copy(), np.array(begins, int)
    _label(model, labels, decisions.not_before_s[begins])
    choice, order, befores = (
        int(np.lexsort((labels.total_s[-1], labels.missed[-1]))[0]),
        [],
        labels.before.tolist(),
    )
    for nodes, before in zip(labels.node.tolist()[::-1], befores[::-1], strict=True):
        order.append(nodes[choice])
        choice = before[choice]
    return np.array(order[::-1]), np.array(begins)


@kernel
def _label(model: Model, labels: Records, not_before_s: Floats) -> None:
    """Give each option its soonest end, and of the ways to that, the one with the least delay.

    A visit that does not fit is passed over, and the fewest such come first.
    """
    mounted, options = model.nodes[model.park].filter, labels.shape[1]
    for visit in range(len(labels)):
        for option in range(options):
            label = labels[visit, option]
            label.missed, label.end_s, label.total_s = len(labels) + 1, NEVER, NEVER
            for before in range(options if visit else 1):
                origin, missed, leave_s, total_s = model.park, 0, 0.0, 0.0
                if visit:
                    left = labels[visit - 1, before]
                    origin, missed, leave_s, total_s = (
                        left.node,
                        left.missed,
                        left.end_s,
                        left.total_s,
                    )
                gap_s, _, end_s = visit_after(
                    model, origin, mounted, label.node, leave_s, not_before_s[visit]
                )
                missed += end_s == NEVER
                end_s = leave_s if end_s == NEVER else end_s
                total_s += end_s + 1e-6 * gap_s
                if (missed, end_s, total_s) < (label.missed, label.end_s, label.total_s):
                    label.before, label.missed = before, missed
                    label.end_s, label.total_s = end_s, total_s
        mounted = filter_after(mounted, model.nodes[labels[visit, 0].node].filter)


def carried_over(found: Relaxation, rows: Model, model: Model) -> Relaxation:
    """From a model with a node for each row: the promise and the order, by the nodes of another."""
    cost, nodes = rows.nodes.worth[:-1] / np.maximum(found.promise, 1e-100), model.nodes[:-1]
    counts, own = nodes.stop_leg - nodes.first_leg, cost[nodes.target]
    later = model.legs[ranges(nodes.first_leg, counts), 0].astype(int)
    np.add.at(own, np.repeat(np.arange(len(counts)), counts), cost[later])
    order = (
        None
        if found.order is None
        else nodes_for(model, Decisions.without_waiting(rows.nodes.target[found.order]))[0]
    )
    return found._replace(promise=nodes.worth / np.maximum(own, 1e-300), order=order)
