"""Soft splits: a row near a threshold, or with a missing value, goes down several branches."""

import math
from collections.abc import Mapping

import numpy as np

from treegen.analysis.nodes import totals_by_node, weights_of
from treegen.ir.errors import TreegenError
from treegen.ir.features import Feature
from treegen.ir.formulas import Floats
from treegen.ir.rules import answers_of, require_probabilities
from treegen.ir.trees import Conjunction, Ensemble, Leaf, NumberSplit, Split


def soft_probabilities(
    model: Ensemble, columns: Mapping[int, Floats], n: int, width: float
) -> Floats:
    """The leaves' probabilities, blended by how much of each row reaches each leaf.

    `width` is relative to each threshold: with 0.1, a cut at 50 hands over from 45 to 55.
    """
    _check(model, width)
    tree, answers = model.trees[0], answers_of(model)
    supports = weights_of(tree)
    trained = np.zeros(len(tree.nodes)) if supports is None else totals_by_node(tree, supports)
    blended = np.zeros((n, len(model.classes)))
    pending = [(0, np.arange(n), np.ones(n))]
    while pending:
        position, rows, weights = pending.pop()
        node = tree.nodes[position]
        if isinstance(node, Leaf):
            blended[rows] += np.outer(weights, answers[position].probabilities)
            continue
        assert not isinstance(node, Conjunction)
        feature, x = model.features[node.feature], columns[node.feature][rows]
        if_missing = _missing_shares(node, feature, trained[list(node.children)])
        is_missing = np.isnan(x)
        for branch, child in enumerate(node.children):
            shares = np.where(
                is_missing, if_missing[branch], _shares(node, feature, branch, x, width)
            )
            if (taken := shares > 0).any():
                pending.append((child, rows[taken], (weights * shares)[taken]))
    return blended


def _check(model: Ensemble, width: float) -> None:
    if not model.classes:
        raise TreegenError("`soft=` blends class shares, and this model predicts a number")
    if len(model.trees) > 1:
        raise TreegenError(f"`soft=` is for a single tree, and this model has {len(model.trees):,}")
    if model.is_list:
        raise TreegenError("`soft=` is for a tree, and this model is an ordered list")
    require_probabilities(model)
    if isinstance(width, bool) or not 0 <= width < math.inf:
        raise TreegenError(f"`soft=` is a width of 0 or more, such as 0.1, not {width!r}")


def _shares(split: Split, feature: Feature, branch: int, x: Floats, width: float) -> Floats:
    """How much of each present value takes the branch."""
    if not isinstance(split, NumberSplit):
        among = split.condition(branch)
        return np.isin(x, list(among.codes), invert=among.negated).astype(np.float64)
    # A date has no size for the width to be a share of, and a band marks a code such as -999.
    if feature.kind == "number" and len(split.thresholds) == 1:
        (cut,) = split.thresholds
        if reach := width * abs(cut):
            with np.errstate(over="ignore"):
                above = np.clip(0.5 + 0.5 * (x - cut) / reach, 0.0, 1.0)
            return above if branch else 1 - above
    shares: Floats = (np.searchsorted(split.thresholds, x) % 2 == branch).astype(np.float64)
    return shares


def _missing_shares(split: Split, feature: Feature, trained: Floats) -> Floats:
    """A missing value divides as the training rows did, unless it has a branch to itself."""
    if isinstance(split, NumberSplit):
        own_branch = not split.thresholds and split.missing == 1
    elif split.missing == split.other:
        own_branch = sum(map(len, split.groups)) == len(feature.categories)
    else:
        own_branch = not split.groups[split.missing]
    if own_branch or not trained.any():
        return np.array([float(i == split.missing) for i in range(len(trained))])
    return trained / float(trained.sum())
