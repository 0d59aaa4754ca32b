"""Feature importance: what each feature's splits gain."""

import logging
from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from treegen.analysis.nodes import leaves_reached, parents_of, totals_by_node, weights_of
from treegen.ir.output import Divide, Link
from treegen.ir.rules import answers_of
from treegen.ir.trees import Conjunction, Ensemble, Leaf, Tree

_TINY = 1e-300  # stands in for a share of 0, which has no logarithm


def importance(
    model: Ensemble, rows: tuple[Mapping[int, NDArray[np.float64]], int] | None = None
) -> "pd.Series[float]":
    """Each feature's share of what the splits gain, highest first; all zero if none gains.

    Where the model has no row counts, `rows` (encoded columns and their length) are counted.
    """
    if rows is None and not has_counts(model):
        logging.getLogger("treegen").warning(
            "The model has no row counts, so its importances are a rough guess; give it rows"
        )
    gains = np.zeros(len(model.features))
    is_averaged = any(isinstance(step, Divide) for step in model.output.steps)
    for tree in model.trees:
        weights = weights_of(tree)
        if weights is None:
            size = len(tree.leaves)
            reached = leaves_reached(model, tree, *rows) if rows else np.arange(size)
            weights = np.bincount(reached, minlength=size).astype(np.float64)
        by_feature = _gains(model, tree, weights)
        # Averaged trees have an equal say; boosted ones count by how far they move the score.
        gains += _shares(by_feature) if is_averaged else by_feature
    names = [feature.name for feature in model.features]
    shares = pd.Series(_shares(gains), index=names, name="importance")
    return shares.sort_values(ascending=False, kind="stable")


def has_counts(model: Ensemble) -> bool:
    return all(weights_of(tree) is not None for tree in model.trees)


def _shares(gains: NDArray[np.float64]) -> NDArray[np.float64]:
    return gains / (gains.sum() or 1.0)


def _gains(model: Ensemble, tree: Tree, weights: NDArray[np.float64]) -> NDArray[np.float64]:
    """What each split gains, summed by feature: information for class shares, else variance."""
    leaves = tree.leaf_nodes
    if all(leaf.value for leaf in leaves):
        values = np.array([leaf.value for leaf in leaves])
    else:  # probabilities are withheld, so only the labels tell the rules apart
        labels = [answer.class_index for answer in answers_of(model).values()]
        values = np.eye(len(model.classes))[np.array(labels)]
    rows = totals_by_node(tree, weights)
    # Measured from one leaf, so that a tree whose leaves all agree gains exactly nothing.
    offsets = totals_by_node(tree, (values - values[0]) * weights[:, None])
    means = values[0] + offsets / np.where(rows > 0, rows, 1.0)[:, None]
    parents = parents_of(tree)
    has_link = any(isinstance(step, Link) for step in model.output.all_steps)
    if not has_link and values.shape[1] == len(model.classes) and values.min() >= 0:
        logs = np.log(means.clip(_TINY))
        distances = means * (logs - logs[parents])
    else:
        distances = (means - means[parents]) ** 2
    by_split = np.bincount(parents, rows * distances.sum(axis=1), minlength=len(parents))
    gains = np.zeros(len(model.features))
    for node, gain in zip(tree.nodes, by_split.tolist(), strict=True):
        if isinstance(node, Conjunction):  # a rule's columns share its gain equally
            gains[[test.feature for test in node.tests]] += gain / len(node.tests)
        elif not isinstance(node, Leaf):
            gains[node.feature] += gain
    return gains.clip(0)
