"""A SQL predicate as alternatives of conjunctions, under SQL's three-valued logic.

A comparison with NULL is neither true nor false, so NOT cannot simply invert a result. Instead
each predicate is asked for the rows on which it is true, or for those on which it is false.
"""

import re
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any, TypeAlias

from sqlglot import exp

from treegen.importers.policy.columns import (
    MEANINGS,
    Column,
    Comparison,
    Extent,
    joined,
    present_only,
)
from treegen.importers.policy.lists import check_count
from treegen.ir.cells import parse_number
from treegen.ir.conditions import Condition, either, one_per_feature
from treegen.ir.errors import TreegenError
from treegen.ir.features import Feature, Label, seconds_of
from treegen.ir.inputs import time_seconds

Node: TypeAlias = Any  # a sqlglot expression
Alternatives: TypeAlias = list[tuple[Condition, ...]]  # a row passes if it meets one conjunction

_SIGNS: dict[type, Comparison] = {
    exp.LT: "<",
    exp.LTE: "<=",
    exp.EQ: "=",
    exp.NEQ: "=",  # with its truth turned
    exp.GTE: ">=",
    exp.GT: ">",
}
_MIRRORED: dict[Comparison, Comparison] = {"<": ">", "<=": ">=", "=": "=", ">=": "<=", ">": "<"}
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d)?)?", re.ASCII)
_EXACT_COLLATIONS = ("binary", "c")
_Type = exp.DataType.Type
_LOSSLESS_CASTS = (_Type.DOUBLE, _Type.TEXT, _Type.VARCHAR)
_TIME_CASTS = {
    _Type.DATE: "date",
    _Type.DATETIME: "date",
    _Type.DATETIME2: "date",
    _Type.TIMESTAMP: "date",
    _Type.TIMESTAMPNTZ: "date",
    _Type.TIME: "time",
}


def line_of(node: Node) -> int:
    """sqlglot records the lines of names and literals only, so this is that of the nearest."""
    while node is not None:
        if lines := [part.meta["line"] for part in node.walk() if "line" in part.meta]:
            return int(min(lines))
        node = node.parent
    return 1


def refusal(node: Node, cause: str) -> TreegenError:
    """An error that quotes the SQL and gives its line."""
    text = " ".join(node.sql(comments=False).split())
    quoted = text if len(text) < 70 else text[:66] + "..."
    return TreegenError(f"line {line_of(node)}: cannot import {quoted}: {cause}")


def column_of(node: Node) -> Node | None:
    """The column, if the node is one, in brackets or in a cast that changes no value."""
    while True:
        is_cast = type(node) is exp.Cast and node.to.this in _LOSSLESS_CASTS
        is_exact = (
            isinstance(node, exp.Collate) and node.expression.name.lower() in _EXACT_COLLATIONS
        )
        if not (isinstance(node, exp.Paren) or is_exact or (is_cast and not node.to.expressions)):
            return node if isinstance(node, exp.Column) else None
        node = node.this


def constant(node: Node) -> tuple[str, Any]:
    """The kind and the value of a literal. NULL is of kind "null"."""
    node = node.unnest()
    if isinstance(node, exp.Null | exp.Boolean):
        return ("null", None) if isinstance(node, exp.Null) else ("boolean", node.this)
    if isinstance(node, exp.National) or (isinstance(node, exp.Literal) and node.is_string):
        return "category", node.name
    if isinstance(node, exp.Literal) and (number := parse_number(node.name)) is not None:
        if (abs(number) > 2**53 and isinstance(number, int)) or abs(number) == float("inf"):
            raise refusal(node, "a double cannot hold this number exactly")
        return "number", number
    if isinstance(node, exp.Neg) and constant(node.this)[0] == "number":
        return "number", -constant(node.this)[1]
    if isinstance(node, exp.Column) and node.this.args.get("quoted"):
        raise refusal(node, "a second column is not supported; text takes 'single quotes'")
    if type(node) is exp.Cast:
        kind, value = constant(node.this)
        if kind == "category" and node.to.this in _TIME_CASTS:
            return _TIME_CASTS[node.to.this], value[:10] if node.to.this == _Type.DATE else value
        if node.to.this == _Type.DOUBLE and (number := parse_number(str(value))) is not None:
            return "number", float(number)
    raise refusal(node, f"{_named(node)} is not supported; only a constant can stand here")


def _named(node: Node) -> str:
    if isinstance(node, exp.Column):
        return "a second column"
    if isinstance(node, exp.Add | exp.Sub | exp.Mul | exp.Div | exp.Mod):
        return "arithmetic"
    if isinstance(node, exp.Func) and (called := re.match(r"\w+", node.sql(comments=False))):
        return called[0].upper()
    if isinstance(node, exp.NullSafeEQ | exp.NullSafeNEQ):
        return "IS DISTINCT FROM"
    return node.key.upper() if isinstance(node, exp.Like | exp.ILike | exp.Select) else "this"


class Predicates:
    """Reads the predicates of one CASE. `features` are the columns that are known beforehand."""

    def __init__(self, case: Node, features: Mapping[str, Feature]) -> None:
        self._spellings: dict[str, str] = {}
        kinds: dict[str, set[str]] = {}
        nodes: dict[str, Node] = {}
        for node in case.find_all(exp.Column, bfs=False):
            first: Node = nodes.setdefault(name := self._name(node), node)
            if node.table and first.table and node.table.lower() != first.table.lower():
                raise refusal(node, f"{first.sql()} has the same name; rename one of them")
            nodes[name] = node if node.table else first
            kinds.setdefault(name, set()).update(_kinds_compared_with(node))
        self.columns = {
            name: Column(position, features.get(name) or _feature(name, kinds[name]))
            for position, name in enumerate(nodes)
        }

    def _name(self, column: Node) -> str:
        """Without quotes, a name is the same in any letter case."""
        if column.this.args.get("quoted"):
            return str(column.name)
        return self._spellings.setdefault(column.name.lower(), column.name)

    def where(self, node: Node, truth: bool = True) -> Alternatives:
        """The rows on which the predicate has this truth value."""
        node = node.unnest()
        if isinstance(node, exp.Not):
            return self.where(node.this, not truth)
        if isinstance(node, exp.And | exp.Or):
            parts = [self.where(part, truth) for part in node.flatten()]
            return joined(all_of if isinstance(node, exp.And) == truth else any_of, parts)
        if isinstance(node, exp.Between) and not node.args.get("symmetric"):
            low = self._compared(node.this, ">=", node.args["low"], truth)
            high = self._compared(node.this, "<=", node.args["high"], truth)
            return all_of(low, high) if truth else any_of(low, high)
        if isinstance(node, exp.In) and node.expressions:
            parts = [self._compared(node.this, "=", item, truth) for item in node.expressions]
            return joined(any_of if truth else all_of, parts)
        if type(node) in _SIGNS:
            truth ^= isinstance(node, exp.NEQ)
            return self._compared(node.this, _SIGNS[type(node)], node.expression, truth)
        if isinstance(node, exp.Boolean | exp.Null):
            return [()] if constant(node)[1] is truth else []
        if isinstance(node, exp.Is):
            return self._is(node, truth != bool(node.args.get("negate")))
        if isinstance(node, exp.IsNan):
            return self._tested(self._column(node.this).nothing(), truth)
        if column_of(node):
            return self._compared(node, "=", exp.true(), truth)
        raise refusal(node, f"{_named(node)} is not supported")

    def _is(self, node: Node, truth: bool) -> Alternatives:
        """IS is always true or false, even of NULL."""
        column, (_, value) = self._column(node.this), constant(node.expression)
        if value is None:
            condition = column.nothing(missing=True)
        else:
            condition = self._condition(column, "=", node.expression)
        return [(condition if truth else condition.opposite(),)]

    def _compared(self, left: Node, sign: Comparison, right: Node, truth: bool) -> Alternatives:
        if column_of(right) and not column_of(left):
            left, sign, right = right, _MIRRORED[sign], left
        if isinstance(left, exp.Literal) and left.is_number and right.is_number and sign == "=":
            return [()] if (constant(left) == constant(right)) == truth else []  # as in 1 = 1
        column = self._column(left)
        if constant(right)[0] == "null":
            return []
        return self._tested(self._condition(column, sign, right), truth)

    def _tested(self, condition: Condition, truth: bool) -> Alternatives:
        """A missing value makes a comparison neither true nor false."""
        return [(condition if truth else present_only(condition.opposite()),)]

    def _column(self, node: Node) -> Column:
        if (column := column_of(node)) is None:
            raise refusal(node, f"{_named(node.unnest())} is not supported; test a plain column")
        return self.columns[self._name(column)]

    def _condition(self, column: Column, sign: Comparison, node: Node) -> Condition:
        kind, value = constant(node)
        if value == "NaN" and sign == "=" and not column.feature.has_text:
            return column.nothing()  # a model takes NaN for missing, which IS NULL tests
        if not column.feature.ordered:
            if sign != "=":
                raise refusal(node.parent, "text and truth values can only be equal or not")
            return column.among([self._category(column, node, kind, value)])
        if column.kind == kind == "number":
            return column.compared(sign, Extent.of_number(float(value)))
        if column.kind == "time" and (second := time_seconds(str(value))) is not None:
            return column.compared(sign, Extent.of_second(second))
        if column.kind == "date" and _MOMENT.fullmatch(str(value)):
            try:
                moment = datetime.fromisoformat(value)
            except ValueError as error:
                raise refusal(node, str(error)) from None
            return column.compared(sign, Extent.of_second(seconds_of(moment)))
        raise self._misfit(column, node)

    def _category(self, column: Column, node: Node, kind: str, value: Label) -> Label:
        if column.kind == "boolean" and value in (0, 1):
            return bool(value)
        wanted = "category" if column.feature.has_text else "number"
        if column.kind == "boolean" or kind != wanted:
            raise self._misfit(column, node)
        return value

    def _misfit(self, column: Column, node: Node) -> TreegenError:
        return refusal(node, f"elsewhere {column.feature.name!r} is {MEANINGS[column.kind]}")


def _kinds_compared_with(column: Node) -> Iterator[str]:
    while column.parent is not None and column_of(column.parent):
        column = column.parent
    test = column.parent
    is_premise = isinstance(test, exp.If) and test.this is column
    if is_premise or isinstance(test, exp.Not | exp.And | exp.Or):
        yield "boolean"
    elif isinstance(test, exp.IsNan):
        yield "number"
    elif type(test) in (exp.Between, exp.In, exp.Is, *_SIGNS):
        has_order = isinstance(test, exp.Between | exp.LT | exp.LTE | exp.GTE | exp.GT)
        for other in test.iter_expressions():
            if other is column or other.find(exp.Column):
                continue
            kind, value = constant(other)
            if kind == "category" and has_order:  # then text can only be a date or a time
                is_time = time_seconds(value) is not None
                kind = "date" if _MOMENT.fullmatch(value) else "time" if is_time else kind
            yield kind


def _feature(name: str, kinds: set[str]) -> Feature:
    kind: Any = next((k for k in ("date", "time", "boolean", "number") if k in kinds), "category")
    # In SQL the empty text is a value and not NULL, so it is a category.
    categories = {"boolean": (False, True), "category": ("",)}.get(kind, ())
    return Feature(name, kind, categories, had_missing=True, open_ended=kind == "category")


def all_of(a: Alternatives, b: Alternatives) -> Alternatives:
    check_count(len(a) * len(b))
    return [one_per_feature(first + second) for first in a for second in b]


def any_of(a: Alternatives, b: Alternatives) -> Alternatives:
    """Alternatives that each test the same one column become one condition."""
    found: Alternatives = []
    places: dict[int, int] = {}  # by column, the alternative that tests it alone
    for tests in a + b:
        place = places.setdefault(tests[0].feature, len(found)) if len(tests) == 1 else len(found)
        if place == len(found):
            found.append(tests)
        else:
            found[place] = (either(found[place][0], tests[0]),)
    check_count(len(found))
    return found
