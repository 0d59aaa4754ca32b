"""From masks on bins to the conditions of the IR."""

from math import inf

import numpy as np

from treegen.ir.conditions import Among, Condition, Within
from treegen.ir.features import Feature
from treegen.ir.trees import Leaf, Tree, ordered_list
from treegen.learners.arrays import Bools, Floats
from treegen.learners.lists.search import RuleList
from treegen.learners.thresholds import between_whole_numbers, round_time, short_decimal
from treegen.runtime.first_match import passes
from treegen.tables.training import Training


def to_list(training: Training, found: RuleList) -> Tree:
    """Every training row fires the rule that it fired in the search."""
    columns, rules = found.problem.columns, []
    for place, rule in enumerate(found.rules[:-1]):
        rows = np.flatnonzero(found.fired >= place)
        passing = {c: columns.passes(c, mask, rows) for c, mask in rule.masks.items()}
        tests: list[Condition] = []
        # The condition that lets fewest rows through comes first: it says most.
        for column in sorted(passing, key=lambda column: passing[column].sum()):
            position, mask = columns.positions[column], rule.masks[column]
            feature, values = training.features[position], training.columns[position][rows]
            if feature.ordered:
                others = [own for other, own in passing.items() if other != column]
                decided = values[np.logical_and.reduce([values == values, *others])]
                tests.append(_range(position, feature, mask, columns.tops[column], decided))
            else:
                tests.append(_categories(position, mask))
            passing[column] = passes(tests[-1], values)
        rules.append(tests)
    classes = len(training.classes)
    cells = found.fired * classes + training.target
    counts = np.bincount(cells, found.problem.weights, len(found.rules) * classes)
    *leaves, otherwise = (_leaf(own) for own in counts.astype(float).reshape(-1, classes))
    return ordered_list(list(zip(rules, leaves, strict=True)), otherwise)


def _leaf(counts: Floats) -> Leaf:
    return Leaf(tuple((counts / counts.sum()).tolist()))


def _categories(position: int, mask: Bools) -> Among:
    """A new category goes with most of the known ones."""
    negated = bool(2 * mask.sum() > len(mask))
    codes = np.flatnonzero(mask[:-1] != negated).tolist()
    return Among(position, frozenset(codes), negated, bool(mask[-1]))


def _range(position: int, feature: Feature, mask: Bools, tops: Floats, decided: Floats) -> Within:
    """`decided` holds the values of the rows for which this condition decides the rule."""

    def limit(top: float, otherwise: float) -> float:
        """A round number midway between the nearest values on both sides, if there are any."""
        below, above = decided[decided <= top], decided[decided > top]
        if not len(below) or not len(above):
            return otherwise
        rounded = round_time if feature.in_seconds else short_decimal
        cut = rounded(below.max(keepdims=True), above.min(keepdims=True))
        return float((between_whole_numbers(cut) if feature.whole else cut)[0])

    bins = np.flatnonzero(mask[: len(tops)])
    if not len(bins) or not mask[np.minimum(tops.searchsorted(decided), len(tops) - 1)].any():
        return Within(position, (), bool(mask[-1]))
    low = limit(tops[bins[0] - 1], -inf) if bins[0] else -inf
    return Within(position, ((low, limit(tops[bins[-1]], inf)),), bool(mask[-1]))
