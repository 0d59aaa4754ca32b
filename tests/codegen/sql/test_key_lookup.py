"""A filter on an ensemble's view reaches the table's index. The query plan shows it."""

import pytest

import treegen
from tests.codegen.sql import models
from tests.codegen.sql.running import execute, on  # noqa: F401

# ruff: noqa: F811  (a test's arguments have the names of the imported fixtures)

# Two batches of trees and a softmax: every kind of step, and a fence after most.
MODEL = models.balanced(2, trees=210, classes=("a", "b", "c"), scores=3, link="softmax")


@on("sqlite", "postgres", "mysql", "mariadb")
@pytest.mark.parametrize("keep", ["id", "*"])
def test_one_key_is_looked_up_in_the_index(engine, execute, keep):
    dialect = engine["dialect"]
    model = MODEL if keep == "id" else models.balanced(2, trees=20)
    rows = [(n, *((n * k % 97) / 97 for k in range(1, 11))) for n in range(2000)]
    columns = ", ".join(f"x{n} DOUBLE PRECISION" for n in range(10))
    execute(f"CREATE TABLE people (id INTEGER PRIMARY KEY, {columns})")
    try:
        execute(f"INSERT INTO people VALUES {', '.join(map(str, rows))}")
        options = {"table": "people", "keep": [keep], "proba": bool(model.classes)}
        execute(treegen.emit(model, "sql", dialect=dialect, view="scored", **options))
        lookup = "SELECT id, prediction FROM scored WHERE id = 1234"
        if dialect == "sqlite":
            plan = [step[-1] for step in execute(f"EXPLAIN QUERY PLAN {lookup}")]
            assert "SEARCH t USING INTEGER PRIMARY KEY (rowid=?)" in plan
            assert "SCAN t" not in plan
        elif dialect == "postgres":
            plan = "\n".join(line for (line,) in execute(f"EXPLAIN {lookup}"))
            assert "Index Scan using people_pkey" in plan
        else:
            [plan] = (step for step in execute(f"EXPLAIN {lookup}") if step[2] in ("people", "t"))
            assert {"const", "PRIMARY"} <= set(plan)
        [expected] = model.predict([{f"x{n}": x for n, x in enumerate(rows[1234][1:])}])
        assert list(execute(lookup)) == [(1234, expected)]
    finally:
        execute("DROP VIEW IF EXISTS scored")
        execute("DROP TABLE people")
