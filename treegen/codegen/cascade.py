"""A tree as if/elif/else steps: the shape shared by Python, JavaScript, C and SQL.

At each split the child with the most leaves is not nested: it continues the same chain as
further arms. So nesting is at most log2(leaves) however deep the tree is. Subtrees whose
leaves all give the same outcome collapse into one.
"""

from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

from treegen.ir.trees import CategorySplit, Leaf, Split, Tree


class Step(NamedTuple):
    """One line of a chain. A chain is "if", any number of "elif", "else", then "end".

    An arm with an `outcome` is complete. One without is followed by a chain one level deeper.
    An "else" always has an outcome. A tree with a single outcome is one "only" step.
    """

    kind: Literal["if", "elif", "else", "end", "only"]
    depth: int
    test: str | None = None
    outcome: str | None = None


def cascade(
    tree: Tree, outcomes: Mapping[int, str], test: Callable[[Split, int], str]
) -> list[Step]:
    """`outcomes` has the code for each leaf position; `test` gives the code for a branch."""
    settled, sizes = _collapse(tree, outcomes)
    if settled[0] is not None:
        return [Step("only", 0, None, settled[0])]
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
            split = tree.nodes[position]
            assert not isinstance(split, Leaf)
            # Among equals, the branch for unlisted or missing values: its test is the clumsiest.
            default = split.other if isinstance(split, CategorySplit) else split.missing
            position = max((split.children[default], *split.children), key=sizes.__getitem__)
            for branch, child in enumerate(split.children):
                outcome = settled[child]
                if child == position or (outcome is not None and outcome == settled[position]):
                    continue
                chain.append(Step("elif" if chain else "if", depth, test(split, branch), outcome))
                if outcome is None:
                    chain.append((child, depth + 1))
        chain += Step("else", depth, None, settled[position]), Step("end", depth)
        pending += reversed(chain)
    return steps


def _collapse(tree: Tree, outcomes: Mapping[int, str]) -> tuple[list[str | None], list[int]]:
    """For each node: its one outcome if it has only one, and its leaves after collapsing."""
    settled: list[str | None] = [None] * len(tree.nodes)
    sizes = [1] * len(tree.nodes)
    for position in reversed(range(len(tree.nodes))):
        node = tree.nodes[position]
        if isinstance(node, Leaf):
            settled[position] = outcomes[position]
            continue
        outcome, size = settled[node.children[0]], 0
        for child in node.children:
            size += sizes[child]
            if settled[child] != outcome:
                outcome = None
        if outcome is None:
            sizes[position] = size
        settled[position] = outcome
    return settled, sizes
