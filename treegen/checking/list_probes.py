"""Probes for an ordered list, where a rule is reached only if every earlier one fails.

Finding such a row is a satisfiability problem. The search backtracks as DPLL does, guided by
counterexamples: guess a row, and if a rule that must fail matches it, try each way in which that
rule can fail.
"""

from collections.abc import Hashable, Iterator, Sequence
from functools import cache
from itertools import islice
from random import Random

from treegen.checking.edges import Edges, Region, bits
from treegen.ir.trees import Conjunction, Tree

_MOST_STEPS = 300  # of a search for a row on an edge
_MOST_STEPS_TO_FIRE = 20_000  # of a search for any row that fires a rule
_MOST_RIVALS = 8  # the later rules that are tried as the one that answers in a rule's place
_MOST_COMPARED = 16  # matching rules, among which the one with fewest ways to fail is chosen


class ListProbes:
    """A set of rules is a bit mask: bit `i` stands for the rule at place `i` in the list."""

    def __init__(self, tree: Tree, edges: Edges, views: Sequence[Sequence[Hashable]]) -> None:
        """Each view gives what code may show of every rule: its label, or more."""
        self.edges, self.random = edges, Random(0)
        self.tests = [*(node.tests for node in tree.nodes if isinstance(node, Conjunction)), ()]
        self.rules = [{test.feature: edges.mask(test) for test in tests} for tests in self.tests]
        self.unreachable = 0  # the rules that are proved never to fire
        self.views = [(view, _alike(view)) for view in views]
        self._accepting = cache(self._rules_accepting)

    def regions(self) -> Iterator[Region]:
        """Rows that fire each rule, and that try each test while the rule's other tests pass."""
        for place, rule in enumerate(self.rules):
            earlier = (1 << place) - 1
            row, finished = self._search(rule, earlier, _MOST_STEPS_TO_FIRE)
            if row is not None:
                yield row
            elif finished:
                self.unreachable += 1
            for test in self.tests[place]:
                for trial in self.edges.trials([test], -1):
                    for side in (trial & rule[test.feature], trial & ~rule[test.feature]):
                        if side and (
                            row := self._distinguishing({**rule, test.feature: side}, place)
                        ):
                            yield row

    def _distinguishing(self, region: Region, place: int) -> Region | None:
        """A row that reaches the rule and, if possible, gets another answer without it."""
        earlier, later = (1 << place) - 1, -2 << place & (1 << len(self.rules)) - 1
        fallback, _ = self._search(region, earlier, _MOST_STEPS)
        if fallback is None:
            return None
        for view, alike in self.views:
            same = alike[view[place]]
            rivals = (bit.bit_length() - 1 for bit in bits(later & ~same))
            overlaps = ((rival, _overlap(region, self.rules[rival])) for rival in rivals)
            for rival, both in islice((x for x in overlaps if x[1]), _MOST_RIVALS):
                between = same & later & (1 << rival) - 1
                if row := self._search(both, earlier | between, _MOST_STEPS)[0]:
                    return row
        return fallback

    def _search(self, region: Region, failing: int, steps: int) -> tuple[Region | None, bool]:
        """A row in the region that matches none of the `failing` rules, and whether it ended."""
        if not all(region.values()):
            return None, True
        features, pending = self.edges.values, [(region, dict[int, int]())]
        for _ in range(steps):
            if not pending:
                break
            region, guess = pending.pop()
            row, matching = {}, failing
            for feature in features:
                allowed = region.get(feature, -1)
                value = guess.get(feature, 0) & allowed
                row[feature] = value or 1 << self.edges.pick(feature, allowed, self.random)
                matching &= self._accepting(feature, row[feature])
            if not matching:
                return row, True
            matched = (self.rules[bit.bit_length() - 1] for bit in bits(matching))
            ways = (self._failures(region, rule) for rule in islice(matched, _MOST_COMPARED))
            pending += ((narrowed, row) for narrowed in min(ways, key=len))
        return None, not pending

    def _failures(self, region: Region, rule: Region) -> list[Region]:
        """The parts of the region outside a rule that it overlaps, by the first test that fails."""
        parts = []
        for feature, passing in rule.items():
            allowed = region.get(feature, self.edges.all_values(feature))
            if allowed & ~passing:
                parts.append({**region, feature: allowed & ~passing})
                region = {**region, feature: allowed & passing}
        return parts

    def _rules_accepting(self, feature: int, value: int) -> int:
        digits = ("1" if rule.get(feature, -1) & value else "0" for rule in reversed(self.rules))
        return int("".join(digits), 2)


def _alike(view: Sequence[Hashable]) -> dict[Hashable, int]:
    """The rules that have each outcome."""
    rules: dict[Hashable, int] = {}
    for place, outcome in enumerate(view):
        rules[outcome] = rules.get(outcome, 0) | 1 << place
    return rules


def _overlap(a: Region, b: Region) -> Region:
    """Empty if there is none."""
    both = a | {feature: mask & a.get(feature, -1) for feature, mask in b.items()}
    return both if all(both.values()) else {}
