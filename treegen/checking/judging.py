"""Chooses the code to run, and judges its output against the right answers."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from treegen.checking.comparing import TOLERANCE, Mismatch, Tolerance, compare
from treegen.checking.expected import expected_answers
from treegen.checking.result import Check, Difference, Verification, printable
from treegen.checking.runners import CodeFailed, Output, Rows
from treegen.ir.errors import TreegenError
from treegen.ir.trees import Ensemble
from treegen.targets import emit_target, options_of

_MOST_DIFFERENCES = 5
_LONGEST_FAILURE = 1_500


def codes_to_check(
    model: Ensemble, target: str, code: str | None, options: Mapping[str, Any]
) -> Iterator[tuple[str, str, Mapping[str, Any]]]:
    """The name, text and options of the user's code, or else of what `emit` gives.

    Where rule ids and probabilities are optional, the code with them is checked as well.
    """
    name = f"{target} ({options['dialect']})" if "dialect" in options else target
    if code is not None:
        yield name, code, options
        return
    yield name, emit_target(model, target, **options), options
    extras = ("rule_id", "proba") if model.has_probabilities else ("rule_id",)
    unset = [extra for extra in extras if extra in options_of(target) and extra not in options]
    if options.get("probability_of") is not None:
        unset = [extra for extra in unset if extra != "proba"]
    if unset:
        fuller = {**options, **dict.fromkeys(unset, True)}
        try:
            code = emit_target(model, target, **fuller)
        except TreegenError:
            return  # these options, or the engine's limits, leave no room for more columns
        yield f"{name} with {' and '.join(unset)}", code, fuller


class Judge:
    """Holds the right answers for some rows, of which the last `data_rows` are the user's."""

    def __init__(self, model: Ensemble, rows: Rows, data_rows: int) -> None:
        self.model, self.rows, self.data_rows = model, rows, data_rows
        self.expected = expected_answers(model, rows.encoded, rows.size)

    def check(
        self,
        subject: str,
        output: Output,
        answered: np.ndarray | None = None,
        tolerance: Tolerance = TOLERANCE,
        floor: float = 1.0,
    ) -> Check:
        """`answered` lists the rows that the output is for, if not all."""
        expected = self.expected
        if answered is None:
            answered = np.arange(self.rows.size)
        else:
            expected = expected.of_rows(answered)
            tolerance = np.broadcast_to(tolerance, (self.rows.size, 1))[answered]
        mismatches = compare(self.model, expected, output, tolerance, floor)
        wrong = np.flatnonzero(np.any([mismatch.wrong for mismatch in mismatches], axis=0))
        # The user's own rows say more to them than probes do.
        theirs_first = np.argsort(answered[wrong] < self.rows.size - self.data_rows, kind="stable")
        differences = tuple(
            self._difference(mismatches, place, int(answered[place]))
            for place in wrong[theirs_first[:_MOST_DIFFERENCES]]
        )
        compared = tuple(mismatch.what for mismatch in mismatches)
        return Check(
            subject,
            len(answered),
            compared,
            len(wrong),
            differences,
            refused_rows=self.rows.size - len(answered),
        )

    def result(
        self, checks: list[Check], source: Check | None, reachable: int, notes: list[str]
    ) -> Verification:
        model = self.model
        fired = sum(len(np.unique(ids)) for ids in self.expected.rule_ids.T)
        labels_only = all(check.compared == ("predictions",) for check in checks if check.compared)
        return Verification(
            checks=(*checks, source) if source else tuple(checks),
            rows=self.rows.size,
            data_rows=self.data_rows,
            rules=model.rule_count,
            rules_reachable=reachable,
            rules_covered=fired,
            notes=tuple(notes),
            labels_only=labels_only and len(model.trees) > 1 and bool(model.classes),
        )

    def _difference(self, mismatches: list[Mismatch], place: int, row: int) -> Difference:
        mismatch = next(mismatch for mismatch in mismatches if mismatch.wrong[place])
        what = mismatch.what
        expected, got = _plain(mismatch.expected[place]), _plain(mismatch.got[place])
        if what == "rule ids" and isinstance(expected, list) and isinstance(got, list):
            pairs = [(a, b) for a, b in zip(expected, got, strict=False) if a != b]
            if pairs:  # of hundreds of trees, show those that differ
                expected, got = map(list, zip(*pairs, strict=True))
        cells = {self.model.features[i].name: column[row] for i, column in self.rows.raw.items()}
        data_row = row - (self.rows.size - self.data_rows)
        return Difference(cells, data_row if data_row >= 0 else None, what, expected, got)


def failure(subject: str, error: CodeFailed) -> Check:
    lines = str(error)[:_LONGEST_FAILURE].splitlines()
    return Check(subject, 0, failure="\n  ".join(map(printable, lines)))


def _plain(cell: Any) -> Any:
    return cell.tolist() if isinstance(cell, np.ndarray | np.generic) else cell
