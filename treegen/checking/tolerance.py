"""How far a source that adds in float32, as XGBoost does, may be from the exact answer."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from treegen.checking.comparing import FLOAT32_TOLERANCE, Tolerance
from treegen.checking.expected import expected_scores
from treegen.checking.runners import Rows
from treegen.ir.formulas import Floats, evaluate, formulas_of
from treegen.ir.output import Affine, Average, Curve, Interpolate, Link, OutputStage, Step
from treegen.ir.trees import Ensemble

_Steps = tuple[Step, ...]


def float32_tolerance(model: Ensemble, rows: Rows) -> tuple[Tolerance, float]:
    """The tolerance and its floor, as `compare` takes them."""
    steps = model.output.all_steps
    factor = max(1.0, _error_factor(steps))
    if model.classes:
        return FLOAT32_TOLERANCE * factor + _curve_tolerance(model, steps, rows), 1.0
    if any(isinstance(step, Link) for step in steps):
        return FLOAT32_TOLERANCE, factor
    # A sum's rounding error grows with its largest term, even if the terms cancel.
    leaves = (leaf for tree in model.trees for leaf in tree.leaf_nodes)
    terms = (*model.base, *(value for leaf in leaves for value in leaf.value))
    return FLOAT32_TOLERANCE, factor * max(1.0, *map(abs, terms))


def _error_factor(steps: Sequence[Step]) -> float:
    """The most that scaling can multiply an error by."""
    factor = 1.0
    for step in steps:
        match step:
            case Affine(scales, _):
                factor *= max(map(abs, scales))
            case Link("logit"):
                factor *= 100  # float32 holds a probability near 1, and so its log odds, roughly
            case Average(members, weights):
                factor *= float(np.average(list(map(_error_factor, members)), weights=weights))
    return float(factor)


def _curve_tolerance(model: Ensemble, steps: _Steps, rows: Rows) -> Tolerance:
    """How far each row's probabilities move if the input of each isotonic curve is a little off.

    A curve is level but for a few very steep rises, so no one bound suits every row.
    """
    earlier, later = (list(_shifted(steps, way * FLOAT32_TOLERANCE)) for way in (-1, 1))
    if not earlier:
        return 0.0
    scores = expected_scores(model, rows.encoded, rows.size)

    def probabilities(steps: _Steps) -> Floats:
        return evaluate(formulas_of(OutputStage(steps), len(model.base)), scores)

    exact, tolerance = probabilities(steps), np.zeros((rows.size, 1))
    for pair in zip(earlier, later, strict=True):
        moves = np.hstack([np.abs(probabilities(shifted) - exact) for shifted in pair])
        tolerance += moves.max(axis=1, keepdims=True)
    return tolerance


def _shifted(steps: _Steps, by: float) -> Iterator[_Steps]:
    """For each curve, the steps with that one moved sideways."""
    for i, step in enumerate(steps):
        variants: list[Step] = []
        if isinstance(step, Interpolate):
            for j, (xs, ys) in enumerate(step.curves):
                moved = Curve(tuple(x + by for x in xs), ys)
                variants.append(Interpolate((*step.curves[:j], moved, *step.curves[j + 1 :])))
        elif isinstance(step, Average):
            for j, member in enumerate(step.members):
                variants += (
                    replace(step, members=(*step.members[:j], moved, *step.members[j + 1 :]))
                    for moved in _shifted(member, by)
                )
        yield from ((*steps[:i], variant, *steps[i + 1 :]) for variant in variants)
