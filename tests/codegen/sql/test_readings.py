"""ir/inputs.py in each engine: what is missing, what is an error, and what loaders have typed."""

import pytest

import treegen
from tests.codegen.sql import models
from tests.codegen.sql.running import execute, on, predict, stored  # noqa: F401
from treegen.ir.features import Spelling

# ruff: noqa: F811  (a test's arguments have the names of the imported fixtures)

NEW_YEAR = 1_704_067_199.0  # the last second of 2023
FIVE_PM = 61_199.0  # the last second before it
FLAG = {"categories": [False, True], "chosen": [True], "kind": "boolean"}


def quoted(*texts):
    return [f"'{text}'" for text in texts]


@pytest.mark.parametrize("missing", [0, 1])
def test_text_columns_with_the_gaps_that_training_had(predict, missing):
    gaps = [*quoted("", " ", "NA", " n/a", "?"), "NULL"]
    for model, present in [
        (models.cut(9.5, missing, had_missing=True), ("-3", "1e1")),
        (models.member([0, 10], [10], missing, had_missing=True), ("0", "10.0")),
        (models.cut(NEW_YEAR, missing, "date", had_missing=True), ("2023-12-31", "2024-01-01")),
        (models.cut(FIVE_PM, missing, "time"), ("9:30", "17:00")),
        (models.member(**FLAG, missing=missing), ("0", " True")),
    ]:
        assert predict(model, "TEXT", quoted(*present) + gaps) == [0, 1] + [missing] * len(gaps)


@on("sqlite")
@pytest.mark.parametrize("column_type", ["TEXT", "REAL", "INTEGER", ""])
def test_any_sqlite_column_may_hold_text(predict, column_type):
    cells = [*quoted("2", " 10 ", "", "NA"), 2, 10.5]
    assert predict(models.cut(9.5, missing=1), column_type, cells) == [0, 1, 1, 1, 0, 1]
    cells = [*quoted("false", "0", "True", "1", ""), 0, 1]
    assert predict(models.member(**FLAG), column_type, cells) == [0, 0, 1, 1, 0, 0, 1]


@pytest.mark.parametrize(
    ("model", "texts"),
    [
        (models.cut(2.5), ["$900.50", "1,200"]),
        (models.cut(2.5, had_missing=True), ["10 kg"]),
        (models.cut(2.5, spelling=Spelling(decimal_comma=True)), ["1.250"]),
        (models.cut(NEW_YEAR, kind="date"), ["28/07/2024"]),
        (models.cut(NEW_YEAR, kind="date", had_missing=True), ["01/02/24", "2024-13-45"]),
        (models.cut(FIVE_PM, kind="time"), ["5:30 PM", "25:00"]),
        (models.member(**FLAG), ["2"]),
    ],
    ids=["number", "number with gaps", "comma", "date", "date with gaps", "time", "boolean"],
)
def test_unreadable_text_is_an_error(engine, execute, stored, model, texts):
    expression = treegen.emit(model, "sql", dialect=engine["dialect"], expression=True)
    for text in texts:
        source = stored("TEXT", quoted(text))
        with pytest.raises(Exception, match=r"(?i)cannot|could not|invalid|bad double|no operat"):
            execute(f"SELECT {expression} FROM {source} t")


def test_the_error_names_the_column(predict):
    with pytest.raises(Exception, match="cannot read x as a time"):
        predict(models.cut(FIVE_PM, kind="time"), "TEXT", quoted("9:30", "noon"))


@pytest.mark.parametrize("missing", [0, 1])
def test_missing_markers(predict, missing):
    spelling = Spelling(missing=("-999", "unknown"))
    number = models.cut(-5.0, missing, spelling=spelling)
    assert predict(number, "INTEGER", [-998, 0, -999]) == [0, 1, missing]
    assert predict(number, "TEXT", quoted("0", "-999.0", "Unknown")) == [1, missing, missing]
    category = models.member(["a", "4"], ["4"], missing, spelling=spelling)
    assert predict(category, "TEXT", quoted("a", "4", "", "unknown")) == [0, 1, missing, missing]
    assert predict(category, "DOUBLE", [5, 4, -999]) == [0, 1, missing]
    date = models.cut(NEW_YEAR, missing, "date", spelling=Spelling(missing=("1970-01-01",)))
    assert predict(date, "DATE", quoted("1970-01-02", "1970-01-01")) == [0, missing]


def test_a_blank_category_is_missing(predict):
    model = models.member(["a", "b"], ["b"], missing=1)
    assert predict(model, "TEXT", quoted("a", "b", "", " ", "unseen")) == [0, 1, 1, 0, 0]


def test_padding_is_trimmed_only_if_training_had_it(predict):
    cells = quoted("b", " b ", "\xa0b", "a")
    for spelling, expected in [
        (Spelling(), [1, 0, 0, 0]),
        (Spelling(tidied=True), [1, 1, 0, 0]),
        (Spelling(tidied=True, padding="\xa0"), [1, 1, 1, 0]),
    ]:
        model = models.member(["a", "b"], ["b"], spelling=spelling)
        assert predict(model, "TEXT", cells) == expected


def test_categories_that_a_loader_made_numbers(predict):
    model = models.member(["02134", "4", "2.50", "6"], ["02134", "4", "2.50"])
    assert predict(model, "DOUBLE", [2134, 4, 2.5, 6, 4.25, "NULL"]) == [1, 1, 1, 0, 0, 0]
    assert predict(model, "INTEGER", [2134, 4, 6]) == [1, 1, 0]
    assert predict(model, "TEXT", quoted("02134", "4", "2134", "4.0")) == [1, 1, 0, 0]
    long_ids = models.member([str(2**60 + 1), "7"], [str(2**60 + 1)])
    assert predict(long_ids, "BIGINT", [2**60 + 1, 2**60 + 2, 7]) == [1, 0, 0]


@on("sqlite")
def test_categories_in_an_untyped_column(predict):
    assert predict(models.member(["4", "6"], ["4"]), "", [4, 4.0, "'4'", 6.0]) == [1, 1, 1, 0]


def test_two_categories_with_one_number_are_an_error(predict):
    model = models.member(["3.1", "3.10", "4"], ["3.1", "4"])
    assert predict(model, "TEXT", quoted("3.1", "3.10")) == [1, 0]
    assert predict(model, "DOUBLE", [4, 5]) == [1, 0]
    with pytest.raises(Exception, match="cannot read x as one category"):
        predict(model, "DOUBLE", [3.1])


def test_categories_that_a_loader_made_booleans(predict):
    model = models.member(["No", "No internet", "Yes"], ["Yes"], missing=1)
    assert predict(model, "BOOLEAN", ["FALSE", "TRUE", "NULL"]) == [0, 1, 1]
    assert predict(model, "TEXT", quoted("No", "Yes", "yes", "true", "1")) == [0, 1, 0, 0, 0]


def test_categories_that_a_loader_made_dates(predict):
    model = models.member(["2024-01-31", "2024-02-29"], ["2024-02-29"])
    assert predict(model, "DATE", quoted("2024-01-31", "2024-02-29")) == [0, 1]


@on("duckdb", "postgres", "mysql", "mariadb", "trino", "bigquery")
def test_time_columns(predict):
    cells = [*quoted("09:00:00", "16:59:59", "17:00:00"), "NULL"]
    assert predict(models.cut(FIVE_PM, kind="time"), "TIME", cells) == [0, 0, 1, 0]
    assert predict(models.member(["9:00", "17:00"], ["9:00"]), "TIME", cells) == [1, 0, 0, 0]


@pytest.mark.parametrize(
    ("model", "column_type", "cells"),
    [
        (models.cut(1_700_000_030.5), "DOUBLE", [1_700_000_030, 1_700_000_031]),
        (models.member(["a", "b"], ["b"]), "TEXT", quoted("B", "b")),
        (models.member(**FLAG), "BOOLEAN", ["FALSE", "TRUE"]),
        (models.cut(NEW_YEAR, kind="date"), "DATE", quoted("2023-12-31", "2024-01-01")),
        (models.cut(FIVE_PM, kind="time"), "TEXT", quoted("9:30", "17:00")),
    ],
    ids=["number", "category", "boolean", "date", "time"],
)
def test_sql_with_no_dialect_runs_only_on_sqlite(
    engine, execute, stored, model, column_type, cells
):
    source = stored(column_type, cells)
    query = treegen.emit(model, "sql").replace('"data"', source)
    expression = f"SELECT {treegen.emit(model, 'sql', expression=True)} FROM {source} t"
    for sql in query, expression:
        if engine["dialect"] == "sqlite":
            assert execute(sql) == [(0,), (1,)]
        else:
            with pytest.raises(Exception, match=r"."):  # each engine refuses in its own words
                execute(sql)
