"""How much a split gains, by Gini impurity, entropy or squared error.

A criterion scores splits in two ways. `scan` gives the gain of a cut after every position of a
sorted column. `tally` and `purity` score any grouping of the cases: its gain is the purity of the
groups less the purity of the whole node.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.learners.arrays import (
    ONE,
    Floats,
    Ints,
    count_within,
    first_best,
    fixed,
    gather,
    running_sum,
    xlogx,
)
from treegen.learners.trees.frontier import Frontier

_TINY = 1e-12  # stands in for a zero divisor, at cuts that are barred anyway


class Criterion(ABC):
    """One is made for each level, and caches the arrays that all columns need."""

    width: int  # sums per group

    def __init__(self, frontier: Frontier) -> None:
        self.frontier = frontier

    @property
    @abstractmethod
    def unit(self) -> Floats:
        """For each node, the unit of `deviation`."""

    @cached_property
    def deviation(self) -> Floats:
        """Each case's target less its node's mean. Classes count as 0 and 1."""
        frontier = self.frontier
        deviation: Floats = frontier.y - frontier.summary.value[:, -1].repeat(frontier.sizes)
        # A second pass removes what rounding left of the mean, which a large mean magnifies.
        left_over = np.add.reduceat(deviation * frontier.share, frontier.starts)
        deviation -= left_over.repeat(frontier.sizes)
        deviation *= (1 / self.unit).repeat(frontier.sizes)
        return deviation

    @abstractmethod
    def excess(self, sums: Floats, node: Ints) -> Floats:
        """The weighted sum of `deviation` in each group."""

    @abstractmethod
    def scan(self, order: Ints) -> Floats:
        """`order` is columns x cases, sorted by node and then by value."""

    @abstractmethod
    def tally(self, group: Ints, groups: int) -> tuple[Ints, NDArray[Any]]:
        """From each case's group (columns x cases): the cases in each, and width x groups sums.

        Divide the sums by their node's weight before passing them to the methods below.
        """

    @abstractmethod
    def weight(self, sums: Floats) -> Floats: ...

    @abstractmethod
    def purity(self, sums: Floats) -> Floats:
        """Minus each group's weight times its impurity, apart from terms that cancel in a gain."""

    @abstractmethod
    def rankings(self, sums: Floats, node: Ints, starts: Ints, sizes: Ints) -> Iterator[Floats]:
        """Orders of a node's categories in which to look for a cut, as keys from -1 to 1."""

    @cached_property
    def _unweighted_left(self) -> Floats:
        return self.frontier.left_cases * self.frontier.share

    @cached_property
    def _unweighted_balance(self) -> Floats:
        return _balance(self._unweighted_left)

    def _left_and_balance(self, order: Ints) -> tuple[Floats, Floats]:
        """The share left of each cut, and its `_balance`. Unweighted, all columns agree."""
        if self.frontier.weights is None:
            return self._unweighted_left, self._unweighted_balance
        left = running_sum(gather(self.frontier.share, order), self.frontier.starts)
        return left, _balance(left)

    def _scan_variance(self, order: Ints, residual: Ints) -> Floats:
        gains = _running_total(gather(residual, order))
        gains *= gains
        gains *= self._left_and_balance(order)[1]
        return gains


def _balance(left: Floats) -> Floats:
    """1 / (left * right), scaled to turn the square of a fixed-point sum into a float."""
    return ONE**-2 / np.maximum(left - left * left, _TINY)


def _running_total(terms: Ints) -> Floats:
    """Each node's terms add up to zero, so one running sum serves all nodes."""
    return terms.cumsum(axis=1, out=terms).astype(np.float64)


def _total_by(group: Ints, groups: int, values: Floats | None) -> NDArray[Any]:
    tiled = None if values is None else np.concatenate([values] * len(group))
    return np.bincount(group.ravel(), tiled, groups)


class SquaredError(Criterion):
    """Gains are fractions of the node's variance."""

    width = 2

    @cached_property
    def unit(self) -> Floats:
        """The standard deviation."""
        summary = self.frontier.summary
        return np.asarray(np.sqrt(summary.risk) / np.sqrt(summary.weight))

    def excess(self, sums: Floats, node: Ints) -> Floats:
        return np.asarray(sums[1])

    @cached_property
    def _residual(self) -> Ints:
        return fixed(self.deviation * self.frontier.share)

    def scan(self, order: Ints) -> Floats:
        return self._scan_variance(order, self._residual)

    def tally(self, group: Ints, groups: int) -> tuple[Ints, NDArray[Any]]:
        weights, cases = self.frontier.weights, _total_by(group, groups, None)
        if weights is None:
            return cases, np.array([cases, _total_by(group, groups, self.deviation)])
        parts = (weights, weights * self.deviation)
        return cases, np.array([_total_by(group, groups, part) for part in parts])

    def weight(self, sums: Floats) -> Floats:
        return np.asarray(sums[0])

    def purity(self, sums: Floats) -> Floats:
        return np.asarray(sums[1] * sums[1] / np.maximum(sums[0], _TINY))

    def rankings(self, sums: Floats, node: Ints, starts: Ints, sizes: Ints) -> Iterator[Floats]:
        mean = sums[1] / sums[0]
        yield mean / (1 + np.abs(mean))


class ClassCriterion(Criterion):
    """Moving a cut past one case changes only that case's class.

    So a scan needs each case's rank within its class, and not a running count of every class.
    """

    def __init__(self, frontier: Frontier) -> None:
        super().__init__(frontier)
        self.width = frontier.summary.value.shape[1]

    @property
    def unit(self) -> Floats:
        return np.ones(len(self.frontier.sizes))

    def excess(self, sums: Floats, node: Ints) -> Floats:
        return np.asarray(sums[-1] - self.weight(sums) * self.frontier.summary.value[node, -1])

    @abstractmethod
    def _change(self, before: Floats, after: Floats, total: Floats) -> Floats:
        """What a case adds to the scan as its class's share on the left grows."""

    @cached_property
    def _blocks(self) -> tuple[Ints, Ints, Ints]:
        """The node, start and size of each run of cases when sorted by class and then node."""
        nodes = len(self.frontier.sizes)
        sizes = np.bincount(self.frontier.y.astype(np.intp) * nodes + self.frontier.node)
        filled = sizes.nonzero()[0]
        sizes = sizes[filled]
        return filled % nodes, sizes.cumsum() - sizes, sizes

    @cached_property
    def _unweighted_changes(self) -> Ints:
        node, _, sizes = self._blocks
        unit = 1 / self.frontier.summary.weight[node]
        step = unit.repeat(sizes)
        before = count_within(sizes) * step
        return fixed(self._change(before, before + step, (sizes * unit).repeat(sizes)))

    def _changes(self, order: Ints, share: Floats | None) -> Ints:
        """`_change` at each position. `share` is in the same order, or None if unweighted."""
        by_class = gather(self.frontier.y, order).argsort(axis=1, kind="stable")
        by_class += np.arange(0, order.size, order.shape[1])[:, None]
        if share is None:
            changes = self._unweighted_changes
        else:
            _, starts, sizes = self._blocks
            step = share.take(by_class)
            after = running_sum(step, starts)
            total = after[:, starts + sizes - 1].repeat(sizes, axis=1)
            changes = fixed(self._change(after - step, after, total))
        result = np.empty(order.size, np.int64)
        result[by_class] = changes
        return result.reshape(order.shape)

    def _shares(self, order: Ints) -> Floats | None:
        return None if self.frontier.weights is None else self.frontier.share.take(order)

    def tally(self, group: Ints, groups: int) -> tuple[Ints, NDArray[Any]]:
        weights, cell = self.frontier.weights, group + self.frontier.y.astype(np.intp) * groups
        sums = _total_by(cell, self.width * groups, weights).reshape(self.width, groups)
        return sums.sum(axis=0) if weights is None else _total_by(group, groups, None), sums

    def weight(self, sums: Floats) -> Floats:
        return np.asarray(sums.sum(axis=0))

    def rankings(self, sums: Floats, node: Ints, starts: Ints, sizes: Ints) -> Iterator[Floats]:
        """With two classes, the order by one class's share holds the best subset.

        That is theorem 4.5 of Breiman et al. (1984). With more classes no order is sure to. Try
        the node's commonest classes, and the first principal component of the categories' class
        shares (Coppersmith, Hong and Hosking 1999), found by power iteration.
        """
        weight = self.weight(sums)
        shares = sums / weight
        if self.width == 2:
            yield shares[1]
            return
        prior = self.frontier.summary.value
        for commonest in np.argsort(-prior, axis=1, kind="stable").T[:4]:
            yield shares[commonest[node], np.arange(len(node))]
        shares -= prior[node].T
        spread = weight * (shares * shares).sum(axis=0)
        axis = shares[:, first_best(spread, starts, sizes)[1]]
        for _ in range(3):
            along = (shares * axis.repeat(sizes, axis=1)).sum(axis=0)
            axis = np.add.reduceat(shares * (weight * along), starts, axis=1)
            axis /= np.maximum(np.abs(axis).sum(axis=0), 1e-300)
        yield (shares * axis.repeat(sizes, axis=1)).sum(axis=0)


class Gini(ClassCriterion):
    """A cut gains sum((L - left * T)^2) / (left * right), with class shares L of T on its left."""

    @cached_property
    def _residual(self) -> Ints:
        """With two classes, Gini impurity is twice the variance of a 0/1 target."""
        frontier = self.frontier
        centred = frontier.y - frontier.summary.value[:, 1].repeat(frontier.sizes)
        return fixed(centred * frontier.share * 2**0.5)

    @cached_property
    def _squared_shares(self) -> Floats:
        """sum(T^2) for each node."""
        value = self.frontier.summary.value
        return np.asarray(np.einsum("ij,ij->i", value, value))

    @cached_property
    def _cross_term(self) -> Ints:
        """What each case adds to sum(L * T) - left * sum(T^2)."""
        frontier = self.frontier
        own = frontier.summary.value.take(frontier.node * self.width + frontier.y)
        return fixed((own - self._squared_shares.repeat(frontier.sizes)) * frontier.share)

    def _change(self, before: Floats, after: Floats, total: Floats) -> Floats:
        return (after - before) * (after + before)  # to sum(L^2)

    def scan(self, order: Ints) -> Floats:
        if self.width == 2:
            return self._scan_variance(order, self._residual)
        squares = self._changes(order, self._shares(order))
        squares[:, self.frontier.starts[1:]] -= fixed(self._squared_shares[:-1])
        left, balance = self._left_and_balance(order)
        gains = _running_total(gather(self._cross_term, order))
        gains += left * (self._squared_shares * (ONE / 2)).repeat(self.frontier.sizes)
        gains *= -2 * left
        gains += _running_total(squares)
        gains *= balance * ONE
        return gains

    def purity(self, sums: Floats) -> Floats:
        return np.asarray((sums * sums).sum(axis=0) / np.maximum(self.weight(sums), _TINY))


class Entropy(ClassCriterion):
    """Gains are in bits."""

    def _change(self, before: Floats, after: Floats, total: Floats) -> Floats:
        return xlogx(after) - xlogx(before) + xlogx(total - after) - xlogx(total - before)

    @cached_property
    def _unweighted_split_information(self) -> Floats:
        return -xlogx(self._unweighted_left) - xlogx(1 - self._unweighted_left)

    def scan(self, order: Ints) -> Floats:
        share = self._shares(order)
        if share is not None:
            return self.scan_weighted(order, share)[0]
        gains = _running_total(self._changes(order, None))
        gains *= 1 / ONE
        gains += self._unweighted_split_information
        return gains

    def scan_weighted(self, order: Ints, share: Floats) -> tuple[Floats, Floats, Floats]:
        """Gains, and the shares left and right of each cut, when cases count as `share`."""
        starts, sizes = self.frontier.starts, self.frontier.sizes
        left = running_sum(share, starts)
        total = left[:, starts + sizes - 1]
        right = total.repeat(sizes, axis=1) - left
        gains = _running_total(self._changes(order, share)) / ONE
        gains += xlogx(total).repeat(sizes, axis=1) - xlogx(left) - xlogx(right)
        return gains, left, right

    def purity(self, sums: Floats) -> Floats:
        return np.asarray(xlogx(sums).sum(axis=0) - xlogx(self.weight(sums)))


CRITERIA: dict[str, type[Criterion]] = {
    "gini": Gini,
    "entropy": Entropy,
    "squared_error": SquaredError,
}
