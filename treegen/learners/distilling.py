"""A short list, or a small tree for a number, that imitates another model.

The other model can label any row, so few rows are supplemented with synthetic ones, as in model
compression (Buciluă, Caruana and Niculescu-Mizil, 2006).
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.ir.errors import TreegenError
from treegen.ir.features import UNSEEN, Feature
from treegen.ir.trees import Ensemble, Provenance
from treegen.learners.arrays import Floats
from treegen.learners.fit import fit
from treegen.learners.folds import assign_folds
from treegen.learners.settings import Settings
from treegen.runtime.plan import numbered_predictor
from treegen.tables.training import Training

_HELD_OUT_FOLDS = 5  # one of them measures the fidelity
_ENOUGH_ROWS = 15_000
_MOST_COPIES = 10  # synthetic rows for each real one
_SWAPPED = 0.2  # the share of a synthetic row's values that come from other rows


def distilled(
    teacher: Ensemble,
    columns: Mapping[int, Floats],
    size: int,
    settings: Settings,
    progress: Callable[[float], None] | None,
) -> tuple[Ensemble, Training]:
    """The imitation, and the real rows that it was fitted to, with the teacher's answers."""
    answer = numbered_predictor(teacher).predict
    absent = np.broadcast_to(np.nan, size)  # for the features that the teacher does not use
    every = tuple(columns.get(position, absent) for position in range(len(teacher.features)))
    features = tuple(map(_as_seen, teacher.features, every))
    rows = Training(features, every, teacher.target, teacher.classes, answer(columns, size))
    fold = assign_folds(rows, _HELD_OUT_FOLDS, settings.seed)
    fitted, held_out = rows.take(np.flatnonzero(fold)), rows.take(np.flatnonzero(fold == 0))
    if size < 2 * _HELD_OUT_FOLDS or not len(fitted.target):
        raise TreegenError(f"distill needs at least {2 * _HELD_OUT_FOLDS} different rows")
    student = fit(_for_learning(fitted, answer, settings.seed), settings, progress)
    guesses = numbered_predictor(student).predict(
        dict(enumerate(held_out.columns)), len(held_out.target)
    )
    provenance = Provenance(figures="imitation", fidelity=_fidelity(guesses, held_out))
    source = f"{student.source} from {teacher.source}" if teacher.source else student.source
    spelling = teacher.target_spelling
    return replace(student, source=source, target_spelling=spelling, provenance=provenance), fitted


def _as_seen(feature: Feature, column: Floats) -> Feature:
    """The feature as these rows show it. The imitation's own thresholds are not float32."""
    present = column[~np.isnan(column)]
    return replace(
        feature,
        whole=feature.kind == "number" and bool((present == np.floor(present)).all()),
        zero_one=feature.kind == "number" and bool(((present == 0) | (present == 1)).all()),
        had_missing=len(present) < len(column),
        missing_share=1 - len(present) / len(column) if len(present) else None,
        float32=False,
        refuses=(),
    )


def _for_learning(
    rows: Training, answer: Callable[[Mapping[int, Floats], int], NDArray[Any]], seed: int
) -> Training:
    random, size = np.random.default_rng(seed), len(rows.target)
    extra = int(np.clip(_ENOUGH_ROWS - size, 0, _MOST_COPIES * size))
    copied = np.concatenate([np.arange(size), random.integers(size, size=extra)])
    columns = []
    for column in rows.columns:
        source = copied.copy()
        swapped = size + np.flatnonzero(random.random(extra) < _SWAPPED)
        source[swapped] = random.integers(size, size=len(swapped))
        columns.append(column[source])
    target = answer(dict(enumerate(columns)), size + extra)
    # The learners know only the listed categories, so for them a new one is a missing value.
    known = (
        column if feature.ordered else np.where(column == UNSEEN, np.nan, column)
        for feature, column in zip(rows.features, columns, strict=True)
    )
    return replace(rows, columns=tuple(known), target=target)


def _fidelity(guesses: NDArray[Any], held_out: Training) -> float:
    """The share of labels that agree, or for a number R²."""
    if held_out.classes or not held_out.target.var():
        return float(np.mean(guesses == held_out.target))
    return float(1 - np.mean((guesses - held_out.target) ** 2) / held_out.target.var())
