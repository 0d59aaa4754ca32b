"""Asks a source model for its own predictions, to check a conversion against."""

import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from treegen.importers.fitted import class_of
from treegen.importers.objects import parts_of, unwrap
from treegen.importers.source_input import columns_as_imported, floats_of, source_table
from treegen.importers.views import FLOAT32, Flags, Values
from treegen.ir.errors import TreegenError, require
from treegen.ir.trees import Ensemble


class SourceAnswers(NamedTuple):
    rows: Values  # positions of the rows that the source accepts; the rest is about these
    predictions: list[Any]
    probabilities: Values | None  # a column per class
    adds_in_float32: bool


def run_source(fitted: Any, model: Ensemble, rows: pd.DataFrame, data: Any = None) -> SourceAnswers:
    """`rows` has raw values under the model's feature names, and ends with those of `data`.

    `data` is a pandas frame, an array or a sparse matrix.
    """
    _, estimator = unwrap(fitted)
    library, _ = class_of(estimator)
    if library not in ("sklearn", "imblearn", "xgboost", "lightgbm", "catboost", "pyspark"):
        raise TreegenError(f"a {type(estimator).__name__} cannot be run as a source")
    # A sparse matrix goes to the source as it is, and says nothing of how the model was imported.
    is_sparse = hasattr(data, "tocsr")
    columns = columns_as_imported(fitted, model, None if is_sparse else data)
    parts = list(parts_of(fitted))
    libraries = {class_of(part)[0] for _, part in parts}
    narrow = any(steps for steps, _ in parts) or "lightgbm" in libraries
    known = {f.name: f.categories or columns.encoded.get(i) for i, f in enumerate(model.features)}
    ordinary = {name: values[0] if values else 1.0 for name, values in known.items()}
    rows = pd.DataFrame(ordinary | dict(rows.items()), index=rows.index)

    def answer(frame: pd.DataFrame, given: Values | None = None) -> tuple[Values, Values | None]:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            if is_sparse and given is not None:
                table = data.tocsr()[given]
            else:
                table = source_table(frame, model, columns, narrow, given)
            return _predict(fitted, estimator, table, model, columns.missing)

    accepted = _accepted(answer, rows, known, ordinary)
    try:
        predictions, probabilities = answer(rows[accepted])
        first_given = len(rows) - (0 if data is None else data.shape[0])
        if (given := accepted[first_given:].nonzero()[0]).size:
            own, shares = answer(rows[accepted][-len(given) :], given)
            predictions[-len(given) :] = own
            if probabilities is not None:
                probabilities[-len(given) :] = shares
    except Exception as error:  # each library has its own kinds
        advice = "; `data=` with rows that it accepts would show their types" * (data is None)
        raise TreegenError(
            f"the source model cannot predict these rows: {error!s:.300}{advice}"
        ) from error
    labels = [model.classes[i] for i in predictions] if model.classes else predictions.tolist()
    return SourceAnswers(np.flatnonzero(accepted), labels, probabilities, "xgboost" in libraries)


def dense_rows(fitted: Any, matrix: Any) -> Values:
    """A sparse matrix as this source reads it: to XGBoost, a cell that is not stored is missing."""
    steps, estimator = unwrap(fitted)
    rows: Values = matrix.toarray()
    if steps or class_of(estimator)[0] != "xgboost":
        return rows
    stored, absent = matrix.tocoo(), np.ones(rows.shape, bool)
    absent[stored.row, stored.col] = False
    return np.where(absent, np.nan, rows)


def _accepted(
    answer: Callable[[pd.DataFrame], object],
    rows: pd.DataFrame,
    known: dict[str, Any],
    ordinary: dict[str, Any],
) -> Flags:
    """Libraries refuse whole batches, so this tries each column's values in an ordinary row."""

    def accepts(frame: pd.DataFrame) -> bool:
        try:
            answer(frame)
        except Exception:  # each library has its own kinds
            return False
        return True

    def takes(name: str, values: Any) -> bool:
        return accepts(pd.DataFrame(ordinary | {name: pd.Series(values, dtype=object)}))

    accepted = np.ones(len(rows), bool)
    if accepts(rows) or not accepts(pd.DataFrame([ordinary])):
        return accepted
    for name, awkward in _awkward(rows, known):
        if not takes(name, rows[name][awkward].iloc[:1].tolist()):
            accepted &= ~awkward
    if accepts(rows[accepted]):
        return accepted
    # What is left lies outside the domain of a step, such as a logarithm. Halving finds it.
    for name in (name for name, values in known.items() if not values):
        numbers = floats_of(rows[name])
        pending = [np.unique(numbers[accepted & ~np.isnan(numbers)])]
        while pending:
            values = pending.pop()
            if not len(values) or takes(name, values):
                continue
            if len(values) == 1:
                accepted &= numbers != values[0]
            else:
                pending += np.array_split(values, 2)
    return accepted


def _awkward(rows: pd.DataFrame, known: dict[str, Any]) -> Iterator[tuple[str, Values]]:
    """Masks of the rows that are missing, unseen or beyond float32 in one column."""
    for name, values in known.items():
        column = rows[name]
        missing = column.isna().to_numpy()
        with np.errstate(over="ignore"):
            huge = np.isinf(floats_of(column).astype(FLOAT32))
        unseen = ~missing & ~huge & ~column.isin(values or ()).to_numpy() & bool(values)
        yield from ((name, mask) for mask in (missing, huge, unseen) if mask.any())


def _predict(
    fitted: Any, estimator: Any, rows: Any, model: Ensemble, missing: float | None
) -> tuple[Values, Values | None]:
    """Positions of the classes and their probabilities, or else the numbers."""
    kind = class_of(estimator)
    if kind[0] == "pyspark":
        from treegen.importers import spark

        return spark.predict(fitted, rows)
    if kind == ("xgboost", "Booster"):
        matrix = require("xgboost", "xgboost").DMatrix(
            rows,
            missing=np.nan if missing is None else missing,
            feature_types=estimator.feature_types,
            enable_categorical=True,
        )
        output = estimator.predict(matrix, validate_features=False)
    elif kind == ("catboost", "CatBoost") and model.classes:
        output = estimator.predict(rows, "Probability")
    else:
        output = fitted.predict(rows)
    if not model.classes:
        return np.array(output, float).ravel(), None
    if kind == ("sklearn", "IsolationForest"):
        scores = -fitted.score_samples(rows)
        return (output == 1).astype(int), np.column_stack((scores, 1 - scores))
    if hasattr(estimator, "predict_proba"):
        position = {label: i for i, label in enumerate(np.asarray(estimator.classes_).tolist())}
        shares = np.asarray(fitted.predict_proba(rows), float)
        if np.size(output) > len(shares):  # XGBoost's multi:softprob for two classes gives no label
            return shares.argmax(axis=1), shares
        return np.array([position[label] for label in np.ravel(output).tolist()]), shares
    output = np.asarray(output, float)
    if output.ndim == 1 and len(model.base) > 1:  # multi:softmax gives only the class
        return output.astype(int), None
    probabilities = output if output.ndim == 2 else np.column_stack((1 - output, output))
    return probabilities.argmax(axis=1), probabilities
