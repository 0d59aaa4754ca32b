"""Lowers a model to the plain tables of the batch code, and chooses the kernel for it."""

import math
from typing import Any

from treegen.ir.trees import CategorySplit, Ensemble, Leaf, NumberSplit, Tree
from treegen.runtime import shapes
from treegen.runtime.first_match import FirstMatch
from treegen.runtime.predictor import Predictor
from treegen.runtime.scorer import Scorer
from treegen.runtime.sieve import Sieve
from treegen.runtime.sweep import Sweep
from treegen.runtime.walk import Walk

# Entries in a sieve's tables. Past this they no longer fit in cache, and walking is faster.
_MOST_SIEVE_ENTRIES = 8_000_000


def predictor_for(model: Ensemble) -> Predictor:
    kernel: shapes.Kernel
    if model.is_list:
        trees: list[shapes.Tree] = [((), _leaf_values(model.trees[0]), model.trees[0].output)]
        kernel = FirstMatch(model)
    else:
        trees = lowered(model)
        kernel = kernel_for(trees)(trees)
    return Predictor(model, Scorer(kernel, trees, model.base))


def combination(model: Ensemble) -> dict[str, Any]:
    """`Predictor`'s arguments that say how the trees combine."""
    cutoff = model.cutoff if model.tie == "second" else math.nextafter(model.cutoff, math.inf)
    return {
        "classes": model.classes,
        "base": model.base,
        "divisor": model.divisor,
        "link": model.link,
        "cutoff": cutoff,
    }


def kernel_for(trees: list[shapes.Tree]) -> type[Sweep | Sieve | Walk]:
    leaves = sum(len(values) for _, values, _ in trees)
    if leaves <= 256 and sum(len(split[1]) for splits, _, _ in trees for split in splits) <= 512:
        return Sweep
    return Sieve if suits_sieve(trees, Sieve.group) else Walk


def suits_sieve(trees: list[shapes.Tree], group: int) -> bool:
    if len(trees) < 8 or any(len(values) > 64 for _, values, _ in trees):
        return False
    cuts = [{(split[0], cut) for split in splits for cut in split[1]} for splits, _, _ in trees]
    groups = [set().union(*cuts[i : i + group]) for i in range(0, len(trees), group)]
    masks = sum(map(len, groups)) * group
    bin_maps = len(set().union(*groups)) * len(groups)
    return 0 < masks + bin_maps <= _MOST_SIEVE_ENTRIES


def lowered(model: Ensemble) -> list[shapes.Tree]:
    """Every kind of split becomes the same thing: cuts, and a child for each interval."""
    dates = {i for i, feature in enumerate(model.features) if feature.in_seconds}
    return [_lowered_tree(tree, dates) for tree in model.trees]


def _lowered_tree(tree: Tree, dates: set[int]) -> shapes.Tree:
    nodes = tree.nodes
    inner = {i: node for i, node in enumerate(nodes) if not isinstance(node, Leaf)}
    new = {old: position for position, old in enumerate(inner)}
    new.update((old, ~number) for number, old in enumerate(tree.leaves))
    splits: list[shapes.Split] = []
    for split in inner.values():
        children = tuple([new[child] for child in split.children])
        missing = children[split.missing]
        if not isinstance(split, NumberSplit):
            cuts, branches = _code_intervals(split)
            children = tuple(children[branch] for branch in branches)
        else:
            cuts = split.thresholds
            if split.feature in dates:  # a time within the threshold's second is still below it
                cuts = tuple(math.nextafter(cut + 1, -math.inf) for cut in cuts)
            if len(cuts) != 1:
                children = tuple(children[i % 2] for i in range(len(cuts) + 1))
        splits.append((split.feature, cuts, children, missing))
    return splits, _leaf_values(tree), tree.output


def _leaf_values(tree: Tree) -> list[tuple[float, ...]]:
    withheld = (math.nan,) * max(1, *(len(leaf.value) for leaf in tree.leaf_nodes))
    return [leaf.value or withheld for leaf in tree.leaf_nodes]


def _code_intervals(split: CategorySplit) -> tuple[tuple[float, ...], list[int]]:
    """Cuts between the neighbouring codes that part ways, and each interval's branch."""
    branch_of = {code: branch for branch, group in enumerate(split.groups) for code in group}
    starts = sorted({*branch_of, *(code + 1 for code in branch_of)})
    starts = [code for code in starts if branch_of.get(code) != branch_of.get(code - 1)]
    branches = [split.other, *(branch_of.get(code, split.other) for code in starts)]
    return tuple(code - 0.5 for code in starts), branches
