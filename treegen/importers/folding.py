"""Turns tests on a model's inputs into tests on the raw columns."""

import sys
from collections.abc import Mapping, Sequence
from functools import cache
from math import nan
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treegen.importers.cuts import last_at_most, pieces
from treegen.importers.views import FLOAT64, NEVER_SEEN, Stage, Values, run
from treegen.ir.features import Feature

Flags = NDArray[np.bool_]
Routing = tuple[tuple[frozenset[int], frozenset[int]], int, int]  # groups, missing, other


class Tests(NamedTuple):
    """Left when `x <= threshold`, or when x is one of the test's codes if it has any."""

    thresholds: Values
    missing_left: Flags
    codes: Mapping[int, frozenset[int]]  # by position among these tests


def _goes_left(tests: Tests, values: Values) -> Flags:
    """One row per test, one column per value."""
    left: Flags = values <= tests.thresholds[:, None]
    for test, codes in tests.codes.items():
        left[test] = np.isin(values, list(codes))
    left[:, np.isnan(values)] = tests.missing_left[:, None]
    return left


def on_numbers(
    tests: Tests, stages: Sequence[Stage], missing: float | None
) -> tuple[list[tuple[float, ...]], Flags, Flags]:
    """For each test: raw thresholds, and whether the lowest numbers and missing ones go left."""
    starts, ends = pieces(stages)
    edges = np.column_stack((starts, ends)).ravel()
    left = _goes_left(tests, run(stages, edges))
    # The side changes either inside a piece, where the search finds it, or at the piece's end.
    test, edge = np.nonzero(left[:, :-1] != left[:, 1:])
    cuts = edges[edge]
    for piece, (start, end) in enumerate(zip(starts, ends, strict=True)):
        inside = edge == 2 * piece
        limits, each = np.unique(tests.thresholds[test[inside]], return_inverse=True)
        ones = np.ones_like(limits)
        cuts[inside] = last_at_most(stages, start * ones, end * ones, limits)[each]
    flat = np.maximum(cuts, -sys.float_info.max).tolist()
    counts = np.bincount(test, minlength=len(left))
    if (counts == 1).all():
        thresholds: list[tuple[float, ...]] = list(zip(flat, strict=False))
    else:
        bounds = zip(counts.tolist(), counts.cumsum().tolist(), strict=True)
        thresholds = [tuple(flat[end - count : end]) for count, end in bounds]
    gap = run(stages, np.array([missing])).astype(FLOAT64)
    return thresholds, left[:, 0], _goes_left(tests, gap)[:, 0]


class CategoryColumn:
    """Folds tests by running every value that the column can hold."""

    def __init__(self, feature: Feature, missing: float | None) -> None:
        unseen = nan if feature.kind == "boolean" else NEVER_SEEN
        self._boolean = feature.kind == "boolean"
        self._values: dict[tuple[Stage, ...], Values] = {
            (): np.array([*feature.categories, unseen, missing], object)
        }

    def _through(self, stages: tuple[Stage, ...]) -> Values:
        # Keep what comes before the last label is read: all of a one-hot encoder's views share it.
        shared = max((i + 1 for i, s in enumerate(stages) if s.takes == "labels"), default=0)
        if stages[:shared] not in self._values:
            self._values[stages[:shared]] = run(stages[:shared], self._values[()])
        return run(stages[shared:], self._values[stages[:shared]]).astype(FLOAT64)

    def fold(self, tests: Tests, stages: tuple[Stage, ...]) -> list[Routing]:
        values = self._through(stages)

        @cache
        def routing(test: Any, missing_left: bool) -> Routing:
            codes = {0: test} if isinstance(test, frozenset) else {}
            one = Tests(np.array([nan if codes else test]), np.array([missing_left]), codes)
            right = ~_goes_left(one, values)[0]
            other = int(right[0 if self._boolean else -2])
            listed = frozenset(np.flatnonzero(right[:-2] != other).tolist())
            groups = (listed, frozenset[int]()) if other else (frozenset[int](), listed)
            return groups, int(right[-1]), other

        pairs = enumerate(zip(tests.thresholds.tolist(), tests.missing_left.tolist(), strict=True))
        return [routing(tests.codes.get(i, threshold), left) for i, (threshold, left) in pairs]
