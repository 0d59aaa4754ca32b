"""Predictions that stay in the engine, and what a failure leaves behind."""

import threading
import time
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

import treegen
from tests.codegen.sql.engines import SPARK
from tests.codegen.sql.servers import PASSWORD
from treegen import Table, TreegenError
from treegen.databases.spark import spark_session


@pytest.fixture
def into(warehouse, tmp_path):
    """The name for a new table. Spark's is in a schema whose files are temporary."""
    name = warehouse.new_name()
    if warehouse.dialect != "spark":
        return name
    warehouse.run(f"CREATE SCHEMA {name} LOCATION '{tmp_path.as_uri()}'")
    return f"{name}.scores"


def test_the_new_table_has_the_models_answers(warehouse, stored, into, customers, tree):
    treegen.predict_into(tree, stored, into, proba=True, rule_id=True)
    selected = "plan, prediction, rule_id, probability_yes"
    plans, labels, ids, rates = zip(
        *warehouse.run(f"SELECT {selected} FROM {into} ORDER BY id"), strict=True
    )
    assert [plan or "" for plan in plans] == customers["plan"].fillna("").tolist()
    assert list(labels) == tree.predict(customers).tolist()
    assert list(ids) == tree.apply(customers).tolist()
    assert list(rates) == tree.predict_proba(customers)[:, 1].tolist()


def test_a_table_is_replaced_only_when_told_and_only_whole(
    warehouse, stored, into, customers, tree
):
    def contents():
        return warehouse.run(f"SELECT * FROM {into} ORDER BY id")

    treegen.predict_into(tree, stored, into, keep=["id"])
    before = contents()
    assert len(before) == len(customers)
    with pytest.raises(TreegenError, match="exists; `replace=True`"):
        treegen.predict_into(tree, stored, into)
    spoiled = warehouse.load(customers[:30].assign(calls=["1"] * 29 + ["many"]))
    for name in into, f"{into}_2":
        with pytest.raises(TreegenError, match=r"many|calls"):
            treegen.predict_into(tree, spoiled, name, replace=True)
    assert contents() == before
    with pytest.raises(Exception, match=f"{into.split('.')[-1]}_2"):
        warehouse.run(f"SELECT * FROM {into}_2")
    treegen.predict_into(tree, stored, into, keep=["id", "calls"], replace=True)
    assert [(key, label) for key, _, label in contents()] == before


def test_a_tables_predictions_can_go_to_a_file(warehouse, stored, customers, tree, tmp_path):
    if warehouse.dialect == "spark":
        with pytest.raises(TreegenError, match="a path or a Table"):
            treegen.predict_file(tree, stored, tmp_path / "out.csv")
        return
    treegen.predict_file(tree, stored, tmp_path / "out.csv", keep=["id"])
    found = pd.read_csv(tmp_path / "out.csv").sort_values("id")
    assert found["prediction"].tolist() == tree.predict(customers).tolist()


def test_the_table_that_is_read_is_never_replaced(duck, customers, tree):
    table = duck.load(customers[:20])
    with pytest.raises(TreegenError, match="the table that is read"):
        treegen.predict_into(tree, table, f"MAIN.{table.table}", replace=True)
    for text in f"FROM {table.table}", f'select * from main."{table.table}" LIMIT 5':
        with pytest.raises(TreegenError, match="the table that is read"):
            treegen.predict_into(tree, Table(duck.url, query=text), table.table, replace=True)
    assert duck.run(f"SELECT COUNT(*) FROM {table.table}") == [(20,)]


def test_names_are_quoted(duck, customers, tree):
    table = duck.load(customers[:20].assign(prediction=1))
    treegen.predict_into(tree, table, f"x AS SELECT 1; DROP TABLE {table.table}; --")
    made = f'"x AS SELECT 1; DROP TABLE {table.table}; --"'
    assert duck.run(f"SELECT SUM(input_prediction), COUNT(prediction) FROM {made}") == [(20, 20)]
    assert duck.run(f"SELECT COUNT(*) FROM {table.table}") == [(20,)]


@pytest.mark.parametrize("scheme", ["duckdb", "sqlite"])
def test_a_mistyped_database_file_is_not_created(scheme, tree, tmp_path):
    with pytest.raises(TreegenError, match="database file"):
        treegen.predict_into(tree, Table(f"{scheme}:///{tmp_path}/typo.db", "t"), "scores")
    assert not list(tmp_path.iterdir())


def test_a_reader_can_learn_but_not_write(warehouses, customers, tree):
    postgres = warehouses("postgres")
    name = postgres.load(customers).table
    postgres.run(
        f"CREATE ROLE reader LOGIN PASSWORD '{PASSWORD}'; GRANT SELECT ON {name} TO reader"
    )
    postgres.run("ALTER ROLE reader SET default_transaction_read_only = on")
    table = Table(postgres.url.replace("tester", "reader"), name)
    model = treegen.learn(table, "churn", max_rules=4, sample_rows=500)
    assert PASSWORD not in model.to_json() + repr(table)
    postgres.run("ALTER ROLE reader RESET default_transaction_read_only")
    postgres.run("REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    with pytest.raises(TreegenError, match="PostgreSQL: permission denied"):
        treegen.predict_into(tree, table, "scores")


def test_a_lost_connection_leaves_the_old_table(warehouses, customers, tree):
    postgres = warehouses("postgres")
    rows, old = (postgres.load(customers[:20]).table for _ in range(2))
    slow = Table(postgres.url, query=f"SELECT *, pg_sleep(1)::text AS pause FROM {rows}")
    writers = "FROM pg_stat_activity WHERE query LIKE 'CREATE TABLE%' AND wait_event = 'PgSleep'"

    def cut():
        deadline = time.monotonic() + 20
        while not postgres.run(f"SELECT pg_terminate_backend(pid) {writers}"):
            assert time.monotonic() < deadline
            time.sleep(0.05)

    (cutter := threading.Thread(target=cut)).start()
    with pytest.raises(TreegenError, match=r"PostgreSQL: .*connection") as error:
        treegen.predict_into(tree, slow, old, replace=True)
    cutter.join()
    assert PASSWORD not in str(error.value)
    assert postgres.run(f"SELECT COUNT(churn) FROM {old}") == [(customers["churn"][:20].count(),)]


@pytest.fixture(scope="module")
def by_hour():
    """Hours round a midnight in UTC, and a model that tells the two days apart."""
    hours = [datetime(2024, 3, 1, 12, tzinfo=UTC) + timedelta(hours=n) for n in range(24)]
    frame = pd.DataFrame({"seen": hours, "day": ["first"] * 12 + ["second"] * 12})
    return frame, treegen.learn(frame, "day", prune=False)


def test_a_relations_time_zone_does_not_matter(by_hour):
    frame, model = by_hour
    connection = pytest.importorskip("duckdb").connect(config={"threads": 1})
    connection.execute("SET TimeZone = 'Asia/Tokyo'")
    relation = connection.from_df(frame)
    assert treegen.evaluate(model, relation).scores.accuracy == 1
    learned = treegen.learn(relation, "day", prune=False).ensemble
    assert (learned.features, learned.trees) == (model.ensemble.features, model.ensemble.trees)
    treegen.predict_into(model, relation, "scores")
    assert connection.sql("SELECT bool_and(day = prediction) FROM scores").fetchall() == [(True,)]
    assert connection.sql("SHOW TABLES").fetchall() == [("scores",)]


def test_a_servers_time_zone_does_not_matter(warehouses, by_hour):
    frame, model = by_hour
    rows = ", ".join(f"('{seen}'::timestamptz, '{day}')" for seen, day in frame.to_numpy())
    url = warehouses("postgres").url + "?options=-c%20TimeZone%3DAsia/Tokyo"
    table = Table(url, query=f"SELECT * FROM (VALUES {rows}) AS v (seen, day)")
    assert treegen.evaluate(model, table).scores.accuracy == 1


@SPARK
def test_one_call_adds_columns_to_a_spark_frame(warehouses, customers, tree):
    frame = warehouses("spark").load(customers).cache()
    scored = treegen.with_predictions(tree, frame)
    assert scored.columns == [*customers, "prediction", "probability_no", "probability_yes"]
    found = scored.toPandas().sort_values("id")
    assert found["prediction"].tolist() == tree.predict(customers).tolist()
    assert np.array_equal(found[scored.columns[-2:]], tree.predict_proba(customers))
    assert frame.storageLevel.useMemory
    assert not frame.sparkSession.catalog.listTables(pattern="treegen*")


@SPARK
def test_sparks_settings_cannot_change_an_answer(warehouses, by_hour):
    (frame, model), _ = by_hour, warehouses("spark")
    session = spark_session()
    session.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    rows = session.createDataFrame([(x.to_pydatetime(), y) for x, y in frame.to_numpy()], [*frame])
    assert treegen.evaluate(model, rows).scores.accuracy == 1
    session.conf.set("spark.sql.ansi.enabled", "false")
    with pytest.raises(TreegenError, match="ansi"):
        treegen.with_predictions(model, rows)
