"""A table in an engine. Every function that takes data asks `in_engine`, and then `opened`."""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

import pandas as pd

from treegen.ir.errors import TreegenError
from treegen.ir.features import Feature
from treegen.tables import parquet
from treegen.tables.options import ReadOptions
from treegen.tables.sources import is_url as is_url

if TYPE_CHECKING:
    from treegen.databases.open_table import OpenTable

LARGE_FILE = 2**30  # bytes of text, or of a Parquet file's cells as doubles

# By package and class, so that none of them needs to be installed.
_FRAMES = {
    ("duckdb", "DuckDBPyRelation"): "duckdb",
    ("_duckdb", "DuckDBPyRelation"): "duckdb",
    ("pyspark", "DataFrame"): "spark",
    ("polars", "LazyFrame"): "polars",
}


@dataclass(frozen=True, repr=False)
class Table:
    """Rows that stay where they are. It stands for a frame in `learn`, `evaluate` and the rest.

    Args:
        source: A database's URL. Or a folder of Parquet files, or a file, to go through DuckDB.
        table: With a URL, a table or view; `schema.table` works.
        query: With a URL, a SELECT in place of `table`.
        reading: For a text file, the options of `read_table`.
    """

    source: str | PathLike[str]
    table: str | None = None
    query: str | None = None
    reading: ReadOptions = field(default_factory=ReadOptions)

    def __post_init__(self) -> None:
        if self.url and bool(self.table) == bool(self.query):
            raise TreegenError("a database's URL needs either `table=` or `query=`")
        if not self.url and (self.table or self.query):
            raise TreegenError("`table=` and `query=` go with a database's URL, not with a file")
        if self.reading and not self.is_text:
            raise TreegenError(
                f"`{next(iter(self.reading))}=` is for a text file; this table is read as stored"
            )

    @property
    def url(self) -> str | None:
        return self.source if isinstance(self.source, str) and is_url(self.source) else None

    @property
    def path(self) -> Path:
        return Path(self.source).expanduser()

    @property
    def file(self) -> str | None:
        """What holds the rows on this machine, which no output may replace."""
        if not self.url:
            return str(self.path)
        scheme, _, path = self.url.partition(":///")
        return unquote(path.partition("?")[0]) if scheme.startswith(("sqlite", "duckdb")) else None

    @property
    def is_text(self) -> bool:
        return not (self.url or self.path.is_dir() or parquet.is_parquet(self.path))

    def sql_options(self) -> Any:
        """For a URL: the options with which the SQL target reads this table."""
        from treegen.databases import dialect_of

        return {"dialect": dialect_of(self.url or "")} | (
            {"table": self.table} if self.table else {}
        )

    def __repr__(self) -> str:
        """Without the URL, which may hold a password."""
        return f"<Table {self.table or self.query or str(self.source)!r}>"


def in_engine(data: object) -> bool:
    return isinstance(data, Table) or frame_engine(data) is not None or _is_place(data)


def frame_engine(data: object) -> str | None:
    """The library of a relation or a lazy frame."""
    kind = type(data)
    package, _, inner = kind.__module__.partition(".")
    return None if inner.startswith("pandas") else _FRAMES.get((package, kind.__name__))


def is_large(path: Path) -> bool:
    """Whether a file is better left on disk. The limit is fixed, so that every machine agrees."""
    if not path.is_file() or not find_spec("duckdb"):
        return False
    if parquet.is_parquet(path):
        return 8 * parquet.cell_count(path) >= LARGE_FILE
    return path.stat().st_size >= LARGE_FILE


@contextmanager
def opened(
    data: Any,
    features: Sequence[Feature] | None = None,
    optional: Feature | None = None,
    *,
    categorical: Sequence[str] = (),
    ignore: Sequence[str] = (),
    writable: bool = False,
) -> Iterator["OpenTable"]:
    """`data` is anything `in_engine`.

    Only a text file, whose columns have no types, needs the next four arguments: the `features` of
    a model, with one that may be absent, or else the options of `read_table`.
    """
    from treegen.databases import connect, files
    from treegen.databases.duckdb import RelationSession
    from treegen.databases.open_table import OpenTable
    from treegen.databases.spark import Spark

    library = frame_engine(data)
    data = Table(data) if _is_place(data) else data
    if writable and (library == "polars" or not (library or data.url)):
        raise TreegenError("`into=` makes a table in a database; for files, give `output=`")
    with ExitStack() as stack:
        if library == "duckdb":
            session = stack.enter_context(closing(RelationSession(data)))
            yield OpenTable.of_query(session, f"SELECT * FROM {session.view}")
        elif library == "spark":
            spark = stack.enter_context(closing(Spark(None, borrowed=data.sparkSession)))
            yield OpenTable.of_query(spark, f"SELECT * FROM {spark.view_of(data)}")
        elif library == "polars":
            yield stack.enter_context(files.lazy_frame_table(data))
        elif data.url:
            database = stack.enter_context(connect(data.url, writable=writable))
            for setting in database.scan_settings:
                database.configure(setting)
            if data.table:
                yield OpenTable.named(database, data.table)
            else:
                yield OpenTable.of_query(database, data.query)
        elif not data.is_text:
            yield stack.enter_context(files.parquet_table(data.path))
        elif features is None:
            copy = files.untyped_text_table(data.path, categorical, ignore, data.reading)
            yield stack.enter_context(copy)
        else:
            yield stack.enter_context(files.text_table(data.path, features, optional, data.reading))


def sampled_frame(
    data: Any,
    features: Sequence[Feature] | None = None,
    optional: Feature | None = None,
    *,
    size: int | None = None,
    categorical: Sequence[str] = (),
    ignore: Sequence[str] = (),
) -> pd.DataFrame:
    """For work that needs rows, not counts: a small table whole, or else a plain random sample.

    It has the columns of `features` and `optional`, or else all.
    """
    from treegen.databases.sampling import draw

    with opened(data, features, optional, categorical=categorical, ignore=ignore) as table:
        columns = table.columns
        if features is not None:
            wanted = [*features, optional] if optional and table.has(optional.name) else features
            columns = table.find([*dict.fromkeys(feature.name for feature in wanted)])
        drawn = draw(table, columns or table.columns[:1], size, seed=0)
    if not drawn.is_whole:
        logging.getLogger("treegen").warning(
            f"This uses a random {len(drawn.frame):,} of the table's {drawn.total:,} rows, and its "
            "figures are of those"
        )
    return drawn.frame


def _is_place(data: object) -> bool:
    """Whether it is a bare URL, or the path of a folder."""
    if not isinstance(data, str | PathLike) or data in ("", "-"):
        return False
    return is_url(str(data)) or os.path.isdir(os.path.expanduser(data))
