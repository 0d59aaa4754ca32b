"""The kernel for trees of any size: all rows step down together."""

from collections.abc import Sequence
from functools import lru_cache
from math import inf, nan, nextafter
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from treegen.runtime.kernel import Columns, FlatTree, Kernel, lookup

TableNode: TypeAlias = tuple[int, float, int]  # (operand, cut, next node or ~leaf)


class Traversal(Kernel):
    """Vectorised predication (VPred: Asadi, Lin and de Vries, IEEE TKDE 2014).

    The trees are one table of two-way tests, and a row at node `n` moves, with no branch, to
    `next[n] + (operand[n] >= cut[n])`. Operand 2f is feature f, and 2f + 1 is its negation. NaN
    fails every test, so the choice of operand sets where it goes. A leaf has a NaN cut and leads
    to itself.
    """

    def __init__(self, trees: Sequence[FlatTree]) -> None:
        super().__init__(trees)
        self._nodes: list[TableNode] = []
        roots = []
        for splits, values, _ in trees:
            # The leaves come last and reversed, so that a negative child indexes them.
            leaves = [(0, nan, ~leaf) for leaf in reversed(range(len(values)))]
            nodes = [(0, nan, 0)] * len(splits) + leaves
            for position in reversed(range(len(splits))):
                feature, cuts, children, missing = splits[position]
                branches = [nodes[child] for child in children]
                if missing in children:
                    node = self._search(2 * feature, cuts, branches, children.index(missing))
                else:
                    present = self._search(2 * feature, cuts, branches, 0)
                    node = self._test(2 * feature, -inf, nodes[missing], present)
                nodes[position] = node
            roots.append(len(self._nodes))
            self._nodes.append(nodes[0])
        self.roots = np.array(roots)
        self.operand, self.cut, target = map(np.array, zip(*self._nodes, strict=True))
        del self._nodes
        self.leaf = np.maximum(~target, -1)  # -1 at a test
        self.next = np.where(target < 0, np.arange(len(target)), target)
        # `codes` lays out the tested features one after another, and then their negations.
        self._features = np.unique(self.operand[target >= 0] // 2).tolist()
        place = np.searchsorted(self._features, self.operand // 2)
        place += self.operand % 2 * len(self._features)
        self._operand_starts = lru_cache(2)(lambda rows: place * rows)

    def _test(self, operand: int, cut: float, failed: TableNode, passed: TableNode) -> TableNode:
        self._nodes += failed, passed
        return operand, cut, len(self._nodes) - 2

    def _search(
        self, operand: int, cuts: Sequence[float], branches: list[TableNode], missing: int
    ) -> TableNode:
        """Tests that bisect the cuts, and that lead NaN to `branches[missing]`."""
        if not cuts:
            return branches[0]
        mid = len(cuts) // 2
        low = self._search(operand, cuts[:mid], branches[: mid + 1], missing)
        high = self._search(operand, cuts[mid + 1 :], branches[mid + 1 :], missing - mid - 1)
        if missing <= mid:
            return self._test(operand, nextafter(cuts[mid], inf), low, high)
        return self._test(operand + 1, -cuts[mid], high, low)

    def codes(self, columns: Columns, rows: int) -> NDArray[Any]:
        operands = np.empty((2, (len(self._features) or 1) * rows))
        values = [columns[feature] for feature in self._features] or [np.zeros(rows)]
        np.negative(np.concatenate(values, out=operands[0]), out=operands[1])
        together = max(1, self.block // rows)  # with few rows, several trees go at once
        found = [
            self._descend(operands.ravel(), rows, self.roots[first : first + together])
            for first in range(0, len(self.roots), together)
        ]
        return np.concatenate(found).reshape(-1, rows)

    def _descend(
        self, operands: NDArray[np.float64], rows: int, roots: NDArray[Any]
    ) -> NDArray[Any]:
        node, starts = roots.repeat(rows), self._operand_starts(rows)
        place = np.arange(len(node))  # in the result
        row = np.concatenate([place[:rows]] * len(roots))
        found = np.empty_like(node)
        while len(node):
            for _ in range(4):  # setting finished rows aside costs about as much as a step
                cell = lookup(starts, node)
                cell += row
                passed = lookup(operands, cell) >= lookup(self.cut, node)
                node = lookup(self.next, node)
                node += passed
            found[place] = leaf = lookup(self.leaf, node)
            unfinished = (leaf < 0).nonzero()[0]
            node, place, row = (lookup(each, unfinished) for each in (node, place, row))
        return found
