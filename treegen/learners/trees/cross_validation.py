"""CART's cost-complexity pruning: cross-validation chooses the settings and a alpha per leaf."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from treegen.learners.arrays import Bools, Floats, Ints
from treegen.learners.trees.problem import Problem
from treegen.learners.trees.pruning import cheapest
from treegen.learners.trees.grown import GrownTree
from treegen.learners.settings import Settings

_FOLDS = 5
# With fewer rows, held-out errors are mostly noise. For a number even that beats the full tree,
# which has a rule for every row.
_FEWEST_ROWS_FOR_CLASSES, _FEWEST_ROWS_FOR_NUMBERS = 30, 10
_ONE_FOLD_ROWS = 100_000  # from here, one held-out fifth measures well enough
_SMALL_TABLE = 500_000  # cells
_ALPHAS = 56


def folds_of(problem: Problem, rows: Ints) -> list[Bools]:
    """Which of `rows` each fold holds out. Each gets a like share of every class or range."""
    if len(rows) < (_FEWEST_ROWS_FOR_CLASSES if problem.classes else _FEWEST_ROWS_FOR_NUMBERS):
        return []
    shuffled = np.random.default_rng(problem.settings.seed).permutation(len(rows))
    by_target = shuffled[problem.y[rows[shuffled]].argsort(kind="stable")]
    fold = np.empty(len(rows), np.intp)
    fold[by_target] = np.arange(len(rows)) % _FOLDS
    return [fold == k for k in range(1 if len(rows) >= _ONE_FOLD_ROWS else _FOLDS)]


def choose(
    problem: Problem,
    rows: Ints,
    folds: Sequence[Bools],
    variants: Sequence[Settings],
    grow: Callable[[Problem, Sequence[Ints]], GrownTree],
) -> tuple[Settings, float]:
    """The settings and alpha whose trees are smallest, of those that do about as well as any."""
    weights = problem.weights_of(rows)
    if problem.classes:
        total = len(rows) if weights is None else weights.sum()
        alphas = total * np.geomspace(1 / 8, 0.1 / len(rows), _ALPHAS)
    else:
        y = problem.y[rows]
        errors = np.square(y - np.average(y, weights=weights))
        total = errors.sum() if weights is None else errors @ weights
        alphas = total * np.geomspace(1 / 8, 0.005 / len(rows), _ALPHAS)
    # On a small table most of the time goes on NumPy calls, which trees grown together share.
    batches = [folds] if problem.values.size <= _SMALL_TABLE else [[fold] for fold in folds]

    def trial(variant: Settings) -> Floats:
        totals = np.zeros((2, _ALPHAS))
        for batch in batches:
            # The variants take the threads, which gains more than sharing out each one's columns.
            grown = grow(
                replace(problem, settings=variant, map=map), [rows[~out] for out in batch]
            )
            totals += _held_out(problem, grown, [rows[out] for out in batch], alphas)
        return totals

    loss, leaves = np.concatenate(list(problem.map(trial, variants)), axis=1)
    slack = loss.min() / 100
    if problem.classes:  # half a standard error of the best error rate
        tested = np.logical_or.reduce(folds)
        tested_weights = np.ones(tested.sum()) if weights is None else weights[tested]
        rate = loss.min() / tested_weights.sum()
        slack = np.sqrt(max(rate * (1 - rate), 0) * (tested_weights @ tested_weights)) / 2
    best = np.lexsort((loss, leaves, loss > loss.min() + slack))[0]
    return variants[best // _ALPHAS], alphas[best % _ALPHAS]


def prune_at(grown: GrownTree, alpha: float) -> Bools:
    keep = cheapest(grown, _cost(grown) + alpha)
    # The Brier loss also keeps splits that change no label. They only make the list longer.
    keep = cheapest(grown, grown.summary.risk, allowed=keep)
    # One leaf tells a reader nothing, so keep the first split unless it only shaves off a sliver.
    weight = grown.summary.weight
    keep[0] |= len(weight) > 1 and weight[1:3].min() > weight[0] / 100
    return keep


def _cost(grown: GrownTree) -> Floats:
    """For classes, the mean of the errors and the Brier loss: errors alone move in steps."""
    weight, value, risk = grown.summary
    if value.shape[1] == 1:
        return risk
    brier: Floats = weight * (1 - np.einsum("ij,ij->i", value, value)) / 2
    return (risk + brier) / 2


def _held_out(problem: Problem, grown: GrownTree, samples: list[Ints], alphas: Floats) -> Floats:
    """For each alpha: the loss on `samples`, and the leaves, of the trees pruned at that alpha."""
    value = grown.summary.value
    outcome = value.argmax(axis=1) if problem.classes else value[:, 0]
    node_loss = np.zeros(len(outcome))
    for here, node in grown.descend(problem, samples):
        y, predicted = problem.y[here], outcome[node]
        loss = (y != predicted) * 1.0 if problem.classes else np.square(y - predicted)
        np.add.at(
            node_loss, node, loss if problem.weights is None else loss * problem.weights[here]
        )

    cost = _cost(grown)
    below = np.empty(0)  # nodes of the level below x (cost, loss, leaves) x alphas
    for level, inner, first_child in grown.upwards():
        best = np.ones((level.stop - level.start, 3, len(alphas)))
        best[:, 0], best[:, 1] = cost[level, None] + alphas, node_loss[level, None]
        if len(inner):
            split, leaf = below[first_child] + below[first_child + 1], best[inner]
            best[inner] = np.where(split[:, :1] < leaf[:, :1], split, leaf)
        below = best
    return np.asarray(below[:, 1:].sum(axis=0))
