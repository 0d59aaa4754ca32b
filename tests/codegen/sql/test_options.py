"""The options of the sql target, its comments, and what it refuses."""

import json
import math
import re
import sqlite3
from contextlib import closing

import jinja2
import pytest
from hypothesis import given

import treegen
from tests.codegen.sql import models
from tests.samples import SAMPLES
from tests.strategies import single_models
from treegen import TreegenError
from treegen.ir.features import Feature
from treegen.ir.rules import rules_of
from treegen.ir.trees import Leaf, NumberSplit, Tree

STUMP = models.cut(2.5)
ANSWERS = models.model(
    [Feature("Size"), Feature("X")],
    [Tree((NumberSplit(0, (2.5,), (1, 2), 0), Leaf((0.25, 0.75)), Leaf((1.0, 0.0))))],
    classes=("No", "Yes"),
    base=(0.0, 0.0),
)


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
        """    "x"::float8 AS "x"
  FROM "shop"."a.b"
)
SELECT
  CASE
    WHEN "x" > 2.5 AND "x" <> 'NaN' THEN 1.0::float8  -- Rule 2
    ELSE 0.0::float8  -- Rule 1
  END AS prediction
FROM inputs
"""
    )


@given(single_models())
def test_each_rule_is_named_once_beside_its_own_answer(ensemble):
    query = treegen.emit(treegen.Model(ensemble), "sql", dialect="duckdb")
    answers = {rule.id: rule.answer.prediction for rule in rules_of(ensemble)}
    named, outcomes = [], {}
    for outcome, runs in re.findall(r"(?:THEN|ELSE) (.*)  -- Rules? ([\d, -]*\d)", query):
        for run in runs.split(", "):
            first, _, last = run.partition("-")
            for rule_id in range(int(first), int(last or first) + 1):
                named.append(rule_id)
                assert outcomes.setdefault(outcome, answers[rule_id]) == answers[rule_id]
    if len(set(answers.values())) > 1:
        assert sorted(named) == sorted(answers)


def test_a_list_is_one_arm_per_rule_in_order():
    query = treegen.emit(treegen.Model(SAMPLES["edited"]), "sql")
    arms = re.findall(r"(WHEN|ELSE) .* -- Rule (\d+)", query)
    assert arms == [("WHEN", "7"), ("WHEN", "2"), ("WHEN", "30"), ("ELSE", "4")]


def test_a_whole_number_column_reads_well():
    exact = treegen.emit(models.cut(math.nextafter(16, 0), missing=1, whole=True), "sql")
    assert 'WHEN "x" < 16 THEN' in exact
    noted = treegen.emit(models.cut(15.99999952316284, missing=1, whole=True), "sql")
    assert re.search(r'"x" <= 15.9999995\d+ THEN 0.0  -- Rule 1 \(x < 16\)', noted)


def test_outputs_can_be_chosen_and_named(database):
    options = {"probability_of": "Yes", "rule_id": True, "keep": ["size"], "lower_case": True}
    assert rows(database, treegen.emit(ANSWERS, "sql", **options)) == [
        {"size": 1, "prediction": "Yes", "rule_id": 1, "probability_yes": 0.75}
    ]
    alias = {"prediction": "size", "rule_id": "why", "probability_yes": "the risk"}
    assert rows(database, treegen.emit(ANSWERS, "sql", alias=alias, **options)) == [
        {"input_size": 1, "size": "Yes", "why": 1, "the risk": 0.75}
    ]
    expression = treegen.emit(ANSWERS, "sql", probability_of="No", expression=True)
    assert rows(database, f"SELECT {expression} AS y FROM data") == [{"y": 0.25}]


def test_the_header_records_the_options():
    options = {
        "table": "shop.people",
        "keep": ["id"],
        "lower_case": True,
        "probability_of": "Yes",
        "alias": {"prediction": "label"},
        "view": "scored",
    }
    query = treegen.emit(ANSWERS, "sql", dialect="postgres", **options)
    assert json.loads(re.search("-- Options: (.*)", query)[1]) == options
    assert '"size"::float8' in query


def test_keep_rename_view_and_expression(database):
    query = treegen.emit(STUMP, "sql", keep=["prediction", "x"], rule_id=True)
    assert rows(database, query) == [
        {"input_prediction": "old", "x": 3, "prediction": 1, "rule_id": 2}
    ]
    database.execute(treegen.emit(STUMP, "sql", view="scored", rename={"x": "size"}))
    assert rows(database, "SELECT * FROM scored") == [{"prediction": 0}]
    expression = treegen.emit(STUMP, "sql", expression=True)
    assert rows(database, f"SELECT {expression} AS y FROM data") == [{"y": 1}]
    everything = treegen.emit(STUMP, "sql", keep="*", alias={"prediction": "y"})
    assert rows(database, everything) == [{"x": 3, "prediction": "old", "size": 1, "y": 1}]


def test_a_table_named_like_a_step(database):
    database.execute("ALTER TABLE data RENAME TO inputs")
    twice = models.model(STUMP.ensemble.features, STUMP.ensemble.trees * 2)
    assert rows(database, treegen.emit(twice, "sql", table="inputs")) == [{"prediction": 2}]


def test_one_when_per_rule():
    assert treegen.emit(models.balanced(20), "sql", style="rules").count("-- Rule ") == 20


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
        (STUMP, {"dialect": "db2"}, "unknown `dialect=` 'db2'"),
        (STUMP, {"style": "flat"}, "unknown `style=`"),
        (STUMP, {"proba": True}, "no probabilities"),
        (STUMP, {"expression": True, "rule_id": True}, "prediction alone"),
        (STUMP, {"rename": {"z": "a"}}, "'z', which is not a feature"),
        (STUMP, {"table": "a..b"}, "is empty; change `table=`"),
        (STUMP, {"keep": ["X"]}, "takes 'x' and 'X' for one column"),
        (STUMP, {"rename": {"x": "a\0"}}, "has '\\x00'; use `rename=`"),
        (STUMP, {"dialect": "postgres", "rename": {"x": "体" * 22}}, "longer than 63 bytes"),
        (STUMP, {"dialect": "spark", "rename": {"x": "${a}"}}, "has '${'"),
        (STUMP, {"dialect": "mysql", "rename": {"x": "a "}}, "has ' '"),
        (models.member(["\0", "a"], ["\0"]), {}, "the text '\\x00'"),
        (models.member(["", "a"], [""]), {"dialect": "oracle"}, "the text ''"),
        (models.balanced(2, trees=201), {"dialect": "duckdb", "expression": True}, "not 201"),
        (ANSWERS, {"probability_of": "maybe"}, "'maybe', which is not a class: 'No', 'Yes'"),
        (ANSWERS, {"probability_of": "No", "proba": True}, "for all classes or"),
        (ANSWERS, {"alias": {"rule_id": "a"}}, "'rule_id', which is not among the outputs"),
        (ANSWERS, {"alias": {"rule_id": "Prediction"}, "rule_id": True}, "the same name"),
        (treegen.Model(SAMPLES["edited"]), {"proba": True}, "rule 30 has no probabilities"),
        (models.balanced(2, trees=1700), {"dialect": "postgres", "rule_id": True}, "is 1,664"),
    ],
)
def test_refusals(model, options, message):
    with pytest.raises(TreegenError, match=re.escape(message)):
        treegen.emit(model, "sql", **options)
