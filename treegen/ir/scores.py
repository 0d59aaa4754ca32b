"""TRANSITIONAL: use ir/rules.py and ir/formulas.py. From the leaves to a prediction."""

import math
from collections.abc import Callable, Iterable, Sequence

from treegen.ir.features import Label
from treegen.ir.trees import Ensemble, Leaf


def _exp(x: float) -> float:
    try:
        return math.exp(x)
    except OverflowError:
        return math.inf


_LINKS: dict[str, Callable[[float], float]] = {
    "identity": lambda x: x,
    "sigmoid": lambda x: 1 / (1 + _exp(-x)),
    "exp": _exp,
    "softplus": lambda x: max(x, 0.0) + math.log1p(math.exp(-abs(x))),
    "signed_square": lambda x: x * abs(x),
    "step": lambda x: float(x > 0),
}


def scores_of(model: Ensemble, leaves: Iterable[Leaf]) -> list[float]:
    """The scores of a row that reaches these leaves, one per tree."""
    totals = list(model.base)
    for tree, leaf in zip(model.trees, leaves, strict=True):
        for output, value in enumerate(leaf.value, tree.output):
            totals[output] += value
    return [total / model.divisor for total in totals]


def class_index(model: Ensemble, scores: Sequence[float]) -> int:
    if len(scores) == len(model.classes):
        return scores.index(max(scores))
    return int(scores[0] >= model.cutoff if model.tie == "second" else scores[0] > model.cutoff)


def prediction(model: Ensemble, scores: Sequence[float]) -> Label:
    if model.classes:
        return model.classes[class_index(model, scores)]
    return _LINKS[model.link](scores[0])


def probabilities(model: Ensemble, scores: Sequence[float]) -> list[float]:
    if model.link == "softmax":
        top = max(scores)
        weights = [math.exp(score - top) for score in scores]
        total = sum(weights)
        return [weight / total for weight in weights]
    linked = [_LINKS[model.link](score) for score in scores]
    return linked if len(linked) == len(model.classes) else [1 - linked[0], linked[0]]
