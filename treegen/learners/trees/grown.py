"""A tree in arrays, as the grower makes it and the pruners cut it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treegen.learners.arrays import Bools, Floats, Ints, starts_of
from treegen.learners.trees.frontier import Cases, Summary
from treegen.learners.trees.problem import Problem

CODE_BITS = 24  # a key holds a node above these bits and a category code in them


class Splits(NamedTuple):
    """One entry per node, then a sorted table of the categories seen at category splits."""

    branches: Ints  # 0 at a leaf
    feature: Ints
    threshold: Floats  # NaN at a category split
    missing: Ints  # the branch for a missing number
    largest: Ints  # the branch for a category that is not in the table
    keys: Ints
    key_branch: Ints

    def route(self, node: Ints, x: Floats) -> Ints:
        """The branch that each value takes at its node."""
        threshold = self.threshold.take(node)
        branch = (x > threshold).astype(np.intp)
        missing = np.isnan(x).nonzero()[0]
        branch[missing] = self.missing[node[missing]]
        if len(self.keys):
            by_category = np.isnan(threshold).nonzero()[0]
            node = node[by_category]
            wanted = (node << CODE_BITS) + x[by_category].astype(np.intp)
            entry = self.keys[:-1].searchsorted(wanted)
            is_listed = self.keys[entry] == wanted
            branch[by_category] = np.where(is_listed, self.key_branch[entry], self.largest[node])
        return branch


class NodeStats(NamedTuple):
    """What pruning needs to know of each node, were it a leaf. Nothing here is kept per class."""

    weight: Floats
    prediction: NDArray[Any]  # a class's position, a rate or a mean
    risk: Floats  # the weight misclassified, or the squared error
    cost: Floats  # what cost-complexity pruning minimises

    @classmethod
    def of(cls, summary: Summary, problem: Problem) -> "NodeStats":
        weight, value, risk = summary
        if not problem.classes:
            return cls(weight, value[:, 0], risk, risk)
        brier = weight * (1 - np.einsum("ij,ij->i", value, value)) / 2
        if not problem.predicts_labels:
            return cls(weight, value[:, 1], brier, brier)
        # By errors alone, a lucky split of an even mixture is worth as much as a pure group that
        # saves as many. The Brier loss tells them apart.
        return cls(weight, value.argmax(axis=1), risk, (risk + brier) / 2)


@dataclass(frozen=True)
class GrownTree:
    """An unpruned tree, or one for each fold. Nodes come level by level, siblings together."""

    splits: Splits
    stats: NodeStats
    level_starts: list[int]  # ends with the number of nodes
    ids: Ints  # each node's id while it grew
    cases: Cases  # where the training cases end; kept only for the final tree

    @cached_property
    def first_child(self) -> Ints:
        return starts_of(self.splits.branches) + self.level_starts[1]

    @cached_property
    def parent(self) -> Ints:
        """A root is its own parent."""
        nodes = np.arange(len(self.first_child))
        return np.concatenate([nodes[: self.level_starts[1]], nodes.repeat(self.splits.branches)])

    def upwards(self) -> Iterator[tuple[slice, Ints, Ints]]:
        """From the deepest level: its nodes, which of them split, and where in the level below
        each of those has its first child."""
        for start, end in reversed(list(pairwise(self.level_starts))):
            inner = self.splits.branches[start:end].nonzero()[0]
            yield slice(start, end), inner, self.first_child[start + inner] - end

    def reachable(self, keep: Bools) -> Bools:
        """The nodes that remain if only the splits in `keep` do."""
        remains = np.ones(len(keep), bool)
        for start, end in pairwise(self.level_starts[1:]):
            parent = self.parent[start:end]
            remains[start:end] = remains[parent] & keep[parent]
        return remains

    def leaves(self, keep: Bools) -> Ints:
        """The nodes that are leaves if only the splits in `keep` remain."""
        return np.flatnonzero(self.reachable(keep) & ~keep)

    def leaf_numbers(self, leaves: Ints) -> Ints:
        """For each node, the place in `leaves` of itself or its ancestor; -1 if it still splits."""
        number: Ints = np.full(len(self.ids), -1)
        number[leaves] = np.arange(len(leaves))
        for start, end in pairwise(self.level_starts[1:]):
            number[start:end] = np.maximum(number[start:end], number[self.parent[start:end]])
        return number

    def descend(self, problem: Problem, samples: Sequence[Ints]) -> Iterator[tuple[Ints, Ints]]:
        """Sends one sample down from each root. Yields each level's rows and their nodes."""
        rows = np.concatenate(samples)
        node: Ints = np.arange(len(samples)).repeat(list(map(len, samples)))
        while len(rows):
            yield rows, node
            going = self.splits.branches.take(node).nonzero()[0]
            rows, node = rows.take(going), node.take(going)
            x = problem.values_at(self.splits.feature.take(node), rows)
            node = self.first_child.take(node) + self.splits.route(node, x)
