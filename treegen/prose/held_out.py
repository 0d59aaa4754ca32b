"""Whether a rule holds up on rows that the model did not learn from. Intervals are 95%."""

from collections.abc import Sequence
from math import hypot, isclose, sqrt
from typing import NamedTuple

from treegen.ir.trees import Tally

_Z = 1.959963984540054  # the normal distribution's 97.5th percentile
_T_FOR_FEW = {1: 12.706205, 2: 4.302653, 3: 3.182446}  # Student's, by degrees of freedom


class HeldOut(NamedTuple):
    """A rule's figures on held-out rows. Each is None where there are too few rows for it."""

    rows: float
    # The rate of the positive class, or else of the predicted one. For a number, its mean.
    value: float | None = None
    low: float | None = None  # the ends of the interval round `value`
    high: float | None = None
    held_up: bool | None = None  # False if it falls short of training by more than chance explains


def wilson(rate: float, rows: float) -> tuple[float, float]:
    """Wilson's (1927) score interval for a proportion."""
    extra = _Z**2 / rows
    centre = (rate + extra / 2) / (1 + extra)
    half = sqrt(extra * (rate * (1 - rate) + extra / 4)) / (1 + extra)
    return 0.0 if rate == 0 else centre - half, 1.0 if rate == 1 else centre + half


def held_out_rate(tally: Tally, index: int, training: Sequence[float], is_low: bool) -> HeldOut:
    """Of class `index`. A rule that `is_low` claims a low rate, so it fails by a higher one."""
    if not any(tally.counts):
        return HeldOut(tally.rows)
    rate = tally.counts[index] / sum(tally.counts)
    low, high = wilson(rate, sum(tally.counts))
    if not any(training):
        return HeldOut(tally.rows, rate, low, high)
    claim, found = (training[index], sum(training)), (tally.counts[index], sum(tally.counts))
    held_up = not (_is_higher(found, claim) if is_low else _is_higher(claim, found))
    return HeldOut(tally.rows, rate, low, high, held_up)


def _is_higher(first: tuple[float, float], second: tuple[float, float]) -> bool:
    """Whether the first rate, given as hits and rows, is above the second beyond chance.

    This is Newcombe's (1998) interval for a difference. Its continuity correction of half a row
    keeps one or two unlucky rows from refuting a rule.
    """
    (a, m), (b, n) = first, second
    least, most = wilson(max(a - 0.5, 0) / m, m)[0], wilson(min(b + 0.5, n) / n, n)[1]
    return a / m - b / n > hypot(a / m - least, most - b / n)


def held_out_mean(tally: Tally, prediction: float, training_rows: float | None) -> HeldOut:
    """With Student's t interval."""
    rows, _, mean, variance = tally
    if mean is None or variance is None or rows < 2:
        return HeldOut(rows, mean if rows else None)
    half = _student_t(int(rows) - 1) * sqrt(variance / (rows - 1))
    # The prediction is a mean too; it is taken to come from rows with the same variance.
    allowed = half * sqrt(1 + rows / training_rows) if training_rows else half
    held_up = isclose(mean, prediction, abs_tol=allowed)
    return HeldOut(rows, mean, mean - half, mean + half, held_up)


def _student_t(freedom: int) -> float:
    """The 97.5th percentile, by the Cornish-Fisher expansion: within 0.2% from four degrees on."""
    terms = (
        _Z,
        (_Z**3 + _Z) / 4,
        (5 * _Z**5 + 16 * _Z**3 + 3 * _Z) / 96,
        (3 * _Z**7 + 19 * _Z**5 + 17 * _Z**3 - 15 * _Z) / 384,
    )
    return _T_FOR_FEW.get(freedom) or sum(term / freedom**n for n, term in enumerate(terms))
