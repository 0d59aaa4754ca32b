"""The figures in a leaf, worked out in the same way for trees and lists."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import repeat

import numpy as np

from treegen.ir.bulk import records, rows_of
from treegen.ir.trees import Ensemble, Leaf, Tree
from treegen.learners.arrays import Floats, Ints
from treegen.learners.weights import sample_weights
from treegen.rewrite.figures import with_leaves
from treegen.runtime.plan import predictor_for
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
        return with_leaves(tree, list(self.leaves(learned, self._first_matches(tree))))

    def _first_matches(self, tree: Tree) -> Ints:
        """For each row, the place in the list of the rule that it fires."""
        training = self.training
        base = (0.0,) * len(training.classes)
        model = Ensemble(training.features, (tree,), classes=training.classes, base=base)
        columns = dict(enumerate(training.columns))
        return predictor_for(model).leaves(columns, len(training.target))[:, 0].astype(np.intp)

    def _by_class(self, learned: Floats, leaf_of_row: Ints, weights: Floats | None) -> Floats:
        cell = leaf_of_row * learned.shape[1] + self.training.target
        return np.bincount(cell, weights, learned.size).reshape(learned.shape).astype(np.float64)
