"""Finding leaves in many small trees at once, with one bit per leaf."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate
from operator import sub
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.runtime.bins import Bins
from treegen.runtime.shapes import Columns, Tree


class Sieve:
    """Trees of up to 64 leaves.

    A feature's cuts divide its values into bins, and a table says which leaves of each tree
    a bin allows. One AND per feature then leaves one bit per tree: the leaf.
    """

    block = 1024
    group = 128

    def __init__(self, trees: Sequence[Tree], group: int = group) -> None:
        self.group = group
        self.bits = np.uint32 if max(len(values) for _, values, _ in trees) <= 32 else np.uint64
        self.first_leaf = np.array([0, *accumulate(len(values) for _, values, _ in trees)][:-1])
        self._cuts = _cuts_by_feature(trees)
        self.features = list(self._cuts)
        self.bins = Bins(list(self._cuts.values()))
        # Masks for all trees would grow with their square, so each group has its own.
        self.groups = [self._group(trees[i : i + group]) for i in range(0, len(trees), group)]

    def _group(self, trees: Sequence[Tree]) -> tuple[list[int], NDArray[Any], NDArray[Any]]:
        """Which of `features` it tests, the row of masks for each bin, and those rows."""
        cuts = _cuts_by_feature(trees) or {self.features[0]: []}
        places = {f: {cut: i + 1 for i, cut in enumerate(cuts[f])} for f in cuts}
        barred = {f: np.zeros((len(trees), len(cuts[f]) + 2), self.bits) for f in cuts}
        for number, (splits, values, _) in enumerate(trees):
            under = [0] * len(splits) + [1 << leaf for leaf in reversed(range(len(values)))]
            for position in reversed(range(len(splits))):
                feature, split_cuts, children, missing = splits[position]
                for child in {*children, missing}:
                    under[position] |= under[child]
                own = barred[feature][number]
                edges = (0, *map(places[feature].__getitem__, split_cuts), len(own) - 1, len(own))
                bars = [under[position] ^ under[child] for child in (*children, missing)]
                own |= np.array(bars, self.bits).repeat(list(map(sub, edges[1:], edges)))
            barred[min(cuts)][number] |= ~self.bits(under[0])  # bits that no value leads to
        first_row = dict(
            zip(cuts, accumulate((len(cuts[f]) + 2 for f in cuts), initial=0), strict=False)
        )
        rows = [
            np.searchsorted([*cuts.get(f, ()), np.inf], [*every, np.inf, np.nan])
            + first_row.get(f, 0)
            for f, every in self._cuts.items()
        ]
        tested = [place for place, feature in enumerate(self.features) if feature in cuts]
        return tested, np.concatenate(rows), ~np.hstack(list(barred.values())).T.copy()

    def leaves(self, columns: Columns, rows: int) -> NDArray[Any]:
        bins = self.bins.of(np.array([columns[feature] for feature in self.features]))
        found = np.empty((len(self.first_leaf), rows), np.intp)
        for number, (tested, row_of_bin, masks) in enumerate(self.groups):
            first, *others = row_of_bin.take(bins[tested], mode="wrap")
            allowed = masks.take(first, axis=0, mode="wrap")
            for other in others:
                allowed &= masks.take(other, axis=0, mode="wrap")
            allowed -= 1  # the bits below the one that is left
            trees = slice(number * self.group, (number + 1) * self.group)
            np.add(
                np.bitwise_count(allowed).T.copy(), self.first_leaf[trees, None], out=found[trees]
            )
        return found


def _cuts_by_feature(trees: Sequence[Tree]) -> dict[int, list[float]]:
    cuts: defaultdict[int, set[float]] = defaultdict(set)
    for splits, _, _ in trees:
        for feature, split_cuts, _, _ in splits:
            cuts[feature].update(split_cuts)
    return {feature: sorted(cuts[feature]) for feature in sorted(cuts)}
