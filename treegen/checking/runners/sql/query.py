"""Runs a query on chosen rows, and reads the outputs that its options promise."""

from collections.abc import Mapping, Sequence
from typing import Any

from treegen.checking.runners import CodeFailed, Output
from treegen.checking.runners.sql.statement import Statement
from treegen.codegen.sql.options import (
    ALL_COLUMNS,
    Options,
    probability_names,
    query_columns,
    rule_id_names,
)
from treegen.databases.database import Database, DatabaseError, Result
from treegen.ir.trees import Ensemble


class Query:
    """SQL under test, in a session. `options` are those that it was emitted with.

    `names` are those of a view's columns, which may differ from the names in its query.
    """

    def __init__(
        self,
        model: Ensemble,
        code: str,
        database: Database,
        options: Mapping[str, Any],
        names: Sequence[str] = (),
    ) -> None:
        self.model, self.database, self._names = model, database, list(names)
        self.statement = Statement(code, database.dialect)
        self.options = Options(**{**options, "dialect": database.key})
        self.columns = query_columns(model, self.options)
        self.kept = self.columns.kept
        if ALL_COLUMNS in self.kept:  # the model's inputs stand for all
            outputs = set(map(database.folded, self.columns.outputs))
            inputs = self.columns.inputs.values()
            self.kept = {name: name for name in inputs if database.folded(name) not in outputs}
        if (limit := self.statement.limit) is not None:
            raise CodeFailed(f"it answers for at most {limit:,} rows, not for every row")
        if "table" in options and not self._reads(options["table"]):
            read = ".".join(self.statement.table or ())
            raise CodeFailed(f"it reads the table {read!r}, not {options['table']!r}")
        for setting in database.dialect.settings:
            if setting in code:
                database.configure(setting)

    def run(self, sources: Sequence[str], carried: Sequence[str]) -> tuple[list[Any], Output]:
        """For each row of the sources, the values of the `carried` SQL; and the query's answers."""
        extra = [*carried, *(f"s.{self.database.name(name)}" for name in self.kept)]
        names = [f"treegen_carried_{number}" for number in range(len(extra))]
        selected = ", ".join(f"{sql} AS {name}" for sql, name in zip(extra, names, strict=True))
        try:
            results = [
                self.database.query(
                    self.statement.redirected(f"(SELECT {selected}, s.* FROM {source} s)", names)
                )
                for source in sources
            ]
        except DatabaseError as error:
            raise CodeFailed(str(error)) from None
        rows = [row for result in results for row in result.rows]
        own = Result(results[0].names[len(extra) :], [row[len(extra) :] for row in rows])
        if self.statement.is_expression:
            own = own._replace(names=self.columns.outputs[:1])
        elif len(self._names) == len(own.names):  # else a `*` has taken in the carried columns
            own = own._replace(names=self._names)
        for place, name in enumerate(self.kept.values(), len(carried)):
            for row, (kept,) in zip(rows, _picked(own, [name], self.database), strict=True):
                if repr(kept) != repr(row[place]):
                    raise CodeFailed(f"the kept column {name!r} gives {kept!r} for {row[place]!r}")
        return [row[: len(carried)] for row in rows], output_of(
            self.model, self.options, own, self.database
        )

    def _reads(self, table: str) -> bool:
        read = self.statement.table
        return read is None or self.database.same_table(".".join(map(_part, read)), table)

    @property
    def table(self) -> str:
        """The table that it reads, as users write one."""
        return ".".join(map(_part, self.statement.table or ())) or self.options.table


def output_of(model: Ensemble, options: Options, result: Result, database: Database) -> Output:
    """The outputs that the options ask for, and any others that the result has."""
    asked, present = query_columns(model, options), set(map(database.folded, result.names))
    rule_ids, probabilities = asked.rule_ids, asked.probabilities
    if not rule_ids and database.folded(rule_id_names(model)[0]) in present:
        rule_ids = rule_id_names(model)
    if not probabilities:
        usual = enumerate(probability_names(model, database.dialect, options.lower_case))
        probabilities = {index: name for index, name in usual if database.folded(name) in present}
    shares: Any = _picked(result, list(probabilities.values()), database)
    if len(probabilities) < len(model.classes):
        shares = {index: [row[n] for row in shares] for n, index in enumerate(probabilities)}
    labels = _picked(result, [asked.prediction] if asked.prediction else [], database)
    return Output(
        _picked(result, rule_ids, database) if rule_ids else None,
        [label for (label,) in labels] if asked.prediction else None,
        shares if probabilities else None,
    )


def _picked(result: Result, names: Sequence[str], database: Database) -> list[list[Any]]:
    places = {database.folded(name): place for place, name in enumerate(result.names)}
    if absent := [name for name in names if database.folded(name) not in places]:
        raise CodeFailed(f"it has no column {absent[0]!r}")
    wanted = [places[database.folded(name)] for name in names]
    return [[row[place] for place in wanted] for row in result.rows]


def _part(name: str) -> str:
    """One part of a table's name, in quotes if it needs them."""
    return '"' + name.replace('"', '""') + '"' if "." in name or '"' in name else name
