"""Runs SQL in its engine, on a temporary table of the engine's usual types."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from treegen.checking.runners import CodeFailed, Output, Rows
from treegen.checking.runners.sql.query import Query
from treegen.checking.runners.sql.statement import recorded_options
from treegen.databases import connect
from treegen.databases.column_types import TypeKind
from treegen.databases.database import ROW, Column, Database
from treegen.ir.features import Feature
from treegen.ir.trees import Ensemble

_TYPE_KINDS: dict[str, TypeKind] = {"boolean": "boolean", "date": "timestamp", "time": "time"}


def run(model: Ensemble, code: str, rows: Rows, url: str | None = None, **given: Any) -> Output:
    options = options_for(code, given)
    with connect(url, options.get("dialect")) as database:
        query = Query(model, code, database, options)
        columns = usual_columns(query, rows)
        twins = add_nan_rows(columns, database)
        _, output = run_on_columns(query, columns, rows.size + len(twins))
    for twin, row in enumerate(twins, rows.size):
        if repr(output.of_rows([twin])) != repr(output.of_rows([row])):
            values = {model.features[n].name: column[row] for n, column in rows.values.items()}
            nan = "''" if database.key == "sqlite" else "NaN"
            raise CodeFailed(f"it gives one answer for NULL and another for {nan} in {values}")
    return output.of_rows(range(rows.size))


def options_for(code: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """What the file's header records, unless the user says otherwise."""
    chosen = {
        name: x for name, x in given.items() if x or (name == "probability_of" and x is not None)
    }
    return recorded_options(code) | chosen


def usual_columns(query: Query, rows: Rows) -> list[Column]:
    """The columns that the model uses, and one of distinct texts for each other that is kept."""
    database, columns = query.database, {}
    for position, name in query.columns.inputs.items():
        kind, values = _type_kind(query.model.features[position]), rows.values[position]
        if kind == "float64":
            values = [None if x is None else float(x) for x in values]
        columns[name] = Column(name, database.usual_type(kind), list(values))
    for name in (name for name in query.kept if name not in columns):
        texts = [f"{len(columns)} {row}" for row in range(rows.size)]
        columns[name] = Column(name, database.usual_type("text"), texts)
    return list(columns.values())


def run_on_columns(
    query: Query, columns: Sequence[Column], size: int, carried: Sequence[str] = ()
) -> tuple[list[Any], Output]:
    """`Query.run` on a temporary table, with the results in the order of its rows."""
    sources = query.database.temporary(columns, size, len(query.statement.code))
    return run_in_order(query, sources, size, carried)


def run_in_order(
    query: Query, sources: Sequence[str], size: int, carried: Sequence[str] = ()
) -> tuple[list[Any], Output]:
    """For sources that have `size` rows between them, numbered by the column ROW."""
    values, output = query.run(sources, [f"s.{ROW}", *carried])
    numbers = [row[0] for row in values]
    if len(numbers) != size or len(set(numbers)) != size:
        raise CodeFailed(f"the query gave {len(numbers):,} rows for {size:,}, or not one for each")
    order = np.argsort(numbers).tolist()
    return [values[row][1:] for row in order], output.of_rows(order)


def _type_kind(feature: Feature) -> TypeKind:
    return _TYPE_KINDS.get(feature.kind, "text" if feature.has_text else "float64")


def add_nan_rows(columns: list[Column], database: Database) -> list[int]:
    """Repeat each row that has a missing number, with NaN for NULL. Return which they are."""
    kinds = ("float64", "float32") if database.holds_nan else ()
    # A column with no value at all is one that the model does not use.
    numbers = {
        c.name: c.values for c in columns if c.type.kind in kinds and set(c.values) != {None}
    }
    rows = sorted({n for values in numbers.values() for n, x in enumerate(values) if x is None})
    for place, (name, _, values) in enumerate(columns):
        absent = math.nan if name in numbers else None
        repeated = [absent if values[n] is None else values[n] for n in rows]
        columns[place] = columns[place]._replace(values=[*values, *repeated])
    return rows
