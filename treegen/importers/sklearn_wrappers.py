"""What scikit-learn does after the trees: calibration, thresholds and target transforms."""

from math import log
from typing import Any

import numpy as np

from treegen.importers.columns import Columns
from treegen.importers.fitted import class_of, title
from treegen.importers.labels import plain
from treegen.importers.objects import members_of, parts_of, read_part
from treegen.importers.source_model import SourceModel, averaged
from treegen.importers.steps import flattened
from treegen.importers.views import Unsupported
from treegen.ir.output import (
    Affine,
    Complement,
    Curve,
    Interpolate,
    Link,
    OutputStage,
    Select,
    Step,
    Threshold,
)

_INVERSE_FUNCTIONS: dict[Any, tuple[Step, ...]] = {
    None: (),
    np.exp: (Link("exp"),),
    np.expm1: (Link("expm1"),),
    np.exp2: (Affine((log(2),), (0.0,)), Link("exp")),
    np.square: (Link("square"),),
}


def read_calibrated(model: Any, columns: Columns) -> SourceModel:
    if model.method not in ("sigmoid", "isotonic"):
        raise Unsupported(
            f"{title(model)} is not supported with method={model.method!r}; "
            "use 'sigmoid' or 'isotonic'"
        )
    classes = tuple(map(plain, model.classes_))
    members, steps = [], []
    for fold in model.calibrated_classifiers_:
        members.append(read_part(fold.estimator, columns))
        if len(members[-1].header.classes) != len(classes):
            raise Unsupported(
                f"a fold of this {title(model)} lacks a class; fit it with stratified folds"
            )
        steps.append(_response(fold, members[-1]) + _calibration(fold, members[-1]))
    mean = averaged(members, steps)
    return _wrapped(model, mean, mean.header.output, classes=classes)


def _response(fold: Any, member: SourceModel) -> tuple[Step, ...]:
    """What is calibrated: one value for each class, or only one for two classes.

    Before scikit-learn 1.10 that is the margin, if there is one, and else the probabilities.
    From 1.10 it is always the probabilities, which the sigmoid method takes as log odds.
    """
    from sklearn import calibration

    is_recent = hasattr(calibration, "_get_calibration_logits")
    if not is_recent and hasattr(fold.estimator, "decision_function"):
        if member.margin is None:
            raise Unsupported(f"{title(fold.estimator)} cannot be calibrated; use a classifier")
        return member.margin
    steps = member.all_steps
    if len(fold.classes) == 2:
        steps = steps[:-1] if steps[-1:] == (Complement(),) else (*steps, Select((1,)))
    if not is_recent or fold.method == "isotonic":
        return steps
    if _answers_in_float32(fold.estimator):
        ends = (2.0**-23, 1 - 2.0**-23)  # it clips probabilities to these
        steps += (Interpolate((Curve(ends, ends),) * len(fold.calibrators)),)
    return (*steps, Link("logit"))


def _answers_in_float32(estimator: Any) -> bool:
    """XGBoost does, and so do the wrappers that hand its probabilities on without widening them."""
    return all(
        class_of(model)[0] == "xgboost"
        or "Threshold" in type(model).__name__
        or (type(model).__name__ == "VotingClassifier" and model.weights is None)
        for _, model in parts_of(estimator)
    )


def _calibration(fold: Any, member: SourceModel) -> tuple[Step, ...]:
    last = Complement() if len(fold.classes) == 2 else Link("normalize")
    if fold.method == "isotonic":
        return Interpolate(tuple(_curve(c, member.rounding) for c in fold.calibrators)), last
    # Platt scaling
    scales = tuple(-float(calibrator.a_) for calibrator in fold.calibrators)
    offsets = tuple(-float(calibrator.b_) for calibrator in fold.calibrators)
    return Affine(scales, offsets), Link("sigmoid"), last


def _curve(isotonic: Any, rounding: float) -> Curve:
    """The fitted curve, with each level part widened by the library's rounding error.

    The corners are scores of real rows, as the library rounded them. Our score for such a row can
    lie just outside, on a steep rise, where it would lose a tie with a threshold or another class.
    """
    xs, ys = isotonic.X_thresholds_.astype(float), isotonic.y_thresholds_.astype(float)
    if rounding and len(xs) > 1:
        room = np.minimum(np.diff(xs) / 4, rounding)
        lows, highs = xs - np.append(0, room), xs + np.append(room, 0)
        xs, first = np.unique(np.column_stack((lows, highs)), return_index=True)
        ys = np.repeat(ys, 2)[first]
        is_corner = np.r_[True, (ys[1:-1] != ys[:-2]) | (ys[1:-1] != ys[2:]), True]
        xs, ys = xs[is_corner], ys[is_corner]
    return Curve(tuple(xs.tolist()), tuple(ys.tolist()))


def read_fixed_threshold(model: Any, columns: Columns) -> SourceModel:
    return _thresholded(model, columns, model.threshold, model.pos_label)


def read_tuned(model: Any, columns: Columns) -> SourceModel:
    return _thresholded(model, columns, model.best_threshold_, model._curve_scorer._get_pos_label())


def _thresholded(model: Any, columns: Columns, cutoff: Any, positive_label: Any) -> SourceModel:
    [estimator] = members_of(model)
    inner = read_part(estimator, columns)
    classes, stage = inner.header.classes, inner.header.output
    on_margin = model.response_method == "decision_function"
    if len(classes) != 2 or (on_margin and inner.margin != stage.steps):
        raise Unsupported(
            f"{title(model)} is not supported over this {title(estimator)}; "
            "it needs two classes and response_method='predict_proba'"
        )
    positive = 1 if positive_label is None else list(model.classes_).index(positive_label)
    if isinstance(cutoff, str):  # "auto"
        cutoff = 0.0 if on_margin else 0.5
    threshold = Threshold(float(cutoff), inclusive=True, positive=positive)
    if on_margin:
        flip = () if positive else (Affine((-1.0,), (0.0,)),)
        stage = OutputStage(stage.steps + flip, threshold, flip + stage.probability_steps)
    elif positive and inner.all_steps[-1:] == (Complement(),):
        stage = OutputStage(inner.all_steps[:-1], threshold, (Complement(),))
    else:
        stage = OutputStage(inner.all_steps, threshold)
    return _wrapped(model, inner, stage)


def read_transformed(model: Any, columns: Columns) -> SourceModel:
    inverse = [step for part in flattened([model.transformer_])[::-1] for step in _inverse(part)]
    inner = read_part(model.regressor_, columns)
    if inner.header.classes:
        raise Unsupported(f"{title(model)} is not supported over a classifier; use a regressor")
    return _wrapped(model, inner, OutputStage((*inner.all_steps, *inverse)))


def _inverse(step: Any) -> tuple[Step, ...]:
    """What the `inverse_transform` of a target's transformer does."""
    library, name = class_of(step)
    match name if library == "sklearn" else None:
        case "FunctionTransformer":
            if step.inverse_func in _INVERSE_FUNCTIONS and not step.inv_kw_args:
                return _INVERSE_FUNCTIONS[step.inverse_func]
            name = f"inverse_func={getattr(step.inverse_func, '__name__', step.inverse_func)}"
        case "StandardScaler":
            return _rescaled(step.scale_, step.mean_ if step.with_mean else None)
        case "RobustScaler":
            return _rescaled(step.scale_, step.center_)
        case "MaxAbsScaler":
            return _rescaled(step.scale_, None)
        case "MinMaxScaler":
            return _rescaled(None, -step.min_) + _rescaled(1 / step.scale_.astype(float), None)
        case _:
            name = title(step)
    raise Unsupported(
        f"scikit-learn TransformedTargetRegressor is not supported with {name}; use a scaler, "
        "or np.exp, np.expm1, np.exp2 or np.square itself as inverse_func"
    )


def _rescaled(scale: Any, offset: Any) -> tuple[Step, ...]:
    scale, offset = 1 if scale is None else scale.item(), 0 if offset is None else offset.item()
    return () if (scale, offset) == (1, 0) else (Affine((float(scale),), (float(offset),)),)


def _wrapped(model: Any, inner: SourceModel, stage: OutputStage, **header: Any) -> SourceModel:
    source = f"{inner.header.source} in {type(model).__name__}"
    return inner.with_output(stage, source=source, **header)
