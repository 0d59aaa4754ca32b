"""One tree as a CASE expression."""

from collections.abc import Mapping
from typing import TypeAlias

from treegen.codegen.cascade import Step, cascade
from treegen.codegen.sql.conditions import Conditions, all_of
from treegen.codegen.sql.dialects import check_limit
from treegen.ir.rules import walk
from treegen.ir.trees import Leaf, Split, Tree

# An expression. It is never split on line breaks, since a quoted name may have some.
Lines: TypeAlias = list[str]


class Cases:
    """Writes the CASE for any outcome of one tree. Each test is spelled only once."""

    def __init__(self, tree: Tree, conditions: Conditions, style: str) -> None:
        self.tree = tree
        self._conditions = conditions
        self._style = style
        self._tests: dict[int, str] = {}  # by the position of the node that it leads to
        self._paths = {visit.position: visit.path for visit in walk(tree)}
        self._parents = {
            node.children[0]: position
            for position, node in enumerate(tree.nodes)
            if not isinstance(node, Leaf)
        }

    def case(self, outcomes: Mapping[int, str]) -> Lines:
        """`outcomes` has the SQL for each leaf position."""
        dialect = self._conditions.dialect
        if self._style == "rules" and len(outcomes) > 1:
            lines = [
                "CASE",
                *(self._rule(leaf, outcomes[leaf]) for leaf in self.tree.leaves),
                "END",
            ]
        else:
            lines = _nested(cascade(self.tree, outcomes, self._test), dialect.nesting)
        if len(lines) > dialect.arms:
            arms = sum(line.lstrip().startswith("WHEN") for line in lines)
            check_limit(dialect, arms, dialect.arms, "WHEN arms for one tree")
        return lines

    def _rule(self, leaf: int, outcome: str) -> str:
        tests = [self._conditions.test(condition) for condition in self._paths[leaf].values()]
        return f"  WHEN {all_of(tests)} THEN {outcome}"

    def _test(self, split: Split, branch: int) -> str:
        child = split.children[branch]
        if child not in self._tests:
            earlier = self._paths[self._parents[split.children[0]]].get(split.feature)
            gaps = earlier is None or earlier.missing
            self._tests[child] = self._conditions.test(split.condition(branch), gaps)
        return self._tests[child]


def _nested(steps: list[Step], nesting: int) -> Lines:
    """Chains deeper than `nesting` join the one above, each arm with AND and their own test."""
    lines: Lines = []
    flattened: list[str] = []  # the tests that lead to the open chains which are too deep
    for kind, depth, test, outcome in steps:
        indent = "    " * min(depth, nesting - 1)
        if kind == "only":
            lines.append(str(outcome))
        elif kind == "end" and flattened:
            flattened.pop()
        elif kind == "end":
            lines.append(f"{indent}END")
        elif kind == "else" and not flattened:
            lines.append(f"{indent}  ELSE {outcome}")
        else:
            if kind == "if" and not flattened:
                lines.append(f"{indent}CASE")
            tests = [*flattened, test] if test else flattened
            if outcome is None and depth + 1 >= nesting:
                flattened = tests
            else:
                lines.append(f"{indent}  WHEN {all_of(tests)} THEN {outcome or ''}".rstrip())
    return lines
