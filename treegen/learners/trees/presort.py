"""Number columns, sorted once and kept sorted within each node as the tree grows."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

import numpy as np

from treegen.learners.arrays import Bools, Floats, Ints, count_within, gather, starts_of

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]

# Elements per NumPy call: enough to hide its overhead, few enough to stay in cache.
_CHUNK = 1 << 17


def chunks(columns: int, cases: int, most: int = _CHUNK) -> list[slice]:
    """The columns in batches for one NumPy call, of at most `most` each."""
    step = max(1, min(most, _CHUNK // cases))
    return [slice(first, first + step) for first in range(0, columns, step)]


@dataclass
class Orderings:
    """Each ordering lists the frontier's cases by node, and then by one column's value.

    These are the attribute lists of SPRINT (Shafer, Agrawal and Mehta 1996). Missing values sort
    last. Where their direction is to be learned, the column has a second ordering that sorts them
    first, so the search tries both directions with no special case.
    """

    feature: Ints
    missing_first: Bools
    _order: Ints  # wider than `cases` once memory is being reused
    _rank: Ints
    cases: int

    @property
    def order(self) -> Ints:
        """Orderings x cases."""
        return self._order[:, : self.cases]

    @property
    def rank(self) -> Ints:
        """Like `order`, and equal where the values are equal.

        Only columns with ties need ranks, and their orderings come first.
        """
        return self._rank[:, : self.cases]

    @classmethod
    def sort(cls, values: Floats, features: Ints, both_ways: bool) -> "Orderings":
        rows = values.shape[1]
        found: list[tuple[int, bool, Ints, Ints | None]] = []
        for part in chunks(len(features), rows):
            block = values[features[part]]
            orders = block.argsort(axis=1).astype(np.int32)
            block = np.sort(block, axis=1)
            is_new = np.ones(block.shape, bool)
            is_new[:, 1:] = (block[:, 1:] != block[:, :-1]) & ~np.isnan(block[:, :-1])
            nans = np.isnan(block).sum(axis=1).tolist()
            for feature, order, new, missing in zip(
                features[part].tolist(), orders, is_new, nans, strict=True
            ):
                distinct = np.count_nonzero(new)
                rank = new.cumsum(dtype=np.int32) if distinct < rows else None
                if distinct > 1:
                    found.append((feature, False, order, rank))
                if distinct > 1 and missing and both_ways:
                    rolled = None if rank is None else np.roll(rank, missing)
                    found.append((feature, True, np.roll(order, missing), rolled))
        found.sort(key=lambda ordering: ordering[3] is None)
        ranks = [ordering[3] for ordering in found if ordering[3] is not None]
        return cls(
            np.array([ordering[0] for ordering in found], np.intp),
            np.array([ordering[1] for ordering in found], bool),
            np.array([ordering[2] for ordering in found], np.int32).reshape(-1, rows),
            np.array(ranks, np.int32).reshape(-1, rows),
            rows,
        )

    def of_rows(self, rows: Ints, reuse: bool, mapper: Mapper) -> "Orderings":
        """The orderings of a root that holds these rows of the table."""
        into = self.sized(len(rows), reuse)
        if not reuse or len(rows) < self.cases:
            self.divide(into, rows, len(rows), mapper)
        return into

    def joined(self, others: list["Orderings"]) -> "Orderings":
        """The orderings of this frontier's nodes followed by the others'."""
        if not others:
            return self
        parts = [self, *others]
        starts = accumulate((part.cases for part in parts), initial=0)
        order = np.hstack([part.order + start for part, start in zip(parts, starts, strict=False)])
        rank = np.hstack([part.rank for part in parts])
        return Orderings(self.feature, self.missing_first, order, rank, order.shape[1])

    def part(self, start: int, end: int) -> "Orderings":
        """The orderings of the cases from `start` to `end`, which must be whole nodes."""
        order, rank = self.order[:, start:end] - np.int32(start), self.rank[:, start:end].copy()
        return Orderings(self.feature, self.missing_first, order, rank, int(end - start))

    def batches(self) -> list[slice]:
        return chunks(*self.order.shape)

    def sized(self, cases: int, reuse: bool) -> "Orderings":
        """Room for the next level's orderings; with `reuse`, in this level's memory."""
        if reuse:
            return replace(self, cases=cases)
        order, rank = (np.empty((len(old), cases), np.int32) for old in (self._order, self._rank))
        return Orderings(self.feature, self.missing_first, order, rank, cases)

    def spliced(self, ordering: Ints) -> tuple[Ints, Ints]:
        """One order and rank, in which position i is taken from `ordering[i]`."""
        cell = ordering * self._order.shape[1] + np.arange(self.cases)
        order = gather(self._order, cell[None])
        if not len(self._rank):
            return order, self._rank
        # An ordering without ranks has no ties, so any distinct numbers will do for it.
        rank = np.where(cell < self._rank.size, self._rank.take(cell, mode="clip"), cell)
        return order, rank[None]

    def divide(self, into: "Orderings", source: Ints, left: int, mapper: Mapper) -> None:
        """Fills `into` after two-way splits, by a stable partition.

        New case i is old case `source[i]`, and the first `left` of them went left.
        """
        renumber = np.full(self.cases, -1, np.int32)
        renumber[source] = np.arange(len(source), dtype=np.int32)

        def follow(part: slice) -> None:
            order, rank = gather(renumber, self.order[part]), self.rank[part].flatten()
            tied = len(rank) // self.cases
            went_left = order.view(np.uint32) < left  # as unsigned, a dropped case's -1 is huge
            for taken, place in (went_left, slice(0, left)), (order >= left, slice(left, None)):
                picks = taken.ravel().nonzero()[0].reshape(len(order), -1)
                into.order[part, place] = gather(order, picks)
                if tied:
                    into.rank[part, place] = gather(rank, picks[:tied])

        list(mapper(follow, self.batches()))

    def scatter(self, into: "Orderings", source: Ints, node: Ints, mapper: Mapper) -> None:
        """Fills `into` after splits of any kind, which is slower than `divide`.

        New case i, in `node[i]`, is all or part of old case `source[i]`.
        """
        copies = np.bincount(source, minlength=self.cases)
        first_copy, by_source = starts_of(copies), source.argsort(kind="stable")
        small_node = node.astype(np.min_scalar_type(node[-1]))  # NumPy radix-sorts small types

        def follow(part: slice) -> None:
            old, rank = self.order[part], self.rank[part]
            repeats = copies.take(old).ravel()
            picks = np.arange(old.size).repeat(repeats)
            nth = first_copy.take(old.take(picks)) + count_within(repeats)
            order = by_source.take(nth).reshape(len(old), -1)
            by_node = small_node.take(order).argsort(axis=1, kind="stable")
            by_node += np.arange(0, order.size, order.shape[1])[:, None]
            into.order[part] = order.take(by_node)
            into.rank[part] = rank.take(picks.take(by_node[: len(rank)]))

        list(mapper(follow, self.batches()))
