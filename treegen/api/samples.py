"""A user's table and its answers, encoded for scoring."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treegen.analysis.counts import Counts
from treegen.analysis.tallies import Sample, counts_of
from treegen.api.unread import Unread
from treegen.ir.cells import as_text
from treegen.ir.errors import TreegenError
from treegen.ir.features import UNSEEN, Feature, Label, Spelling
from treegen.ir.trees import Ensemble
from treegen.learners.algorithms import ALGORITHMS
from treegen.model import Rows
from treegen.tables.columns import Column, as_column, counted, distinct, listing, select
from treegen.tables.encoding import encode, encode_column
from treegen.tables.reading import read_rows


def counts_for(
    model: Ensemble,
    data: Rows | Unread,
    target: str | ArrayLike | None,
    *,
    need_answers: bool = True,
) -> Counts:
    """The table, counted by what the model says of each row. The arguments are `sample_for`'s."""
    return counts_of(model, sample_for(model, data, target, need_answers=need_answers))


def sample_for(
    model: Ensemble,
    data: Rows | Unread,
    target: str | ArrayLike | None,
    *,
    need_answers: bool = True,
) -> Sample:
    """The rows as the model reads them, with their answers. `target` is by default its own.

    Without `need_answers`, a table need not hold the model's own target.
    """
    is_optional = target is None and not need_answers
    if target is None and _names_its_target(model):
        target = model.target
    if target is not None:
        spelling = model.target_spelling
        sample = sample_of(
            data, model.features, model.used_features, target, model.classes, spelling, is_optional
        )
    elif is_optional:
        columns, size = encoded_rows(model, data)
        sample = _split_by_answer(columns, np.full(size, np.nan), model.classes)
    else:
        raise TreegenError(
            "the model does not say what it predicts; name the column with `target=`"
        )
    if not len(sample.actual) + sample.dropped:
        raise TreegenError("the table has no rows")
    return sample


def _names_its_target(model: Ensemble) -> bool:
    """An import that does not is called "prediction", as is the column that `predict` writes.

    Any model is perfect against that column. A learned model always has its column's real name.
    """
    is_learned = any(model.source.split(",")[0] == each.title for each in ALGORITHMS.values())
    return is_learned or model.target != Ensemble.target


def class_position(model: Ensemble, label: Label) -> int:
    """Where a class stands in the model's. It may be spelt as on a command line."""
    if not model.classes:
        raise TreegenError("this model predicts a number, so it has no class to choose")
    column = as_column([label], "class")
    [code] = encode_column(column, Feature("class", "category", model.classes))
    if not code >= 0:
        raise TreegenError(f"there is no class {label!r}; the classes are {listing(model.classes)}")
    return int(code)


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
    is_optional: bool = False,
) -> Sample:
    """The rows that have an answer. `target` is the name of their column, or their values."""
    name = target if isinstance(target, str) else "target"
    answer = Feature(name, "category" if classes else "number", classes, spelling=spelling)
    if isinstance(data, Unread):
        wanted = {features[position].name: features[position] for position in needed}
        optional = answer if is_optional and name not in wanted else None
        if not optional:
            wanted.setdefault(name, answer)
        data = read_rows(data.path, list(wanted.values()), optional=optional, **data.options)
    columns, n = encode(data, features, needed)
    if isinstance(target, str):
        try:
            # Named after the features, so that a bare matrix never offers one as its answers.
            names = [*(feature.name for feature in features), name]
            [answers], _ = select(data, names, [len(features)])
        except TreegenError as error:
            if is_optional:
                return _split_by_answer(columns, np.full(n, np.nan), classes)
            raise TreegenError(f"{error}. Give the right answers with `target=`") from None
    else:
        answers = as_column(target, name)
    if len(answers) != n:
        raise TreegenError(f"target has {counted(len(answers), 'value')} for {counted(n, 'row')}")
    actual, labels = _labels(answers, answer) if classes else (_numbers(answers, answer), ())
    known = ~np.isnan(actual)
    if not known.any() and not is_optional:
        raise TreegenError(f"no row has a value for {name!r}, so there is nothing to score")
    if classes and known.any() and (actual[known] >= len(classes)).all():
        raise TreegenError(
            f"{name!r} holds {listing(labels[len(classes) :], 4)}, but the model's classes are "
            f"{listing(classes, 4)}; check `target=`, or name the classes with `class_names=`"
        )
    return _split_by_answer(columns, actual, labels)


def _split_by_answer(
    columns: dict[int, NDArray[np.float64]], actual: NDArray[np.float64], labels: tuple[Label, ...]
) -> Sample:
    """`actual` is NaN for a row that has no answer."""
    known, others = ~np.isnan(actual), {}
    if not known.all():
        others = {i: column[~known] for i, column in columns.items()}
        columns = {i: column[known] for i, column in columns.items()}
    answers = actual[known].astype(np.intp if labels else np.float64)
    return Sample(columns, answers, labels, len(actual) - len(answers), others)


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
