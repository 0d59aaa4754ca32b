"""What a command's DATA names, in place of a frame, for a function that knows how to read it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

from treegen.api.engines import Table, in_engine, is_large
from treegen.tables.options import ReadOptions


@dataclass(frozen=True)
class Unread:
    """A file that fits in memory."""

    path: str
    options: ReadOptions


def unread(
    data: str, table: str | None = None, query: str | None = None, **options: Unpack[ReadOptions]
) -> Any:
    if table or query or in_engine(data) or is_large(Path(data).expanduser()):
        return Table(data, table, query, options)
    return Unread(data, options)
