"""Finding leaves by stepping all rows down the trees together."""

from collections.abc import Sequence
from functools import lru_cache
from math import inf, nan, nextafter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.runtime.shapes import Columns, Tree

Record = tuple[int, float, int]


class Walk:
    """Trees of any size, as one table of two-way tests.

    A row at slot `s` moves to `next[s] + (lane[s] >= cut[s])`. Lane 2f is feature f and lane
    2f + 1 its negation. NaN fails every test, so the choice of lane sets where it goes. A leaf
    has a NaN cut and points to itself.
    """

    block = 16384

    def __init__(self, trees: Sequence[Tree]) -> None:
        self._records: list[Record] = []
        roots, first_leaf = [], 0
        for splits, values, _ in trees:
            # The leaves come last and reversed, so that a negative child indexes them.
            ends = range(first_leaf + len(values) - 1, first_leaf - 1, -1)
            nodes = [(0, nan, 0)] * len(splits) + [(0, nan, ~leaf) for leaf in ends]
            for position in reversed(range(len(splits))):
                feature, cuts, children, missing = splits[position]
                branches = [nodes[child] for child in children]
                if missing in children:
                    node = self._search(2 * feature, cuts, branches, children.index(missing))
                else:
                    present = self._search(2 * feature, cuts, branches, 0)
                    node = self._test(2 * feature, -inf, nodes[missing], present)
                nodes[position] = node
            roots.append(len(self._records))
            self._records.append(nodes[0])
            first_leaf += len(values)
        self.roots = np.array(roots)
        self.lane, self.cut, follow = map(np.array, zip(*self._records, strict=True))
        del self._records
        self.leaf = np.maximum(~follow, -1)  # -1 at a test
        self.next = np.where(follow < 0, np.arange(len(follow)), follow)
        self._features = np.unique(self.lane[follow >= 0] // 2).tolist()
        lane_row = self.lane % 2 * len(self._features) + np.searchsorted(
            self._features, self.lane // 2
        )
        self._offsets = lru_cache(2)(lambda rows: lane_row * rows)

    def _test(self, lane: int, cut: float, failed: Record, passed: Record) -> Record:
        self._records += failed, passed
        return lane, cut, len(self._records) - 2

    def _search(
        self, lane: int, cuts: Sequence[float], branches: list[Record], missing: int
    ) -> Record:
        """Tests that bisect the cuts, and that lead NaN to `branches[missing]`."""
        if not cuts:
            return branches[0]
        mid = len(cuts) // 2
        low = self._search(lane, cuts[:mid], branches[: mid + 1], missing)
        high = self._search(lane, cuts[mid + 1 :], branches[mid + 1 :], missing - mid - 1)
        if missing <= mid:
            return self._test(lane, nextafter(cuts[mid], inf), low, high)
        return self._test(lane + 1, -cuts[mid], high, low)

    def leaves(self, columns: Columns, rows: int) -> NDArray[Any]:
        table = np.empty((2, len(self._features) or 1, rows))
        values = [columns[feature] for feature in self._features] or [np.zeros(rows)]
        np.negative(np.concatenate(values, out=table[0].ravel()), out=table[1].ravel())
        together = max(1, self.block // rows)
        found = [
            self._descend(table, self.roots[first : first + together])
            for first in range(0, len(self.roots), together)
        ]
        return np.concatenate(found).reshape(-1, rows)

    def _descend(self, table: NDArray[np.float64], roots: NDArray[Any]) -> NDArray[Any]:
        rows = table.shape[2]
        slot, offsets = roots.repeat(rows), self._offsets(rows)
        place = np.arange(len(slot))
        row = np.concatenate([place[:rows]] * len(roots))
        found = np.empty_like(slot)
        while len(slot):
            for _ in range(4):  # setting finished rows aside costs about as much as a step
                cell = offsets.take(slot, mode="wrap")
                cell += row
                passed = table.take(cell, mode="wrap") >= self.cut.take(slot, mode="wrap")
                slot = self.next.take(slot, mode="wrap")
                slot += passed
            found[place] = leaf = self.leaf.take(slot, mode="wrap")
            going = (leaf < 0).nonzero()[0]
            slot, place, row = (each.take(going, mode="wrap") for each in (slot, place, row))
        return found
