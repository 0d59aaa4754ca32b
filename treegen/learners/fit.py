"""Learning a model: weigh the rows, learn a tree or a list, and record how it was made."""

from collections.abc import Callable

import numpy as np

from treegen.ir.errors import TreegenError
from treegen.ir.nulls import fold_nulls
from treegen.ir.trace import NodeTrace
from treegen.ir.trees import Ensemble, Provenance
from treegen.learners.leaves import LeafMaker
from treegen.learners.settings import Settings
from treegen.learners.trees.fit import fit_tree
from treegen.learners.weights import class_factors, class_position, row_weights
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
