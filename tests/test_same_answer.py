"""One file, loaded in each ordinary way, gives the same answers or an error: never other answers.

The tables are synthetic. In each, the column x decides the answer, which the file itself holds.
"""

import csv
import json
import sqlite3
import subprocess
from contextlib import closing
from functools import cache
from importlib import import_module
from typing import NamedTuple

import pandas as pd
import pytest

import treegen
from tests.codegen.sql import servers
from tests.conftest import need_module, need_program


class Case(NamedTuple):
    rare: list[str]  # cells whose answer is "a"; missing and unseen values tend towards "b"
    common: list[str]  # cells whose answer is "b"
    sql_type: str = "text"  # what a person would declare in PostgreSQL
    reading: dict = {}  # noqa: RUF012
    may_fail: bool = False  # whether emitted code may refuse it
    later: list[str] | None = None  # if given, the scored file has only these cells


CASES = {
    "plain numbers": Case(["900.5"], ["5.25", "7"], "double precision"),
    "blank number": Case(["", "1"], ["9", "8"], "integer"),
    "NA among numbers": Case(["NA", "1"], ["9", "8"]),
    "a space among numbers": Case([" ", "1.5"], ["9.5", "8"]),
    "padded numbers": Case([" 900"], [" 5", " 7"], "integer"),
    "marker -999": Case(["-999", "9"], ["1", "2"], "integer", {"missing": ["-999"]}),
    "word for a number": Case(["unknown", "9"], ["1", "2"], reading={"missing": ["unknown"]}),
    "currency": Case(["$900.50"], ["$5.25"], may_fail=True),
    "thousands commas": Case(["9,000.5"], ["5.5"], may_fail=True),
    "decimal commas": Case(["900,5"], ["5,25"], may_fail=True),
    "percents": Case(["90%"], ["5%"], may_fail=True),
    "padded text": Case([" red"], [" blue", " green"]),
    "text padded with a tab": Case(["red\t"], ["blue\t"], may_fail=True),
    "blank text": Case([""], ["u", "v"]),
    "marker in text": Case([" ?"], [" u", " v"], reading={"missing": ["?"]}),
    "the category None": Case(["None"], ["Brick", "Stone"]),
    "NA, None and blank": Case(["NA", "None", ""], ["Brick", "Stone", "Tile", "Wood"]),
    "yes and no": Case(["Yes"], ["No"], "boolean"),
    "yes and no without the third": Case(["Yes"], ["No", "No line"], later=["Yes", "No"]),
    "true and false": Case(["TRUE"], ["FALSE"], "boolean"),
    "true, false and blank": Case(["true", ""], ["false", "False"], "boolean"),
    "zero-led codes": Case(["02134"], ["10001", "94105"], "integer"),
    "digits without the word": Case(["4", ""], ["6", "8", "more"], "real", later=["4", "6", ""]),
    "versions": Case(["3.10"], ["3.1", "3.9"], "real", {"categorical": ["x"]}, may_fail=True),
    "long codes": Case(["9007199254740993"], ["9007199254740992", "01"], "bigint", may_fail=True),
    "ISO dates": Case(["2024-07-28"], ["2023-01-15"], "date"),
    "blank date": Case(["", "2024-07-28"], ["2023-01-15", "2023-02-15"], "date"),
    "day-first dates": Case(["28/07/2024"], ["15/01/2023"], may_fail=True),
    "times of day": Case(["21:30"], ["09:00", "9:45"], "time"),
    "times as categories": Case(["09:00"], ["08:00", "21:30"], "time", {"categorical": ["x"]}),
    "times with PM": Case(["9:30 PM"], ["9:45 AM", "10:00 AM"], "time", may_fail=True),
}


def write(path, case, only=None):
    """Returns the right answers."""
    pairs = [(x, "a") for x in case.rare] * 8 + [(x, "b") for x in case.common] * 20
    pairs = [(x, y) for x, y in pairs if only is None or x in only]
    with path.open("w", newline="") as file:
        rows = [("k", "x", "y"), *((1, x, y) for x, y in pairs)]
        csv.writer(file, lineterminator="\n").writerows(rows)
    return [y for _, y in pairs]


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    @cache
    def prepare(name):
        case, path = CASES[name], tmp_path_factory.mktemp("case") / "rows.csv"
        write(path, case)
        frame = treegen.read_table(path, **case.reading)
        declared = case.reading.get("categorical", ())
        model = treegen.learn(frame, "y", prune=False, categorical=declared)
        return model, path, write(path, case, case.later)

    return prepare


@pytest.fixture(scope="module")
def postgres():
    with servers.postgres() as url, import_module("psycopg").connect(url, autocommit=True) as db:
        yield db


class Refused(Exception):
    """JavaScript threw an error."""


def text_rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def emitted(model, target):
    names = {}
    exec(treegen.emit(model, target), names)
    return names["predict"]


def with_predict_file(model, path):
    pieces = []
    treegen.predict_file(model, path, pieces.append)
    return "".join(pieces).split()[1:]


def with_parquet(model, path):
    need_module("pyarrow")
    pd.read_csv(path).to_parquet(path.with_suffix(".parquet"))
    return with_predict_file(model, path.with_suffix(".parquet"))


def with_polars(model, path):
    need_module("polars")
    return model.predict(import_module("polars").read_csv(path, try_parse_dates=True))


def with_duckdb(model, path):
    need_module("duckdb")
    with import_module("duckdb").connect() as db:
        db.execute("CREATE TABLE data AS FROM read_csv(?)", [str(path)])
        return [y for (y,) in db.execute(treegen.emit(model, "sql", dialect="duckdb")).fetchall()]


def with_sqlite(model, path):
    command = [need_program("sqlite3"), "rows.db", ".import --csv rows.csv data"]
    subprocess.run(command, cwd=path.parent, check=True)
    with closing(sqlite3.connect(path.with_name("rows.db"))) as db:
        return [y for (y,) in db.execute(treegen.emit(model, "sql", dialect="sqlite"))]


def with_copy(model, path, db, sql_type):
    db.execute(f"DROP TABLE IF EXISTS data; CREATE TABLE data (k int, x {sql_type}, y text)")
    with db.cursor().copy("COPY data FROM STDIN (FORMAT csv, HEADER)") as copy:
        copy.write(path.read_bytes())
    return [y for (y,) in db.execute(treegen.emit(model, "sql", dialect="postgres"))]


def with_javascript(model, rows):
    code = f"{treegen.emit(model, 'javascript')}\n"
    code += f"console.log(JSON.stringify({rows}.map((row) => predict(row))));"
    command = [need_program("node"), "--input-type=module"]
    done = subprocess.run(command, input=code, capture_output=True, text=True)
    if "TypeError" in done.stderr or "RangeError" in done.stderr:
        raise Refused(done.stderr)
    return json.loads(done.stdout)


# These read local notations too, so they may refuse only what the loader has spoiled.
MODEL_ROUTES = {
    "file": with_predict_file,
    "parquet": with_parquet,
    "pandas": lambda model, path: model.predict(pd.read_csv(path)),
    "polars": with_polars,
    "dicts": lambda model, path: model.predict(text_rows(path)),
}
CODE_ROUTES = {
    "duckdb": with_duckdb,
    "sqlite": with_sqlite,
    "dicts into python": lambda model, path: map(emitted(model, "python"), text_rows(path)),
    "pandas into python": lambda model, path: map(
        emitted(model, "python"), pd.read_csv(path).to_dict("records")
    ),
    "pandas into numpy": lambda model, path: emitted(model, "numpy")(pd.read_csv(path)),
    "text into javascript": lambda model, path: with_javascript(model, json.dumps(text_rows(path))),
    "json into javascript": lambda model, path: with_javascript(
        model, pd.read_csv(path).to_json(orient="records")
    ),
}


def check(route, prepared, name, may_fail):
    model, path, expected = prepared(name)
    try:
        found = list(route(model, path))
    except Exception as error:
        engine = type(error).__module__.lstrip("_").split(".")[0]
        is_refusal = isinstance(error, ValueError | TypeError | Refused)
        if not (may_fail and (is_refusal or engine in ("sqlite3", "duckdb", "psycopg"))):
            raise
    else:
        assert found == expected


@pytest.mark.parametrize("route", MODEL_ROUTES)
@pytest.mark.parametrize("name", CASES)
def test_the_model(prepared, name, route):
    is_spoiled = name == "versions" and route not in ("file", "dicts")
    check(MODEL_ROUTES[route], prepared, name, is_spoiled)


@pytest.mark.parametrize("route", CODE_ROUTES)
@pytest.mark.parametrize("name", CASES)
def test_emitted_code(prepared, name, route):
    check(CODE_ROUTES[route], prepared, name, CASES[name].may_fail)


@pytest.mark.parametrize("declared", [False, True], ids=["as text", "typed"])
@pytest.mark.parametrize("name", CASES)
def test_postgresql_copy(prepared, postgres, name, declared):
    case = CASES[name]
    sql_type = case.sql_type if declared else "text"
    may_fail = case.may_fail or (case.sql_type == "date" and not declared)
    check(lambda *both: with_copy(*both, postgres, sql_type), prepared, name, may_fail)


@pytest.mark.parametrize("route", [*MODEL_ROUTES, *CODE_ROUTES])
def test_a_word_for_missing_that_training_never_saw(tmp_path, route):
    path = tmp_path / "rows.csv"
    write(path, Case(["None"], ["u", "v"]))
    model = treegen.learn(treegen.read_table(path), "y", prune=False)
    expected = write(path, Case(["NA", "NULL"], ["u", "unseen"]))
    assert list((MODEL_ROUTES | CODE_ROUTES)[route](model, path)) == expected
