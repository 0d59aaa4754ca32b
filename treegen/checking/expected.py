"""The right answers, from the rules' conditions alone: `ir.reference`, a column at a time.

It shares nothing with `Model.predict`, whose logic the numpy target carries.
"""

from math import inf
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from treegen.checking.runners import Columns
from treegen.ir.conditions import Condition, Within
from treegen.ir.features import UNSEEN, Label
from treegen.ir.scores import prediction, probabilities
from treegen.ir.trees import Ensemble, Leaf


class Expected(NamedTuple):
    rule_ids: NDArray[np.int32]  # rows x trees
    scores: NDArray[np.float64]  # rows x scores
    predictions: list[Label]
    probabilities: NDArray[np.float64]  # rows x classes


def expected_answers(model: Ensemble, columns: Columns, size: int) -> Expected:
    rule_ids, scores = rules_and_scores(model, columns, size)
    listed = scores.tolist()
    shares = [probabilities(model, row) if model.classes else [] for row in listed]
    return Expected(rule_ids, scores, [prediction(model, row) for row in listed], np.array(shares))


def rules_and_scores(
    model: Ensemble, columns: Columns, size: int
) -> tuple[NDArray[np.int32], NDArray[np.float64]]:
    rule_ids = np.zeros((len(model.trees), size), np.int32)
    totals = np.tile(model.base, (size, 1))
    for tree, ids, fired in zip(model.trees, model.rule_ids, rule_ids, strict=True):
        pending = [(0, np.arange(size))]
        while pending:
            position, rows = pending.pop()
            node = tree.nodes[position]
            if isinstance(node, Leaf):
                fired[rows] = ids[position]
            elif len(rows):
                values = columns[node.feature][rows]
                for branch, child in enumerate(node.children):
                    pending.append((child, rows[_holds(node.condition(branch), values)]))
        leaves = (tree.nodes[position] for position in tree.leaves)
        terms = np.array([leaf.value for leaf in leaves if isinstance(leaf, Leaf)])
        outputs = slice(tree.output, tree.output + terms.shape[1])
        with np.errstate(over="ignore"):
            totals[:, outputs] += terms[fired - ids[tree.leaves[0]]]
    return rule_ids.T, totals / model.divisor


def leads(model: Ensemble, scores: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each row and class, how far the winning score is ahead of that class's."""
    if scores.shape[1] < len(model.classes):
        scores = np.column_stack([np.full(len(scores), model.cutoff), scores])
    lead: NDArray[np.float64] = scores.max(axis=1, keepdims=True) - scores
    return lead


def _holds(condition: Condition, values: NDArray[np.float64]) -> NDArray[np.bool_]:
    if isinstance(condition, Within):
        holds = np.zeros(len(values), np.bool_)
        for low, high in condition.spans:
            holds |= (values <= high) if low == -inf else (low < values) & (values <= high)
    else:
        codes = np.fmax(values, UNSEEN).astype(np.intp)  # whole numbers are looked up, not sorted
        holds = np.isin(codes, list(condition.codes), invert=condition.negated)
    holds[np.isnan(values)] = condition.missing
    return holds
