"""The few rules of a tree or list that matter most, with which the report opens."""

from typing import NamedTuple

import numpy as np

from treegen.analysis.counts import Groups
from treegen.ir.formulas import Floats

MOST_SEGMENTS = 6


class Segment(NamedTuple):
    place: int  # of its rule, from 0
    label: int | None  # the class whose rate it shows; None for a number
    rows: float
    share: float  # of all the rows
    value: float | None  # that rate, or the mean; None if it has no rows
    overall: float  # the same figure for all the rows


def segments_of(shown: Groups, chosen_on: Groups, positive: int | None) -> list[Segment]:
    """The rules that stand out most in `chosen_on`, with their figures from `shown`.

    Choosing on the training rows keeps luck from flattering the held-out figures.
    """
    total, segments = float(shown.answered.sum()), []
    for place, label in _chosen(chosen_on, positive):
        sums, rows = _sums(shown, label), float(shown.answered[place])
        value = float(sums[place]) / rows if rows else None
        segments.append(Segment(place, label, rows, rows / total, value, float(sums.sum()) / total))
    return segments


def _chosen(groups: Groups, positive: int | None) -> list[tuple[int, int | None]]:
    """Each rule's place, and the class that it is shown for."""
    if groups.by_label.shape[1] and positive is None:
        return _best_of_each_class(groups)
    sums = _sums(groups, positive)
    # How much more of the class, or of the number, a rule holds than its size accounts for.
    excess = sums - groups.answered * (sums.sum() / groups.answered.sum())
    weight = np.abs(excess) if positive is None else excess
    places = np.argsort(-weight, kind="stable")[:MOST_SEGMENTS].tolist()
    kept = [place for place in places if weight[place] > 1e-9 * np.abs(sums).sum()]
    kept.sort(key=lambda place: -sums[place] / groups.answered[place])
    return [(place, positive) for place in kept]


def _best_of_each_class(groups: Groups) -> list[tuple[int, int | None]]:
    """For each class, the rule that gets most of its rows right; the largest come first."""
    correct = groups.by_label[np.arange(len(groups.rows)), groups.predicted]
    best: dict[int, int] = {}
    for place in np.argsort(-correct, kind="stable").tolist():
        if correct[place]:
            best.setdefault(int(groups.predicted[place]), place)
    return [(best[label], label) for label in list(best)[:MOST_SEGMENTS]]


def _sums(groups: Groups, label: int | None) -> Floats:
    return groups.means * groups.answered if label is None else groups.by_label[:, label]
