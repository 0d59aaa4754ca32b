"""`verify` on a real table and a live view, in each database that a URL reaches."""

import re
from contextlib import closing
from types import SimpleNamespace
from uuid import uuid4

import pandas as pd
import pytest

import treegen
from tests.codegen.sql import models
from tests.codegen.sql.engines import SPARK, TRINO, connect
from tests.samples import SAMPLES
from treegen.ir.features import Feature
from treegen.ir.trees import CategorySplit, Leaf, NumberSplit, Tree

ENGINES = ["sqlite", "duckdb", "postgres", "mysql", "mariadb", pytest.param("trino", marks=TRINO)]
ALL = pytest.mark.parametrize("engine", ENGINES, indirect=True)
DUCKDB = pytest.mark.parametrize("engine", ["duckdb"], indirect=True)
POSTGRES = pytest.mark.parametrize("engine", ["postgres"], indirect=True)


def people_model(age=30.5, trees=1, names=("age", "plan")):
    """Predicts 0 up to that age, and above it 1 for "pro" and 2 for any other plan."""
    features = Feature(names[0]), Feature(names[1], "category", ("basic", "pro", "4"))
    by_plan = CategorySplit(1, (frozenset({1}), frozenset()), (3, 4), 1, 1)
    nodes = NumberSplit(0, (age,), (1, 2), 0), Leaf((0.0,)), by_plan, Leaf((1.0,)), Leaf((2.0,))
    return models.model(features, [Tree(nodes)] * trees)


PEOPLE = people_model()


@pytest.fixture
def db(engine, tmp_path):
    """A database in which `table` and `view` are names that no other test has."""
    dialect = engine["dialect"]
    engine = {"url": f"{dialect}:///{tmp_path}/shop.db", **engine}
    table = f"people_{uuid4().hex[:8]}"

    def run(*statements):
        with closing(connect(engine)) as connection:
            for statement in statements:
                cursor = connection.cursor()
                cursor.execute(statement)
                if dialect == "trino":
                    cursor.fetchall()

    def create(columns="id INTEGER, age INTEGER, plan VARCHAR(20)", rows=None):
        rows = rows or ["1, 20, 'pro'", "2, 40, 'pro'", "3, 50, 'basic'", "4, NULL, NULL"]
        values = ", ".join(f"({row})" for row in rows)
        run(f"CREATE TABLE {table} ({columns})", f"INSERT INTO {table} VALUES {values}")

    def emit(model=PEOPLE, **options):
        return treegen.emit(model, "sql", **{"dialect": dialect, "table": table, **options})

    def verify(model=PEOPLE, **options):
        return treegen.verify(model, "sql", **{**engine, "table": table, **options})

    return SimpleNamespace(
        table=table, view=f"{table}_scored", run=run, create=create, emit=emit, verify=verify
    )


def passes(result):
    assert result.ok, str(result)
    return str(result)


def fails(result):
    assert not result.ok, str(result)
    return str(result)


@ALL
def test_the_table_must_be_there_and_have_the_columns(db):
    db.create()
    assert f"on table {db.table}: same predictions on 4 rows" in passes(db.verify(keep=["id"]))
    assert f"did you mean '{db.table}'?" in fails(db.verify(table=f"{db.table}x"))
    report = fails(db.verify(people_model(names=("ages", "plan")), keep=["key"]))
    assert "no column 'ages' (did you mean 'age'?" in report
    assert "no column 'key'" in report


@POSTGRES
def test_lower_case_names_are_offered(db):
    db.create()
    model = people_model(names=("Age", "Plan"))
    assert "`lower_case=True`" in fails(db.verify(model))
    passes(db.verify(model, lower_case=True))


@ALL
def test_probes_take_the_tables_types(db, engine):
    """No integer lies between 30.5 and 30.9, so only a cut past 31 is another rule."""
    db.create("id INTEGER, age DECIMAL(5, 0), plan VARCHAR(5)")
    if engine["dialect"] != "sqlite":  # its columns hold any number
        passes(db.verify(code=db.emit(people_model(30.9))))
    assert "'age' = " in fails(db.verify(code=db.emit(people_model(31.0))))


TYPES = {
    "duckdb": ["UTINYINT", "ENUM('basic', 'pro')", "TIMESTAMPTZ", "VARCHAR", "VARCHAR"],
    "postgres": ["REAL", "CHAR(9)", "TIMESTAMPTZ", "TIME", "BOOLEAN"],
    "mysql": ["FLOAT NOT NULL", "ENUM('basic', 'pro')", "TIMESTAMP", "TIME", "BIT(1)"],
    "trino": ["REAL", "CHAR(9)", "DATE", "TIME", "BOOLEAN"],
    "sqlite": ["TEXT", "", "TEXT", "TEXT", "INTEGER"],
}


@ALL
def test_every_kind_of_feature_in_other_types(db, engine):
    dialect, names = engine["dialect"], ["tenure", "plan", "joined", "called", "autopay"]
    day, hour = "'2023-05-06'", "'18:00:00'"
    if dialect == "trino":
        day, hour = f"DATE {day}", f"TIME {hour}"
    columns = ", ".join(map(" ".join, zip(names, TYPES[dialect], strict=True)))
    db.create(columns, [f"7, 'pro', {day}, {hour}, TRUE"])
    assert "fired 4 of 4 rules" in passes(db.verify(treegen.Model(SAMPLES["list"])))


@pytest.mark.parametrize("engine", ENGINES[1:], indirect=True)  # SQLite has no such type
def test_a_real_column_rounds_the_users_rows(db, engine):
    """In single precision 0.1 is 0.10000000149, which is above the cut."""
    db.create(f"x {'FLOAT' if engine['dialect'] == 'mysql' else 'REAL'}", ["0.1"])
    passes(db.verify(models.cut(0.1)))
    report = fails(db.verify(models.cut(0.1), data={"x": [0.05, 0.1]}))
    assert "your row 2: 'x' = 0.1" in report
    assert "Column 'x' is " in report


@DUCKDB
@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("'20', 'PRO'", "column 'plan' holds 'PRO' where the model knows 'pro'"),
        ("'20', 'pro '", "column 'plan' holds 'pro ' where"),
        ("'20', '4.0'", "column 'plan' holds '4.0' where the model knows '4'"),
        ("'20', 'gold'", "column 'plan' is unseen in 97% of the rows: it holds 'gold'"),
        ("NULL, 'pro'", "column 'age' is missing in 97% of the rows"),
        ("'twenty', 'pro'", "column 'age'.*'twenty' is not a number"),
    ],
)
def test_values_that_miss_the_model(db, row, message):
    db.create("age VARCHAR, plan VARCHAR", [row] * 30 + ["'50', 'basic'"])
    assert re.search(message, fails(db.verify()))


@DUCKDB
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("p.rules", "IF plan is pro AND age > 30 THEN a\nOTHERWISE b"),
        ("p.sql", "CASE WHEN plan = 'pro' AND age > 30 THEN 'a' ELSE 'b' END"),
    ],
)
def test_a_hand_written_policy_need_not_name_the_common_values(db, tmp_path, name, text):
    db.create(rows=["1, NULL, 'gold'"] * 30 + ["2, 40, 'pro'"])
    (tmp_path / name).write_text(text)
    passes(db.verify(treegen.load(tmp_path / name)))


@DUCKDB
def test_a_few_new_or_missing_values_are_no_fault(db):
    db.create(rows=["1, 20, 'pro'"] * 30 + ["2, NULL, 'gold'"] * 5)
    passes(db.verify())


@ALL
@pytest.mark.parametrize("trees", [1, 3])
def test_the_live_view_is_checked(db, trees):
    db.create()
    model, options = people_model(trees=trees), {"view": db.view, "keep": ["id"]}
    assert "no table or view" in fails(db.verify(model, **options))
    db.run(db.emit(model, **options))
    assert f"view {db.view} on table" in passes(db.verify(model, **options))
    passes(db.verify(model, table=None, view=db.view))
    assert "no column 'rule_id" in fails(db.verify(model, rule_id=True, **options))
    # No row of the table is 31, so only probes can tell that the view is stale.
    newer = people_model(31.5, trees)
    assert f"view {db.view}: differs" in fails(db.verify(newer, **options))


WRAPPED = ["SELECT * FROM ({}\n) scored", "WITH scored AS ({}\n) SELECT * FROM scored"]
IN_FILES = pytest.mark.parametrize("engine", ["sqlite", "duckdb"], indirect=True)


@IN_FILES
@pytest.mark.parametrize("trees", [1, 3])
@pytest.mark.parametrize("wrapper", WRAPPED)
def test_a_view_may_wrap_the_query(db, wrapper, trees):
    db.create()
    model = people_model(trees=trees)
    query = db.emit(model, keep=["id"]).rstrip(";\n")
    db.run(f"CREATE VIEW {db.view} AS {wrapper.format(query)}")
    passes(db.verify(model, view=db.view, keep=["id"]))
    assert f"view {db.view}: differs" in fails(db.verify(people_model(31.5, trees), view=db.view))


@IN_FILES
def test_a_view_is_read_by_its_own_column_names(db):
    db.create()
    query = db.emit(keep=["id"])
    db.run(f"CREATE VIEW right_way (id, prediction) AS {query}")
    db.run(f"CREATE VIEW swapped (prediction, id) AS {query}")
    passes(db.verify(view="right_way"))
    assert "view swapped: differs" in fails(db.verify(view="swapped"))


@IN_FILES
def test_a_limit_fails_though_no_sample_reaches_it(db):
    db.create()
    query = db.emit().rstrip(";\n")
    db.run(f"CREATE VIEW {db.view} AS {query}\nLIMIT 50000")
    assert "at most 50,000 rows" in fails(db.verify(view=db.view))


@DUCKDB
def test_the_report_says_that_a_files_view_was_not_read(db):
    db.create()
    assert f"view {db.view} was not read" in passes(db.verify(code=db.emit(view=db.view)))


@POSTGRES
def test_a_view_that_follows_a_renamed_table(db):
    db.create()
    db.run(db.emit(view=db.view), f"ALTER TABLE {db.table} RENAME TO {db.table}_old")
    db.create()
    assert f"it reads the table '{db.table}_old'" in fails(db.verify(view=db.view))


@ALL
def test_stored_answers_go_stale(db):
    db.create()
    db.run(f"CREATE TABLE {db.view} AS {db.emit(keep=['id'])}")
    passes(db.verify(view=db.view, keep=["id"]))
    db.run(f"INSERT INTO {db.table} VALUES (5, 60, 'pro')")
    assert "differs on 1 of 5 rows" in fails(db.verify(view=db.view, keep=["id"]))
    with pytest.raises(treegen.TreegenError, match="stores its rows"):
        db.verify(view=db.view)


@DUCKDB
@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('FROM "people', 'FROM "old_people', "it reads the table 'old_people"),
        ("rule_id", "rule", "no column 'rule_id'"),
        ('\n    "id",', ' 0 AS "id",', "the kept column 'id' gives 0"),
        ('\n  "id",', "", "no column 'id'"),
    ],
)
def test_a_file_is_checked_outside_its_case(db, old, new, message):
    db.create()
    head, _, query = db.emit(keep=["id"], rule_id=True).rpartition("}\n")
    passes(db.verify(code=f"{head}}}\n{query}", table=None))
    assert old in query
    assert message in fails(db.verify(code=f"{head}}}\n{query.replace(old, new)}", table=None))


@DUCKDB
def test_a_filter_that_only_real_rows_meet(db):
    db.create()
    code = f"SELECT CASE WHEN age > 1 THEN 1 ELSE 0 END AS prediction FROM {db.table}"
    model = models.cut(1.0, name="age")
    passes(db.verify(model, code=code))
    filtered = f"{code} WHERE id IS DISTINCT FROM 3"
    assert "gave 3 rows for 4" in fails(db.verify(model, code=filtered))


@ALL
@pytest.mark.parametrize("options", [{"keep": ["*"]}, {"expression": True}], ids=str)
@pytest.mark.parametrize("trees", [1, 3])
def test_other_shapes_of_query(db, options, trees):
    db.create()
    model = people_model(trees=trees)
    passes(db.verify(model, code=db.emit(model, **options)))


@DUCKDB
def test_an_empty_table_and_one_probability(db):
    db.run(f"CREATE TABLE {db.table} (tenure INTEGER, called TIME)")
    model, options = treegen.Model(SAMPLES["decided"]), {"probability_of": "yes"}
    code = db.emit(model, alias={"prediction": "churn"}, **options)
    assert "but no rows" in passes(db.verify(model, code=code))
    assert "probabilities: expected [0.15]" in fails(
        db.verify(model, code=code.replace("0.15", "0.2"))
    )


@POSTGRES
def test_the_databases_own_time_zone_is_kept(db, engine):
    db.create("x TIMESTAMPTZ", ["'2020-01-01'"])
    model = models.cut(86_399.0, kind="date")
    code = f"SELECT COALESCE(x >= '1970-01-02', FALSE)::integer AS prediction FROM {db.table}"
    passes(db.verify(model, code=code, url=f"{engine['url']}?options=-ctimezone%3DUTC"))
    fails(db.verify(model, code=code, url=f"{engine['url']}?options=-ctimezone%3DAsia%2FTokyo"))


@POSTGRES
def test_unseen_categories_in_a_narrow_column(db):
    db.create("x VARCHAR(2)", ["'NY'"])
    model = models.member(["CA", "NY"], ["NY"], missing=1)
    passes(db.verify(model, data={"x": ["TX"]}))
    code = f"SELECT (x IS DISTINCT FROM 'CA')::integer AS prediction FROM {db.table}"
    assert "'x' = 'un'" in fails(db.verify(model, code=code))


def test_the_report_says_when_no_table_was_read():
    assert "that needs `url=`" in passes(treegen.verify(PEOPLE, "sql", table="people"))


@pytest.mark.parametrize(
    "engine",
    ["sqlite", "duckdb", "postgres", "clickhouse", pytest.param("spark", marks=SPARK)],
    indirect=True,
)
def test_a_file_is_tried_as_the_engine_loads_it(engine, tmp_path):
    path = tmp_path / "people.csv"
    path.write_text("id,age,plan\n1,20,pro\n2,,basic\n3,40,\n4,41,pro\n")
    report = passes(treegen.verify(PEOPLE, "sql", data=path, keep=["id"], **engine))
    assert "loads it: same predictions on 4 rows" in report


def test_code_that_is_right_only_on_tidied_rows(tmp_path):
    """SQLite's loader stores text, and any text is above any number."""
    path = tmp_path / "rows.csv"
    path.write_text("x\n1\n2\n")
    code = "SELECT CASE WHEN +x > 1.5 AND x <> '' THEN 1 ELSE 0 END AS prediction FROM data"
    passes(treegen.verify(models.cut(1.5), "sql", code=code, data=pd.read_csv(path)))
    report = fails(treegen.verify(models.cut(1.5), "sql", code=code, data=path))
    assert "rows.csv as SQLite loads it: differs on 1 of 2 rows" in report


def test_a_file_that_the_loader_cannot_read_is_named(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text("x;y\n1;1\n2;2\n")
    assert "was not tried" in passes(treegen.verify(models.cut(1.5), "sql", data=path))
