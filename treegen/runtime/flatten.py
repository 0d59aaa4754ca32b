"""A model's trees in the flat form that the kernels read."""

import math

from treegen.ir.trees import CategorySplit, Ensemble, NumberSplit, Tree
from treegen.runtime.kernel import FlatSplit, FlatTree


def flatten(model: Ensemble) -> list[FlatTree]:
    """Every kind of split becomes the same thing: cuts, and a child for each interval."""
    in_seconds = {i for i, feature in enumerate(model.features) if feature.in_seconds}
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
            if split.feature in in_seconds:  # all of a threshold's second is below it
                cuts = tuple(math.nextafter(cut + 1, -math.inf) for cut in cuts)
            if len(cuts) != 1:
                children = tuple(children[i % 2] for i in range(len(cuts) + 1))
        splits.append((split.feature, cuts, children, missing))
    _, values, output = leaves_only(tree)
    return splits, values, output


def _code_intervals(split: CategorySplit) -> tuple[tuple[float, ...], list[int]]:
    """Cuts between the neighbouring codes that part ways, and each interval's branch."""
    branch_of = {code: branch for branch, group in enumerate(split.groups) for code in group}
    starts = sorted({*branch_of, *(code + 1 for code in branch_of)})
    starts = [code for code in starts if branch_of.get(code) != branch_of.get(code - 1)]
    branches = [split.other, *(branch_of.get(code, split.other) for code in starts)]
    return tuple(code - 0.5 for code in starts), branches
