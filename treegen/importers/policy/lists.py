"""Hand-written rules as an ordered list that answers every row."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from treegen.ir import limits
from treegen.ir.conditions import Condition, Within
from treegen.ir.errors import TreegenError
from treegen.ir.features import UNSEEN, Feature
from treegen.ir.rules import limit
from treegen.ir.trees import Leaf, Tree, ordered_list
from treegen.ir.validate import check_size
from treegen.rewrite.boxes import BoxIndex, SearchLimitError, Space, bits
from treegen.rewrite.reachability import first_rows

log = logging.getLogger("treegen")


class WrittenRule(NamedTuple):
    id: int
    line: int
    tests: tuple[Condition, ...]
    leaf: Leaf


def check_count(rules: int) -> None:
    check_size(rules, limits.MAX_DEPTH, "rules")


def as_list(features: Sequence[Feature], rules: Sequence[WrittenRule], remedy: str) -> Tree:
    """`remedy` says how to give every row an answer. Only the last rule may have no tests."""
    # The rows that fit no rule are those that would fire one more with no conditions.
    try:
        gaps = first_rows(features, [*(rule.tests for rule in rules), ()], [len(rules)])
    except SearchLimitError as error:
        raise TreegenError(f"{error}; {remedy}") from None
    for gap in gaps.values():
        moved = _moved_cut(features, rules, gap)
        advice = f"{moved}; if not, {remedy}" if moved else remedy
        raise TreegenError(f"no rule gives an answer for {example_of(features, gap)}; {advice}")
    _warn_of_dead_rules(features, rules)
    # Every row fits some rule, so the last one takes whatever is left.
    tree = ordered_list([(rule.tests, rule.leaf) for rule in rules[:-1]], rules[-1].leaf)
    return replace(tree, ids=tuple(rule.id for rule in rules))


def _warn_of_dead_rules(features: Sequence[Feature], rules: Sequence[WrittenRule]) -> None:
    try:
        fired = first_rows(features, [rule.tests for rule in rules], range(len(rules)))
    except SearchLimitError:
        log.info("The rules overlap in too many ways to check that each can fire")
        return
    for rule in (rule for number, rule in enumerate(rules) if number not in fired):
        is_possible = first_rows(features, [rule.tests], [0])
        reason = "earlier rules take all its rows" if is_possible else "no row meets its conditions"
        log.warning("line %d: rule %d can never fire: %s", rule.line, rule.id, reason)


def _moved_cut(
    features: Sequence[Feature], rules: Sequence[WrittenRule], gap: Sequence[Condition]
) -> str | None:
    """Advice for a gap between the copies of one cut, as when only some of them were moved.

    A deleted rule can leave the same gap, so the advice does not claim to know.
    """
    space = Space(features, chain(gap, *(rule.tests for rule in rules)))
    row, index = space.example(space.box(gap)), BoxIndex(space, (space.box(r.tests) for r in rules))
    failing = [[test for test in rule.tests if not test.holds(row[test.feature])] for rule in rules]
    for feature in (test.feature for test in gap if isinstance(test, Within)):
        own = {
            number: test
            for number, rule in enumerate(rules)
            for test in rule.tests
            if isinstance(test, Within) and test.feature == feature
        }
        # The rules that would take the row but for this column, and their limits nearest to it.
        near = [number for number, test in own.items() if failing[number] == [test]]
        cuts = [cut for number in near for cut in own[number].thresholds]
        low = max((cut for cut in cuts if cut < row[feature]), default=None)
        high = min((cut for cut in cuts if cut >= row[feature]), default=None)
        if low is None or high is None:
            continue
        # The copies of a cut meet across it. The same number in another branch is another cut.
        sharing = sum(1 << n for n, test in own.items() if {low, high} & set(test.thresholds))
        copies = [number for number in near if sharing >> number & 1]
        sharing -= sum(1 << number for number in copies)
        for number in copies:  # it grows as further copies are found
            across = {f: cells for f, cells in index.boxes[number].items() if f != feature}
            met = index.meeting(across, sharing)
            copies += bits(met)
            sharing ^= met
        spans = [span for number in copies for span in own[number].spans]
        if any(start == low for start, _ in spans) and any(end == high for _, end in spans):
            continue  # both are whole cuts, so a rule between them is lacking
        below, above = (
            ", ".join(str(rules[n].line) for n in sorted(copies) if cut in own[n].thresholds)
            for cut in (low, high)
        )
        return (
            f"it falls between a limit of {features[feature].name} in the rules on line {below} "
            f"and one in those on line {above}. If you moved that cut, move it in all these rules"
        )
    return None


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
