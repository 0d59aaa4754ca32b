import itertools

import duckdb
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import treegen
from tests.codegen.sql.servers import postgres
from tests.strategies import decoded, encoded_rows, single_models

VALUES = {
    "age": ("integer", [None, 17, 18, 19, 40]),
    "plan": ("text", [None, "", "basic", "pro", "Pro"]),
    "member": ("boolean", [None, False, True]),
    "joined": ("date", [None, "2023-12-31", "2024-01-01", "2024-01-02"]),
}
ROWS = list(itertools.product(*(values for _, values in VALUES.values())))
FRAME = pd.DataFrame(ROWS, columns=list(VALUES), dtype=object)
ATOMS = [
    *(f"age {sign} 18" for sign in ("<", "<=", "=", "<>", "!=", ">=", ">")),
    *(f"18.5 {sign} age" for sign in ("<", ">=")),
    "age BETWEEN 18 AND 19",
    "age NOT BETWEEN 18 AND 19",
    "age IN (17, 40)",
    "age NOT IN (17, NULL)",
    "age IS NULL",
    "AGE > -1",
    "plan = 'pro'",
    "'basic' <> plan",
    "plan NOT IN ('basic', '')",
    "plan IN ('pro', NULL)",
    "plan IS NOT NULL",
    "plan = NULL",
    "member",
    "member = FALSE",
    "member IS NOT TRUE",
    "joined < DATE '2024-01-01'",
    "joined <= '2024-01-01'",
    "joined = CAST('2024-01-01' AS DATE)",
]
PREDICATES = st.recursive(
    st.sampled_from(ATOMS),
    lambda inner: (
        st.builds("NOT ({})".format, inner)
        | st.builds("({} {} {})".format, inner, st.sampled_from(["AND", "OR"]), inner)
    ),
    max_leaves=4,
)


def cases(results):
    arms = st.lists(
        st.builds("WHEN {} THEN {}".format, PREDICATES, results), min_size=1, max_size=3
    )
    simple = st.builds("CASE plan WHEN 'pro' THEN {} ELSE {} END".format, results, results)
    return st.builds("CASE {}\nELSE {} END".format, arms.map("\n".join), results) | simple


LABELS = st.sampled_from(["'a'", "'b'", "'c'"])
CASES = cases(LABELS | cases(LABELS))


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("sql") / "legacy.sql"

    def load(text):
        path.write_bytes(text.encode())
        return treegen.load(path)

    return load


def with_rows(database):
    columns = ", ".join(f"{name} {kind}" for name, (kind, _) in VALUES.items())
    database.execute(f"CREATE TEMPORARY TABLE people (n integer, {columns})")
    cells = (", ".join("NULL" if x is None else f"'{x}'" for x in row) for row in ROWS)
    rows = ", ".join(f"({n}, {row})" for n, row in enumerate(cells))
    database.execute(f"INSERT INTO people VALUES {rows}")
    return database


@pytest.fixture(scope="module", params=["duckdb", "postgres"])
def database(request):
    if request.param == "duckdb":
        yield with_rows(duckdb.connect())
        return
    with postgres() as url:
        import psycopg

        with psycopg.connect(url) as connection:
            yield with_rows(connection)


@settings(max_examples=80)
@given(CASES)
def test_a_case_agrees_with_the_engine_on_rows_with_nulls(read, database, case):
    query = f"SELECT {case} AS verdict FROM people ORDER BY n"
    model = read(query)
    expected = [verdict for (verdict,) in database.execute(query).fetchall()]
    assert model.target == "verdict"
    assert model.predict(FRAME.assign(AGE=FRAME["age"])).tolist() == expected


@pytest.mark.parametrize("dialect", ["duckdb", "postgres", "sqlite"])
@given(single_models(), st.sampled_from(["nested", "rules"]), st.data())
def test_any_tree_or_list_survives_its_own_sql(read, dialect, ensemble, style, data):
    model = treegen.Model(ensemble)
    again = read(treegen.emit(model, "sql", dialect=dialect, style=style))
    rows = decoded(ensemble, data.draw(encoded_rows(ensemble)))
    assert again.predict(rows).tolist() == model.predict(rows).tolist()
    if ensemble.is_list:
        assert again.apply(rows).tolist() == model.apply(rows).tolist()


def test_its_own_sql_with_markers_and_a_column_named_as_an_output(read, tmp_path):
    (tmp_path / "t.csv").write_text("prediction,y\n" + "-999,hi\n1,lo\n9,hi\n" * 20)
    model = treegen.learn(treegen.read_table(tmp_path / "t.csv", missing=["-999"]), "y")
    query = treegen.emit(model, "sql", dialect="duckdb")
    assert treegen.diff(model, read(query)).same
    with pytest.raises(treegen.TreegenError, match="WITH"):
        read(query.replace("AS DOUBLE)", "AS DOUBLE) * 2", 1))


@pytest.mark.parametrize(
    "text",
    [
        "case when `the age` >= 18 then 1 else 0 end",
        "CREATE VIEW v AS SELECT id, CASE WHEN [the age] >= 18 THEN 1 ELSE 0 END AS ok FROM t;",
        'CASE WHEN "the age" >= 18 THEN 1 WHEN "the age" < 18 OR "the age" IS NULL THEN 0 END',
    ],
)
def test_ways_to_write_it(read, text):
    assert read(text).predict({"the age": [17, 18, None]}).tolist() == [0, 1, 0]


@pytest.mark.parametrize("comment", ["", "-- Dialect: SQL Server 2019\n"])
def test_one_word_in_square_brackets_is_a_name(read, comment):
    model = read(f"{comment}CASE WHEN [age] >= 18 THEN 1 ELSE 0 END")
    assert model.predict({"age": [17, 18]}).tolist() == [0, 1]


def test_a_comparison_with_null_gets_a_warning(read, caplog):
    read("CASE WHEN a > 1 THEN 1\nWHEN a = NULL THEN 2 ELSE 0 END")
    assert "line 2: a = NULL is never true" in caplog.text


def test_a_long_list_of_values(read):
    model = read(f"CASE WHEN a NOT IN {tuple(range(0, 6_000, 2))} THEN 1 ELSE 0 END")
    assert model.predict({"a": [0, 1, 5_998, 6_000, None]}).tolist() == [0, 1, 0, 1, 0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("CASE\nWHEN plan LIKE 'p%' THEN 1 ELSE 0 END", "line 2: .*LIKE"),
        ("CASE WHEN a > 1 THEN 1\n\nWHEN a + b > 1 THEN 1 ELSE 0 END", "line 3: .*arithmetic"),
        ("CASE WHEN a > b THEN 1 ELSE 0 END", "line 1: .*a second column"),
        ("CASE WHEN UPPER(plan) = 'A' THEN 1 ELSE 0 END", "UPPER"),
        ("CASE WHEN a > 1 THEN a ELSE 0 END", "only a constant"),
        ("CASE WHEN a IN (SELECT 1) THEN 1 ELSE 0 END", "line 1: cannot import"),
        ("CASE WHEN a > 1 THEN 1 WHEN a <= 1 THEN 0 END", "NULL for a row where a is missing"),
        ("CASE WHEN plan > 'b' THEN 1 ELSE 0 END", "equal or not"),
        ("CASE WHEN a = 1 OR a = 'x' THEN 1 ELSE 0 END", "elsewhere 'a' is a number"),
        ("SELECT CASE WHEN a > 1 THEN 1 ELSE 0 END FROM t\nWHERE b = 1", "line 2: .*WHERE"),
        (
            "WITH t AS (SELECT 2 * x AS a FROM u) SELECT CASE WHEN a > 1 THEN 1 ELSE 0 END FROM t",
            "WITH",
        ),
        ("CASE WHEN a > THEN 1 ELSE 0 END", "line 1, column .*not valid SQL"),
        ("CASE WHEN a.x > 1 AND b.x > 2 THEN 1 ELSE 0 END", "b.x: a.x has the same name"),
        ("SELECT 2 * x AS a, CASE WHEN a > 1 THEN 1 ELSE 0 END FROM t", "only a table's columns"),
        ('CASE WHEN plan = "pro" THEN 1 ELSE 0 END', "single quotes"),
        ("CASE WHEN a IS DISTINCT FROM 1 THEN 1 ELSE 0 END", "IS DISTINCT FROM is not"),
        ("DROP TABLE t", "must be a CASE"),
    ],
)
def test_anything_else_is_refused_by_name_and_line(read, text, message):
    with pytest.raises(treegen.TreegenError, match=rf"legacy\.sql: .*{message}"):
        read(text)
