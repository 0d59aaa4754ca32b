"""MySQL and MariaDB, through PyMySQL."""

import sys
from collections.abc import Generator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any, ClassVar
from urllib.parse import unquote

import pandas as pd

from treegen.codegen.sql import literals
from treegen.databases.column_types import ColumnType, TypeKind, column_type
from treegen.databases.database import DRAW_RANGE, Column, Database, Result, rows_of
from treegen.databases.transfer import batches_of
from treegen.databases.urls import parameters, server_parts
from treegen.ir.errors import TreegenError, require

# The mysql client's ssl-mode, as PyMySQL's arguments.
_SSL_MODES: dict[str, dict[str, Any]] = {
    "DISABLED": {"ssl_disabled": True},
    "PREFERRED": {},
    "REQUIRED": {"ssl": {"verify_mode": False}},
    "VERIFY_CA": {"ssl_verify_cert": True},
    "VERIFY_IDENTITY": {"ssl_verify_cert": True, "ssl_verify_identity": True},
}
_DAY = 86_400
_FIELD_KINDS: dict[int, TypeKind] = {4: "float32", 16: "boolean"}  # the protocol's FLOAT and BIT


class MySQL(Database):
    key = "mysql"
    url_form = "mysql://USER:PASSWORD@HOST:PORT/DATABASE"
    type_names: ClassVar[Mapping[TypeKind, str]] = {
        **Database.type_names,
        "text": "LONGTEXT CHARSET utf8mb4",
        "timestamp": "DATETIME(6)",
        "time": "TIME(6)",
    }
    holds_nan = False
    current_schema = "DATABASE()"
    random = "RAND()"
    readings: ClassVar[Mapping[TypeKind, str]] = {"float32": "{} * 1e0", "boolean": "{} + 0"}
    draw = f"CAST(RAND({{seed}}) * {DRAW_RANGE - 1} AS SIGNED)"  # a window would copy the table
    scan_settings = ("SET time_zone = '+00:00'",)

    def _connect(self, url: str | None) -> Any:
        return require("pymysql", "mysql").connect(**connection_arguments(url or ""))

    def _query(self, sql: str) -> Result:
        self._execute("START TRANSACTION READ ONLY")
        try:
            names, rows = self._execute(sql)
        finally:
            self._connection.rollback()
        return Result(names, [tuple(map(_plain, row)) for row in rows])

    def _frames(self, sql: str) -> Generator[pd.DataFrame]:
        self._execute("START TRANSACTION READ ONLY")
        with self._connection.cursor(require("pymysql.cursors", "mysql").SSCursor) as unbuffered:
            yield from batches_of(unbuffered, sql, _plain)
        self._connection.rollback()

    def _swap(self, table: str, new: str, old: str) -> None:
        self._execute(f"RENAME TABLE {table} TO {old}, {new} TO {table}")  # both or neither

    def _describe_query(self, select: str) -> list[Column]:
        cursor = self._connection.cursor()
        cursor.execute(f"SELECT * FROM ({select}) AS described LIMIT 0")
        return [
            Column(name, ColumnType("", _FIELD_KINDS.get(code, "any")))
            for name, code, *_ in cursor.description
        ]

    def _describe(self, quoted: str) -> list[Column]:
        rows = self._execute(f"SHOW FULL COLUMNS FROM {quoted}").rows
        return [Column(name, _type(declared, collation)) for name, declared, collation, *_ in rows]

    def _view_definition(self, name: str) -> str | None:
        *place, view = literals.name_parts(name)
        sql = (
            "SELECT view_definition FROM information_schema.views "
            "WHERE table_name = %s AND table_schema = COALESCE(%s, DATABASE())"
        )
        rows = self._execute(sql, [view, place[-1] if place else None]).rows
        if rows and not rows[0][0]:
            raise TreegenError(f"reading the definition of {name!r} needs the SHOW VIEW privilege")
        return rows[0][0] if rows else None

    def _temporary(self, columns: Sequence[Column], query_size: int) -> list[str]:
        table, marks = self._create_temporary(columns), ", ".join(["%s"] * len(columns))
        # IGNORE stores what a column can hold of a value, such as text in a narrower character set.
        insert = f"INSERT IGNORE INTO {table} VALUES ({marks})"
        self._connection.cursor().executemany(insert, rows_of(columns, _finite))
        self._connection.commit()
        return [table]


def connection_arguments(url: str) -> dict[str, Any]:
    """PyMySQL reads no URL. A parameter has its name there or in the mysql client."""
    parts = server_parts(url)
    named = {"user": parts.username, "password": parts.password, "database": parts.path[1:]}
    arguments: dict[str, Any] = {"host": parts.hostname, "port": parts.port or 0}
    arguments |= {name: unquote(text) for name, text in named.items() if text}
    for name, text in parameters(parts.query).items():
        name = name.replace("-", "_")
        if name == "ssl_mode":
            if text.upper() not in _SSL_MODES:
                raise TreegenError(f"the URL's ssl-mode must be one of {', '.join(_SSL_MODES)}")
            arguments |= _SSL_MODES[text.upper()]
        elif name.endswith(("_timeout", "port", "_packet")):
            arguments[name] = int(text)
        elif name.startswith(("ssl_verify", "ssl_disabled")):
            arguments[name] = text.lower() not in ("0", "false", "no", "off")
        else:
            arguments[name] = text
    return arguments


def _type(declared: str, collation: str | None) -> ColumnType:
    if declared == "bit(1)":
        return ColumnType(declared, "boolean")
    found = column_type(declared)
    if declared.startswith("timestamp"):
        return replace(found, declared=f"{declared} NULL", bounds=(_DAY, 2**31 - _DAY))
    return replace(found, declared=f"{declared} COLLATE {collation}") if collation else found


def _finite(value: Any) -> Any:
    largest = sys.float_info.max
    return max(-largest, min(value, largest)) if isinstance(value, float) else value


def _plain(value: Any) -> Any:
    """The driver gives a TIME as a duration."""
    if isinstance(value, timedelta) and value.days == 0:
        return (datetime.min + value).time()
    return value
