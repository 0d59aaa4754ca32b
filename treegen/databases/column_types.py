"""What a column can hold, read from the name that its engine gives the type."""

import re
from dataclasses import dataclass
from typing import Literal, TypeAlias

# "exact" is an integer or a decimal. "zoned" is a timestamp that stands for a moment in UTC.
# "char" is text that is padded to its length. "any" is SQLite, whose columns hold any value.
TypeKind: TypeAlias = Literal[
    "float64", "float32", "exact", "boolean", "text", "char", "date", "timestamp", "zoned", "time",
    "any", "other",
]  # fmt: skip


@dataclass(frozen=True)
class ColumnType:
    declared: str  # as CREATE TABLE takes it
    kind: TypeKind
    scale: int | None = None  # digits after the point of an exact number; None is any number
    bounds: tuple[int, int] | None = None  # of the value times 10 ** scale, or of its seconds
    length: int | None = None  # of text
    members: tuple[str, ...] | None = None  # of an enumeration


_KINDS: dict[str, TypeKind] = {
    r"double|float8": "float64",
    r"real|float": "float32",
    r"bool": "boolean",
    r"character varying|varchar|(tiny|medium|long|ci)?text|string|enum": "text",
    r"char|bpchar": "char",
    r"timestamp.* with time zone": "zoned",
    r"timestamp|datetime": "timestamp",
    r"date\b": "date",
    r"time\b(?!.* with time zone)": "time",
}
_INTEGER_BITS = {"tiny": 8, "small": 16, "medium": 24, "": 32, "big": 64, "huge": 128}
_INTEGER = re.compile(r"(u?)(tiny|small|medium|big|huge|)int(eger)?\b")
_DECIMAL = re.compile(r"(?:decimal|numeric)(?:\((\d+)(?:, ?(-?\d+))?\))?")


def column_type(declared: str) -> ColumnType:
    """For the names in PostgreSQL, DuckDB, MySQL and Trino."""
    name = declared.lower()
    if name.endswith("]"):
        return ColumnType(declared, "other")
    if found := _INTEGER.match(name):
        count = 2 ** _INTEGER_BITS[found[2]]
        low = 0 if found[1] or "unsigned" in name else -count // 2
        return ColumnType(declared, "exact", 0, (low, low + count - 1))
    if found := _DECIMAL.match(name):
        if not found[1]:
            return ColumnType(declared, "exact")
        most = 10 ** int(found[1]) - 1
        return ColumnType(declared, "exact", int(found[2] or 0), (-most, most))
    kinds = [kind for pattern, kind in _KINDS.items() if re.match(pattern, name)]
    kind: TypeKind = kinds[0] if kinds else "other"
    if name.startswith("enum("):
        members = (text.replace("''", "'") for text in re.findall("'((?:[^']|'')*)'", declared))
        return ColumnType(declared, kind, members=tuple(members))
    length = re.search(r"\((\d+)\)", name) if kind in ("text", "char") else None
    return ColumnType(declared, kind, length=int(length[1]) if length else None)
