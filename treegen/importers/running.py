"""Asks a source model for its own predictions, to check a conversion against."""

import warnings
from collections.abc import Callable, Iterator
from math import nan
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from treegen.importers.columns import Columns
from treegen.importers.objects import class_of, read_fitted, unwrap
from treegen.importers.views import FLOAT32, Values
from treegen.ir.errors import TreegenError, require
from treegen.ir.features import Feature
from treegen.ir.trees import Ensemble, Leaf


class SourceAnswers(NamedTuple):
    rows: Values  # positions of the rows that the source accepts; the rest is about these
    predictions: list[Any]
    probabilities: Values | None  # a column per class
    tolerance: float  # of scores and probabilities, relative to them
    floor: float  # or to this, for a score that is smaller


def run_source(fitted: Any, model: Ensemble, rows: pd.DataFrame, data: Any = None) -> SourceAnswers:
    """`rows` has raw values under the model's feature names, and ends with those of `data`."""
    steps, estimator = unwrap(fitted)
    library, _ = class_of(estimator)
    if library not in ("sklearn", "xgboost", "lightgbm", "catboost"):
        raise TreegenError(f"a {type(estimator).__name__} cannot be run as a source")
    columns = _columns(steps, estimator, model, data)
    known = {f.name: f.categories or columns.encoded.get(i) for i, f in enumerate(model.features)}
    fillers = {name: values[0] if values else 1.0 for name, values in known.items()}
    rows = pd.DataFrame(fillers | dict(rows.items()), index=rows.index)

    def answer(frame: pd.DataFrame, given: Values | None = None) -> tuple[Values, Values | None]:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            typed = _typed(frame, model, columns, narrow=bool(steps) or library == "lightgbm")
            if given is not None:
                _restore_dtypes(typed, columns, given)
            return _predict(fitted, estimator, typed, model)

    accepted = np.ones(len(rows), bool)
    if not _accepts(answer, rows):
        # Libraries refuse whole batches, so try each kind of awkward value in an ordinary row.
        for name, awkward in _awkward(rows, known):
            if not _accepts(answer, pd.DataFrame([fillers | {name: rows[name][awkward].iloc[0]}])):
                accepted &= ~awkward
    try:
        predictions, probabilities = answer(rows[accepted])
        if data is not None and (given := accepted[len(rows) - len(data) :].nonzero()[0]).size:
            own, shares = answer(rows[accepted][-len(given) :], given)
            predictions[-len(given) :] = own
            if probabilities is not None:
                probabilities[-len(given) :] = shares
    except Exception as error:  # each library has its own kinds
        advice = "; --data with rows that it accepts would show their types" * (data is None)
        raise TreegenError(
            f"the source model cannot predict these rows: {error!s:.300}{advice}"
        ) from error
    labels = [model.classes[i] for i in predictions] if model.classes else predictions.tolist()
    tolerance, floor = (1e-5, _largest_term(model)) if library == "xgboost" else (1e-9, 1.0)
    return SourceAnswers(np.flatnonzero(accepted), labels, probabilities, tolerance, floor)


def _largest_term(model: Ensemble) -> float:
    """A sum in float32 is as rough as its terms, however near zero it ends."""
    if model.link != "identity":
        return 1.0
    leaves = (node for tree in model.trees for node in tree.nodes if isinstance(node, Leaf))
    terms = (*model.base, *(value for leaf in leaves for value in leaf.value))
    return max(1.0, *map(abs, terms))


def _columns(steps: list[Any], estimator: Any, model: Ensemble, data: Any) -> Columns:
    """Reading the model again tells how it wants each column."""
    if data is None and (size := max(len(feature.categories) for feature in model.features)):
        # A sample with every category, since some libraries do not record them.
        data = pd.DataFrame({f.name: _every_value(f, size) for f in model.features if f.categories})
    columns = Columns([feature.name for feature in model.features], data, None, None)
    read_fitted(steps, estimator, columns)
    return columns


def _every_value(feature: Feature, size: int) -> Any:
    values = np.resize(np.array(feature.categories), size)
    return pd.Categorical(values, feature.categories) if values.dtype.kind == "U" else values


def _awkward(rows: pd.DataFrame, known: dict[str, Any]) -> Iterator[tuple[str, Values]]:
    """Masks of the rows that are missing, unseen or beyond float32 in one column."""
    for name, values in known.items():
        column = rows[name]
        gaps = column.isna().to_numpy()
        with np.errstate(over="ignore"):
            huge = np.isinf(_floats(column).astype(FLOAT32))
        unseen = ~gaps & ~huge & ~column.isin(values or ()).to_numpy() & bool(values)
        yield from ((name, mask) for mask in (gaps, huge, unseen) if mask.any())


def _accepts(answer: Callable[[pd.DataFrame], object], frame: pd.DataFrame) -> bool:
    try:
        answer(frame)
    except Exception:  # each library has its own kinds
        return False
    return True


def _floats(column: "pd.Series[Any]") -> Values:
    """A column that the model drops counts as a number, but may hold anything."""
    return pd.to_numeric(column.astype(object), errors="coerce").to_numpy(float, na_value=nan)


def _typed(frame: pd.DataFrame, model: Ensemble, columns: Columns, narrow: bool) -> pd.DataFrame:
    """With `narrow`, the source's arithmetic depends on getting narrow floats as such."""
    typed: dict[Any, Any] = {}
    for i, feature in enumerate(model.features):
        column = frame[feature.name].astype(object).reset_index(drop=True)
        floats = columns.precisions.get(i, float) if narrow else float
        if i in columns.pandas_categories:
            labels = columns.pandas_categories[i]
            typed[i] = pd.Categorical(column.where(column.isin(labels), None), labels)
        elif feature.ordered:
            typed[i] = _floats(column).astype(floats)
        else:
            values = column.where(column.notna(), columns.spellings[i])
            is_text = isinstance(feature.categories[0], str) or columns.spellings[i] is None
            if not is_text:
                values = values.astype(floats) if values.hasnans else values.infer_objects()
            typed[i] = values
    return pd.DataFrame(typed).set_axis(columns.own_names or range(len(typed)), axis=1)


def _restore_dtypes(typed: pd.DataFrame, columns: Columns, rows: Values) -> None:
    """The user's numbers as they hold them, lest the check share a wrong guess of the import."""
    for i, sample in columns.samples.items():
        if sample.dtype.kind in "biuf" and i not in columns.pandas_categories:
            typed.isetitem(i, sample.array[rows])


def _predict(
    fitted: Any, estimator: Any, frame: pd.DataFrame, model: Ensemble
) -> tuple[Values, Values | None]:
    """Positions of the classes and their probabilities, or else the numbers."""
    kind = class_of(estimator)
    if kind == ("xgboost", "Booster"):
        types = estimator.feature_types
        matrix = require("xgboost", "xgboost").DMatrix(
            frame, feature_types=types, enable_categorical=True
        )
        output = estimator.predict(matrix, validate_features=False)
        if model.link == "softmax" and output.ndim == 1:  # multi:softmax gives only the class
            return output.astype(int), None
    elif kind == ("catboost", "CatBoost"):
        other = "Exponent" if model.link == "exp" else "RawFormulaVal"
        output = estimator.predict(frame, "Probability" if model.classes else other)
    else:
        output = fitted.predict(frame)
    if not model.classes:
        return np.array(output, float), None
    if hasattr(estimator, "predict_proba"):
        position = {label: i for i, label in enumerate(np.asarray(estimator.classes_).tolist())}
        shares = np.asarray(fitted.predict_proba(frame), float)
        if np.size(output) > len(frame):  # XGBoost's multi:softprob for two classes gives no label
            return shares.argmax(axis=1), shares
        return np.array([position[label] for label in np.ravel(output).tolist()]), shares
    output = np.asarray(output, float)
    probabilities = output if output.ndim == 2 else np.column_stack((1 - output, output))
    return probabilities.argmax(axis=1), probabilities
