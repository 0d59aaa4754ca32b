"""Finding a few values of a numeric target that are far from all the others."""

import numpy as np

from treegen.learners.arrays import Bools, Floats

_FEWEST_ROWS = 30  # in fewer, a lone value is no surprise
_GAP = 5  # times the range of the ordinary values


def find_outliers(target: Floats) -> Bools:
    """At each end, up to 1% of the rows (or three) that a wide gap parts from all the others.

    A long tail has no such gap, and a target that is nearly always the same has no ordinary
    range to judge by: neither has outliers.
    """
    found = np.zeros(len(target), bool)
    if len(target) < _FEWEST_ROWS:
        return found
    most, ascending = max(3, len(target) // 100), np.sort(target)
    for sign, values in (1, ascending), (-1, -ascending[::-1]):
        lowest, tail = values[most], values[-most - 1 :]
        is_gap = np.diff(tail) > _GAP * (tail[:-1] - lowest)
        if tail[0] > lowest and is_gap.any():
            found |= sign * target > tail[is_gap.argmax()]
    return found
