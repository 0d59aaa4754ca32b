"""Reads a table: whole, finding its types, or in chunks, with the types of a model."""

import logging
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from os import PathLike
from typing import Any, NamedTuple, Unpack

import pandas as pd

from treegen.ir.errors import TreegenError
from treegen.ir.features import Feature
from treegen.tables import parquet
from treegen.tables.columns import as_list, find_columns, frame_column, warn_of_near_miss
from treegen.tables.drift import Drift
from treegen.tables.encoding import ALREADY_NOTED, encode_column
from treegen.tables.options import ReadOptions
from treegen.tables.sources import open_source
from treegen.tables.text_table import TextTable


class Chunk(NamedTuple):
    rows: pd.DataFrame  # the features, typed and under the model's names
    kept: pd.DataFrame  # the columns asked for with `keep`, as the file has them
    stored: Any = None  # from a file: those columns as Arrow data, in Parquet's types or as text


def read_table(
    path: str | PathLike[str],
    *,
    categorical: Sequence[str] = (),
    ignore: Sequence[str] = (),
    **options: Unpack[ReadOptions],
) -> pd.DataFrame:
    """Read CSV, TSV, ARFF, xlsx or Parquet from a file, or from standard input if `path` is "-".

    A column that mixes numbers or dates with a few words is an error, unless it is named in
    `categorical` or `ignore`: then it is read as text. The other options are `sheet`,
    `encoding`, `separator`, `decimal`, `date_order`, `first_year`, `names`, `header_line`,
    `last_line` and `missing`.
    """
    with open_source(path, options) as source:
        if source.parquet:
            return parquet.read(source.path)
        return TextTable(source, options).whole(as_list(categorical), as_list(ignore))


def read_chunks(
    path: str | PathLike[str],
    features: Sequence[Feature],
    *,
    optional: Feature | None = None,
    keep: Sequence[str] = (),
    every_row: bool = False,
    progress: Callable[[float], None] | None = None,
    **options: Unpack[ReadOptions],
) -> Generator[Chunk, None, None]:
    """One or more chunks of the columns that `features` name, read as those kinds.

    The column that `optional` names is read too, if the table has it.
    With `every_row`, a row of totals counts as a row, and so does a row of empty cells that has a
    filled one below it. Close the generator, so that any temporary copy of the file is removed.
    """
    drift, keep = Drift(), as_list(keep)
    with open_source(path, options) as source:
        table = None if source.parquet else TextTable(source, options, features)
        names = table.names if table else parquet.column_names(source.path)
        wanted = [feature.name for feature in features]
        if optional:
            try:
                find_columns(names, [optional.name], wanted)
            except TreegenError:
                warn_of_near_miss(names, optional.name, wanted)
            else:
                features, wanted = [*features, optional], [*wanted, optional.name]
        used = dict(zip(find_columns(names, wanted), features, strict=True))
        kept = range(len(names)) if "*" in keep else find_columns(names, keep)
        if table:
            chunks = table.chunks(used, kept, every_row)
        else:
            chunks = parquet.chunks(source.path, [names[i] for i in used], [names[i] for i in kept])
        index = pd.RangeIndex(0)
        for rows, stored, done in chunks:
            index = pd.RangeIndex(index.stop, index.stop + len(rows))
            rows.index, rows.columns = index, pd.Index(wanted)
            for place, feature in enumerate(features):
                column = frame_column(rows, place)
                drift.add(feature, column, encode_column(column, feature))
            rows.attrs[ALREADY_NOTED] = True
            yield Chunk(rows, parquet.to_frame(stored).set_axis(index), stored)
            if progress:
                progress(done)
    drift.note(logging.WARNING)


def read_rows(
    path: str | PathLike[str],
    features: Sequence[Feature],
    *,
    optional: Feature | None = None,
    **options: Unpack[ReadOptions],
) -> pd.DataFrame:
    """All the rows of `read_chunks` in one frame."""
    with closing(read_chunks(path, features, optional=optional, **options)) as chunks:
        return pd.concat([chunk.rows for chunk in chunks])
