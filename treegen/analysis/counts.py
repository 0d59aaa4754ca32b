"""Rows counted by what a model says of them. Scores, gains, drift and `decide` need no more.

Nothing here sees a row, so the counts may come from a frame (tallies.py) or from a GROUP BY.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treegen.analysis.nodes import supports_of
from treegen.ir.features import Label
from treegen.ir.formulas import Floats
from treegen.ir.rules import answers_of
from treegen.ir.trees import Ensemble, Tally


class Groups(NamedTuple):
    """One entry for each group of rows that get the same prediction and probabilities."""

    predicted: NDArray[Any]  # the position of a class, or a number
    probabilities: Floats | None  # groups x classes; None for a number, and if withheld
    rows: Floats  # with or without an answer
    answered: Floats
    # The answers, which are zero for a group that has none.
    by_label: Floats  # groups x labels; it has no columns for a number
    means: Floats
    variances: Floats  # about the group's own mean


class ColumnCount(NamedTuple):
    missing: float
    unseen: float = 0


@dataclass(frozen=True)
class Counts:
    """`groups` are the rules of a single tree or list, in order. An ensemble's may be any."""

    groups: Groups
    labels: tuple[Label, ...] = ()  # the model's classes, then any answers that it never saw
    absolute_error: float | None = None  # for a number: the total, which no tally can give
    columns: Mapping[int, ColumnCount] = field(default_factory=dict)  # by feature, of all rows
    first_tree: Sequence[Tally] = ()  # by rule, to tell whether these are the training rows
    # From a GROUP BY on an ensemble. For a number: the total, as a group has many predictions.
    squared_error: float | None = None
    # For classes: each group is a narrow band of the positive class's probability, from its
    # entry in `groups.probabilities` up to this. The other classes' entries are zero.
    band_tops: Floats | None = None

    @property
    def rows(self) -> int:
        return round(float(self.groups.rows.sum()))

    @property
    def answered(self) -> int:
        return round(float(self.groups.answered.sum()))


def groups_of(
    predicted: Sequence[Any],
    probabilities: Sequence[Sequence[float]] | None,
    tallies: Sequence[Tally],
    labels: int,
    unanswered: Sequence[float] | None = None,
) -> Groups:
    """`tallies` count each group's rows that have an answer, and `unanswered` its others."""
    answered = np.array([tally.rows for tally in tallies], np.float64)
    by_label = [tally.counts or (0.0,) * labels for tally in tallies]
    return Groups(
        predicted=np.array(predicted),
        probabilities=None if probabilities is None else np.array(probabilities, np.float64),
        rows=answered if unanswered is None else answered + np.asarray(unanswered),
        answered=answered,
        by_label=np.array(by_label, np.float64).reshape(len(tallies), labels),
        means=np.array([tally.mean or 0.0 for tally in tallies]),
        variances=np.array([tally.variance or 0.0 for tally in tallies]),
    )


def rule_groups(
    model: Ensemble,
    tallies: Sequence[Tally],
    labels: int,
    unanswered: Sequence[float] | None = None,
) -> Groups:
    """The groups of a single tree or list, from a tally for each rule."""
    answers = answers_of(model).values()
    return groups_of(
        [answer.class_index if model.classes else answer.prediction for answer in answers],
        [answer.probabilities for answer in answers] if model.has_probabilities else None,
        tallies,
        labels,
        unanswered,
    )


def own_counts(model: Ensemble) -> Counts | None:
    """The rows that a single tree or list was learned or recounted on, if it knows them all."""
    leaves, rows = model.trees[0].leaf_nodes, supports_of(model.trees[0])
    if len(model.trees) > 1 or rows is None:
        return None
    is_classed = all(leaf.counts or not leaf.support for leaf in leaves)
    tallies = [Tally(sum(leaf.counts), leaf.counts) if is_classed else Tally(0) for leaf in leaves]
    groups = rule_groups(model, tallies, len(model.classes))
    if not model.classes and model.provenance.figures == "training":
        # The answers are not stored, so each rule's own number stands for them.
        groups = groups._replace(answered=rows, means=groups.predicted)
    return Counts(groups._replace(rows=rows), model.classes) if rows.any() else None
