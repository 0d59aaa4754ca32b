"""Parquet files, whose columns already have types."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from treegen.ir.errors import TreegenError

SIGNATURE = b"PAR1\x15"
_CHUNK_ROWS = 65_536


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    from pyarrow.parquet import ParquetFile  # slow to import, and most runs do without

    try:
        # Spark's old timestamps would overflow in nanoseconds after the year 2262.
        with ParquetFile(path, coerce_int96_timestamp_unit="us") as file:
            yield file
    except pa.ArrowException as error:
        raise TreegenError(f"this is not a readable Parquet file ({error})") from error


def to_frame(table: Any) -> pd.DataFrame:
    # Integers with gaps stay integers: as floats, long codes would merge.
    frame: pd.DataFrame = table.to_pandas(
        ignore_metadata=True, integer_object_nulls=True, date_as_object=False
    )
    return frame


def is_parquet(path: Path) -> bool:
    with suppress(OSError):  # whoever reads the file will say what is wrong
        if path.is_file():
            with path.open("rb") as file:
                return file.read(len(SIGNATURE)) == SIGNATURE
    return False


def cell_count(path: Path) -> int:
    with _opened(path) as file:
        return int(file.metadata.num_rows * file.metadata.num_columns)


def column_names(path: Path) -> list[str]:
    with _opened(path) as file:
        return [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]


def read(path: Path) -> pd.DataFrame:
    with _opened(path) as file:
        return to_frame(file.read(column_names(path)))


def chunks(path: Path, used: list[str], kept: list[str]) -> Iterator[tuple[Any, Any, float]]:
    """A frame of the columns `used`, Arrow data of those `kept`, and the fraction read so far."""
    with _opened(path) as file:
        done, total = 0, file.metadata.num_rows
        names = list(dict.fromkeys(used + kept)) or file.schema_arrow.names[:1]
        for batch in file.iter_batches(_CHUNK_ROWS, columns=names) if total else [file.read(names)]:
            done += len(batch)
            yield to_frame(batch.select(used)), batch.select(kept), done / total if total else 1


def pieces(tables: Iterable[dict[str, Any]]) -> Iterator[bytes]:
    """The bytes of one file, from one or more sets of columns with the same names and types."""
    from pyarrow.parquet import ParquetWriter

    sink, writer = BytesIO(), None
    for table in map(pa.table, tables):
        writer = writer or ParquetWriter(sink, table.schema)
        writer.write_table(table)
        yield sink.getvalue()
        sink.truncate(sink.seek(0))
    if writer:
        writer.close()
    yield sink.getvalue()
