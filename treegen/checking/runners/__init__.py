"""One small runner per engine, and the contract that they share.

A runner is `run(model: Ensemble, code: str, rows: Rows, **options) -> Output`. It runs `code`, as
it is, on the rows. `options` are those of the target that the user gave, and `url` if given.
It raises `CodeFailed` when the code does not compile or crashes, and `TreegenError` when the
engine is not installed or cannot be reached.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from treegen.ir.errors import TreegenError
from treegen.ir.trees import Ensemble
from treegen.targets import TARGETS

Columns: TypeAlias = dict[int, NDArray[np.float64]]
Cells: TypeAlias = Sequence[Any] | NDArray[Any]


class Rows(NamedTuple):
    """The rows to run, in three forms. Each maps a used feature's position to its column."""

    size: int  # at least 1
    encoded: Columns  # as ir/features.py says
    # Of one plain type per column, None where missing: float, naive datetime, time, or the
    # category's label (for an unseen one, a label of that type that the model does not have).
    # A few probes hold what the training table held: a missing marker, or a padded category.
    values: dict[int, list[Any]]
    raw: dict[int, list[Any]]  # like `values`, but the user's rows are as the user gave them


class Output(NamedTuple):
    """What the code gave, one entry per row and in order. None for what it does not offer."""

    rule_ids: Cells | None = None  # an id, or one per tree
    predictions: Cells | None = None  # the label (a boolean may be 0 or 1), or the number
    # One per class for each row. For only some classes: position of the class -> its column.
    probabilities: Cells | Mapping[int, Cells] | None = None

    float32: bool = False  # the code reads its inputs, and adds, in single precision

    def of_rows(self, rows: Sequence[int]) -> "Output":
        def picked(cells: Any) -> Any:
            if isinstance(cells, Mapping):
                return {index: picked(column) for index, column in cells.items()}
            return None if cells is None else [cells[row] for row in rows]

        return Output(
            picked(self.rule_ids),
            picked(self.predictions),
            picked(self.probabilities),
            self.float32,
        )


@dataclass(frozen=True, repr=False)
class Fault:
    """Stands in an Output for an answer that the code failed to give for one row."""

    problem: str

    def __repr__(self) -> str:
        return self.problem


class CodeFailed(Exception):
    """The code under test did not run. That is a difference, not a mistake in usage."""


class Runner(Protocol):
    def __call__(self, model: Ensemble, code: str, rows: Rows, **options: Any) -> Output: ...


def runner_for(target: str) -> Runner:
    runners = {name: each.runner for name, each in TARGETS.items() if each.runner}
    if target not in runners:
        raise TreegenError(f"cannot run the {target!r} target; choose from {', '.join(runners)}")
    runner: Runner = resolve_name(f"treegen.{runners[target]}")
    return runner
