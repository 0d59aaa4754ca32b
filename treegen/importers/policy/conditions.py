"""The conditions of a `.rules` file, from their syntax trees."""

import logging
import re
from collections.abc import Mapping
from datetime import datetime
from functools import reduce
from typing import Any

from lark import Token

from treegen.importers.policy.columns import (
    MEANINGS,
    Column,
    Comparison,
    Extent,
    present_only,
    seconds_of,
)
from treegen.importers.policy.parsing import Syntax, fault, nearest, place, value_of
from treegen.ir.cells import folded, parse_number
from treegen.ir.conditions import Among, Condition, both, either
from treegen.ir.features import Label
from treegen.ir.inputs import time_seconds

_COMPARISONS: dict[Comparison, tuple[str, ...]] = {
    "<": ("<", "below", "less than", "before"),
    "<=": ("<=", "≤", "at most", "on or before", "at or before"),
    ">=": (">=", "≥", "at least", "on or after", "at or after"),
    ">": (">", "above", "more than", "greater than", "after"),
}
_COMPARISON_OF = {words: sign for sign, spellings in _COMPARISONS.items() for words in spellings}
_LIMIT_TOKENS = {"number": ("NUMBER", "PLAIN_NUMBER"), "date": ("MOMENT",), "time": ("TIME",)}
_DAY = 86_400


class ConditionReader:
    """Reads what follows a column's name. Each kind of syntax node has a method of its name."""

    def __init__(self, column: Column, groups: Mapping[str, tuple[str, list[Token]]]) -> None:
        """`groups` has each group's name and members, by its name in lower case."""
        self._column, self._groups = column, groups

    def read(self, parts: list[Any]) -> Condition:
        """A test, then any number of * and (or ...)."""
        return reduce(either, map(self._part, parts))

    def _part(self, part: Syntax | Token) -> Condition:
        if isinstance(part, Token):  # the mark *
            return self._new()._replace(missing=True)
        condition: Condition = getattr(self, f"_{part.data}")(*part.children)
        return condition

    def _any_of(self, *parts: Syntax) -> Condition:
        return self.read(list(parts))

    _also = _any_of

    def _negation(self, part: Syntax) -> Condition:
        return present_only(self._part(part).opposite())

    def _special(self, word: Token) -> Condition:
        nothing = self._column.nothing()
        return {
            "impossible": nothing,
            "missing": nothing._replace(missing=True),
            "anything": nothing.opposite(),
            "present": present_only(nothing.opposite()),
            "new": self._new(),
        }[word.lower()]

    def _new(self) -> Condition:
        column = self._column
        if column.kind != "category":
            return column.nothing()
        return Among(column.position, column.declared, negated=True, missing=False)

    def _bounds(self, *tokens: Token | None) -> Condition:
        pairs = zip(tokens[::2], tokens[1::2], strict=True)
        bounds: list[Condition] = [
            self._column.compared(
                _COMPARISON_OF[" ".join(words.lower().split())], self._exact(limit)
            )
            for words, limit in pairs
            if words and limit
        ]
        return reduce(both, bounds)

    def _span(self, first: Token, last: Token) -> Condition:
        return both(self._or_more(first), self._or_less(last))

    def _or_less(self, limit: Token) -> Condition:
        return self._column.compared("<=", self._rounded(limit))

    def _or_more(self, limit: Token) -> Condition:
        return self._column.compared(">=", self._rounded(limit))

    def _listed(self, values: Syntax) -> Condition:
        tokens: list[Any] = values.children
        if self._column.feature.ordered or any(map(self._is_group, tokens)):
            return reduce(either, map(self._equal, tokens))
        return self._column.among(list(map(self._category, tokens)))

    def _equal(self, token: Token) -> Condition:
        column = self._column
        if column.feature.ordered:
            if column.feature.zero_one and value_of(token) in (0, 1):
                half = Extent(0.5, 0.5)
                return column.compared(">" if value_of(token) else "<=", half)
            return column.compared("=", self._rounded(token))
        if not self._is_group(token):
            return column.among([self._category(token)])
        name, members = self._groups[folded(str(value_of(token)))]
        condition = column.among(list(map(self._category, members)))
        column.groups[name] = tuple(sorted(condition.codes))
        return condition

    def _is_group(self, token: Token) -> bool:
        is_name = token.type == "TEXT" or value_of(token) not in self._column.codes
        return is_name and folded(str(value_of(token))) in self._groups

    def _category(self, token: Token) -> Label:
        column, value = self._column, value_of(token)
        is_text = column.feature.has_text or not column.declared
        if column.kind == "boolean" and value in (0, 1):
            return bool(value)
        if column.kind == "boolean":
            raise self._misfit(token)
        if is_text:
            value = value if isinstance(value, str) else str(token)
        elif isinstance(value, str | bool):
            if (number := parse_number(str(value))) is None:
                raise fault(token, f"the categories of {column.feature.name!r} are numbers")
            value = number
        if column.declared and value not in column.codes:
            logging.getLogger("treegen").warning(
                "%s: %r has no category %r%s",
                place(token),
                column.feature.name,
                value,
                nearest(value, column.feature.categories),
            )
        return value

    def _rounded(self, token: Token) -> Extent:
        """As the printed rules mean it: in a whole-number column, 4 is all that rounds to 4."""
        extent, feature = self._exact(token), self._column.feature
        if feature.kind == "number" and feature.whole and extent.last.is_integer():
            return Extent(extent.last - 0.5, extent.last + 0.5)
        return extent

    def _exact(self, token: Token) -> Extent:
        kind = self._column.kind
        if token.type not in _LIMIT_TOKENS.get(kind, ()):
            raise self._misfit(token)
        if kind == "number":
            return Extent.of_number(float(value_of(token)))
        if kind == "time":
            second = _DAY if token in ("24:00", "24:00:00") else time_seconds(token)
            if second is None:
                raise fault(token, f"{token} is not a time of day")
            return Extent.of_second(second)
        year, month, day, *clock = map(int, re.findall("[0-9]+", token))
        try:
            start = seconds_of(datetime(year, month, day, *clock))  # type: ignore[arg-type]
        except ValueError as error:
            raise fault(token, f"{token} is not a date: {error}") from None
        return Extent.of_second(start) if clock else Extent(start - 1, start + _DAY - 1)

    def _misfit(self, token: Token) -> Exception:
        column = self._column
        return fault(
            token,
            f"{column.feature.name!r} is {MEANINGS[column.kind]}, so {token} does not fit here",
        )
