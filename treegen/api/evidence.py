"""How good a model is: `evaluate`, `hold_out`, `tune` and `report`."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from treegen.analysis.evaluation import Evaluation, Origin, evaluate_counts, evaluate_sample
from treegen.analysis.splitting import held_out_rows, strata_of
from treegen.analysis.tallies import tallies_of
from treegen.analysis.text import render_scores
from treegen.analysis.tuning import Comparison, compare
from treegen.api.engines import in_engine, sampled_frame
from treegen.api.samples import class_position, counts_for, sample_for, sample_of
from treegen.ir.errors import TreegenError
from treegen.ir.features import Label
from treegen.learners.fit import fit
from treegen.learners.folds import original_rows
from treegen.learners.settings import Settings
from treegen.model import Model, Rows
from treegen.rewrite.figures import with_held_out
from treegen.tables.columns import as_list, find_columns, frame_column
from treegen.tables.features import to_feature
from treegen.tables.screening import useless_columns
from treegen.tables.training import prepare

DEPTHS = (3, 5, 8, None)
SMALLEST_LEAVES = (1, 5, 20)


@dataclass(frozen=True, repr=False)
class Tuning(Comparison):
    """What `tune` found. `str()` gives it for people, `to_dict()` for programs."""

    origin: Origin  # of the rows that were scored
    model: Model  # the best setting, learned from all the training rows

    def to_dict(self) -> dict[str, Any]:
        return {
            "target": self.model.target,
            "origin": self.origin,
            "folds": self.folds,
            "rows": self.rows,
            "best": self.best.to_dict(),
            "trials": [trial.to_dict() for trial in self.trials],
            "baselines": {name: scores.to_dict() for name, scores in self.baselines.items()},
        }

    def __repr__(self) -> str:
        return render_scores("tuning.txt.jinja", result=self).rstrip()


def evaluate(
    model: Model,
    data: Rows,
    *,
    target: str | ArrayLike | None = None,
    soft: float | None = None,
    held_out: bool = False,
    positive: Label | None = None,
) -> Evaluation:
    """Score a model on a table, and show how the table has drifted from training.

    Args:
        target: The column of answers, or the answers themselves. By default it is the model's
            target, and a table without that column gets only the drift.
        soft: As in `Model.predict_proba`.
        held_out: States that the model learned from none of these rows. Training rows are
            recognised and labelled without it.
        positive: The class for the gains. By default the model's own, or the rarer of two.
    """
    ensemble = model.ensemble
    index = None if positive is None else class_position(ensemble, positive)
    if soft is not None:
        return evaluate_sample(ensemble, sample_for(ensemble, data, target), soft, held_out, index)
    counts = counts_for(ensemble, data, target, need_answers=False, positive=index)
    return evaluate_counts(ensemble, counts, held_out, index)


def hold_out(
    frame: pd.DataFrame,
    target: str,
    test_size: float,
    *,
    task: str | None = None,
    ignore: Iterable[str] = (),
    seed: int = 0,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Split into (train, test) at random, with each class in about the same share in both.

    The copies of a row stay on one side. They may differ in identifiers, and in the columns in
    `ignore`, which both parts keep.
    """
    if in_engine(frame):
        raise TreegenError("hold_out splits a frame; in an engine, give each part its own query")
    [place] = find_columns(frame.columns, [target])
    # Preparing the row numbers types the target as `learn` will, and skips rows that lack it.
    numbers = pd.DataFrame({"row": np.arange(len(frame))})
    answered = prepare(numbers, frame.iloc[:, place], task=task, screen=False)
    rows = answered.columns[0].astype(np.intp)
    skipped = {place, *find_columns(frame.columns, as_list(ignore))}
    typed = [
        to_feature(str(name), frame_column(frame, each)[rows])
        for each, name in enumerate(frame.columns)
        if each not in skipped
    ]
    unused = useless_columns(typed, [])
    columns = tuple(column for feature, column in typed if feature.name not in unused)
    originals = original_rows(replace(answered, columns=columns))
    test = np.zeros(len(frame), dtype=bool)
    test[rows] = held_out_rows(strata_of(answered), originals, test_size, seed)
    return frame[~test], frame[test]


def tune(
    frame: pd.DataFrame,
    target: str | ArrayLike,
    *,
    test: pd.DataFrame | None = None,
    folds: int = 5,
    max_depth: Sequence[int | None] | int | None = None,
    criterion: Sequence[str] | str | None = None,
    min_samples_leaf: Sequence[int] | int | None = None,
    task: str | None = None,
    ignore: Iterable[str] = (),
    categorical: Iterable[str] = (),
    sample_weight: str | ArrayLike | None = None,
    progress: Callable[[float], None] | None = None,
    **options: Any,
) -> Tuning:
    """Try every combination of `max_depth`, `criterion` and `min_samples_leaf`.

    Each is scored on `test` or, without one, by cross-validation. The best model's rules show
    their figures on `test` as held-out ones. A list that is not given has a default, and a depth
    of None in a list is no limit. The other options, such as `algorithm`, `max_rules` and `seed`,
    are those of `learn`.
    """
    if in_engine(frame):
        ignore, categorical = as_list(ignore), as_list(categorical)
        frame = sampled_frame(frame, categorical=categorical, ignore=ignore)
    training = prepare(
        frame,
        target,
        task=task,
        ignore=ignore,
        categorical=categorical,
        sample_weight=sample_weight,
    )
    has_depth = "max_depth" in Settings(**options).method.options
    grid = [
        settings
        for depth, measure, leaf in product(
            _choices(max_depth, DEPTHS if has_depth else [None]),
            _choices(criterion, [None]),  # which stands for each that the algorithm has
            _choices(min_samples_leaf, SMALLEST_LEAVES),
        )
        for settings in Settings(
            max_depth=depth, criterion=measure, min_samples_leaf=leaf, **options
        ).variants(bool(training.classes))
    ]
    if not grid:
        raise TreegenError(
            "`max_depth=`, `criterion=` and `min_samples_leaf=` cannot be empty lists"
        )
    sample, features = None, training.features
    if test is not None:
        name = training.target_name
        if not isinstance(target, str) and name not in test:
            raise TreegenError("with a test table, give the target as a column of both tables")
        sample = sample_of(
            test, features, range(len(features)), name, training.classes, training.target_spelling
        )
    found = compare(training, grid, sample, folds, progress)
    best = fit(training, found.best.settings)
    origin = evaluate_sample(best, sample).origin if sample else "held_out"
    if sample and origin != "training" and sample.labels == best.classes:
        best = with_held_out(best, tallies_of(best, sample)[0])
    return Tuning(**vars(found), origin=origin, model=Model(best))


def report(
    model: Model,
    data: Rows | None = None,
    *,
    target: str | ArrayLike | None = None,
    lang: str = "en",
    title: str | None = None,
    held_out: bool = False,
    positive: Label | None = None,
) -> str:
    """One HTML page that shows the model and, given `data`, how it does there.

    The page needs no network. `target`, `held_out` and `positive` are as in `evaluate`.
    """
    from treegen.analysis.report import report_page

    ensemble = model.ensemble
    index = None if positive is None else class_position(ensemble, positive)
    sample = None if data is None else sample_for(ensemble, data, target)
    return report_page(ensemble, sample, held_out, index, lang, title)


def _choices(given: Any, default: Sequence[Any]) -> list[Any]:
    """Plain Python values, each once, from one value or many."""
    values = np.array(default if given is None else given, dtype=object).reshape(-1)
    return list(dict.fromkeys(x.item() if isinstance(x, np.generic) else x for x in values))
