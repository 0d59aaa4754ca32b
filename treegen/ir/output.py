"""The output stage: from the scores that the trees add up to a prediction and probabilities.

A stage is data: steps that each turn a list of numbers into another. ir/formulas.py holds their
arithmetic, once, for every target.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

LinkName: TypeAlias = Literal[
    "sigmoid",
    "logit",
    "exp",
    "expm1",
    "softplus",
    "square",
    "signed_square",
    "step",
    "softmax",
    "normalize",
]


@dataclass(frozen=True)
class Divide:
    """Each value divided by a number, as a forest averages its trees."""

    by: float


@dataclass(frozen=True)
class Link:
    """A function of each value. Softmax and normalize take all, and make them add up to 1."""

    name: LinkName


@dataclass(frozen=True)
class Affine:
    """`value * scale + offset`, with one scale and one offset for each value."""

    scales: tuple[float, ...]
    offsets: tuple[float, ...]


class Curve(NamedTuple):
    """Straight lines between points, and level beyond the ends: an isotonic calibration."""

    xs: tuple[float, ...]  # rising
    ys: tuple[float, ...]


@dataclass(frozen=True)
class Interpolate:
    """Each value through its own curve."""

    curves: tuple[Curve, ...]


@dataclass(frozen=True)
class Select:
    """The values at these positions."""

    positions: tuple[int, ...]


@dataclass(frozen=True)
class Complement:
    """The one value `p` becomes the two values `1 - p` and `p`."""


@dataclass(frozen=True)
class Average:
    """The weighted mean of several members, such as calibrated folds or voters.

    Each member is given all the values, so it usually starts by selecting its own.
    """

    members: tuple[tuple["Step", ...], ...]
    weights: tuple[float, ...]


Step: TypeAlias = Divide | Link | Affine | Interpolate | Select | Complement | Average


@dataclass(frozen=True)
class Threshold:
    """Class `positive` wins when its value, or the only value, is above `cutoff`.

    Otherwise the first highest of the other classes wins.
    """

    cutoff: float
    inclusive: bool = False  # whether `positive` also wins exactly at the cutoff
    positive: int = 1


@dataclass(frozen=True)
class OutputStage:
    """`steps` turn the scores into *decision values*, from which the prediction is made.

    With no classes, the one decision value is the prediction. With classes, `threshold` chooses
    one or else the first highest value wins, and `probability_steps` go on from the decision
    values to one probability per class. Deciding before a link keeps its rounding out of labels.
    """

    steps: tuple[Step, ...] = ()
    threshold: Threshold | None = None
    probability_steps: tuple[Step, ...] = ()

    @property
    def all_steps(self) -> tuple[Step, ...]:
        """From the scores to the probabilities, or to the predicted number."""
        return self.steps + self.probability_steps


class PlainOutput(NamedTuple):
    """The stage of an ordinary forest or boosted model: divide, decide, then apply one link."""

    divisor: int = 1
    link: LinkName | Literal["identity"] = "identity"
    cutoff: float = 0.0  # with one score for two classes, the second class wins above it
    tie: Literal["first", "second"] = "first"  # the class that wins exactly at the cutoff

    def stage(self, scores: int, classes: int) -> OutputStage:
        divide = () if self.divisor == 1 else (Divide(float(self.divisor)),)
        link = () if self.link == "identity" else (Link(self.link),)
        if not classes:
            return OutputStage((*divide, *link))
        if (scores, classes) != (1, 2):
            return OutputStage(divide, None, link)
        threshold = Threshold(self.cutoff, inclusive=self.tie == "second")
        return OutputStage(divide, threshold, (*link, Complement()))


def as_plain(stage: OutputStage, scores: int, classes: int) -> PlainOutput | None:
    """The same stage in the plain form, if it has one."""
    plain = PlainOutput()
    for step in stage.all_steps:
        if isinstance(step, Divide) and step.by >= 1:
            plain = plain._replace(divisor=int(step.by))
        elif isinstance(step, Link):
            plain = plain._replace(link=step.name)
    if threshold := stage.threshold:
        tie: Literal["first", "second"] = "second" if threshold.inclusive else "first"
        plain = plain._replace(cutoff=threshold.cutoff, tie=tie)
    return plain if plain.stage(scores, classes) == stage else None
