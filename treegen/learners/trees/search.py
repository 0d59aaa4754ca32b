"""Choosing each open node's split from the best of every column."""

from functools import partial

import numpy as np

from treegen.learners.arrays import BARRED, TIE, Floats, Ints, runs
from treegen.learners.trees.category_splits import search_categories
from treegen.learners.trees.criteria import Criterion
from treegen.learners.trees.grown import CODE_BITS, Splits
from treegen.learners.trees.number_splits import C45NumberSearch, NumberSearch
from treegen.learners.trees.presort import Orderings, chunks
from treegen.learners.trees.problem import MOST_CLASS_SUMS, Problem

_DECAY = 0.7  # an ancestor's gain counts this much less for each level between


class Search:
    """The scores of one level, as candidates x nodes.

    A candidate is an ordering of a number column, or a category column.
    """

    def __init__(self, problem: Problem, criterion: Criterion, orderings: Orderings) -> None:
        self.frontier, self.orderings = criterion.frontier, orderings
        by_ratio = problem.settings.method.gain_ratio
        self.numbers = (C45NumberSearch if by_ratio else NumberSearch)(
            problem, criterion, orderings
        )
        by_number = list(problem.map(self.numbers.scores, orderings.batches()))
        columns = problem.category_columns
        nodes, cases = len(self.frontier.sizes), len(self.frontier.rows)
        most = MOST_CLASS_SUMS // max(problem.tally_size(nodes, cases), 1)
        parts = chunks(len(columns), cases, most)
        self.categories = list(problem.map(partial(search_categories, problem, criterion), parts))
        scores = [*by_number, *(found[:2] for found in self.categories)]

        self.feature = np.concatenate([orderings.feature, columns])
        self.gain = self.score = np.concatenate([gain for gain, _ in scores])
        if by_ratio:
            self.information = np.concatenate([info for _, info in scores if info is not None])
            self.score = _gain_ratio(self.gain, self.information)

        self.top = self.score.max(axis=0)
        self.ancestor_gain = None
        if not problem.settings.method.multiway:
            self.ancestor_gain = (np.maximum(self.gain, 0) / np.maximum(self.top, TIE)).T
            if self.frontier.ancestor_gain is not None:
                self.ancestor_gain += _DECAY * self.frontier.ancestor_gain

    def best(self) -> Splits:
        """Each node's best split. `Children` fills in `largest`.

        Ties go to the first column. But in a small node many columns tie by chance, so CART
        first prefers the one that did best higher up, where there were more rows to judge by.
        """
        tied = self.score >= self.top - TIE
        if self.frontier.ancestor_gain is not None:
            history = (self.frontier.ancestor_gain.T + 1) * tied
            tied = history >= history.max(axis=0) - 1e-4
        in_order = self.feature.argsort(kind="stable")
        winner = in_order[tied[in_order].argmax(axis=0)]
        splits = self.top > -1e-6
        feature = self.feature[winner]
        by_number = splits & (winner < len(self.orderings.feature))
        branches, missing = 2 * by_number, np.zeros_like(winner)
        threshold = np.where(splits, np.nan, np.inf)
        if by_number.any():
            ordering = winner * by_number
            threshold[by_number] = self.numbers.thresholds(ordering)[by_number]
            missing_last = ~self.orderings.missing_first[ordering] | (threshold == np.inf)
            missing[by_number] = missing_last[by_number]
        keys, key_branch = self._category_table(np.where(splits, feature, -1))
        if len(keys):
            starts = runs(keys >> CODE_BITS)[0]
            branches[keys[starts] >> CODE_BITS] = np.maximum.reduceat(key_branch, starts) + 1
        largest = np.zeros_like(winner)
        return Splits(branches, feature, threshold, missing, largest, keys, key_branch)

    def _category_table(self, chosen_feature: Ints) -> tuple[Ints, Ints]:
        keys, branches = [np.empty(0, np.intp)], [np.empty(0, np.intp)]
        for found in self.categories:
            chosen = (found.feature == chosen_feature[found.node]).nonzero()[0]
            keys.append((found.node[chosen] << CODE_BITS) + found.code[chosen])
            branches.append(found.branch[chosen])
        all_keys = np.concatenate(keys)
        order = all_keys.argsort(kind="stable")
        return all_keys[order], np.concatenate(branches)[order]


def _gain_ratio(gain: Floats, information: Floats) -> Floats:
    """C4.5 compares ratios only among the candidates with at least average gain.

    Otherwise a split that cuts off next to nothing would win by its tiny divisor.
    """
    allowed = gain > BARRED / 2
    average = (gain * allowed).sum(axis=0) / np.maximum(allowed.sum(axis=0), 1)
    competes = (gain > 1e-6) & (gain >= average - 1e-3)
    return np.where(competes, gain / np.maximum(information, TIE), BARRED)
