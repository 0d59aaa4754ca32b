"""Sibling leaves with the same outcome, merged into one."""

from collections.abc import Hashable, Mapping, Sequence
from operator import mul

from treegen.ir.trees import CategorySplit, Leaf, Tree

Positions = tuple[int, ...]


def merged(tree: Tree, outcomes: Mapping[int, Hashable]) -> tuple[Tree, dict[int, Positions]]:
    """The smaller tree, and for each of its leaves the leaves of `tree` that it covers.

    Nodes keep their positions, so some are left that the root no longer leads to. `outcomes` is
    by position too.
    """
    nodes = list(tree.nodes)
    covers: dict[int, Positions] = {leaf: (leaf,) for leaf in tree.leaves}
    for position in reversed(range(len(nodes))):
        split = nodes[position]
        if isinstance(split, Leaf):
            continue
        alike: dict[Hashable, list[int]] = {}  # branches, by outcome
        for branch, child in enumerate(split.children):
            # A branch that leads to a split gets a key of its own.
            key = (outcomes[covers[child][0]],) if child in covers else branch
            alike.setdefault(key, []).append(branch)
        for branches in alike.values():
            if len(branches) > 1:
                children = [split.children[branch] for branch in branches]
                kept = position if len(alike) == 1 else children[0]
                leaves = [node for child in children if isinstance(node := nodes[child], Leaf)]
                # Any one of their values gives the outcome; a mean could round to another.
                nodes[kept] = pooled(leaves)._replace(value=leaves[0].value)
                covers[kept] = tuple(i for child in children for i in covers.pop(child))
        if 1 < len(alike) < len(split.children):
            assert isinstance(split, CategorySplit)
            nodes[position] = _regrouped(split, list(alike.values()))
    return Tree(tuple(nodes), tree.output), covers


def pooled(leaves: Sequence[Leaf]) -> Leaf:
    """One leaf for the rows of several. Its value is their mean, by rows where those are known."""
    supports = [leaf.support for leaf in leaves if leaf.support is not None]
    support = sum(supports) if len(supports) == len(leaves) else None
    value = leaves[0].value if all(leaf.value for leaf in leaves) else ()
    if value and any(leaf.value != value for leaf in leaves):
        weights = [n / support for n in supports] if support else [1 / len(leaves)] * len(leaves)
        columns = zip(*(leaf.value for leaf in leaves), strict=True)
        value = tuple(sum(map(mul, weights, column)) for column in columns)
    counts = tuple(map(sum, zip(*(leaf.counts for leaf in leaves), strict=False)))
    return Leaf(value, support, counts)


def _regrouped(split: CategorySplit, branches: list[list[int]]) -> CategorySplit:
    new = {branch: i for i, old in enumerate(branches) for branch in old}
    groups = tuple(
        frozenset[int]().union(*(split.groups[b] for b in old if split.other not in old))
        for old in branches
    )
    children = tuple(split.children[old[0]] for old in branches)
    return CategorySplit(split.feature, groups, children, new[split.missing], new[split.other])
