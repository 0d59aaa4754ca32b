"""Scores of predictions against the truth, defined as in scikit-learn."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from treegen.ir.features import Label


@dataclass(frozen=True)
class ClassScore:
    precision: float  # 0 for a class that is never predicted
    recall: float  # 0 for a class with no rows
    f1: float
    support: int


@dataclass(frozen=True)
class Classification:
    accuracy: float
    classes: dict[Label, ClassScore]  # the model's, then labels that it never saw
    macro: ClassScore  # the plain mean over classes that occur or are predicted
    confusion: list[list[int]]  # a row per actual label, a column per class of the model

    def to_dict(self) -> dict[str, Any]:
        labels = list(self.classes)
        return {
            "accuracy": self.accuracy,
            "classes": [{"label": label} | asdict(s) for label, s in self.classes.items()],
            "macro": asdict(self.macro),
            "confusion": {
                "actual": labels,
                "predicted": labels[: len(self.confusion[0])],
                "counts": self.confusion,
            },
        }


@dataclass(frozen=True)
class Regression:
    rmse: float
    mae: float
    r2: float | None  # None when the target does not vary

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


Scores: TypeAlias = Classification | Regression


def classification(
    actual: NDArray[np.intp], predicted: NDArray[np.intp], labels: Sequence[Label], known: int
) -> Classification:
    """Both arrays hold positions in `labels`, of which the model can predict the first `known`."""
    size = len(labels)
    confusion = np.bincount(actual * known + predicted, minlength=size * known).reshape(size, known)
    support, claimed = np.bincount(actual, minlength=size), np.bincount(predicted, minlength=size)
    hits = np.bincount(actual[actual == predicted], minlength=size)
    either = support + claimed
    rates = np.stack([hits, hits, 2 * hits], 1) / np.stack([claimed, support, either], 1).clip(1)
    by_class = zip(labels, rates.tolist(), support.tolist(), strict=True)
    precision, recall, f1 = rates[either > 0].mean(axis=0).tolist()
    return Classification(
        accuracy=int(hits.sum()) / len(actual),
        classes={label: ClassScore(p, r, f, rows) for label, (p, r, f), rows in by_class},
        macro=ClassScore(precision, recall, f1, len(actual)),
        confusion=confusion.tolist(),
    )


def regression(actual: NDArray[np.float64], predicted: NDArray[np.float64]) -> Regression:
    errors = predicted - actual
    squared = float(np.mean(errors**2))
    spread = float(np.var(actual - actual[0]))  # exactly 0 for a constant
    r2 = 1 - squared / spread if spread else None
    return Regression(squared**0.5, float(np.mean(np.abs(errors))), r2)
