"""Operations on arrays whose last axis is divided into runs, each beginning at `starts`."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[Any]  # of whichever integer type suits the use
Bools: TypeAlias = NDArray[np.bool_]

# Gains lie between 0 and about 1. Closer than this they are a tie, and the first one wins,
# so that rounding never decides.
TIE = 1e-10
# The gain of a split that is not allowed. Adding it to any real gain leaves that negative.
BARRED = -2
# Running sums are taken in fixed point: NumPy's are ten times faster on integers, and exact.
ONE = 2.0**60


def gather(array: NDArray[Any], indices: Ints, axis: int | None = None) -> NDArray[Any]:
    """`array.take` for indices known to be in range: "wrap" skips NumPy's slow bounds check."""
    return array.take(indices, axis, mode="wrap")


def fixed(values: Floats) -> Ints:
    return (values * ONE).astype(np.int64)


def runs(keys: Ints) -> tuple[Ints, Ints]:
    """Starts and sizes of the runs of equal keys."""
    is_edge = np.ones(len(keys) + 1, bool)
    np.not_equal(keys[1:], keys[:-1], out=is_edge[1:-1])
    edges = is_edge.nonzero()[0]
    return edges[:-1], edges[1:] - edges[:-1]


def starts_of(sizes: Ints) -> Ints:
    return np.asarray(sizes.cumsum() - sizes)


def count_within(sizes: Ints) -> Ints:
    """0, 1, 2, ... starting again in each run."""
    starts = starts_of(sizes).repeat(sizes)
    return np.asarray(np.arange(len(starts)) - starts)


def running_count(values: Ints, starts: Ints) -> Ints:
    """Cumulative sums that start again in each run. Overwrites `values`."""
    values[..., starts[1:]] -= np.add.reduceat(values, starts, axis=-1)[..., :-1]
    return values.cumsum(axis=-1, out=values)


def running_sum(values: Floats, starts: Ints) -> Floats:
    """The same for shares, whose sums stay near or below 1."""
    return np.asarray(running_count(fixed(values), starts) * (1 / ONE))


def first_best(gains: Floats, starts: Ints, sizes: Ints) -> tuple[Floats, Ints]:
    """Each run's highest gain, and the position of the first to tie with it."""
    best = np.maximum.reduceat(gains, starts, axis=-1)
    tied = (gains >= (best - TIE).repeat(sizes, axis=-1)).ravel().nonzero()[0]
    if gains.ndim == 1:
        return best, tied[tied.searchsorted(starts)]
    row_starts = np.arange(0, gains.size, gains.shape[1])[:, None]
    return best, tied[tied.searchsorted(row_starts + starts)] - row_starts


def xlogx(x: Floats) -> Floats:
    return x * np.log2(np.maximum(x, 1e-300))
