"""How new rows differ from those that the model was counted on. It needs no answers."""

from dataclasses import asdict, dataclass
from math import sqrt
from typing import Any

import numpy as np

from treegen.analysis.counts import ColumnCount, Counts
from treegen.analysis.nodes import supports_of
from treegen.ir.features import Feature
from treegen.ir.trees import Ensemble
from treegen.tables.drift import lost_column_note

# Three standard errors, where two are usual, because every rule and column is tested.
_BEYOND_CHANCE = 3.0
_LEAST_RATIO = 1.25  # between a rule's two shares; a smaller shift may be real, but is minor
_LEAST_RISE = 0.05  # in a column's share of missing or unseen values


@dataclass(frozen=True)
class RuleDrift:
    id: int
    rows: int
    share: float
    training_share: float
    shifted: bool


@dataclass(frozen=True)
class ColumnDrift:
    """Each figure is a share of the rows."""

    name: str
    missing: float
    training_missing: float | None  # None if the model does not know
    unseen: float
    shifted: bool


@dataclass(frozen=True)
class Drift:
    rules: tuple[RuleDrift, ...]  # empty for an ensemble, and for a model with no row counts
    columns: tuple[ColumnDrift, ...]  # those that the model uses

    @property
    def shifted(self) -> bool:
        return any(rule.shifted for rule in self.rules) or any(c.shifted for c in self.columns)

    def to_dict(self) -> dict[str, Any]:
        return {
            "shifted": self.shifted,
            "rules": [asdict(rule) for rule in self.rules],
            "columns": [asdict(column) for column in self.columns],
        }


def drift_of(model: Ensemble, counts: Counts) -> Drift:
    supports = supports_of(model.trees[0])
    trained = 0.0 if supports is None else float(supports.sum())
    columns = tuple(
        _column_drift(model.features[position], count, counts.rows, trained)
        for position, count in sorted(counts.columns.items())
    )
    if supports is None or not trained or len(model.trees) > 1:
        return Drift((), columns)
    rules, size = [], counts.rows
    ids, now = model.rule_ids[0].values(), np.rint(counts.groups.rows).astype(int).tolist()
    for rule_id, rows, before in zip(ids, now, (supports / trained).tolist(), strict=True):
        share = rows / size
        is_large = max(share, before) >= _LEAST_RATIO * min(share, before)
        shifted = is_large and _differ(share, size, before, trained)
        rules.append(RuleDrift(rule_id, rows, share, before, shifted))
    return Drift(tuple(rules), columns)


def _column_drift(feature: Feature, count: ColumnCount, rows: int, trained: float) -> ColumnDrift:
    missing, unseen, before = count.missing / rows, count.unseen / rows, feature.missing_share
    is_lost = lost_column_note(feature, rows, round(count.missing), round(count.unseen))
    shifted = unseen >= _LEAST_RISE or bool(is_lost)
    if before is not None and missing - before >= _LEAST_RISE:
        shifted = shifted or _differ(missing, rows, before, trained or rows)
    return ColumnDrift(feature.name, float(missing), before, float(unseen), bool(shifted))


def _differ(first: float, first_rows: float, second: float, second_rows: float) -> bool:
    """The pooled two-proportion z-test, with Yates's continuity correction."""
    pooled = (first * first_rows + second * second_rows) / (first_rows + second_rows)
    step = 1 / first_rows + 1 / second_rows
    error = sqrt(max(pooled * (1 - pooled), 0) * step)
    return abs(first - second) - step / 2 > _BEYOND_CHANCE * error
