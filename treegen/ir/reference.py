"""The definition of a right answer: test every rule's conditions. Slow and plain on purpose."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from treegen.ir import formulas
from treegen.ir.features import Label
from treegen.ir.rules import Rule, rules_of
from treegen.ir.trees import Ensemble


class RowAnswer(NamedTuple):
    rule_ids: list[int]  # one per tree
    prediction: Label
    probabilities: list[float]  # empty when the model has none


def evaluate(model: Ensemble, rows: Iterable[Sequence[float]]) -> list[RowAnswer]:
    """Answers for encoded rows, each with one value per feature."""
    trees = [list(rules) for _, rules in groupby(rules_of(model), lambda rule: rule.tree)]
    return [_answer(model, [_fired(rules, row) for rules in trees]) for row in rows]


def _fired(rules: list[Rule], row: Sequence[float]) -> Rule:
    return next(rule for rule in rules if all(t.holds(row[t.feature]) for t in rule.tests))


def _answer(model: Ensemble, fired: list[Rule]) -> RowAnswer:
    ids = [rule.id for rule in fired]
    if single := fired[0].answer:
        shares = list(single.probabilities) if model.has_probabilities else []
        return RowAnswer(ids, single.prediction, shares)
    totals = list(model.base)
    for tree, rule in zip(model.trees, fired, strict=True):
        for output, value in enumerate(rule.leaf.value, tree.output):
            totals[output] += value
    code, scores = formulas.formulas_of(model.output, len(totals)), np.array([totals])
    values = formulas.evaluate(code, scores)
    if not model.classes:
        return RowAnswer(ids, float(values[0, 0]), [])
    label = model.classes[formulas.winners(model.output, values)[0]]
    return RowAnswer(ids, label, formulas.evaluate(code, scores, probabilities=True)[0].tolist())
