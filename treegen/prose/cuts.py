"""A threshold as the shortest decimal that divides numbers as the threshold does."""

from array import array
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from math import inf, nextafter
from typing import NamedTuple

FLOAT32_DIGITS, FLOAT64_DIGITS = 7, 15
_ROUND_DIGITS = 5


class Cut(NamedTuple):
    number: Decimal
    inclusive: bool  # "at most the number", not "below the number"
    digits: int | None = None  # it is exact for numbers of up to this many digits; None for all


def cut_at(threshold: float, digits: int | None = None) -> Cut:
    """The cut for `x <= threshold`, exact for every x or for those of up to `digits` digits.

    Such an x is on or below the threshold rounded down to as many digits, or else on or above
    the next float rounded up. So either of the two can stand for the threshold.
    """
    after = nextafter(threshold, inf)
    if digits and abs(threshold) < 1e-30:  # how the libraries write a cut at zero
        return Cut(Decimal(0), threshold >= 0, digits if threshold else None)
    below, above = (
        _shortened(threshold, digits, ROUND_FLOOR),
        _shortened(after, digits, ROUND_CEILING),
    )
    if above.is_finite() and _length(above) < _length(below):
        return Cut(above, False, None if float(above) == after else digits)
    return Cut(below, True, None if float(below) == threshold else digits)


def _shortened(x: float, digits: int | None, rounding: str) -> Decimal:
    exact = Decimal(repr(x))
    if digits is None:
        return exact
    # Whole numbers keep every digit: a column of ids or timestamps has more than seven.
    for precision in range(max(digits, exact.adjusted() + 1), 17):
        short = Context(precision, rounding).create_decimal(exact)
        # A scaler moves a round limit by a few float32 steps, as in 5.5000003.
        is_round = _length(short) <= _ROUND_DIGITS
        if digits != FLOAT32_DIGITS or is_round or _same_float32(float(short), x):
            return short
    return exact


def _same_float32(a: float, b: float) -> bool:
    first, second = array("f", (a, b))
    return first == second


def _length(number: Decimal) -> int:
    return len(number.normalize().as_tuple().digits)
