"""Learning a list: choose the penalty on length by cross-validation, then search with it."""

from collections.abc import Callable
from dataclasses import replace
from itertools import count

import numpy as np

from treegen.ir.trees import Tree
from treegen.learners.arrays import Floats
from treegen.learners.folds import assign_folds
from treegen.learners.lists.bins import BinnedColumns
from treegen.learners.lists.export import to_list
from treegen.learners.lists.losses import Errors, LogLoss, Loss
from treegen.learners.lists.search import Problem, RuleList
from treegen.tables.training import Training

_MOST_RULES = 5_000  # well within the limit on a tree's depth
_MOST_CONDITIONS = 16
_LEAST_PENALTY = 0.2  # in rows per condition; below it, single rows get rules of their own
# Work is bounded by counts and not by time, so that every run learns the same list.
_SMALL_TABLE = 1_000  # rows; below it there are ten folds, not five
_FOLD_CELLS = 100_000  # rows x classes x folds tried: of a large table, a few folds say enough
_PERTURBATIONS = 60


def fit_list(
    training: Training,
    weights: Floats | None,
    *,
    max_rules: int | None,
    max_conditions: int | None,
    min_samples_leaf: int,
    positive: int | None,
    seed: int,
    progress: Callable[[float], None] | None,
) -> Tree:
    """The leaves hold each rule's weighted class shares."""
    weights = np.ones(len(training.target)) if weights is None else weights
    loss: Loss = Errors(len(training.classes)) if positive is None else LogLoss()
    problem = Problem(
        BinnedColumns(training.features, training.columns),
        training.target if positive is None else (training.target == positive).astype(np.intp),
        weights / weights[weights > 0].mean(),
        loss,
        min(max_rules or _MOST_RULES, _MOST_RULES) - 1,
        min(max_conditions or _MOST_CONDITIONS, _MOST_CONDITIONS),
        min_samples_leaf,
    )
    report = progress or (lambda _: None)
    random = np.random.default_rng(seed)
    penalties = _cross_validated(problem, training, seed, lambda done: report(0.6 * done))
    rules = RuleList(problem, random)
    for step, rules.penalty in enumerate(penalties):
        report(0.6 + 0.2 * step / len(penalties))
        rules.settle()
    for step in range(_PERTURBATIONS if penalties else 0):
        report(0.8 + 0.2 * step / _PERTURBATIONS)
        if (candidate := rules.perturbed()).objective <= rules.objective:
            rules = candidate
    rules.finish()
    return to_list(training, rules)


def _penalties(loss: float) -> list[float]:
    """From one that allows only the strongest rule, down by halves."""
    first = max(int(np.log2(max(loss, 1) / 8 / _LEAST_PENALTY)), 1)
    return [_LEAST_PENALTY * 2.0**power for power in range(first, -1, -1)]


def _cross_validated(
    problem: Problem, training: Training, seed: int, report: Callable[[float], None]
) -> list[float]:
    """The penalties down to the best one. Each search starts from the list of the one before."""
    rows = len(problem.labels)
    folds = 10 if rows < _SMALL_TABLE else 5
    fold_of = assign_folds(training, folds, seed)
    tried = int(np.clip(round(_FOLD_CELLS / (rows * problem.loss.classes)), 1, folds))
    held_out = [problem.weights * (fold_of == fold) for fold in range(tried)]
    searches = [
        RuleList(replace(problem, weights=problem.weights - own), np.random.default_rng([seed, n]))
        for n, own in zip(count(), held_out)
    ]
    unaided = RuleList(problem, np.random.default_rng(seed)).objective  # the loss with no rules
    penalties = _penalties(unaided)
    worth = problem.loss.worth_of_doubling(unaided / problem.weights.sum())
    total = np.sum(held_out) or 1.0
    scores: list[float] = []
    lengths: list[float] = []
    for penalty in penalties:
        report(len(scores) / len(penalties))
        for search in searches:
            search.penalty = penalty
            search.settle()
        loss = sum(search.losses @ own for search, own in zip(searches, held_out, strict=True))
        lengths.append(float(np.mean([search.length for search in searches])) + 1)
        scores.append(float(loss / total + worth * np.log2(lengths[-1])))
        if lengths[-1] > 2 * lengths[np.argmin(scores)] + 8:
            break  # the lists keep growing and have stopped getting better
    return penalties[: np.argmin(scores) + 1]
