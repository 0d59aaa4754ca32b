"""Learning a model: weigh the rows, grow a tree, prune it."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from treegen.ir.errors import TreegenError
from treegen.ir.trace import NodeTrace
from treegen.ir.trees import Ensemble, Provenance, Tree
from treegen.learners.algorithms import Pruning
from treegen.learners.arrays import Floats, Ints
from treegen.learners.trees.cross_validation import choose, folds_of, prune_at
from treegen.learners.trees.export import to_tree
from treegen.learners.trees.grower import grow
from treegen.learners.leaves import LeafMaker
from treegen.learners.trees.problem import Problem
from treegen.learners.trees.pruning import error_based, within_budget
from treegen.learners.trees.grown import GrownTree
from treegen.learners.trees.search import Search
from treegen.learners.settings import Settings
from treegen.learners.trees.trace import Tracer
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
        tree = fit_tree(training, weights, settings, maker, progress, trace)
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
    return Ensemble(
        training.features,
        (tree,),
        training.target_name,
        training.classes,
        base=(0.0,) * (len(training.classes) or 1),
        source=settings.method.title,
        target_spelling=training.target_spelling,
        provenance=Provenance(positive=positive, class_weights=class_weights),
    )


def fit_tree(
    training: Training,
    weights: Floats | None,
    settings: Settings,
    maker: LeafMaker,
    progress: Callable[[float], None] | None,
    trace: list[NodeTrace] | None,
) -> Tree:
    variants = settings.variants(bool(training.classes))
    rows = np.arange(len(training.target)) if weights is None else weights.nonzero()[0]
    jobs = os.cpu_count() if settings.n_jobs == -1 else settings.n_jobs
    with ThreadPoolExecutor(jobs) as pool:
        problem = Problem.of(training, weights, settings, map if jobs == 1 else pool.map)
        by_cost = settings.prune and settings.method.pruning is Pruning.COST_COMPLEXITY
        folds = folds_of(problem, rows) if by_cost else []
        meter = _Meter(progress, trees=1 + len(folds) * len(variants))

        def grow_on(
            variant: Problem,
            samples: Sequence[Ints],
            tracer: Tracer | None = None,
            last: bool = False,
        ) -> GrownTree:
            def watch(search: Search) -> None:
                meter.level(len(search.frontier.rows) / sum(map(len, samples)))
                if tracer:
                    tracer.record(search)

            meter.start(len(samples))
            return grow(variant, samples, watch, last)

        chosen, alpha = variants[0], 0.0
        if folds:
            chosen, alpha = choose(problem, rows, folds, variants, grow_on)
        tracer = None if trace is None else Tracer(problem, str(chosen.criterion))
        grown = grow_on(replace(problem, settings=chosen), [rows], tracer, last=True)
    keep = grown.splits.branches > 0
    if by_cost:
        keep = prune_at(grown, alpha)
    elif settings.prune and settings.method.pruning is Pruning.ERROR_BASED:
        keep = error_based(grown, settings.confidence)
    if settings.max_rules:
        keep = within_budget(grown, keep, settings.max_rules)
    tree = to_tree(problem, grown, keep, maker)
    if tracer and trace is not None:
        trace += tracer.of(tree, grown, keep)
    return tree


class _Meter:
    """Progress, estimated from the trees finished and the rows scanned in this one."""

    def __init__(self, report: Callable[[float], None] | None, trees: int) -> None:
        self.report, self.trees = report, trees
        self.done, self.growing, self.passes = 0, 0, 0.0

    def start(self, trees: int) -> None:
        self.done, self.growing, self.passes = self.done + self.growing, trees, 0.0

    def level(self, share_of_rows: float) -> None:
        self.passes += share_of_rows
        if self.report:
            self.report((self.done + self.growing * self.passes / (self.passes + 8)) / self.trees)
