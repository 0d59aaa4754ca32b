"""Finding leaves in a few small trees by making every test on every row."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.runtime.shapes import Columns, Tree
from treegen.runtime.walk import Walk

# (feature, whether it holds below the first cut, the cuts where that changes, whether to invert)
Test = tuple[int, bool, tuple[float, ...], bool]


class Sweep:
    """Trees with at most 256 leaves between them.

    Comparing a whole column and blending bytes are so much faster than any lookup by row that
    it pays to test even the nodes that a row never reaches.
    """

    block = 65536

    def __init__(self, trees: Sequence[Tree]) -> None:
        self._walk = Walk(trees)
        self._tests: list[Test] = []
        # Per tree: its first leaf, and per split its first child and then, for each other
        # child, (child, test, how many leaves come before it).
        self._plans = []
        start = 0
        for splits, values, _ in trees:
            first = [0] * len(splits) + list(reversed(range(len(values))))
            plan = {}
            for position in reversed(range(len(splits))):
                feature, cuts, children, missing = splits[position]
                lowest, *others = sorted({*children, missing}, key=first.__getitem__)
                first[position] = first[lowest]
                arms = []
                for child in others:
                    arms.append((child, len(self._tests), np.uint8(first[child] - first[lowest])))
                    # NaN fails every comparison, so test for the side that it does not take.
                    side = [(taken == child) != (missing == child) for taken in children]
                    turns = (
                        cut for cut, (a, b) in zip(cuts, pairwise(side), strict=True) if a != b
                    )
                    self._tests.append((feature, side[0], tuple(turns), missing == child))
                plan[position] = lowest, arms
            self._plans.append((start + first[0], plan))
            start += len(values)
        # Column by column, each is read from memory once.
        self._order = sorted(range(len(self._tests)), key=self._tests.__getitem__)

    def leaves(self, columns: Columns, rows: int) -> NDArray[Any]:
        if rows < 24 * len(self._tests):  # too few to pay for so many calls
            return self._walk.leaves(columns, rows)
        passed = np.empty((len(self._tests), rows), bool)
        for number in self._order:
            _apply(self._tests[number], columns, passed[number])
        masks = passed.view(np.uint8)
        found = np.empty((len(self._plans), rows), np.uint8)
        for result, (start, plan) in zip(found, self._plans, strict=True):
            # Each split's leaf for every row, counted from its own first leaf. A later child's
            # leaves have higher numbers, so the highest candidate is the right one.
            under: dict[int, NDArray[np.uint8]] = {}
            for position, (lowest, arms) in plan.items():
                best = under.get(lowest)
                for child, test, before in arms:
                    mask = masks[test]
                    if child in under:
                        mask *= np.add(under[child], before, out=under[child])
                    elif before != 1:
                        mask *= before
                    best = mask if best is None else np.maximum(best, mask, out=mask)
                if best is not None:
                    under[position] = best
            np.add(under.get(0, np.uint8(0)), start, out=result)
        return found


def _apply(test: Test, columns: Columns, out: NDArray[np.bool_]) -> None:
    feature, holds_below, cuts, invert = test
    x = columns[feature]
    (np.less_equal if holds_below else np.greater)(x, cuts[0] if cuts else np.inf, out=out)
    for cut in cuts[1:]:
        out ^= x > cut
    if invert:
        np.logical_not(out, out=out)
