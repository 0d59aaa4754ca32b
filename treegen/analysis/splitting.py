"""A seeded choice of rows to hold out, which keeps each class's share in both parts."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.ir.errors import TreegenError
from treegen.tables.training import Training


def strata_of(training: Training) -> NDArray[np.intp]:
    """Each row's class; for a number, one stratum holds all."""
    return training.target if training.classes else np.zeros(len(training.target), np.intp)


def held_out_rows(
    strata: NDArray[Any], originals: NDArray[np.intp], test_size: float, seed: int
) -> NDArray[np.bool_]:
    """A mask of the test rows. `strata` has a code per row; each code keeps a row for training.

    A row goes where its original goes: see `learners.folds.original_rows`.
    """
    if not 0 < test_size < 1:
        raise TreegenError(
            f"`test_size=` is a share between 0 and 1, such as 0.25, not {test_size}"
        )
    _, firsts, group, copies = np.unique(
        originals, return_index=True, return_inverse=True, return_counts=True
    )
    strata = strata[firsts]
    order = _shuffled_by_stratum(strata, seed)
    _, starts, sizes = np.unique(strata[order], return_index=True, return_counts=True)
    # Each row's place within its stratum, from 0 to 1: the lowest places are held out.
    places = (np.arange(len(order)) - np.repeat(starts, sizes) + 0.5) / np.repeat(sizes, sizes)
    spare = np.delete(np.arange(len(order)), starts + sizes - 1)
    if not len(spare):
        raise TreegenError("too few distinct rows to hold any out; leave out `test_size=`")
    queue = order[spare[np.argsort(places[spare], kind="stable")]]
    taken = np.searchsorted(copies[queue].cumsum(), round(test_size * len(originals))) + 1
    test = np.zeros(len(order), dtype=bool)
    test[queue[:taken]] = True
    return test[group]


def _shuffled_by_stratum(strata: NDArray[Any], seed: int) -> NDArray[np.intp]:
    if seed < 0:
        raise TreegenError(f"`seed=` must be 0 or more, not {seed}")
    order = np.random.default_rng(seed).permutation(len(strata))
    return order[np.argsort(strata[order], kind="stable")]
