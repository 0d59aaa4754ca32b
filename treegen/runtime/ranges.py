"""Trees as tests of whether a value's bin lies in a range. Those need only small integers."""

from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from treegen.runtime.kernel import FlatTree, first_leaves


class BinRange(NamedTuple):
    """Holds if `low <= bin <= high`. Here bins count from the input's own first bin.

    If `low > high` the range wraps round: it holds from `low` up, and from `high` down.
    """

    input: int
    low: int
    high: int


class Jump(NamedTuple):
    """A row that stands at leaf `source`, and passes the test, moves to leaf `target`."""

    test: BinRange
    source: int
    target: int


def jumps_of(tree: FlatTree, model_cuts: dict[int, list[float]]) -> Iterator[Jump]:
    """A row that starts at leaf 0 and is offered these jumps in order ends at its own leaf.

    A row stands at the leftmost leaf of the subtree that it is known to be in. So at a split,
    the rows that take the leftmost branch stay where they are. `model_cuts` is `Bins.cuts`.
    """
    first, features = first_leaves(tree), list(model_cuts)
    if first[0]:  # no value leads to the leaves before this one
        yield Jump(BinRange(0, 0, len(model_cuts[features[0]]) + 1), 0, first[0])
    for position, (feature, cuts, children, missing) in enumerate(tree[0]):
        number, all_cuts = bisect_left(features, feature), model_cuts[feature]
        highs = [*(bisect_left(all_cuts, cut) for cut in cuts), len(all_cuts), len(all_cuts) + 1]
        runs: list[tuple[int, int, int]] = []  # (child, low, high)
        for child, high in zip((*children, missing), highs, strict=True):
            low = runs[-1][2] + 1 if runs else 0
            if runs and runs[-1][0] == child:
                low = runs.pop()[1]
            runs.append((child, low, high))
        if len(runs) > 1 and runs[0][0] == runs[-1][0]:  # as for "any category but this one"
            child, low, _ = runs.pop()
            runs[0] = child, low, runs[0][2]
        for child, low, high in runs:
            if first[child] != first[position]:
                yield Jump(BinRange(number, low, high), first[position], first[child])
