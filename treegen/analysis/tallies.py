"""Counting encoded rows. Every figure about a model on a frame or a file starts here."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.analysis.counts import ColumnCount, Counts, Groups, rule_groups
from treegen.analysis.nodes import leaves_reached
from treegen.ir.features import UNSEEN, Label
from treegen.ir.formulas import Floats, evaluate, formulas_of, winners
from treegen.ir.trees import Ensemble, Tally
from treegen.runtime.plan import numbered_predictor, predictor_for

_CELLS_AT_ONCE = 2**24  # rows times trees


@dataclass(frozen=True)
class Sample:
    """Encoded rows with their answers."""

    columns: Mapping[int, Floats]
    actual: NDArray[Any]  # positions in `labels`, or numbers
    labels: tuple[Label, ...]  # the model's classes, then any that it never saw
    dropped: int = 0  # further rows, which have no answer
    dropped_columns: Mapping[int, Floats] = field(default_factory=dict)

    def every_row(self) -> tuple[Mapping[int, Floats], int]:
        """The columns and their length, with the rows that have no answer at the end."""
        size = len(self.actual) + self.dropped
        if not self.dropped:
            return self.columns, size
        rest = self.dropped_columns
        return {i: np.concatenate([own, rest[i]]) for i, own in self.columns.items()}, size


def counts_of(model: Ensemble, sample: Sample) -> Counts:
    """A single tree or list has a group for each rule, and an ensemble one for each row."""
    columns, size = sample.every_row()
    answered, labels, first = len(sample.actual), len(sample.labels), model.trees[0]
    fired = leaves_reached(model, first, columns, size)
    tallies = tally(fired[:answered], len(first.leaves), sample.actual, labels)
    if len(model.trees) == 1:
        unanswered = np.bincount(fired[answered:], minlength=len(tallies)).tolist()
        groups = rule_groups(model, tallies, labels, unanswered)
        predicted = groups.predicted[fired]
    else:
        predicted, probabilities = _ensemble_answers(model, columns, size)
        groups = row_groups(sample, predicted, probabilities)
    by_column = {
        position: ColumnCount(
            int(np.count_nonzero(np.isnan(column))),
            0 if model.features[position].ordered else int(np.count_nonzero(column == UNSEEN)),
        )
        for position, column in columns.items()
    }
    return Counts(groups, sample.labels, absolute_error(sample, predicted), by_column, tallies)


def row_groups(sample: Sample, predicted: NDArray[Any], probabilities: Floats | None) -> Groups:
    """Each row as a group of its own. `predicted` follows `sample.every_row()`."""
    size, answered = len(predicted), np.arange(len(sample.actual))
    by_label, means = np.zeros((size, len(sample.labels))), np.zeros(size)
    if sample.labels:
        by_label[answered, sample.actual] = 1
    else:
        means[answered] = sample.actual
    has_answer = (np.arange(size) < len(answered)).astype(np.float64)
    return Groups(
        predicted, probabilities, np.ones(size), has_answer, by_label, means, np.zeros(size)
    )


def absolute_error(sample: Sample, predicted: NDArray[Any]) -> float | None:
    if sample.labels:
        return None
    return float(np.abs(predicted[: len(sample.actual)] - sample.actual).sum())


def predictions(model: Ensemble, columns: Mapping[int, Floats], n: int) -> NDArray[Any]:
    """For each row, the position of its predicted class, or its number."""
    return numbered_predictor(model).predict(dict(columns), n)


def _ensemble_answers(
    model: Ensemble, columns: Mapping[int, Floats], n: int
) -> tuple[NDArray[Any], Floats | None]:
    """Predictions and probabilities, from one pass through the trees."""
    scores = predictor_for(model).scores(dict(columns), n)
    formulas = formulas_of(model.output, len(model.base))
    values = evaluate(formulas, scores)
    if not model.classes:
        return values[:, 0], None
    return winners(model.output, values), evaluate(formulas, scores, probabilities=True)


def tallies_of(model: Ensemble, sample: Sample) -> list[list[Tally]]:
    """For each tree, a tally for each rule. Its counts follow `sample.labels`."""
    predictor, size = predictor_for(model), len(sample.actual)
    sizes = [len(tree.leaves) for tree in model.trees]
    fired = np.empty((len(sizes), size), np.min_scalar_type(max(sizes)))
    step = _CELLS_AT_ONCE // len(sizes) + 1
    for start in range(0, size, step):
        part = {feature: column[start : start + step] for feature, column in sample.columns.items()}
        fired[:, start : start + step] = predictor.leaves(part, min(step, size - start)).T
    return [
        tally(own.astype(np.intp), rules, sample.actual, len(sample.labels))
        for own, rules in zip(fired, sizes, strict=True)
    ]


def tally(fired: NDArray[np.intp], rules: int, actual: NDArray[Any], labels: int) -> list[Tally]:
    """`fired` is each row's rule, from 0. `actual` is its class, or with no `labels` a number."""
    rows = np.bincount(fired, minlength=rules).astype(np.float64)
    if labels:
        cells = np.bincount(fired * labels + actual, minlength=rules * labels)
        counts = cells.reshape(rules, labels).astype(np.float64).tolist()
        return [Tally(n, tuple(own)) for n, own in zip(rows.tolist(), counts, strict=True)]
    # Measured from one of the rule's own values, so that a constant keeps its exact mean.
    anchors = np.zeros(rules)
    anchors[fired] = actual
    means = anchors + np.bincount(fired, actual - anchors[fired], rules) / np.maximum(rows, 1)
    variances = np.bincount(fired, (actual - means[fired]) ** 2, rules) / np.maximum(rows, 1)
    figures = zip(rows.tolist(), means.tolist(), variances.tolist(), strict=True)
    return [Tally(n, (), mean, variance) if n else Tally(n) for n, mean, variance in figures]
