"""From a grown tree's arrays to the nodes of the IR."""

from collections.abc import Iterable, Iterator

import numpy as np

from treegen.ir.bulk import records, rows_of, uncollected
from treegen.ir.trees import CategorySplit, Leaf, Node, NumberSplit, Tree
from treegen.learners.arrays import Bools, Ints
from treegen.learners.trees.grown import CODE_BITS, GrownTree
from treegen.learners.trees.problem import Problem


@uncollected()
def to_tree(problem: Problem, grown: GrownTree, keep: Bools, leaf_nodes: Iterable[Leaf]) -> Tree:
    """`leaf_nodes` has one leaf for each of `grown.leaves(keep)`."""
    remains = grown.reachable(keep)
    position = remains.cumsum() - 1
    first_child = position.take(grown.first_child, mode="clip")  # a leaf's may be past the end
    by_category = np.isnan(grown.splits.threshold)
    leaves = np.flatnonzero(remains & ~keep)
    numbers = np.flatnonzero(remains & keep & ~by_category)
    categories = np.flatnonzero(remains & keep & by_category)
    nodes: list[Node] = [
        *leaf_nodes,
        *_number_splits(grown, numbers, first_child[numbers]),
        *_category_splits(problem, grown, categories, first_child[categories]),
    ]
    order = np.concatenate([leaves, numbers, categories]).argsort(kind="stable")
    return Tree(tuple(map(nodes.__getitem__, order.tolist())))


def _number_splits(grown: GrownTree, nodes: Ints, first_child: Ints) -> Iterator[NumberSplit]:
    splits = grown.splits
    thresholds: list[tuple[float, ...]] = list(zip(splits.threshold[nodes].tolist()))
    for present_or_missing in np.flatnonzero(splits.threshold[nodes] == np.inf):
        thresholds[present_or_missing] = ()
    children = zip(first_child.tolist(), (first_child + 1).tolist(), strict=True)
    feature, missing = splits.feature[nodes].tolist(), splits.missing[nodes].tolist()
    return records(NumberSplit, feature, thresholds, children, missing)


def _category_splits(
    problem: Problem, grown: GrownTree, nodes: Ints, first_child: Ints
) -> Iterator[CategorySplit]:
    splits = grown.splits
    codes, routes = (splits.keys % (1 << CODE_BITS)).tolist(), splits.key_branch.tolist()
    starts, ends = (splits.keys.searchsorted(n << CODE_BITS) for n in (nodes, nodes + 1))
    missing_code = problem.categories.tolist()
    fields = (splits.feature[nodes], first_child, splits.branches[nodes], splits.largest[nodes])
    for feature, first, branches, other, start, end in rows_of(np.c_[*fields, starts, ends]):
        missing = other
        if codes[end - 1] == missing_code[feature]:
            end -= 1
            missing = routes[end]
        groups: list[list[int]] = [[] for _ in range(branches)]
        for entry in range(start, end):
            groups[routes[entry]].append(codes[entry])
        groups[other] = []
        children = tuple(range(first, first + branches))
        yield CategorySplit(feature, tuple(map(frozenset, groups)), children, missing, other)
