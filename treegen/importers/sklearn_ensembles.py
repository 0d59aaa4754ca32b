"""scikit-learn's ensembles of other estimators: AdaBoost, bagging, voting, isolation forests."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import inf, log, nextafter
from typing import Any

import numpy as np

from treegen.importers.columns import Columns
from treegen.importers.cuts import last_at_most
from treegen.importers.fitted import class_of, input_names, title
from treegen.importers.labels import plain
from treegen.importers.objects import read_part, unwrap
from treegen.importers.source_model import LAST_BITS, SourceModel, averaged, joined
from treegen.importers.views import TO_FLOAT32, Stage, Unsupported, Values
from treegen.ir.output import (
    Affine,
    Complement,
    Divide,
    Link,
    OutputStage,
    Select,
    Step,
    Threshold,
)

_SINGLE_TREES = (("sklearn", "DecisionTreeClassifier"), ("sklearn", "ExtraTreeClassifier"))


def read_voting(model: Any, columns: Columns) -> SourceModel:
    if getattr(model, "voting", "soft") != "soft":
        raise Unsupported(f"{title(model)} is not supported with hard votes; use voting='soft'")
    if names := input_names(model):  # its members may spell them otherwise
        columns.matrix(len(names), names)
    members = [read_part(estimator, columns) for estimator in model.estimators_]
    weights = None if model.weights is None else list(model._weights_not_none)
    return _named(model, _mean(model, members, weights))


def read_bagging(model: Any, columns: Columns) -> SourceModel:
    members = list(_members(model, columns, model.estimators_features_))
    if hasattr(model, "classes_"):
        members = [_with_all_classes(member, len(model.classes_)) for member in members]
    if any(member.all_steps or any(member.header.base) for member in members):
        mean = _mean(model, members)
    else:  # plain trees add to the same scores, as in a forest
        mean = _summed(members, OutputStage((Divide(float(len(members))),)))
    margins = [member.margin for member in members if member.margin is not None]
    if len(margins) == len(members):
        mean = replace(mean, margin=averaged(members, margins).all_steps)
    return _named(model, mean)


def read_adaboost(model: Any, columns: Columns) -> SourceModel:
    """SAMME, and the SAMME.R that was the default before scikit-learn 1.6 (Zhu et al., 2009)."""
    classes = len(model.classes_)
    if classes < 2 or any(class_of(unwrap(m)[1]) not in _SINGLE_TREES for m in model.estimators_):
        raise Unsupported(
            f"{title(model)} is not supported over {title(model.estimators_[0])} with {classes} "
            "classes; it needs single decision trees and two classes or more"
        )
    members = []
    for member, weight in zip(_members(model, columns), model.estimator_weights_, strict=False):
        shares = _with_all_classes(member, classes).forests[0].value
        if getattr(model, "algorithm", "") == "SAMME.R":
            logs = np.log(shares.clip(np.finfo(float).eps))
            votes = (classes - 1) * (logs - (1 / classes) * logs.sum(axis=1, keepdims=True))
        else:
            chosen = shares.argmax(axis=1)[:, None] == np.arange(classes)
            votes = np.where(chosen, weight, -1 / (classes - 1) * weight)
        members.append(_with_values(member, np.diff(votes) if classes == 2 else votes))
    margin = (Divide(float(model.estimator_weights_.sum())),)
    if classes == 2:
        stage = OutputStage(margin, Threshold(0.0), (Link("sigmoid"), Complement()))
    else:
        stage = OutputStage(margin, None, (Divide(classes - 1.0), Link("softmax")))
    return _named(model, replace(_summed(members, stage), margin=margin, rounding=LAST_BITS))


def read_isolation_forest(model: Any, columns: Columns) -> SourceModel:
    """The classes are -1 and 1. The first one's probability is the anomaly score.

    That is 2^(-mean path length / its expected value), after Liu, Ting and Zhou (2008).
    """
    from sklearn.ensemble._iforest import _average_path_length

    expected = len(model.estimators_) * float(_average_path_length([model._max_samples])[0])
    if not expected:
        raise Unsupported(f"this {title(model)} has one row per tree; raise max_samples")
    subsets = model.estimators_features_ if model._max_features < model.n_features_in_ else None
    lengths = zip(model._decision_path_lengths, model._average_path_length_per_tree, strict=True)
    members = [
        _with_values(member, (depths + rest - 1.0)[:, None])
        for member, (depths, rest) in zip(_members(model, columns, subsets), lengths, strict=True)
    ]
    # The offset can be a training row's own score. So the label is decided on the sum of path
    # lengths, at the last sum whose `decision_function` is negative.
    decision = Stage(lambda total: -(2 ** -(total / expected)) - model.offset_)
    start, end, limit = np.array([[-expected], [inf], [nextafter(0, -inf)]])
    cutoff = float(last_at_most([decision], start, end, limit)[0])
    score: tuple[Step, ...] = (Affine((-log(2) / expected,), (0.0,)), Link("exp"))
    stage = OutputStage((), Threshold(cutoff), (*score, Complement(), Select((1, 0))))
    return _summed(members, stage).with_output(stage, classes=(-1, 1), source=title(model))


def _members(
    model: Any, columns: Columns, subsets: Sequence[Values] | None = None
) -> Iterator[SourceModel]:
    """Its estimators, which are given an array of all the columns or of their own subsets."""
    matrix = columns.matrix(model.n_features_in_, input_names(model))
    if type(model).__name__ == "IsolationForest":
        matrix = matrix.of(view.then(TO_FLOAT32) for view in matrix.views)
    elif matrix.container == "frame":
        matrix = matrix.as_array()
    for number, estimator in enumerate(model.estimators_):
        with columns.branch():
            own = matrix.views if subsets is None else [matrix.views[i] for i in subsets[number]]
            columns.advance(matrix.of(own))
            member = read_part(estimator, columns)
        yield member


def _with_all_classes(member: SourceModel, classes: int) -> SourceModel:
    """A tree whose sample lacked some classes gives those no probability."""
    own = member.header.classes
    if len(own) == classes or member.all_steps or not all(type(code) is int for code in own):
        return member
    values = np.zeros((len(member.forests[0].left), classes))
    values[:, np.array(own)] = member.forests[0].value
    member = _with_values(member, values)
    return replace(member, header=replace(member.header, classes=tuple(range(classes))))


def _with_values(tree: SourceModel, values: Values) -> SourceModel:
    header = replace(tree.header, base=(0.0,) * values.shape[1])
    return replace(
        tree, header=header, forests=[replace(tree.forests[0], value=values, counts=None)]
    )


def _summed(members: Sequence[SourceModel], stage: OutputStage) -> SourceModel:
    return joined(members, [0] * len(members)).with_output(stage)


def _mean(
    model: Any, members: Sequence[SourceModel], weights: Sequence[float] | None = None
) -> SourceModel:
    if {len(member.header.classes) for member in members} != {len(getattr(model, "classes_", ()))}:
        raise Unsupported(
            f"a member of this {title(model)} lacks some of its classes; "
            "fit each member on rows of every class"
        )
    return averaged(members, [member.all_steps for member in members], weights)


def _named(model: Any, read: SourceModel) -> SourceModel:
    """Members know the classes only by position."""
    classes = tuple(map(plain, getattr(model, "classes_", ())))
    return read.with_output(read.header.output, classes=classes, source=title(model))
