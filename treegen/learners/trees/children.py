"""Sending one level's cases down its splits, to make the next level."""

import numpy as np

from treegen.learners.arrays import Floats, Ints, count_within, first_best, starts_of
from treegen.learners.trees.frontier import Cases, Frontier, summarise
from treegen.learners.trees.grown import Splits
from treegen.learners.trees.monotone import child_bounds
from treegen.learners.trees.presort import Orderings
from treegen.learners.trees.problem import Problem

# C4.5 drops a fraction of a row below this. Without a floor, fractions multiply at every level.
_LEAST_FRACTION = 0.01


class Children:
    """The nodes that one level's splits make, and the cases in them.

    Their sizes are first known here, so this also fills in `splits.largest` and `splits.missing`.
    """

    def __init__(
        self, problem: Problem, frontier: Frontier, splits: Splits, may_split: bool
    ) -> None:
        self.problem, self.frontier, self.branches = problem, frontier, splits.branches
        self.first = starts_of(splits.branches)
        self.parent = np.arange(len(splits.branches)).repeat(splits.branches)
        self.case = np.flatnonzero((splits.branches > 0).repeat(frontier.sizes))
        node = frontier.node.take(self.case)
        feature = splits.feature.take(node)
        x = problem.values_at(feature, frontier.rows.take(self.case))
        self.child = self.first.take(node) + splits.route(node, x)
        self.weights = None if frontier.weights is None else frontier.weights.take(self.case)

        missing = np.isnan(x)
        is_fractional = problem.settings.method.fractional_cases
        self.is_spread = False
        self.dropped: list[Cases] = []  # fractions too small to follow, in the node where they stop
        if is_fractional:
            missing |= (x == problem.categories[feature]) & (problem.categories[feature] > 0)
            if missing.any():
                self._spread(missing.nonzero()[0], node[missing])

        count = int(splits.branches.sum())
        self.y = frontier.y.take(self.case)
        self.summary = summarise(self.child, count, self.y, self.weights, problem.classes)
        self.sizes = np.bincount(self.child, minlength=count)
        rows = self.summary.weight if is_fractional else self.sizes.astype(np.float64)
        self.is_open = (self.summary.risk > 0) & (rows > 2 * problem.settings.smallest_leaf - 1e-6)
        self.is_open &= may_split

        inner = splits.branches.nonzero()[0]
        first = self.first[inner]
        splits.largest[inner] = first_best(rows, first, splits.branches[inner])[1] - first
        # Where training had no missing value to learn from, one will take the largest branch.
        has_no_direction = np.ones(len(splits.branches), bool)
        has_no_direction[node[missing]] = is_fractional
        splits.missing[has_no_direction] = splits.largest[has_no_direction]

        self.bounds = None
        if problem.directions is not None and frontier.bounds is not None:
            is_cut = (problem.directions[splits.feature] != 0) & np.isfinite(splits.threshold)
            means = self.summary.value[:, -1]
            self.bounds = child_bounds(frontier.bounds[inner], is_cut[inner], means)

    def closed_cases(self, first_id: int) -> Cases:
        """The cases in the children that will not be split."""
        chosen = (~self.is_open).take(self.child).nonzero()[0]
        weights = None if self.weights is None else self.weights[chosen]
        return Cases(self.frontier.rows[self.case[chosen]], first_id + self.child[chosen], weights)

    def _spread(self, missing: Ints, node: Ints) -> None:
        """Replace each case with a missing value by a fraction of it in every branch."""
        weights: Floats = np.ones(len(self.case)) if self.weights is None else self.weights
        case, child = np.delete(self.case, missing), np.delete(self.child, missing)
        known = np.delete(weights, missing)
        child_weight = np.bincount(child, known, self.branches.sum())
        fraction = child_weight / np.bincount(self.parent, child_weight)[self.parent]

        copies = self.branches[node]
        new_child = self.first[node].repeat(copies) + count_within(copies)
        new_weights = weights[missing].repeat(copies) * fraction[new_child]
        kept = new_weights >= _LEAST_FRACTION
        new_case = self.case[missing].repeat(copies)
        rows, stops = self.frontier.rows[new_case[~kept]], self.parent[new_child[~kept]]
        self.dropped.append(Cases(rows, self.frontier.ids[stops], new_weights[~kept]))
        self.case = np.concatenate([case, new_case[kept]])
        self.child = np.concatenate([child, new_child[kept]])
        self.weights = np.concatenate([known, new_weights[kept]])
        self.is_spread = True

    def advance(
        self, orderings: Orderings, ancestor_gain: Floats | None, first_id: int
    ) -> tuple[Frontier, Orderings]:
        """The next level: all open first branches, then all open second ones, and so on.

        In that order, keeping an ordering sorted after two-way splits takes just two filters.
        """
        branch = count_within(self.branches)
        nodes = self.is_open.nonzero()[0]
        nodes = nodes[branch[nodes].argsort(kind="stable")]
        two_way = not self.is_spread and self.branches.max() == 2
        if two_way:
            side = np.where(self.is_open, branch, -1).astype(np.int8).take(self.child)
            sides = np.flatnonzero(side == 0), np.flatnonzero(side == 1)
            picks = np.concatenate(sides)
        else:
            place = np.full(len(self.is_open), len(nodes))
            place[nodes] = np.arange(len(nodes))
            picks = place.take(self.child).argsort(kind="stable")[: self.sizes[nodes].sum()]
        source = self.case.take(picks)
        frontier = Frontier(
            self.frontier.rows.take(source),
            self.y.take(picks),
            None if self.weights is None else self.weights.take(picks),
            self.sizes[nodes],
            self.summary.take(nodes),
            first_id + nodes,
            None if ancestor_gain is None else ancestor_gain[self.parent[nodes]],
            None if self.bounds is None else self.bounds[nodes],
        )
        into = orderings.sized(len(picks), reuse=two_way)
        if two_way:
            orderings.divide(into, source, len(sides[0]), self.problem.map)
        else:
            orderings.scatter(into, source, frontier.node, self.problem.map)
        return frontier, into
