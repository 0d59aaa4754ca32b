"""What a session on any engine can do. Each engine's class states only how it differs."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from difflib import get_close_matches
from functools import wraps
from itertools import count
from pathlib import Path
from typing import Any, ClassVar, Concatenate, NamedTuple, ParamSpec, TypeVar

import pandas as pd

from treegen.codegen.sql import literals
from treegen.codegen.sql.dialects import DIALECTS
from treegen.databases.column_types import ColumnType, TypeKind, column_type
from treegen.databases.transfer import batches_of
from treegen.databases.urls import redacted
from treegen.ir.errors import TreegenError

ROW = "treegen_row"  # numbers the rows of a temporary table, as engines return them in any order
DRAW_RANGE = 2**31 - 1  # a prime whose square fits a 64-bit integer
_LONGEST_MESSAGE = 600

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class DatabaseError(TreegenError):
    """The engine or its driver refused something. The message holds no password."""


class Result(NamedTuple):
    names: list[str]
    rows: Sequence[Sequence[Any]]


class Column(NamedTuple):
    name: str
    type: ColumnType
    values: Sequence[Any] = ()  # None, or plain values that the type can hold


def _reporting_errors(
    method: Callable[Concatenate["Database", _Arguments], _Result],
) -> Callable[Concatenate["Database", _Arguments], _Result]:
    @wraps(method)
    def guarded(self: "Database", /, *args: _Arguments.args, **named: _Arguments.kwargs) -> _Result:
        try:
            return method(self, *args, **named)
        except TreegenError:
            raise
        except Exception as error:  # each driver has errors of its own, and Spark has Java's too
            message = redacted(str(error), self._url or "").strip()
        # Raised out here so that it keeps no link to the driver's error, which may hold a password.
        raise DatabaseError(f"{self.dialect.title}: {message[:_LONGEST_MESSAGE]}")

    return guarded


class Database(ABC):
    """A session in which only `create_table` has a lasting effect. `databases.connect` opens one.

    Tables are named as users write them: `orders`, `shop.orders` or `shop."a.b"`.
    """

    key: ClassVar[str]  # in DIALECTS
    url_form: ClassVar[str] = ""  # empty if no URL reaches it
    embedded: ClassVar[bool] = False  # whether it runs without a URL
    # The engine's usual type for float64, text, boolean, timestamp and time.
    type_names: ClassVar[Mapping[TypeKind, str]] = {
        "float64": "DOUBLE",
        "text": "VARCHAR",
        "boolean": "BOOLEAN",
        "timestamp": "TIMESTAMP",
        "time": "TIME",
    }
    holds_nan: ClassVar[bool] = True  # or something that stands for it
    current_schema: ClassVar[str] = "current_schema()"
    random: ClassVar[str] = "RANDOM()"
    # How to select a column whose values the driver would otherwise round or pad.
    readings: ClassVar[Mapping[TypeKind, str]] = {}
    in_utc: ClassVar[str] = "{}"  # a timestamp with a zone as one without, whatever the session's
    # For each row an integer below DRAW_RANGE, which `seed` and the order of the rows decide.
    draw: ClassVar[str] = f"(ROW_NUMBER() OVER () * 1103515245 + {{seed}}) % {DRAW_RANGE}"
    creates_atomically: ClassVar[bool] = True  # a failed CREATE TABLE AS leaves no table
    scan_settings: ClassVar[tuple[str, ...]] = ()  # so that a table reads the same every time

    @_reporting_errors
    def __init__(self, url: str | None, *, writable: bool = False, borrowed: Any = None) -> None:
        """`borrowed` is a connection of the user's. Its settings are left alone."""
        self._url, self.dialect, self._numbers = url, DIALECTS[self.key], count(1)
        self._writable, self.is_borrowed = writable, borrowed is not None
        self._connection = borrowed if self.is_borrowed else self._connect(url)

    def close(self) -> None:
        with suppress(Exception):  # a lost connection has been reported by the query that met it
            self._connection.close()

    @_reporting_errors
    def query(self, sql: str) -> Result:
        """Run one query, read-only where the engine can enforce that."""
        return self._query(sql)

    def frames(self, sql: str) -> Iterator[pd.DataFrame]:
        """A query's rows in batches, of which there is at least one. Columns are numbered."""
        batches = self._frames(sql)
        try:
            while (frame := self._next_frame(batches)) is not None:
                yield frame.set_axis(range(frame.shape[1]), axis=1)
        finally:
            with suppress(Exception):  # as in `close`
                batches.close()

    @_reporting_errors
    def _next_frame(self, batches: Iterator[pd.DataFrame]) -> pd.DataFrame | None:
        return next(batches, None)

    @_reporting_errors
    def create_table(self, name: str, select: str, *, replace: bool = False) -> None:
        """Store a query's rows as a table. If that fails, what had the name stays as it was."""
        exists = self._exists(name)
        if exists and not replace:
            raise TreegenError(f"the table {name!r} exists; `replace=True` replaces it")
        self._create_table(name, select, exists)

    @_reporting_errors
    def configure(self, setting: str) -> None:
        """Run a statement, such as SET, that prepares the session."""
        self._execute(setting)

    @_reporting_errors
    def describe(self, table: str) -> list[Column]:
        """The names and types of the columns of a table or view."""
        try:
            return self._describe(self.table(table))
        except Exception:
            names, wanted = self._table_names(), literals.name_parts(table)[-1]
            if wanted in names:
                raise  # it may be there, so the engine's own reason says more
        folded = {name.casefold(): name for name in names}
        near = get_close_matches(wanted.casefold(), folded, 1)
        hint = f" (did you mean {folded[near[0]]!r}?)" if near else ""
        raise DatabaseError(f"the database has no table or view {table!r} that you may read{hint}")

    @_reporting_errors
    def describe_query(self, select: str) -> list[Column]:
        """The same for the result of a query, which is not run."""
        return self._describe_query(select)

    @_reporting_errors
    def view_definition(self, name: str) -> str | None:
        """The SQL of a view. None for what stores its rows: a table or a materialized view."""
        return self._view_definition(name)

    @_reporting_errors
    def temporary(self, columns: Sequence[Column], size: int, query_size: int = 0) -> list[str]:
        """Things to select FROM that, between them, hold these `size` rows and a column ROW.

        There are several only if the rows would not fit beside a query of `query_size` characters.
        """
        numbers = [float(row) for row in range(size)]
        numbered = [Column(ROW, self.usual_type("float64"), numbers), *columns]
        return self._temporary(numbered, query_size)

    @_reporting_errors
    def load_csv(self, path: Path, types: Mapping[str, ColumnType]) -> str:
        """A temporary table of a file as the engine's own loader reads it, with ROW rising.

        `types` are for a loader that does not choose them itself.
        """
        return self._load_csv(path, types)

    @contextmanager
    def scanning(self, table: str, columns: int) -> Iterator[None]:
        """For the time of one plain pass over a table."""
        yield

    def same_table(self, a: str, b: str) -> bool:
        """Whether two names are one, given the session's schema."""
        first, second = ([*map(self.folded, literals.name_parts(name))] for name in (a, b))
        shorter, longer = sorted((first, second), key=len)
        if len(shorter) == 1 < len(longer):
            [(schema,)] = self.query(f"SELECT {self.current_schema}").rows
            shorter = [self.folded(schema or ""), *shorter]
        return longer[-len(shorter) :] == shorter

    def sample(self, table: str, size: int) -> str:
        """A subquery for up to `size` random rows. It scans the table once."""
        return f"(SELECT * FROM {self.table(table)} ORDER BY {self.random} LIMIT {size})"

    def reading(self, column: Column, qualifier: str = "") -> str:
        """SQL that selects the column's exact value."""
        return self.readings.get(column.type.kind, "{}").format(qualifier + self.name(column.name))

    def name(self, name: str) -> str:
        return literals.identifier(self.dialect, name)

    def table(self, name: str) -> str:
        return ".".join(map(self.name, literals.name_parts(name)))

    def folded(self, name: str) -> str:
        """The same for two names that the engine takes for one."""
        return name.lower() if self.dialect.name_case == "ignored" else name

    def usual_type(self, kind: TypeKind) -> ColumnType:
        return ColumnType(self.type_names[kind], kind)

    @abstractmethod
    def _connect(self, url: str | None) -> Any:
        """The driver's connection. The methods below take it for a DB-API one."""

    def _execute(self, sql: str, *parameters: Any) -> Result:
        cursor = self._connection.cursor()
        cursor.execute(sql, *parameters)
        return fetched(cursor)

    def _query(self, sql: str) -> Result:
        return self._execute(sql)

    def _frames(self, sql: str) -> Generator[pd.DataFrame]:
        yield from batches_of(self._connection.cursor(), sql)

    def _exists(self, name: str) -> bool:
        try:
            self._query(f"SELECT 1 FROM {self.table(name)} WHERE 1 = 0")
        except Exception:  # if it is there after all, CREATE TABLE says so
            return False
        return True

    def _create_table(self, name: str, select: str, exists: bool) -> None:
        """For an engine with no transactions over tables: the old one goes only at the end."""
        table = self.table(name)
        if self.creates_atomically and not exists:
            self._execute(f"CREATE TABLE {table} AS {select}")
            return
        schema = [*map(self.name, literals.name_parts(name)[:-1])]
        new, old = (".".join([*schema, unique_name(role)]) for role in ("new", "old"))
        try:
            self._execute(f"CREATE TABLE {new} AS {select}")
            if exists:
                self._swap(table, new, old)
            else:
                self._execute(f"ALTER TABLE {new} RENAME TO {table}")
        except BaseException:
            with suppress(Exception):
                self._execute(f"DROP TABLE IF EXISTS {new}")
            raise
        if exists:
            self._execute(f"DROP TABLE {old}")

    def _swap(self, table: str, new: str, old: str) -> None:
        self._execute(f"ALTER TABLE {table} RENAME TO {old}")
        try:
            self._execute(f"ALTER TABLE {new} RENAME TO {table}")
        except BaseException:
            self._execute(f"ALTER TABLE {old} RENAME TO {table}")
            raise

    def _create_in_transaction(self, name: str, select: str, exists: bool) -> None:
        """`_create_table` for an engine that can roll DROP TABLE back."""
        self._execute("BEGIN")
        try:
            if exists:
                self._execute(f"DROP TABLE {self.table(name)}")
            self._execute(f"CREATE TABLE {self.table(name)} AS {select}")
            self._execute("COMMIT")
        except BaseException:
            with suppress(Exception):  # some errors have ended the transaction already
                self._execute("ROLLBACK")
            raise

    def _describe_query(self, select: str) -> list[Column]:
        return self._describe(f"({select}) AS described")

    def _describe(self, quoted: str) -> list[Column]:
        rows = self._execute(f"DESCRIBE {quoted}").rows
        return [Column(name, column_type(declared)) for name, declared, *_ in rows]

    def _table_names(self) -> list[str]:
        rows = self._query("SELECT table_name FROM information_schema.tables").rows
        return [name for (name,) in rows]

    def _view_definition(self, name: str) -> str | None:
        raise TreegenError(f"cannot read a view's definition in {self.dialect.title}")

    @abstractmethod
    def _temporary(self, columns: Sequence[Column], query_size: int) -> list[str]: ...

    def _load_csv(self, path: Path, types: Mapping[str, ColumnType]) -> str:
        raise DatabaseError(f"{self.dialect.title} has no loader that needs no settings")

    def _new_name(self) -> str:
        return f"treegen_rows_{next(self._numbers)}"

    def _create_temporary(self, columns: Sequence[Column]) -> str:
        table = self._new_name()
        definitions = ", ".join(f"{self.name(c.name)} {c.type.declared}" for c in columns)
        self._execute(f"CREATE TEMPORARY TABLE {table} ({definitions})")
        return table


def fetched(cursor: Any) -> Result:
    if not cursor.description:
        return Result([], [])
    return Result([column[0] for column in cursor.description], cursor.fetchall())


def unique_name(role: str) -> str:
    """For a table or view that stands among the user's own."""
    return f"treegen_{role}_{os.urandom(6).hex()}"


def rows_of(columns: Sequence[Column], cell: Callable[[Any], Any]) -> list[tuple[Any, ...]]:
    """The values by row, with each that is not None passed through `cell`."""
    converted = ([None if x is None else cell(x) for x in column.values] for column in columns)
    return list(zip(*converted, strict=True))
