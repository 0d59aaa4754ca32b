"""Runs generated Python in this process."""

import math
from collections.abc import Callable
from itertools import repeat
from typing import Any

from treegen.checking.runners import CodeFailed, Fault, Output, Rows
from treegen.ir.trees import Ensemble


def load(code: str) -> dict[str, Any]:
    """The names that the code defines."""
    names: dict[str, Any] = {"__name__": "generated"}
    try:
        exec(compile(code, "<code>", "exec", dont_inherit=True), names)
    except (Exception, SystemExit) as error:
        raise CodeFailed(f"{type(error).__name__}: {error}") from error
    return names


def run(model: Ensemble, code: str, rows: Rows, **options: Any) -> Output:
    module = load(code)
    if "predict" not in module:
        raise CodeFailed("it defines no predict(row)")
    raw = {model.features[position].name: cells for position, cells in rows.raw.items()}
    mappings = [{name: cells[i] for name, cells in raw.items()} for i in range(rows.size)]
    ids, predictions, shares = (
        [_call(module[name], row) for row in mappings] if name in module else None
        for name in ("rule_id", "predict", "predict_proba")
    )
    if predictions and "predict_values" in module:
        _hold_against(predictions, module["predict_values"], model, rows)
    return Output(ids, predictions, shares)


def _hold_against(
    predictions: list[Any], predict_values: Callable[..., Any], model: Ensemble, rows: Rows
) -> None:
    """Replace each prediction from which `predict_values` departs."""
    # Its fast path is for floats, so it gets each gap both as given and as NaN.
    with_nan = {
        position: [math.nan if cell is None else cell for cell in cells]
        for position, cells in rows.raw.items()
    }
    for form in (rows.raw, with_nan):
        columns = [form.get(position, repeat(None)) for position in range(len(model.features))]
        for row, *values in zip(range(rows.size), *columns, strict=False):
            first, second = predictions[row], _call(predict_values, *values)
            if not isinstance(first, Fault) and repr(first) != repr(second):
                predictions[row] = Fault(f"{second!r} from predict_values, {first!r} from predict")


def _call(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except (Exception, SystemExit) as error:
        return Fault(f"{type(error).__name__}: {error}")
