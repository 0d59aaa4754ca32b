"""The right answers, from the rules' conditions alone: `ir.reference`, a column at a time.

It finds the rules that fire without `Model.predict`, whose logic the numpy target carries.
"""

from math import inf
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from treegen.checking.runners import Columns
from treegen.ir.conditions import Condition, Within
from treegen.ir.features import UNSEEN, Label
from treegen.ir.formulas import Floats, evaluate, formulas_of, winners
from treegen.ir.rules import answers_of
from treegen.ir.trees import Conjunction, Ensemble, Leaf, Tree


class Expected(NamedTuple):
    rule_ids: NDArray[np.int64]  # rows x trees
    predictions: list[Label]
    probabilities: Floats  # rows x classes; no columns if the model has no probabilities
    # For an ensemble with classes, rows x classes: how far each is from winning, relative to the
    # size of the decision values. No columns otherwise.
    margins: Floats

    def of_rows(self, rows: NDArray[np.intp]) -> "Expected":
        predictions = [self.predictions[row] for row in rows.tolist()]
        return Expected(
            self.rule_ids[rows], predictions, self.probabilities[rows], self.margins[rows]
        )


def expected_answers(model: Ensemble, columns: Columns, size: int) -> Expected:
    """`columns` holds the encoded values of each feature that the model uses."""
    fired = [_fired(tree, columns, size) for tree in model.trees]
    ids = [np.array([*each.values()])[x] for each, x in zip(model.rule_ids, fired, strict=True)]
    rule_ids, nothing = np.array(ids, np.int64).T, np.empty((size, 0))
    if len(model.trees) == 1:
        answers = list(answers_of(model).values())
        predictions = [answers[rule].prediction for rule in fired[0].tolist()]
        if not model.has_probabilities:
            return Expected(rule_ids, predictions, nothing, nothing)
        shares = np.array([answer.probabilities for answer in answers])
        return Expected(rule_ids, predictions, shares[fired[0]], nothing)
    scores = _summed(model, fired, size)
    formulas = formulas_of(model.output, len(model.base))
    values = evaluate(formulas, scores)
    if not model.classes:
        return Expected(rule_ids, values[:, 0].tolist(), nothing, nothing)
    labels = [model.classes[index] for index in winners(model.output, values).tolist()]
    shares = evaluate(formulas, scores, probabilities=True)
    return Expected(rule_ids, labels, shares, _margins(model, values))


def expected_scores(model: Ensemble, columns: Columns, size: int) -> Floats:
    """What the trees add up to, before the output stage."""
    return _summed(model, [_fired(tree, columns, size) for tree in model.trees], size)


def _summed(model: Ensemble, fired: list[NDArray[np.int32]], size: int) -> Floats:
    scores = np.tile(model.base, (size, 1))
    with np.errstate(over="ignore"):
        for tree, rules in zip(model.trees, fired, strict=True):
            terms = np.array([leaf.value for leaf in tree.leaf_nodes])
            scores[:, tree.output : tree.output + terms.shape[1]] += terms[rules]
    return scores


def _fired(tree: Tree, columns: Columns, size: int) -> NDArray[np.int32]:
    """For each row, the place in `tree.leaves` of the leaf that it reaches."""
    places = {position: place for place, position in enumerate(tree.leaves)}
    fired = np.zeros(size, np.int32)
    pending = [(0, np.arange(size))]
    while pending:
        position, rows = pending.pop()
        node = tree.nodes[position]
        if isinstance(node, Leaf):
            fired[rows] = places[position]
        elif not len(rows):
            continue
        elif isinstance(node, Conjunction):
            passes = [_holds(test, columns[test.feature][rows]) for test in node.tests]
            matches = np.all(passes, axis=0)
            pending += zip(node.children, (rows[matches], rows[~matches]), strict=True)
        else:
            values = columns[node.feature][rows]
            for branch, child in enumerate(node.children):
                pending.append((child, rows[_holds(node.condition(branch), values)]))
    return fired


def _holds(condition: Condition, values: Floats) -> NDArray[np.bool_]:
    if isinstance(condition, Within):
        holds = np.zeros(len(values), np.bool_)
        for low, high in condition.spans:
            holds |= (values <= high) if low == -inf else (low < values) & (values <= high)
    else:
        codes = np.fmax(values, UNSEEN).astype(np.intp)  # whole numbers are looked up, not sorted
        holds = np.isin(codes, list(condition.codes), invert=condition.negated)
    holds[np.isnan(values)] = condition.missing
    return holds


def _margins(model: Ensemble, values: Floats) -> Floats:
    """Zero for the winner, and for a class that ties with it exactly."""
    threshold = model.output.threshold
    scale = np.maximum(np.abs(values).max(axis=1, keepdims=True), 1)
    with np.errstate(invalid="ignore"):
        if threshold is None:
            return np.asarray((values.max(axis=1, keepdims=True) - values) / scale)
        values = np.broadcast_to(values, (len(values), len(model.classes)))
        above = values[:, [threshold.positive]] - threshold.cutoff
        others = np.delete(values, threshold.positive, axis=1)
        behind = others.max(axis=1, keepdims=True) - others + np.maximum(above, 0)
        margins = np.insert(behind, [threshold.positive], np.maximum(-above, 0), axis=1)
        return np.asarray(margins / scale)
