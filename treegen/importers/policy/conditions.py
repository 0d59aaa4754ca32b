"""The conditions of a `.rules` file, from their syntax trees."""

import logging
import re
from collections.abc import Mapping
from datetime import datetime
from functools import reduce
from itertools import pairwise
from typing import Any

from lark import Token

from treegen.importers.policy.columns import (
    MEANINGS,
    Column,
    Comparison,
    Extent,
    joined,
    present_only,
)
from treegen.importers.policy.parsing import Syntax, fault, nearest, place, value_of
from treegen.ir.cells import folded, parse_number
from treegen.ir.conditions import Among, Condition, both, either
from treegen.ir.features import DAY, Label, seconds_of
from treegen.ir.inputs import time_seconds

_COMPARISONS: dict[Comparison, tuple[str, ...]] = {
    "<": ("<", "below", "under", "less than", "before"),
    "<=": ("<=", "=<", "≤", "at most", "less than or equal to", "on or before", "at or before"),
    ">=": (
        ">=",
        "=>",
        "≥",
        "at least",
        "greater than or equal to",
        "more than or equal to",
        "on or after",
        "at or after",
    ),
    ">": (">", "above", "over", "more than", "greater than", "after"),
}
_COMPARISON_OF = {words: sign for sign, spellings in _COMPARISONS.items() for words in spellings}
_LIMIT_TOKENS = {"number": ("NUMBER", "PLAIN_NUMBER"), "date": ("MOMENT",), "time": ("TIME",)}
_WORDS_FOR_MISSING = ("missing", "null", "blank", "empty", "none", "na", "n/a", "nan")


class ConditionReader:
    """Reads what follows a column's name. Each kind of syntax node has a method of its name."""

    def __init__(self, column: Column, groups: Mapping[str, tuple[str, list[Token]]]) -> None:
        """`groups` has each group's name and members, by its name in lower case."""
        self._column, self._groups = column, groups

    def read(self, parts: list[Any]) -> Condition:
        """A test, then any number of marks: *, (or missing), (or new)."""
        return reduce(either, map(self._part, parts))

    def _part(self, part: Syntax | Token) -> Condition:
        if isinstance(part, Token):
            return self._mark(part.lower())
        condition: Condition = getattr(self, f"_{part.data}")(*part.children)
        return condition

    def _any_of(self, *parts: Syntax) -> Condition:
        return self.read(list(parts))

    def _mark(self, mark: str) -> Condition:
        column, missing = self._column, mark == "*" or "missing" in mark
        if column.kind == "category" and (mark == "*" or "new" in mark):
            return Among(column.position, column.declared, negated=True, missing=missing)
        return column.nothing(missing=missing)

    def _negation(self, part: Syntax) -> Condition:
        word = part.children[0]
        if isinstance(word, Token) and word.type == "TEXT":
            self._refuse_if_category(word, f"not {word}", f'not "{word}" for all but {word}')
        return present_only(self._part(part).opposite())

    def _special(self, word: Token) -> Condition:
        self._refuse_if_category(word, word, f"({word}) in brackets for the keyword")
        nothing = self._column.nothing()
        return {
            "impossible": nothing,
            "missing": nothing._replace(missing=True),
            "anything": nothing.opposite(),
            "present": present_only(nothing.opposite()),
        }[word.lower().strip("()")]

    def _refuse_if_category(self, where: Token, words: str, otherwise: str) -> None:
        """Words that have a keyword in them and also name a category could mean either."""
        if not where.startswith("(") and (label := self._column.folded.get(folded(words))):
            raise fault(
                where, f'this is ambiguous; write "{label}" for the category, or {otherwise}'
            )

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
        if self._column.kind == "number":
            _refuse_thousands(tokens)
        if self._column.feature.ordered or any(map(self._is_group, tokens)):
            return joined(either, map(self._equal, tokens))
        return self._column.among(list(map(self._category, tokens)))

    def _equal(self, token: Token) -> Condition:
        column = self._column
        if column.feature.ordered:
            if column.feature.zero_one and value_of(token) in (0, 1):
                half = Extent(0.5, 0.5)
                return column.compared(">" if value_of(token) else "<=", half)
            return column.compared("=", self._rounded(token))
        if not self._is_group(token):
            # Unquoted words such as "either a" or "equal to a" are more often logic than a value.
            if token.type == "TEXT" and " " in token and value_of(token) not in column.codes:
                advice = (
                    nearest(token, column.feature.categories)
                    or "; if it is a category, put it in quotes"
                )
                raise fault(token, f"{str(token)!r} is no known category or condition{advice}")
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
        if (
            token.type == "TEXT"
            and token.lower() in _WORDS_FOR_MISSING
            and value not in column.codes
        ):
            raise fault(
                token,
                'for a missing value write "is missing" or "(or missing)"; '
                f'for a category write "{token}" in quotes',
            )
        if is_text:
            value = value if isinstance(value, str) else str(token)
        elif isinstance(value, str | bool):
            if (number := parse_number(str(value))) is None:
                raise fault(token, f"the categories of {column.feature.name!r} are numbers")
            value = number
        if not column.feature.open_ended and value not in column.codes:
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
            second = DAY if token in ("24:00", "24:00:00") else time_seconds(token)
            if second is None:
                raise fault(token, f"{token} is not a time of day")
            return Extent.of_second(second)
        year, month, day, *clock = map(int, re.findall("[0-9]+", token))
        try:
            start = seconds_of(datetime(year, month, day, *clock))  # type: ignore[arg-type]
        except ValueError as error:
            raise fault(token, f"{token} is not a date: {error}") from None
        return Extent.of_second(start) if clock else Extent(start - 1, start + DAY - 1)

    def _misfit(self, token: Token) -> Exception:
        column = self._column
        if token.lower() in _WORDS_FOR_MISSING:
            return fault(token, 'for a missing value write "is missing" or "(or missing)"')
        return fault(
            token,
            f"{column.feature.name!r} is {MEANINGS[column.kind]}, so {token} does not fit here",
        )


def _refuse_thousands(numbers: list[Token]) -> None:
    """(100,200) is two numbers, but the writer of (1,500, 2,500) or (1,000) means no such thing."""
    tight = [b for a, b in pairwise(numbers) if (b.start_pos or 0) - (a.end_pos or 0) == 1]
    is_mixed = len(tight) < len(numbers) - 1
    for number in tight:
        if re.fullmatch(r"\d{3}(\.\d+)?", number) and (is_mixed or number.startswith("0")):
            raise fault(number, "in a list a comma separates values; write 1500, not 1,500")
