"""Growing a tree a whole level at a time, so that NumPy works on long arrays."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from treegen.ir.limits import MAX_DEPTH
from treegen.learners.arrays import Ints, count_within, starts_of
from treegen.learners.trees.children import Children
from treegen.learners.trees.criteria import CRITERIA
from treegen.learners.trees.frontier import Frontier, Summary, summarise
from treegen.learners.trees.presort import Orderings
from treegen.learners.trees.problem import Problem
from treegen.learners.trees.grown import CODE_BITS, GrownTree, Splits
from treegen.learners.trees.search import Search

# A level with more cases no longer fits in cache, so its halves are grown one after the other.
_MOST_CASES = 1 << 18


class _Step(NamedTuple):
    ids: Ints
    splits: Splits
    first_child: Ints


def grow(
    problem: Problem, samples: Sequence[Ints], watch: Callable[[Search], None], last: bool
) -> GrownTree:
    """The full tree for each sample of rows, side by side.

    `watch` sees each level's search. The `last` tree may use up the problem's sorted columns.
    """
    settings = problem.settings
    depth_limit = min(
        MAX_DEPTH if settings.max_depth is None else settings.max_depth,
        (settings.max_rules or MAX_DEPTH + 1) - 1,
    )
    summary, frontier, orderings = _roots(problem, samples, last)
    summaries, steps, nodes = [summary], [], len(samples)
    can_split = depth_limit and len(frontier.ids) and (len(orderings.order) or problem.categories.any())
    pending = [(1, frontier, orderings)] if can_split else []
    while pending:
        depth, frontier, orderings = pending.pop()
        if middle := _middle(frontier):
            edge = frontier.starts[middle]
            pending.append(
                (depth, frontier.part(slice(middle, None)), orderings.part(edge, orderings.cases))
            )
            pending.append((depth, frontier.part(slice(0, middle)), orderings.part(0, edge)))
            continue
        search = Search(problem, CRITERIA[str(settings.criterion)](frontier), orderings)
        watch(search)
        splits = search.best()
        if splits.branches.any():
            children = Children(problem, frontier, splits)
            steps.append(_Step(frontier.ids, splits, nodes + children.first))
            summaries.append(children.summary)
            if depth < depth_limit and children.is_open.any():
                pending.append((depth + 1, *children.advance(orderings, search.record, nodes)))
            nodes += len(children.sizes)
            del children
        del search  # both hold arrays as long as the table
    summary = Summary(*map(np.concatenate, zip(*summaries, strict=True)))
    return _by_level(steps, summary, len(samples))


def _roots(
    problem: Problem, samples: Sequence[Ints], last: bool
) -> tuple[Summary, Frontier, Orderings]:
    rows, sizes = np.concatenate(samples), np.array(list(map(len, samples)))
    node = np.arange(len(samples)).repeat(sizes)
    y, weights = problem.y[rows], problem.weights_of(rows)
    summary = summarise(node, len(sizes), y, weights, problem.classes)
    ids, rows = np.flatnonzero(summary.risk > 0), rows[summary.risk[node] > 0]
    y, weights = problem.y[rows], problem.weights_of(rows)
    frontier = Frontier(rows, y, weights, sizes[ids], summary.take(ids), ids)
    parts = [problem.orderings.of_rows(samples[i], last, problem.map) for i in ids.tolist()]
    return summary, frontier, parts[0].joined(parts[1:]) if parts else problem.orderings


def _middle(frontier: Frontier) -> int:
    """The node at which to halve a level that is too large, or else 0."""
    cases = len(frontier.rows)
    if cases <= _MOST_CASES:
        return 0
    distance = np.abs(frontier.starts - cases / 2)
    return int(distance.argmin()) if distance.min() < cases * 3 / 8 else 0


def _by_level(steps: list[_Step], summary: Summary, roots: int) -> GrownTree:
    """Gathers the steps, and renumbers the nodes from the order of growth to that of levels."""
    branches, feature, missing, largest, first_child = np.zeros((5, len(summary.risk)), np.intp)
    threshold = np.full(len(branches), np.inf)
    empty: Ints = np.empty(0, np.intp)
    key_ids, codes, key_branch = [empty], [empty], [empty]
    for ids, splits, first in steps:
        branches[ids], feature[ids], threshold[ids], missing[ids], largest[ids] = splits[:5]
        first_child[ids] = first
        key_ids.append(ids[splits.keys >> CODE_BITS])
        codes.append(splits.keys % (1 << CODE_BITS))
        key_branch.append(splits.key_branch)

    levels: list[Ints] = [np.arange(roots)]
    while (sizes := branches[levels[-1]]).any():
        levels.append(first_child[levels[-1]].repeat(sizes) + count_within(sizes))
    ids = np.concatenate(levels)
    position = np.empty_like(ids)
    position[ids] = np.arange(len(ids))
    keys = (position[np.concatenate(key_ids)] << CODE_BITS) + np.concatenate(codes)
    order = keys.argsort(kind="stable")
    by_node = (field[ids] for field in (branches, feature, threshold, missing, largest))
    splits = Splits._make([*by_node, keys[order], np.concatenate(key_branch)[order]])
    level_starts = starts_of(np.array([*map(len, levels), 0])).tolist()
    return GrownTree(splits, summary.take(ids), level_starts, ids)
