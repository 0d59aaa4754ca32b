"""DuckDB, in memory or in a file."""

from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd

from treegen.codegen.sql import literals
from treegen.databases.column_types import ColumnType, TypeKind
from treegen.databases.database import (
    ROW,
    Column,
    Database,
    DatabaseError,
    Result,
    fetched,
    rows_of,
    unique_name,
)
from treegen.databases.transfer import BATCH_ROWS, as_literal_text
from treegen.databases.urls import file_of
from treegen.ir.errors import TreegenError, require

_VECTOR_ROWS = 2048


class DuckDB(Database):
    key = "duckdb"
    url_form = "duckdb:///FILE"
    embedded = True
    readings: ClassVar[Mapping[TypeKind, str]] = {"zoned": "timezone('UTC', {})"}
    in_utc = readings["zoned"]

    @contextmanager
    def scanning(self, table: str, columns: int) -> Iterator[None]:
        """DuckDB would keep every block that it reads, in this process, up to 80% of memory."""
        if self.view_definition(table):  # it may need memory for a join
            yield
            return
        settings = "SELECT current_setting('memory_limit'), current_setting('threads')"
        [(before, threads)] = self.query(settings).rows
        # Each thread holds a few blocks of 256 KiB for each column.
        self.configure(f"SET memory_limit = '{128 + 2 * threads * columns} MiB'")
        try:
            yield
            with suppress(DatabaseError):  # a lower limit frees the blocks, for the learner's use
                self.configure("SET memory_limit = '16 MiB'")
        finally:
            self.configure(f"SET memory_limit = '{before}'")

    def _connect(self, url: str | None) -> Any:
        path = file_of(url) if url else ""
        if path and self._writable and not Path(path).expanduser().is_file():
            raise TreegenError(f"there is no database file {path}")  # DuckDB would create it
        read_only = bool(url) and not self._writable
        connection = require("duckdb", "duckdb").connect(path, read_only=read_only)
        connection.execute("SET enable_progress_bar = false")  # it draws on standard output
        return connection

    def _frames(self, sql: str) -> Generator[pd.DataFrame]:
        result = self._connection.execute(sql)
        yield result.fetch_df_chunk(BATCH_ROWS // _VECTOR_ROWS)
        while len(frame := result.fetch_df_chunk(BATCH_ROWS // _VECTOR_ROWS)):
            yield frame

    def _create_table(self, name: str, select: str, exists: bool) -> None:
        self._create_in_transaction(name, select, exists)

    def _describe_query(self, select: str) -> list[Column]:
        return self._describe(f"({select})")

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


class RelationSession(DuckDB):
    """Runs SQL where a user's relation lives, with the relation as the temporary view `view`.

    A relation does not give its connection away, but it runs any statement on it.
    """

    def __init__(self, relation: Any) -> None:
        super().__init__(None, borrowed=relation)
        self.view = unique_name("relation")

    def close(self) -> None:
        with suppress(Exception):  # an error may have ended the user's transaction, and the view
            self._execute(f"DROP VIEW IF EXISTS {self.view}")

    def _execute(self, sql: str, *parameters: Any) -> Result:
        result = self._connection.query(self.view, sql)
        return Result([], []) if result is None else fetched(result)

    def _frames(self, sql: str) -> Generator[pd.DataFrame]:
        """Only one batch: this is for samples."""
        yield self._connection.query(self.view, sql).df()

    def _create_table(self, name: str, select: str, exists: bool) -> None:
        """One statement, as the user may have a transaction open."""
        self._execute(
            f"CREATE {'OR REPLACE ' if exists else ''}TABLE {self.table(name)} AS {select}"
        )
