"""`treegen.diff`."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treegen.analysis.differences import Difference, Move, Predictions, moves_of, regions_of
from treegen.api.emitting import as_model
from treegen.api.engines import Table, in_engine
from treegen.api.samples import encoded_rows, sample_for
from treegen.api.unread import Unread
from treegen.ir.errors import TreegenError
from treegen.ir.trees import Ensemble
from treegen.model import Rows
from treegen.rewrite.comparing import NotComparable, changes_between
from treegen.runtime.plan import predictor_for


def diff(
    old: object, new: object, data: Rows | None = None, *, target: str | ArrayLike | None = None
) -> Difference:
    """Whether two models give the same answers, and where they do not.

    Two trees or lists are compared on every possible row. With `data`, which ensembles need, the
    result also counts the rows that change and, if the answers are there, who was right.
    `target` is as in `evaluate`.
    """
    models = as_model(old).ensemble, as_model(new).ensemble
    if bool(models[0].classes) != bool(models[1].classes):
        raise TreegenError("one model predicts a class and the other a number")
    result = Difference(models[1].target)
    try:
        changes = changes_between(*models)
        result = replace(result, regions=regions_of(changes), complete=changes.complete)
    except NotComparable as reason:
        if data is None:
            raise TreegenError(f"{reason}, so they can be compared only on `data=`") from None
    if data is None:
        return result
    rows, moves = _moves(models, data, target)
    commonest_first = sorted(moves, key=lambda move: (-move.rows, str(move.old), str(move.new)))
    return replace(result, rows=rows, moves=tuple(commonest_first))


def _moves(
    models: tuple[Ensemble, Ensemble], data: Any, target: str | ArrayLike | None
) -> tuple[int, Iterable[Move]]:
    """The number of rows, and those among them that change."""
    old, new = models
    # Both read the answers in one way, so that both keep the same rows.
    labels = tuple(dict.fromkeys(new.classes + old.classes))
    shared: dict[str, Any] = {"target": new.target, "target_spelling": new.target_spelling}
    readers = [replace(model, classes=labels, **shared) for model in models]
    if isinstance(data, Table) and data.is_text:  # each model may read the same text its own way
        data = Unread(str(data.source), data.reading)
    if in_engine(data):
        from treegen.api.pushdown import counter_for

        with counter_for(readers[1], data, target, need_answers=False) as counter:
            return counter.moves(old, new)
    if isinstance(data, Unread) and data.path == "-":
        raise TreegenError("diff reads the table once for each model, so it needs a file")
    every = Predictions(*(predictor_for(m).predict(*encoded_rows(m, data)) for m in models))
    return len(every.old), moves_of(every, _answered(models, readers, data, target), not labels)


def _answered(
    models: tuple[Ensemble, Ensemble],
    readers: list[Ensemble],
    data: Rows,
    target: str | ArrayLike | None,
) -> tuple[Predictions, NDArray[Any]] | None:
    """The predictions and the answers, for the rows that have one."""
    try:
        samples = [sample_for(reader, data, target) for reader in readers]
    except TreegenError as error:
        if target is not None:
            raise
        logging.getLogger("treegen").info("Not known who was right: %s", error)
        return None
    predictions = (
        predictor_for(model).predict(sample.columns, len(sample.actual))
        for model, sample in zip(models, samples, strict=True)
    )
    actual, labels = samples[0].actual, samples[0].labels
    return Predictions(*predictions), np.array(labels, object)[actual] if labels else actual
