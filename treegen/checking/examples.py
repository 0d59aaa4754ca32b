"""One row for each rule of a tree or list, with values as round as the rules allow."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from decimal import Decimal

import numpy as np

from treegen.checking.expected import expected_answers
from treegen.checking.probes import probe_rows
from treegen.checking.runners import Columns
from treegen.ir.features import DAY, UNSEEN, Feature
from treegen.ir.inputs import missing_numbers
from treegen.ir.trees import Ensemble, thresholds_of

_NUMBER_STEPS = [Decimal(10) ** -places for places in range(16)]
_SECOND_STEPS = [Decimal(seconds) for seconds in (DAY, 3_600, 60, 1)]


def example_rows(model: Ensemble) -> tuple[Columns, int]:
    """Encoded columns and their size, in the order of the rules that can fire."""
    probes, thresholds = probe_rows(model), thresholds_of(model)
    fired = expected_answers(model, probes.columns, probes.size).rule_ids[:, 0]
    unusual = np.zeros(probes.size)  # missing and unseen values make poor examples
    for position, column in probes.columns.items():
        unusual += np.isnan(column) if model.features[position].ordered else ~(column > UNSEEN)
    candidates = (np.flatnonzero(fired == rule) for rule in model.rule_ids[0].values())
    chosen = [rows[unusual[rows].argmin()] for rows in candidates if len(rows)]
    columns = {position: column[chosen] for position, column in probes.columns.items()}
    for position, column in columns.items():
        feature, cuts = model.features[position], sorted(thresholds[position])
        if cuts:
            column[:] = [_roundest(feature, x, cuts) if x == x else x for x in column.tolist()]
    return columns, len(chosen)


def _roundest(feature: Feature, x: float, cuts: Sequence[float]) -> float:
    """A round value between the same two thresholds as `x`."""
    place, markers = bisect_left(cuts, x), missing_numbers(feature)
    for step in _SECOND_STEPS if feature.in_seconds else _NUMBER_STEPS:
        below = math.floor(Decimal(repr(x)) / step) * step
        for value in float(below), float(below + step):
            is_valid = value not in markers and (feature.kind != "time" or 0 < value < DAY)
            if is_valid and bisect_left(cuts, value) == place:
                return value
    return x
