"""The arithmetic of an output stage, as straight-line code over a few operations.

This is the only place that knows what a sigmoid or a softmax is. A target prints the assignments
with its own spelling of each operation, and `evaluate` runs them in NumPy.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from treegen.ir.output import (
    Affine,
    Average,
    Complement,
    Curve,
    Divide,
    Interpolate,
    Link,
    OutputStage,
    Select,
    Step,
)

Floats: TypeAlias = NDArray[np.float64]
Operator: TypeAlias = Literal[
    "+", "-", "*", "/", "negate", "abs", "exp", "log1p", "max", "if_above"
]


class Call(NamedTuple):
    """An operation. "+" and "max" take two or more arguments, and "+" adds from the left.

    "if_above" is its third argument if the first is above the second, and else its fourth.
    """

    operator: Operator
    arguments: tuple["Expression", ...]


class OnCurve(NamedTuple):
    """Between points i and i + 1: `(ys[i+1] - ys[i]) / (xs[i+1] - xs[i]) * (x - xs[i]) + ys[i]`."""

    curve: Curve
    variable: str


Expression: TypeAlias = str | float | Call | OnCurve  # text is the name of a variable


class Formula(NamedTuple):
    """Assignments, each to a new variable and using only earlier ones, and then the results."""

    assignments: dict[str, Expression]
    results: tuple[str, ...]


class Formulas(NamedTuple):
    scores: tuple[str, ...]  # the variables that hold the trees' totals
    decision: Formula  # gives the decision values
    probabilities: Formula  # goes on from `decision`; with no classes it adds nothing

    @property
    def from_scores(self) -> Formula:
        """Both formulas as one, from the scores to the probabilities."""
        assignments = self.decision.assignments | self.probabilities.assignments
        return Formula(assignments, self.probabilities.results)


def formulas_of(stage: OutputStage, scores: int) -> Formulas:
    """Variables are lower-case ASCII names: score, score_2, exp_score_1, probability_3."""
    writer = _Writer()
    names = ["score"] if scores == 1 else [f"score_{n + 1}" for n in range(scores)]
    decision = writer.formula(stage.steps, names)
    return Formulas(
        tuple(names), decision, writer.formula(stage.probability_steps, decision.results)
    )


def _call(operator: Operator, *arguments: Expression) -> Expression:
    if operator in ("+", "max") and len(arguments) == 1:
        return arguments[0]
    return Call(operator, arguments)


def _softplus(x: str) -> Expression:
    """log(1 + exp(x)), in the form that cannot overflow."""
    small = _call("exp", _call("negate", _call("abs", x)))
    return _call("+", _call("max", x, 0.0), _call("log1p", small))


def _logit(p: str) -> Expression:
    """log(p / (1 - p)), with p kept 2^-52 away from 0 and 1, as in scikit-learn."""

    def log_of_ratio(larger: Expression, smaller: Expression) -> Expression:
        excess = _call("max", _call("-", larger, smaller), 0.0)
        return _call("log1p", _call("/", excess, _call("max", smaller, 2.0**-52)))

    other = _call("-", 1.0, p)
    return _call("-", log_of_ratio(p, other), log_of_ratio(other, p))


# For each link of one value: what its result is called, and its formula.
_LINKS: dict[str, tuple[str, Callable[[str], Expression]]] = {
    "sigmoid": (
        "probability",
        lambda x: _call("/", 1.0, _call("+", 1.0, _call("exp", _call("negate", x)))),
    ),
    "logit": ("log_odds", _logit),
    "exp": ("exp_score", lambda x: _call("exp", x)),
    "expm1": ("expm1_score", lambda x: _call("-", _call("exp", x), 1.0)),
    "softplus": ("softplus", _softplus),
    "square": ("square", lambda x: _call("*", x, x)),
    "signed_square": ("signed_square", lambda x: _call("*", x, _call("abs", x))),
    "step": ("probability", lambda x: _call("if_above", x, 0.0, 1.0, 0.0)),
}


class _Writer:
    def __init__(self) -> None:
        self._assignments: dict[str, Expression] = {}
        self._uses: dict[str, int] = {}  # of each stem of a name

    def formula(self, steps: Sequence[Step], values: Sequence[str]) -> Formula:
        self._assignments = {}
        results = reduce(self._step, steps, list(values))
        return Formula(self._assignments, tuple(results))

    def _assign(self, stem: str, expressions: Sequence[Expression]) -> list[str]:
        names = []
        for expression in expressions:
            number = self._uses[stem] = self._uses.get(stem, 0) + 1
            names.append(stem if number == len(expressions) == 1 else f"{stem}_{number}")
            self._assignments[names[-1]] = expression
        return names

    def _step(self, values: list[str], step: Step) -> list[str]:
        match step:
            case Divide(by):
                return self._assign("mean", [_call("/", x, by) for x in values])
            case Link("softmax"):
                # With the highest score taken off, no exponential can overflow.
                [top] = self._assign("top_score", [_call("max", *values)])
                powers = [_call("exp", _call("-", x, top)) for x in values]
                weights = self._assign("weight", powers)
                [total] = self._assign("total_weight", [_call("+", *weights)])
                return self._assign("probability", [_call("/", x, total) for x in weights])
            case Link("normalize"):
                # Where all are zero the classes share equally, as in scikit-learn.
                [total] = self._assign("total_weight", [_call("+", *values)])
                even = 1 / len(values)
                shares = [_call("if_above", total, 0.0, _call("/", x, total), even) for x in values]
                return self._assign("probability", shares)
            case Link(name):
                stem, function = _LINKS[name]
                return self._assign(stem, [function(x) for x in values])
            case Affine(scales, offsets):
                lines = zip(values, scales, offsets, strict=True)
                return self._assign("scaled", [_line(*line) for line in lines])
            case Interpolate(curves):
                pairs = zip(curves, values, strict=True)
                return self._assign("calibrated", [OnCurve(*pair) for pair in pairs])
            case Select(positions):
                return [values[position] for position in positions]
            case Complement():
                [second] = values
                return [*self._assign("complement", [_call("-", 1.0, second)]), second]
            case Average(members, member_weights):
                results = [reduce(self._step, member, values) for member in members]
                means = [_mean(column, member_weights) for column in zip(*results, strict=True)]
                return self._assign("average", means)


def _line(x: str, scale: float, offset: float) -> Expression:
    scaled = x if scale == 1 else _call("*", x, scale)
    return _call("+" if offset > 0 else "-", scaled, abs(offset)) if offset else scaled


def _mean(values: Sequence[str], weights: Sequence[float]) -> Expression:
    terms = [_line(x, weight, 0.0) for x, weight in zip(values, weights, strict=True)]
    return _call("/", _call("+", *terms), float(np.sum(weights)))


_OPERATIONS: dict[Operator, Callable[..., Any]] = {
    "+": lambda *terms: reduce(np.add, terms),
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "negate": np.negative,
    "abs": np.abs,
    "exp": np.exp,
    "log1p": np.log1p,
    "max": lambda *terms: reduce(np.maximum, terms),
    "if_above": lambda x, limit, above, otherwise: np.where(x > limit, above, otherwise),
}


def evaluate(formulas: Formulas, scores: Floats, *, probabilities: bool = False) -> Floats:
    """The decision values, or the probabilities, of each row of `scores` (rows x scores)."""
    formula = formulas.from_scores if probabilities else formulas.decision
    if formula.results == formulas.scores:
        return scores
    variables: dict[str, Any] = dict(zip(formulas.scores, scores.T, strict=True))

    def value(expression: Expression) -> Any:
        if isinstance(expression, Call):
            return _OPERATIONS[expression.operator](*map(value, expression.arguments))
        if isinstance(expression, OnCurve):
            return np.interp(variables[expression.variable], *expression.curve)
        return variables[expression] if isinstance(expression, str) else expression

    with np.errstate(all="ignore"):  # exp may overflow to infinity, which is the right limit
        for name, expression in formula.assignments.items():
            variables[name] = value(expression)
    return np.column_stack([variables[name] for name in formula.results])


def winners(stage: OutputStage, values: Floats) -> NDArray[np.intp]:
    """The position of the class that each row of decision values predicts."""
    threshold = stage.threshold
    if threshold is None:
        return np.asarray(values.argmax(axis=1))
    if values.shape[1] == 1:
        own, others = values[:, 0], np.asarray(1 - threshold.positive)
    else:
        own = values[:, threshold.positive]
        others = np.delete(values, threshold.positive, axis=1).argmax(axis=1)
        others += others >= threshold.positive
    wins = own >= threshold.cutoff if threshold.inclusive else own > threshold.cutoff
    return np.where(wins, threshold.positive, others)
