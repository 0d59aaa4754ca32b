"""Trino, through its Python client. It has no temporary tables, so rows travel in the query."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar
from urllib.parse import unquote

from treegen.codegen.sql import literals
from treegen.databases.column_types import TypeKind, column_type
from treegen.databases.database import Column, Database, Result, rows_of
from treegen.databases.transfer import as_literal_text
from treegen.databases.urls import parameters, server_parts
from treegen.ir.errors import TreegenError, require

_SPARE = 10_000  # characters of a query that are left for what joins the rows to it


class Trino(Database):
    key = "trino"
    url_form = "trino://USER:PASSWORD@HOST:PORT/CATALOG/SCHEMA"
    current_schema = "current_schema"
    readings: ClassVar[Mapping[TypeKind, str]] = {
        "float32": "CAST({} AS DOUBLE)",
        "char": "rtrim(CAST({} AS VARCHAR))",
    }
    creates_atomically = False  # it depends on the connector
    in_utc = "CAST({} AT TIME ZONE 'UTC' AS TIMESTAMP(9))"

    def _connect(self, url: str | None) -> Any:
        trino, parts = require("trino", "trino"), server_parts(url or "")
        if not parts.hostname or not parts.username:
            raise TreegenError(f"Trino's URL is {self.url_form}; only the password is optional")
        arguments: dict[str, Any] = {"user": unquote(parts.username), "port": parts.port}
        place = map(unquote, filter(None, parts.path.split("/")))
        arguments.update(zip(("catalog", "schema"), place, strict=False))
        arguments.update(parameters(parts.query))
        if token := arguments.pop("access_token", None):
            arguments["auth"] = trino.auth.JWTAuthentication(token)
        elif parts.password:
            login = arguments["user"], unquote(parts.password)
            arguments["auth"] = trino.auth.BasicAuthentication(*login)
        if "auth" in arguments:
            arguments.setdefault("http_scheme", "https")
        connection = trino.dbapi.connect(parts.hostname, **arguments)
        connection.cursor().execute("SELECT 1").fetchall()  # the client connects only now
        return connection

    def _execute(self, sql: str, *parameters: Any) -> Result:
        cursor = self._connection.cursor()
        rows = cursor.execute(sql, *parameters).fetchall()
        return Result([column[0] for column in cursor.description or ()], rows)

    def _describe_query(self, select: str) -> list[Column]:
        cursor = self._connection.cursor()
        cursor.execute(f"SELECT * FROM ({select}) AS described LIMIT 0").fetchall()
        return [Column(name, column_type(declared)) for name, declared, *_ in cursor.description]

    def _view_definition(self, name: str) -> str | None:
        *place, view = (part.lower() for part in literals.name_parts(name))
        catalog = f"{self.name(place[0])}." if len(place) == 2 else ""
        schema = literals.string(self.dialect, place[-1]) if place else "current_schema"
        rows = self._execute(
            f"SELECT view_definition FROM {catalog}information_schema.views "
            f"WHERE table_schema = {schema} AND table_name = {literals.string(self.dialect, view)}"
        ).rows
        return rows[0][0] if rows else None

    def _temporary(self, columns: Sequence[Column], query_size: int) -> list[str]:
        # One JSON string plans far faster than VALUES, which is an expression for each cell.
        cells = [f"c{place}" for place in range(len(columns))]
        casts = (
            f"CAST({cell} AS {column.type.declared}) AS {self.name(column.name)}"
            if any(value is not None for value in column.values)
            else f"CAST(NULL AS {column.type.declared}) AS {self.name(column.name)}"
            for cell, column in zip(cells, columns, strict=True)
        )
        fields = ", ".join(f"{cell} VARCHAR" for cell in cells)
        opening = f"(SELECT {', '.join(casts)} FROM UNNEST(CAST(json_parse('["
        closing = f"]') AS ARRAY(ROW({fields})))))"
        room = self.dialect.size - query_size - len(opening + closing) - _SPARE
        batches: list[list[str]] = []
        used = 0
        for row in rows_of(columns, as_literal_text):
            text = json.dumps(row, separators=(",", ":")).replace("'", "''")
            used += len(text) + 1
            if not batches or used > room:
                batches.append([])
                used = len(text)
            batches[-1].append(text)
        return [opening + ",".join(batch) + closing for batch in batches]
