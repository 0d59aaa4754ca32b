"""Runs a generated NumPy module in this process."""

from treegen.checking.runners import CodeFailed, Output, Rows
from treegen.checking.runners.python import load
from treegen.ir.trees import Ensemble


def run(model: Ensemble, code: str, rows: Rows) -> Output:
    module = load(code)
    frame = {model.features[position].name: cells for position, cells in rows.raw.items()}
    frame = frame or {"": [None] * rows.size}  # a model with no splits needs only the length
    try:
        shares = module["predict_proba"](frame) if model.has_probabilities else None
        return Output(module["rule_id"](frame), module["predict"](frame).tolist(), shares)
    except Exception as error:
        raise CodeFailed(f"{type(error).__name__}: {error}") from error
