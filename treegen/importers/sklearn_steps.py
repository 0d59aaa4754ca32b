"""scikit-learn's scalers, imputer and encoders, as changes to the views of the raw columns."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from math import nan
from typing import Any

import numpy as np

from treegen.importers.labels import is_missing, plain
from treegen.importers.views import (
    FLOAT16,
    FLOAT32,
    FLOAT64,
    Matrix,
    Stage,
    Values,
    View,
    breaks_around,
    lookup,
    rounding_to,
)

_Operation = tuple[np.ufunc, Any]  # and its constant for each column


def _scaled(matrix: Matrix, operations: list[_Operation]) -> Matrix:
    dtype = matrix.float_dtype

    def stage(column: int) -> Stage:
        def apply(values: Values) -> Values:
            x = values.astype(dtype)
            for operation, constants in operations:
                operation(x, constants[column : column + 1], out=x)
            return x.astype(FLOAT64, copy=False)

        return Stage(apply, refuses=("narrow floats",))

    first = () if dtype == FLOAT64 else (rounding_to(dtype),)
    views = [view.then(*first, stage(i), dtype=dtype) for i, view in enumerate(matrix.views)]
    return replace(matrix, views=views, scalings=matrix.scalings + len(first) + 1)


def _centred(matrix: Matrix, centre: Values | None, scale: Values | None) -> Matrix:
    operations: list[_Operation] = [] if centre is None else [(np.subtract, centre)]
    if scale is not None:
        sparse = matrix.container == "sparse"
        operations.append((np.multiply, 1 / scale) if sparse else (np.divide, scale))
    return _scaled(matrix, operations)


@cache
def _rounds_its_constants() -> bool:
    """Whether StandardScaler rounds its mean to float32 for such input, as newer versions do."""
    from sklearn.preprocessing import StandardScaler

    scaler = StandardScaler(with_std=False).fit([[1 + 2.0**-30]])
    return bool(np.asarray(scaler.transform(np.ones((1, 1), FLOAT32)))[0, 0] == 0)


def standard_scaler(step: Any, matrix: Matrix) -> Matrix:
    dtype = matrix.float_dtype
    if dtype == FLOAT64 or matrix.container == "sparse" or not _rounds_its_constants():
        dtype = FLOAT64
    mean = step.mean_.astype(dtype) if step.with_mean else None
    return _centred(matrix, mean, step.scale_.astype(dtype) if step.with_std else None)


def _robust_scaler(step: Any, matrix: Matrix) -> Matrix:
    return _centred(matrix, step.center_, step.scale_)


def _min_max_scaler(step: Any, matrix: Matrix) -> Matrix:
    operations: list[_Operation] = [(np.multiply, step.scale_), (np.add, step.min_)]
    if step.clip:
        operations += _clipping(matrix, *step.feature_range)
    return _scaled(matrix, operations)


def _max_abs_scaler(step: Any, matrix: Matrix) -> Matrix:
    output = _centred(matrix, None, step.scale_)
    return _scaled(output, _clipping(matrix, -1, 1)) if getattr(step, "clip", False) else output


def _clipping(matrix: Matrix, low: float, high: float) -> list[_Operation]:
    count = len(matrix.views)
    return [(np.maximum, np.full(count, low)), (np.minimum, np.full(count, high))]


def _imputer(step: Any, matrix: Matrix) -> Matrix:
    dtype = matrix.float_dtype if step.strategy in ("mean", "median") else matrix.dtype
    marker = plain(step.missing_values)
    if not isinstance(marker, str | int | float | None):
        marker = nan  # pandas' NA
    fills = step.statistics_.astype(getattr(step, "_fill_dtype", step.statistics_.dtype))
    inputs = matrix.views
    if dtype in (FLOAT16, FLOAT32):
        marker, fills = float(dtype.type(marker)), fills.astype(dtype)
        inputs = [view.then(rounding_to(dtype, "either")) for view in inputs]
    views = [
        view.then(_filling(marker, plain(fill)), dtype=dtype)
        for view, fill, statistic in zip(inputs, fills, step.statistics_, strict=True)
        if step.keep_empty_features or not is_missing(statistic)
    ]
    if step.add_indicator:
        views += (inputs[i].then(_flag(marker), dtype=dtype) for i in step.indicator_.features_)
    stores_zeros = matrix.stores_zeros or bool((step.statistics_ == 0).any())
    return Matrix(views, matrix.container, stores_zeros and matrix.container == "sparse")


def _matches(x: Values, marker: Any) -> Values:
    found: Values = x != x if marker != marker else x == marker
    return found


def _filling(marker: Any, fill: Any) -> Stage:
    def apply(x: Values) -> Values:
        x = x.copy()
        x[_matches(x, marker)] = fill
        return x

    return Stage(apply, "either", breaks_around([marker]), (marker,) if marker == marker else ())


def _flag(marker: Any) -> Stage:
    # An imputer flags only the columns that had missing values in training.
    labels = (marker,) if is_missing(marker) else ()
    return Stage(lambda x: _matches(x, marker) * 1.0, "labels", breaks_around([marker]), labels)


def indicator(code: int) -> Stage:
    """One column of a one-hot encoding."""
    return Stage(lambda x: (x == code).astype(FLOAT64), breaks=breaks_around([code]))


def _grouped_codes(step: Any, column: int) -> Values:
    """The code of each category, the infrequent ones sharing the last."""
    count = len(step.categories_[column])
    mapping = step._default_to_infrequent_mappings[column] if step._infrequent_enabled else None
    if mapping is None:
        return np.arange(count)
    # An OrdinalEncoder leaves NaN, the last category, out of the grouping.
    return np.append(mapping, np.arange(len(mapping), count))


def _one_hot_encoder(step: Any, matrix: Matrix) -> Matrix:
    def columns(i: int, view: View) -> Iterator[View]:
        codes = _grouped_codes(step, i).tolist()
        has_infrequent = step._infrequent_enabled and step.infrequent_categories_[i] is not None
        pools = has_infrequent and step.handle_unknown in ("infrequent_if_exist", "warn")
        stage = lookup(step.categories_[i], codes, max(codes) if pools else -1)
        view = view.then(stage, dtype=np.dtype(step.dtype))
        dropped = None if step.drop_idx_ is None else step.drop_idx_[i]
        for code in range(max(codes) + 1):
            if dropped is None or code != codes[dropped]:
                yield view.then(indicator(code))

    views = [column for i, view in enumerate(matrix.views) for column in columns(i, view)]
    return Matrix(views, "sparse" if step.sparse_output else "array")


def _ordinal_encoder(step: Any, matrix: Matrix) -> Matrix:
    unknown = step.unknown_value if step.handle_unknown == "use_encoded_value" else nan
    views = []
    for i, (view, labels) in enumerate(zip(matrix.views, step.categories_, strict=True)):
        codes = _grouped_codes(step, i).astype(FLOAT64)
        if i in step._missing_indices:
            codes[step._missing_indices[i]] = step.encoded_missing_value
        views.append(view.then(lookup(labels, codes.tolist(), unknown), dtype=np.dtype(step.dtype)))
    return Matrix(views, "array")


def _target_encoder(step: Any, matrix: Matrix) -> Matrix:
    means = np.ravel(step.target_mean_).tolist()  # one per class if there are more than two
    views = []
    for i, encodings in enumerate(step.encodings_):
        column, output = divmod(i, len(means))
        stage = lookup(step.categories_[column], encodings.tolist(), means[output])
        views.append(matrix.views[column].then(stage, dtype=FLOAT64))
    return Matrix(views, "array")


STEPS: dict[str, Callable[[Any, Matrix], Matrix]] = {
    "MaxAbsScaler": _max_abs_scaler,
    "MinMaxScaler": _min_max_scaler,
    "OneHotEncoder": _one_hot_encoder,
    "OrdinalEncoder": _ordinal_encoder,
    "RobustScaler": _robust_scaler,
    "SimpleImputer": _imputer,
    "StandardScaler": standard_scaler,
    "TargetEncoder": _target_encoder,
}
