"""What a model predicts over a plane of two features, with the others held still."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.analysis.nodes import cuts_of
from treegen.analysis.tallies import Sample, predictions
from treegen.ir.features import DAY, Feature
from treegen.ir.formulas import Floats
from treegen.ir.trees import Ensemble

MOST_POINTS = 1_000
MOST_CATEGORIES = 12
MOST_CELLS = 160  # along one axis; with more thresholds than this, the cells are of equal size
_FARTHEST = 1e30  # values beyond it are stand-ins for infinity, and would flatten the plot


@dataclass(frozen=True)
class Axis:
    """Cells along one side of the plane. A category's cell is 1 wide, around its place."""

    feature: Feature
    edges: Floats
    values: Floats  # an encoded value from each cell

    @property
    def coarse(self) -> bool:
        """Whether it has so few values that rows would lie on top of each other."""
        return not self.feature.ordered or (self.feature.whole and bool(np.ptp(self.edges) < 25))

    def places(self, column: Floats) -> Floats:
        """Where values lie along the axis; NaN if missing or off it."""
        if self.feature.ordered:
            return np.where((self.edges[0] <= column) & (column <= self.edges[-1]), column, np.nan)
        return np.where(np.isin(column, self.values), np.searchsorted(self.values, column), np.nan)


@dataclass(frozen=True)
class Regions:
    axes: list[Axis]  # x, then y unless the model uses only one feature
    predicted: NDArray[Any]  # class positions or numbers, a row per cell of y
    held: dict[Feature, float]  # the other features' encoded values; NaN without data
    points: list[Floats]  # the places of the plotted rows, by axis
    actual: NDArray[Any]  # and their answers


def regions_of(model: Ensemble, plotted: Sequence[int], sample: Sample | None) -> Regions:
    columns = sample.columns if sample else dict.fromkeys(model.used_features, np.empty(0))
    # Long category names read better up the side.
    plotted = sorted(plotted, key=lambda i: not model.features[i].ordered)
    axes = [_axis(model, i, columns[i]) for i in plotted]
    held = {i: _typical(model.features[i], columns[i]) for i in columns if i not in plotted}
    mesh = np.meshgrid(*(axis.values for axis in axes))
    grid = {i: np.full(mesh[0].size, value) for i, value in held.items()}
    grid |= {i: values.ravel() for i, values in zip(plotted, mesh, strict=True)}
    predicted = predictions(model, grid, mesh[0].size).reshape(-1, len(axes[0].values))

    places = [axis.places(columns[i]) for i, axis in zip(plotted, axes, strict=True)]
    visible = np.flatnonzero(~np.isnan(np.stack(places)).any(axis=0))
    rows = np.random.default_rng(0).permutation(visible)[:MOST_POINTS]
    return Regions(
        axes,
        predicted,
        {model.features[i]: value for i, value in held.items()},
        [along[rows] for along in places],
        sample.actual[rows] if sample else np.empty(0, np.intp),
    )


def _typical(feature: Feature, column: Floats) -> float:
    present = column[~np.isnan(column)]
    if not len(present):
        return np.nan
    if feature.ordered:
        return float(np.quantile(present, 0.5, method="lower"))
    return float(_by_frequency(present)[0])


def _by_frequency(codes: Floats) -> Floats:
    distinct, counts = np.unique(codes, return_counts=True)
    return distinct[np.argsort(-counts, kind="stable")]


def _axis(model: Ensemble, position: int, column: Floats) -> Axis:
    feature = model.features[position]
    if not feature.ordered:
        # Every category counts once more, so that those absent from the data come last.
        codes = np.concatenate(
            [column[column >= 0], np.arange(len(feature.categories), dtype=np.float64)]
        )
        shown = np.sort(_by_frequency(codes)[:MOST_CATEGORIES])
        return Axis(feature, np.arange(len(shown) + 1.0) - 0.5, shown)
    cuts = cuts_of(model, position)
    low, high = _extent(feature, column[abs(column) < _FARTHEST], cuts[abs(cuts) < _FARTHEST])
    edges = np.concatenate([[low], cuts[(low < cuts) & (cuts < high)], [high]])
    if len(edges) > MOST_CELLS:
        edges = np.linspace(low, high, MOST_CELLS)
    return Axis(feature, edges, (edges[:-1] + edges[1:]) / 2)


def _extent(feature: Feature, values: Floats, cuts: Floats) -> tuple[float, float]:
    """The range of the data less its far outliers or, without data, of the thresholds."""
    if len(values):
        tail = len(values) // 500
        low, high = np.sort(values)[[tail, -1 - tail]].tolist()
        margin = (high - low) * 0.04
    else:
        low, high = cuts[[0, -1]].tolist() if len(cuts) else (0.0, 0.0)
        margin = (high - low) * 0.3
    margin = margin or (30 * DAY if feature.kind == "date" else abs(high) / 2 or 1.0)
    margin = max(margin, 0.5) if feature.whole else margin
    return low - margin, high + margin
