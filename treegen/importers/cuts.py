"""Carries thresholds back through a view to the raw column, exactly.

Algebra would miss by a few floats, since every stage rounds. So this searches the floats
themselves, as the integers that number them in order (their ranks).
"""

from collections.abc import Callable, Sequence
from math import inf

import numpy as np
from numpy.typing import NDArray

from treegen.importers.views import Flags, Stage, Values, run

_CANDIDATES_PER_ROUND = 2048  # about where NumPy's work outweighs the cost of calling it
_LAST_RANK = int(np.float64(inf).view(np.int64))


def last_like_start(test: Callable[[Values], Flags], starts: Values, ends: Values) -> Values:
    """For each search, the last x from start to end for which the test says what it does at start.

    The test is given one row of numbers per search. Its answer may change only once in between.
    """
    first = _rank(starts)[:, None]
    span = (_rank(ends)[:, None] - first).view(np.uint64)
    bits = next(b for b in (8, 4, 2, 1) if b == 1 or len(starts) << b <= _CANDIDATES_PER_ROUND)
    digits = np.arange(1, 2**bits, dtype=np.uint64)
    found, at_start = np.zeros_like(span), test(starts[:, None])
    for shift in range(64 - bits, -1, -bits):
        offsets = found + (digits << shift)
        tried = _unrank(first + np.minimum(offsets, span).view(np.int64))
        alike = (test(tried) == at_start) & (offsets <= span)
        found += alike.sum(1, np.uint64, keepdims=True) << shift
    return _unrank(first + found.view(np.int64))[:, 0]


def last_at_most(stages: Sequence[Stage], starts: Values, ends: Values, limits: Values) -> Values:
    """For each limit, the last x from start to end before the stages' output crosses that limit."""
    if not stages or not len(limits):
        return limits
    return last_like_start(lambda x: run_table(stages, x) <= limits[:, None], starts, ends)


def run_table(stages: Sequence[Stage], table: Values) -> Values:
    return run(stages, table.ravel()).reshape(table.shape)


def pieces(stages: Sequence[Stage]) -> tuple[Values, Values]:
    """The intervals on which every stage is monotonic, as their first and last floats."""
    starts, ends = np.array([-inf]), np.array([inf])
    for done, stage in enumerate(stages):
        if not stage.breaks:
            continue
        before, breaks = stages[:done], np.array(stage.breaks)[:, None]
        crosses = (run(before, starts) <= breaks) != (run(before, ends) <= breaks)
        which, piece = np.nonzero(crosses)
        ends = np.union1d(ends, last_at_most(before, starts[piece], ends[piece], breaks[which, 0]))
        starts = np.append(-inf, np.nextafter(ends[:-1], inf))
    return starts, ends


def neighbours(stages: Sequence[Stage], cuts: Values, count: int) -> Values:
    """For each cut, a rising row of the floats at which an approximate stage could cross it again.

    The row has `count` floats up to the cut and `count` above it. They reach to where each such
    stage's output has moved by more than its error, and are evenly spread if there are more.
    """
    centres, sides = _rank(cuts)[:, None], []
    distances = 2 ** np.arange(5, 62)
    for sign in (-1, 1):
        reach = np.full(len(cuts), count)
        tried = _unrank(_within_floats(centres, sign * np.append(0, distances)))
        for stage in stages:
            tried = run_table([stage], tried)
            if stage.error:
                near = np.abs(tried[:, 1:] - tried[:, :1]) <= stage.error * np.abs(tried[:, :1])
                farthest = np.minimum(near.sum(axis=1), len(distances) - 1)
                reach = np.maximum(reach, distances[farthest])
        steps = np.arange(1, count + 1) if sign > 0 else np.arange(1 - count, 1)
        sides.append(_within_floats(centres, steps * (reach // count)[:, None]))
    return _unrank(np.hstack(sides))


def _within_floats(ranks: NDArray[np.int64], offsets: NDArray[np.int64]) -> NDArray[np.int64]:
    """Their sum, which stops at the infinities."""
    low, high = -_LAST_RANK - np.minimum(offsets, 0), _LAST_RANK - np.maximum(offsets, 0)
    total: NDArray[np.int64] = np.clip(ranks, low, high) + offsets
    return total


def _rank(x: Values) -> NDArray[np.int64]:
    size = np.abs(x).view(np.int64)
    return np.where(x < 0, -size, size)


def _unrank(rank: NDArray[np.int64]) -> Values:
    x: Values = np.copysign(np.abs(rank).view(np.float64), rank)
    return x
