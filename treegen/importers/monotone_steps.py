"""Steps that map each number on its own, in order. They are run, so their arithmetic is theirs."""

import warnings
from collections.abc import Callable
from copy import copy
from math import inf, nextafter
from typing import Any

import numpy as np

from treegen.importers.fitted import title
from treegen.importers.sklearn_steps import indicator, standard_scaler
from treegen.importers.views import FLOAT64, Matrix, Stage, Unsupported, Values, View, rounding_to
from treegen.ir.features import Refusal

_BELOW_ZERO, _BELOW_MINUS_ONE = nextafter(0, -inf), nextafter(-1, -inf)
# Each of NumPy's functions, with the points at which it turns or its domain starts.
_EXACT_FUNCTIONS: dict[Any, tuple[float, ...]] = {
    **dict.fromkeys((np.floor, np.ceil, np.trunc, np.rint, np.sign, np.negative), ()),
    **dict.fromkeys((np.sqrt, np.absolute, np.square), (_BELOW_ZERO,)),
}
# These are not correctly rounded, so the last bit of a result can go against the trend.
_APPROXIMATE_FUNCTIONS: dict[Any, tuple[float, ...]] = {
    **dict.fromkeys((np.exp, np.exp2, np.expm1, np.cbrt), ()),
    **dict.fromkeys((np.sinh, np.arcsinh, np.tanh, np.arctan), ()),
    **dict.fromkeys((np.log, np.log2, np.log10), (_BELOW_ZERO,)),
    np.log1p: (_BELOW_MINUS_ONE,),
}
_FUNCTIONS = _EXACT_FUNCTIONS | _APPROXIMATE_FUNCTIONS


def _in_precision(
    view: View,
    dtype: np.dtype[Any],
    function: Callable[[Values], Values],
    breaks: tuple[float, ...] = (),
    approximate: bool = False,
    refuses: tuple[Refusal, ...] = ("narrow floats",),
) -> View:
    """The view after a function that is given numbers of this type."""

    def apply(values: Values) -> Values:
        return function(values.astype(dtype)).astype(FLOAT64)

    error = 4 * float(np.finfo(dtype).eps) if approximate else 0.0
    first = () if dtype == FLOAT64 else (rounding_to(dtype),)
    stage = Stage(apply, breaks=breaks, error=error, refuses=refuses)
    return view.then(*first, stage, dtype=dtype)


def _check_dense(step: Any, matrix: Matrix) -> None:
    if matrix.container == "sparse":
        raise Unsupported(
            f"the step {title(step)} is not supported on a sparse matrix; "
            "put it before the step that makes one"
        )


def _function(step: Any, matrix: Matrix) -> Matrix:
    if step.validate and matrix.container == "frame":
        matrix = matrix.as_array()
    function = step.func
    if function is None:  # as a fitted ColumnTransformer stores "passthrough"
        return matrix
    if not isinstance(function, np.ufunc) or function not in _FUNCTIONS or step.kw_args:
        name = getattr(function, "__name__", function)
        raise Unsupported(
            f"the step {title(step)}({name}) is not supported; give it one of NumPy's own "
            f"functions, with no kw_args: {', '.join(sorted(f.__name__ for f in _FUNCTIONS))}"
        )
    _check_dense(step, matrix)
    # NumPy takes the logarithm of an int16 in float32, and that of an int8 in float16.
    refuses: tuple[Refusal, ...] = ("narrow floats", "narrow integers")
    views = []
    for view in matrix.views:
        dtype = function(np.ones(1, view.dtype)).dtype
        if dtype.kind != "f" and dtype != np.int64 and function in (np.negative, np.square):
            raise Unsupported(
                f"the step {title(step)}({function.__name__}) can overflow on {dtype} columns; "
                "make them floats and fit again"
            )
        working = dtype if dtype.kind == "f" else FLOAT64
        approximate = function in _APPROXIMATE_FUNCTIONS
        view = _in_precision(view, working, function, _FUNCTIONS[function], approximate, refuses)
        views.append(view.then(dtype=dtype))
    return Matrix(views, matrix.container)


def _on_column(step: Any, column: int, *learned: str, **changes: Any) -> Callable[[Values], Values]:
    """The `transform` of a copy that keeps only this column's part of the `learned` arrays."""
    from sklearn import config_context

    single = copy(step)
    vars(single).pop("feature_names_in_", None)
    vars(single).update({name: getattr(step, name)[..., [column]] for name in learned})
    vars(single).update(changes, n_features_in_=1, _sklearn_output_config={"transform": "default"})

    def transform(values: Values) -> Values:
        if not len(values):
            return values
        with config_context(assume_finite=True), warnings.catch_warnings(action="ignore"):
            return np.asarray(single.transform(values[:, None]))[:, 0]

    return transform


def _at_least(lowest: float, function: Callable[[Values], Values]) -> Callable[[Values], Values]:
    """For a step that raises on NaN, which then counts as the lowest value."""
    return lambda values: function(np.fmax(values, lowest))


def _binarizer(step: Any, matrix: Matrix) -> Matrix:
    function = _at_least(-inf, _on_column(step, 0))
    views = [_in_precision(view, matrix.float_dtype, function) for view in matrix.views]
    return Matrix([view.then(dtype=matrix.dtype) for view in views], matrix.container)


def _bins(step: Any, matrix: Matrix) -> Matrix:
    dtype = np.dtype(step.dtype or matrix.float_dtype)
    dtype = dtype if dtype == np.float32 else FLOAT64
    views = []
    for i, view in enumerate(matrix.views):
        function = _at_least(-inf, _on_column(step, i, "bin_edges_", encode="ordinal"))
        view = _in_precision(view, dtype, function, refuses=())  # it only compares
        if step.encode == "ordinal":
            views.append(view)
        else:
            views += (view.then(indicator(code)) for code in range(step.n_bins_[i]))
    return Matrix(views, "sparse" if step.encode == "onehot" else "array")


def _power(step: Any, matrix: Matrix) -> Matrix:
    dtype = matrix.float_dtype
    # Box-Cox raises unless every number is positive.
    lowest = float(np.finfo(dtype).tiny) if step.method == "box-cox" else -inf

    def powered(column: int, view: View) -> View:
        function = _on_column(step, column, "lambdas_", standardize=False)
        return _in_precision(
            view, dtype, lambda x: function(np.maximum(x, lowest)), approximate=True
        )

    output = Matrix([powered(i, view) for i, view in enumerate(matrix.views)], "array")
    return standard_scaler(step._scaler, output) if step.standardize else output


def _quantiles(step: Any, matrix: Matrix) -> Matrix:
    _check_dense(step, matrix)
    views = [
        _in_precision(view, matrix.float_dtype, _on_column(step, i, "quantiles_"), approximate=True)
        for i, view in enumerate(matrix.views)
    ]
    return Matrix(views, "array")


STEPS: dict[str, Callable[[Any, Matrix], Matrix]] = {
    "Binarizer": _binarizer,
    "FunctionTransformer": _function,
    "KBinsDiscretizer": _bins,
    "PowerTransformer": _power,
    "QuantileTransformer": _quantiles,
}
