"""Pipeline steps: which are supported, and those that only arrange or choose columns."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from treegen.importers import encoder_steps, monotone_steps, sklearn_steps
from treegen.importers.columns import Columns
from treegen.importers.fitted import class_of, fitted_part, input_names, title
from treegen.importers.views import FLOAT16, FLOAT32, FLOAT64, Matrix, Unsupported

_COLUMN_STEPS = sklearn_steps.STEPS | monotone_steps.STEPS
_UNIONS = (("sklearn", "ColumnTransformer"), ("sklearn", "FeatureUnion"))


def flattened(steps: Iterable[Any]) -> list[Any]:
    """The steps that act at prediction, out of any pipelines and frozen estimators."""
    found, pending = [], list(steps)[::-1]
    while pending:
        step = pending.pop()
        library, name = class_of(step)
        if library in ("sklearn", "imblearn") and name == "Pipeline":
            pending += (inner for _, inner in reversed(step.steps))
        elif (library, name) == ("sklearn", "FrozenEstimator"):
            pending.append(step.estimator)
        # imbalanced-learn's pipeline skips whatever resamples, and no other can hold such a step.
        elif not (step is None or _is(step, "passthrough") or hasattr(step, "fit_resample")):
            found.append(step)
    return found


def inner_steps(step: Any) -> list[Any]:
    """The steps inside a ColumnTransformer or FeatureUnion."""
    return flattened(part for part, _ in _branches(step)) if class_of(step) in _UNIONS else []


def prepare(step: Any, columns: Columns) -> None:
    """Put a step between the raw columns and whatever asks for them next."""
    _check_supported(step)
    first = step
    while class_of(first) == ("sklearn", "FeatureUnion") and inner_steps(first):
        first = inner_steps(first)[0]  # a union keeps no record of its own input
    matrix = columns.matrix(fitted_part(first, "n_features_in_"), input_names(first))
    columns.advance(_transform(step, matrix, columns))


def _is(step: Any, word: str) -> bool:
    return isinstance(step, str) and step == word


def _is_selector(step: Any) -> bool:
    return type(step).__module__.startswith("sklearn.feature_selection.")


def _check_supported(step: Any) -> None:
    library, name = class_of(step)
    is_known = library == "sklearn" and name in _COLUMN_STEPS
    if not (is_known or class_of(step) in _UNIONS or _is_selector(step)) and (
        class_of(step) not in encoder_steps.ENCODERS
    ):
        raise Unsupported(
            f"the step {title(step)} is not supported; remove it and fit again, or compute its "
            "output yourself and convert what follows it"
        )


def _transform(step: Any, matrix: Matrix, columns: Columns) -> Matrix:
    """What the fitted step makes of its input."""
    _check_supported(step)
    if (narrow := _narrow_training_dtype(step)) is not None:
        columns.fitted_as(matrix, narrow)
    if class_of(step) in encoder_steps.ENCODERS:
        return encoder_steps.encode(step, matrix)
    if class_of(step) in _UNIONS:
        output = _union(step, matrix, columns)
    elif _is_selector(step):
        output = _selection(step, matrix, columns)
    else:
        output = _COLUMN_STEPS[type(step).__name__](step, matrix)
    if output.container == "sparse" or type(step).__name__ == "FunctionTransformer":
        return output
    return replace(output, container="frame") if _gives_frames(step) else output.as_array()


def _gives_frames(step: Any) -> bool:
    from sklearn import get_config

    own = getattr(step, "_sklearn_output_config", {})
    return bool(own.get("transform", get_config()["transform_output"]) != "default")


def _narrow_training_dtype(step: Any) -> np.dtype[Any] | None:
    """The imputer and most scalers show it. StandardScaler keeps no trace."""
    names = ("_fit_dtype", "data_min_", "center_", "max_abs_", "lambdas_")
    traces = (getattr(step, name, None) for name in names)
    dtypes = (getattr(trace, "dtype", trace) for trace in traces)
    return next((dtype for dtype in dtypes if dtype in (FLOAT16, FLOAT32)), None)


def _selection(step: Any, matrix: Matrix, columns: Columns) -> Matrix:
    if matrix.container != "frame" or not _gives_frames(step):
        columns.selected_from.append(matrix.views)
        matrix = matrix.as_array() if matrix.container == "frame" else matrix
    pairs = list(zip(matrix.views, step.get_support(), strict=True))
    columns.dropped += (view for view, kept in pairs if not kept)
    return matrix.of(view for view, kept in pairs if kept)


def _branches(union: Any) -> list[tuple[Any, Sequence[int] | None]]:
    """Each part of a union, with the positions of its input columns; None for all."""
    if type(union).__name__ == "FeatureUnion":
        return [(part, None) for _, part in union.transformer_list if not _is(part, "drop")]
    return [
        (part, positions)
        for name, part, _ in getattr(union, "transformers_", ())
        if not _is(part, "drop") and (positions := union._transformer_to_input_indices[name])
    ]


def _union(step: Any, matrix: Matrix, columns: Columns) -> Matrix:
    if step.transformer_weights:
        raise Unsupported(
            f"the step {title(step)} is not supported with transformer_weights; "
            "they do not change what trees can learn, so fit without them"
        )
    parts = []
    for branch, positions in _branches(step):
        part = matrix if positions is None else matrix.of(matrix.views[i] for i in positions)
        for inner in flattened([branch]):
            part = _transform(inner, part, columns)
        parts.append(part)
    views = [view for part in parts for view in part.views]
    if getattr(step, "sparse_output_", any(part.container == "sparse" for part in parts)):
        return Matrix(views, "sparse", any(part.stores_zeros for part in parts))
    kinds = [{view.dtype.kind for view in p.views} for p in parts if p.container == "frame"]
    if not _gives_frames(step) and any("b" in mix and len(mix) > 1 for mix in kinds):
        # A frame of booleans and numbers becomes objects, which the next step reads as float64.
        views = [view.then(dtype=FLOAT64) for view in views]
    return Matrix(views, "array")
