"""Counting rows by rule and class. Every figure about a model on some rows starts here."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.analysis.evaluation import Sample
from treegen.ir.trees import Ensemble, Tally
from treegen.runtime.plan import predictor_for

_CELLS_AT_ONCE = 2**24  # rows times trees


def tallies_of(model: Ensemble, sample: Sample) -> list[list[Tally]]:
    """For each tree, a tally for each rule. Its counts follow `sample.labels`."""
    predictor, size = predictor_for(model), len(sample.actual)
    sizes = [len(tree.leaves) for tree in model.trees]
    fired = np.empty((len(sizes), size), np.min_scalar_type(max(sizes)))
    step = _CELLS_AT_ONCE // len(sizes) + 1
    for start in range(0, size, step):
        part = {feature: column[start : start + step] for feature, column in sample.columns.items()}
        fired[:, start : start + step] = predictor.leaves(part, min(step, size - start)).T
    return [
        tally(own.astype(np.intp), rules, sample.actual, len(sample.labels))
        for own, rules in zip(fired, sizes, strict=True)
    ]


def tally(fired: NDArray[np.intp], rules: int, actual: NDArray[Any], labels: int) -> list[Tally]:
    """`fired` is each row's rule, from 0. `actual` is its class, or with no `labels` a number."""
    rows = np.bincount(fired, minlength=rules).astype(np.float64)
    if labels:
        cells = np.bincount(fired * labels + actual, minlength=rules * labels)
        counts = cells.reshape(rules, labels).astype(np.float64).tolist()
        return [Tally(n, tuple(own)) for n, own in zip(rows.tolist(), counts, strict=True)]
    means = np.bincount(fired, actual, rules) / np.maximum(rows, 1)
    variances = np.bincount(fired, (actual - means[fired]) ** 2, rules) / np.maximum(rows, 1)
    figures = zip(rows.tolist(), means.tolist(), variances.tolist(), strict=True)
    return [Tally(n, (), mean, variance) if n else Tally(n) for n, mean, variance in figures]
