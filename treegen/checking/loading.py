"""Checks SQL on the user's CSV file as the engine's own loader reads it, with no tidying."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from treegen.checking.judging import Judge, failure
from treegen.checking.result import Check
from treegen.checking.runners import CodeFailed, Rows
from treegen.checking.runners.sql import run_in_order, usual_columns
from treegen.checking.runners.sql.query import Query
from treegen.databases.database import ROW, Column, Database
from treegen.ir.errors import TreegenError
from treegen.ir.trees import Ensemble
from treegen.tables.columns import find_columns


class NotLoaded(Exception):
    """The loader refused the file, or found other rows or columns in it than treegen does."""


def check_loaded(
    model: Ensemble,
    database: Database,
    code: str,
    options: Mapping[str, Any],
    path: Path,
    data: Rows,
    table: Sequence[Column] = (),
) -> Check:
    """`data` is the file as treegen reads it. `table` has the columns of the user's table."""
    subject = f"{path.name} as {database.dialect.title} loads it"
    try:
        query = Query(model, code, database, options)
        source = _loaded(query, path, data, table)
        _, output = run_in_order(query, [source], data.size)
        return Judge(model, data, data.size).check(subject, output)
    except CodeFailed as error:
        return failure(subject, error)


def _loaded(query: Query, path: Path, data: Rows, table: Sequence[Column]) -> str:
    """A subquery that gives the file's columns the names that the query reads."""
    database, inputs = query.database, query.columns.inputs
    features = [query.model.features[position].name for position in inputs]
    types = {column.name: column.type for column in (*usual_columns(query, data), *table)}
    pairs = list(zip(features, inputs.values(), strict=True))
    try:
        loaded = database.load_csv(path, {feature: types[name] for feature, name in pairs})
        names = database.query(f"SELECT * FROM {loaded} LIMIT 0").names
        [(size,)] = database.query(f"SELECT COUNT(*) FROM {loaded}").rows
        places = find_columns(names, features)
    except TreegenError as error:
        raise NotLoaded(str(error).splitlines()[0]) from error
    if size != data.size:
        raise NotLoaded(f"it finds {size:,} rows, not {data.size:,}")
    columns = dict.fromkeys(query.kept, ROW)
    for place, name in zip(places, inputs.values(), strict=True):
        columns[name] = database.name(names[place])
    selected = (f"f.{sql} AS {database.name(name)}" for name, sql in columns.items())
    return f"(SELECT {', '.join([ROW, *selected])} FROM {loaded} f)"
