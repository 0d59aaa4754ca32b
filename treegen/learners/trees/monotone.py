"""Monotonic constraints, by the midpoint bounds that XGBoost and scikit-learn use.

A cut in a constrained column must leave the two sides' means in the given order. The midpoint
of those means then bounds every node below, from above on the lower side and from below on the
higher. A split that would break a bound is barred, so no prediction has to be clipped: each
stays the true mean of its rows, and every pruned subtree is monotonic too.
"""

from collections.abc import Mapping

import numpy as np

from treegen.ir.errors import TreegenError
from treegen.learners.arrays import Bools, Floats, Ints
from treegen.learners.settings import Settings
from treegen.learners.trees.frontier import Frontier
from treegen.tables.columns import find_columns
from treegen.tables.training import Training

_MARGIN = 1e-12  # a split must clear its limits by more than rounding could
_UNBOUNDED = 1e30  # stands in for infinity, which cannot be multiplied by zero


def directions_of(training: Training, settings: Settings) -> Ints | None:
    """For each feature 1 (rising), -1 (falling) or 0 (free). None if all are free."""
    given = settings.monotone
    if given is None:
        return None
    if not isinstance(given, Mapping):
        raise TreegenError(f"`monotone=` must map columns to 1 or -1, not {given!r}")
    directions = np.zeros(len(training.features), np.intp)
    try:
        places = find_columns([feature.name for feature in training.features], list(given))
    except TreegenError as error:
        raise TreegenError(f"`monotone=` takes columns that are learned from: {error}") from None
    for place, direction in zip(places, given.values(), strict=True):
        feature = training.features[place]
        if direction not in (1, -1, 0):
            raise TreegenError(
                f"`monotone=` takes 1 for rising or -1 for falling, "
                f"but {feature.name!r} has {direction!r}"
            )
        if direction and not feature.ordered:
            raise TreegenError(
                f"`monotone=` needs numbers, dates or times, but {feature.name!r} is a "
                f"{feature.kind} column"
            )
        directions[place] = direction
    if not directions.any():
        return None
    if len(training.classes) > 2 and settings.positive is None:
        raise TreegenError(
            "with more than two classes, `monotone=` needs `positive=` to say whose rate it means"
        )
    if len(training.classes) > 2 and settings.class_weight is not None:
        raise TreegenError("with more than two classes, `monotone=` cannot take `class_weight=`")
    return directions


def allowed(frontier: Frontier, unit: Floats, node: Ints, left: Floats, excess: Floats) -> Bools:
    """Whether both sides of each split stay within their node's bounds.

    `left` is the share of the node's weight on the left. `excess` is that share times the left
    side's deviation from the node's mean, in the node's `unit`; the right side has its opposite.
    """
    assert frontier.bounds is not None
    limits = (frontier.bounds - frontier.summary.value[:, -1:]) / unit[:, None]
    low, high = limits.clip(-_UNBOUNDED, _UNBOUNDED)[node].T
    least = np.maximum(low * left, -high * (1 - left))
    most = np.minimum(high * left, -low * (1 - left))
    return np.asarray((least + _MARGIN < excess) & (excess < most - _MARGIN))


def in_order(direction: Ints, excess: Floats) -> Bools:
    """Whether the left side's mean is lower for a rising column, and higher for a falling one."""
    return np.asarray((direction == 0) | (direction * excess < -_MARGIN))


def child_bounds(bounds: Floats, is_constrained: Bools, means: Floats) -> Floats:
    """Children x (low, high), from the bounds of the nodes that split, each into two."""
    middle = ((means[::2] + means[1::2]) / 2).repeat(2)
    bounds, is_constrained = bounds.repeat(2, axis=0), is_constrained.repeat(2)
    for side, applies in enumerate([means > middle, means < middle]):
        bounds[:, side] = np.where(is_constrained & applies, middle, bounds[:, side])
    return bounds
