"""`verify` on files that are already deployed, and on the user's own database."""

import math
import re
import sqlite3
import traceback
from contextlib import closing

import pytest

import treegen
from tests.codegen.sql import models, servers
from tests.codegen.sql.engines import connect
from treegen import TreegenError

FOREST = models.balanced(4, trees=3, classes=("no", "yes"), link="sigmoid")
COLUMNS = ", ".join(f"x{n} DOUBLE PRECISION" for n in range(10))
EMBEDDED = pytest.mark.parametrize("engine", ["sqlite", "duckdb"], indirect=True)
SERVERS = pytest.mark.parametrize("engine", ["postgres", "mysql"], indirect=True)


@EMBEDDED
@pytest.mark.parametrize("model", [models.balanced(8), FOREST], ids=["tree", "forest"])
@pytest.mark.parametrize(
    "options",
    [
        {"table": "shop.orders", "view": "shop.scored", "keep": ["id", "x1"], "rule_id": True},
        {"rename": {f"x{n}": f"FROM; ${{{n}}}" for n in range(10)}, "keep": ["*"]},
        {"expression": True},
        {"dbt": True, "keep": ["{{ id }}"], "style": "rules"},
    ],
    ids=["view", "renamed", "expression", "dbt"],
)
def test_a_file_needs_no_options_repeated(engine, model, options, tmp_path):
    path = tmp_path / "deployed.sql"
    path.write_text(treegen.emit(model, "sql", **engine, **options) + ";\n", encoding="utf-8")
    result = treegen.verify(model, "sql", code=path)
    assert result.ok, str(result)
    assert ("rule ids" in result.checks[0].compared) == ("rule_id" in options)


def corruptions(code):
    """Each changes one thing, and with it the answer for some row."""
    nudge = lambda m: f"{math.nextafter(float(m[0]), math.inf):.16e}"  # noqa: E731
    changes = {
        r"((?<=<= )|(?<=> )|(?<=CAST\())0\.\d+(e[-+]?\d+)?": nudge,
        r" (<=|>) (?=(CAST\()?0)": lambda m: {" <= ": " < ", " > ": " >= "}[m[0]],
        r"(?<=THEN )-?0\.\d+|(?<=ELSE )-?0\.\d+": lambda m: f"{float(m[0]) + 1e-6:.12f}",
        r' OR "x\d" IS NULL| (OR|AND NOT) isnan\("x\d"\)': lambda m: "",
    }
    start = code.index("SELECT")
    for pattern, change in changes.items():
        for found in re.compile(pattern).finditer(code, start):
            yield code[: found.start()] + change(found) + code[found.end() :]


@pytest.mark.slow
@EMBEDDED
def test_every_corruption_is_caught(engine):
    model = models.balanced(24)
    corrupted = list(corruptions(treegen.emit(model, "sql", **engine)))
    assert len(corrupted) > 60
    assert [code for code in corrupted if treegen.verify(model, "sql", code=code).ok] == []


@pytest.mark.parametrize(
    "code",
    [
        "SELECT 0 AS prediction FROM a; SELECT 1 AS prediction FROM a",
        "SELECT 0 AS prediction INTO b FROM a",
        "SELECT 0 AS other FROM a",
        "SELECT x > 1 AS prediction FROM a WHERE x > 1",
        "SELECT CASE FROM a",
        "-- nothing",
    ],
)
def test_files_that_do_not_run_fail(code):
    assert treegen.verify(models.cut(1.0), "sql", code=code).checks[0].failure


@SERVERS
def test_the_database_is_not_changed(engine):
    view = treegen.emit(FOREST, "sql", dialect=engine["dialect"], table="kept", view="scored")
    with closing(connect(engine)) as connection:
        cursor = connection.cursor()
        cursor.execute(f"CREATE TABLE kept ({COLUMNS})")
        code = f"DROP TABLE kept;\n{view};"
        assert treegen.verify(FOREST, "sql", code=code, url=engine["url"]).ok
        cursor.execute(
            "SELECT table_name FROM information_schema.tables "
            "WHERE table_name IN ('kept', 'scored') OR table_name LIKE 'treegen%'"
        )
        assert list(cursor.fetchall()) == [("kept",)]


@SERVERS
def test_the_url_names_the_dialect(engine):
    assert treegen.verify(FOREST, "sql", url=engine["url"]).ok


@SERVERS
@pytest.mark.parametrize(
    "password", ["wrong-secret", "wrong-secret%", "1/wrong-secret", "a#wrong-secret"]
)
def test_the_password_never_shows(engine, password):
    url = engine["url"].replace(servers.PASSWORD, password)
    with pytest.raises(TreegenError) as caught:
        treegen.verify(FOREST, "sql", dialect=engine["dialect"], url=url)
    assert "secret" not in "".join(traceback.format_exception(caught.value))


def test_a_database_file_is_only_read(tmp_path):
    path = tmp_path / "own.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.execute(f"CREATE TABLE data ({COLUMNS})")
    before = path.read_bytes()
    assert treegen.verify(FOREST, "sql", url=f"sqlite:///{path}", table="data").ok
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("dialect", "message"), [("mariadb", "give `url=` mysql://"), ("oracle", "cannot run Oracle")]
)
def test_engines_that_are_out_of_reach_say_so(dialect, message):
    with pytest.raises(TreegenError, match=message):
        treegen.verify(FOREST, "sql", dialect=dialect)
