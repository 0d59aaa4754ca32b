"""The kernel for a few small trees: every split is tested on every row."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treegen.runtime.kernel import Columns, FlatTree, Kernel, first_leaves


class BranchTest(NamedTuple):
    """Which values take one branch."""

    feature: int
    holds_below: bool  # whether it holds below the first cut
    cuts: tuple[float, ...]  # where it changes between holding and failing
    inverted: bool  # NaN fails every comparison, so NaN's branch is tested as "not the others"

    def apply(self, columns: Columns, out: NDArray[np.bool_]) -> None:
        x = columns[self.feature]
        compare = np.less_equal if self.holds_below else np.greater
        compare(x, self.cuts[0] if self.cuts else np.inf, out=out)
        for cut in self.cuts[1:]:
            out ^= x > cut
        if self.inverted:
            np.logical_not(out, out=out)


class AllSplits(Kernel):
    """Trees with at most 256 leaves between them.

    Comparing a whole column and combining bytes are so much faster than any lookup by row that
    it pays to test even the splits that a row never reaches. Hummingbird's GEMM strategy makes the
    same trade (Nakandala et al., OSDI 2020).
    """

    block = 65536

    def __init__(self, trees: Sequence[FlatTree]) -> None:
        super().__init__(trees)
        self._tests: list[BranchTest] = []
        # For each tree: its first leaf, and for each split, children first, its leftmost child and
        # its other branches. A branch is (child, test, how many of the split's leaves precede it).
        self._plans = []
        for tree in trees:
            first, plan = first_leaves(tree), {}
            for position, (feature, cuts, children, missing) in reversed([*enumerate(tree[0])]):
                leftmost, *others = sorted({*children, missing}, key=first.__getitem__)
                branches = []
                for child in others:
                    preceding = np.uint8(first[child] - first[leftmost])
                    branches.append((child, len(self._tests), preceding))
                    holds = [(taken == child) != (missing == child) for taken in children]
                    sides = zip(cuts, pairwise(holds), strict=True)
                    changes = tuple(cut for cut, (below, above) in sides if below != above)
                    self._tests.append(BranchTest(feature, holds[0], changes, missing == child))
                plan[position] = leftmost, branches
            self._plans.append((first[0], plan))
        self.fewest_rows = 24 * len(self._tests)
        # Sorted by feature, so that each column is read from memory once.
        self._order = sorted(range(len(self._tests)), key=self._tests.__getitem__)

    def codes(self, columns: Columns, rows: int) -> NDArray[Any]:
        passed = np.empty((len(self._tests), rows), bool)
        for number in self._order:
            self._tests[number].apply(columns, passed[number])
        masks = passed.view(np.uint8)
        found = np.empty((len(self._plans), rows), np.uint8)
        for result, (first, plan) in zip(found, self._plans, strict=True):
            # The leaf that each row would reach from each split, counted from the split's first.
            # A branch that is not taken offers 0, so the highest offer is the right one.
            reached: dict[int, NDArray[np.uint8]] = {}
            for position, (leftmost, branches) in plan.items():
                best = reached.get(leftmost)
                for child, test, preceding in branches:
                    offer = masks[test]
                    if child in reached:
                        offer *= np.add(reached[child], preceding, out=reached[child])
                    elif preceding != 1:
                        offer *= preceding
                    best = offer if best is None else np.maximum(best, offer, out=offer)
                if best is not None:
                    reached[position] = best
            np.add(reached.get(0, np.uint8(0)), first, out=result)
        return found
