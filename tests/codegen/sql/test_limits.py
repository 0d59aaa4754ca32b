"""The limits of engines, and the dialects that cannot be run here, as their manuals state them."""

import re
from importlib import import_module

import jinja2
import numpy as np
import pandas as pd
import pytest
import sqlglot
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlglot import exp

import treegen
from tests.codegen.sql import models
from tests.codegen.sql.running import execute, on  # noqa: F401
from tests.codegen.sql.test_round_trip import AWKWARD
from tests.conftest import need_module
from tests.samples import SAMPLES
from tests.strategies import any_models
from treegen import TreegenError
from treegen.codegen.sql.dialects import DIALECTS

# ruff: noqa: F811  (a test's arguments have the names of the imported fixtures)

UNRUN = {"sqlserver": "tsql", "snowflake": "snowflake", "oracle": "oracle"}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_header_says_if_a_dialect_has_never_been_run(dialect):
    query = treegen.emit(models.cut(2.5), "sql", dialect=dialect)
    assert ("never" in query) == (dialect in [*UNRUN, "bigquery"])


@on("trino")
@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_default_boosted_models_run_on_trino(engine, execute, library):
    need_module(library)
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.normal(size=(5000, 10)), columns=[f"x{n}" for n in range(10)])
    y = (x["x0"] * x["x1"] + x["x2"] + rng.normal(size=len(x)) > 0).astype(int)
    if library == "xgboost":
        fitted = import_module(library).XGBClassifier().fit(x, y)
    else:
        fitted = import_module(library).LGBMClassifier(verbose=-1).fit(x, y)
    rows = (f"({n}, {', '.join(f'{v:.17e}' for v in x.iloc[n])})" for n in range(50))
    columns = f"t (id, {', '.join(x)})"
    execute(f"CREATE TABLE {library} AS SELECT * FROM (VALUES {', '.join(rows)}) {columns}")
    query = treegen.emit(fitted, "sql", dialect="trino", table=library, keep=["id"], proba=True)
    found = np.array(sorted(execute(query)))
    assert found[:, 1].tolist() == fitted.predict(x[:50]).tolist()
    assert found[:, 2:] == pytest.approx(fitted.predict_proba(x[:50]), abs=1e-5)


@on("trino")
def test_trino_runs_the_largest_tree_that_is_not_refused(engine):
    most = DIALECTS["trino"].tests
    assert treegen.verify(models.balanced(most + 1), "sql", **engine).ok
    with pytest.raises(TreegenError, match="tests in one tree; the limit for Trino"):
        treegen.emit(models.balanced(most + 2), "sql", dialect="trino")


@on("bigquery")
def test_a_column_with_the_name_of_its_table(execute):
    for name in "data", "t", "inputs":
        query = treegen.emit(models.cut(2.5, name=name), "sql", dialect="bigquery")
        assert execute(f"WITH data AS (SELECT 3 AS {name}) SELECT * FROM ({query})") == [[1]]


@pytest.mark.parametrize(("dialect", "trees"), [("snowflake", 30), ("bigquery", 80)])
def test_a_query_too_long_for_a_view(dialect, trees):
    large, small = models.balanced(64, trees=trees), models.cut(2.5)
    with pytest.raises(TreegenError, match=r"a view in \w+ holds [\d,]+ bytes"):
        treegen.emit(large, "sql", dialect=dialect, view="scored")
    for model, expected in (large, [{"materialized": "table"}]), (small, []):
        configured = []
        template = jinja2.Template(treegen.emit(model, "sql", dialect=dialect, dbt=True))
        template.render(ref=str, config=lambda into=configured, **config: into.append(config))
        assert configured == expected


def test_sql_server_is_given_no_threshold_that_it_would_read_as_zero():
    assert "[x] < 0 THEN" in treegen.emit(models.cut(-5e-324, 1), "sql", dialect="mssql")
    assert "[x] >= 0 THEN" in treegen.emit(models.cut(-5e-324, 0), "sql", dialect="mssql")


def test_sql_server_has_at_most_65535_names_and_constants_in_a_select():
    query = treegen.emit(models.balanced(128, trees=200), "sql", dialect="mssql")
    lists = re.sub("--.*", "", query).split("SELECT")
    counts = [len(re.findall(r"x\d_(?:low|high)|\d\.\d+|tree_", text)) for text in lists]
    assert max(counts) <= 65_535 < sum(counts)
    with pytest.raises(TreegenError, match="in one SELECT; the limit for SQL Server is 65,535"):
        treegen.emit(models.balanced(12_000), "sql", dialect="mssql", rule_id=True)


def test_a_view_in_sql_server_has_1024_columns():
    model = models.balanced(2, trees=1024)
    with pytest.raises(TreegenError, match="1,025 columns in a view"):
        treegen.emit(model, "sql", dialect="mssql", rule_id=True, view="scored")


def test_sql_server_needs_no_with_so_a_query_can_be_a_subquery():
    query = treegen.emit(treegen.Model(SAMPLES["calibrated"]), "sql", dialect="mssql", proba=True)
    assert not sqlglot.parse_one(query, "tsql").find(exp.With)


def test_oracle_needs_no_extended_string_size():
    assert "COLLATE" not in treegen.emit(models.member(["a", "b"], ["a"]), "sql", dialect="oracle")


def test_too_long_a_query_is_refused_with_its_size():
    with pytest.raises(TreegenError, match=r"needs [\d,]+ bytes; the limit for Trino is 1,000,000"):
        treegen.emit(models.balanced(64, trees=300), "sql", dialect="trino")


@pytest.mark.parametrize("dialect", UNRUN)
@settings(max_examples=20)
@given(any_models(st.text("abcAB_", min_size=1, max_size=4)), st.sampled_from([None, "a.b"]))
def test_unrun_dialects_parse(dialect, ensemble, view):
    options = {"rule_id": True, "proba": ensemble.has_probabilities, "keep": ["id"], "view": view}
    query = treegen.emit(treegen.Model(ensemble), "sql", dialect=dialect, **options)
    statement = sqlglot.parse_one(query, UNRUN[dialect])
    select = statement.expression if view else statement
    assert [name.lower() for name in select.named_selects[:2]] == ["id", "prediction"]


@pytest.mark.parametrize("dialect", UNRUN)
def test_unrun_dialects_keep_text_as_text(dialect):
    texts = [text for text in AWKWARD if text.isprintable() and text == text.strip() != ""]
    query = treegen.emit(models.member([*texts, "z"], texts), "sql", dialect=dialect)
    listed = sqlglot.parse_one(query, UNRUN[dialect]).selects[0].find(exp.In).expressions
    assert [item.name.replace("\\x24", "$") for item in listed] == texts


def test_sql_server_marks_trailing_spaces_once_for_each_column():
    query = treegen.emit(models.member(["a", "b"], ["a"]), "sql", dialect="mssql")
    assert query.count("NCHAR(0)") == 1
    assert "WHEN [x] = N'a' THEN" in query


def test_sql_server_nests_at_most_ten_deep():
    query = treegen.emit(models.balanced(4096), "sql", dialect="mssql")
    depth = deepest = 0
    for word in re.findall(r"\b(?:CASE|END)\b", query):
        depth += 1 if word == "CASE" else -1
        deepest = max(deepest, depth)
    assert deepest <= 10
