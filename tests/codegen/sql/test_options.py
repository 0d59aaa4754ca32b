"""The options of the sql target, what it refuses, and the dialects that cannot be run here."""

import re
import sqlite3
from contextlib import closing

import jinja2
import pytest
import sqlglot
from hypothesis import given
from hypothesis import strategies as st
from sqlglot import exp

import treegen
from tests.codegen.sql import models
from tests.codegen.sql.test_round_trip import AWKWARD
from tests.strategies import ensembles
from treegen import TreegenError

UNRUN = {"sqlserver": "tsql"} | {n: n for n in ("bigquery", "snowflake", "trino", "oracle")}
STUMP = models.cut(2.5)


@pytest.fixture
def database():
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("CREATE TABLE data (x, prediction, size)")
        connection.execute("INSERT INTO data VALUES (3, 'old', 1)")
        yield connection


def rows(database, query):
    cursor = database.execute(query)
    return [dict(zip((c[0] for c in cursor.description), row, strict=True)) for row in cursor]


def test_a_small_tree_is_one_plain_case():
    query = treegen.emit(STUMP, "sql", dialect="PostgreSQL", table='shop."a.b"')
    assert query.endswith(
        'SELECT\n  CASE\n    WHEN "x" > 2.5::float8 AND "x" <> \'NaN\'::float8 '
        'THEN 1.0::float8\n    ELSE 0.0::float8\n  END AS prediction\nFROM "shop"."a.b"\n'
    )


def test_keep_rename_view_and_expression(database):
    query = treegen.emit(STUMP, "sql", keep=["prediction", "x"], rule_id=True)
    assert rows(database, query) == [
        {"input_prediction": "old", "x": 3, "prediction": 1, "rule_id": 2}
    ]
    database.execute(treegen.emit(STUMP, "sql", view="scored", rename={"x": "size"}))
    assert rows(database, "SELECT * FROM scored") == [{"prediction": 0}]
    expression = treegen.emit(STUMP, "sql", expression=True)
    assert rows(database, f"SELECT {expression} AS y FROM data") == [{"y": 1}]


def test_a_table_named_like_a_step(database):
    database.execute("ALTER TABLE data RENAME TO inputs")
    twice = models.model(STUMP.ensemble.features, STUMP.ensemble.trees * 2)
    assert rows(database, treegen.emit(twice, "sql", table="inputs")) == [{"prediction": 2}]


def test_one_when_per_rule():
    assert treegen.emit(models.balanced(20), "sql", style="rules").count("WHEN") == 20


def test_dbt_renders_to_the_plain_query():
    model = models.member(
        ["{{ 1 }}", "{% x", "{#{{{"], ["{{ 1 }}", "{% x", "{#{{{"], name="{{ x }}"
    )
    template = treegen.emit(model, "sql", dialect="duckdb", table="orders", dbt=True)
    rendered = jinja2.Template(template, keep_trailing_newline=True).render(ref='"{}"'.format)
    assert rendered == treegen.emit(model, "sql", dialect="duckdb", table="orders")
    assert "{{ source('shop', 'orders') }}" in treegen.emit(
        model, "sql", table="shop.orders", dbt=True
    )


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (STUMP, {"dialect": "db2"}, "unknown --dialect 'db2'"),
        (STUMP, {"style": "flat"}, "unknown --style"),
        (STUMP, {"proba": True}, "no probabilities"),
        (STUMP, {"expression": True, "rule_id": True}, "prediction alone"),
        (STUMP, {"rename": {"z": "a"}}, "'z', which is not a feature"),
        (STUMP, {"table": "a..b"}, "is empty; change --table"),
        (STUMP, {"keep": ["X"]}, "takes 'x' and 'X' for one column"),
        (STUMP, {"rename": {"x": "a\0"}}, "has '\\x00'; use --rename"),
        (STUMP, {"dialect": "postgres", "rename": {"x": "体" * 22}}, "longer than 63 bytes"),
        (STUMP, {"dialect": "spark", "rename": {"x": "${a}"}}, "has '${'"),
        (STUMP, {"dialect": "mysql", "rename": {"x": "a "}}, "has ' '"),
        (models.member(["\0", "a"], ["\0"]), {}, "the text '\\x00'"),
        (models.member(["", "a"], [""]), {"dialect": "oracle"}, "the text ''"),
        (models.balanced(2, trees=201), {"expression": True}, "201 trees"),
        (models.balanced(2, trees=1700), {"dialect": "postgres", "rule_id": True}, "is 1,664"),
    ],
)
def test_refusals(model, options, message):
    with pytest.raises(TreegenError, match=re.escape(message)):
        treegen.emit(model, "sql", **options)


def test_too_long_a_query_is_refused_with_its_size():
    with pytest.raises(TreegenError, match=r"needs [\d,]+ bytes; the limit for Trino is 1,000,000"):
        treegen.emit(models.balanced(64, trees=300), "sql", dialect="trino")


@pytest.mark.parametrize("dialect", UNRUN)
@given(ensembles(st.text("abcAB_", min_size=1, max_size=4)), st.sampled_from([None, "a.b"]))
def test_unrun_dialects_parse(dialect, ensemble, view):
    options = {"rule_id": True, "proba": bool(ensemble.classes), "keep": ["id"], "view": view}
    query = treegen.emit(treegen.Model(ensemble), "sql", dialect=dialect, **options)
    statement = sqlglot.parse_one(query, UNRUN[dialect])
    select = statement.expression if view else statement
    assert [name.lower() for name in select.named_selects[:2]] == ["id", "prediction"]


@pytest.mark.parametrize("dialect", UNRUN)
def test_unrun_dialects_keep_text_as_text(dialect):
    texts = [text for text in AWKWARD if text.isprintable() and text == text.strip() != ""]
    query = treegen.emit(models.member([*texts, "z"], texts), "sql", dialect=dialect)
    listed = sqlglot.parse_one(query, UNRUN[dialect]).find(exp.In).expressions
    assert [item.name.replace("\\x24", "$") for item in listed] == texts


def test_sql_server_marks_trailing_spaces_once_for_each_column():
    query = treegen.emit(models.member(["a", "b"], ["a"]), "sql", dialect="mssql")
    assert query.count("NCHAR(0)") == 1
    assert "WHEN x_value = N'a' THEN" in query


def test_sql_server_nests_at_most_ten_deep():
    query = treegen.emit(models.balanced(4096), "sql", dialect="mssql")
    depth = deepest = 0
    for word in re.findall(r"\b(?:CASE|END)\b", query):
        depth += 1 if word == "CASE" else -1
        deepest = max(deepest, depth)
    assert deepest <= 7  # a test on text takes two more, and an ensemble's label one
