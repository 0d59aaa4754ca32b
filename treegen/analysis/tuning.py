"""Tries each setting of a grid on rows that it did not learn from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.analysis.baselines import baselines_for
from treegen.analysis.counts import Counts
from treegen.analysis.metrics import Scores, scores_of
from treegen.analysis.tallies import Sample, absolute_error, predictions, row_groups
from treegen.ir.errors import TreegenError
from treegen.learners.fit import fit
from treegen.learners.folds import assign_folds
from treegen.learners.settings import Settings
from treegen.learners.weights import class_factors, row_weights
from treegen.runtime.plan import predictor_for
from treegen.tables.training import Training


@dataclass(frozen=True)
class Trial:
    """One setting's result. Under cross-validation, time and leaves are means over the folds."""

    settings: Settings
    seconds: float
    leaves: float
    scores: Scores
    loss: float  # what the choice goes by: the mean error, weighted as in learning

    def to_dict(self) -> dict[str, Any]:
        varied = ("max_depth", "criterion", "min_samples_leaf")
        setting = {name: getattr(self.settings, name) for name in varied}
        return setting | {"seconds": self.seconds, "leaves": self.leaves} | self.scores.to_dict()


@dataclass(frozen=True, repr=False)
class Comparison:
    """Settings and baselines, all scored on the same rows."""

    folds: int | None  # None when a test table was given
    rows: int
    trials: tuple[Trial, ...]
    baselines: dict[str, Scores]

    @property
    def best(self) -> Trial:
        """The least loss; among equals, the first with fewest leaves."""
        return min(self.trials, key=lambda trial: (trial.loss, trial.leaves))


def compare(
    training: Training,
    grid: Sequence[Settings],
    test: Sample | None,
    folds: int,
    progress: Callable[[float], None] | None,
) -> Comparison:
    """Score the grid on `test` or, without one, on every row while its fold is left out."""
    sample = test or Sample(dict(enumerate(training.columns)), training.target, training.classes)
    n, classes = len(sample.actual), len(training.classes)
    tested = [np.arange(n)] if test else _folds(training, folds, grid[0].seed)
    rounds = len(tested)
    baselines = baselines_for(training)
    guesses = {name: np.empty_like(sample.actual) for name in baselines}
    predicted = np.empty((len(grid), n), sample.actual.dtype)
    # A rare class may never be predicted, so a model for one is judged by its probabilities.
    brier = None if grid[0].positive is None else np.empty((len(grid), n))
    seconds, leaves = [0.0] * len(grid), [0] * len(grid)
    for done, rows in enumerate(tested):
        known = training if test else training.take(np.delete(np.arange(n), rows))
        columns = {position: column[rows] for position, column in sample.columns.items()}
        for name, baseline in baselines.items():
            guesses[name][rows] = baseline(known, columns, len(rows))
        for i, settings in enumerate(grid):
            start = perf_counter()
            model = fit(known, settings)
            seconds[i] += perf_counter() - start
            leaves[i] += len(model.trees[0].leaves)
            predicted[i, rows] = predictions(model, columns, len(rows))
            if brier is not None:
                positive = model.provenance.positive
                shares = predictor_for(model).predict_proba(columns, len(rows))[:, positive]
                brier[i, rows] = np.square(shares - (sample.actual[rows] == positive))
            if progress:
                progress((done + (i + 1) / len(grid)) / rounds)
    weights = _weights(training, grid[0], test)
    trials = []
    for i, (settings, guess) in enumerate(zip(grid, predicted, strict=True)):
        errors = guess != sample.actual if classes else np.square(guess - sample.actual)
        loss = float(np.mean((errors if brier is None else brier[i]) * weights))
        scores = _score(sample, guess, classes)
        trials.append(Trial(settings, seconds[i] / rounds, leaves[i] / rounds, scores, loss))
    simple = {name: _score(sample, guess, classes) for name, guess in guesses.items()}
    return Comparison(None if test else folds, n, tuple(trials), simple)


def _score(sample: Sample, predicted: NDArray[Any], classes: int) -> Scores:
    groups = row_groups(sample, predicted, None)
    return scores_of(Counts(groups, sample.labels, absolute_error(sample, predicted)), classes)


def _weights(training: Training, settings: Settings, test: Sample | None) -> NDArray[Any] | float:
    """A test table has no weights of its own, so only those of the classes apply to it."""
    if test is None:
        weights = row_weights(training, settings.class_weight)
        return 1.0 if weights is None else weights
    if settings.class_weight is None:
        return 1.0
    factors = class_factors(training, settings.class_weight)
    return np.asarray(np.append(factors, np.ones(len(test.labels)))[test.actual])


def _folds(training: Training, folds: int, seed: int) -> list[NDArray[np.intp]]:
    """The rows that each fold tests. Copies of a row stay together, which can empty a fold."""
    size = len(training.target)
    if not isinstance(folds, int | np.integer) or not 2 <= folds <= size:
        raise TreegenError(f"`folds=` must be from 2 to the number of rows ({size:,}), not {folds}")
    numbers = assign_folds(training, folds, seed)
    filled = [np.flatnonzero(numbers == fold) for fold in np.unique(numbers)]
    if len(filled) < 2:
        raise TreegenError("there are too few different rows to cross-validate; give `test=`")
    return filled
