"""The encoders of category_encoders and feature-engine, as lookups.

Each maps every column on its own, so it is run once on all the categories that it knows, on one
that it does not, and on a missing value.
"""

import warnings
from collections.abc import Mapping
from math import nan
from typing import Any

import numpy as np
import pandas as pd

from treegen.importers.fitted import title
from treegen.importers.labels import plain
from treegen.importers.views import FLOAT64, Matrix, Unsupported, View, lookup

_NAMES = {
    "category_encoders": "BackwardDifference BaseN Binary CatBoost Count GLMM Gray Helmert "
    "JamesStein LeaveOneOut MEstimate OneHot Ordinal Polynomial Quantile RankHot Sum Target WOE",
    "feature_engine": "CountFrequency DecisionTree Mean OneHot Ordinal RareLabel WoE",
}
ENCODERS = {
    (library, f"{name}Encoder") for library, names in _NAMES.items() for name in names.split()
}


def encode(step: Any, matrix: Matrix) -> Matrix:
    if getattr(step, "composite_cols", None) or any(
        callable(getattr(step, name, None)) for name in ("handle_unknown", "handle_missing")
    ):
        raise Unsupported(
            f"the step {title(step)} is not supported with composite_cols, or with a function "
            "for unknown or missing values; fit it without them"
        )
    inputs = dict(zip(step.feature_names_in_, matrix.views, strict=True))
    known = _categories(step)
    ordinary = {name: known[name][0] if known.get(name) else 0.0 for name in inputs}
    usual = _ask(step, pd.DataFrame([ordinary]))
    views = {name: inputs[name] for name in usual if name in inputs and name not in known}
    for name, labels in known.items():
        answers = _answers(step, ordinary, name, labels)
        for output in usual:
            cells = answers[output]
            # An output belongs to the input that changes it. A constant one may go to any.
            if output not in views or _varies(cells):
                views[output] = _looked_up(inputs[name], labels, usual[output].dtype, *cells)
    output = Matrix([views[name] for name in usual])
    return output if getattr(step, "return_df", True) else output.as_array()


def _categories(step: Any) -> dict[Any, list[Any]]:
    """For each column that the step encodes, the values that it may treat unlike an unseen one."""
    if hasattr(step, "encoder_dict_"):
        tables = step.encoder_dict_
    else:
        tables = (getattr(step, "ordinal_encoder", None) or step).mapping or {}
        if not isinstance(tables, Mapping):
            tables = {entry["col"]: entry["mapping"] for entry in tables}
    found = {}
    for name, table in tables.items():
        lumped = (getattr(step, "min_group_lumping_", None) or {}).get(name, {})
        merged = getattr(step, "_min_group_categories", {}).get(name, {})  # CountEncoder's own
        groups = {*lumped.values(), *merged.values()}
        own = table.index if isinstance(table, pd.Series | pd.DataFrame) else table
        labels = [*(label for label in own if label not in groups), *lumped, *merged]
        found[name] = list(dict.fromkeys(plain(x) for x in labels if not pd.isna(x)))
    return found


def _ask(step: Any, frame: pd.DataFrame) -> pd.DataFrame:
    with warnings.catch_warnings(action="ignore"):
        options = {"override_return_df": True} if hasattr(step, "return_df") else {}
        output = step.transform(frame, **options)
    return output if isinstance(output, pd.DataFrame) else pd.DataFrame(output.to_pandas())


def _answers(
    step: Any, ordinary: dict[Any, Any], name: Any, labels: list[Any]
) -> dict[Any, list[Any]]:
    """For each output: its cells for the labels, an unseen value and a missing one.

    The last two are None where the step raises.
    """

    def ask(values: list[Any]) -> pd.DataFrame:
        # A known value comes last, so that the column has the type that it had in training.
        return _ask(step, pd.DataFrame(ordinary | {name: [*values, ordinary[name]]}))[:-1]

    numbers = all(isinstance(label, int | float) for label in labels)
    unseen = max(labels, default=0) + 2 if numbers else "~" + max(map(str, labels), key=len)
    frames: list[pd.DataFrame | None] = [ask(labels or [unseen])]
    for value in (unseen, nan):
        try:
            frames.append(ask([value]))
        except (ValueError, TypeError):
            frames.append(None)
    assert frames[0] is not None
    return {
        output: [None if frame is None else frame[output].to_numpy(object) for frame in frames]
        for output in frames[0]
    }


def _varies(cells: list[Any]) -> bool:
    found = np.concatenate([rows for rows in cells if rows is not None])
    return len(pd.unique(found)) > 1


def _looked_up(
    view: View, labels: list[Any], dtype: Any, known: Any, unseen: Any, missing: Any
) -> View:
    other = nan if unseen is None else unseen[0]
    if_missing = nan if missing is None else missing[0]
    stage = lookup(labels, known[: len(labels)].tolist(), other, missing=if_missing)
    is_number = isinstance(dtype, np.dtype) and dtype.kind in "biuf"
    return view.then(stage, dtype=dtype if is_number else FLOAT64)
