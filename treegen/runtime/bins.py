"""Finding which interval between a feature's cuts each value lies in."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray


class Bins:
    """Bins are numbered across the features. Each feature's last bin is for NaN.

    A binary search is slow on random values, so an even grid first narrows it to a few cuts.
    """

    cells = 1024

    def __init__(self, cuts: Sequence[Sequence[float]]) -> None:
        own = [np.array([*values, np.inf, np.nan]) for values in cuts]
        self.sizes = np.array(list(map(len, own)))
        self.low = np.array([[values[0] if values else 0.0] for values in cuts])
        high = np.array([[values[-1] if values else 0.0] for values in cuts])
        with np.errstate(over="ignore", divide="ignore"):
            self.scale = ((self.cells - 3) / (high - self.low)).clip(1e-300, 1e300)
        first_bins, windows = [], []
        for feature, tops in enumerate(own):
            cell = self._cell(tops[:-2], slice(feature, feature + 1))[0]
            window = np.bincount(cell, minlength=1).max() + 1
            first = cell.searchsorted(np.arange(self.cells)).clip(max=len(tops) - 1 - window)
            first[-1] = len(tops) - 1
            first_bins.append(first + self.sizes[:feature].sum())
            windows.append(window)
        self.first_bin = np.array(first_bins)  # features x cells: the lowest bin it may be in
        self.window = np.array(windows)  # features: in how many bins from there it may be
        self.top = np.concatenate([*own, np.full(self.window.max(), np.nan)])  # of each bin
        self._rows = np.arange(len(cuts))[:, None] * self.cells
        self._halves = []
        left = self.window[:, None]
        while left.max() > 1:
            self._halves.append(left // 2)
            left = left - left // 2

    def _cell(self, values: NDArray[np.float64], features: slice) -> NDArray[Any]:
        """It never falls as a value rises, whatever the rounding. The last cell is for NaN."""
        with np.errstate(over="ignore"):
            place = values - self.low[features]
            place *= self.scale[features]
        place.clip(0, self.cells - 2, out=place)
        return np.asarray(np.fmin(place, self.cells - 1, out=place).astype(np.intp))

    def of(self, values: NDArray[np.float64]) -> NDArray[Any]:
        """`values` is features x rows."""
        cell = self._cell(values, slice(None))
        cell += self._rows
        found: NDArray[Any] = self.first_bin.take(cell, mode="wrap")
        for half in self._halves:
            found += (self.top.take(found + (half - 1), mode="wrap") < values) * half
        return found
