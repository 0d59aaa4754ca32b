"""How a model does on a table: its scores and gains if the answers are known, and drift."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from math import isclose
from typing import Any, Literal, TypeAlias

import numpy as np

from treegen.analysis.counts import Counts, Groups
from treegen.analysis.drift import Drift, drift_of
from treegen.analysis.gains import Gains, default_positive, gains_of
from treegen.analysis.metrics import Scores, scores_of
from treegen.analysis.nodes import supports_of
from treegen.analysis.soft import soft_probabilities
from treegen.analysis.tallies import Sample, counts_of, predictions, row_groups
from treegen.analysis.text import render_scores
from treegen.ir.errors import TreegenError
from treegen.ir.features import Label
from treegen.ir.trees import Ensemble, Tally
from treegen.runtime.plan import predictor_for

_MOST_LISTED = 50  # rules, in the text

# What is known of the rows. No row is ever called new just because it was not recognised.
Origin: TypeAlias = Literal["training", "may_include_training", "held_out", "unknown"]


@dataclass(frozen=True)
class RuleScore:
    """A figure is None where it does not apply, and for a rule that no row fires."""

    id: int
    prediction: Label
    support: int  # its rows that have an answer
    accuracy: float | None = None
    rmse: float | None = None
    rate: float | None = None  # of the positive class
    mean: float | None = None  # of the answers, for a number


@dataclass(frozen=True, repr=False)
class Evaluation:
    """Figures on a table. `str()` gives them for people, `to_dict()` for programs."""

    target: str
    origin: Origin
    rows: int  # those that were scored
    dropped: int  # the others, which have no answer
    unseen: int  # rows with a label that the model cannot predict
    soft: float | None
    scores: Scores | None  # None if no row has an answer
    rules: tuple[RuleScore, ...]  # empty for an ensemble, whose rules do not predict alone
    positive: Label | None
    gains: Gains | None
    drift: Drift

    def summary(self) -> str:
        """The headline scores in one line."""
        return render_scores("summary.txt.jinja", result=self).strip()

    def to_dict(self) -> dict[str, Any]:
        facts = ("target", "origin", "rows", "dropped", "unseen", "soft", "positive")
        return {
            **{key: getattr(self, key) for key in facts},
            **(self.scores.to_dict() if self.scores else {}),
            "rules": [asdict(rule) for rule in self.rules],
            "gains": self.gains and self.gains.to_dict(),
            "drift": self.drift.to_dict(),
        }

    def __repr__(self) -> str:
        # The rules that shifted are listed first, then the busiest.
        priorities = [(rule.shifted, rule.rows) for rule in self.drift.rules]
        priorities = priorities or [(False, rule.support) for rule in self.rules]
        listed = sorted(sorted(range(len(priorities)), key=priorities.__getitem__)[-_MOST_LISTED:])
        return render_scores("evaluation.txt.jinja", result=self, listed=listed).rstrip()


def evaluate_counts(
    model: Ensemble, counts: Counts, held_out: bool = False, positive: int | None = None
) -> Evaluation:
    """`positive` is the position of the class for rates and gains, if not the usual one."""
    known, groups = len(model.classes), counts.groups
    positive = default_positive(model) if positive is None else positive
    return Evaluation(
        target=model.target,
        origin="held_out" if held_out else _origin(model, counts.first_tree),
        rows=counts.answered,
        dropped=counts.rows - counts.answered,
        unseen=round(groups.by_label[:, known:].sum()),
        soft=None,
        scores=scores_of(counts, known) if counts.answered else None,
        rules=_rule_scores(model, groups, positive) if len(model.trees) == 1 else (),
        positive=None if positive is None else model.classes[positive],
        gains=None if positive is None else gains_of(counts, positive),
        drift=drift_of(model, counts),
    )


def evaluate_sample(
    model: Ensemble,
    sample: Sample,
    soft: float | None = None,
    held_out: bool = False,
    positive: int | None = None,
) -> Evaluation:
    result = evaluate_counts(model, counts_of(model, sample), held_out, positive)
    if soft is None:
        return result
    counts = Counts(_soft_groups(model, sample, soft), sample.labels)
    return replace(
        result,
        soft=soft,
        scores=result.scores and scores_of(counts, len(model.classes)),
        gains=result.gains and gains_of(counts, model.classes.index(result.gains.positive)),
    )


def _soft_groups(model: Ensemble, sample: Sample, width: float) -> Groups:
    columns, size = dict(sample.columns), len(sample.actual)
    blended = soft_probabilities(model, columns, size, width)
    about, leaves = model.provenance, model.trees[0].leaf_nodes
    if about.decided_by or (not about.class_weights and any(x.label is not None for x in leaves)):
        raise TreegenError(
            "`soft=` labels a row by its blended probabilities, but this model's labels were "
            "decided or edited; leave it out"
        )
    unblended = predictor_for(model).predict_proba(columns, size)
    hard = predictions(model, columns, size)
    # A row that nothing blends keeps its label, which also follows the model's own tie rule.
    same = np.isclose(blended, unblended, rtol=0, atol=1e-12).all(axis=1)
    weighted = blended * (model.provenance.class_weights or 1.0)
    return row_groups(sample, np.where(same, hard, weighted.argmax(axis=1)), blended)


def _origin(model: Ensemble, tallies: Sequence[Tally]) -> Origin:
    """Recognise the rows by how they divide among the first tree's leaves."""
    tree = model.trees[0]
    supports, rows = supports_of(tree), np.array([tally.rows for tally in tallies])
    # After `recount`, the supports say nothing of the rows that the model learned from.
    if tallies and supports is not None and model.provenance.figures != "recounted":
        if (rows == supports).all():
            return "training" if _same_classes(model, tallies) else "may_include_training"
        # Every leaf has at least its training rows in the whole of a table that was split before
        # learning, and in one from which a forest drew bootstrap samples.
        if (rows >= supports).all() and tuple(tallies) != tree.held_out:
            return "may_include_training"
    return "held_out" if tallies and tuple(tallies) == tree.held_out else "unknown"


def _same_classes(model: Ensemble, tallies: Sequence[Tally]) -> bool:
    """Whether the leaves' class counts, if they are plain ones, are those of the tallies."""
    leaves = model.trees[0].leaf_nodes
    if not all(leaf.counts and isclose(sum(leaf.counts), leaf.support or 0) for leaf in leaves):
        return True
    found = [tally.counts[: len(model.classes)] for tally in tallies]
    return np.allclose(found, [leaf.counts for leaf in leaves])


def _rule_scores(model: Ensemble, groups: Groups, positive: int | None) -> tuple[RuleScore, ...]:
    rows, predicted = groups.answered.clip(1), groups.predicted.tolist()
    if model.classes:
        figures = {"accuracy": groups.by_label[np.arange(len(rows)), predicted] / rows}
        if positive is not None:
            figures["rate"] = groups.by_label[:, positive] / rows
        predicted = [model.classes[index] for index in predicted]
    else:
        errors = np.sqrt(groups.variances + (groups.predicted - groups.means) ** 2)
        figures = {"rmse": errors, "mean": groups.means}
    scores = []
    for i, rule_id in enumerate(model.rule_ids[0].values()):
        support = round(groups.answered[i])
        own = {name: float(values[i]) for name, values in figures.items() if support}
        scores.append(RuleScore(rule_id, predicted[i], support, **own))
    return tuple(scores)
