"""The plain data that the batch code runs on."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

# Feature position -> values. A category is its position in the list of categories, or -1.
Columns: TypeAlias = Mapping[int, NDArray[np.float64]]
# (feature, cuts, children, child for NaN). A value goes to children[number of cuts below it].
# A child is a later split's position in the tree, or -1, -2, ... for its first, second, ... leaf.
Split: TypeAlias = tuple[int, Sequence[float], Sequence[int], int]
# (splits, each leaf's values, the first score that those values add to)
Tree: TypeAlias = tuple[Sequence[Split], Sequence[Sequence[float]], int]


class Kernel(Protocol):
    block: int  # rows to pass at a time, so that the work stays in the processor's cache

    def leaves(self, columns: Columns, rows: int) -> NDArray[Any]:
        """The leaf that each row reaches in each tree (trees x rows), counted across trees."""
