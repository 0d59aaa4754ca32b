"""Reads a CASE expression, or the query or view that holds it, as an ordered list."""

import json
import logging
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import sqlglot
from sqlglot import exp

from treegen.importers.policy.lists import WrittenRule, as_list, check_count, example_of
from treegen.importers.policy.sql_conditions import (
    Alternatives,
    Node,
    Predicates,
    all_of,
    constant,
    line_of,
    refusal,
)
from treegen.ir.conditions import Condition
from treegen.ir.errors import TreegenError
from treegen.ir.features import Feature, Label
from treegen.ir.format import feature_from
from treegen.ir.trees import Ensemble, Leaf
from treegen.ir.validate import validate
from treegen.rewrite.checksums import readings_checksum
from treegen.rewrite.reachability import first_rows

# sqlglot's dialects, which between them read "name", `name` and [name].
_DIALECTS = ("postgres", "mysql", "tsql")
_SQLGLOT_NAMES = {"sqlserver": "tsql"}


class _Arm(NamedTuple):
    tests: tuple[Condition, ...]
    result: Node | None  # None where a CASE has no ELSE
    case: Node


def read_case(text: str) -> Ensemble:
    statement = _parsed(text)
    case, name, known, renamed = _the_case(statement, text)
    case = case.transform(_as_searched_case, copy=False)
    predicates = Predicates(case, known)
    arms = _until_one_takes_all(_arms(case, [()], predicates))
    features = tuple(
        replace(column.finished(), name=renamed.get(alias, alias))
        for alias, column in predicates.columns.items()
    )
    arms = _without_nulls(features, arms)
    outcomes: list[Label] = [constant(arm.result)[1] for arm in arms]
    are_numbers = any(isinstance(outcome, float) for outcome in outcomes)
    kinds = {constant(arm.result)[0] for arm in arms}
    if len(kinds) > 1 or not kinds <= {"number", "category", "boolean"}:
        raise refusal(case, "its results must be all text, all numbers or all truth values")
    classes = () if are_numbers else tuple(sorted(set(outcomes)))
    rules = [
        WrittenRule(
            rule_id,
            line_of(arm.case),
            arm.tests,
            Leaf((), label=classes.index(outcome)) if classes else Leaf((float(outcome),)),
        )
        for rule_id, arm, outcome in zip(_ids(arms), arms, outcomes, strict=True)
    ]
    tree = as_list(features, rules, "add an ELSE")
    base = (0.0,) * (len(classes) or 1)
    return validate(Ensemble(features, (tree,), name, classes, base, source="SQL CASE"))


def _parsed(text: str) -> Node:
    named = re.search(r"^-- Dialect: (\w+)", text, re.MULTILINE)
    own = _SQLGLOT_NAMES.get(named[1], named[1]) if named else ""
    dialects = [own] if own and sqlglot.Dialect.get(own) else list(_DIALECTS)
    errors = []
    for dialect in dialects:
        try:
            parsed = sqlglot.parse(text, dialect)
        except (sqlglot.errors.SqlglotError, ValueError) as error:
            errors.append(error)
            continue
        if dialect != dialects[-1] and any(s and _has_bracketed_name(s) for s in parsed):
            continue
        statements = [s for s in parsed if s and not isinstance(s, exp.Semicolon)]
        if len(statements) != 1:
            raise TreegenError(f"it has {len(statements)} statements; it must hold one CASE")
        return statements[0]
    if details := getattr(errors[0], "errors", None):
        line, column, near = (details[0][key] for key in ("line", "col", "highlight"))
        raise TreegenError(f"line {line}, column {column}: this is not valid SQL, near {near!r}")
    raise TreegenError(f"this is not valid SQL: {errors[0]}")


def _has_bracketed_name(statement: Node) -> bool:
    """Dialects other than SQL Server's take [name] for an array."""
    arrays = statement.find_all(exp.Array)
    return any([type(item) for item in array.expressions] == [exp.Column] for array in arrays)


def _the_case(statement: Node, text: str) -> tuple[Node, str, dict[str, Feature], dict[str, str]]:
    """The expression and the name of its result.

    For a query of treegen's, also the features that it describes, and the table's own name for
    each column that its first step renames.
    """
    query = statement.expression if isinstance(statement, exp.Create) else statement
    record: dict[str, Any] = {}
    if isinstance(query, exp.Select):
        for clause, value in query.args.items():
            part = value[0] if isinstance(value, list) and value else value
            if isinstance(part, exp.With):
                record = _readings(part, text)
            elif isinstance(part, exp.From) and not isinstance(part.this, exp.Table):
                raise refusal(part, "only a plain table can be read")
            elif part and clause not in ("expressions", "order") and not isinstance(part, exp.From):
                raise refusal(part, "only the SELECT of a CASE from one table is supported")
        ours = [column for column in query.expressions if column.alias == Ensemble.target]
        cases = ours or [column for column in query.expressions if column.find(exp.Case)]
        if len(cases) != 1:
            raise TreegenError(
                f"its SELECT has {len(cases)} columns with a CASE; keep one, or name it prediction"
            )
        _refuse_computed_columns(cases[0], query.expressions)
        [query] = cases
    if query is None or (
        not isinstance(query.unalias().unnest(), exp.Case) and not _is_constant(query)
    ):
        raise refusal(query or statement, "it must be a CASE expression, or a SELECT of one")
    try:
        features = map(feature_from, record.get("columns", []))
        known = {feature.name: feature for feature in features}
    except TypeError:
        raise TreegenError("its Readings line is damaged") from None
    name = record.get("target") or query.alias or Ensemble.target
    return query.unalias(), name, known, record.get("renamed", {})


def _refuse_computed_columns(case: Node, selected: list[Node]) -> None:
    """Some engines let a CASE test a value that the same SELECT computes."""
    tested = {column.name.lower() for column in case.find_all(exp.Column) if not column.table}
    for other in selected:
        name, value = other.alias.lower(), other.unalias()
        is_itself = isinstance(value, exp.Column) and value.name.lower() == name
        if other is not case and name in tested and not is_itself:
            raise refusal(other, "the CASE tests this name, and it can test only a table's columns")


def _is_constant(node: Node) -> bool:
    """A tree of one rule has no CASE."""
    return isinstance(node, exp.Alias | exp.Literal | exp.Boolean) and not node.find(exp.Column)


def _readings(clause: Node, text: str) -> dict[str, Any]:
    """treegen's own queries read their columns in a first step, which their header describes."""
    found = re.search(r"^-- Readings: (\{.*\})\s*$", text, re.MULTILINE)
    try:
        record: dict[str, Any] = json.loads(found[1]) if found else {}
    except ValueError:
        raise TreegenError("its Readings line is damaged") from None
    if len(clause.expressions) > 1 or record.get("check") != readings_checksum(text):
        raise refusal(clause, "WITH is supported only as treegen writes it for one tree or list")
    return record


def _as_searched_case(node: Node) -> Node:
    """CASE x WHEN 1 THEN ... as CASE WHEN x = 1 THEN ..."""
    if isinstance(node, exp.Case) and node.this is not None:
        for arm in node.args["ifs"]:
            arm.set("this", exp.EQ(this=node.this.copy(), expression=arm.this))
        node.set("this", None)
    return node


def _arms(case: Node, within: Alternatives, predicates: Predicates) -> Iterator[_Arm]:
    """A nested CASE always gives a result, so its arms can stand in a row among its parent's."""
    case = case.unnest()
    if not isinstance(case, exp.Case):
        yield from (_Arm(tests, case, case) for tests in within)
        return
    for arm in case.args["ifs"]:
        if not (rows := predicates.where(arm.this)) and arm.this.find(exp.Null):
            logging.getLogger("treegen").warning(
                "line %d: %s is never true, since a comparison with NULL is not; use IS NULL",
                line_of(arm.this),
                arm.this.sql(comments=False),
            )
        yield from _arms(arm.args["true"], all_of(within, rows), predicates)
    if (otherwise := case.args.get("default")) is None:
        yield from (_Arm(tests, None, case) for tests in within)
    else:
        yield from _arms(otherwise, within, predicates)


def _until_one_takes_all(arms: Iterator[_Arm]) -> list[_Arm]:
    found = []
    for arm in arms:
        found.append(arm)
        check_count(len(found))
        if not arm.tests:
            break
    return found


def _without_nulls(features: tuple[Feature, ...], arms: list[_Arm]) -> list[_Arm]:
    """A model always answers, so an arm that gives NULL must be one that no row reaches."""
    nulls = [n for n, arm in enumerate(arms) if not arm.result or constant(arm.result)[1] is None]
    for number, rows in first_rows(features, [arm.tests for arm in arms], nulls).items():
        raise TreegenError(
            f"line {line_of(arms[number].case)}: the CASE gives NULL for "
            f"{example_of(features, rows)}; "
            "add an ELSE with a value"
        )
    return [arm for number, arm in enumerate(arms) if number not in nulls]


def _ids(arms: list[_Arm]) -> list[int]:
    """Those of the comments that treegen writes, if each arm has its own; else 1, 2, 3 and on."""
    comments = (
        " ".join(c for part in arm.case.walk() for c in part.comments or ()) for arm in arms
    )
    found = [re.search(r"\bRules? ([1-9]\d{0,8})\b", comment) for comment in comments]
    ids = [int(match[1]) for match in found if match]
    return ids if len(set(ids)) == len(arms) else list(range(1, len(arms) + 1))
