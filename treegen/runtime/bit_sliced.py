"""The kernel for many trees of middling size and many rows, with one bit per row."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.runtime.bins import Bins
from treegen.runtime.kernel import Columns, FlatTree, Kernel, lookup
from treegen.runtime.ranges import BinRange, Jump, jumps_of

_MOST_BITMAPS = 1024  # of one group of trees, so that they stay in the cache


class BitSliced(Kernel):
    """Every split is tested on every row, 64 rows to a machine word.

    Each leaf has a bitmap of the rows that stand at it, and each test is the difference of two
    bitmaps of a range-encoded index (Chan and Ioannidis, SIGMOD 1998). A jump is then a few
    bitwise operations, and jumps that do not depend on each other are made together, in a round.
    """

    fewest_rows = 3000

    def __init__(self, trees: Sequence[FlatTree]) -> None:
        super().__init__(trees)
        self._bins = Bins(trees)
        # Building the index takes a byte for each row and each bin of one input.
        self.block = min(self.block, 2**26 // int(self._bins.sizes.max()))
        # Each tree of a group has bitmaps for 2 ** bits leaves.
        groups: list[list[FlatTree]] = [[]]
        for tree in trees:
            if groups[-1] and (len(groups[-1]) + 1) << _bits([*groups[-1], tree]) > _MOST_BITMAPS:
                groups.append([])
            groups[-1].append(tree)
        self._groups = [(len(group), _bits(group), self._rounds(group)) for group in groups]
        self._code_type = np.min_scalar_type(2 ** _bits(trees) - 1)

    def _rounds(self, trees: list[FlatTree]) -> list[NDArray[np.intp]]:
        """For each round, four arrays: its jumps' bitmaps in the index, sources and targets."""
        rounds: list[list[tuple[int, int, int, int]]] = []
        starts = self._bins.starts.tolist()
        for number, tree in enumerate(trees):
            free_from: dict[int, int] = {}  # the first round in which each leaf is not in use
            for test, source, target in self._unwrapped(jumps_of(tree, self._bins.cuts)):
                turn = max(free_from.get(source, 0), free_from.get(target, 0))
                free_from[source] = free_from[target] = turn + 1
                if turn == len(rounds):
                    rounds.append([])
                start = starts[test.input] + test.input  # an input has one more bitmap than bins
                leaves = source * len(trees) + number, target * len(trees) + number
                rounds[turn].append((start + test.low, start + test.high + 1, *leaves))
        return [np.array(jumps).T.copy() for jumps in rounds]

    def _unwrapped(self, jumps: Iterable[Jump]) -> Iterator[Jump]:
        """The index has no bitmap for a range that wraps round, so that takes two jumps."""
        for jump in jumps:
            number, low, high = jump.test
            if low <= high:
                yield jump
            else:
                last = int(self._bins.sizes[number]) - 1
                yield jump._replace(test=BinRange(number, low, last))
                yield jump._replace(test=BinRange(number, 0, high))

    def codes(self, columns: Columns, rows: int) -> NDArray[Any]:
        index = self._index(columns, rows)
        found = np.zeros((len(self.leaf_of_code), rows), self._code_type)
        done = 0
        for trees, bits, rounds in self._groups:
            standing = np.zeros((trees << bits, index.shape[1]), np.uint64)
            standing[:trees] = ~np.uint64(0)
            for lows, ends, sources, targets in rounds:
                moving, staying = lookup(index, lows), lookup(standing, sources)
                moving ^= lookup(index, ends)
                moving &= staying
                staying ^= moving
                standing[sources] = staying
                standing[targets] |= moving
            _read_leaves(standing.reshape(1 << bits, trees, -1), found[done : done + trees])
            done += trees
        return found

    def _index(self, columns: Columns, rows: int) -> NDArray[np.uint64]:
        """For each input and each bin b up to one past its last, the rows in bin b or above."""
        bins = self._bins.within_inputs(columns, rows, padded_to=64)
        bitmaps = [
            np.packbits(own >= np.arange(size + 1, dtype=bins.dtype)[:, None], axis=1)
            for own, size in zip(bins, self._bins.sizes, strict=True)
        ]
        return np.concatenate(bitmaps).view(np.uint64)


def _bits(trees: Sequence[FlatTree]) -> int:
    """How many bits a leaf's number takes."""
    return (max(len(values) for _, values, _ in trees) - 1).bit_length()


def _read_leaves(standing: NDArray[np.uint64], leaves: NDArray[Any]) -> None:
    """The rows at the upper half of the leaves have the highest bit set. Fold, and repeat."""
    while len(standing) > 1:
        half = len(standing) // 2
        standing, upper = standing[:half], standing[half:]
        standing |= upper
        bitmaps = np.bitwise_or.reduce(upper).view(np.uint8)
        leaves += leaves
        leaves += np.unpackbits(bitmaps, axis=1, count=leaves.shape[1])
