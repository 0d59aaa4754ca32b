"""Learning a model: weigh the rows, learn a tree or a list, and record how it was made."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from treegen.ir.errors import TreegenError
from treegen.ir.nulls import fold_nulls
from treegen.ir.trace import NodeTrace
from treegen.ir.trees import Ensemble, Provenance
from treegen.learners.arrays import Bools
from treegen.learners.leaves import LeafMaker
from treegen.learners.outliers import find_outliers
from treegen.learners.settings import Settings
from treegen.learners.trees.fit import fit_tree
from treegen.learners.weights import class_factors, class_position, row_weights
from treegen.runtime.plan import predictor_for
from treegen.tables.training import Training

_LARGEST_TARGET = 1e100  # sums of squares overflow beyond it


def fit(
    training: Training,
    settings: Settings,
    progress: Callable[[float], None] | None = None,
    trace: list[NodeTrace] | None = None,
    *,
    weighted_probabilities: bool = False,
) -> Ensemble:
    """`trace`, if given, is filled with what was weighed at each split of the result.

    With `weighted_probabilities`, class weights move the probabilities too, as in scikit-learn.
    """
    settings.variants(bool(training.classes))  # refuses settings that do not suit the task
    if np.abs(training.target).max() > _LARGEST_TARGET:
        raise TreegenError(f"{training.target_name!r} has values beyond {_LARGEST_TARGET:g}")
    positive = factors = None
    if settings.positive is not None:
        positive = class_position(training, settings.positive, "positive")
    if settings.class_weight is not None:
        factors = class_factors(training, settings.class_weight)
    weights = row_weights(training, settings.class_weight)
    if (outliers := unexplained_outliers(training, settings)).any():
        weights = np.where(outliers, 0.0, 1.0 if weights is None else weights)
    maker = LeafMaker(training, factors, weighted_probabilities)
    if not settings.method.ordered_list:
        tree = fit_tree(
            training,
            weights,
            settings,
            positive=positive,
            maker=maker,
            progress=progress,
            trace=trace,
        )
    elif trace is not None:
        raise TreegenError("`trace=` shows the splits of a tree, and a list has none")
    else:
        from treegen.learners.lists.fit import fit_list

        tree = fit_list(
            training,
            weights,
            max_rules=settings.max_rules,
            max_conditions=settings.max_conditions,
            min_samples_leaf=settings.smallest_leaf,
            positive=positive,
            seed=settings.seed,
            progress=progress,
        )
        tree = maker.for_list(tree)
    if progress:
        progress(1.0)
    class_weights = () if factors is None else tuple(factors.tolist())
    model = Ensemble(
        training.features,
        (tree,),
        training.target_name,
        training.classes,
        base=(0.0,) * (len(training.classes) or 1),
        source=settings.method.title,
        target_spelling=training.target_spelling,
        provenance=Provenance(positive=positive, class_weights=class_weights),
    )
    return fold_nulls(model)


def unexplained_outliers(training: Training, settings: Settings) -> Bools:
    """The rows whose target is an outlier, such as 99999 for "unknown", with no visible cause.

    Squared error would attend to nothing else, and pruning would then remove the whole tree. So
    they get no weight. Outliers that a small tree can pick out are a real segment, and stay.
    """
    found = np.zeros(len(training.target), bool)
    if training.classes or not settings.prune:
        return found
    counted = slice(None) if training.weights is None else training.weights > 0
    found[counted] = find_outliers(training.target[counted])
    if np.count_nonzero(found) >= 3:
        marked = replace(training, classes=(False, True), target=found.astype(np.intp))
        model = fit(marked, Settings(min_samples_leaf=3, max_rules=8, seed=settings.seed))
        shares = predictor_for(model).scores(dict(enumerate(training.columns)), len(found))
        found &= shares[:, 1] <= 0.5
    return found
