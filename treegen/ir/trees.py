"""Trees, ordered lists, and the ensemble that holds them: the intermediate representation."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from math import inf
from typing import Any, Literal, NamedTuple, TypeAlias

from treegen.ir.conditions import Among, Condition, Within
from treegen.ir.features import Feature, Label, Spelling
from treegen.ir.output import OutputStage, PlainOutput


# Nodes are named tuples because a forest has millions: they are the cheapest frozen record.
class Leaf(NamedTuple):
    # Added to the scores, from `Tree.output` on. Empty if the rule has a `label` and its
    # probabilities are withheld, as they are after an edit.
    value: tuple[float, ...]
    support: float | None = None  # rows that end here, if known
    counts: tuple[float, ...] = ()  # those rows by class, if known
    weight: float | None = None  # with no support: its part in training, in the source's own unit
    # In a single tree or list, the position of a class that is predicted whatever `value` says.
    # Class weights, `decide` and a person's edit change labels and leave the probabilities true.
    label: int | None = None


class NumberSplit(NamedTuple):
    """Two branches: `x <= thresholds[0]` takes the first, and each threshold passed switches.

    There is nearly always one threshold. None at all separates present from missing values;
    more carve out a band, such as the zero or -999 that a source library treats as missing.
    """

    feature: int
    thresholds: tuple[float, ...]
    children: tuple[int, ...]
    missing: int  # the branch that a missing value takes

    def branch(self, x: float) -> int:
        return self.missing if x != x else bisect_left(self.thresholds, x) % 2

    def condition(self, branch: int) -> Within:
        """The values that take this branch."""
        if len(self.thresholds) == 1:  # nearly always, and much faster than the general case
            span = (self.thresholds[0], inf) if branch else (-inf, self.thresholds[0])
            return tuple.__new__(Within, (self.feature, (span,), self.missing == branch))
        spans = tuple(pairwise((-inf, *self.thresholds, inf)))
        return Within(self.feature, spans[branch::2], self.missing == branch)


class CategorySplit(NamedTuple):
    """Two or more branches, each with a group of category codes.

    Branch `other` takes every value in no group, unseen ones included; its own group is empty.
    """

    feature: int
    groups: tuple[frozenset[int], ...]
    children: tuple[int, ...]
    missing: int
    other: int

    def branch(self, x: float) -> int:
        if x != x:
            return self.missing
        return next((i for i, group in enumerate(self.groups) if x in group), self.other)

    def condition(self, branch: int) -> Among:
        """The values that take this branch."""
        is_other = branch == self.other
        codes = frozenset[int]().union(*self.groups) if is_other else self.groups[branch]
        return Among(self.feature, codes, is_other, self.missing == branch)


class Conjunction(NamedTuple):
    """One rule of an ordered list.

    A row that passes every test takes the first child, which is the rule's leaf. Any other row
    takes the second, which is the next rule or the leaf of the closing "otherwise".
    """

    tests: tuple[Condition, ...]  # at least one, and at most one per feature
    children: tuple[int, ...]


Split: TypeAlias = NumberSplit | CategorySplit  # a node that tests one feature
Node: TypeAlias = Leaf | Split | Conjunction


class Tally(NamedTuple):
    """The rows of some table that fire one rule. Every figure is worked out from these."""

    rows: float
    counts: tuple[float, ...] = ()  # by class
    mean: float | None = None  # of the target, if it is a number
    variance: float | None = None  # about that mean, divided by `rows`


@dataclass(frozen=True)
class Tree:
    """Nodes in any order that puts the root first and each child after its parent.

    An ordered list is a tree whose inner nodes are all conjunctions; make one with `ordered_list`.
    `ids`, `comments` and `held_out` are empty, or have one entry for each of `leaves`. They, and
    lists, belong only to a model with one tree.
    """

    nodes: tuple[Node, ...]
    output: int = 0  # the first score that its leaves add to
    ids: tuple[int, ...] = ()  # rule ids that a person chose or that must survive an edit
    comments: tuple[str, ...] = ()  # what a person wrote beside each rule
    held_out: tuple[Tally, ...] = ()  # rows that the model did not learn from

    @property
    def is_list(self) -> bool:
        return isinstance(self.nodes[0], Conjunction)

    @cached_property
    def leaves(self) -> tuple[int, ...]:
        """Positions of the leaves from left to right, which is the order of their rules."""
        found, pending = [], [0]
        while pending:
            index = pending.pop()
            node = self.nodes[index]
            if isinstance(node, Leaf):
                found.append(index)
            else:
                pending += node.children[::-1]
        return tuple(found)

    @cached_property
    def leaf_nodes(self) -> tuple[Leaf, ...]:
        """The leaves themselves, in the order of `leaves`."""
        return tuple([node for i in self.leaves if isinstance(node := self.nodes[i], Leaf)])

    @cached_property
    def depth(self) -> int:
        depths = [0] * len(self.nodes)
        for depth, node in zip(depths, self.nodes, strict=True):
            if not isinstance(node, Leaf):
                for child in node.children:
                    depths[child] = depth + 1
        return max(depths)


def ordered_list(rules: Sequence[tuple[Sequence[Condition], Leaf]], otherwise: Leaf) -> Tree:
    """IF ... ELSE IF ... OTHERWISE: the first rule whose conditions all hold gives the answer."""
    nodes: list[Node] = []
    for tests, leaf in rules:
        nodes += Conjunction(tuple(tests), (len(nodes) + 1, len(nodes) + 2)), leaf
    return Tree((*nodes, otherwise))


@dataclass(frozen=True)
class Provenance:
    """How a model and its figures were made. It shapes what is printed, never a prediction."""

    # What the leaves' support and counts describe: the training rows, rows given to `recount`,
    # or, after `distill`, the answers of the model that this one imitates.
    figures: Literal["training", "recounted", "imitation"] = "training"
    positive: int | None = None  # the class whose rate every rule shows
    class_weights: tuple[float, ...] = ()  # one per class, if they chose the splits and labels
    decided_by: Literal["", "threshold", "top", "min_precision", "costs"] = ""
    decided_at: tuple[float, ...] = ()  # that option's value; for costs, that of missing each class
    fidelity: float | None = None  # agreement (R² for a number) with the imitated model, held out
    sample_rows: int | None = None  # if only a sample of the counted rows chose the splits
    comment: str = ""  # what a person wrote above the rules


@dataclass(frozen=True)
class Ensemble:
    """Trees and how they combine. A single tree or list is an ensemble of one.

    scores = base + each tree's leaf, added in order. `output` makes the prediction from them.
    """

    features: tuple[Feature, ...]
    trees: tuple[Tree, ...]
    target: str = "prediction"
    classes: tuple[Label, ...] = ()
    base: tuple[float, ...] = (0.0,)
    output: OutputStage = OutputStage()
    source: str = ""  # what made it, for headers: "CART", "XGBoost XGBClassifier"
    target_spelling: Spelling = Spelling()
    provenance: Provenance = Provenance()

    @property
    def is_list(self) -> bool:
        return self.trees[0].is_list

    @cached_property
    def has_probabilities(self) -> bool:
        """False for a number, and while any rule's probabilities are withheld."""
        return bool(self.classes) and all(leaf.value for leaf in self.trees[0].leaf_nodes)

    @cached_property
    def used_features(self) -> tuple[int, ...]:
        """Positions of the features that some node tests. Prediction needs no others."""
        used: set[int] = set()
        for tree in self.trees:
            for node in tree.nodes:
                if isinstance(node, Conjunction):
                    used.update(test.feature for test in node.tests)
                elif not isinstance(node, Leaf):
                    used.add(node.feature)
        return tuple(sorted(used))

    @property
    def inputs(self) -> list[Feature]:
        """The features at `used_features`."""
        return [self.features[position] for position in self.used_features]

    @property
    def rule_count(self) -> int:
        return sum(len(tree.leaves) for tree in self.trees)

    @cached_property
    def rule_ids(self) -> tuple[dict[int, int], ...]:
        """For each tree, leaf position -> rule id, in the order of the rules.

        Ids count from 1 across the whole model, unless a single tree has `ids` of its own.
        """
        found, first = [], 1
        for tree in self.trees:
            ids = tree.ids or range(first, first + len(tree.leaves))
            found.append(dict(zip(tree.leaves, ids, strict=True)))
            first += len(tree.leaves)
        return tuple(found)

    def __setstate__(self, fields: dict[str, Any]) -> None:
        """A model that was pickled with format 1 has the four fields of a plain output."""
        if "link" in fields:
            plain = PlainOutput(*(fields.pop(name) for name in PlainOutput._fields))
            fields["output"] = plain.stage(len(fields["base"]), len(fields["classes"]))
        vars(self).update(fields)


def thresholds_of(model: Ensemble) -> defaultdict[int, set[float]]:
    """Every threshold in the model, by the position of its feature."""
    thresholds = defaultdict[int, set[float]](set)
    for tree in model.trees:
        for node in tree.nodes:
            if isinstance(node, NumberSplit):
                thresholds[node.feature].update(node.thresholds)
            elif isinstance(node, Conjunction):
                for test in node.tests:
                    if isinstance(test, Within):
                        thresholds[test.feature].update(test.thresholds)
    return thresholds
