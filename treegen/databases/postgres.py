"""PostgreSQL, through psycopg. The session is one transaction, which only a new table commits."""

import csv
from collections.abc import Generator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd

from treegen.databases.column_types import ColumnType, TypeKind, column_type
from treegen.databases.database import ROW, Column, Database, Result, fetched, rows_of
from treegen.databases.transfer import as_literal_text, batches_of
from treegen.databases.urls import server_address
from treegen.ir.errors import require

_TYPE = """
SELECT format_type(%(type)s, %(modifier)s),
  ARRAY(SELECT enumlabel::text FROM pg_enum WHERE enumtypid = %(type)s)
"""


class PostgreSQL(Database):
    key = "postgres"
    url_form = "postgresql://USER:PASSWORD@HOST:PORT/DATABASE"
    type_names: ClassVar[Mapping[TypeKind, str]] = {
        **Database.type_names,
        "float64": "float8",
        "text": "text",
    }
    readings: ClassVar[Mapping[TypeKind, str]] = {
        "float32": "{}::float8",
        "char": "{}::text",
        "other": "{}::text",
    }
    in_utc = "({} AT TIME ZONE 'UTC')"
    scan_settings = ("SET synchronize_seqscans = off",)  # or a scan may start in the middle

    def _connect(self, url: str | None) -> Any:
        psycopg = require("psycopg", "postgres")
        given = psycopg.conninfo.conninfo_to_dict(f"postgresql://{server_address(url or '')}")
        connection = psycopg.connect(**{"connect_timeout": 20, "client_encoding": "utf8", **given})
        connection.execute("SET extra_float_digits = 3")
        return connection

    # Each step has a savepoint, so that the session outlives an error.
    def _execute(self, sql: str, *parameters: Any) -> Result:
        with self._connection.transaction():
            return super()._execute(sql, *parameters)

    def _query(self, sql: str) -> Result:
        with self._connection.transaction(force_rollback=True):
            self._connection.execute("SET TRANSACTION READ ONLY")
            # A prepared statement cannot be several.
            return fetched(self._connection.execute(sql, prepare=True))

    def _frames(self, sql: str) -> Generator[pd.DataFrame]:
        with self._connection.transaction(force_rollback=True):
            self._connection.execute("SET TRANSACTION READ ONLY")
            with self._connection.cursor("treegen_cursor") as cursor:  # named: it stays there
                yield from batches_of(cursor, sql)

    def _create_table(self, name: str, select: str, exists: bool) -> None:
        with self._connection.transaction():
            if exists:
                self._connection.execute(f"DROP TABLE {self.table(name)}")
            self._connection.execute(f"CREATE TABLE {self.table(name)} AS {select}", prepare=True)
        self._connection.commit()

    def _describe(self, quoted: str) -> list[Column]:
        # Unlike the catalog, a result gives a domain's base type, which has no constraints.
        with self._connection.transaction():
            cursor = self._connection.execute(f"SELECT * FROM {quoted} LIMIT 0")
        columns = []
        for place, column in enumerate(cursor.description):
            key = {"type": column.type_code, "modifier": cursor.pgresult.fmod(place)}
            [(declared, members)] = self._execute(_TYPE, key).rows
            found = column_type(declared)
            if members:
                found = replace(found, kind="text", members=tuple(members))
            columns.append(Column(column.name, found))
        return columns

    def _view_definition(self, name: str) -> str | None:
        sql = "SELECT pg_get_viewdef(oid) FROM pg_class WHERE oid = %s::regclass AND relkind = 'v'"
        rows = self._execute(sql, [self.table(name)]).rows
        return rows[0][0] if rows else None

    def _temporary(self, columns: Sequence[Column], query_size: int) -> list[str]:
        table, statement = self._create_temporary(columns), "COPY {} FROM STDIN"
        cursor = self._connection.cursor()
        with self._connection.transaction(), cursor.copy(statement.format(table)) as copy:
            for row in rows_of(columns, as_literal_text):
                copy.write_row(row)
        return [table]

    def _load_csv(self, path: Path, types: Mapping[str, ColumnType]) -> str:
        with path.open(encoding="utf-8-sig", newline="") as file:
            header = next(csv.reader(file))
        columns = [Column(name, types.get(name, self.usual_type("text"))) for name in header]
        table = self._create_temporary([Column(ROW, ColumnType("bigserial", "exact")), *columns])
        statement = f"COPY {table} ({', '.join(map(self.name, header))}) FROM STDIN CSV HEADER"
        with self._connection.transaction(), self._connection.cursor().copy(statement) as copy:
            copy.write(path.read_bytes())
        return table
