"""Choosing which rows get the positive label. Probabilities stay as they are."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treegen.analysis.counts import Counts, Groups
from treegen.ir.errors import TreegenError
from treegen.ir.formulas import Floats, winners
from treegen.ir.output import Affine, OutputStage, Threshold
from treegen.ir.rules import answers_of
from treegen.ir.trees import Ensemble
from treegen.prose.literals import percent
from treegen.rewrite.figures import with_leaves

# Engines round exp and log differently, by about 1e-16. A cut keeps this far from every given
# row's probability, so that they all agree on those rows.
_MARGIN = 1e-11


class Decision(NamedTuple):
    by: Literal["threshold", "top", "min_precision", "costs"]
    at: tuple[float, ...]  # that option's value; for costs, that of missing each class
    positive: int | None  # None only for costs


def decided(model: Ensemble, decision: Decision, counts: Counts | None) -> Ensemble:
    """The model must have probabilities. `top` and `min_precision` need `counts`."""
    by, at, positive = decision
    if len(model.trees) == 1:
        model = _relabelled(model, _rule_labels(model, decision, counts))
    elif by == "costs" and len(at) > 2:
        model = replace(model, output=_weighted(model.output, at))
    else:
        assert positive is not None
        threshold = Threshold(_cutoff(decision, positive, counts), True, positive)
        model = replace(model, output=OutputStage(model.output.all_steps, threshold))
    about = replace(model.provenance, positive=positive, decided_by=by, decided_at=at)
    return replace(model, provenance=about)


def labels_after(model: Ensemble, groups: Groups) -> NDArray[np.intp]:
    """The position of the class that a model from `decided` gives to each group."""
    if len(model.trees) == 1:
        return np.array([answer.class_index for answer in answers_of(model).values()])
    assert groups.probabilities is not None
    costs = 1.0 if model.output.threshold else np.array(model.provenance.decided_at)
    return winners(model.output, groups.probabilities * costs)


def _rule_labels(model: Ensemble, decision: Decision, counts: Counts | None) -> NDArray[np.intp]:
    (by, at, positive), answers = decision, answers_of(model).values()
    probabilities = np.array([answer.probabilities for answer in answers])
    if by == "costs":
        return np.asarray((probabilities * at).argmax(axis=1))
    assert positive is not None
    own = probabilities[:, positive]
    if by == "threshold":
        chosen = own >= at[0]
    else:
        assert counts is not None
        ranks = np.argsort(np.argsort(-own, kind="stable"))
        chosen = ranks < _ranks_taken(decision, positive, counts.groups, ranks)
    # Any other rule keeps its label, unless that was the positive one.
    others = np.where(np.arange(len(model.classes)) == positive, -np.inf, probabilities)
    before = np.array([answer.class_index for answer in answers])
    return np.where(chosen, positive, np.where(before == positive, others.argmax(axis=1), before))


def _relabelled(model: Ensemble, labels: NDArray[np.intp]) -> Ensemble:
    [tree] = model.trees
    plain = with_leaves(tree, [leaf._replace(label=None) for leaf in tree.leaf_nodes])
    usual = answers_of(replace(model, trees=(plain,))).values()
    leaves = [
        leaf if label == answer.class_index else leaf._replace(label=label)
        for leaf, answer, label in zip(plain.leaf_nodes, usual, labels.tolist(), strict=True)
    ]
    return replace(model, trees=(replace(with_leaves(tree, leaves), held_out=tree.held_out),))


def _ranks_taken(decision: Decision, positive: int, groups: Groups, ranks: NDArray[np.intp]) -> int:
    """How many ranks get the label, from rank 0 on. `ranks` has one for each group."""
    [wanted] = decision.at
    if decision.by == "top":
        rows = np.bincount(ranks, groups.rows).cumsum()
        shares = rows / rows[-1]
        taken = int(np.count_nonzero(shares <= wanted))
        if not rows[:taken].any():
            raise TreegenError(
                f"the highest-ranked rows that the model cannot tell apart are already "
                f"{percent(shares[taken], 1)} of all; raise `top=`, or use a model with finer rules"
            )
        return taken
    hits = np.bincount(ranks, groups.by_label[:, positive]).cumsum()
    rows = np.bincount(ranks, groups.answered).cumsum()
    precisions = hits / np.where(rows > 0, rows, 1)
    if not (precisions >= wanted).any():
        raise TreegenError(
            f"no choice of rows has a precision of {percent(wanted, 1)}; the most is "
            f"{percent(precisions.max(), 1)}, so lower `min_precision=`"
        )
    # The fewest rows that find the most of the class.
    return int(np.where(precisions >= wanted, hits, -1).argmax()) + 1


def _cutoff(decision: Decision, positive: int, counts: Counts | None) -> float:
    """For an ensemble: the least probability that gets the label."""
    own = np.empty(0)
    if counts and counts.groups.probabilities is not None:
        own = counts.groups.probabilities[:, positive]
    if decision.by == "threshold":
        return _clear_of(own, decision.at[0])
    if decision.by == "costs":
        return _clear_of(own, decision.at[1 - positive] / sum(decision.at))
    assert counts is not None
    order = np.argsort(-own, kind="stable")
    lows, highs = own[order], (own if counts.band_tops is None else counts.band_tops)[order]
    highs = np.maximum.accumulate(highs[::-1])[::-1]  # of a group and all those after it
    # Groups that are too close to cut between share a rank.
    rising = np.append(0, np.cumsum(lows[:-1] - highs[1:] > 4 * _MARGIN))
    ranks = np.empty_like(order)
    ranks[order] = rising
    first_left = int(
        np.searchsorted(rising, _ranks_taken(decision, positive, counts.groups, ranks))
    )
    if first_left == len(order):
        return _clear_of(own, 0.0)
    return _round_between(float(highs[first_left]), float(lows[first_left - 1]))


def _clear_of(probabilities: Floats, cutoff: float) -> float:
    """The cutoff, lowered by a trifle if some row lies right on it."""
    while (np.abs(probabilities - cutoff) < _MARGIN).any():
        cutoff -= 2 * _MARGIN
    return cutoff


def _round_between(low: float, high: float) -> float:
    """The number with fewest digits in the middle half of the gap."""
    middle, reach = (low + high) / 2, (high - low) / 4
    candidates = (round(middle, digits) for digits in range(17))
    return next(number for number in candidates if abs(number - middle) <= reach)


def _weighted(stage: OutputStage, costs: Sequence[float]) -> OutputStage:
    """The class with the highest probability times cost wins: the Bayes decision."""
    zeros = (0.0,) * len(costs)
    weigh, undo = Affine(tuple(costs), zeros), Affine(tuple(1 / cost for cost in costs), zeros)
    return OutputStage((*stage.all_steps, weigh), None, (undo,))
