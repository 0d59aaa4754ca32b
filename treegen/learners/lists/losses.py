"""What a list is learned for. A rule's prediction is held as its loss for a row of each class."""

from typing import Protocol

import numpy as np

from treegen.learners.arrays import Floats

_NATS = 0.25  # the loss for one nat, so that the same penalties suit errors and log loss
_LEAST_RATE = 1e-4  # a rate of zero would have an infinite loss


class Loss(Protocol):
    classes: int

    def fitted(self, counts: Floats) -> Floats:
        """The best prediction for rows with these weights by class."""

    def better_for(self, label: int, loss: float, random: np.random.Generator) -> Floats:
        """A prediction for a new rule, better for a row of class `label` that now has `loss`."""

    def worth_of_doubling(self, unaided: float) -> float:
        """How much less held-out loss per row a list must have to be twice as long.

        `unaided` is the loss per row with no rules.
        """


class Errors:
    """A wrong label costs 1."""

    def __init__(self, classes: int) -> None:
        self.classes = classes

    def fitted(self, counts: Floats) -> Floats:
        return self._predicting(int(counts.argmax()))

    def better_for(self, label: int, loss: float, random: np.random.Generator) -> Floats:
        return self._predicting(label)

    def worth_of_doubling(self, unaided: float) -> float:
        return min(0.003, 0.03 * unaided)  # 0.3 points of accuracy, or less if a class is rare

    def _predicting(self, label: int) -> Floats:
        losses = np.ones(self.classes)
        losses[label] = 0
        return losses


class LogLoss:
    """The log loss of the rate of class 1, which rewards any difference in that rate."""

    classes = 2

    def fitted(self, counts: Floats) -> Floats:
        return self._predicting(counts[1] / counts.sum() if counts.any() else 0.5)

    def better_for(self, label: int, loss: float, random: np.random.Generator) -> Floats:
        distance = -np.expm1(-loss / _NATS) * random.uniform(0.4, 0.95)
        return self._predicting(1 - distance if label else distance)

    def worth_of_doubling(self, unaided: float) -> float:
        return 0.002 * unaided

    def _predicting(self, rate: float) -> Floats:
        rate = min(max(rate, _LEAST_RATE), 1 - _LEAST_RATE)
        return -_NATS * np.log([1 - rate, rate])
