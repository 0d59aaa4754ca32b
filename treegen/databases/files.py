"""Files as tables of an embedded DuckDB."""

import glob
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from treegen.codegen.sql import literals
from treegen.databases.duckdb import DuckDB
from treegen.databases.open_table import OpenTable
from treegen.ir.cells import as_text
from treegen.ir.errors import TreegenError, require
from treegen.ir.features import Feature
from treegen.ir.format import spelling_from
from treegen.tables.columns import find_columns, frame_column
from treegen.tables.features import SPELLINGS, to_feature
from treegen.tables.options import ReadOptions
from treegen.tables.reading import read_chunks, read_table

_FIRST_LINES = 100_000  # of a text file: they settle the kind of each column
_TYPES = {"number": "DOUBLE", "boolean": "BOOLEAN", "date": "TIMESTAMP", "time": "TIME"}


@contextmanager
def parquet_table(path: Path) -> Iterator[OpenTable]:
    """One file, or all those under a folder. A subfolder such as year=2024 gives a column."""
    is_folder = path.is_dir()
    with _scratch_database() as (database, _):
        names = (glob.escape(str(file)) for file in (_parts(path) if is_folder else [path]))
        listed = ", ".join(literals.string(database.dialect, name) for name in names)
        # Without union_by_name, every file is cast to the first one's types, and 2.5 may become 2.
        options = f"union_by_name = true, hive_partitioning = {is_folder}"
        options += ", hive_types_autocast = false"
        yield OpenTable.of_query(database, f"SELECT * FROM read_parquet([{listed}], {options})")


@contextmanager
def lazy_frame_table(frame: Any) -> Iterator[OpenTable]:
    """Polars runs its plan once, streaming into a temporary file."""
    with TemporaryDirectory(prefix="treegen-") as folder:
        frame.sink_parquet(path := Path(folder, "rows.parquet"))
        with parquet_table(path) as table:
            yield table


@contextmanager
def text_table(
    path: Path, features: Sequence[Feature], optional: Feature | None, options: ReadOptions
) -> Iterator[OpenTable]:
    """A temporary copy of these columns, parsed by our own reader so that they mean the same."""
    by_name = {feature.name: feature for feature in [*filter(None, [optional]), *features]}
    optional = optional if optional and by_name[optional.name] is optional else None
    with (
        _scratch_database() as (database, connection),
        closing(read_chunks(path, features, optional=optional, **options)) as chunks,
    ):
        for rows, *_ in chunks:
            types = (f"{database.name(name)} {_type_for(by_name[name])}" for name in rows.columns)
            database.configure(f"CREATE TABLE IF NOT EXISTS copied ({', '.join(types)})")
            columns = (_storable(frame_column(rows, place)) for place in range(rows.shape[1]))
            connection.register("chunk", pd.DataFrame(dict(enumerate(columns))))
            database.configure("INSERT INTO copied SELECT * FROM chunk")
        yield OpenTable.named(database, "copied")


@contextmanager
def untyped_text_table(
    path: Path, categorical: Sequence[str], ignore: Sequence[str], options: ReadOptions
) -> Iterator[OpenTable]:
    """The same with no model. A later cell that does not fit the first lines is an error."""
    first_lines: Any = {
        **options,
        "last_line": min(options.get("last_line") or 2**63, _FIRST_LINES),
    }
    head = read_table(path, categorical=categorical, ignore=ignore, **first_lines)
    declared, ignored = find_columns(head, categorical), find_columns(head, ignore)
    spellings, features = head.attrs.get(SPELLINGS, {}), []
    for place, name in enumerate(head.columns):
        feature = Feature(name, "category", ("",))  # any text fits it
        if place not in ignored:
            feature, _ = to_feature(name, frame_column(head, place), place in declared)
        spelling = spelling_from(spellings[name]) if name in spellings else feature.spelling
        features.append(replace(feature, had_missing=False, spelling=spelling))
    with text_table(path, features, None, options) as table:
        yield replace(table, as_read=head.iloc[:0].copy())


@contextmanager
def _scratch_database() -> Iterator[tuple[DuckDB, Any]]:
    """It is on disk, and so is whatever it spills, in a folder that is then removed."""
    duckdb = require("duckdb", "duckdb")
    with TemporaryDirectory(prefix="treegen-") as folder:
        # Left alone, its cache of the copy would grow to most of the machine's memory.
        connection = duckdb.connect(Path(folder, "scratch.db"), config={"memory_limit": "1GB"})
        connection.execute("SET enable_progress_bar = false")
        with closing(DuckDB(None, borrowed=connection)) as database:
            yield database, connection


def _parts(folder: Path) -> list[Path]:
    if (folder / "_delta_log").exists() or any(folder.glob("metadata/*.metadata.json")):
        raise TreegenError(
            f"{folder} is a Delta or Iceberg table, whose files include rows that were deleted; "
            "pass it as a Spark DataFrame or a DuckDB relation"
        )
    # Writers keep unfinished files under names that start with _ or a dot.
    found = [
        file
        for file in sorted(folder.rglob("*.parquet"))
        if file.is_file() and not any(x[0] in "._" for x in file.relative_to(folder).parts)
    ]
    if not found:
        raise TreegenError(f"{folder} is a folder with no .parquet files")
    return found


def _type_for(feature: Feature) -> str:
    return _TYPES.get(feature.kind, "VARCHAR")


def _storable(column: Any) -> Any:
    """Categories go as text, from which the SQL reads numbers too."""
    if not isinstance(column, pd.Categorical):
        return column
    texts = np.array([*map(as_text, column.categories), None], object)  # a missing code is -1
    return pd.Series(texts[column.codes], dtype=object)
