"""The open nodes of one level of a growing tree, and the rows in them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treegen.learners.arrays import Bools, Floats, Ints, count_within, starts_of


class Summary(NamedTuple):
    """What the rows of each node add up to."""

    weight: Floats
    value: Floats  # nodes x class shares, or nodes x 1 mean
    risk: Floats  # if the node were a leaf: the weight misclassified, or the squared error

    def take(self, nodes: Ints | slice) -> "Summary":
        return Summary(*(field[nodes] for field in self))


class Cases(NamedTuple):
    """Rows, or fractions of rows, and the node that each is in."""

    rows: Ints
    node: Ints
    weights: Floats | None  # None when all are 1


def summarise(
    node: Ints, nodes: int, y: NDArray[Any], weights: Floats | None, classes: int
) -> Summary:
    """`classes` is 0 when `y` holds numbers. Every node must have some weight."""
    if classes:
        counts = np.bincount(node * classes + y, weights, nodes * classes).reshape(nodes, classes)
        weight: Floats = counts @ np.ones(classes)
        highest = counts[np.arange(nodes), counts.argmax(axis=1)]
        return Summary(weight, counts / weight[:, None], weight - highest)
    # Offsets from one of the node's own values give a constant node an error of exactly zero.
    origin = np.empty(nodes)
    origin[node] = y
    offset = y - origin.take(node)
    weighted = offset if weights is None else offset * weights
    weight = np.bincount(node, weights, nodes).astype(np.float64)
    shift = np.bincount(node, weighted, nodes) / weight
    if weights is None:
        risk = np.bincount(node, offset * offset, nodes) - shift * shift * weight
    else:  # that difference loses all precision if the origin is a light row far from the mean
        errors = weights * np.square(offset - shift.take(node))
        risk = np.bincount(node, errors, nodes).astype(np.float64)
    return Summary(weight, (origin + shift)[:, None], risk)


@dataclass
class Frontier:
    """Cases grouped by node. A case is a row or, in C4.5, the fraction of one that is here."""

    rows: Ints
    y: NDArray[Any]
    weights: Floats | None  # None when all are 1
    sizes: Ints  # cases in each node
    summary: Summary
    ids: Ints  # the nodes, numbered in the order of growth
    # Nodes x candidates: how well each candidate did in the node's ancestors. Only CART keeps it.
    ancestor_gain: Floats | None = None
    bounds: Floats | None = None  # nodes x (low, high): limits on the mean, from monotone.py

    def part(self, nodes: slice) -> "Frontier":
        sizes, first = self.sizes[nodes], self.starts[nodes][0]
        cases = slice(first, first + sizes.sum())
        return Frontier(
            self.rows[cases],
            self.y[cases],
            None if self.weights is None else self.weights[cases],
            sizes,
            self.summary.take(nodes),
            self.ids[nodes],
            None if self.ancestor_gain is None else self.ancestor_gain[nodes],
            None if self.bounds is None else self.bounds[nodes],
        )

    def cases_in(self, nodes: Bools) -> Cases:
        chosen = nodes.repeat(self.sizes).nonzero()[0]
        weights = None if self.weights is None else self.weights[chosen]
        return Cases(self.rows[chosen], self.ids[self.node[chosen]], weights)

    @cached_property
    def starts(self) -> Ints:
        return starts_of(self.sizes)

    @cached_property
    def node(self) -> Ints:
        """Each case's node."""
        return np.arange(len(self.sizes)).repeat(self.sizes)

    @cached_property
    def share(self) -> Floats:
        """Each case's part of its node's weight.

        Sums run across all nodes at once. In shares every node has the same scale, so a large
        node's rounding error cannot swamp a small one.
        """
        unit = (1 / self.summary.weight).repeat(self.sizes)
        return unit if self.weights is None else unit * self.weights

    @cached_property
    def left_cases(self) -> Ints:
        """For a cut after each position, the cases of its node that fall to the left."""
        return count_within(self.sizes) + 1
