"""The best split of each category column, for every open node at once."""

from typing import NamedTuple

import numpy as np

from treegen.learners.arrays import (
    BARRED,
    Bools,
    Floats,
    Ints,
    count_within,
    first_best,
    gather,
    running_count,
    running_sum,
    runs,
    starts_of,
    xlogx,
)
from treegen.learners.trees import monotone
from treegen.learners.trees.criteria import Criterion
from treegen.learners.trees.problem import Problem


class CategorySplits(NamedTuple):
    """One candidate per column and node, and the branch of each category found there."""

    gain: Floats  # columns x nodes
    information: Floats | None  # columns x nodes, the gain ratio's divisor; None for CART
    feature: Ints
    node: Ints
    code: Ints
    branch: Ints


class _Groups(NamedTuple):
    """The categories present in each node, in runs: by node, then column, then code."""

    node: Ints
    column: Ints
    code: Ints
    cases: Ints
    sums: Floats
    half: Floats | None  # the part of `sums` from a random half of the rows
    starts: Ints
    sizes: Ints


def search_categories(problem: Problem, criterion: Criterion, part: slice) -> CategorySplits:
    """For some of the problem's category columns."""
    features = problem.category_columns[part]
    groups = _count(problem, criterion, part)
    smallest = problem.settings.smallest_leaf
    listed: slice | Bools = slice(None)
    if not problem.settings.method.multiway:
        gain, branch = _two_subsets(criterion, groups, smallest)
        if groups.half is not None:
            many = problem.has_many_categories[features][groups.column]
            runs_of_many = many[groups.starts]
            held_out = _held_out_gain(criterion, groups, many)
            gain[runs_of_many] = np.minimum(gain[runs_of_many], held_out)
    elif not problem.settings.method.fractional_cases:
        gain, branch = _branch_each(criterion, groups, groups.sums), count_within(groups.sizes)
        fewest = np.minimum.reduceat(groups.cases, groups.starts)
        gain[(groups.sizes < 2) | (fewest < smallest)] = BARRED
    else:
        listed = groups.code < problem.categories[features][groups.column]
        gain = _branch_each_known(criterion, groups, listed, smallest)
        branch = count_within(groups.sizes)
    information = None
    if problem.settings.method.multiway:
        # A split with more branches than the rules allowed could never be kept.
        if most := problem.settings.max_rules:
            is_branch = np.zeros(len(branch), np.intp)
            is_branch[listed] = 1
            gain[np.add.reduceat(is_branch, groups.starts) > most] = BARRED
        terms = xlogx(criterion.weight(groups.sums))
        information = -np.add.reduceat(terms, groups.starts).reshape(-1, len(features)).T
    table = (features[groups.column], groups.node, groups.code, branch)
    gain = gain.reshape(-1, len(features)).T
    return CategorySplits(gain, information, *(column[listed] for column in table))


def _count(problem: Problem, criterion: Criterion, part: slice) -> _Groups:
    frontier, features = criterion.frontier, problem.category_columns[part]
    codes = problem.categories[features] + 1  # a missing value counts as one more category
    first_code, per_node = starts_of(codes), int(codes.sum())
    cell = gather(problem.codes[part], frontier.rows, axis=1) + first_code[:, None]
    cell += frontier.node * per_node
    cells = len(frontier.sizes) * per_node
    numbered = None
    if cells * criterion.width > 16 * cell.size:  # most would be empty, so number the others
        numbered, place = np.unique(cell, return_inverse=True)
        cell, cells = place.reshape(cell.shape), len(numbered)
    cases, sums = criterion.tally(cell, cells)
    filled = (cases > 0).nonzero()[0]
    present = filled if numbered is None else numbered
    node = present // per_node
    code = present - node * per_node
    weight, half = frontier.summary.weight.take(node), None
    cases, sums = cases.take(filled), sums.take(filled, axis=1) / weight
    if (many := problem.has_many_categories[features]).any():
        in_half = np.where(
            problem.halves[part][many].take(frontier.rows, axis=1), cell[many], cells
        )
        half = criterion.tally(in_half, cells + 1)[1].take(filled, axis=1) / weight
    column = np.arange(len(features)).repeat(codes)[code]
    starts, sizes = runs(node * len(features) + column)
    return _Groups(node, column, code - first_code[column], cases, sums, half, starts, sizes)


def _two_subsets(
    criterion: Criterion, groups: _Groups, smallest: int, bounded: bool = True
) -> tuple[Floats, Ints]:
    """Puts the categories in order and cuts that order in two, as for a number."""
    starts, sizes = groups.starts, groups.sizes
    total = np.add.reduceat(groups.sums, starts, axis=1)
    unsplit, total = criterion.purity(total), total.repeat(sizes, axis=1)
    total_cases = np.add.reduceat(groups.cases, starts).repeat(sizes)
    run = np.arange(len(starts)).repeat(sizes)
    place = np.arange(len(run))
    best = np.full(len(starts), float(BARRED))
    branch = np.zeros(len(run), np.intp)
    for key in criterion.rankings(groups.sums, groups.node, starts, sizes):
        # Rounding the key to 2^-30 lets equal categories stay in order of code.
        order = ((run << 33) + np.rint(key * 2**30).astype(np.int64)).argsort(kind="stable")
        left = running_sum(groups.sums.take(order, axis=1), starts)
        left_cases = running_count(groups.cases.take(order), starts)
        gains = criterion.purity(left) + criterion.purity(total - left)
        gains[np.minimum(left_cases, total_cases - left_cases) < smallest] = -np.inf
        if bounded and criterion.frontier.bounds is not None:
            sides = criterion.weight(left), criterion.excess(left, groups.node)
            fits = monotone.allowed(criterion.frontier, criterion.unit, groups.node, *sides)
            gains[~fits] = -np.inf
        gain, cut = first_best(gains, starts, sizes)
        gain -= unsplit
        better = gain > best + 1e-10
        best[better] = gain[better]
        moved = better.repeat(sizes)
        branch[order[moved]] = (place > cut.repeat(sizes))[moved]
    return best, branch


def _held_out_gain(criterion: Criterion, groups: _Groups, chosen: Bools) -> Floats:
    """What the subsets that each half of the rows picks gain on the other half.

    Among many categories some subset always fits by chance, and on the rows that picked it, it
    would beat every real cause. `chosen` marks whole runs of the groups.
    """
    assert groups.half is not None
    sizes = groups.sizes[chosen[groups.starts]]
    starts, sums, half = starts_of(sizes), groups.sums[:, chosen], groups.half[:, chosen]
    own = groups._replace(
        node=groups.node[chosen], cases=groups.cases[chosen], starts=starts, sizes=sizes
    )
    # A category that one half lacks is taken to be like its node as a whole.
    typical = np.add.reduceat(sums, starts, axis=1).repeat(sizes, axis=1) * 1e-12
    gain = np.zeros(len(starts))
    for picking, judging in (half, sums - half), (sums - half, half):
        branch = _two_subsets(criterion, own._replace(sums=picking + typical), 1, bounded=False)[1]
        right, total = (np.add.reduceat(x, starts, axis=1) for x in (judging * branch, judging))
        gain += criterion.purity(right) + criterion.purity(total - right) - criterion.purity(total)
    return gain


def _branch_each(criterion: Criterion, groups: _Groups, sums: Floats) -> Floats:
    total = np.add.reduceat(sums, groups.starts, axis=1)
    return np.add.reduceat(criterion.purity(sums), groups.starts) - criterion.purity(total)


def _branch_each_known(
    criterion: Criterion, groups: _Groups, known: Bools, smallest: int
) -> Floats:
    """C4.5: missing values gain nothing, and two branches must have enough rows."""
    gain = _branch_each(criterion, groups, groups.sums * known)
    share = criterion.weight(groups.sums)
    large = known & (share * criterion.frontier.summary.weight[groups.node] >= smallest - 1e-6)
    gain[np.add.reduceat(large, groups.starts, dtype=np.intp) < 2] = BARRED
    return gain
