"""What the kernels share: the flat form of a tree, and their interface."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

# Feature position -> values. A category is its position in the list of categories, or -1.
Columns: TypeAlias = Mapping[int, NDArray[np.float64]]
# (feature, cuts, children, child for NaN). A value goes to children[number of cuts below it].
# A child is a later split's position in the tree, or -1, -2, ... for its first, second, ... leaf.
FlatSplit: TypeAlias = tuple[int, Sequence[float], Sequence[int], int]
# (splits, each leaf's values, the first score that those values add to)
FlatTree: TypeAlias = tuple[Sequence[FlatSplit], Sequence[Sequence[float]], int]


class Kernel:
    """A way to find the leaf that each row reaches in each tree."""

    block = 16384  # rows to pass at a time, so that the work stays in the processor's cache
    fewest_rows = 0  # with fewer, its many NumPy calls cost more than they save

    def __init__(self, trees: Sequence[FlatTree]) -> None:
        # For each tree, the leaf that each code stands for. Most kernels use the leaf's number.
        self.leaf_of_code = [np.arange(len(values)) for _, values, _ in trees]

    def codes(self, columns: Columns, rows: int) -> NDArray[Any]:
        """Trees x rows."""
        raise NotImplementedError


def lookup(table: NDArray[Any], indices: NDArray[Any], out: Any = None) -> NDArray[Any]:
    """`table[indices]`, for indices that are known to be in range.

    Nothing ever wraps round. That mode is faster because NumPy then need not be ready to raise
    an IndexError, which makes it buffer `out`.
    """
    found: NDArray[Any] = table.take(indices, 0, out, mode="wrap")
    return found


def first_leaves(tree: FlatTree) -> list[int]:
    """The number of the leftmost leaf under each child. Leaves are numbered from left to right."""
    splits, values, _ = tree
    # The leaves come last and reversed, so that a negative child indexes them.
    first = [0] * len(splits) + list(reversed(range(len(values))))
    for position in reversed(range(len(splits))):
        _, _, children, missing = splits[position]
        first[position] = min(first[child] for child in (*children, missing))
    return first
