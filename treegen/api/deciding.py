"""`treegen.decide`."""

import logging
from collections.abc import Mapping
from math import inf
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treegen.analysis.counts import Counts, own_counts
from treegen.analysis.decisions import Decision, decided, labels_after
from treegen.analysis.gains import default_positive
from treegen.api.emitting import as_model
from treegen.api.samples import class_position, counts_for
from treegen.ir.errors import TreegenError
from treegen.ir.features import Label
from treegen.ir.rules import require_probabilities
from treegen.ir.trees import Ensemble
from treegen.model import Model, Rows
from treegen.prose.literals import percent
from treegen.tables.columns import counted, listing


def decide(
    model: object,
    data: Rows | None = None,
    *,
    threshold: float | None = None,
    top: float | None = None,
    min_precision: float | None = None,
    costs: Mapping[Label, float] | None = None,
    positive: Label | None = None,
    target: str | ArrayLike | None = None,
) -> Model:
    """The same model with a new choice of which rows get the positive label.

    Give one of `threshold`, `top`, `min_precision` and `costs`. The choice is stored in the model,
    so every target follows it. Probabilities do not change.

    Args:
        model: A Model, or anything that `convert` takes.
        data: The rows for `top`, or the rows with answers for `min_precision`. Without them, a
            single tree or list uses its own counts.
        threshold: The least probability that gets the label.
        top: The greatest share of the rows that may get it, from the likeliest down.
        min_precision: The least share of the labelled rows that must be of the class.
        costs: For each class, the cost of missing one of its rows; 1 if left out.
        positive: The class. By default it is the model's own, or the second of two unless that
            was the commoner in training.
        target: As in `evaluate`.
    """
    ensemble = as_model(model).ensemble
    require_probabilities(ensemble)
    decision = _decision(ensemble, threshold, top, min_precision, costs, positive)
    needs_answers = decision.by == "min_precision"
    if data is None:
        counts = own_counts(ensemble)
    else:
        counts = counts_for(
            ensemble, data, target, need_answers=needs_answers, positive=decision.positive
        )
    if decision.by == "top" and not counts:
        raise TreegenError("`top=` is a share of some rows, so give the table to choose from")
    if needs_answers and not (counts and counts.answered):
        raise TreegenError("`min_precision=` is measured on answers, so give a table with them")
    result = decided(ensemble, decision, counts)
    if counts and decision.positive is not None:
        if data is not None and counts.band_tops is not None:  # the cut may fall inside a band
            counts = counts_for(result, data, target, need_answers=False)
            labels = counts.groups.predicted
        else:
            labels = labels_after(result, counts.groups)
        _note_outcome(counts, labels, decision.positive)
    return Model(result)


def _decision(
    model: Ensemble,
    threshold: float | None,
    top: float | None,
    min_precision: float | None,
    costs: Mapping[Label, float] | None,
    positive: Label | None,
) -> Decision:
    if sum(way is not None for way in (threshold, top, min_precision, costs)) != 1:
        raise TreegenError("give one of `threshold=`, `top=`, `min_precision=` and `costs=`")
    named = model.provenance.positive if positive is None else class_position(model, positive)
    if costs is not None:
        by_class = _costs_by_class(model, costs)
        if named is None and len(by_class) == 2:
            named = int(by_class[1] >= by_class[0])
        return Decision("costs", by_class, named)
    # Where "the second class" and "the rarer class" differ, either could be meant.
    if named is None and default_positive(model) != 1:
        raise TreegenError(f"say which of {listing(model.classes)} to find, with `positive=`")
    index = 1 if named is None else named
    if threshold is not None:
        return Decision("threshold", (_share("threshold", threshold),), index)
    if top is not None:
        return Decision("top", (_share("top", top),), index)
    return Decision("min_precision", (_share("min_precision", min_precision),), index)


def _share(option: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) <= 1:
        raise TreegenError(f"`{option}=` is above 0 and at most 1, such as 0.1, not {value!r}")
    return float(value)


def _costs_by_class(model: Ensemble, costs: object) -> tuple[float, ...]:
    if not isinstance(costs, Mapping) or not costs:
        raise TreegenError("`costs=` gives, for one or more classes, the cost of missing a row")
    by_class = [1.0] * len(model.classes)
    for label, cost in costs.items():
        if not isinstance(cost, Real) or not 0 < float(cost) < inf:
            raise TreegenError(f"in `costs=`, {label!r} needs a number above 0, not {cost!r}")
        by_class[class_position(model, label)] = float(cost)
    return tuple(by_class)


def _note_outcome(counts: Counts, labels: NDArray[np.intp], positive: int) -> None:
    groups = counts.groups
    chosen, of_class = labels == positive, groups.by_label[:, positive]
    rows, answered = round(groups.rows[chosen].sum()), groups.answered[chosen].sum()
    note = (
        f"{rows:,} of {counted(counts.rows, 'row')} ({percent(rows / counts.rows, 1)}) "
        f"get the label {counts.labels[positive]!r}"
    )
    if answered and of_class.any():
        hits = of_class[chosen].sum()
        note += f": precision {percent(hits / answered)}, recall {percent(hits / of_class.sum())}"
    logging.getLogger("treegen").log(logging.INFO if rows else logging.WARNING, note)
