"""Conditions: sets of values of one feature. Code, words and probes all start from these."""

from collections.abc import Iterable
from itertools import chain
from math import inf
from typing import NamedTuple, TypeAlias


class Within(NamedTuple):
    """`low < x <= high` for one of the spans. A low of -inf is no bound, so -inf passes it."""

    feature: int
    spans: tuple[tuple[float, float], ...]  # in rising order, and apart from each other
    missing: bool  # whether a missing value passes

    def holds(self, x: float) -> bool:
        if x != x:
            return self.missing
        return any((low < x or low == -inf) and x <= high for low, high in self.spans)

    @property
    def thresholds(self) -> tuple[float, ...]:
        """The ends of the spans that are bounds, in rising order."""
        return tuple(end for span in self.spans for end in span if abs(end) != inf)

    def opposite(self) -> "Within":
        """The values that fail this condition."""
        ends = [-inf, *chain.from_iterable(self.spans), inf]
        between = zip(ends[::2], ends[1::2], strict=True)
        spans = tuple((low, high) for low, high in between if low < high)
        return Within(self.feature, spans, not self.missing)


class Among(NamedTuple):
    """The category is one of `codes` or, if negated, any other value, seen or not."""

    feature: int
    codes: frozenset[int]
    negated: bool
    missing: bool

    def holds(self, x: float) -> bool:
        return self.missing if x != x else (x in self.codes) != self.negated

    def opposite(self) -> "Among":
        """The values that fail this condition."""
        return Among(self.feature, self.codes, not self.negated, not self.missing)


Condition: TypeAlias = Within | Among


def both(a: Condition, b: Condition) -> Condition:
    """The values of one feature that pass two conditions."""
    missing = a.missing and b.missing
    if isinstance(a, Within) and isinstance(b, Within):
        overlaps = ((max(p[0], q[0]), min(p[1], q[1])) for p in a.spans for q in b.spans)
        return Within(a.feature, tuple(span for span in overlaps if span[0] < span[1]), missing)
    assert isinstance(a, Among)
    assert isinstance(b, Among)
    if a.negated:
        codes = a.codes | b.codes if b.negated else b.codes - a.codes
    else:
        codes = a.codes - b.codes if b.negated else a.codes & b.codes
    return Among(a.feature, codes, a.negated and b.negated, missing)


def either(a: Condition, b: Condition) -> Condition:
    """The values of one feature that pass at least one of two conditions."""
    return both(a.opposite(), b.opposite()).opposite()


def one_per_feature(conditions: Iterable[Condition]) -> tuple[Condition, ...]:
    """The same conjunction with the conditions on each feature merged, in order of first use."""
    merged: dict[int, Condition] = {}
    for condition in conditions:
        earlier = merged.get(condition.feature)
        merged[condition.feature] = both(earlier, condition) if earlier else condition
    return tuple(merged.values())
