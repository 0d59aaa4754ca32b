"""From the leaves that a kernel finds to predictions."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.runtime.shapes import Columns, Kernel, Tree

Floats = NDArray[np.float64]


def _softmax(scores: Floats) -> Floats:
    weights: Floats = np.exp(scores - scores.max(axis=1, keepdims=True))
    weights /= weights.sum(axis=1, keepdims=True)
    return weights


_LINKS: dict[str, Callable[[Floats], Floats]] = {
    "identity": lambda x: x,
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "softmax": _softmax,
    "exp": np.exp,
    "softplus": lambda x: np.logaddexp(0, x),
    "signed_square": lambda x: x * np.abs(x),
    "step": lambda x: (x > 0).astype(np.float64),
}


class Predictor:
    """Scores are (base + one leaf per tree) / divisor; the link turns them into the output."""

    def __init__(
        self,
        kernel: Callable[[Sequence[Tree]], Kernel],
        trees: Sequence[Tree],
        classes: Sequence[object],
        base: Sequence[float],
        divisor: int,
        link: str,
        cutoff: float,  # with one score for two classes, the second wins from here up
    ) -> None:
        self._kernel = kernel(trees)
        self._trees, self._divisor, self._link, self._cutoff = len(trees), divisor, link, cutoff
        is_text = bool(classes) and isinstance(classes[0], str)
        self._classes = np.array(classes, dtype=object if is_text else None)
        self._base = np.array(base)
        self._values, self._outputs = leaf_table(trees, len(base))
        self._by_leaf = None
        if len(trees) == 1:  # then a leaf decides everything, so work it out once
            self._by_leaf = self._decide(self._scores(np.arange(len(self._values))[None]))

    def predict(self, columns: Columns, rows: int) -> NDArray[Any]:
        result = np.empty(rows, self._classes.dtype)
        for part, leaves in self._blocks(columns, rows):
            if self._by_leaf is None:
                result[part] = self._decide(self._scores(leaves))
            else:
                self._by_leaf.take(leaves[0], out=result[part], mode="wrap")
        return result

    def predict_proba(self, columns: Columns, rows: int) -> Floats:
        result = np.empty((rows, len(self._classes)))
        for part, leaves in self._blocks(columns, rows):
            result[part, -len(self._base) :] = self._linked(self._scores(leaves))
        if len(self._base) < len(self._classes):
            result[:, 0] = 1 - result[:, 1]
        return result

    def apply(self, columns: Columns, rows: int) -> NDArray[np.int64]:
        result = np.empty((rows, self._trees), np.int64)
        for part, leaves in self._blocks(columns, rows):
            result[part] = leaves.T
        return result + 1

    def _blocks(self, columns: Columns, rows: int) -> Iterator[tuple[slice, NDArray[Any]]]:
        size = max(2, min(self._kernel.block, 2**22 // (self._trees * self._values.shape[1])))
        for start in range(0, rows, size):
            part = slice(start, start + size)
            block = {feature: values[part] for feature, values in columns.items()}
            yield part, self._kernel.leaves(block, min(size, rows - start))

    def _scores(self, leaves: NDArray[Any]) -> Floats:
        """Adds tree by tree, as every other target does, so that ties stay ties."""
        rows, width = leaves.shape[1], self._values.shape[1]
        scores = np.empty((rows, len(self._base)))
        for first in range(0, len(self._base), width):
            own = leaves if width == len(self._base) else leaves[self._outputs == first]
            terms = np.empty((len(own) + 1, rows, width))
            terms[0] = self._base[first : first + width]
            self._values.take(own, axis=0, out=terms[1:], mode="wrap")
            # sum() reorders its terms when they are adjacent in memory, as one row's are.
            total = terms.sum(axis=0) if rows > 1 else terms.cumsum(axis=0)[-1]
            scores[:, first : first + width] = total
        return scores / self._divisor

    def _linked(self, scores: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return _LINKS[self._link](scores)

    def _decide(self, scores: Floats) -> NDArray[Any]:
        if not len(self._classes):
            return self._linked(scores)[:, 0]
        if len(self._base) == len(self._classes):
            index = scores.argmax(axis=1)
        else:
            index = scores[:, 0] >= self._cutoff
        return np.asarray(self._classes.take(index))


def leaf_table(trees: Sequence[Tree], scores: int) -> tuple[Floats, NDArray[np.intp]]:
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
