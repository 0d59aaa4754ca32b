"""Sessions on the SQL engines that treegen can reach. One module describes each engine."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from treegen.codegen.sql.dialects import DEFAULT, DIALECTS, dialect_name
from treegen.databases.clickhouse import ClickHouse
from treegen.databases.database import Database
from treegen.databases.duckdb import DuckDB
from treegen.databases.mysql import MySQL
from treegen.databases.postgres import PostgreSQL
from treegen.databases.spark import Spark
from treegen.databases.sqlite import SQLite
from treegen.databases.trino import Trino
from treegen.databases.urls import scheme_of
from treegen.ir.errors import TreegenError

ENGINES: dict[str, type[Database]] = {
    engine.key: engine for engine in (SQLite, DuckDB, PostgreSQL, MySQL, Trino, ClickHouse, Spark)
}


def dialect_of(url: str) -> str:
    """The key in DIALECTS of the engine that a URL names."""
    forms = {key: engine.url_form for key, engine in ENGINES.items() if engine.url_form}
    try:
        if (key := dialect_name(scheme_of(url))) in forms:
            return key
    except TreegenError:
        pass  # its message would quote part of the URL
    raise TreegenError(f"a database's URL is one of {', '.join(forms.values())}")


@contextmanager
def connect(
    url: str | None = None, dialect: str | None = None, *, writable: bool = False
) -> Iterator[Database]:
    """A session on the database at `url`, or else on an embedded engine for `dialect`."""
    key = dialect_name(dialect or (dialect_of(url) if url else DEFAULT))
    if key not in ENGINES:
        raise TreegenError(f"cannot run {DIALECTS[key].title}; treegen runs {', '.join(ENGINES)}")
    if url and dialect_of(url) != key:
        raise TreegenError(f"the SQL is for {key}, but `url=` is for {dialect_of(url)}")
    if not url and not ENGINES[key].embedded:
        raise TreegenError(f"this needs a server: give `url=` {ENGINES[key].url_form}")
    with closing(ENGINES[key](url, writable=writable)) as database:
        yield database
