"""The kernel for many small trees: QuickScorer, with one bit per leaf."""

from collections.abc import Sequence
from itertools import accumulate
from operator import sub
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treegen.runtime.bins import Bins, cuts_by_feature
from treegen.runtime.kernel import Columns, FlatTree, Kernel, lookup


class MaskTable(NamedTuple):
    """The masks of one group of trees."""

    inputs: list[int]  # those that the group tests
    row_of_bin: NDArray[Any]  # the row of `masks` for each bin
    masks: NDArray[Any]  # rows x trees: a bit is set for each leaf that the bin allows


class QuickScorer(Kernel):
    """Trees of up to 64 leaves (Lucchese et al., "QuickScorer", SIGIR 2015).

    A split rules out the leaves under the branches that a value does not take. The paper ANDs
    one bit mask per split. Here that is done in advance for each bin of each input, so one AND
    per input leaves one bit per tree: the leaf.
    """

    block = 1024
    group = 128  # trees per table; one table for all would grow with the square of their number

    def __init__(self, trees: Sequence[FlatTree], group: int = group) -> None:
        super().__init__(trees)
        self.group = group
        self.bits = np.uint32 if max(len(values) for _, values, _ in trees) <= 32 else np.uint64
        self.bins = Bins(trees)
        self.tables = [self._table(trees[i : i + group]) for i in range(0, len(trees), group)]

    def _table(self, trees: Sequence[FlatTree]) -> MaskTable:
        # The table's rows are the bins of the group's own cuts, which are fewer than the model's.
        cuts = cuts_by_feature(trees) or {self.bins.features[0]: []}
        row_above = {f: {cut: i + 1 for i, cut in enumerate(cuts[f])} for f in cuts}
        ruled_out = {f: np.zeros((len(trees), len(cuts[f]) + 2), self.bits) for f in cuts}
        for number, (splits, values, _) in enumerate(trees):
            # The leaves under each child, as bits. A negative child indexes from the end.
            under = [0] * len(splits) + [1 << leaf for leaf in reversed(range(len(values)))]
            for position in reversed(range(len(splits))):
                feature, split_cuts, children, missing = splits[position]
                for child in {*children, missing}:
                    under[position] |= under[child]
                own = ruled_out[feature][number]
                edges = (0, *map(row_above[feature].get, split_cuts), len(own) - 1, len(own))
                others = [under[position] ^ under[child] for child in (*children, missing)]
                own |= np.array(others, self.bits).repeat(list(map(sub, edges[1:], edges)))
            ruled_out[min(cuts)][number] |= ~self.bits(under[0])  # bits that no value leads to
        sizes = (len(own) + 2 for own in cuts.values())
        first_row = dict(zip(cuts, accumulate(sizes, initial=0), strict=False))
        rows = [
            np.searchsorted([*cuts.get(feature, ()), np.inf], [*all_cuts, np.inf, np.nan])
            + first_row.get(feature, 0)
            for feature, all_cuts in self.bins.cuts.items()
        ]
        inputs = [number for number, feature in enumerate(self.bins.features) if feature in cuts]
        return MaskTable(inputs, np.concatenate(rows), ~np.hstack([*ruled_out.values()]).T.copy())

    def codes(self, columns: Columns, rows: int) -> NDArray[Any]:
        bins = self.bins.of(columns)
        found = np.empty((len(self.leaf_of_code), rows), np.uint8)
        for number, (inputs, row_of_bin, masks) in enumerate(self.tables):
            trees = slice(number * self.group, (number + 1) * self.group)
            first, *others = lookup(row_of_bin, bins[inputs])
            allowed = lookup(masks, first)
            for other in others:
                allowed &= lookup(masks, other)
            allowed -= 1  # now as many bits are set as lay below the one that was left
            found[trees] = np.bitwise_count(allowed).T
        return found
