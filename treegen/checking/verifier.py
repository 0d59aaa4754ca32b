"""One verification: decides which checks apply, runs them and gathers the result."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from treegen.checking.deployment import Deployment
from treegen.checking.judging import Judge, codes_to_check, failure
from treegen.checking.loading import NotLoaded, check_loaded
from treegen.checking.probes import probe_rows
from treegen.checking.result import Check, Verification
from treegen.checking.rows import joined, no_rows, rows_of_data, rows_of_probes
from treegen.checking.runners import CodeFailed, Rows, command, excel, runner_for
from treegen.checking.runners.sql import options_for
from treegen.checking.runners.sql.statement import names_a_table
from treegen.checking.storing import in_float32, probe_roundings
from treegen.codegen.sql.dialects import DIALECTS
from treegen.databases import connect, dialect_of
from treegen.ir.trees import Ensemble, thresholds_of


class Verifier:
    """`data` holds the user's rows, and `csv_file` is where they came from, if it is plain CSV."""

    def __init__(self, model: Ensemble, data: Any = None, csv_file: Path | None = None) -> None:
        self.model, self.csv_file = model, csv_file
        self._data = no_rows(model) if data is None else rows_of_data(model, data)
        probes = probe_rows(model)
        self._probes, self._reachable = rows_of_probes(model, probes), probes.reachable
        self.judge = Judge(model, joined(self._probes, self._data), self._data.size)
        self._reported = self.judge  # whose rows the report counts
        self._notes: list[str] = []

    def check_command(self, line: str) -> Iterator[Check]:
        yield self._run("command", command.run, line, {})

    def check_target(
        self, target: str, code: str | None, url: str | None, options: Mapping[str, Any]
    ) -> Iterator[Check]:
        """Runs `code`, or else what `emit` gives."""
        codes = list(codes_to_check(self.model, target, code, options))
        if target == "excel":
            self._keep_15_digits()
        if target == "sql":
            yield from self._check_sql(codes, code is not None, url)
        else:
            for subject, text, own_options in codes:
                yield self._run(subject, runner_for(target), text, own_options)

    def result(self, checks: list[Check], source: Check | None) -> Verification:
        return self._reported.result(checks, source, self._reachable, self._notes)

    def _run(self, subject: str, run: Any, code: str, options: Mapping[str, Any]) -> Check:
        try:
            judge, output = self.judge, run(self.model, code, self.judge.rows, **options)
            if output.float32:  # its edges are the single-precision numbers beside each threshold
                judge = Judge(self.model, self._in_float32(), self._data.size)
                output = run(self.model, code, judge.rows, **options)
            return judge.check(subject, output)
        except CodeFailed as error:
            return failure(subject, error)

    def _keep_15_digits(self) -> None:
        """Excel's edges are the 15-digit numbers beside each threshold."""
        probes, before = self._probes.size, self.judge.expected.rule_ids
        rows = excel.as_typed(self.model, self.judge.rows, probes)
        self.judge = self._reported = Judge(self.model, rows, self._data.size)
        if moved := (before != self.judge.expected.rule_ids)[probes:].any(axis=1).sum():
            self._notes.append(
                f"Rounding to Excel's 15 digits changes the rule for {moved:,} of your rows."
            )

    def _in_float32(self) -> Rows:
        rows, thresholds, rounded = self.judge.rows, thresholds_of(self.model), {}
        for position, encoded in rows.encoded.items():
            feature, probes = self.model.features[position], self._probes.encoded[position]
            ways = probe_roundings(feature, probes, thresholds[position])
            ways += ["nearest"] * self._data.size
            rounded[position] = np.array(list(map(in_float32, encoded.tolist(), ways)))
        return rows._replace(encoded=rounded)

    def _check_sql(
        self, codes: list[tuple[str, str, Mapping[str, Any]]], is_file: bool, url: str | None
    ) -> Iterator[Check]:
        view = codes[0][2].get("view")  # a file's own view may be yet to be created
        codes = [(subject, text, options_for(text, given)) for subject, text, given in codes]
        _, code, options = codes[0]
        named = view or "table" in options
        live = url and (named or (is_file and names_a_table(code, DIALECTS[dialect_of(url)])))
        if not live:
            for subject, text, own_options in codes:
                yield self._run(subject, runner_for("sql"), text, {**own_options, "url": url})
            if url or named:
                needed = "`table=`" if url else "`url=`"
                self._notes.append(f"No table or view of yours was read: that needs {needed}.")
            if not self.csv_file:
                return
        elif options.get("view") and not view:
            self._notes.append(f"The live view {options['view']} was not read: that needs `view=`.")
        with connect(url, options.get("dialect")) as database:
            deployment = Deployment(self.model, database, self._probes, self._data)
            if live:
                yield from deployment.checks(codes, view, is_file)
                self._reported = deployment.judge or self.judge
                self._notes += deployment.notes
                if not deployment.columns:
                    return
            if self.csv_file and self._data.size:
                table = next(iter(deployment.columns.values()), [])
                try:
                    yield check_loaded(
                        self.model, database, code, options, self.csv_file, self._data, table
                    )
                except NotLoaded as reason:
                    self._notes.append(
                        f"{self.csv_file.name} was not tried as the engine loads it: {reason}"
                    )
