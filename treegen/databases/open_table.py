"""A table in an open session: what sampling.py, counting.py and scoring.py work on."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import pandas as pd

from treegen.codegen.sql.query import emit_sql
from treegen.databases.database import Column, Database
from treegen.ir.errors import TreegenError
from treegen.ir.trees import Ensemble
from treegen.tables.columns import find_columns

SOURCE = "treegen_source"  # every statement calls the table this, whatever it is


@dataclass(frozen=True)
class OpenTable:
    database: Database
    select: str  # a query for all its rows and columns
    columns: Sequence[Column]
    name: str | None = None  # as the user wrote it; None for a query
    # For the copy of a text file: no rows, but the types and spellings that its reader found.
    as_read: pd.DataFrame = field(default_factory=pd.DataFrame)

    @classmethod
    def named(cls, database: Database, name: str) -> Self:
        return cls(database, f"SELECT * FROM {database.table(name)}", database.describe(name), name)

    @classmethod
    def of_query(cls, database: Database, query: str) -> Self:
        select = query.rstrip("; \t\r\n") + "\n"  # the line break ends any comment
        return cls(database, select, database.describe_query(select))

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def find(self, names: Sequence[str], taken: Sequence[str] = ()) -> list[Column]:
        """The columns of these names, matched as those of a file are."""
        return [self.columns[place] for place in find_columns(self.names, names, taken)]

    def has(self, name: str) -> bool:
        try:
            return bool(self.find([name]))
        except TreegenError:
            return False

    def inputs(self, model: Ensemble) -> dict[str, str]:
        """The name of each feature that the model uses -> the column of SOURCE to read for it."""
        used = [model.features[position].name for position in model.used_features]
        columns = self.find(used, [feature.name for feature in model.features])
        return {name: self._input_name(column) for name, column in zip(used, columns, strict=True)}

    def value(self, column: Column) -> str:
        """SQL on the table for a column's exact value, as a model reads it."""
        if column.type.kind == "zoned":
            return self.database.in_utc.format(self.quoted(column))
        return self.database.reading(column, "t.")

    def quoted(self, column: Column) -> str:
        return f"t.{self.database.name(column.name)}"

    def statement(self, body: str, added: Mapping[str, str] | None = None) -> str:
        """`body` reads SOURCE: the table's columns, and those `added` as name -> SQL on them."""
        zoned = {self._input_name(c): self.value(c) for c in self.columns if c.type.kind == "zoned"}
        more = "".join(f", {sql} AS {name}" for name, sql in {**zoned, **(added or {})}.items())
        return f"WITH {SOURCE} AS (SELECT t.*{more} FROM ({self.select}) t)\n{body}"

    def scored(self, model: Ensemble, source: str = SOURCE, **options: Any) -> str:
        """The SQL target's query on `source`, with the session made ready to run it."""
        database = self.database
        sql = emit_sql(
            model, dialect=database.key, table=source, rename=self.inputs(model), **options
        )
        if len(sql) > database.dialect.default_size and not database.is_borrowed:
            for setting in database.dialect.settings:
                database.configure(setting)
        return sql

    def rows(self, body: str, added: Mapping[str, str] | None = None) -> Sequence[Sequence[Any]]:
        return self.database.query(self.statement(body, added)).rows

    def frames(self, values: Sequence[str], where: str = "") -> Iterator[pd.DataFrame]:
        """All rows in batches, with a column for each of these expressions on the table."""
        listed = ", ".join(f"{sql} AS c{place}" for place, sql in enumerate(values))
        return self.database.frames(f"SELECT {listed} FROM ({self.select}) t {where}")

    def _input_name(self, column: Column) -> str:
        """A timestamp with a zone is read from a copy in UTC, whatever the session's zone."""
        if column.type.kind != "zoned":
            return column.name
        return f"treegen_utc_{self.names.index(column.name)}"
