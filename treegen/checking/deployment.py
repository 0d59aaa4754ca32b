"""Checks SQL against what is in the user's database: their table, and their view of it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from treegen.checking.judging import Judge, failure
from treegen.checking.result import Check
from treegen.checking.rows import joined, rows_of_data
from treegen.checking.runners import CodeFailed, Rows
from treegen.checking.runners.sql import add_nan_rows, run_on_columns
from treegen.checking.runners.sql.query import Query, output_of
from treegen.checking.storing import Rounding, probe_roundings, stored
from treegen.checking.table_faults import missing_columns, value_faults
from treegen.codegen.sql.options import ALL_COLUMNS
from treegen.databases.database import Column, Database, DatabaseError, Result
from treegen.ir.errors import TreegenError
from treegen.ir.features import UNSEEN
from treegen.ir.trees import Ensemble, thresholds_of

SAMPLE_ROWS = 10_000


class Deployment:
    """`probes` and `data`, the user's rows, are tried in the types of the table's own columns."""

    def __init__(self, model: Ensemble, database: Database, probes: Rows, data: Rows) -> None:
        self.model, self.database, self.probes, self.data = model, database, probes, data
        self.judge: Judge | None = None  # of the probes, as the table's types hold them
        self.columns: dict[str, list[Column]] = {}  # of each table that was found to be usable
        self.notes: list[str] = []
        self._sampled: dict[str, int] = {}  # rows, of each of those

    def checks(
        self, codes: Sequence[tuple[str, str, Mapping[str, Any]]], view: str | None, is_file: bool
    ) -> Iterator[Check]:
        """Each code is a subject, its SQL and its options. The first is what the user asked for."""
        _, code, options = codes[0]
        if view and not is_file and "table" not in options:  # only the view says what it reads
            yield from self._guarded(f"view {view}", self._view, view, code, options)
            return
        for number, (subject, text, own_options) in enumerate(codes):
            yield from self._guarded(subject, self._code, subject, text, own_options, number == 0)
            if not self.columns:
                return
        if view:
            yield from self._guarded(f"view {view}", self._view, view, code, options)

    def _guarded(
        self, subject: str, checks: Callable[..., Iterator[Check]], *arguments: Any
    ) -> Iterator[Check]:
        try:
            yield from checks(*arguments)
        except CodeFailed as error:
            yield failure(subject, error)

    def _code(
        self,
        subject: str,
        code: str,
        options: Mapping[str, Any],
        on_sample: bool = True,
        names: Sequence[str] = (),
    ) -> Iterator[Check]:
        query = Query(self.model, code, self.database, options, names)
        if query.table not in self.columns:
            yield self._table(query)
        if query.table in self.columns:
            yield self._on_probes(subject, query)
            if on_sample and self._sampled[query.table]:
                yield self._on_sample(subject, query)

    def _table(self, query: Query) -> Check:
        """Whether the table has the columns, and values that the model can read and knows."""
        database, subject = self.database, f"table {query.table}"
        try:
            columns = database.describe(query.table)
            wanted = [*query.columns.inputs.values(), *query.kept]
            if faults := missing_columns(wanted, columns, database):
                return Check(subject, 0, faults=tuple(faults))
            selected = ", ".join(["1", *self._readings(query, columns)])
            sample = database.sample(query.table, SAMPLE_ROWS)
            found = database.query(f"SELECT {selected} FROM {sample} s").rows
            rows = self._rows([row[1:] for row in found])
        except (DatabaseError, CodeFailed) as error:
            return Check(subject, 0, faults=(str(error),))
        self.columns[query.table], self._sampled[query.table] = columns, rows.size
        faults = list(value_faults(self.model, rows, query.columns.inputs))
        return Check(subject, rows.size, faults=tuple(faults))

    def _on_probes(self, subject: str, query: Query) -> Check:
        """A probe's right answer follows from the value as stored; a user's row's, as given."""
        model, data = self.model, self.data
        columns = self._typed(query, self.probes, are_probes=True)
        made = self.probes.size + len(add_nan_rows(columns, self.database))
        columns = [
            column._replace(values=[*column.values, *own.values])
            for column, own in zip(columns, self._typed(query, data, are_probes=False), strict=True)
        ]
        readings = self._readings(query, columns)
        found, output = run_on_columns(query, columns, made + data.size, readings)
        self.judge = Judge(model, joined(self._rows(found[:made]), data), data.size)
        check = self.judge.check(subject, output)
        if not self.notes and any(row.data_row is not None for row in check.differences):
            kept = self._rows(found[made:]).encoded
            self.notes += (
                f"Column {column.name!r} is {column.type.declared}, which changes values of yours."
                for position, column in self._inputs(query, columns).items()
                if not np.array_equal(kept[position], data.encoded[position], equal_nan=True)
            )
        return check

    def _typed(self, query: Query, rows: Rows, *, are_probes: bool) -> list[Column]:
        """Every column of the table, holding the rows. One that the model does not use is NULL."""
        columns, thresholds, filled = self.columns[query.table], thresholds_of(self.model), {}
        for position, column in self._inputs(query, columns).items():
            feature = self.model.features[position]
            ways: list[Rounding] = ["nearest"] * rows.size
            if are_probes:
                ways = probe_roundings(feature, rows.encoded[position], thresholds[position])
            # A plain value only stands in for an unseen category, so store the user's own.
            cells = zip(
                rows.encoded[position], rows.raw[position], rows.values[position], strict=True
            )
            is_category = feature.kind == "category"
            values = [str(raw) if is_category and x == UNSEEN else plain for x, raw, plain in cells]
            filled[column.name] = stored(feature, column.type, values, ways)
        return [each._replace(values=filled.get(each.name, [None] * rows.size)) for each in columns]

    def _on_sample(self, subject: str, query: Query) -> Check:
        subject = f"{subject} on table {query.table}"
        sample = self.database.sample(query.table, SAMPLE_ROWS)
        readings = self._readings(query, self.columns[query.table])
        try:
            found, output = query.run([sample], ["1", *readings])
            if len(found) < (size := self._sampled[query.table]):
                raise CodeFailed(f"the query gave {len(found):,} rows for {size:,}")
            judge = Judge(self.model, self._rows([row[1:] for row in found]), 0)
            return replace(judge.check(subject, output), row_name="row")
        except CodeFailed as error:
            return failure(subject, error)

    def _view(self, view: str, code: str, options: Mapping[str, Any]) -> Iterator[Check]:
        """`code` is what the view should be."""
        database, subject = self.database, f"view {view}"
        try:
            names = [column.name for column in database.describe(view)]
            definition = database.view_definition(view)
        except DatabaseError as error:
            yield Check(subject, 0, faults=(str(error),))
            return
        query = Query(self.model, code, database, options)
        output_of(self.model, query.options, Result(names, []), database)  # has every output
        if definition is None:
            yield self._stored_answers(view, query)
            return
        for setting in database.dialect.settings:
            database.configure(setting)
        yield from self._code(subject, definition, options, names=names)

    def _stored_answers(self, view: str, query: Query) -> Check:
        """A table of answers has no query to run, so its rows are joined to those it came from."""
        database, subject = self.database, f"stored answers {view}"
        if not query.kept or ALL_COLUMNS in query.options.keep or query.table not in self.columns:
            raise TreegenError(
                f"{view!r} stores its rows; to check them, give `table=` and, as the first "
                f"`keep=`, a column other than {ALL_COLUMNS} that identifies a row"
            )
        key, own_key = (database.name(name) for name in next(iter(query.kept.items())))
        readings = self._readings(query, self.columns[query.table])
        names, found = database.query(
            f"SELECT {', '.join([f's.{key}', *readings])}, v.* "
            f"FROM {database.sample(query.table, SAMPLE_ROWS)} s "
            f"LEFT JOIN {database.table(view)} v ON v.{own_key} = s.{key} LIMIT {2 * SAMPLE_ROWS}"
        )
        if len({row[0] for row in found}) < len(found):
            raise CodeFailed(f"the first kept column, {key}, does not identify a row")
        width = 1 + len(readings)
        answers = Result(names[width:], [row[width:] for row in found])
        judge = Judge(self.model, self._rows([row[1:width] for row in found]), 0)
        output = output_of(self.model, query.options, answers, database)
        return replace(judge.check(subject, output), row_name="row")

    def _inputs(self, query: Query, columns: Sequence[Column]) -> dict[int, Column]:
        """The table's column for each feature that the model uses."""
        by_name = {self.database.folded(column.name): column for column in columns}
        return {i: by_name[self.database.folded(name)] for i, name in query.columns.inputs.items()}

    def _readings(self, query: Query, columns: Sequence[Column]) -> list[str]:
        return [self.database.reading(each, "s.") for each in self._inputs(query, columns).values()]

    def _rows(self, found: Sequence[Sequence[Any]]) -> Rows:
        """From the values of `_readings`, as the model reads them."""
        names = [feature.name for feature in self.model.inputs]
        frame = pd.DataFrame(list(map(tuple, found)), range(len(found)), names, object)
        try:
            return rows_of_data(self.model, frame)
        except TreegenError as error:
            raise CodeFailed(f"the model cannot read it: {error}") from error
