"""A frame and a target, to the typed columns that the learners take."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from treegen.ir import limits
from treegen.ir.errors import TreegenError
from treegen.ir.features import Feature, Label, Spelling
from treegen.ir.format import spelling_from
from treegen.ir.nulls import null_codes, with_null_words
from treegen.tables.columns import (
    Column,
    Floats,
    as_column,
    as_list,
    counted,
    find_columns,
    frame_column,
    listing,
)
from treegen.tables.encoding import encode_column
from treegen.tables.features import SPELLINGS, check_unicode, to_feature
from treegen.tables.inference import FEW_VALUES
from treegen.tables.screening import useless_columns, warn_of_likely_mistakes

log = logging.getLogger("treegen")

_KIND_PLURALS = {
    "number": "Numbers",
    "category": "Categories",
    "boolean": "Booleans",
    "date": "Dates",
    "time": "Times of day",
}


@dataclass(frozen=True, eq=False)
class Training:
    """Rows to learn from. The columns may be views of the user's frame: never write to them."""

    features: tuple[Feature, ...]
    columns: tuple[Floats, ...]
    target_name: str
    classes: tuple[Label, ...]  # sorted; empty for regression
    target: NDArray[Any]  # positions in `classes`, or float64 numbers
    weights: Floats | None = None
    target_spelling: Spelling = field(default_factory=Spelling)

    def take(self, rows: NDArray[Any]) -> Self:
        """Some of the rows, with the same features and classes."""
        return replace(
            self,
            columns=tuple(column[rows] for column in self.columns),
            target=self.target[rows],
            weights=None if self.weights is None else self.weights[rows],
        )


def prepare(
    frame: Any,
    target: str | ArrayLike,
    *,
    task: str | None = None,
    ignore: Iterable[str] = (),
    categorical: Iterable[str] = (),
    sample_weight: str | ArrayLike | None = None,
    screen: bool = True,
) -> Training:
    """Type the columns and the target, and say what was found.

    With `screen=False`, identifiers and free text stay in and nothing is logged.
    """
    table, size = _named_columns(frame)
    ignored, declared = _resolve(table, ignore), _resolve(table, categorical)
    target_name, answers = _take_column(table, target, "target", size)
    if screen and target_name in table and target_name == getattr(target, "name", None):
        ignored.append(target_name)  # as in learn(frame, frame["y"]): it would predict itself
    answer, encoded = _type_target(target_name, answers, task, target_name in declared)
    weights = None
    if sample_weight is not None:
        weights = _weights(*_take_column(table, sample_weight, "sample_weight", size))
    table = {name: column for name, column in table.items() if name not in ignored}
    if answer.had_missing:
        known = ~np.isnan(encoded)
        table, encoded = {name: column[known] for name, column in table.items()}, encoded[known]
        weights = None if weights is None else weights[known]
    if not len(encoded) or (weights is not None and not weights.any()):
        cause = "a weight above zero" if len(encoded) else f"a value for {target_name!r}"
        raise TreegenError(f"no row has {cause}")
    if len(table) > limits.MAX_FEATURES:
        raise TreegenError(
            f"the table has {len(table):,} columns; the limit is {limits.MAX_FEATURES:,}"
        )

    typed = [to_feature(name, column, name in declared) for name, column in table.items()]
    left_out = useless_columns(typed, declared) if screen else {}
    typed = [(feature, column) for feature, column in typed if feature.name not in left_out]
    _check_features([feature for feature, _ in typed], left_out)
    noted = getattr(frame, "attrs", {}).get(SPELLINGS, {})
    spellings = {name: spelling_from(noted[name]) for name in noted}
    features = tuple(_recorded(f, column, spellings.get(f.name)) for f, column in typed)
    columns = tuple(_with_one_null(feature, column, screen) for feature, column in typed)
    values = encoded.astype(np.intp) if answer.categories else encoded
    spelling = spellings.get(target_name, answer.spelling)
    training = Training(
        features, columns, target_name, answer.categories, values, weights, spelling
    )
    if screen:
        _describe(training, size, task, ignored, left_out)
        for feature, column in typed:
            if feature.name not in declared:
                warn_of_likely_mistakes(feature, column)
    return training


def _recorded(feature: Feature, column: Floats, from_file: Spelling | None) -> Feature:
    """The feature with all that a later reading of its column needs."""
    share = float(np.isnan(column).mean()) if feature.had_missing else 0.0
    spelling = from_file or feature.spelling
    return with_null_words(replace(feature, spelling=spelling, missing_share=share))


def _with_one_null(feature: Feature, column: Floats, note: bool) -> Floats:
    """One code for missing values and the categories that load as missing; see ir/nulls.py."""
    nulls = null_codes(feature)
    if not nulls or (len(nulls) == 1 and not feature.had_missing):
        return column
    if note:
        words = listing(feature.categories[code] for code in nulls)
        log.warning(
            f"column {feature.name!r}: the rules treat {words} and missing values alike, since "
            "pandas loads them alike; to tell them apart, rename the category"
        )
    return np.where(np.isin(column, nulls) | np.isnan(column), nulls[0], column)


def _named_columns(frame: Any) -> tuple[dict[str, Column], int]:
    if not isinstance(frame, pd.DataFrame):
        try:
            frame = frame.to_pandas() if hasattr(frame, "to_pandas") else pd.DataFrame(frame)
        except (TypeError, ValueError) as error:
            raise TreegenError(
                f"expected a table such as a DataFrame, but got {type(frame).__name__} ({error}); "
                "treegen.read_table reads one from a file"
            ) from error
    names = list(map(str, frame.columns.tolist()))
    check_unicode(names, "a column name")
    table = {name: frame_column(frame, place) for place, name in enumerate(names)}
    if len(table) < len(names):
        twins = listing(name for name, times in Counter(names).items() if times > 1)
        raise TreegenError(f"more than one column is named {twins}; rename one")
    if not len(frame):
        raise TreegenError("the table has no rows")
    return table, len(frame)


def _resolve(table: dict[str, Column], wanted: Iterable[object]) -> list[str]:
    asked = as_list(wanted)
    names = list(table)
    return [names[place] for place in find_columns(names, asked)] if asked else []


def _take_column(table: dict[str, Column], given: Any, role: str, size: int) -> tuple[str, Column]:
    """A column given by name, which then leaves the table, or by its values."""
    if isinstance(given, str | int):
        [name] = _resolve(table, [given])
        return name, table.pop(name)
    column = as_column(given, role)
    if len(column) != size:
        raise TreegenError(f"{role} has {counted(len(column), 'value')} for {counted(size, 'row')}")
    own_name = getattr(given, "name", None)
    return own_name if isinstance(own_name, str) else role, column


def _type_target(
    name: str, column: Column, task: str | None, declared: bool
) -> tuple[Feature, Floats]:
    """The target as a feature, whose categories are the classes."""
    if task not in (None, "classification", "regression"):
        raise TreegenError(f"`task=` must be classification or regression, not {task!r}")
    if task == "regression":
        try:
            encoded = encode_column(column, Feature(name))
        except TreegenError as error:
            raise TreegenError(f"{error}, so this target cannot be used for regression") from None
        answer = Feature(name, had_missing=bool(np.isnan(encoded).any()))
    else:
        answer, encoded = to_feature(name, column)
        if answer.kind == "time":
            answer, encoded = to_feature(name, column, categorical=True)
    if answer.kind == "number" and np.isinf(encoded).any():
        row = np.isinf(encoded).argmax() + 1
        raise TreegenError(f"the target {name!r} is infinite in row {row}; fix or remove that row")
    if answer.ordered and task != "regression" and (task or declared or _few(answer, encoded)):
        answer, encoded = to_feature(name, column, categorical=True)
        # Whole floats stay floats, unless it took a gap to make floats of them.
        if column.dtype.kind == "f" and not answer.had_missing and answer.categories:
            answer = replace(answer, categories=tuple(map(float, answer.categories)))
    if answer.kind == "date":
        raise TreegenError(
            f'the target {name!r} holds dates; make them numbers, or use `task="classification"`'
        )
    if len(answer.categories) > limits.MAX_CLASSES:
        raise TreegenError(
            f"the target {name!r} has {len(answer.categories):,} classes; the limit is "
            f'{limits.MAX_CLASSES:,} (for numbers, use `task="regression"`)'
        )
    return answer, encoded


def _few(answer: Feature, encoded: Floats) -> bool:
    """Whether these are a few whole numbers that repeat, as class labels do."""
    if not answer.whole:
        return False
    present = encoded[~np.isnan(encoded)] if answer.had_missing else encoded
    return len(pd.unique(present)) <= max(2, min(FEW_VALUES, len(present) // 2))


def _weights(name: str, column: Column) -> Floats:
    weights = encode_column(column, Feature(name))
    if (bad := ~(np.isfinite(weights) & (weights >= 0))).any():
        raise TreegenError(
            f"weights must be finite and not negative, but {name!r} is "
            f"{weights[bad][0]} in row {bad.argmax() + 1}"
        )
    return weights


def _check_features(features: Sequence[Feature], left_out: dict[str, str]) -> None:
    if not features:
        why = f": {_with_reasons(left_out)}; `categorical=` keeps one" if left_out else ""
        raise TreegenError(f"no column is left to learn from{why}")
    for feature in features:
        if len(feature.categories) > limits.MAX_CATEGORIES:
            raise TreegenError(
                f"{feature.name!r} has {len(feature.categories):,} categories; the limit is "
                f"{limits.MAX_CATEGORIES:,}, so leave it out with `ignore=`"
            )


def _with_reasons(left_out: dict[str, str]) -> str:
    return ", ".join(f"{name!r} ({reason})" for name, reason in left_out.items())


def _describe(
    training: Training, size: int, task: str | None, ignored: list[str], left_out: dict[str, str]
) -> None:
    name, classes = training.target_name, training.classes
    if log.isEnabledFor(logging.INFO):
        goal = f"classification into {listing(classes)}" if classes else "regression"
        inferred = "" if task else " (inferred; `task=` sets it)"
        log.info(f"{counted(size, 'row')}. Target {name!r}: {goal}{inferred}")
        for kind, plural in _KIND_PLURALS.items():
            if names := [feature.name for feature in training.features if feature.kind == kind]:
                log.info(f"{plural} ({len(names):,}): {listing(names, 12)}")
        if ignored:
            log.info(f"Ignored: {listing(ignored, 12)}")
    if left_out:
        log.warning(f"Left out: {_with_reasons(left_out)}; `categorical=` keeps a column")
    if dropped := size - len(training.target):
        log.warning(f"Dropped {counted(dropped, 'row')} with no value for {name!r}")
    if len(classes) == 1:
        log.warning(f"Every row has the same {name!r}, so there is nothing to learn")
