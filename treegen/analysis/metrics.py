"""Scores of predictions against the truth, defined as in scikit-learn."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, TypeAlias

import numpy as np

from treegen.analysis.counts import Counts, Groups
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
    mae: float | None  # None if the counts do not give it
    r2: float | None  # None when the target does not vary

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


Scores: TypeAlias = Classification | Regression


def scores_of(counts: Counts, classes: int) -> Scores:
    """At least one row must have an answer. The model can predict the first `classes` labels."""
    if classes:
        return _classification(counts.groups, counts.labels, classes)
    return _regression(counts)


def _classification(groups: Groups, labels: Sequence[Label], known: int) -> Classification:
    cells = [np.bincount(groups.predicted, rows, len(labels)) for rows in groups.by_label.T]
    confusion = np.rint(cells).astype(np.int64)
    support, claimed, hits = confusion.sum(axis=1), confusion.sum(axis=0), confusion.diagonal()
    either, total = support + claimed, int(support.sum())
    rates = np.stack([hits, hits, 2 * hits], 1) / np.stack([claimed, support, either], 1).clip(1)
    by_class = zip(labels, rates.tolist(), support.tolist(), strict=True)
    precision, recall, f1 = rates[either > 0].mean(axis=0).tolist()
    return Classification(
        accuracy=int(hits.sum()) / total,
        classes={label: ClassScore(p, r, f, rows) for label, (p, r, f), rows in by_class},
        macro=ClassScore(precision, recall, f1, total),
        confusion=confusion[:, :known].tolist(),
    )


def _regression(counts: Counts) -> Regression:
    groups, absolute_error = counts.groups, counts.absolute_error
    filled = groups.answered > 0
    rows, means, within = groups.answered[filled], groups.means[filled], groups.variances[filled]
    if counts.squared_error is None:
        squared = float(np.average(within + (groups.predicted[filled] - means) ** 2, weights=rows))
    else:
        squared = counts.squared_error / float(rows.sum())
    offsets = means - means[0]  # so that a constant has no spread at all
    between = (offsets - np.average(offsets, weights=rows)) ** 2
    spread = float(np.average(within + between, weights=rows))
    mae = None if absolute_error is None else absolute_error / float(rows.sum())
    return Regression(squared**0.5, mae, 1 - squared / spread if spread else None)
