"""Cross-validation for CART: it chooses the settings left open and alpha, the cost of a leaf.

As in Breiman et al. (1984), section 3.4, but on a fixed grid of alphas, so that one pass up each
fold's tree scores them all.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from treegen.learners.arrays import Bools, Floats, Ints
from treegen.learners.folds import assign_folds
from treegen.learners.settings import Settings
from treegen.learners.trees.grown import GrownTree
from treegen.learners.trees.problem import Problem
from treegen.tables.training import Training

_FOLDS = 5
# With fewer distinct rows, held-out errors are mostly noise. For a number even that is better
# than the full tree.
_FEWEST_ROWS_FOR_CLASSES, _FEWEST_ROWS_FOR_NUMBERS = 30, 10
_ONE_FOLD_ROWS = 100_000  # from here, one held-out fifth measures well enough
_SMALL_TABLE = 500_000  # cells
_ALPHAS = 56


def held_out_folds(training: Training, problem: Problem, rows: Ints) -> list[Bools]:
    """Which of `rows` each fold holds out. There are no folds if the rows are too few."""
    assert problem.originals is not None
    originals = problem.originals
    if len(rows) < len(originals):
        _, first, group = np.unique(originals[rows], return_index=True, return_inverse=True)
        training, originals = training.take(rows), first[group]
    distinct = np.count_nonzero(originals == np.arange(len(rows)))
    if distinct < (_FEWEST_ROWS_FOR_CLASSES if problem.classes else _FEWEST_ROWS_FOR_NUMBERS):
        return []
    fold = assign_folds(training, _FOLDS, problem.settings.seed, originals)
    return [fold == k for k in range(1 if distinct >= _ONE_FOLD_ROWS else _FOLDS)]


def choose(
    problem: Problem,
    rows: Ints,
    folds: Sequence[Bools],
    variants: Sequence[Settings],
    grow: Callable[[Problem, Sequence[Ints]], GrownTree],
) -> tuple[Settings, float]:
    """The settings and alpha whose trees are smallest, of those that do about as well as any."""
    weights = problem.weights_of(rows)
    if weights is None:
        weights = np.ones(len(rows))
    # From an alpha that leaves a stump to one that keeps every split.
    if problem.predicts_labels:
        alphas = weights.sum() * np.geomspace(1 / 8, 0.1 / len(rows), _ALPHAS)
    else:
        y = problem.y[rows]
        total = np.square(y - np.average(y, weights=weights)) @ weights
        alphas = total * np.geomspace(1 / 8, 0.005 / len(rows), _ALPHAS)
    # On a small table most of the time goes on NumPy calls, which trees grown together share.
    batches = [folds] if problem.values.size <= _SMALL_TABLE else [[fold] for fold in folds]

    def trial(variant: Settings) -> Floats:
        totals = np.zeros((2, _ALPHAS))
        for batch in batches:
            # Each variant has one thread, which is faster than sharing out its columns.
            grown = grow(replace(problem, settings=variant, map=map), [rows[~out] for out in batch])
            totals += _held_out(problem, grown, [rows[out] for out in batch], alphas)
        return totals

    loss, leaves = np.concatenate(list(problem.map(trial, variants)), axis=1)
    tested = weights[np.logical_or.reduce(folds)]
    is_harsh = np.zeros(len(loss), bool)
    if problem.predicts_labels:
        # Breiman's one-standard-error rule, at half strength.
        rate = loss.min() / tested.sum()
        margin = np.sqrt(max(rate * (1 - rate), 0) * (tested @ tested)) / 2
        # On a small table that margin can reach to a stump. So prefer an alpha that is no higher
        # than half the standard deviation of the number of errors.
        highest = np.sqrt(max(rate, 1 / len(tested)) * (weights @ weights)) / 2
        is_harsh = np.tile(alphas > highest, len(variants))
    elif problem.classes:
        # Most of a rate's squared error is chance, so take a share of what the tree explains.
        margin = max(total * tested.sum() / weights.sum() - loss.min(), 0) / 50
    else:
        margin = loss.min() / 100
    best = np.lexsort((loss, leaves, is_harsh, loss > loss.min() + margin))[0]
    return variants[best // _ALPHAS], alphas[best % _ALPHAS]


def _held_out(problem: Problem, grown: GrownTree, samples: list[Ints], alphas: Floats) -> Floats:
    """For each alpha: the loss on `samples`, and the leaves, of the trees pruned at that alpha."""
    prediction, cost = grown.stats.prediction, grown.stats.cost
    node_loss = np.zeros(len(prediction))
    for here, node in grown.descend(problem, samples):
        y, predicted = problem.y[here], prediction[node]
        loss = (y != predicted) * 1.0 if problem.predicts_labels else np.square(y - predicted)
        np.add.at(
            node_loss, node, loss if problem.weights is None else loss * problem.weights[here]
        )

    below = np.empty(0)  # nodes of the level below x (cost, loss, leaves) x alphas
    for level, inner, first_child in grown.upwards():
        best = np.ones((level.stop - level.start, 3, len(alphas)))
        best[:, 0], best[:, 1] = cost[level, None] + alphas, node_loss[level, None]
        if len(inner):
            split, leaf = below[first_child] + below[first_child + 1], best[inner]
            best[inner] = np.where(split[:, :1] < leaf[:, :1], split, leaf)
        below = best
    return np.asarray(below[:, 1:].sum(axis=0))
