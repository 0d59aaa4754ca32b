"""Turns tests on a model's inputs into tests on the raw columns."""

import sys
from collections.abc import Mapping, Sequence
from functools import cache
from math import inf, nan
from typing import Any, NamedTuple

import numpy as np

from treegen.importers.cuts import last_at_most, last_like_start, neighbours, pieces, run_table
from treegen.importers.views import FLOAT64, NEVER_SEEN, Flags, Stage, Unsupported, Values, run
from treegen.ir.features import Feature

Routing = tuple[tuple[frozenset[int], frozenset[int]], int, int]  # groups, missing, other

# Floats tried on each side of a cut behind an approximate stage: at first, and if any is astray.
_GLANCE, _CLOSE_LOOK = 2**8, 2**14
_CUTS_AT_ONCE = 2**10  # this bounds the memory that the first look takes
_MOST_CUTS = 99  # in one split


class Tests(NamedTuple):
    """Left when `x <= threshold`, or when x is one of the test's codes if it has any."""

    thresholds: Values
    missing_left: Flags
    codes: Mapping[int, frozenset[int]]  # by position among these tests

    def at(self, positions: list[int]) -> "Tests":
        codes = {i: self.codes[at] for i, at in enumerate(positions) if at in self.codes}
        return Tests(self.thresholds[positions], self.missing_left[positions], codes)


def _goes_left(tests: Tests, values: Values) -> Flags:
    """One row per test, one column per value. `values` is one row for all, or has one for each."""
    left: Flags = values <= tests.thresholds[:, None]
    for test, codes in tests.codes.items():
        left[test] = np.isin(values[test] if values.ndim == 2 else values, list(codes))
    np.copyto(left, tests.missing_left[:, None], where=np.isnan(values))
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
    if any(stage.error for stage in stages):
        thresholds = _with_stray_floats(tests, stages, thresholds)
    if_missing = run(stages, np.array([missing])).astype(FLOAT64)
    return thresholds, left[:, 0], _goes_left(tests, if_missing)[:, 0]


def _with_stray_floats(
    tests: Tests, stages: Sequence[Stage], thresholds: list[tuple[float, ...]]
) -> list[tuple[float, ...]]:
    """Adds bands for the floats near a cut that an approximate function sends the other way."""
    fields = zip(thresholds, tests.thresholds.tolist(), tests.missing_left.tolist(), strict=True)
    keys = [(*own, tests.codes.get(i)) for i, own in enumerate(fields)]
    distinct = {key: i for i, key in enumerate(keys)}
    pairs = [(i, cut) for i in distinct.values() for cut in thresholds[i]]
    astray = set()
    for start in range(0, len(pairs), _CUTS_AT_ONCE):
        owners, cuts = map(list, zip(*pairs[start : start + _CUTS_AT_ONCE], strict=True))
        floats = neighbours(stages, np.array(cuts), _GLANCE)
        left = _goes_left(tests.at(owners), run_table(stages, floats))
        changes = left[:, 1:] != left[:, :-1]
        is_clean = (changes.sum(axis=1) == 1) & changes[:, _GLANCE - 1]
        astray |= set(np.array(owners)[~is_clean].tolist())
    found = {keys[i]: _every_cut(tests.at([i]), stages, thresholds[i]) for i in astray}
    return [found.get(key, key[0]) for key in keys]


def _every_cut(test: Tests, stages: Sequence[Stage], cuts: tuple[float, ...]) -> tuple[float, ...]:
    """Each float after which one test changes sides, near the cuts that are known."""

    def goes_left(table: Values) -> Flags:
        return _goes_left(test, run(stages, table.ravel())).reshape(table.shape)

    near = (neighbours(stages, np.array(cuts), count).ravel() for count in (_GLANCE, _CLOSE_LOOK))
    floats = np.unique(np.concatenate([[-inf, inf], np.nextafter(cuts, inf), *near]))
    changes = np.flatnonzero(np.diff(goes_left(floats)))
    if len(changes) > _MOST_CUTS:
        raise Unsupported(
            "a step's rounding errors scatter the numbers near a threshold over both branches; "
            "trees need no monotonic transform, so fit without it, or on float64 columns"
        )
    found = last_like_start(goes_left, floats[changes], floats[changes + 1])
    return tuple(np.maximum(found, -sys.float_info.max).tolist())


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
