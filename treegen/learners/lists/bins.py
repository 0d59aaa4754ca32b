"""Columns as bins, and the best condition on each column for a histogram of gains.

A condition is a *mask*: for each bin of one column, whether its rows pass. The last bin of every
column is for missing values.
"""

from collections.abc import Sequence

import numpy as np

from treegen.ir.features import Feature
from treegen.learners.arrays import Bools, Floats, Ints

_MOST_BINS, _FEWEST_BINS, _BINS_IN_ALL = 128, 16, 4_096
# What a condition costs beyond 1. Each of these freedoms is a further chance to fit noise.
_SECOND_LIMIT = 0.5
_FURTHER_VALUE = 0.25  # each listed category after the first, and "or missing" on a range


class BinnedColumns:
    """Bins are numbered across all columns: the ordered ones first, each with the same number."""

    def __init__(self, features: Sequence[Feature], columns: Sequence[Floats]) -> None:
        ordered = [position for position, feature in enumerate(features) if feature.ordered]
        others = [position for position, feature in enumerate(features) if not feature.ordered]
        self.positions = ordered + others  # the feature that each column here stands for
        self.ordered = len(ordered)
        most = int(np.clip(_BINS_IN_ALL // max(len(ordered), 1), _FEWEST_BINS, _MOST_BINS))
        self.tops = [_bin_tops(columns[position], most) for position in ordered]
        self._width = max(map(len, self.tops), default=1) + 1
        self.sizes = [self._width] * len(ordered) + [
            len(features[i].categories) + 1 for i in others
        ]
        self.starts = np.cumsum([0, *self.sizes])
        self.local = np.empty((len(features), len(columns[0])), np.intp)  # columns x rows
        for column, position in enumerate(self.positions):
            values = columns[position]
            bins = self.tops[column].searchsorted(values) if column < self.ordered else values
            self.local[column] = np.where(np.isnan(values), self.sizes[column] - 1, bins)
        self.numbered = np.ascontiguousarray(self.local.T + self.starts[:-1], np.int32)

    def best_gains(self, gains: Floats, penalty: float) -> Floats:
        """For each row of `gains` by bin: what each column's best mask gains, less its cost."""
        split, found = self.starts[self.ordered], []
        if self.ordered:
            by_column = gains[:, :split].reshape(len(gains), self.ordered, self._width)
            below, above, between = _ranges(by_column[:, :, :-1], penalty)
            missing = np.maximum(by_column[:, :, -1] - _FURTHER_VALUE * penalty, 0)
            found.append(np.maximum(np.maximum(below, above), between).max(axis=2) + missing)
        if self.ordered < len(self.sizes):
            own, starts = gains[:, split:], self.starts[self.ordered : -1] - split
            further = _FURTHER_VALUE * penalty
            listed = np.add.reduceat(np.maximum(own - further, 0), starts, axis=1)
            excluded = np.add.reduceat(np.maximum(own, -further), starts, axis=1)
            found.append(np.maximum(listed, excluded) + further)
        return np.asarray(np.concatenate(found, axis=1) - penalty)

    def best_mask(self, column: int, gains: Floats, penalty: float) -> Bools:
        """The mask behind one entry of `best_gains`. `gains` is one row of its argument."""
        own = gains[self.starts[column] : self.starts[column + 1]]
        further = _FURTHER_VALUE * penalty
        if column >= self.ordered:
            is_listed = np.maximum(own - further, 0).sum() >= np.maximum(own, -further).sum()
            return own > (further if is_listed else -further)
        below, above, between = options = _ranges(own[:-1], penalty)
        kind = int(np.argmax([below.max(), above.max(), between.max()]))
        # Of equally good limits, the middle one lies farthest from the rows on both sides.
        ties = np.flatnonzero(options[kind] >= options[kind].max() - 1e-9)
        last = ties[len(ties) // 2]
        mask: Bools = np.arange(len(own)) > last if kind == 1 else np.arange(len(own)) <= last
        if kind == 2:
            mask[: below[: last + 1].argmin() + 1] = False
        mask[-1] = own[-1] > further
        return mask

    def cost(self, column: int, mask: Bools) -> float:
        """In conditions."""
        if column < self.ordered:
            has_two_limits = not (mask[0] or mask[-2]) and mask[:-1].any()
            return float(1 + _SECOND_LIMIT * has_two_limits + _FURTHER_VALUE * mask[-1])
        passing = int(np.count_nonzero(mask))
        return 1 + _FURTHER_VALUE * (min(passing, len(mask) - passing) - 1)

    def passes(self, column: int, mask: Bools, rows: Ints | None = None) -> Bools:
        bins = self.local[column]
        return np.asarray(mask.take(bins if rows is None else bins.take(rows)))


def _ranges(gains: Floats, penalty: float) -> tuple[Floats, Floats, Floats]:
    """For each bin: the gain of all bins up to it, of all after it, and of the best run to it."""
    below = gains.cumsum(axis=-1)
    between = below - np.minimum.accumulate(below, axis=-1) - _SECOND_LIMIT * penalty
    return below, below[..., -1:] - below, between


def _bin_tops(column: Floats, most: int) -> Floats:
    """The highest value of each bin. Bins hold about as many rows each."""
    # No finite threshold lies between -inf and the lowest double, so they count as one value.
    present = np.maximum(column[~np.isnan(column)], np.finfo(np.float64).min)
    values, counts = np.unique(present, return_counts=True)
    if len(values) <= most:
        return values if len(values) else np.zeros(1)
    # A very common value, such as the zero of an amount, must not use up the other values' bins.
    sizes = np.minimum(
        counts, max(np.minimum(counts, counts.sum() / most).sum() / most, 1)
    ).cumsum()
    ends = sizes.searchsorted(np.linspace(0, sizes[-1], most + 1)[1:]).clip(max=len(values) - 1)
    return np.asarray(values[np.unique(ends)])
