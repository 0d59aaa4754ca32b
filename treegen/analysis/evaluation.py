"""How a model does on rows whose answers are known."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from treegen.analysis import metrics
from treegen.analysis.nodes import leaves_of, leaves_reached, supports_of
from treegen.analysis.soft import soft_probabilities
from treegen.analysis.text import render_scores
from treegen.ir.features import Label
from treegen.ir.rules import answers_of
from treegen.ir.trees import Ensemble
from treegen.runtime.plan import predictor_for

# What is known of the rows. No row is ever called new just because it was not recognised.
Origin: TypeAlias = Literal["training", "may_include_training", "held_out", "unknown"]


@dataclass(frozen=True)
class Sample:
    """Encoded rows with their answers."""

    columns: Mapping[int, NDArray[np.float64]]
    actual: NDArray[Any]  # positions in `labels`, or numbers
    labels: tuple[Label, ...]  # the model's classes, then any that it never saw
    dropped: int = 0  # rows left out for want of an answer


@dataclass(frozen=True)
class RuleScore:
    id: int
    prediction: Label
    support: int
    accuracy: float | None  # None for numbers, and for a rule that no row fires
    rmse: float | None  # None for classes, and likewise


@dataclass(frozen=True, repr=False)
class Evaluation:
    """Scores on a table. `str()` gives them for people, `to_dict()` for programs."""

    target: str
    origin: Origin
    rows: int
    dropped: int
    unseen: int  # rows with a label that the model cannot predict
    soft: float | None
    scores: metrics.Scores
    rules: tuple[RuleScore, ...]  # empty for an ensemble, whose rules do not predict alone

    def summary(self) -> str:
        """The headline scores in one line."""
        return render_scores("summary.txt.jinja", result=self).strip()

    def to_dict(self) -> dict[str, Any]:
        facts = ("target", "origin", "rows", "dropped", "unseen", "soft")
        rules = [asdict(rule) for rule in self.rules]
        return {key: getattr(self, key) for key in facts} | self.scores.to_dict() | {"rules": rules}

    def __repr__(self) -> str:
        return render_scores("evaluation.txt.jinja", result=self).rstrip()


def evaluate_sample(
    model: Ensemble, sample: Sample, soft: float | None = None, held_out: bool = False
) -> Evaluation:
    n, known = len(sample.actual), len(model.classes)
    hard = predictions(model, sample.columns, n)
    predicted = hard if soft is None else _soft_predictions(model, sample, soft, hard)
    leaves = leaves_reached(model, model.trees[0], sample.columns, n)
    return Evaluation(
        target=model.target,
        origin="held_out" if held_out else _origin(model, sample, leaves),
        rows=n,
        dropped=sample.dropped,
        unseen=int((sample.actual >= known).sum()) if known else 0,
        soft=soft,
        scores=score(sample, predicted, known),
        rules=_rule_scores(model, sample, leaves, hard) if len(model.trees) == 1 else (),
    )


def predictions(
    model: Ensemble, columns: Mapping[int, NDArray[np.float64]], n: int
) -> NDArray[Any]:
    """For each row, the position of its predicted class, or its number."""
    numbered = replace(model, classes=tuple(range(len(model.classes))))
    return predictor_for(numbered).predict(dict(columns), n)


def score(sample: Sample, predicted: NDArray[Any], classes: int) -> metrics.Scores:
    if classes:
        return metrics.classification(sample.actual, predicted, sample.labels, classes)
    return metrics.regression(sample.actual, predicted)


def _soft_predictions(
    model: Ensemble, sample: Sample, width: float, hard: NDArray[np.intp]
) -> NDArray[np.intp]:
    blended = soft_probabilities(model, sample.columns, len(hard), width)
    # A row that nothing blends keeps its label, which also follows the model's own tie rule.
    unblended = predictor_for(model).predict_proba(dict(sample.columns), len(hard))
    same = np.isclose(blended, unblended, rtol=0, atol=1e-12).all(axis=1)
    return np.where(same, hard, blended.argmax(axis=1))


def _origin(model: Ensemble, sample: Sample, leaves: NDArray[np.int64]) -> Origin:
    """Recognise the training rows by how they divide among the first tree's leaves."""
    supports = supports_of(model.trees[0])
    if supports is None:
        return "unknown"
    surplus = np.bincount(leaves, minlength=len(supports)) - supports
    if surplus.min() < 0:
        return "unknown"
    # So it is for a table that was split before learning, and for a forest's bootstrap samples.
    if surplus.any():
        return "may_include_training"
    counts = [leaf.counts for leaf in leaves_of(model.trees[0])]
    if not all(counts) or not np.allclose(np.sum(counts, axis=1), supports):
        return "training"  # no plain class counts to compare
    found = np.zeros((len(counts), len(sample.labels)))
    np.add.at(found, (leaves, sample.actual), 1)
    same = np.allclose(found[:, : len(model.classes)], counts)
    return "training" if same else "may_include_training"


def _rule_scores(
    model: Ensemble, sample: Sample, leaves: NDArray[np.int64], predicted: NDArray[Any]
) -> tuple[RuleScore, ...]:
    outcomes = [answer.prediction for answer in answers_of(model).values()]
    by_row = predicted == sample.actual if model.classes else (predicted - sample.actual) ** 2
    supports = np.bincount(leaves, minlength=len(outcomes)).tolist()
    totals = np.bincount(leaves, by_row, minlength=len(outcomes)).tolist()
    return tuple(
        RuleScore(
            rule_id,
            outcome,
            rows,
            accuracy=total / rows if rows and model.classes else None,
            rmse=(total / rows) ** 0.5 if rows and not model.classes else None,
        )
        for rule_id, outcome, rows, total in zip(
            model.rule_ids[0].values(), outcomes, supports, totals, strict=True
        )
    )
