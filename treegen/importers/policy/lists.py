"""Hand-written rules as an ordered list that answers every row."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from treegen.ir import limits
from treegen.ir.conditions import Condition, Within
from treegen.ir.errors import TreegenError
from treegen.ir.features import UNSEEN, Feature
from treegen.ir.rules import limit
from treegen.ir.trees import Leaf, Tree, ordered_list
from treegen.ir.validate import check_size
from treegen.rewrite.boxes import Space
from treegen.rewrite.reachability import first_rows


class WrittenRule(NamedTuple):
    id: int
    place: str  # in the file, for messages
    tests: tuple[Condition, ...]
    leaf: Leaf


def check_count(rules: int) -> None:
    check_size(rules, limits.MAX_DEPTH, "rules")


def as_list(features: Sequence[Feature], rules: Sequence[WrittenRule], remedy: str) -> Tree:
    """`remedy` says how to give every row an answer. Only the last rule may have no tests."""
    # The rows that fit no rule are those that would fire one more with no conditions.
    fired = first_rows(features, [*(rule.tests for rule in rules), ()], range(len(rules) + 1))
    if (gap := fired.get(len(rules))) is not None:
        raise TreegenError(f"no rule gives an answer for {example_of(features, gap)}; {remedy}")
    for rule in (rule for number, rule in enumerate(rules) if number not in fired):
        is_possible = first_rows(features, [rule.tests], [0])
        reason = "earlier rules take all its rows" if is_possible else "no row meets its conditions"
        logging.getLogger("treegen").warning(
            "%s: rule %d can never fire: %s", rule.place, rule.id, reason
        )
    # Every row fits some rule, so the last one takes whatever is left.
    tree = ordered_list([(rule.tests, rule.leaf) for rule in rules[:-1]], rules[-1].leaf)
    return replace(tree, ids=tuple(rule.id for rule in rules))


def example_of(features: Sequence[Feature], tests: Sequence[Condition]) -> str:
    """As in "a row where tenure is 17 and plan is missing"."""
    space = Space(features, tests)
    row = space.example(space.box(tests))
    cells = [f"{features[test.feature].name} is {_cell(features, test, row)}" for test in tests]
    return f"a row where {' and '.join(cells)}" if cells else "any row"


def _cell(features: Sequence[Feature], test: Condition, row: dict[int, float]) -> str:
    feature, value = features[test.feature], row[test.feature]
    if value != value:
        return "missing"
    if isinstance(test, Within):
        return str(limit(feature, value)).removesuffix(".0").removesuffix(" 00:00:00")
    return "a new category" if value == UNSEEN else repr(feature.categories[int(value)])
