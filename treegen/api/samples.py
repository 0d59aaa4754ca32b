"""A user's table and its answers, encoded for scoring."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treegen.analysis.counts import Counts
from treegen.analysis.gains import default_positive
from treegen.analysis.tallies import Sample, counts_of, tallies_of
from treegen.api.answers import class_codes, no_answers, own_target
from treegen.api.engines import in_engine, sampled_frame
from treegen.api.unread import Unread
from treegen.ir.errors import TreegenError
from treegen.ir.features import Feature, Label, Spelling
from treegen.ir.labels import find_class
from treegen.ir.trees import Ensemble, Tally
from treegen.model import Rows
from treegen.tables.columns import Column, as_column, counted, listing, select, warn_of_near_miss
from treegen.tables.encoding import encode, encode_column
from treegen.tables.reading import read_rows


class RuleCounts(NamedTuple):
    tallies: Sequence[Sequence[Tally]]  # for each rule of each tree
    labels: tuple[Label, ...]
    missing_shares: dict[int, float]  # of all rows, for each feature that the model uses


def counts_for(
    model: Ensemble,
    data: Rows | Unread,
    target: str | ArrayLike | None,
    *,
    need_answers: bool = True,
    positive: int | None = None,
) -> Counts:
    """The table, counted by what the model says of each row. The arguments are `sample_for`'s.

    `positive` is the class whose probability matters, if not the usual one.
    """
    if not in_engine(data):
        return counts_of(model, sample_for(model, data, target, need_answers=need_answers))
    from treegen.api.pushdown import pushed_counts

    positive = default_positive(model) if positive is None else positive
    return pushed_counts(model, data, target, need_answers, positive)


def rule_counts_for(
    model: Ensemble, data: Rows | Unread, target: str | ArrayLike | None
) -> RuleCounts:
    """The rows that have an answer, counted by the rules of every tree."""
    if not in_engine(data):
        sample = sample_for(model, data, target)
        columns, _ = sample.every_row()
        shares = {position: float(np.isnan(column).mean()) for position, column in columns.items()}
        return RuleCounts(tallies_of(model, sample), sample.labels, shares)
    from treegen.api.pushdown import counter_for

    with counter_for(model, data, target, need_answers=True) as counter:
        tallies = []
        for number, tree in enumerate(model.trees):
            groups = counter.by_rule(number)
            tallies.append(counter.tallies(groups, groups["rule"], len(tree.leaves)))
            if not any(tally.rows for tally in tallies[-1]):
                raise no_answers(str(target or model.target))
        rows = float(groups["rows"].sum())
        shares = {position: count.missing / rows for position, count in counter.columns().items()}
        return RuleCounts(tallies, counter.labels, shares)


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
    if target is None:
        target = own_target(model, need_answers)
    if target is not None:
        spelling = model.target_spelling
        sample = sample_of(
            data, model.features, model.used_features, target, model.classes, spelling, is_optional
        )
    else:
        columns, size = encoded_rows(model, data)
        sample = _split_by_answer(columns, np.full(size, np.nan), model.classes)
    if not len(sample.actual) + sample.dropped:
        raise TreegenError("the table has no rows")
    return sample


def class_position(model: Ensemble, label: Label) -> int:
    """Where a class stands in the model's. It may be spelt as on a command line."""
    if not model.classes:
        raise TreegenError("this model predicts a number, so it has no class to choose")
    if (position := find_class(model.classes, label)) is None:
        raise TreegenError(f"there is no class {label!r}; the classes are {listing(model.classes)}")
    return position


def encoded_rows(
    model: Ensemble, data: Rows | Unread
) -> tuple[dict[int, NDArray[np.float64]], int]:
    """The columns that the model uses, and the number of rows. No answers are needed."""
    used = [model.features[position] for position in model.used_features]
    if isinstance(data, Unread):
        data = read_rows(data.path, used, **data.options)
    elif in_engine(data):
        data = sampled_frame(data, used)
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
    elif in_engine(data):
        if not isinstance(target, str):
            raise TreegenError("for a table in an engine, `target=` is the name of a column")
        data = sampled_frame(data, [features[position] for position in needed], answer)
    columns, n = encode(data, features, needed)
    if isinstance(target, str):
        try:
            # Named after the features, so that a bare matrix never offers one as its answers.
            names = [*(feature.name for feature in features), name]
            [answers], _ = select(data, names, [len(features)])
        except TreegenError as error:
            if is_optional:
                warn_of_near_miss(getattr(data, "columns", ()), name, names[:-1])
                return _split_by_answer(columns, np.full(n, np.nan), classes)
            raise TreegenError(f"{error}. Give the right answers with `target=`") from None
    else:
        answers = as_column(target, name)
    if len(answers) != n:
        raise TreegenError(f"target has {counted(len(answers), 'value')} for {counted(n, 'row')}")
    actual, labels = class_codes(answers, answer) if classes else (_numbers(answers, answer), ())
    known = ~np.isnan(actual)
    if not known.any() and not is_optional:
        raise no_answers(name)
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
