"""A tree's leaves, thresholds and totals, as lists and arrays."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treegen.ir.trees import Ensemble, Leaf, Tree, thresholds_of
from treegen.runtime.plan import predictor_for


def leaves_reached(
    model: Ensemble, tree: Tree, columns: Mapping[int, NDArray[np.float64]], n: int
) -> NDArray[np.int64]:
    """For each row, its leaf's place in `leaves` of one of the model's trees."""
    return predictor_for(replace(model, trees=(tree,))).leaves(dict(columns), n)[:, 0]


def supports_of(tree: Tree) -> NDArray[np.float64] | None:
    """Training rows by leaf, if the tree knows them all."""
    supports = [leaf.support for leaf in tree.leaf_nodes]
    return None if None in supports else np.array(supports, np.float64)


def weights_of(tree: Tree) -> NDArray[np.float64] | None:
    """Training rows by leaf or else the source's own weights, if the tree knows them all."""
    weights = [leaf.weight if leaf.support is None else leaf.support for leaf in tree.leaf_nodes]
    return None if None in weights else np.array(weights)


def parents_of(tree: Tree) -> list[int]:
    """The position of each node's parent; the root is its own."""
    parents = [0] * len(tree.nodes)
    for position, node in enumerate(tree.nodes):
        for child in () if isinstance(node, Leaf) else node.children:
            parents[child] = position
    return parents


def totals_by_node(tree: Tree, by_leaf: ArrayLike) -> NDArray[np.float64]:
    totals = np.zeros((len(tree.nodes), *np.shape(by_leaf)[1:]))
    totals[list(tree.leaves)] = by_leaf
    parents = parents_of(tree)
    for position in range(len(parents) - 1, 0, -1):
        totals[parents[position]] += totals[position]
    return totals


def cuts_of(model: Ensemble, feature: int) -> NDArray[np.float64]:
    """Every threshold on one feature, in rising order."""
    return np.array(sorted(thresholds_of(model)[feature]), np.float64)
