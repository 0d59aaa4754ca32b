"""Queries on tables with the column types that people have. Expected values are worked by hand."""

import json
from contextlib import closing
from datetime import UTC, datetime
from importlib import import_module
from itertools import count

import pandas as pd
import pytest

import treegen
from tests.codegen.sql import models
from tests.codegen.sql.conftest import connect
from tests.conftest import need_module
from treegen.checking.runners.sql.engines import spark_session


@pytest.fixture
def execute(engine):
    """Runs a statement on a plain connection, and gives its rows."""
    dialect = engine["dialect"]
    if dialect == "spark":
        spark = spark_session()
        yield lambda sql: spark.sql(sql).collect()
        return
    if dialect == "clickhouse":
        with closing(import_module("chdb.session").Session()) as session:
            lines = lambda sql: session.query(sql, "JSONCompactEachRow").bytes().splitlines()  # noqa: E731
            yield lambda sql: list(map(json.loads, lines(sql)))
        return

    def run(sql):
        cursor.execute(sql)
        return cursor.fetchall() if cursor.description else []

    with closing(connect(engine)) as connection:
        cursor = connection.cursor()
        yield run


@pytest.fixture
def predict(engine, execute, tmp_path):
    """Gives a model's predictions for SQL literals that are stored in a column of some type."""
    dialect, numbers = engine["dialect"], count()

    def run(model, column_type, cells):
        table = f"{tmp_path.name.lower()}_{next(numbers)}"
        columns = f"{table} (id INTEGER, x {column_type})"
        create = {
            "clickhouse": f"CREATE TEMPORARY TABLE {table} (id Int32, x Nullable({column_type}))",
            "spark": f"CREATE TABLE {columns} USING parquet LOCATION '{tmp_path / table}'",
        }
        execute(create.get(dialect, f"CREATE TEMPORARY TABLE {columns}"))
        rows = ", ".join(f"({n}, {cell})" for n, cell in enumerate(cells))
        execute(f"INSERT INTO {table} VALUES {rows}")
        # The same tree twice is laid out as an ensemble, which reads its inputs in another way.
        twice = models.model(model.ensemble.features, model.ensemble.trees * 2, divisor=2)
        options = {"dialect": dialect, "table": table, "keep": ["id"]}
        alone, together = (
            [prediction for _, prediction in sorted(execute(treegen.emit(m, "sql", **options)))]
            for m in (model, twice)
        )
        assert alone == together
        return alone

    return run


def test_real(engine, predict):
    real = {"postgres": "REAL"}.get(engine["dialect"], "FLOAT")
    # 0.1 as a float32 is above the double 0.1. SQLite has no float32.
    expected = [0, int(engine["dialect"] != "sqlite"), 1, 0]
    assert predict(models.cut(0.1), real, ["0.09", "0.1", "0.11", "NULL"]) == expected


@pytest.mark.parametrize("decimal", ["DECIMAL(10, 3)", "DECIMAL(38, 18)"])
def test_decimal(predict, decimal):
    cells = ["5843.626", "5843.627", "5843.628", "NULL"]
    assert predict(models.cut(5843.627, missing=1), decimal, cells) == [0, 0, 1, 1]
    assert predict(models.member([0.1, 5843.627], [5843.627]), decimal, cells) == [0, 1, 0, 0]


def test_integers(predict):
    assert predict(models.cut(20240101.5), "INTEGER", [20240101, 20240102, "NULL"]) == [0, 1, 0]
    # As doubles, the first two are equal.
    assert predict(models.cut(2.0**53), "BIGINT", [2**53, 2**53 + 1, 2**53 + 2]) == [0, 0, 1]
    assert predict(models.member([1, 2, 70_000], [2, 70_000]), "SMALLINT", [1, 2, 3]) == [0, 1, 0]


def test_booleans(engine, predict):
    flag = models.member([False, True], [True], missing=1, kind="boolean")
    assert predict(flag, "BOOLEAN", ["FALSE", "TRUE", "NULL"]) == [0, 1, 1]
    assert predict(flag, "INTEGER", [0, 1, "NULL"]) == [0, 1, 1]
    if engine["dialect"] == "postgres":
        with pytest.raises(Exception, match="cannot cast type boolean"):
            predict(models.cut(0.5), "BOOLEAN", ["TRUE"])
    else:
        assert predict(models.cut(0.5), "BOOLEAN", ["FALSE", "TRUE", "NULL"]) == [0, 1, 0]


def test_an_imported_model_on_a_boolean_column(predict):
    x = pd.DataFrame({"x": [False, True]})
    need_module("sklearn")
    fitted = import_module("sklearn.tree").DecisionTreeRegressor().fit(x, [0, 1])
    assert predict(treegen.convert(fitted, data=x), "BOOLEAN", ["FALSE", "TRUE"]) == [0, 1]


def test_text_under_any_collation(engine, execute, predict):
    if engine["dialect"] == "postgres":
        execute(
            "CREATE COLLATION pg_temp.blind "
            "(provider = icu, locale = 'und-u-ks-level1', deterministic = false)"
        )
    blind = {
        "sqlite": "TEXT COLLATE NOCASE",
        "duckdb": "TEXT COLLATE NOCASE.NOACCENT",
        "postgres": "TEXT COLLATE pg_temp.blind",
        "mysql": "VARCHAR(9) CHARACTER SET latin1",
        "clickhouse": "String",
        "spark": "STRING COLLATE UNICODE_CI_AI",
    }[engine["dialect"]]
    cells = ["'a'", "'A'", "'á'", "'a '", "'é'", "'e'", "NULL"]
    assert predict(models.member(["a", "é", "z"], ["a", "é"]), blind, cells) == [
        1,
        0,
        0,
        0,
        1,
        0,
        0,
    ]
    assert predict(models.member(["a", "z"], ["a"]), blind, cells) == [1, 0, 0, 0, 0, 0, 0]


def test_padded_and_enumerated_text(engine, predict):
    model = models.member(["a", "abc", "a long one"], ["a", "a long one"])
    padded = "FixedString(3)" if engine["dialect"] == "clickhouse" else "CHAR(3)"
    enumerated = ["ENUM('a', 'abc')"] * (engine["dialect"] in ("duckdb", "mysql", "clickhouse"))
    for column_type in [padded, *enumerated]:
        assert predict(model, column_type, ["'a'", "'abc'", "NULL"]) == [1, 0, 0]


def test_dates(engine, predict):
    dialect = engine["dialect"]
    day, time = ("DATE ", "TIMESTAMP_NTZ ") if dialect == "spark" else ("", "")
    timestamp = {
        "mysql": "DATETIME(6)",
        "clickhouse": "DateTime64(6, 'UTC')",
        "spark": "TIMESTAMP_NTZ",
    }.get(dialect, "TIMESTAMP")
    midnight = datetime(2024, 3, 1, tzinfo=UTC).timestamp()
    by_day, by_noon = (models.cut(t, kind="date") for t in (midnight - 1, midnight + 43_200))
    days = [*(f"{day}'{d}'" for d in ("2024-02-29", "2024-03-01", "2024-03-02")), "NULL"]
    assert predict(by_day, "DATE", days) == [0, 1, 1, 0]
    assert predict(by_noon, "DATE", days) == [0, 0, 1, 0]
    moments = ["02-29 23:59:59.999999", "03-01 00:00:00", "03-01T12:00:00.999999", "03-01 12:00:01"]
    moments = [f"{time}'2024-{moment}'" for moment in moments]
    assert predict(by_day, timestamp, moments) == [0, 1, 1, 1]
    assert predict(by_noon, timestamp, moments) == [0, 0, 0, 1]


@pytest.mark.parametrize("engine", ["sqlite"], indirect=True)
def test_numbers_imported_as_text(predict):
    assert predict(models.cut(9.5), "TEXT", ["'2'", "'10'", "NULL"]) == [0, 1, 0]


@pytest.mark.parametrize("engine", ["sqlite"], indirect=True)
@pytest.mark.parametrize("column_type", ["TEXT", "REAL", "INTEGER", ""])
@pytest.mark.parametrize("missing", [0, 1])
def test_gaps_imported_as_text(predict, column_type, missing):
    gaps = ["''", "' '", "'NA'", "NULL", "'1,200'", "'10 kg'", "'-5%'", "'1e309?'"]
    cells = ["'-3'", "'0'", "'1e1'", *gaps]
    for model, present in [
        (models.cut(-1.0, missing), [0, 1, 1]),
        (models.cut(0.5, missing), [0, 0, 1]),
        (models.cut(2.5, missing), [0, 0, 1]),
        (models.cut(1.5e308, missing), [0, 0, 0]),
        (models.member([0, 10], [0], missing), [0, 1, 0]),
        (models.member([0, 10], [10], missing), [0, 0, 1]),
    ]:
        assert predict(model, column_type, cells) == present + [missing] * len(gaps)
    cells = ["'false'", "'0'", "0", "'True'", "'1'", "1", "''", "NULL"]
    flag = models.member([False, True], [True], missing, kind="boolean")
    assert predict(flag, column_type, cells) == [0, 0, 0, 1, 1, 1, missing, missing]


@pytest.mark.parametrize("engine", ["duckdb"], indirect=True)
@pytest.mark.parametrize("missing", [0, 1])
def test_yes_and_no_loaded_as_booleans(predict, missing):
    model, cells = models.member(["No", "Yes"], ["Yes"], missing), ["'No'", "'Yes'", "NULL"]
    for column_type in "BOOLEAN", "VARCHAR", "ENUM('No', 'Yes')":
        assert predict(model, column_type, cells) == [0, 1, missing]
    assert predict(model, "VARCHAR COLLATE NOCASE", ["'yes'", "'true'", "'Yes'"]) == [0, 0, 1]


def test_a_column_that_the_table_lacks_is_an_error(predict):
    with pytest.raises(Exception, match="nope"):
        predict(models.cut(2.0, name="nope"), "INTEGER", [1])
