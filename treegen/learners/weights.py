"""Each row's weight in learning."""

from collections.abc import Mapping
from numbers import Real

import numpy as np

from treegen.ir.errors import TreegenError
from treegen.ir.labels import find_class
from treegen.learners.arrays import Floats
from treegen.tables.columns import listing
from treegen.tables.training import Training

_WIDEST_RATIO = 1e30  # of the heaviest row to the lightest; more could make sums overflow


def sample_weights(training: Training) -> Floats | None:
    return None if training.weights is None else _moderate(training.weights)


def row_weights(training: Training, by_class: object) -> Floats | None:
    """Sample weights times class weights, or None if there are neither."""
    weights = sample_weights(training)
    if by_class is None:
        return weights
    factors = class_factors(training, by_class)
    return _moderate(factors[training.target] * (1.0 if weights is None else weights))


def _moderate(weights: Floats) -> Floats:
    """C4.5 reads a weight as a number of rows, which tiny or huge ones cannot be."""
    if not weights.any():
        raise TreegenError("every row has zero weight")
    weights = np.maximum(weights, (weights > 0) * (weights.max() / _WIDEST_RATIO))
    typical = np.quantile(weights[weights > 0], 0.5, method="lower")
    return np.asarray(weights if 1 <= typical <= 1e9 else weights / typical)


def class_factors(training: Training, by_class: object) -> Floats:
    if not training.classes:
        raise TreegenError("class weights need classes, and this target is a number")
    if by_class == "balanced":
        totals = np.bincount(training.target, sample_weights(training), len(training.classes))
        return np.asarray(totals.mean() / np.where(totals > 0, totals, 1))
    if not isinstance(by_class, Mapping):
        raise TreegenError(
            f'`class_weight=` must be "balanced" or map classes to weights, not {by_class!r}'
        )
    factors = np.ones(len(training.classes))
    for label, factor in by_class.items():
        position = class_position(training, label, "class_weight")
        if not (isinstance(factor, Real) and 0 <= float(factor) < np.inf):
            raise TreegenError(f"the weight of class {label!r} must be 0 or more, not {factor!r}")
        factors[position] = float(factor)
    return factors


def class_position(training: Training, label: object, option: str) -> int:
    """Of a class that an option names."""
    if not training.classes:
        raise TreegenError(f"`{option}=` needs classes, and {training.target_name!r} is a number")
    if (position := find_class(training.classes, label)) is not None:
        return position
    raise TreegenError(
        f"`{option}=` names {label!r}, but the classes are {listing(training.classes)}"
    )
