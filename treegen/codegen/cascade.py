"""A tree or a list as if/elif/else steps: the shape shared by every if/else language and SQL.

At each split the child with the most leaves is not nested: it continues the same chain as
further arms. So nesting is at most log2(leaves) however deep the tree is. An ordered list is one
flat chain, with an arm for each rule.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Literal, NamedTuple

from treegen.ir.conditions import Condition
from treegen.ir.trees import CategorySplit, Conjunction, Leaf, NumberSplit, Tree


class Step(NamedTuple):
    """One line of a chain. A chain is "if", any number of "elif", "else", then "end".

    An arm with an `outcome` is complete. One without is followed by a chain one level deeper.
    An "else" always has an outcome. A tree with a single outcome is one "only" step.
    """

    kind: Literal["if", "elif", "else", "end", "only"]
    depth: int
    tests: tuple[Condition, ...] = ()  # all must hold; only a list's arms have more than one
    outcome: Any = None
    node: int = 0  # the position of the node that the arm leads to
    parent: int = 0  # for "if" and "elif", the position of the node that makes the test


# From a tuple of all its fields. A forest has millions, and `Step(...)` takes twice as long.
_new_step: Callable[[tuple[Any, ...]], Step] = partial(tuple.__new__, Step)


def steps_of(tree: Tree, outcomes: Mapping[int, Any], *, collapse: bool = False) -> list[Step]:
    """`outcomes` has a value, other than None, for each leaf position.

    With `collapse`, a subtree whose leaves have equal outcomes becomes one arm, and so do the
    last rules of a list if they agree with its "otherwise".
    """
    settled, sizes = _settle(tree, outcomes, collapse)
    if settled[0] is not None:
        return [Step("only", 0, (), settled[0])]
    steps: list[Step] = []
    pending: list[Step | tuple[int, int]] = [(0, 0)]  # steps, and chains yet to be laid out
    while pending:
        item = pending.pop()
        if isinstance(item, Step):
            steps.append(item)
            continue
        position, depth = item
        chain: list[Step | tuple[int, int]] = []
        while settled[position] is None:
            parent, node = position, tree.nodes[position]
            if type(node) is NumberSplit and not collapse:  # the same as below, but much faster
                branch = 1 - node.missing
                child, position = node.children[branch], node.children[node.missing]
                if sizes[child] > sizes[position]:
                    branch, child, position = node.missing, position, child
                kind, outcome = "elif" if chain else "if", settled[child]
                tests: tuple[Condition, ...] = (node.condition(branch),)
                chain.append(_new_step((kind, depth, tests, outcome, child, parent)))
                if outcome is None:
                    chain.append((child, depth + 1))
                continue
            assert not isinstance(node, Leaf)
            if isinstance(node, Conjunction):
                position = node.children[1]
            else:
                # Among equals, the branch for unlisted or missing values: its test is the longest.
                default = node.other if isinstance(node, CategorySplit) else node.missing
                position = node.children[default]
                for child in node.children:
                    if sizes[child] > sizes[position]:
                        position = child
            for branch, child in enumerate(node.children):
                outcome = settled[child]
                if child == position:
                    continue
                if collapse and outcome is not None and outcome == settled[position]:
                    continue
                tests = node.tests if isinstance(node, Conjunction) else (node.condition(branch),)
                kind = "elif" if chain else "if"
                chain.append(_new_step((kind, depth, tests, outcome, child, parent)))
                if outcome is None:
                    chain.append((child, depth + 1))
        chain.append(_new_step(("else", depth, (), settled[position], position, 0)))
        chain.append(_new_step(("end", depth, (), None, 0, 0)))
        pending += reversed(chain)
    return steps


def _settle(tree: Tree, outcomes: Mapping[int, Any], collapse: bool) -> tuple[list[Any], list[int]]:
    """For each node: its outcome if it needs no test, and its number of arms."""
    settled: list[Any] = [None] * len(tree.nodes)
    sizes = [1] * len(tree.nodes)
    for position in reversed(range(len(tree.nodes))):
        node = tree.nodes[position]
        if isinstance(node, Leaf):
            settled[position] = outcomes[position]
            continue
        outcome, size = settled[node.children[0]] if collapse else None, 0
        for child in node.children:
            size += sizes[child]
            if settled[child] != outcome:
                outcome = None
        if outcome is None:
            sizes[position] = size
        settled[position] = outcome
    return settled, sizes
