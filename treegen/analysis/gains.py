"""How well the probabilities rank the rows of one class: the cumulative gains curve, and AUC."""

from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from treegen.analysis.counts import Counts
from treegen.ir.features import Label
from treegen.ir.formulas import Floats
from treegen.ir.trees import Ensemble


@dataclass(frozen=True)
class Gain:
    """What it gives to take the highest-ranked rows."""

    top: float  # the share of the rows that is taken
    rows: float
    rate: float  # the share of them in the class
    lift: float  # that rate over the base rate
    found: float  # the share of the class that is among them


class GainsCurve(NamedTuple):
    """Running totals from the highest probability down, starting at zero."""

    rows: Floats
    hits: Floats


@dataclass(frozen=True)
class Gains:
    positive: Label
    base_rate: float
    auc: float  # the area under the ROC curve, for this class against the rest
    curve: GainsCurve

    @property
    def table(self) -> tuple[Gain, ...]:
        """For the top tenth, the top two tenths, and so on."""
        return tuple(self.at(tenths / 10) for tenths in range(1, 11))

    def at(self, top: float) -> Gain:
        """A cut among rows of equal probability takes them at random, and this is the mean."""
        rows = top * float(self.curve.rows[-1])
        hits = float(np.interp(rows, *self.curve))
        found = hits / float(self.curve.hits[-1])
        return Gain(top, rows, hits / rows, found / top, found)

    def to_dict(self) -> dict[str, Any]:
        table = [asdict(gain) for gain in self.table]
        return {"positive": self.positive, "base_rate": self.base_rate, "auc": self.auc} | {
            "table": table
        }


def gains_of(counts: Counts, positive: int) -> Gains | None:
    """None without probabilities, or unless some answers are of the class and some are not."""
    groups = counts.groups
    total, of_class = groups.answered.sum(), groups.by_label[:, positive]
    if groups.probabilities is None or not 0 < of_class.sum() < total:
        return None
    filled = groups.answered > 0
    _, ranks = np.unique(-groups.probabilities[filled, positive], return_inverse=True)
    rows, hits = (
        np.append(0.0, np.bincount(ranks, each[filled]).cumsum())
        for each in (groups.answered, of_class)
    )
    misses = rows - hits
    area = np.diff(misses) @ (hits[:-1] + hits[1:]) / 2
    auc = float(area / (hits[-1] * misses[-1]))
    return Gains(counts.labels[positive], float(hits[-1] / total), auc, GainsCurve(rows, hits))


def default_positive(model: Ensemble) -> int | None:
    """The class that the model names or else, of two, the one that was rarer in training.

    It is the second of two if they were equally common, or if the model does not know.
    """
    if model.provenance.positive is not None or len(model.classes) != 2:
        return model.provenance.positive
    known = [leaf.counts for leaf in model.trees[0].leaf_nodes if leaf.counts]
    return 0 if sum(first - second for first, second in known) < 0 else 1
