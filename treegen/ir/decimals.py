"""A threshold as the shortest decimal that divides numbers as the threshold does."""

from array import array
from collections.abc import Callable, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from math import inf, nextafter
from typing import NamedTuple

FLOAT32_DIGITS, FLOAT64_DIGITS = 7, 15
_SCALED_DIGITS = 5  # a round limit that went through a scaler is still right to this many
_MOST_SAMPLED = 30


class Cut(NamedTuple):
    number: Decimal
    inclusive: bool  # "at most the number", not "below the number"
    digits: int | None = None  # it is exact for numbers of up to this many digits; None for all

    @property
    def threshold(self) -> float:
        """The highest float that is within the cut as it is printed."""
        return float(self.number) if self.inclusive else nextafter(float(self.number), -inf)


def cut_at(threshold: float, digits: int | None = None) -> Cut:
    """The cut for `x <= threshold`, exact for every x or for those of up to `digits` digits."""
    if digits and abs(threshold) < 1e-30:  # how the libraries write a cut at zero
        return Cut(Decimal(0), threshold >= 0, digits if threshold else None)
    if threshold == nextafter(0, -inf):  # as short as 0 by its digits, but no one writes -5e-324
        return Cut(Decimal(0), False)
    cut = cut_among(threshold, lambda x, rounding: _shortened(x, digits, rounding))
    if digits == FLOAT32_DIGITS and not _is_round(cut.number):
        return cut_at(threshold)
    return cut if cut.threshold == threshold else cut._replace(digits=digits)


def cut_among(threshold: float, rounded: Callable[[float, str], Decimal]) -> Cut:
    """The cut for `x <= threshold`, exact for each x that `rounded(number, rounding)` can give.

    Such an x is on or below the threshold rounded down, or else on or above the next float
    rounded up. So either of the two can stand for the threshold, and the shorter does.
    """
    below = rounded(threshold, ROUND_FLOOR)
    above = rounded(nextafter(threshold, inf), ROUND_CEILING)
    if above.is_finite() and _length(above) < _length(below):
        return Cut(above, False)
    return Cut(below, True)


def mostly_round(thresholds: Sequence[float]) -> bool:
    """Whether most of a float32 column's thresholds stand for short decimals.

    If not, its values have more digits than float32 keeps, and could fall between a threshold
    and a shortened form of it.
    """
    sample = thresholds[:: len(thresholds) // _MOST_SAMPLED + 1]
    return 2 * sum(_is_round(cut_at(t, FLOAT32_DIGITS).number) for t in sample) > len(sample)


def _is_round(number: Decimal) -> bool:
    """Shorter than float32's precision, or a whole number or a half."""
    return _length(number) < FLOAT32_DIGITS or (2 * float(number)).is_integer()


def _shortened(x: float, digits: int | None, rounding: str) -> Decimal:
    exact = Decimal(repr(x))
    if digits is None:
        return exact
    # Whole numbers keep every digit: a column of ids or timestamps has more than seven.
    for precision in range(max(digits, exact.adjusted() + 1), 17):
        short = Context(precision, rounding).create_decimal(exact)
        # A scaler moves a round limit by a few float32 steps, as in 5.5000003.
        was_scaled = _length(short) <= _SCALED_DIGITS
        if digits != FLOAT32_DIGITS or was_scaled or _same_float32(float(short), x):
            return short
    return exact


def _same_float32(a: float, b: float) -> bool:
    first, second = array("f", (a, b))
    return first == second


def _length(number: Decimal) -> int:
    return len(number.normalize().as_tuple().digits)
