"""A model's trees in the flat form that the kernels read."""

import math
from collections.abc import Sequence

from treegen.ir.conditions import Among
from treegen.ir.trees import CategorySplit, Conjunction, Ensemble, NumberSplit, Tree
from treegen.runtime.kernel import FlatSplit, FlatTree


def flatten(model: Ensemble) -> list[FlatTree]:
    """Every kind of split becomes the same thing: cuts, and a child for each interval."""
    in_seconds = {i for i, feature in enumerate(model.features) if feature.in_seconds}
    if model.is_list:
        return [_flat_list(model.trees[0], in_seconds)]
    return [_flat_tree(tree, in_seconds) for tree in model.trees]


def leaves_only(tree: Tree) -> FlatTree:
    """The flat form without its splits. Probabilities that are withheld are NaN."""
    withheld = (math.nan,) * max(1, *(len(leaf.value) for leaf in tree.leaf_nodes))
    return (), [leaf.value or withheld for leaf in tree.leaf_nodes], tree.output


def _flat_tree(tree: Tree, in_seconds: set[int]) -> FlatTree:
    nodes = enumerate(tree.nodes)
    inner = {i: node for i, node in nodes if isinstance(node, NumberSplit | CategorySplit)}
    flat_child = {position: number for number, position in enumerate(inner)}
    flat_child.update((position, ~number) for number, position in enumerate(tree.leaves))
    splits: list[FlatSplit] = []
    for split in inner.values():
        children = tuple([flat_child[child] for child in split.children])
        missing = children[split.missing]
        if isinstance(split, CategorySplit):
            cuts, branches = _code_intervals(split)
            children = tuple(children[branch] for branch in branches)
        else:
            cuts = split.thresholds
            if split.feature in in_seconds:
                cuts = _ends_of_seconds(cuts)
            if len(cuts) != 1:
                children = tuple(children[i % 2] for i in range(len(cuts) + 1))
        splits.append((split.feature, cuts, children, missing))
    _, values, output = leaves_only(tree)
    return splits, values, output


def _flat_list(tree: Tree, in_seconds: set[int]) -> FlatTree:
    """A split for each test. A rule's splits share a child, which only `Traversal` allows."""
    rules = [node.tests for node in tree.nodes if isinstance(node, Conjunction)]
    splits: list[FlatSplit] = []
    for number, tests in enumerate(rules):
        failed = len(splits) + len(tests) if number + 1 < len(rules) else ~len(rules)
        for test in tests:
            passed = ~number if test is tests[-1] else len(splits) + 1
            if isinstance(test, Among):
                cuts = tuple(sorted({code + side for code in test.codes for side in (-0.5, 0.5)}))
                samples = [cut - 0.5 for cut in cuts]
            else:
                samples = list(test.thresholds)
                cuts = _ends_of_seconds(samples) if test.feature in in_seconds else test.thresholds
            *children, missing = (
                passed if test.holds(x) else failed for x in (*samples, math.inf, math.nan)
            )
            splits.append((test.feature, cuts, children, missing))
    _, values, output = leaves_only(tree)
    return splits, values, output


def _ends_of_seconds(thresholds: Sequence[float]) -> tuple[float, ...]:
    """All of a threshold's second is below it."""
    return tuple(math.nextafter(threshold + 1, -math.inf) for threshold in thresholds)


def _code_intervals(split: CategorySplit) -> tuple[tuple[float, ...], list[int]]:
    """Cuts between the neighbouring codes that part ways, and each interval's branch."""
    branch_of = {code: branch for branch, group in enumerate(split.groups) for code in group}
    starts = sorted({*branch_of, *(code + 1 for code in branch_of)})
    starts = [code for code in starts if branch_of.get(code) != branch_of.get(code - 1)]
    branches = [split.other, *(branch_of.get(code, split.other) for code in starts)]
    return tuple(code - 0.5 for code in starts), branches
