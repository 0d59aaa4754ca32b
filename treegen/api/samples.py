"""A user's table and its answers, encoded for scoring."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treegen.analysis.evaluation import Sample
from treegen.api.unread import Unread
from treegen.ir.cells import as_text
from treegen.ir.errors import TreegenError
from treegen.ir.features import UNSEEN, Feature, Label, Spelling
from treegen.ir.trees import Ensemble
from treegen.model import Rows
from treegen.tables.columns import Column, as_column, counted, distinct, listing, select
from treegen.tables.encoding import encode, encode_column
from treegen.tables.reading import read_rows


def sample_for(model: Ensemble, data: Rows | Unread, target: str | ArrayLike | None) -> Sample:
    """The rows that have an answer, as the model reads them. `target` is by default its own."""
    # The default name is also that of `predict`'s output, against which any model is perfect.
    if target is None and model.target == Ensemble.target:
        raise TreegenError(
            "the model does not say what it predicts; name the column with `target=`"
        )
    answers = model.target if target is None else target
    return sample_of(
        data, model.features, model.used_features, answers, model.classes, model.target_spelling
    )


def encoded_rows(
    model: Ensemble, data: Rows | Unread
) -> tuple[dict[int, NDArray[np.float64]], int]:
    """The columns that the model uses, and the number of rows. No answers are needed."""
    if isinstance(data, Unread):
        used = [model.features[position] for position in model.used_features]
        data = read_rows(data.path, used, **data.options)
    return encode(data, model.features, model.used_features)


def sample_of(
    data: Rows | Unread,
    features: Sequence[Feature],
    needed: Sequence[int],
    target: str | ArrayLike,
    classes: tuple[Label, ...],
    spelling: Spelling,
) -> Sample:
    """The rows that have an answer. `target` is the name of their column, or their values."""
    name = target if isinstance(target, str) else "target"
    answer = Feature(name, "category" if classes else "number", classes, spelling=spelling)
    if isinstance(data, Unread):
        wanted = {features[position].name: features[position] for position in needed}
        wanted.setdefault(name, answer)
        data = read_rows(data.path, list(wanted.values()), **data.options)
    columns, n = encode(data, features, needed)
    answers = _named(data, features, name) if isinstance(target, str) else as_column(target, name)
    if len(answers) != n:
        raise TreegenError(f"target has {counted(len(answers), 'value')} for {counted(n, 'row')}")
    actual, labels = _labels(answers, answer) if classes else (_numbers(answers, answer), ())
    known = ~np.isnan(actual)
    if not known.any():
        raise TreegenError(f"no row has a value for {name!r}, so there is nothing to score")
    if classes and (actual[known] >= len(classes)).all():
        raise TreegenError(
            f"{name!r} holds {listing(labels[len(classes) :], 4)}, but the model's classes are "
            f"{listing(classes, 4)}; check `target=`, or name the classes with `class_names=`"
        )
    if not known.all():
        columns, actual = {i: column[known] for i, column in columns.items()}, actual[known]
    return Sample(columns, actual.astype(np.intp) if classes else actual, labels, n - len(actual))


def _named(data: Rows, features: Sequence[Feature], name: str) -> Column:
    # Named after the features, so that a bare matrix never offers one of them as its answers.
    names = [*(feature.name for feature in features), name]
    try:
        [column], _ = select(data, names, [len(features)])
    except TreegenError as error:
        raise TreegenError(f"{error}. Give the right answers with `target=`") from None
    return column


def _numbers(answers: Column, answer: Feature) -> NDArray[np.float64]:
    numbers, name = encode_column(answers, answer), answer.name
    if np.isinf(numbers).any():
        row = np.isinf(numbers).argmax() + 1
        raise TreegenError(f"the target {name!r} is infinite in row {row}; fix or remove that row")
    return numbers


def _labels(answers: Column, answer: Feature) -> tuple[NDArray[np.float64], tuple[Label, ...]]:
    """Match answers to classes as categories are matched; the others become further labels."""
    name, classes = answer.name, answer.categories
    codes = encode_column(answers, answer).copy()
    labels = {label: code for code, label in enumerate(classes)}
    places, values = distinct(answers[codes == UNSEEN], name)
    further = np.zeros(len(values))
    for place in np.unique(places).tolist():
        further[place] = labels.setdefault(_label(values[place], classes[0]), len(labels))
    codes[codes == UNSEEN] = further[places]
    return codes, tuple(labels)


def _label(value: Any, like: Label) -> Label:
    plain = isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))
    return value if plain and not isinstance(like, str) else as_text(value)
