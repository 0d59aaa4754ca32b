"""The kernel for oblivious trees, in which all splits of a level make the same test."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.runtime.bins import Bins
from treegen.runtime.kernel import Columns, FlatTree, Kernel, lookup
from treegen.runtime.ranges import BinRange, Jump, jumps_of


class Oblivious(Kernel):
    """Trees as decision tables, the way CatBoost scores (Prokhorenkova et al., NeurIPS 2018).

    Each of a tree's different tests gives one bit of a code, and a table gives the code's leaf.
    That works for any tree with few different tests, however they are arranged.
    """

    block = 8192

    def __init__(self, trees: Sequence[FlatTree]) -> None:
        self.bins = Bins(trees)
        jumps = [list(jumps_of(tree, self.bins.cuts)) for tree in trees]
        tests = [list(dict.fromkeys(jump.test for jump in own)) for own in jumps]
        self.leaf_of_code = list(map(_decision_table, jumps, tests))
        self.depth = max(map(len, tests))
        self._code_type = np.min_scalar_type(2**self.depth - 1)
        # A test's result is the next lower bit, so those that pad a short tree come first.
        never = BinRange(0, int(self.bins.sizes[0]), int(self.bins.sizes[0]))
        self.tests = [[never] * (self.depth - len(own)) + own for own in tests]
        self._inputs, lows, highs = np.array(self.tests).transpose(2, 1, 0)  # each depth x trees
        self._lows = lows.astype(self.bins.small_type)[..., None]
        self._widths = (highs - lows).astype(self.bins.small_type)[..., None]

    def codes(self, columns: Columns, rows: int) -> NDArray[Any]:
        bins = self.bins.within_inputs(columns, rows)
        found = np.zeros((len(self.tests), rows), self._code_type)
        together = max(1, 2**17 // rows)  # trees whose codes stay in the cache
        for first in range(0, len(found), together):
            trees = slice(first, first + together)
            code = found[trees]
            for level in range(self.depth):
                # The integers are unsigned, so a bin below the range wraps round to above it.
                offset = lookup(bins, self._inputs[level, trees])
                offset -= self._lows[level, trees]
                code += code
                code += (offset <= self._widths[level, trees]).view(np.uint8)
        return found


def _decision_table(jumps: list[Jump], tests: list[BinRange]) -> NDArray[Any]:
    """The leaf for each combination of the tests' results. The first test is the highest bit."""
    bit_of = {test: 1 << bit for bit, test in enumerate(reversed(tests))}
    codes_at = {0: list(range(2 ** len(tests)))}  # the codes that stand at each leaf
    for test, source, target in jumps:
        bit, codes = bit_of[test], codes_at.get(source, [])
        codes_at.setdefault(target, []).extend(code for code in codes if code & bit)
        codes_at[source] = [code for code in codes if not code & bit]
    table = np.empty(2 ** len(tests), np.intp)
    for leaf, codes in codes_at.items():
        table[codes] = leaf
    return table
