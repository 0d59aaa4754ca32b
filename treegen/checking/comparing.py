"""Which rows of an output are wrong."""

from collections.abc import Mapping
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from treegen.checking.expected import Expected
from treegen.checking.runners import Cells, CodeFailed, Output
from treegen.ir.features import Label
from treegen.ir.trees import Ensemble

TOLERANCE = 1e-9
FLOAT32_TOLERANCE = 1e-5

Tolerance: TypeAlias = float | NDArray[np.float64]  # for all rows, or a column with one for each


class Mismatch(NamedTuple):
    what: str  # "rule ids", "predictions" or "probabilities"
    wrong: NDArray[np.bool_]  # for each row
    expected: Cells
    got: Cells


def compare(
    model: Ensemble, expected: Expected, output: Output, tolerance: Tolerance, floor: float
) -> list[Mismatch]:
    """One entry for each thing that the output offers, even if no row of it is wrong.

    The tolerance is relative to a predicted number, or to `floor` if that is larger.
    """
    size, found = len(expected.predictions), []
    if output.float32:
        tolerance = FLOAT32_TOLERANCE
    shares, right_shares = output.probabilities, expected.probabilities
    if not model.has_probabilities:
        shares = None
    elif isinstance(shares, Mapping):
        right_shares = right_shares[:, list(shares)]
        shares = list(zip(*shares.values(), strict=True))
    for cells in (output.rule_ids, output.predictions, shares):
        if cells is not None and len(cells) != size:
            raise CodeFailed(f"it gave {len(cells):,} answers for {size:,} rows")
    if (ids := output.rule_ids) is not None:
        wrong = (_numbers(ids, len(model.trees)) != expected.rule_ids).any(axis=1)
        right = expected.rule_ids[:, 0] if len(model.trees) == 1 else expected.rule_ids
        found.append(Mismatch("rule ids", wrong, right, ids))
    if (predictions := output.predictions) is not None:
        if model.classes:
            wrong = _wrong_labels(model, expected, predictions, tolerance, output.float32)
        else:
            wrong = _apart(predictions, np.array(expected.predictions)[:, None], tolerance, floor)
        found.append(Mismatch("predictions", wrong, expected.predictions, predictions))
    if shares is not None:
        wrong = _apart(shares, right_shares, tolerance, 1.0)
        found.append(Mismatch("probabilities", wrong, right_shares, shares))
    if not found:
        raise CodeFailed("it gave no prediction, probability or rule id")
    return found


def _wrong_labels(
    model: Ensemble, expected: Expected, labels: Cells, tolerance: Tolerance, float32: bool
) -> NDArray[np.bool_]:
    wrong = ~np.fromiter(map(_is_label, labels, expected.predictions), np.bool_)
    # Adding in another order may turn a near tie, but an exact one only in another precision.
    close = wrong[:, None] & ((expected.margins > 0) | float32) & (expected.margins < tolerance)
    for row, rival in np.argwhere(close).tolist():
        wrong[row] &= not _is_label(labels[row], model.classes[rival])
    return wrong


def _is_label(cell: object, label: Label) -> bool:
    if isinstance(label, str):
        return isinstance(cell, str) and cell == label
    if isinstance(cell, bool | np.bool_):
        return isinstance(label, bool) and bool(cell) == label
    return _number(cell) == label


def _apart(
    cells: Cells, expected: NDArray[np.float64], tolerance: Tolerance, floor: float
) -> NDArray[np.bool_]:
    got = _numbers(cells, expected.shape[1])
    with np.errstate(invalid="ignore", over="ignore"):
        near = np.abs(got - expected) <= tolerance * np.maximum(np.abs(expected), floor)
    wrong: NDArray[np.bool_] = ~np.where(np.isinf(expected), got == expected, near).all(axis=1)
    return wrong


def _numbers(cells: Cells, width: int) -> NDArray[Any]:
    """One row of `width` numbers per cell, with NaN for whatever is not that."""
    try:
        table = np.asarray(cells)
        if table.dtype.kind in "iuf":
            return table.reshape(len(cells), width)
    except ValueError:
        pass  # ragged, or of another width
    table = np.full((len(cells), width), np.nan)
    for row, cell in zip(table, cells, strict=True):
        items = cell if isinstance(cell, list | tuple | np.ndarray) else [cell]
        if len(items) == width:
            row[:] = [_number(item) for item in items]
    return table


def _number(cell: object) -> float:
    is_number = isinstance(cell, Real | Decimal) and not isinstance(cell, bool)
    return float(cell) if is_number else np.nan  # type: ignore[arg-type]
