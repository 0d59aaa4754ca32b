"""Binning: finding which interval between a feature's cuts each value lies in."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.runtime.kernel import Columns, FlatTree, lookup


def cuts_by_feature(trees: Sequence[FlatTree]) -> dict[int, list[float]]:
    cuts: defaultdict[int, set[float]] = defaultdict(set)
    for splits, _, _ in trees:
        for feature, split_cuts, _, _ in splits:
            cuts[feature].update(split_cuts)
    return {feature: sorted(cuts[feature]) for feature in sorted(cuts)}


class Bins:
    """The bins of the *inputs*, which are the features that the trees test.

    An input with n cuts has n + 1 bins for numbers and then one for NaN. Bins are numbered from 0
    across all inputs.

    A binary search is slow on random values. So an even grid of cells is laid over each input,
    and a value's cell narrows the search to a window of a few bins.
    """

    cells = 1024  # of each grid; the last is for NaN

    def __init__(self, trees: Sequence[FlatTree]) -> None:
        self.cuts = cuts_by_feature(trees)
        self.features = list(self.cuts)
        tops = [np.array([*cuts, np.inf, np.nan]) for cuts in self.cuts.values()]
        self.sizes = np.array(list(map(len, tops)))
        self.starts = self.sizes.cumsum() - self.sizes  # each input's first bin
        self.small_type = np.min_scalar_type(self.sizes.max())
        grids = np.array([self._grid(own[:-2]) for own in tops])
        self.low, self.scale = grids[:, :1], grids[:, 1:]
        first_bins, windows = [], []
        for number, own in enumerate(tops):
            cell_of_cut = self._cells(own[:-2], *grids[number])
            window = np.bincount(cell_of_cut, minlength=1).max() + 1
            # No window for numbers may reach the bin for NaN.
            first = cell_of_cut.searchsorted(np.arange(self.cells)).clip(max=len(own) - 1 - window)
            first[-1] = len(own) - 1
            first_bins.append(first + self.starts[number])
            windows.append(window)
        self.first_bin = np.concatenate(first_bins)  # where each input's cells' windows start
        self.window = np.array(windows)  # how many bins each input's windows hold
        self.top = np.concatenate([*tops, np.full(self.window.max(), np.nan)])  # of each bin
        self._first_cell = np.arange(len(tops))[:, None] * self.cells
        self._strides = []  # of the binary search within a window
        remaining = self.window[:, None]
        while remaining.max() > 1:
            self._strides.append(remaining // 2)
            remaining = remaining - remaining // 2

    def of(self, columns: Columns) -> NDArray[Any]:
        """Inputs x rows: the bin of each value."""
        values = np.array([columns[feature] for feature in self.features])
        cells = self._cells(values, self.low, self.scale)
        cells += self._first_cell
        found = lookup(self.first_bin, cells)
        for stride in self._strides:
            found += (lookup(self.top, found + (stride - 1)) < values) * stride
        return found

    def within_inputs(self, columns: Columns, rows: int, padded_to: int = 1) -> NDArray[Any]:
        """Like `of`, but counted from each input's first bin, in the smallest type that will do."""
        found = np.zeros((len(self.features), rows + -rows % padded_to), self.small_type)
        size = max(64, 2**14 // len(self.features))  # rows that stay in the cache
        for start in range(0, rows, size):
            part = slice(start, min(start + size, rows))
            bins = self.of({feature: columns[feature][part] for feature in self.features})
            found[:, part] = bins - self.starts[:, None]
        return found

    def _grid(self, cuts: NDArray[np.float64]) -> tuple[float, float]:
        """Where the grid starts, and its cells per unit.

        The outermost cuts may lie far from the rest, as those for a missing marker do. They are
        left to the cells at the ends if that makes the fullest cell emptier.
        """
        choices = [(len(cuts), 0.0, 1.0)]
        for outer in range(min(3, len(cuts) // 2)):
            low, high = cuts[outer], cuts[-1 - outer]
            with np.errstate(over="ignore"):
                scale = np.clip((self.cells - 6) / (high - low), 1e-200, 1e200)
            low -= 2 / scale
            fullest = int(np.bincount(self._cells(cuts, low, scale)).max())
            choices.append((fullest, low, scale))
        return min(choices)[1:]

    def _cells(self, values: NDArray[np.float64], low: Any, scale: Any) -> NDArray[Any]:
        """A higher value never has a lower cell, whatever the rounding, so the search is exact."""
        with np.errstate(over="ignore"):
            place = values - low
            place *= scale
        place.clip(0, self.cells - 2, out=place)
        return np.asarray(np.fmin(place, self.cells - 1, out=place).astype(np.intp))
