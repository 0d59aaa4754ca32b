"""The columns of hand-written rules, and the conditions that values and limits stand for."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import reduce
from math import inf, nextafter
from typing import Literal, NamedTuple, TypeAlias, TypeVar

from treegen.ir import limits
from treegen.ir.cells import folded
from treegen.ir.conditions import Among, Condition, Within
from treegen.ir.features import Feature, Label

_T = TypeVar("_T")
Comparison: TypeAlias = Literal["<", "<=", "=", ">=", ">"]
MEANINGS = {
    "number": "a number",
    "category": "a category",
    "boolean": "true or false",
    "date": "a date such as 2024-01-31",
    "time": "a time such as 17:30",
}


class Extent(NamedTuple):
    """The encoded values that a limit stands for, `before < x <= last`. A day is many seconds."""

    before: float
    last: float

    @classmethod
    def of_number(cls, x: float) -> "Extent":
        return cls(nextafter(x, -inf), x)

    @classmethod
    def of_second(cls, second: float) -> "Extent":
        return cls(second - 1.0, float(second))


class Column:
    """A feature whose list of categories grows as the rules name more."""

    def __init__(self, position: int, feature: Feature) -> None:
        self.position, self.feature, self.kind = position, feature, feature.kind
        self.declared = frozenset(range(len(feature.categories)))
        self.codes = {label: code for code, label in enumerate(feature.categories)}
        self.folded = {folded(str(label)): str(label) for label in feature.categories}
        self.groups: dict[str, tuple[int, ...]] = {}

    def finished(self) -> Feature:
        return replace(self.feature, categories=(*self.codes,), groups=(*self.groups.items(),))

    def nothing(self, *, missing: bool = False) -> Condition:
        if self.feature.ordered:
            return Within(self.position, (), missing)
        return Among(self.position, frozenset(), negated=False, missing=missing)

    def among(self, labels: list[Label]) -> Among:
        codes = frozenset([self.codes.setdefault(label, len(self.codes)) for label in labels])
        return Among(self.position, codes, negated=False, missing=False)

    def compared(self, comparison: Comparison, limit: Extent) -> Within:
        low, high = {
            "<": (-inf, limit.before),
            "<=": (-inf, limit.last),
            "=": limit,
            ">=": (limit.before, inf),
            ">": (limit.last, inf),
        }[comparison]
        if self.feature.in_seconds:
            # A limit at the very start or end of the day or the calendar bounds nothing.
            is_time = self.kind == "time"
            first, last = (
                (0, limits.LAST_TIME) if is_time else (limits.FIRST_SECOND, limits.LAST_SECOND)
            )
            low, high = (-inf if x < first else inf if x > last else x for x in (low, high))
        return Within(self.position, ((low, high),) if low < high else (), missing=False)


def joined(join: Callable[[_T, _T], _T], parts: Iterable[_T]) -> _T:
    """As `reduce`, but in pairs, so that a list of thousands of values takes no quadratic time."""
    level = list(parts)
    while len(level) > 1:
        level = [reduce(join, level[i : i + 2]) for i in range(0, len(level), 2)]
    return level[0]


def present_only(condition: Condition) -> Condition:
    return condition._replace(missing=False)
