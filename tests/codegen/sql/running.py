"""Fixtures that run emitted SQL on plain connections, with none of `verify` in between."""

import json
from contextlib import closing
from dataclasses import replace
from importlib import import_module
from itertools import count

import pytest

import treegen
from tests.codegen.sql.engines import BIGQUERY, SPARK, TRINO, connect
from tests.codegen.sql.googlesql import GoogleSQL
from treegen.databases.spark import spark_session
from treegen.ir.output import Divide, OutputStage

_NUMBERS = count()
# The tests name types as most engines do.
_TYPES = {
    "postgres": {"DOUBLE": "DOUBLE PRECISION", "FLOAT": "REAL"},
    "trino": {"TEXT": "VARCHAR", "FLOAT": "REAL", "TIMESTAMP": "TIMESTAMP(6)"},
    "mysql": {"TIMESTAMP": "DATETIME(6)"},
    "spark": {"TEXT": "STRING", "TIMESTAMP": "TIMESTAMP_NTZ"},
    "clickhouse": {"TIMESTAMP": "DateTime64(6, 'UTC')"},
    "bigquery": {
        "TEXT": "STRING",
        "DOUBLE": "FLOAT64",
        "TIMESTAMP": "DATETIME",
        "BOOLEAN": "BOOL",
        "DECIMAL(10, 3)": "NUMERIC",
        "DECIMAL(38, 18)": "BIGNUMERIC",
        **dict.fromkeys(["SMALLINT", "INTEGER", "BIGINT"], "INT64"),
    },
}


def on(*engines):
    """Run a test on only these engines."""
    marks = {"spark": SPARK, "trino": TRINO, "bigquery": BIGQUERY}
    chosen = [pytest.param(name, marks=marks.get(name, ())) for name in engines]
    return pytest.mark.parametrize("engine", chosen, indirect=True)


@pytest.fixture
def execute(engine):
    """Runs a statement, and gives its rows."""
    dialect = engine["dialect"]
    if dialect == "spark":
        spark = spark_session()
        yield lambda sql: spark.sql(sql).collect()
    elif dialect == "bigquery":
        evaluator = GoogleSQL(None)
        yield lambda sql: evaluator.query(sql).rows
    elif dialect == "clickhouse":
        with closing(import_module("chdb.session").Session()) as session:
            lines = lambda sql: session.query(sql, "JSONCompactEachRow").bytes().splitlines()  # noqa: E731
            yield lambda sql: list(map(json.loads, lines(sql)))
    else:

        def run(sql):
            cursor.execute(sql)
            return cursor.fetchall() if cursor.description else []

        with closing(connect(engine)) as connection:
            cursor = connection.cursor()
            yield run


@pytest.fixture
def stored(engine, execute, tmp_path):
    """Stores SQL literals in a column x, beside an id. Gives what to select them FROM."""
    dialect = engine["dialect"]

    def store(column_type, cells):
        column_type = _TYPES.get(dialect, {}).get(column_type, column_type)
        table = f"cells_{next(_NUMBERS)}"
        if dialect in ("trino", "bigquery", "spark"):  # they cast nothing when inserting
            cells = [f"CAST({cell} AS {column_type})" for cell in cells]
        if dialect == "bigquery":
            rows = (f"SELECT {n} AS id, {cell} AS x" for n, cell in enumerate(cells))
            return f"({' UNION ALL '.join(rows)})"
        columns = f"{table} (id INTEGER, x {column_type})"
        create = {
            "clickhouse": f"CREATE TEMPORARY TABLE {table} (id Int32, x Nullable({column_type}))",
            "spark": f"CREATE TABLE {columns} USING parquet LOCATION '{tmp_path / table}'",
            "trino": f"CREATE TABLE {columns}",
        }
        execute(create.get(dialect, f"CREATE TEMPORARY TABLE {columns}"))
        rows = ", ".join(f"({n}, {cell})" for n, cell in enumerate(cells))
        execute(f"INSERT INTO {table} VALUES {rows}")
        return table

    return store


@pytest.fixture
def predict(engine, execute, stored):
    """Gives a model's predictions for SQL literals that are stored in a column of some type."""
    dialect = engine["dialect"]

    def run(model, column_type, cells):
        source = stored(column_type, cells)
        # The same tree twice is an ensemble. That and an expression each read in their own way.
        twice = replace(
            model.ensemble, trees=model.ensemble.trees * 2, output=OutputStage((Divide(2.0),))
        )
        queries = [
            treegen.emit(each, "sql", dialect=dialect, table="source", keep=["id"])
            .replace('FROM "source"', f"FROM {source}")
            .replace("FROM `source`", f"FROM {source}")
            for each in (model, treegen.Model(twice))
        ]
        expression = treegen.emit(model, "sql", dialect=dialect, expression=True)
        queries.append(f"SELECT id, {expression} AS y FROM {source} t")
        alone, *others = ([y for _, y in sorted(map(tuple, execute(query)))] for query in queries)
        assert others == [alone, alone]
        return alone

    return run
