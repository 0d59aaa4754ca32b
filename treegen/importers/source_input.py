"""Gives rows to a source model in the types that its import assumed."""

from contextlib import suppress
from importlib.util import find_spec
from itertools import pairwise
from math import inf, nan, nextafter
from typing import Any

import numpy as np
import pandas as pd

from treegen.importers.builder import build
from treegen.importers.columns import Columns
from treegen.importers.fitted import class_of
from treegen.importers.objects import read_fitted
from treegen.importers.views import FLOAT16, FLOAT32, FLOAT64, Values
from treegen.ir.errors import TreegenError
from treegen.ir.features import Feature
from treegen.ir.trees import Ensemble, NumberSplit

_Cuts = dict[int, set[Any]]  # for each feature, its splits' thresholds or its categories


def columns_as_imported(fitted: Any, model: Ensemble, data: Any) -> Columns:
    """Importing the source again tells how it wants each column.

    The first import may have had narrow floats, pandas categories or a sparse matrix as its
    sample. So with no `data`, this looks for the sample that gives the model's own thresholds.
    """

    missing = _missing_marker(model) if class_of(fitted) == ("xgboost", "Booster") else None

    def attempt(sample: Any) -> tuple[Columns, _Cuts]:
        columns = Columns([feature.name for feature in model.features], sample, None, missing)
        return columns, _cuts(build(read_fitted(fitted, columns), columns))

    if data is not None:
        return attempt(data)[0]
    wanted, count = _cuts(model), len(model.features)
    readings = []
    dtypes: dict[int, np.dtype[Any]] = dict.fromkeys(range(count), FLOAT64)
    for dtype in FLOAT64, FLOAT32, FLOAT16:
        columns, found = attempt(_sample(model, dict.fromkeys(range(count), dtype)))
        if found == wanted:
            return columns
        readings.append((columns, dtype, found))
    for _, dtype, found in reversed(readings):  # a frame's columns may differ in type
        dtypes |= {i: dtype for i in wanted if found.get(i) == wanted[i]}
    mixed = _sample(model, dtypes)
    labelled = {
        f.name: pd.CategoricalDtype([*f.categories]) for f in model.features if f.categories
    }
    for sample in mixed, mixed.astype(labelled), *_sparse_samples(model):
        with suppress(TreegenError):  # the source cannot have been fed so
            columns, found = attempt(sample)
            if found == wanted:
                return columns
    return readings[0][0]


def _missing_marker(model: Ensemble) -> float | None:
    """The `missing_value=` of a booster's import: the one float32 that a split sets apart."""
    splits = (node for tree in model.trees for node in tree.nodes if isinstance(node, NumberSplit))
    for low, high in (pair for split in splits for pair in pairwise(split.thresholds)):
        with np.errstate(over="ignore"):
            first, last = np.array([nextafter(low, inf), high]).astype(FLOAT32).tolist()
        if first == last:
            return float(last)
    return None


def _cuts(model: Ensemble) -> _Cuts:
    found: _Cuts = {i: set(f.categories) for i, f in enumerate(model.features) if f.categories}
    for tree in model.trees:
        for node in tree.nodes:
            if isinstance(node, NumberSplit):
                found.setdefault(node.feature, set()).add(node.thresholds)
    return found


def _sample(model: Ensemble, dtypes: dict[int, np.dtype[Any]]) -> pd.DataFrame:
    """A frame with every category, since some libraries do not record them, and these numbers."""
    size = max(1, *(len(feature.categories) for feature in model.features))
    cells = {
        feature.name: _every_value(feature, size)
        if feature.categories
        else np.ones(size, dtypes[i])
        for i, feature in enumerate(model.features)
    }
    return pd.DataFrame(cells)


def _every_value(feature: Feature, size: int) -> Any:
    values = np.resize(np.array(feature.categories), size)
    return pd.Categorical(values, feature.categories) if values.dtype.kind == "U" else values


def _sparse_samples(model: Ensemble) -> list[Any]:
    if find_spec("scipy") is None:
        return []
    from scipy.sparse import csr_matrix

    return [csr_matrix((1, len(model.features)), dtype=dtype) for dtype in (FLOAT64, FLOAT32)]


def floats_of(column: "pd.Series[Any]") -> Values:
    """A column that the model drops counts as a number, but may hold anything."""
    return pd.to_numeric(column.astype(object), errors="coerce").to_numpy(float, na_value=nan)


def source_table(
    frame: pd.DataFrame, model: Ensemble, columns: Columns, narrow: bool, given: Values | None
) -> Any:
    """With `narrow`, the source's arithmetic depends on getting narrow floats as such.

    `given` are the positions of these rows in the user's own, if they come from there.
    """
    # A column that a step drops must not widen the array that it shares with the others.
    widest = max(columns.precisions.values(), default=FLOAT64)
    cells: dict[int, Any] = {}
    for i, feature in enumerate(model.features):
        column = frame[feature.name].astype(object).reset_index(drop=True)
        floats = columns.precisions.get(i, widest) if narrow else FLOAT64
        if intervals := columns.intervals.get(i):
            column = _as_intervals(column, intervals)
        sample = columns.samples.get(i)
        if i in columns.pandas_categories:
            labels = columns.pandas_categories[i]
            cells[i] = pd.Categorical(column.where(column.isin(labels), None), labels)
        elif given is not None and sample is not None and sample.dtype.kind in "biuf":
            # The user's numbers as they hold them, lest the check share a wrong guess of ours.
            cells[i] = sample.array[given]
        elif feature.ordered:
            cells[i] = floats_of(column).astype(floats)
        else:
            values = column.where(column.notna(), columns.missing_as[i])
            if not feature.has_text and columns.missing_as[i] is not None:
                values = values.astype(floats) if values.hasnans else values.infer_objects()
            cells[i] = values.astype("category") if i in columns.relabelled else values
    table = pd.DataFrame(cells).set_axis(columns.own_names or range(len(cells)), axis=1)
    if columns.is_sparse:
        from scipy.sparse import csr_matrix

        return csr_matrix(table.to_numpy(np.result_type(widest, FLOAT32)))
    return table


def _as_intervals(texts: "pd.Series[Any]", intervals: dict[str, Any]) -> "pd.Series[Any]":
    last = max(intervals.values())
    unseen = pd.Interval(last.left, last.left, last.closed)  # pd.cut makes no empty interval
    return pd.Series([x if pd.isna(x) else intervals.get(x, unseen) for x in texts], dtype=object)
