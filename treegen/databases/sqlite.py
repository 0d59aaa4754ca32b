"""SQLite, through the standard library."""

import csv
import sqlite3
from collections.abc import Mapping, Sequence
from datetime import date, time
from pathlib import Path
from typing import Any, ClassVar

from treegen.codegen.sql import literals
from treegen.databases.column_types import ColumnType, TypeKind
from treegen.databases.database import ROW, Column, Database, rows_of
from treegen.databases.urls import file_of


class SQLite(Database):
    key = "sqlite"
    url_form = "sqlite:///FILE"
    embedded = True
    current_schema = "'main'"
    type_names: ClassVar[Mapping[TypeKind, str]] = {
        **Database.type_names,
        "timestamp": "TEXT",
        "time": "TEXT",
    }

    def _connect(self, url: str | None) -> Any:
        mode = "rw" if self._writable else "ro"  # neither creates a file
        place = f"{Path(file_of(url)).resolve().as_uri()}?mode={mode}" if url else ":memory:"
        return sqlite3.connect(place, uri=True)

    def _create_table(self, name: str, select: str, exists: bool) -> None:
        self._create_in_transaction(name, select, exists)

    def _describe(self, quoted: str) -> list[Column]:
        # A view of the table reports each column's type, also for a generated one.
        view = self._new_name()
        self._execute(f"CREATE TEMPORARY VIEW {view} AS SELECT * FROM {quoted}")
        rows = self._execute(f"PRAGMA table_info({view})").rows
        return [Column(name, ColumnType(declared, "any")) for _, name, declared, *_ in rows]

    def _table_names(self) -> list[str]:
        rows = self._execute("SELECT name FROM sqlite_master WHERE type IN ('table', 'view')").rows
        return [name for (name,) in rows]

    def _view_definition(self, name: str) -> str | None:
        sql = "SELECT sql FROM sqlite_master WHERE type = 'view' AND name = ? COLLATE NOCASE"
        rows = self._execute(sql, literals.name_parts(name)[-1:]).rows
        return rows[0][0] if rows else None

    def _temporary(self, columns: Sequence[Column], query_size: int) -> list[str]:
        table = self._create_temporary(columns)
        marks = ", ".join("?" * len(columns))
        self._connection.executemany(
            f"INSERT INTO {table} VALUES ({marks})", rows_of(columns, _cell)
        )
        return [table]

    def _load_csv(self, path: Path, types: Mapping[str, ColumnType]) -> str:
        """As the shell's `.import --csv` makes a new table: each cell is text, even a blank."""
        with path.open(encoding="utf-8-sig", newline="") as file:
            header, *rows = csv.reader(file)
        numbered = [Column(ROW, self.usual_type("float64"), range(len(rows)))]
        for place, name in enumerate(header):
            cells = [row[place] if place < len(row) else None for row in rows]
            numbered.append(Column(name, ColumnType("TEXT", "text"), cells))
        return self._temporary(numbered, 0)[0]


def _cell(value: Any) -> Any:
    if isinstance(value, date | time):
        return str(value)
    return value if value == value else ""  # SQLite has no NaN; its loader leaves blank text
