"""A private session on each engine that can be run. None leaves anything behind."""

import json
import sqlite3
import struct
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, NamedTuple, TypeAlias

from treegen.checking.runners.sql.address import Address
from treegen.ir.errors import require

TABLE = "treegen_rows"
Type: TypeAlias = Literal["double", "text", "boolean", "timestamp"]
Result: TypeAlias = tuple[list[str], Sequence[Sequence[Any]]]  # names of the columns, and rows


class Column(NamedTuple):
    name: str  # quoted
    type: Type
    values: list[Any]


# Fills the temporary TABLE and applies the settings, then gives a function that runs a query.
Session: TypeAlias = Iterator[Callable[[str], Result]]
Engine: TypeAlias = Callable[
    [Address | None, list[Column], list[str]], AbstractContextManager[Callable[[str], Result]]
]


def _create(columns: list[Column], **types: str) -> str:
    definitions = ", ".join(f"{c.name} {types.get(c.type, c.type)}" for c in columns)
    return f"CREATE TEMPORARY TABLE {TABLE} ({definitions})"


def _insert(columns: list[Column], marker: str) -> str:
    return f"INSERT INTO {TABLE} VALUES ({', '.join([marker] * len(columns))})"


def _rows(columns: list[Column], cell: Callable[[Any], Any]) -> list[tuple[Any, ...]]:
    converted = ([None if x is None else cell(x) for x in column.values] for column in columns)
    return list(zip(*converted, strict=True))


def _fetch(cursor: Any) -> Result:
    return [column[0] for column in cursor.description], cursor.fetchall()


@contextmanager
def _json_lines(rows: list[tuple[Any, ...]]) -> Iterator[Path]:
    """The rows in a file, under the names c0, c1 and so on."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "rows.json")
        lines = (json.dumps({f"c{n}": x for n, x in enumerate(row)}) for row in rows)
        path.write_text("\n".join(lines), encoding="ascii")
        yield path


@contextmanager
def _sqlite(address: Address | None, columns: list[Column], settings: list[str]) -> Session:
    def cell(x: Any) -> Any:
        if isinstance(x, datetime):
            return x.isoformat(" ")
        return x if x == x else ""  # blank text stands for NaN

    place = f"{Path(address.database).resolve().as_uri()}?mode=ro" if address else ":memory:"
    with closing(sqlite3.connect(place, uri=True)) as connection:
        connection.execute(_create(columns, timestamp="text"))
        connection.executemany(_insert(columns, "?"), _rows(columns, cell))
        yield lambda query: _fetch(connection.execute(query))


@contextmanager
def _duckdb(address: Address | None, columns: list[Column], settings: list[str]) -> Session:
    duckdb, pandas = require("duckdb", "duckdb"), require("pandas", "duckdb")
    with duckdb.connect(address.database if address else "", read_only=bool(address)) as connection:
        connection.execute(_create(columns))
        # As text, because a frame's NaN would arrive as NULL.
        connection.register("staged", pandas.DataFrame(_rows(columns, str), dtype=object))
        connection.execute(f"INSERT INTO {TABLE} SELECT * FROM staged")
        yield lambda query: _fetch(connection.execute(query))


@contextmanager
def _postgres(address: Address | None, columns: list[Column], settings: list[str]) -> Session:
    assert address
    psycopg = require("psycopg", "postgres")
    login = {"connect_timeout": 20, "client_encoding": "utf8", **address.login}
    # Closing without a commit undoes everything.
    with closing(psycopg.connect(dbname=address.database or None, **login)) as connection:
        connection.execute(_create(columns, double="float8"))
        with connection.cursor().copy(f"COPY {TABLE} FROM STDIN") as copy:
            for row in _rows(columns, str):
                copy.write_row(row)
        for setting in [*settings, "SET extra_float_digits = 3", "SET TRANSACTION READ ONLY"]:
            connection.execute(setting)
        # A prepared statement cannot be several.
        yield lambda query: _fetch(connection.execute(query, prepare=True))


@contextmanager
def _mysql(address: Address | None, columns: list[Column], settings: list[str]) -> Session:
    assert address
    pymysql, largest = require("pymysql", "mysql"), sys.float_info.max

    def finite(x: Any) -> Any:
        return max(-largest, min(x, largest)) if isinstance(x, float) else x

    def run(query: str) -> Result:
        cursor.execute(query)
        return _fetch(cursor)

    with closing(pymysql.connect(database=address.database, **address.login)) as connection:
        cursor = connection.cursor()
        cursor.execute(_create(columns, text="longtext CHARSET utf8mb4", timestamp="datetime(6)"))
        cursor.executemany(_insert(columns, "%s"), _rows(columns, finite))
        cursor.execute("START TRANSACTION READ ONLY")
        yield run


@contextmanager
def _clickhouse(address: Address | None, columns: list[Column], settings: list[str]) -> Session:
    def cell(x: Any) -> str:
        # A double goes by its bits, since ClickHouse's input formats may misround digits.
        return str(struct.unpack("q", struct.pack("d", x))[0] if isinstance(x, float) else x)

    def run(query: str) -> Result:
        answer = json.loads(session.query(query, "JSONCompact").bytes())
        return [column["name"] for column in answer["meta"]], answer["data"]

    readings = {
        "double": "reinterpretAsFloat64(toInt64({}))",
        "text": "{}",
        "boolean": "toBool({})",
        "timestamp": "toDateTime64({}, 6, 'UTC')",
    }
    fields = ", ".join(f"c{n} Nullable(String)" for n in range(len(columns)))
    values = ", ".join(readings[c.type].format(f"c{n}") for n, c in enumerate(columns))
    create = _create(
        columns,
        double="Nullable(Float64)",
        text="Nullable(String)",
        boolean="Nullable(Bool)",
        timestamp="Nullable(DateTime64(6, 'UTC'))",
    )
    with closing(require("chdb.session", "clickhouse").Session()) as session:
        session.query(create)
        with _json_lines(_rows(columns, cell)) as path:
            source = f"file('{path.as_posix()}', JSONEachRow, '{fields}')"
            session.query(f"INSERT INTO {TABLE} SELECT {values} FROM {source}")
        for setting in [*settings, "SET output_format_json_quote_64bit_integers = 0"]:
            session.query(setting)
        yield run


def spark_session() -> Any:
    """A session of its own, on the Spark that is running or else on a new local one."""
    builder = require("pyspark.sql", "spark").SparkSession.builder
    if require("pyspark", "spark").SparkContext._active_spark_context is None:
        builder = builder.master("local[1]").config(
            map={
                "spark.driver.bindAddress": "127.0.0.1",
                "spark.driver.host": "127.0.0.1",
                "spark.driver.memory": "4g",
                "spark.ui.enabled": "false",
                "spark.ui.showConsoleProgress": "false",
                "spark.log.level": "OFF",
            }
        )
    return builder.getOrCreate().newSession()


@contextmanager
def _spark(address: Address | None, columns: list[Column], settings: list[str]) -> Session:
    def run(query: str) -> Result:
        frame = spark.sql(query)
        return frame.columns, frame.collect()

    spark = spark_session()
    types = {"text": "string", "timestamp": "timestamp_ntz"}
    schema = ", ".join(f"c{n} {types.get(c.type, c.type)}" for n, c in enumerate(columns))
    rows = _rows(columns, lambda x: x.isoformat() if isinstance(x, datetime) else x)
    with _json_lines(rows) as path:
        spark.read.json(path.as_uri(), schema, mode="FAILFAST").createTempView("staged")
        names = ", ".join(column.name for column in columns)
        for statement in [f"CREATE TEMP VIEW {TABLE} ({names}) AS SELECT * FROM staged", *settings]:
            spark.sql(statement)
        yield run


ENGINES: dict[str, Engine] = {
    "sqlite": _sqlite,
    "duckdb": _duckdb,
    "postgres": _postgres,
    "mysql": _mysql,
    "clickhouse": _clickhouse,
    "spark": _spark,
}
SERVERS = ("postgres", "mysql")
