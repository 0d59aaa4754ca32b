"""Assigning rows to cross-validation folds."""

import numpy as np
import pandas as pd

from treegen.learners.arrays import Ints
from treegen.tables.training import Training


def assign_folds(training: Training, folds: int, seed: int, originals: Ints | None = None) -> Ints:
    """Each row's fold, from 0. Every fold gets a like share of each class, or range of numbers.

    The copies of a row share its fold: apart, one would give away the other's answer, and reward
    a model for learning rows by heart. So with few distinct rows, a fold may be empty.
    `originals` is the result of `original_rows`, for a caller that has it already.
    """
    if originals is None:
        originals = original_rows(training)
    shuffled = np.random.default_rng(seed).permutation(len(originals))
    by_target = shuffled[training.target[shuffled].argsort(kind="stable")]
    fold = np.empty(len(originals), np.intp)
    fold[by_target] = np.arange(len(originals)) % folds
    return fold[originals]


def original_rows(training: Training) -> Ints:
    """For each row, the first row that it is a copy of, or else itself.

    Equal rows are not always copies. In a table of a few coarse columns they are separate
    observations, which new rows will repeat too. So rows with the same features count as copies
    only if they all have the same target, and chance would not be expected to give even one
    such row.
    """
    rows = np.arange(len(training.target))
    hashes = np.zeros(len(rows), np.uint64)
    for column in training.columns:
        hashes = pd.util.hash_array(hashes ^ column.view(np.uint64))
    group, distinct = pd.factorize(hashes)
    if len(distinct) == len(rows):
        return rows
    first = np.unique(group, return_index=True)[1][group]
    disagree = np.bincount(group, training.target != training.target[first]) > 0
    # How many rows like each would be expected if the columns were independent.
    expected = np.full(len(rows), float(len(rows)))
    for column in training.columns:
        codes = pd.factorize(column, use_na_sentinel=False)[0]
        expected *= (np.bincount(codes) / len(rows))[codes]
    return np.where((expected < 1) & ~disagree[group], first, rows)
