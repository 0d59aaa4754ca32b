"""Rules: the other view of a tree or list, with one rule for each leaf."""

from collections.abc import Iterator
from datetime import datetime, time
from math import isinf
from typing import NamedTuple, TypeAlias

import numpy as np

from treegen.ir.conditions import Condition, Within, both
from treegen.ir.errors import TreegenError
from treegen.ir.features import Feature, Label, moment_at
from treegen.ir.formulas import evaluate, formulas_of, winners
from treegen.ir.trees import Conjunction, Ensemble, Leaf, Tree

Limit: TypeAlias = float | datetime | time


class Visit(NamedTuple):
    """A node, and the way to it."""

    position: int  # in `Tree.nodes`
    depth: int
    branch: Condition | None  # the last step from its parent; None at the root and in a list
    # All steps, merged by feature, in order of first use. In a list, a leaf has its own rule's
    # tests: that the earlier rules failed is not a condition.
    path: dict[int, Condition]


class Answer(NamedTuple):
    """What a single tree or list says for the rows that fire one rule."""

    prediction: Label
    class_index: int | None  # None for a number
    probabilities: tuple[float, ...]  # empty for a number, and where they are withheld


class Rule(NamedTuple):
    """Of each tree's rules, a row fires the first whose tests all hold. Only a list's overlap."""

    id: int
    tree: int  # its position in `Ensemble.trees`
    tests: tuple[Condition, ...]  # at most one per feature; none for a list's "otherwise"
    leaf: Leaf
    answer: Answer | None  # None in an ensemble, where one rule predicts nothing by itself


class ColumnTest(NamedTuple):
    """A condition in the table's own terms, for programs and templates."""

    feature: Feature
    missing: bool  # whether a missing value passes
    # For an ordered column: a value passes if low < value <= high for one pair. None is no bound.
    ranges: tuple[tuple[Limit | None, Limit | None], ...] | None = None
    # For the others: the categories that pass or, if negated, the only ones that do not.
    categories: tuple[Label, ...] | None = None
    negated: bool = False


def walk(tree: Tree) -> Iterator[Visit]:
    """Every node, parents first and left to right."""
    pending = [Visit(0, 0, None, {})]
    while pending:
        visit = pending.pop()
        yield visit
        node, depth = tree.nodes[visit.position], visit.depth + 1
        if isinstance(node, Conjunction):
            leaf, rest = node.children
            tests = {test.feature: test for test in node.tests}
            pending += Visit(rest, depth, None, {}), Visit(leaf, depth, None, tests)
        elif not isinstance(node, Leaf):
            earlier = visit.path.get(node.feature)
            for branch in reversed(range(len(node.children))):
                step = node.condition(branch)
                path = {**visit.path, node.feature: both(earlier, step) if earlier else step}
                pending.append(Visit(node.children[branch], depth, step, path))


def rules_of(model: Ensemble) -> Iterator[Rule]:
    """All rules, tree by tree and from left to right."""
    answers = answers_of(model) if len(model.trees) == 1 else {}
    for number, (tree, ids) in enumerate(zip(model.trees, model.rule_ids, strict=True)):
        for position, _, _, path in walk(tree):
            node = tree.nodes[position]
            if isinstance(node, Leaf):
                yield Rule(ids[position], number, (*path.values(),), node, answers.get(position))


def answers_of(model: Ensemble) -> dict[int, Answer]:
    """For a single tree or list: leaf position -> its answer, in the order of the rules."""
    [tree] = model.trees
    leaves = tree.leaf_nodes
    scores = np.tile(model.base, (len(leaves), 1))
    if known := [number for number, leaf in enumerate(leaves) if leaf.value]:
        added = np.array([leaves[number].value for number in known])
        with np.errstate(over="ignore"):
            scores[known, tree.output : tree.output + added.shape[1]] += added
    formulas = formulas_of(model.output, len(model.base))
    values = evaluate(formulas, scores)
    if not model.classes:
        numbers = (Answer(number, None, ()) for number in values[:, 0].tolist())
        return dict(zip(tree.leaves, numbers, strict=True))
    indices = winners(model.output, values).tolist()
    shares = evaluate(formulas, scores, probabilities=True)
    answers = {}
    for position, leaf, winner, own in zip(tree.leaves, leaves, indices, shares, strict=True):
        index = winner if leaf.label is None else leaf.label
        answers[position] = Answer(
            model.classes[index], index, (*own.tolist(),) if leaf.value else ()
        )
    return answers


def require_probabilities(model: Ensemble) -> None:
    """Raise the error that says why the model has no probabilities, if it has none."""
    if not model.classes:
        raise TreegenError("this model predicts a number, so it has no probabilities")
    if not model.has_probabilities:
        rules = zip(model.rule_ids[0].values(), model.trees[0].leaf_nodes, strict=True)
        first = next(rule_id for rule_id, leaf in rules if not leaf.value)
        raise TreegenError(
            f"rule {first} has no probabilities, as it was edited or its rows are not known; "
            "recount gives them from data"
        )


def column_test(model: Ensemble, condition: Condition) -> ColumnTest:
    feature = model.features[condition.feature]
    if isinstance(condition, Within):
        ranges = tuple((limit(feature, low), limit(feature, high)) for low, high in condition.spans)
        return ColumnTest(feature, condition.missing, ranges=ranges)
    labels = tuple(feature.categories[code] for code in sorted(condition.codes))
    return ColumnTest(feature, condition.missing, categories=labels, negated=condition.negated)


def limit(feature: Feature, threshold: float) -> Limit | None:
    """A threshold as a number, a datetime or a time of day. None if it is no bound."""
    if isinf(threshold):
        return None
    if not feature.in_seconds:
        return threshold
    moment = moment_at(threshold)
    return moment.time() if feature.kind == "time" else moment
