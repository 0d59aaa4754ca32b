"""A tree in arrays, as the grower makes it and the pruners cut it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from treegen.learners.arrays import Bools, Floats, Ints, starts_of
from treegen.learners.trees.frontier import Summary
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


@dataclass(frozen=True)
class GrownTree:
    """Nodes come level by level, from one root or several. Siblings are neighbours."""

    splits: Splits
    summary: Summary
    level_starts: list[int]  # ends with the number of nodes
    ids: Ints  # each node's id while it grew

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

    def descend(self, problem: Problem, samples: Sequence[Ints]) -> Iterator[tuple[Ints, Ints]]:
        """From each root, its sample. At each depth: the rows that get so far, and their nodes."""
        rows = np.concatenate(samples)
        node: Ints = np.arange(len(samples)).repeat(list(map(len, samples)))
        while len(rows):
            yield rows, node
            going = self.splits.branches.take(node).nonzero()[0]
            rows, node = rows.take(going), node.take(going)
            x = problem.values_at(self.splits.feature.take(node), rows)
            node = self.first_child.take(node) + self.splits.route(node, x)
