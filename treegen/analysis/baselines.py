"""Simple predictors that a tree should beat."""

from collections.abc import Callable, Mapping
from importlib.util import find_spec
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from treegen.ir.errors import require
from treegen.ir.features import Feature
from treegen.ir.formulas import Floats
from treegen.tables.training import Training

# Learns from the training rows, and predicts class positions or numbers for n encoded rows.
Baseline: TypeAlias = Callable[[Training, Mapping[int, Floats], int], NDArray[Any]]

_MOST_INDICATORS = 20  # per column, for its commonest categories
_LARGEST = 1e100  # the square of more could overflow, so it counts as missing
_SECONDS_A_YEAR = 31_557_600


def baselines_for(training: Training) -> dict[str, Baseline]:
    if not training.classes:
        return {"mean": _mean}
    if not find_spec("sklearn"):
        return {"majority": _majority}
    return {"majority": _majority, "naive_bayes": _naive_bayes}


def _mean(training: Training, columns: Mapping[int, Floats], n: int) -> Floats:
    return np.full(n, np.average(training.target, weights=training.weights))


def _majority(training: Training, columns: Mapping[int, Floats], n: int) -> NDArray[np.intp]:
    return np.full(n, np.bincount(training.target, training.weights).argmax())


def _naive_bayes(training: Training, columns: Mapping[int, Floats], n: int) -> NDArray[np.intp]:
    blocks = [
        _as_numbers(feature, training.columns[i], columns[i])
        for i, feature in enumerate(training.features)
    ]
    known, asked = np.split(np.hstack(blocks), [len(training.target)])
    if not np.ptp(known, axis=0).any():  # no variance to divide by
        return _majority(training, columns, n)
    learner = require("sklearn.naive_bayes", "sklearn").GaussianNB()
    with np.errstate(all="ignore"):  # a class whose weights are all zero
        fitted = learner.fit(known, training.target, sample_weight=training.weights)
        predicted: NDArray[np.intp] = fitted.predict(asked)
    return predicted


def _as_numbers(feature: Feature, known: Floats, asked: Floats) -> Floats:
    """Both parts as a matrix: an indicator per category, or the number (its mean if missing)."""
    column = np.concatenate([known, asked])[:, None]
    present = known[abs(known) < _LARGEST]
    if not feature.ordered:
        commonest = np.argsort(-np.bincount(present.astype(np.intp)), kind="stable")
        return np.asarray(column == commonest[:_MOST_INDICATORS], np.float64)
    filled = np.where(abs(column) < _LARGEST, column, present.mean() if len(present) else 0.0)
    # GaussianNB smooths by the largest variance, and that of seconds would drown every column.
    return filled / _SECONDS_A_YEAR if feature.kind == "date" else filled
