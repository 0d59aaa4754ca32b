"""Learning one tree: choose the settings left open, grow the tree, and prune it."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from treegen.ir.trace import NodeTrace
from treegen.ir.trees import Tree
from treegen.learners.algorithms import Pruning
from treegen.learners.arrays import Bools, Floats, Ints
from treegen.learners.leaves import LeafMaker
from treegen.learners.limits import check_model_size
from treegen.learners.settings import Settings
from treegen.learners.trees.cross_validation import choose, held_out_folds
from treegen.learners.trees.export import to_tree
from treegen.learners.trees.grower import grow
from treegen.learners.trees.grown import GrownTree
from treegen.learners.trees.problem import Problem
from treegen.learners.trees.pruning import cost_complexity, error_based, within_budget
from treegen.learners.trees.search import Search
from treegen.learners.trees.trace import Tracer
from treegen.tables.training import Training


class _Pruned(NamedTuple):
    grown: GrownTree
    keep: Bools
    tracer: Tracer | None

    @property
    def rules(self) -> int:
        return len(self.grown.leaves(self.keep))

    @property
    def risk(self) -> float:
        return float(self.grown.stats.risk[self.grown.leaves(self.keep)].sum())


def fit_tree(
    training: Training,
    weights: Floats | None,
    settings: Settings,
    *,
    positive: int | None,
    maker: LeafMaker,
    progress: Callable[[float], None] | None,
    trace: list[NodeTrace] | None,
) -> Tree:
    """`weights` include those of the classes, and `positive` is a class's position."""
    variants = settings.variants(bool(training.classes))
    rows = np.arange(len(training.target)) if weights is None else weights.nonzero()[0]
    jobs = os.cpu_count() if settings.n_jobs == -1 else settings.n_jobs
    with ThreadPoolExecutor(jobs) as pool:
        problem = Problem.of(training, weights, settings, positive, map if jobs == 1 else pool.map)
        folds = held_out_folds(training, problem, rows) if settings.cross_validates else []
        meter = _Meter(progress, trees=1 + len(folds) * len(variants))

        def grow_folds(variant: Problem, samples: Sequence[Ints]) -> GrownTree:
            return grow(variant, samples, meter.watching(samples), final=False)

        def grow_and_prune(variant: Settings, alpha: float) -> _Pruned:
            tracer = None if trace is None else Tracer(problem, str(variant.criterion), training)
            watch = meter.watching([rows], tracer)
            grown = grow(replace(problem, settings=variant), [rows], watch, final=True)
            return _Pruned(grown, _splits_to_keep(grown, settings, alpha), tracer)

        if folds:
            chosen, alpha = choose(problem, rows, folds, variants, grow_folds)
        else:  # with too few rows for folds, a leaf may be as small as the user allows
            chosen, alpha = replace(variants[0], min_samples_leaf=settings.min_samples_leaf), 0.0
        best = grow_and_prune(chosen, alpha)
        if folds and settings.max_rules and best.rules == settings.max_rules:
            # The folds chose the criterion for a larger tree. One this small hardly overfits, so
            # its training error is a fair judge.
            for rival in variants:
                if rival != chosen and rival.smallest_leaf == chosen.smallest_leaf:
                    best = min(best, grow_and_prune(rival, alpha), key=lambda tree: tree.risk)

    grown, keep, tracer = best
    learned, leaf_of_row = _leaf_values(training, problem, grown, keep)
    tree = to_tree(problem, grown, keep, maker.leaves(learned, leaf_of_row))
    if tracer and trace is not None:
        trace += tracer.of(tree, grown, keep)
    return tree


def _splits_to_keep(grown: GrownTree, settings: Settings, alpha: float) -> Bools:
    keep = grown.splits.branches > 0
    if settings.cross_validates:
        keep = cost_complexity(grown, alpha)
    elif settings.prune and settings.method.pruning is Pruning.ERROR_BASED:
        keep = error_based(grown, settings.confidence)
    return within_budget(grown, keep, settings.max_rules) if settings.max_rules else keep


def _leaf_values(
    training: Training, problem: Problem, grown: GrownTree, keep: Bools
) -> tuple[Floats, Ints]:
    """For the pruned tree: its leaves x class shares or x 1 mean, and each training row's leaf."""
    leaves = grown.leaves(keep)
    leaf_of_node = grown.leaf_numbers(leaves)
    rows, node, weights = grown.cases
    leaf = leaf_of_node[node]
    leaf_of_row = np.empty(len(training.target), np.intp)
    if len(rows) == len(leaf_of_row) and not problem.settings.method.fractional_cases:
        leaf_of_row[rows] = leaf
    else:  # growth left out the rows with no weight, or sent a row down several branches
        for here, reached in grown.descend(problem, [np.arange(len(leaf_of_row))]):
            leaf_of_row[here] = leaf_of_node[reached]
    if not (classes := len(training.classes)):
        return grown.stats.prediction[leaves, None], leaf_of_row
    check_model_size(len(leaves), classes)
    if weights is not None:  # a fraction that stopped at a split is in no leaf
        rows, weights, leaf = rows[leaf >= 0], weights[leaf >= 0], leaf[leaf >= 0]
    cells = leaf * classes + training.target[rows]
    counts = np.bincount(cells, weights, len(leaves) * classes).reshape(len(leaves), classes)
    return counts / counts.sum(axis=1, keepdims=True), leaf_of_row


class _Meter:
    """Estimates progress from the trees finished, and the passes over the rows for this one.

    A tree's depth is not known beforehand, so it counts as half done after eight passes.
    """

    def __init__(self, report: Callable[[float], None] | None, trees: int) -> None:
        self.report, self.trees = report, trees
        self.started = 0

    def watching(
        self, samples: Sequence[Ints], tracer: Tracer | None = None
    ) -> Callable[[Search], None]:
        """What to call with each level, while a tree is grown on each of these samples."""
        done, rows, passes = self.started, sum(map(len, samples)), 0.0
        self.started += len(samples)

        def watch(search: Search) -> None:
            nonlocal passes
            passes += len(search.frontier.rows) / rows
            if self.report:
                self.report(min((done + len(samples) * passes / (passes + 8)) / self.trees, 1.0))
            if tracer:
                tracer.record(search)

        return watch
