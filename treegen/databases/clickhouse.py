"""ClickHouse, embedded as chdb."""

import json
import struct
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from treegen.codegen.sql import literals
from treegen.databases.column_types import ColumnType, TypeKind
from treegen.databases.database import ROW, Column, Database, Result, rows_of
from treegen.databases.transfer import json_lines
from treegen.ir.errors import require

_FROM_TEXT: dict[TypeKind, str] = {
    "float64": "reinterpretAsFloat64(toInt64({}))",
    "boolean": "toBool({})",
    "timestamp": "toDateTime64({}, 6, 'UTC')",
}


class ClickHouse(Database):
    key = "clickhouse"
    embedded = True
    type_names: ClassVar[Mapping[TypeKind, str]] = {
        "float64": "Float64",
        "text": "String",
        "boolean": "Bool",
        "timestamp": "DateTime64(6, 'UTC')",
        "time": "String",
    }
    random = "rand()"

    def usual_type(self, kind: TypeKind) -> ColumnType:
        usual = super().usual_type(kind)
        return replace(usual, declared=f"Nullable({usual.declared})")

    def _connect(self, url: str | None) -> Any:
        session = require("chdb.session", "clickhouse").Session()
        session.query("SET output_format_json_quote_64bit_integers = 0")
        return session

    def _execute(self, sql: str, *parameters: Any) -> Result:
        answer = json.loads(self._connection.query(sql, "JSONCompact").bytes() or "{}")
        return Result([column["name"] for column in answer.get("meta", ())], answer.get("data", ()))

    def _temporary(self, columns: Sequence[Column], query_size: int) -> list[str]:
        table = self._create_temporary(columns)
        fields = ", ".join(f"c{n} Nullable(String)" for n in range(len(columns)))
        values = (_FROM_TEXT.get(c.type.kind, "{}").format(f"c{n}") for n, c in enumerate(columns))
        with json_lines(rows_of(columns, _cell)) as path:
            source = f"file({self._quoted(path)}, JSONEachRow, '{fields}')"
            self._execute(f"INSERT INTO {table} SELECT {', '.join(values)} FROM {source}")
        return [table]

    def _load_csv(self, path: Path, types: Mapping[str, ColumnType]) -> str:
        table, source = self._new_name(), f"file({self._quoted(path)}, CSVWithNames)"
        select = f"SELECT rowNumberInAllBlocks() AS {ROW}, * FROM {source} SETTINGS max_threads = 1"
        self._execute(f"CREATE TEMPORARY TABLE {table} AS {select}")
        return table

    def _quoted(self, path: Path) -> str:
        return literals.string(self.dialect, path.resolve().as_posix())


def _cell(value: Any) -> str:
    """A double goes by its bits, since ClickHouse's input formats may misround digits."""
    if isinstance(value, float):
        return str(struct.unpack("q", struct.pack("d", value))[0])
    return str(value)
