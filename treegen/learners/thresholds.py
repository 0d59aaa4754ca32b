"""Thresholds that a person would pick: short, and near the middle of the gap."""

import numpy as np

from treegen.ir.features import DAY
from treegen.learners.arrays import Floats

_LARGEST = np.finfo(np.float64).max
_POWERS_OF_TEN = np.array([float(10**n) for n in range(309)])


def short_decimal(below: Floats, above: Floats) -> Floats:
    """The decimal with the fewest digits in the middle half of each gap; below <= it < above."""
    with np.errstate(all="ignore"):
        # Next to an infinite value, take a gap of ordinary size.
        low = np.where(below == -np.inf, np.minimum(above - 1, 0), below).clip(-_LARGEST)
        high = np.where(above == np.inf, np.maximum(low + 1, 0), above)
        middle, half_gap = low / 2 + high / 2, high / 2 - low / 2
        best = np.where((low <= middle) & (middle < high), middle, low)
        finest = np.floor(np.log10(half_gap))
        for exponent in finest, finest + 1:
            # Whole powers of ten are exact where 0.1 is not, so divide for decimal places.
            scale = _POWERS_OF_TEN.take(np.abs(exponent).astype(np.intp), mode="clip")
            rounded = np.where(
                exponent < 0, np.rint(middle * scale) / scale, np.rint(middle / scale) * scale
            )
            fits = (np.abs(rounded - middle) <= half_gap / 2) & (low <= rounded) & (rounded < high)
            best = np.where(fits, rounded, best)
        best = np.where(best < above, best, np.nextafter(above, -np.inf))
    return best + 0.0  # not -0.0


def round_time(below: Floats, above: Floats) -> Floats:
    """The last second of a day in each gap, or failing that of an hour or a minute."""
    middle = (below + above + 1) / 2
    boundary = np.floor(middle)
    for unit in 60, 3600, DAY:
        rounded = np.rint(middle / unit) * unit
        boundary = np.where((below < rounded) & (rounded <= above), rounded, boundary)
    return boundary - 1


def between_whole_numbers(cuts: Floats) -> Floats:
    """For a whole-number column: 4 becomes 4.5, which divides it alike and reads "4 or less"."""
    return np.where(np.abs(cuts) < 2**52, np.floor(cuts) + 0.5, cuts)
