"""A few absurd values of a numeric target, such as 99999 for "unknown".

Squared error would attend to nothing else, and cross-validation would then prune the whole tree.
So splits are learned with those values pulled in (winsorized), and means leave them out.
"""

import numpy as np

from treegen.learners.arrays import Bools, Floats, Ints
from treegen.learners.settings import Settings
from treegen.tables.training import Training

_FEWEST_ROWS = 30  # in fewer, a lone value is no surprise
_GAP = 5  # times the range of the ordinary values


def outliers_of(training: Training, settings: Settings) -> Bools:
    """At each end, up to 1% of the rows (or three) that a wide gap parts from all the others.

    A long tail has no such gap, and a target that is nearly always the same has no ordinary
    range to judge by: neither has outliers. An unpruned tree takes every value as it is.
    """
    target = training.target
    most = max(3, len(target) // 100)
    found = np.zeros(len(target), bool)
    if training.classes or not settings.prune or len(target) < _FEWEST_ROWS:
        return found
    for values in target, -target:
        ascending = np.sort(values)[most:]
        lowest, tail = ascending[0], ascending[-most - 1 :]
        is_gap = np.diff(tail) > _GAP * (tail[:-1] - lowest)
        if tail[0] > lowest and is_gap.any():
            found |= values > tail[is_gap.argmax()]
    return found


def winsorized(target: Floats, outliers: Bools) -> Floats:
    """Outliers still stand out by one range, so that a tree can find those that have a cause."""
    low, high = target[~outliers].min(), target[~outliers].max()
    return target.clip(low - (high - low), high + (high - low))


def leaf_means(target: Floats, weights: Floats | None, outliers: Bools, leaf: Ints) -> Floats:
    """The mean of each leaf's rows: with its outliers only if they are most of them."""
    weights = np.ones(len(target)) if weights is None else weights
    are_typical = np.bincount(leaf, weights * outliers) > np.bincount(leaf, weights) / 2
    weights = weights * (~outliers | are_typical[leaf])
    return np.asarray(np.bincount(leaf, weights * target) / np.bincount(leaf, weights))
