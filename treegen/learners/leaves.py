"""The figures in a leaf, worked out in the same way for trees and lists."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import repeat

import numpy as np

from treegen.ir.bulk import records, rows_of
from treegen.ir.conditions import Condition, Within
from treegen.ir.trees import Conjunction, Leaf, Tree
from treegen.learners.arrays import Bools, Floats, Ints
from treegen.learners.weights import sample_weights
from treegen.tables.training import Training


@dataclass(frozen=True)
class LeafMaker:
    training: Training
    class_factors: Floats | None  # the weight of each class, if any were given
    weighted_probabilities: bool  # scikit-learn's convention: class weights move the probabilities

    def leaves(self, learned: Floats, leaf_of_row: Ints) -> Iterator[Leaf]:
        """`learned` is leaves x class shares, or leaves x 1 mean, as weighted for learning.

        Supports and counts are whole training rows. Class weights choose the label, and are
        taken out of the probabilities, which are then the rates that the rows really have.
        """
        support = np.bincount(leaf_of_row, minlength=len(learned)).astype(np.float64).tolist()
        if not self.training.classes:
            return records(Leaf, rows_of(learned), support)
        counts = self._by_class(learned, leaf_of_row, None)
        if self.class_factors is None or self.weighted_probabilities:
            return records(Leaf, rows_of(learned), support, rows_of(counts))
        rates = self._by_class(learned, leaf_of_row, sample_weights(self.training))
        # C4.5 can make a leaf from fractions of rows, which no whole row reaches.
        is_empty = ~rates.any(axis=1)
        rates[is_empty] = learned[is_empty] / np.where(self.class_factors, self.class_factors, 1)
        rates /= rates.sum(axis=1, keepdims=True)
        winners = zip(learned.argmax(axis=1).tolist(), rates.argmax(axis=1).tolist(), strict=True)
        labels = [None if label == likeliest else label for label, likeliest in winners]
        return records(Leaf, rows_of(rates), support, rows_of(counts), repeat(None), labels)

    def for_list(self, tree: Tree) -> Tree:
        """The same list, whose leaves held only the learned class shares, with all figures."""
        learned = np.array([leaf.value for leaf in tree.leaf_nodes])
        leaves = self.leaves(learned, _first_matches(tree, self.training))
        nodes = list(tree.nodes)
        for position, leaf in zip(tree.leaves, leaves, strict=True):
            nodes[position] = leaf
        return replace(tree, nodes=tuple(nodes))

    def _by_class(self, learned: Floats, leaf_of_row: Ints, weights: Floats | None) -> Floats:
        cell = leaf_of_row * learned.shape[1] + self.training.target
        return np.bincount(cell, weights, learned.size).reshape(learned.shape).astype(np.float64)


def _first_matches(tree: Tree, training: Training) -> Ints:
    """For each row, the place in the list of the rule that it fires."""
    rules = [node for node in tree.nodes if isinstance(node, Conjunction)]
    place = np.full(len(training.target), len(rules))
    left = np.arange(len(place))
    for number, rule in enumerate(rules):
        passes = np.ones(len(left), bool)
        for test in rule.tests:
            passes &= _passes(test, training.columns[test.feature][left])
        place[left[passes]] = number
        left = left[~passes]
    return place


def _passes(test: Condition, values: Floats) -> Bools:
    if isinstance(test, Within):
        passes = np.zeros(len(values), bool)
        for low, high in test.spans:
            passes |= ((low < values) | (low == -np.inf)) & (values <= high)
    else:
        passes = np.isin(values, list(test.codes)) != test.negated
    return np.where(np.isnan(values), test.missing, passes)
