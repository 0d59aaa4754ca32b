"""The same rules with new figures, made from tallies by rule and class."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from treegen.ir.formulas import Floats
from treegen.ir.output import OutputStage
from treegen.ir.rules import answers_of
from treegen.ir.trees import Ensemble, Leaf, Tally, Tree


def with_tallies(model: Ensemble, tallies: Sequence[Sequence[Tally]]) -> Ensemble:
    """`tallies` has one entry for each rule of each tree. No prediction changes.

    A single tree or list for classes also takes its probabilities from them.
    """
    provenance = replace(model.provenance, figures="recounted", sample_rows=None)
    if len(model.trees) > 1 or not model.classes:
        return replace(with_supports(model, tallies), provenance=provenance)
    [tree], [own] = model.trees, tallies
    labels = np.array([answer.class_index for answer in answers_of(model).values()])
    counts = np.array([tally.counts for tally in own])
    # A rule that no row fires has no rate of its own. It takes that of the rules with its label.
    by_label = np.zeros((len(model.classes), len(model.classes)))
    np.add.at(by_label, labels, counts)
    by_label[~by_label.any(axis=1)] = counts.sum(axis=0)
    evidence = np.where(counts.any(axis=1, keepdims=True), counts, by_label[labels])
    leaves = [
        counted_leaf(tally, label, rates)
        for tally, label, rates in zip(own, labels.tolist(), evidence.tolist(), strict=True)
    ]
    return replace(with_answers(model, with_leaves(tree, leaves)), provenance=provenance)


def with_supports(model: Ensemble, tallies: Sequence[Sequence[Tally]]) -> Ensemble:
    """Only the rules' row counts change."""
    return replace(model, trees=tuple(map(_with_supports, model.trees, tallies)))


def with_rates(model: Ensemble, weights: Floats) -> Ensemble:
    """A learned tree or list whose probabilities and labels follow `weights`, rules x classes.

    The labels are chosen as in learning, with its class weights. A rule with no weight stays.
    """
    [tree], factors = model.trees, model.provenance.class_weights or 1.0
    leaves = list(tree.leaf_nodes)
    for place in np.flatnonzero(weights.any(axis=1)).tolist():
        tally = Tally(leaves[place].support or 0.0, leaves[place].counts)
        label = int((weights[place] * factors).argmax())
        leaves[place] = counted_leaf(tally, label, weights[place].tolist())
    return with_answers(model, with_leaves(tree, leaves))


def with_missing_shares(model: Ensemble, shares: Mapping[int, float]) -> Ensemble:
    """`shares` has, for some features by position, the share of the rows that lack a value."""
    features = list(model.features)
    for position, share in shares.items():
        features[position] = replace(features[position], missing_share=float(share))
    return replace(model, features=tuple(features))


def with_held_out(model: Ensemble, tallies: Sequence[Tally]) -> Ensemble:
    """A single tree or list that shows these tallies beside its own figures."""
    [tree] = model.trees
    return replace(model, trees=(replace(tree, held_out=tuple(tallies)),))


def counted_leaf(tally: Tally, label: int, evidence: Sequence[float]) -> Leaf:
    """A leaf that predicts `label`, with probabilities in proportion to `evidence`, if any."""
    total = sum(evidence)
    shares = tuple(count / total for count in evidence) if total else ()
    return with_label(Leaf(shares, tally.rows, tally.counts), label)


def with_label(leaf: Leaf, label: int) -> Leaf:
    """A leaf of probabilities that predicts `label`, which it stores only if they would not."""
    is_likeliest = bool(leaf.value) and leaf.value.index(max(leaf.value)) == label
    return leaf._replace(label=None if is_likeliest else label)


def with_answers(model: Ensemble, tree: Tree) -> Ensemble:
    """The model with this one tree, whose leaves hold final probabilities or numbers."""
    base = (0.0,) * (len(model.classes) or 1)
    return replace(model, trees=(replace(tree, output=0),), base=base, output=OutputStage())


def with_leaves(tree: Tree, leaves: Sequence[Leaf]) -> Tree:
    """The tree with these leaves, in the order of its rules. Held-out figures are dropped."""
    nodes = list(tree.nodes)
    for position, leaf in zip(tree.leaves, leaves, strict=True):
        nodes[position] = leaf
    return replace(tree, nodes=tuple(nodes), held_out=())


def _with_supports(tree: Tree, tallies: Sequence[Tally]) -> Tree:
    pairs = zip(tree.leaf_nodes, tallies, strict=True)
    leaves = [Leaf(leaf.value, own.rows, own.counts, label=leaf.label) for leaf, own in pairs]
    return with_leaves(tree, leaves)


def pooled_tally(tallies: Sequence[Tally]) -> Tally:
    """One tally for the rows of several."""
    filled = [tally for tally in tallies if tally.rows]
    if len(filled) < 2:
        return (filled or tallies)[0]
    rows = sum(tally.rows for tally in filled)
    counts = tuple(map(sum, zip(*(tally.counts for tally in filled), strict=False)))
    parts = [(n, m, v) for n, _, m, v in filled if m is not None and v is not None]
    if len(parts) < len(filled):
        return Tally(rows, counts)
    mean = sum(n * m for n, m, _ in parts) / rows
    return Tally(rows, counts, mean, sum(n * (v + (m - mean) ** 2) for n, m, v in parts) / rows)
