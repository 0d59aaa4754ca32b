"""Pruners. Each says which of a grown tree's splits to keep."""

from statistics import NormalDist

import numpy as np

from treegen.learners.arrays import Bools, Floats, Ints
from treegen.learners.trees.grown import GrownTree

_ROUNDING = 1 + 1e-9  # a split that only rounding favours is not kept


def cheapest(
    grown: GrownTree, leaf_cost: Floats, margin: float = 0.0, allowed: Bools | None = None
) -> Bools:
    """Keep a split where its best subtree costs less than a leaf, by more than `margin`."""
    keep = grown.splits.branches > 0 if allowed is None else allowed.copy()
    below = np.empty(0)
    for level, inner, first_child in grown.upwards():
        cost = leaf_cost[level].copy()
        if len(inner):
            split_cost = np.add.reduceat(below, first_child)
            wins = keep[level][inner] & (split_cost * _ROUNDING + margin < cost[inner])
            keep[level][inner] = wins
            cost[inner[wins]] = split_cost[wins]
        below = cost
    return keep


def cost_complexity(grown: GrownTree, alpha: float) -> Bools:
    """CART: the subtree with the least cost plus `alpha` for each leaf (Breiman et al. 1984)."""
    keep = cheapest(grown, grown.stats.cost + alpha)
    # The cost also rewards splits that change no label. They would only add rules.
    keep = cheapest(grown, grown.stats.risk, allowed=keep)
    # One rule tells a reader nothing, so keep the first split unless a side has under 1% of it.
    weight = grown.stats.weight
    keep[0] |= len(weight) > 1 and weight[1:3].min() > weight[0] / 100
    return keep


def error_based(grown: GrownTree, confidence: float) -> Bools:
    """C4.5: a leaf costs the upper confidence limit of its errors (Quinlan 1993, chapter 4)."""
    rows, errors = grown.stats.weight, grown.stats.risk
    z = -NormalDist().inv_cdf(confidence)
    # Wilson's limit with a continuity correction from one error up; the exact binomial limit
    # for none; and a straight line between the two.
    rate = np.minimum((np.maximum(errors, 1) + 0.5) / rows, 1)
    spread = z * np.sqrt(rate * (1 - rate) / rows + (z / rows) ** 2 / 4)
    some = rows * (rate + z * z / (2 * rows) + spread) / (1 + z * z / rows)
    none = rows * (1 - confidence ** (1 / rows))
    return cheapest(grown, none + np.minimum(errors, 1) * (some - none), margin=0.1)


def within_budget(grown: GrownTree, keep: Bools, budget: int) -> Bools:
    """Of the subtrees of `keep` with at most `budget` leaves, the smallest of least risk.

    This is the dynamic programme of Bohanec and Bratko (1994), "Trading accuracy for simplicity
    in decision trees".
    """
    remains = grown.reachable(keep)
    if np.count_nonzero(remains & ~keep) <= budget:
        return keep
    risk, first_child, branches = grown.stats.risk, grown.first_child, grown.splits.branches
    # least[node][k]: the least risk with exactly k leaves; given[child][k]: how many of them
    # go to this child, when k go to it and its earlier siblings.
    least: dict[int, Floats] = {}
    given: dict[int, Ints] = {}

    def children(node: int) -> range:
        return range(first_child[node], first_child[node] + branches[node])

    for node in remains.nonzero()[0][::-1].tolist():
        options = np.array([0.0] if keep[node] else [np.inf, np.inf])
        for child in children(node) if keep[node] else ():
            options, given[child] = _combine(options, least.pop(child), budget)
        options[1] = risk[node]
        least[node] = options

    chosen = np.zeros_like(keep)
    pending = [(0, int(np.argmax(least[0] <= least[0].min() * _ROUNDING)))]
    while pending:
        node, leaves = pending.pop()
        if leaves > 1:
            chosen[node] = True
            for child in reversed(children(node)):
                pending.append((child, given[child][leaves]))
                leaves -= given[child][leaves]
    return chosen


def _combine(earlier: Floats, child: Floats, budget: int) -> tuple[Floats, Ints]:
    """For each number of leaves: the least risk of the two together, and the child's part."""
    size = min(len(earlier) + len(child) - 1, budget + 1)
    best, given = np.full(size, np.inf), np.zeros(size, np.intp)
    for leaves in range(1, len(child)):
        options = earlier[: size - leaves] + child[leaves]
        better = np.flatnonzero(options < best[leaves : leaves + len(options)])
        best[better + leaves], given[better + leaves] = options[better], leaves
    return best, given
