"""Recording what the grower weighed at each node."""

from collections import defaultdict

import numpy as np

from treegen.ir.conditions import Among, Condition, Within
from treegen.ir.rules import walk
from treegen.ir.trace import Candidate, NodeTrace
from treegen.ir.trees import Leaf, Tree
from treegen.learners.arrays import BARRED, TIE, Bools, Floats, xlogx
from treegen.learners.trees.frontier import Frontier
from treegen.learners.trees.grown import GrownTree
from treegen.learners.trees.problem import Problem
from treegen.learners.trees.search import Search
from treegen.tables.training import Training


class Tracer:
    def __init__(self, problem: Problem, criterion: str, training: Training) -> None:
        self.problem, self.criterion, self.training = problem, criterion, training
        self.nodes: dict[int, NodeTrace] = {}  # by id, with no conditions or candidates yet
        self.levels: dict[int, tuple[Floats, int]] = {}
        self.subsets: dict[tuple[int, int], set[int]] = defaultdict(set)  # by node and feature

    def record(self, search: Search) -> None:
        """Keeps (feature, threshold, gain, information, score) x candidates x nodes."""
        self._describe_nodes(search.frontier)
        thresholds = np.full(search.gain.shape, np.inf)
        for ordering in range(len(search.orderings.feature)):
            thresholds[ordering] = search.numbers.thresholds(
                np.full(len(search.frontier.ids), ordering)
            )
        feature = np.broadcast_to(search.feature[:, None], thresholds.shape)
        information = np.zeros_like(thresholds)
        if self.problem.settings.method.multiway:
            information = self._information(search, thresholds)
        table = np.array([feature, thresholds, search.gain, information, search.score])
        self.levels.update((id_, (table, i)) for i, id_ in enumerate(search.frontier.ids.tolist()))
        for found in search.categories if not self.problem.settings.method.multiway else ():
            places = np.c_[search.frontier.ids[found.node], found.feature, found.code]
            for node, feature, code in places[found.branch == 0].tolist():
                self.subsets[node, feature].add(code)

    def _describe_nodes(self, frontier: Frontier) -> None:
        weight, value, risk = frontier.summary
        if not self.problem.classes:
            impurity = risk / weight
        elif self.criterion == "gini":
            impurity = 1 - (value * value).sum(axis=1)
        else:
            impurity = -xlogx(value).sum(axis=1)
        classes = len(self.training.classes)
        counts: Floats = np.zeros((len(weight), classes))
        if classes:
            places = frontier.node, self.training.target[frontier.rows]
            np.add.at(counts, places, 1 if frontier.weights is None else frontier.weights)
        for i, id_ in enumerate(frontier.ids.tolist()):
            by_class = tuple(counts[i].round(9).tolist())
            self.nodes[id_] = NodeTrace(
                (), float(weight[i]), by_class, self.criterion, float(impurity[i]), ()
            )

    def _cut(self, node: int, feature: int, threshold: float) -> Condition | None:
        if codes := self.subsets.get((node, feature)):
            missing = int(self.problem.categories[feature])
            return Among(feature, frozenset(codes - {missing}), False, missing in codes)
        return None if threshold == np.inf else Within(feature, ((-np.inf, threshold),), False)

    def _information(self, search: Search, thresholds: Floats) -> Floats:
        """The gain ratio's divisor. ID3 does not use it, but a student will want to compare."""
        if self.problem.settings.method.gain_ratio:
            return search.information
        frontier, orderings = search.frontier, search.orderings
        x = self.problem.values_at(orderings.feature[:, None], frontier.rows)
        below = x <= thresholds[: len(x), frontier.node]
        below |= np.isnan(x) & orderings.missing_first[:, None]
        left = np.add.reduceat(below * frontier.share, frontier.starts, axis=1)
        by_category = (f.information for f in search.categories if f.information is not None)
        return np.concatenate([-xlogx(left) - xlogx(1 - left), *by_category])

    def of(self, tree: Tree, grown: GrownTree, keep: Bools) -> list[NodeTrace]:
        ids = grown.reachable(keep).nonzero()[0].tolist()
        return [
            self._node(grown, ids[visit.position])._replace(conditions=tuple(visit.path.values()))
            for visit in walk(tree)
            if not isinstance(tree.nodes[visit.position], Leaf)
        ]

    def _node(self, grown: GrownTree, node: int) -> NodeTrace:
        described = self.nodes[grown.ids[node]]
        scale = 1 if self.problem.classes else described.impurity
        table, column = self.levels[grown.ids[node]]
        found = table[:, :, column].T.tolist()
        top = max(score for *_, score in found)
        candidates: dict[int, Candidate] = {}
        # A column with two orderings keeps its better one.
        for number, threshold, gain, information, score in sorted(found, key=lambda c: c[2]):
            if gain > BARRED / 4:
                feature, gain = int(number), max(gain, 0.0)
                chosen = bool(feature == grown.splits.feature[node])
                candidates[feature] = Candidate(
                    feature,
                    self._cut(grown.ids[node], feature, threshold),
                    float(gain * scale),
                    gain / information if information > TIE else None,
                    chosen,
                    tied=score >= top - TIE and not chosen,
                )
        in_order = tuple(candidates[feature] for feature in sorted(candidates))
        return described._replace(candidates=in_order)
