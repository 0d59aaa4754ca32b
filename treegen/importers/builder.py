"""Builds the IR from any library's binary trees, held as arrays.

A forest has millions of nodes, so they are checked and made in bulk.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise, repeat
from math import nan
from typing import Any

import numpy as np

from treegen.importers.columns import Columns
from treegen.importers.folding import CategoryColumn, Tests, on_numbers
from treegen.importers.pruning import reachable
from treegen.importers.source_model import Forest, SourceModel
from treegen.importers.views import Flags, Values, View, run
from treegen.ir import limits
from treegen.ir.bulk import records, rows_of, uncollected
from treegen.ir.features import Feature
from treegen.ir.trees import CategorySplit, Ensemble, Leaf, NumberSplit, Tree
from treegen.ir.validate import check, check_depth, check_size, validate_header


@uncollected()
def build(source: SourceModel, columns: Columns) -> Ensemble:
    """Fold every view into the splits that test it, so that the trees read the raw columns."""
    forests, views = source.forests, source.views
    check_size(sum(len(forest.left) for forest in forests), limits.MAX_NODES, "nodes")
    untidy = [_check_shape(forest, len(views)) | forest.has_dead_branches for forest in forests]
    with np.errstate(all="ignore"):
        used = [np.unique(forest.view[forest.left != -1]).tolist() for forest in forests]
        saw_missing = (views[i] for forest in forests for i in forest.saw_missing)
        incomplete = {view.column for view in saw_missing if _keeps_missing(view)}
        features = columns.features(views, [i for own in used for i in own], incomplete)
        header = validate_header(replace(source.header, features=tuple(features)))
        trees: list[Tree] = []
        for forest, own, to_tidy in zip(forests, used, untidy, strict=True):
            _check_leaves(forest, len(header.base))
            splits = _splits(forest, views, own, features, columns.missing_as)
            trees += _trees(forest, splits, to_tidy, features)
    return replace(header, trees=tuple(trees))


def _trees(
    forest: Forest,
    splits: Iterator[tuple[Values, Iterator[Any], bool]],
    untidy: Flags,
    features: Sequence[Feature],
) -> Iterator[Tree]:
    """A tree with any `untidy` node is rebuilt without the branches that no row can reach."""
    nodes = np.empty(len(forest.left), object)
    for positions, made, all_in_use in splits:
        nodes[positions] = np.fromiter(made, object, len(positions))
        untidy[positions] |= not all_in_use
    leaves = np.flatnonzero(forest.left == -1)
    nodes[leaves] = np.fromiter(_leaves(forest, leaves), object, len(leaves))
    flat, starts = tuple(nodes.tolist()), np.cumsum([0, *forest.sizes])
    to_prune = np.logical_or.reduceat(untidy, starts[:-1]).tolist()
    spans = pairwise(starts.tolist())
    for (start, end), output, prune in zip(spans, forest.outputs, to_prune, strict=True):
        tree = Tree(reachable(flat[start:end], features) if prune else flat[start:end], output)
        check_depth(tree)
        yield tree


def _keeps_missing(view: View) -> bool:
    """Whether the model sees a missing value exactly when the raw column has one."""
    if any(stage.breaks or stage.takes != "numbers" for stage in view.stages):
        return False
    return bool(np.isnan(run(view.stages, np.array([nan]))[0]))


def _check_shape(forest: Forest, inputs: int) -> Flags:
    """Refuse what is not a tree. Returns the nodes that are orphans or precede their parent."""
    starts, splits = np.cumsum([0, *forest.sizes]), np.flatnonzero(forest.left != -1)
    size = starts[-1]
    check_size(size, limits.MAX_NODES, "nodes")
    check(len(forest.sizes), "it has no trees")
    check(min(forest.sizes) > 0, "a tree has no nodes")
    arrays = (forest.left, forest.right, forest.view, forest.threshold, forest.missing_left)
    check(all(array.shape == (size,) for array in arrays), "its node lists differ in length")
    check(all(0 <= node < size for node in forest.codes), "it lists categories for no node")
    tree = np.repeat(np.arange(len(forest.sizes)), forest.sizes)[splits]
    children = np.stack((forest.left[splits], forest.right[splits]))
    inside = (children > 0) & (children < np.diff(starts)[tree])
    check(inside.all(), "a split has a child that does not exist")
    children = children + starts[tree]
    parents = np.bincount(children.ravel(), minlength=size)
    check(parents.max() <= 1, "a node has two parents")
    tested = forest.view[splits]
    check(((tested >= 0) & (tested < inputs)).all(), "a split tests a feature that does not exist")
    untidy: Flags = parents == 0
    untidy[starts[:-1]] = False
    untidy[splits] |= (children <= splits).any(axis=0)
    return untidy


def _check_leaves(forest: Forest, scores: int) -> None:
    size, leaves = len(forest.left), forest.left == -1
    check(forest.value.ndim == 2 and len(forest.value) == size, "some nodes have no value")
    width = forest.value.shape[1]
    check(
        width
        and len(forest.outputs) == len(forest.sizes)
        and all(type(first) is int and 0 <= first <= scores - width for first in forest.outputs),
        f"its trees do not fit its {scores} scores",
    )
    check(np.isfinite(forest.value[leaves]).all(), "a leaf's value is not a finite number")
    for sizes in (s for s in (forest.support, forest.weight) if s is not None):
        check(sizes.shape == (size,), "some nodes have no row count")
        rows = sizes[leaves]
        check((np.isfinite(rows) & (rows >= 0)).all(), "a leaf's row count is not a count")


def _leaves(forest: Forest, at: Values) -> Iterator[Leaf]:
    support, weight = (
        repeat(None) if sizes is None else sizes[at].astype(float).tolist()
        for sizes in (forest.support, forest.weight if forest.support is None else None)
    )
    counts = repeat(()) if forest.counts is None else rows_of(forest.counts[at])
    labels = repeat(None) if forest.labels is None else forest.labels[at].tolist()
    return records(Leaf, rows_of(forest.value[at]), support, counts, weight, labels)


def _splits(
    forest: Forest,
    views: Sequence[View],
    used: list[int],
    features: Sequence[Feature],
    missing_as: Sequence[float | None],
) -> Iterator[tuple[Values, Iterator[Any], bool]]:
    """Batches of positions, their nodes, and whether folding left every branch in use."""
    splits = np.flatnonzero(forest.left != -1)
    order = splits[np.argsort(forest.view[splits], kind="stable")]
    by_view = np.split(order, np.searchsorted(forest.view[order], used[1:]))
    # Number columns that pass through the same stages are searched together.
    batches = defaultdict(list)
    for i, positions in zip(used, by_view, strict=False):
        column, stages = views[i].column, views[i].stages
        key = None if features[column].ordered else column
        batches[key, stages, missing_as[column]].append(positions)
    column_of = np.array([view.column for view in views])
    has_codes = np.zeros(len(forest.left), bool)
    has_codes[list(forest.codes)] = True
    categories: dict[int, CategoryColumn] = {}
    for (key, stages, missing_value), parts in batches.items():
        at = np.concatenate(parts)
        codes = {i: forest.codes[at[i]] for i in np.flatnonzero(has_codes[at]).tolist()}
        tests = Tests(forest.threshold[at], forest.missing_left[at], codes)
        tested = column_of[forest.view[at]].tolist()
        children = np.column_stack((forest.left[at], forest.right[at]))
        if key is None:
            cuts, low_left, missing_left = on_numbers(tests, stages, missing_value)
            children[~low_left] = children[~low_left, ::-1]
            missing = (missing_left != low_left).astype(int).tolist()
            made = records(NumberSplit, tested, cuts, rows_of(children), missing)
            constant = any(not cut and not way for cut, way in zip(cuts, missing, strict=True))
            yield at, made, not constant
        else:
            if key not in categories:
                categories[key] = CategoryColumn(features[key], missing_value)
            groups, missing_branches, others = zip(
                *categories[key].fold(tests, stages), strict=True
            )
            fields = tested, groups, rows_of(children), missing_branches, others
            yield at, records(CategorySplit, *fields), False
