"""Adding up the leaves that a kernel finds."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.runtime.kernel import Columns, FlatTree, Kernel, lookup


class Scorer:
    """A row's scores are the base plus the values of one leaf in each tree.

    The first of `kernels` is the fastest on many rows. If it has `fewest_rows`, a second follows
    that gives the same codes.
    """

    def __init__(
        self, kernels: Sequence[Kernel], trees: Sequence[FlatTree], base: Sequence[float]
    ) -> None:
        self._kernels, self._base = kernels, np.array(base)
        tables = kernels[0].leaf_of_code
        values, self._outputs = leaf_table(trees, len(base))
        # The tables of all trees lie end to end, so that one lookup serves them all.
        self._first_code = starts([len(table) for table in tables])[:, None]
        first_leaf = starts([len(values) for _, values, _ in trees])
        self._leaf_of_code = np.concatenate([*map(np.add, tables, first_leaf)])
        self._values_of_code = values[self._leaf_of_code]

    def leaves(self, columns: Columns, rows: int) -> NDArray[np.int64]:
        """Rows x trees. Leaves are numbered from 0 across the trees."""
        result = np.empty((rows, len(self._first_code)), np.int64)
        for part, codes in self._blocks(columns, rows):
            result[part] = lookup(self._leaf_of_code, codes + self._first_code).T
        return result

    def answers(self, of_leaf: NDArray[Any], columns: Columns, rows: int) -> NDArray[Any]:
        """For a single tree: each row's entry in a table that has one for each leaf.

        The kernel's codes must be the leaves' own numbers.
        """
        result = np.empty((rows, *of_leaf.shape[1:]), of_leaf.dtype)
        for part, [codes] in self._blocks(columns, rows):
            lookup(of_leaf, codes, out=result[part])
        return result

    def scores(self, columns: Columns, rows: int) -> NDArray[np.float64]:
        """Rows x scores."""
        result = np.empty((rows, len(self._base)))
        size = max(64, 2**17 // (len(self._first_code) * self._values_of_code.shape[1]))
        for part, codes in self._blocks(columns, rows):
            for start in range(0, codes.shape[1], size):  # few enough to stay in the cache
                some = slice(start, start + size)
                self._add(codes[:, some] + self._first_code, result[part][some])
        return result

    def _blocks(self, columns: Columns, rows: int) -> Iterator[tuple[slice, NDArray[Any]]]:
        kernel = next(each for each in self._kernels if rows >= each.fewest_rows)
        widest = max(len(self._first_code), len(columns))
        size = max(2, min(kernel.block, 2**22 // widest))
        for start in range(0, rows, size):
            part = slice(start, start + size)
            block = {feature: values[part] for feature, values in columns.items()}
            yield part, kernel.codes(block, min(size, rows - start))

    def _add(self, codes: NDArray[Any], scores: NDArray[np.float64]) -> None:
        """Adds tree by tree, as every other target does, so that ties stay ties."""
        rows, width = codes.shape[1], self._values_of_code.shape[1]
        for first in range(0, len(self._base), width):
            own = codes if width == len(self._base) else codes[self._outputs == first]
            terms = np.empty((len(own) + 1, rows, width))
            terms[0] = self._base[first : first + width]
            lookup(self._values_of_code, own, out=terms[1:])
            # sum() reorders its terms when they are adjacent in memory, as one row's are.
            total = terms.sum(axis=0) if rows > 1 else terms.cumsum(axis=0)[-1]
            scores[:, first : first + width] = total


def starts(sizes: Sequence[int]) -> NDArray[np.intp]:
    """Where each of several tables starts when they lie end to end."""
    return np.cumsum([0, *sizes[:-1]], dtype=np.intp)


def leaf_table(
    trees: Sequence[FlatTree], scores: int
) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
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
    return np.concatenate(padded), np.zeros_like(outputs)
