"""Queries on tables with the column types that people have. Expected values are worked by hand."""

from datetime import UTC, datetime
from importlib import import_module

import pandas as pd
import pytest

import treegen
from tests.codegen.sql import models
from tests.codegen.sql.running import execute, on, predict, stored  # noqa: F401
from tests.conftest import need_module
from treegen.ir.features import Spelling

# ruff: noqa: F811  (a test's arguments have the names of the imported fixtures)


def test_real(engine, predict):
    # 0.1 as a float32 is above the double 0.1. SQLite has no float32.
    expected = [0, int(engine["dialect"] != "sqlite"), 1, 0]
    assert predict(models.cut(0.1), "FLOAT", ["0.09", "0.1", "0.11", "NULL"]) == expected


@pytest.mark.parametrize("decimal", ["DECIMAL(10, 3)", "DECIMAL(38, 18)"])
def test_decimal(predict, decimal):
    cells = ["5843.626", "5843.627", "5843.628", "NULL"]
    assert predict(models.cut(5843.627, missing=1), decimal, cells) == [0, 0, 1, 1]
    assert predict(models.member([0.1, 5843.627], [5843.627]), decimal, cells) == [0, 1, 0, 0]


def test_a_threshold_is_not_rounded_to_a_decimal_column_s_scale(predict):
    assert predict(models.cut(0.003999999957159162), "DECIMAL(10, 3)", ["0.003", "0.004"]) == [0, 1]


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


@on("sqlite", "duckdb", "postgres", "mysql", "mariadb", "clickhouse", "spark", "trino")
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
        "trino": "VARCHAR",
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


@on("sqlite", "duckdb", "postgres", "mysql", "mariadb", "clickhouse", "spark", "trino")
def test_padded_and_enumerated_text(engine, predict):
    model = models.member(["a", "abc", "a long one"], ["a", "a long one"])
    padded = "FixedString(3)" if engine["dialect"] == "clickhouse" else "CHAR(3)"
    enumerated = ["ENUM('a', 'abc')"] * (engine["dialect"] in ("duckdb", "mysql", "clickhouse"))
    for column_type in [padded, *enumerated]:
        assert predict(model, column_type, ["'a'", "'abc'", "NULL"]) == [1, 0, 0]


@on("mysql", "mariadb", "duckdb")
def test_an_enum_of_numbers_is_read_by_its_text(predict):
    enum, cells = "ENUM('1', '5', '10')", ["'1'", "'5'", "'10'", "NULL"]
    assert predict(models.cut(4.0), enum, cells) == [0, 1, 1, 0]
    assert predict(models.member([1, 5, 10], [10]), enum, cells) == [0, 0, 1, 0]


@on("mysql", "mariadb")
def test_bits(predict):
    flag = models.member([False, True], [True], kind="boolean")
    assert predict(flag, "BIT(1)", [0, 1]) == predict(models.cut(0.5), "BIT(1)", [0, 1]) == [0, 1]


def test_dates(predict):
    midnight = datetime(2024, 3, 1, tzinfo=UTC).timestamp()
    by_day, by_noon = (models.cut(t, kind="date") for t in (midnight - 1, midnight + 43_200))
    days = [*(f"'{d}'" for d in ("2024-02-29", "2024-03-01", "2024-03-02")), "NULL"]
    assert predict(by_day, "DATE", days) == [0, 1, 1, 0]
    assert predict(by_noon, "DATE", days) == [0, 0, 1, 0]
    moments = ["02-29 23:59:59.999999", "03-01 00:00:00", "03-01 12:00:00.999999", "03-01 12:00:01"]
    moments = [f"'2024-{moment}'" for moment in moments]
    assert predict(by_day, "TIMESTAMP", moments) == [0, 1, 1, 1]
    assert predict(by_noon, "TIMESTAMP", moments) == [0, 0, 0, 1]


@pytest.mark.parametrize("zone", ["Europe/Paris", None])
def test_a_model_records_whether_its_dates_had_a_zone(zone, tmp_path):
    hours = pd.date_range("2024-03-01 10:00", periods=4, freq="h", tz=zone)
    frame = pd.DataFrame({"x": hours, "y": list("aabb")})
    frame.to_csv(path := tmp_path / "rows.csv", index=False)
    for rows in frame, frame.astype({"x": object}), pd.read_csv(path), treegen.read_table(path):
        assert treegen.learn(rows, "y").ensemble.features[0].spelling.zoned == bool(zone)


@on("duckdb", "postgres", "spark", "trino")
def test_dates_learned_with_a_zone_are_read_in_utc(engine, execute, predict):
    noon = datetime(2024, 3, 1, 12, tzinfo=UTC).timestamp()
    model = models.cut(noon - 1, kind="date", spelling=Spelling(zoned=True))
    is_spark = engine["dialect"] == "spark"
    execute("SET TIME ZONE 'Asia/Tokyo'")
    zoned = "TIMESTAMP_LTZ" if is_spark else "TIMESTAMP WITH TIME ZONE"
    cells = ["'2024-03-01 20:00:00+09:00'", "'2024-03-01 07:00:00-05:00'"]
    assert predict(model, zoned, cells) == [0, 1]
    in_utc = ["'2024-03-01 11:00:00'", "'2024-03-01 12:00:00'"]
    assert predict(model, "TIMESTAMP", in_utc) == [0, 1]


def test_a_column_that_the_table_lacks_is_an_error(predict):
    with pytest.raises(Exception, match="nope"):
        predict(models.cut(2.0, name="nope"), "INTEGER", [1])
