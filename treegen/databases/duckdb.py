"""DuckDB, in memory or in a file."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd

from treegen.codegen.sql import literals
from treegen.databases.column_types import ColumnType, TypeKind
from treegen.databases.database import (
    ROW,
    Column,
    Database,
    Result,
    as_literal_text,
    fetched,
    rows_of,
)
from treegen.databases.urls import file_of
from treegen.ir.errors import require


class DuckDB(Database):
    key = "duckdb"
    url_form = "duckdb:///FILE"
    embedded = True
    readings: ClassVar[Mapping[TypeKind, str]] = {"zoned": "timezone('UTC', {})"}

    def _connect(self, url: str | None) -> Any:
        return require("duckdb", "duckdb").connect(file_of(url) if url else "", read_only=bool(url))

    def _execute(self, sql: str, *parameters: Any) -> Result:
        # A cursor would be another session, without this one's temporary tables.
        return fetched(self._connection.execute(sql, *parameters))

    def _view_definition(self, name: str) -> str | None:
        *place, view = (part.lower() for part in literals.name_parts(name))
        sql = (
            "SELECT sql FROM duckdb_views() WHERE lower(view_name) = $1 AND coalesce($2, 'main') "
            "IN (lower(schema_name), IF(schema_name = 'main', lower(database_name), NULL))"
        )
        rows = self._execute(sql, [view, place[-1] if place else None]).rows
        return rows[0][0] if rows else None

    def _temporary(self, columns: Sequence[Column], query_size: int) -> list[str]:
        table = self._create_temporary(columns)
        # As text, because a frame's NaN would arrive as NULL.
        frame = pd.DataFrame(rows_of(columns, as_literal_text), dtype=object)
        self._connection.register("treegen_staged", frame)
        texts = ", ".join(f'"{place}"::VARCHAR' for place in range(len(columns)))
        self._execute(f"INSERT INTO {table} SELECT {texts} FROM treegen_staged")
        return [table]

    def _load_csv(self, path: Path, types: Mapping[str, ColumnType]) -> str:
        table = self._new_name()
        select = f"SELECT row_number() OVER () AS {ROW}, * FROM read_csv(?)"
        self._execute(f"CREATE TEMPORARY TABLE {table} AS {select}", [str(path)])
        return table
