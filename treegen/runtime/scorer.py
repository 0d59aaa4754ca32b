"""Adding up the leaves that a kernel finds."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.runtime.shapes import Columns, Kernel, Tree


class Scorer:
    """A row's scores are the base plus the values of one leaf in each tree."""

    def __init__(self, kernel: Kernel, trees: Sequence[Tree], base: Sequence[float]) -> None:
        self._kernel, self._trees, self._base = kernel, len(trees), np.array(base)
        self._values, self._outputs = leaf_table(trees, len(base))

    def leaves(self, columns: Columns, rows: int) -> NDArray[np.int64]:
        """Rows x trees. Leaves are numbered from 0 across the trees."""
        result = np.empty((rows, self._trees), np.int64)
        for part, leaves in self._blocks(columns, rows):
            result[part] = leaves.T
        return result

    def scores(self, columns: Columns, rows: int) -> NDArray[np.float64]:
        """Rows x scores."""
        result = np.empty((rows, len(self._base)))
        for part, leaves in self._blocks(columns, rows):
            self._add(leaves, result[part])
        return result

    def _blocks(self, columns: Columns, rows: int) -> Iterator[tuple[slice, NDArray[Any]]]:
        size = max(2, min(self._kernel.block, 2**22 // (self._trees * self._values.shape[1])))
        for start in range(0, rows, size):
            part = slice(start, start + size)
            block = {feature: values[part] for feature, values in columns.items()}
            yield part, self._kernel.leaves(block, min(size, rows - start))

    def _add(self, leaves: NDArray[Any], scores: NDArray[np.float64]) -> None:
        """Adds tree by tree, as every other target does, so that ties stay ties."""
        rows, width = leaves.shape[1], self._values.shape[1]
        for first in range(0, len(self._base), width):
            own = leaves if width == len(self._base) else leaves[self._outputs == first]
            terms = np.empty((len(own) + 1, rows, width))
            terms[0] = self._base[first : first + width]
            self._values.take(own, axis=0, out=terms[1:], mode="wrap")
            # sum() reorders its terms when they are adjacent in memory, as one row's are.
            total = terms.sum(axis=0) if rows > 1 else terms.cumsum(axis=0)[-1]
            scores[:, first : first + width] = total


def leaf_table(trees: Sequence[Tree], scores: int) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """Every leaf's values, and the score that each tree adds to.

    Either each leaf has one value, or all are padded to one value per score.
    """
    tables = [np.array(values) for _, values, _ in trees]
    outputs = np.array([output for _, _, output in trees])
    if all(table.shape[1] == 1 for table in tables):
        return np.concatenate(tables), outputs
    padded = [
        np.pad(table, ((0, 0), (first, scores - first - table.shape[1])))
        for table, first in zip(tables, outputs.tolist(), strict=True)
    ]
    return np.concatenate(padded), outputs * 0
