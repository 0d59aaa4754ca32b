"""One tree or list as a CASE expression."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import TypeAlias

from treegen.codegen.cascade import Step, steps_of
from treegen.codegen.sql.conditions import Conditions, all_of
from treegen.ir.rules import walk
from treegen.ir.trees import Leaf, Tree

# An expression. It is never split on line breaks, since a quoted name may have some. Its last line
# has no comment, so that more can follow it.
Lines: TypeAlias = list[str]


class Cases:
    """Writes the CASE for any outcome of one tree. Each test is spelled only once."""

    def __init__(
        self, tree: Tree, rule_ids: Mapping[int, int], conditions: Conditions, style: str
    ) -> None:
        self.tree = tree
        self.rule_ids = rule_ids
        self._conditions = conditions
        self._flat = style == "rules" or tree.is_list
        self._paths = {visit.position: visit.path for visit in walk(tree)}
        self._tests: dict[int, str] = {}  # by the position of the node that it leads to

    def case(self, outcomes: Mapping[int, str], *, comments: bool = False) -> Lines:
        """`outcomes` has the SQL for each leaf position. `comments` name each arm's rules."""
        dialect = self._conditions.dialect
        if self._flat and len(outcomes) > 1:
            steps = list(self._one_arm_per_rule(outcomes))
        else:
            steps = steps_of(self.tree, outcomes, collapse=True)
        tests = sum(len(step.tests) for step in steps)
        dialect.check_limit(tests, dialect.tests, "tests in one tree")
        remarks = self._comments(steps) if comments else [""] * len(steps)
        return self._lines(steps, remarks)

    def _one_arm_per_rule(self, outcomes: Mapping[int, str]) -> Iterator[Step]:
        for number, leaf in enumerate(self.tree.leaves):
            tests = tuple(self._paths[leaf].values())
            if tests:
                yield Step("elif" if number else "if", 0, tests, outcomes[leaf], leaf)
            else:
                yield Step("else", 0, (), outcomes[leaf], leaf)
        yield Step("end", 0)

    def _lines(self, steps: list[Step], comments: list[str]) -> Lines:
        """Chains nested too deeply for the engine join the one above, with AND."""
        nesting = self._conditions.dialect.nesting
        lines: Lines = []
        lifted: list[str] = []  # the tests that lead to the open chains which are too deep
        for step, comment in zip(steps, comments, strict=True):
            indent = "    " * min(step.depth, nesting - 1)
            if step.kind == "only":
                lines.append(step.outcome)
            elif step.kind == "end" and lifted:
                lifted.pop()
            elif step.kind == "end":
                lines.append(f"{indent}END")
            elif step.kind == "else" and not lifted:
                lines.append(f"{indent}  ELSE {step.outcome}{comment}")
            else:
                if step.kind == "if" and not lifted:
                    lines.append(f"{indent}CASE")
                tests = [*lifted, self._test(step)] if step.tests else lifted
                if step.outcome is None and step.depth + 1 >= nesting:
                    lifted = tests
                else:
                    outcome = "" if step.outcome is None else f" {step.outcome}"
                    lines.append(f"{indent}  WHEN {all_of(tests)} THEN{outcome}{comment}")
        return lines

    def _test(self, step: Step) -> str:
        if step.node not in self._tests:
            earlier = {} if self._flat else self._paths[step.parent]
            tests = []
            for test in step.tests:
                may_be_missing = test.feature not in earlier or earlier[test.feature].missing
                tests.append(self._conditions.test(test, may_be_missing))
            self._tests[step.node] = all_of(tests)
        return self._tests[step.node]

    def _comments(self, steps: list[Step]) -> list[str]:
        """An arm stands for several rules where they all give its outcome."""
        comments = []
        # For each open chain, the branches of its latest split that have no arm yet.
        branches: dict[int, dict[int, None]] = {}
        for step in steps:
            nodes = [step.node]
            if step.kind == "else" and not self._flat:
                nodes = list(branches[step.depth])
            elif step.tests and not self._flat:
                if step.node not in branches.get(step.depth, {}):
                    branches[step.depth] = dict.fromkeys(self._children(step.parent))
                del branches[step.depth][step.node]
            notes = ", ".join(note for test in step.tests for note in self._conditions.notes(test))
            if step.outcome is not None:
                rules = _rules(self.rule_ids[leaf] for leaf in self._leaves_under(nodes))
                notes = f"{rules} ({notes})" if notes else rules
            comments.append(notes and f"  -- {notes}")
        return comments

    def _children(self, position: int) -> tuple[int, ...]:
        node = self.tree.nodes[position]
        return () if isinstance(node, Leaf) else node.children

    def _leaves_under(self, positions: list[int]) -> Iterator[int]:
        pending = list(positions)
        while pending:
            position = pending.pop()
            pending += self._children(position)
            if position in self.rule_ids:
                yield position


def _rules(ids: Iterable[int]) -> str:
    """Such as "Rule 5" or "Rules 1, 2, 7-12"."""
    ordered, parts = sorted(ids), []
    for _, pairs in groupby(enumerate(ordered), lambda pair: pair[1] - pair[0]):
        run = [str(rule_id) for _, rule_id in pairs]
        parts += [f"{run[0]}-{run[-1]}"] if run[2:] else run
    return f"{'Rules' if ordered[1:] else 'Rule'} {', '.join(parts)}"
