"""Growing a tree a whole level at a time, so that NumPy works on long arrays.

This is the breadth-first growth on presorted columns of SLIQ (Mehta, Agrawal and Rissanen 1996).
For each level, search.py finds the best split of every open node at once, and children.py sends
the cases down those splits and keeps the columns sorted for the next level.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from treegen.ir.limits import MAX_DEPTH
from treegen.learners.arrays import Ints, count_within, starts_of
from treegen.learners.trees.children import Children
from treegen.learners.trees.criteria import CRITERIA
from treegen.learners.trees.frontier import Cases, Frontier, Summary, summarise
from treegen.learners.trees.grown import CODE_BITS, GrownTree, NodeStats, Splits
from treegen.learners.trees.presort import Orderings
from treegen.learners.trees.problem import MOST_CLASS_SUMS, Problem
from treegen.learners.trees.search import Search

# A level with more cases no longer fits in cache, so its halves are grown one after the other.
_MOST_CASES = 1 << 18


class _Step(NamedTuple):
    ids: Ints
    splits: Splits
    first_child: Ints


def grow(
    problem: Problem, samples: Sequence[Ints], watch: Callable[[Search], None], final: bool
) -> GrownTree:
    """The full tree for each sample of rows, side by side.

    `watch` sees each level's search. A `final` tree has one sample and keeps its cases. To save
    memory it overwrites the problem's sorted columns, unless `max_rules` may call for a rival.
    """
    settings = problem.settings
    depth_limit = min(
        MAX_DEPTH if settings.max_depth is None else settings.max_depth,
        (settings.max_rules or MAX_DEPTH + 1) - 1,
    )
    summary, frontier, orderings = _roots(
        problem, samples, overwrite=final and not settings.max_rules
    )
    stats, steps, nodes = [NodeStats.of(summary, problem)], [], len(samples)
    pending, ended = [], []
    if depth_limit and len(frontier.ids) and (len(orderings.order) or problem.categories.any()):
        pending.append((1, frontier, orderings))
    elif final:
        ended.append(Cases(samples[0], np.zeros_like(samples[0]), problem.weights_of(samples[0])))
    while pending:
        depth, frontier, orderings = pending.pop()
        if middle := _middle(problem, frontier):
            edge, end = frontier.starts[middle], orderings.cases
            pending.append((depth, frontier.part(slice(middle, None)), orderings.part(edge, end)))
            pending.append((depth, frontier.part(slice(0, middle)), orderings.part(0, edge)))
            continue
        search = Search(problem, CRITERIA[str(settings.criterion)](frontier), orderings)
        watch(search)
        splits = search.best()
        if final and not splits.branches.all():
            ended.append(frontier.cases_in(splits.branches == 0))
        if splits.branches.any():
            children = Children(problem, frontier, splits, may_split=depth < depth_limit)
            steps.append(_Step(frontier.ids, splits, nodes + children.first))
            stats.append(NodeStats.of(children.summary, problem))
            if final:
                ended += children.closed_cases(nodes), *children.dropped
            if children.is_open.any():
                next_level = children.advance(orderings, search.ancestor_gain, nodes)
                pending.append((depth + 1, *next_level))
                del next_level
            nodes += len(children.sizes)
            del children
        del search  # these hold arrays as long as the table
    all_stats = NodeStats(*map(np.concatenate, zip(*stats, strict=True)))
    return _by_level(steps, all_stats, _joined(ended), len(samples))


def _joined(parts: list[Cases]) -> Cases:
    none: Ints = np.empty(0, np.intp)
    rows = np.concatenate([none, *(part.rows for part in parts)])
    node = np.concatenate([none, *(part.node for part in parts)])
    if all(part.weights is None for part in parts):
        return Cases(rows, node, None)
    weights = [np.ones(len(part.rows)) if part.weights is None else part.weights for part in parts]
    return Cases(rows, node, np.concatenate(weights))


def _roots(
    problem: Problem, samples: Sequence[Ints], overwrite: bool
) -> tuple[Summary, Frontier, Orderings]:
    rows, sizes = np.concatenate(samples), np.array(list(map(len, samples)))
    node = np.arange(len(samples)).repeat(sizes)
    y, weights = problem.y[rows], problem.weights_of(rows)
    summary = summarise(node, len(sizes), y, weights, problem.classes)
    ids, rows = np.flatnonzero(summary.risk > 0), rows[summary.risk[node] > 0]
    y, weights = problem.y[rows], problem.weights_of(rows)
    frontier = Frontier(rows, y, weights, sizes[ids], summary.take(ids), ids)
    if problem.directions is not None:
        frontier.bounds = np.tile([-np.inf, np.inf], (len(ids), 1))
    parts = [problem.orderings.of_rows(samples[i], overwrite, problem.map) for i in ids.tolist()]
    return summary, frontier, parts[0].joined(parts[1:]) if parts else problem.orderings


def _middle(problem: Problem, frontier: Frontier) -> int:
    """The node at which to halve a level that is too large, or else 0."""
    nodes, cases = len(frontier.sizes), len(frontier.rows)
    if problem.tally_size(nodes, cases) > MOST_CLASS_SUMS:
        return nodes // 2
    if cases <= _MOST_CASES:
        return 0
    distance = np.abs(frontier.starts - cases / 2)
    return int(distance.argmin()) if distance.min() < cases * 3 / 8 else 0


def _by_level(steps: list[_Step], stats: NodeStats, cases: Cases, roots: int) -> GrownTree:
    """Gathers the steps, and renumbers the nodes from the order of growth to that of levels."""
    branches, feature, missing, largest, first_child = np.zeros((5, len(stats.risk)), np.intp)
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
    stats = NodeStats._make(field[ids] for field in stats)
    return GrownTree(splits, stats, level_starts, ids, cases._replace(node=position[cases.node]))
