"""The best cut in each number column, for every open node at once."""

from typing import Any

import numpy as np

from treegen.learners.arrays import (
    BARRED,
    Bools,
    Floats,
    Ints,
    first_best,
    gather,
    running_sum,
    xlogx,
)
from treegen.learners.thresholds import between_whole_numbers, round_time, short_decimal
from treegen.learners.trees import monotone
from treegen.learners.trees.criteria import Criterion, Entropy
from treegen.learners.trees.presort import Orderings
from treegen.learners.trees.problem import Problem


class NumberSearch:
    """Cuts by gain alone, as CART and ID3 choose them."""

    def __init__(self, problem: Problem, criterion: Criterion, orderings: Orderings) -> None:
        self.problem, self.criterion, self.orderings = problem, criterion, orderings
        self.frontier = frontier = criterion.frontier
        smallest = problem.settings.smallest_leaf
        self._too_near_an_end = frontier.starts + frontier.sizes - 1
        if smallest > 1:
            right_cases = frontier.sizes.repeat(frontier.sizes) - frontier.left_cases
            self._too_near_an_end = np.flatnonzero(
                np.minimum(frontier.left_cases, right_cases) < smallest
            )

    def scores(self, part: slice) -> tuple[Floats, Floats | None]:
        """Orderings x nodes: the best gain and, for C4.5, that cut's split information."""
        orderings = self.orderings
        gains = self._gains(orderings.order[part], orderings.rank[part], (part, None))
        return np.maximum.reduceat(gains, self.frontier.starts, axis=1), None

    def thresholds(self, ordering: Ints) -> Floats:
        """Each node's best threshold in the ordering given for it.

        Infinity separates present from missing values. It is also what a node with no cut gets.
        """
        frontier, orderings = self.frontier, self.orderings
        position = self._positions(ordering)
        feature = orderings.feature[ordering]
        after = np.minimum(position + 1, len(frontier.rows) - 1)
        below, above = (
            self.problem.values_at(feature, frontier.rows[orderings.order[ordering, place]])
            for place in (position, after)
        )
        cuts = short_decimal(below, above)
        if (whole := self.problem.whole[feature]).any():
            cuts[whole] = between_whole_numbers(cuts[whole])
        if (in_seconds := self.problem.in_seconds[feature]).any():
            cuts[in_seconds] = round_time(below[in_seconds], above[in_seconds])
        return np.where(below < above, cuts, np.inf)

    def _positions(self, ordering: Ints) -> Ints:
        # Scanning each node's winner again is far cheaper than locating the best cut of every one.
        frontier = self.frontier
        by_position = ordering.repeat(frontier.sizes)
        gains = self._gains(*self.orderings.spliced(by_position), by_position)
        return first_best(gains[0], frontier.starts, frontier.sizes)[1]

    def _gains(self, order: Ints, rank: Ints, which: Any) -> Floats:
        """The gain of a cut after each position. `which` indexes the ordering it belongs to."""
        gains = self.criterion.scan(order)
        if len(rank):
            gains[: len(rank), :-1] += (rank[:, 1:] == rank[:, :-1]) * np.int8(BARRED)
        gains[:, self._too_near_an_end] = BARRED
        if self.problem.directions is not None:
            direction = self.problem.directions[self.orderings.feature[which]]
            gains[~self._is_monotonic(order, direction)] = BARRED
        return gains

    def _is_monotonic(self, order: Ints, direction: Ints) -> Bools:
        frontier, criterion = self.frontier, self.criterion
        left = running_sum(gather(frontier.share, order), frontier.starts)
        excess = running_sum(gather(frontier.share * criterion.deviation, order), frontier.starts)
        within_bounds = monotone.allowed(frontier, criterion.unit, frontier.node, left, excess)
        return within_bounds & monotone.in_order(direction, excess)


class C45NumberSearch(NumberSearch):
    """Cuts among the known values only, and charges each column for its choice of cuts.

    The charge is from Quinlan (1996), "Improved use of continuous attributes in C4.5".
    """

    def __init__(self, problem: Problem, criterion: Criterion, orderings: Orderings) -> None:
        super().__init__(problem, criterion, orderings)
        self._best = np.empty((len(orderings.order), len(self.frontier.sizes)), np.intp)

    def scores(self, part: slice) -> tuple[Floats, Floats | None]:
        assert isinstance(self.criterion, Entropy)
        frontier, order = self.frontier, self.orderings.order[part]
        starts, sizes, weight = frontier.starts, frontier.sizes, frontier.summary.weight
        values = self.problem.values_at(
            self.orderings.feature[part, None], frontier.rows.take(order)
        )
        share = frontier.share.take(order) * (values == values)
        gains, left, right = self.criterion.scan_weighted(order, share)

        is_cut = np.zeros(order.shape, bool)
        is_cut[:, :-1] = values[:, :-1] < values[:, 1:]
        is_cut[:, starts + sizes - 1] = False
        least = (self.problem.settings.smallest_leaf - 1e-6) / weight
        allowed = is_cut & (np.minimum(left, right) >= least.repeat(sizes))
        gain, self._best[part] = first_best(np.where(allowed, gains, BARRED), starts, sizes)

        cuts = np.add.reduceat(is_cut, starts, axis=1, dtype=np.intp)
        gain -= np.log2(np.maximum(cuts, 1)) / weight
        known = left[:, starts + sizes - 1]
        on_left = np.take_along_axis(left, self._best[part], axis=1)
        information = -xlogx(on_left) - xlogx(known - on_left) - xlogx(1 - known)
        return np.where(gain > 0, gain, BARRED), information

    def _positions(self, ordering: Ints) -> Ints:
        return self._best[ordering, np.arange(len(ordering))]
