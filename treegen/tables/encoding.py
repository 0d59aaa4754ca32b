"""Rows as users hold them, to the float64 columns that splits test, and back."""

import logging
import math
from collections.abc import Callable, Sequence
from datetime import date
from decimal import Decimal
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from treegen.ir.cells import BOOLEANS, LARGEST_EXACT, CellError, as_text, is_gap, parse_number
from treegen.ir.errors import TreegenError
from treegen.ir.features import UNSEEN, Feature
from treegen.tables.columns import Column, Floats, distinct, listing, select
from treegen.tables.dates import iso_moments, parse_dates, to_seconds
from treegen.tables.unseen import Unseen

ALREADY_NOTED = "treegen.noted"  # in a frame's attrs: its reader has counted unseen categories


def encode(
    rows: Any, features: Sequence[Feature], needed: Sequence[int], *, note: bool = False
) -> tuple[dict[int, Floats], int]:
    """The needed columns by feature position, and the number of rows.

    A column may be a view of the caller's data: never write to one. With `note`, unseen
    categories are counted in the log.
    """
    columns, size = select(rows, [feature.name for feature in features], needed)
    pairs = list(zip(needed, columns, strict=True))
    encoded = {position: encode_column(column, features[position]) for position, column in pairs}
    if note and not (isinstance(rows, pd.DataFrame) and ALREADY_NOTED in rows.attrs):
        unseen = Unseen()
        for position, column in pairs:
            unseen.add(features[position], column, encoded[position])
        unseen.note(logging.INFO)
    return encoded, size


def encode_column(column: Column, feature: Feature) -> Floats:
    kind = column.dtype.kind
    if kind in {"number": "biuf", "boolean": "b"}.get(feature.kind, ""):
        if not isinstance(column, np.ndarray):
            column = column.to_numpy(dtype=np.float64, na_value=np.nan)
        return np.ascontiguousarray(column, dtype=np.float64)
    if feature.kind == "date":
        moments = column if kind == "M" else iso_moments(column)
        if moments is not None:
            return _seconds(moments)
    if kind == "O" and feature.kind == "number" and isinstance(column, np.ndarray):
        cells = column.tolist()
        if set(map(type, cells)) <= {float, type(None)}:
            return np.array(cells, dtype=np.float64)
    codes, values = distinct(column, feature.name)
    try:
        return _encode_values(values, feature)[codes]
    except CellError as error:
        row = np.argmax(codes == error.place) + 1
        raise TreegenError(
            f"column {feature.name!r}, row {row}: {listing([values[error.place]])} {error}"
        ) from None


def _encode_values(values: Sequence[Any], feature: Feature) -> Floats:
    numbers: Sequence[float | None]
    if feature.kind == "category":
        find = _category_finder(feature)
        numbers = [None if value is None else find(value) for value in values]
        return np.array(numbers, np.float64)
    if feature.kind == "date":
        texts = [value.strip() if isinstance(value, str) else "" for value in values]
        try:
            seconds, _ = parse_dates(texts, first_year=feature.spelling.first_year)
        except CellError as error:  # it names an option of the reader
            advice = f"{error} for a file, or in a frame use pd.to_datetime"
            raise CellError(error.place, advice) from None
        pairs = zip(values, seconds, strict=True)
        numbers = [to_seconds(value) if isinstance(value, date) else x for value, x in pairs]
    else:
        numbers = list(map(_number, values))
    if feature.kind == "boolean":
        numbers = [x if x in (0, 1) else None for x in numbers]
    encoded = np.array(numbers, np.float64)
    for place in np.flatnonzero(np.isnan(encoded)).tolist():
        value = values[place]
        if value is not None and not (isinstance(value, str) and is_gap(value)):
            raise CellError(place, f"is not a {feature.kind}")
    return encoded


def decode(column: ArrayLike, feature: Feature) -> NDArray[np.object_]:
    """Plain Python values that encode to `column`: None where missing, datetimes for dates."""
    encoded = np.asarray(column, dtype=np.float64)
    missing = np.isnan(encoded)
    filled = np.where(missing, 0, encoded)
    if feature.kind == "number":
        values = filled.astype(object)
    elif feature.kind == "date":
        values = filled.astype(np.int64).astype("datetime64[s]").astype(object)
    else:
        labels = np.array([*feature.categories, _unseen_label(feature)], dtype=object)
        values = labels[filled.astype(np.intp)]  # UNSEEN is -1: the last
    values[missing] = None
    return values


def _unseen_label(feature: Feature) -> str | int:
    known = set(feature.categories)
    numbers = range(999, 1000 + len(known))
    text = isinstance(feature.categories[0], str)
    labels = (f"unseen {number}" if text else number for number in numbers)
    return next(label for label in labels if label not in known)


def _seconds(column: Column) -> Floats:
    if not isinstance(column, np.ndarray):
        if isinstance(column.dtype, pd.ArrowDtype):
            column = column.__arrow_array__().to_numpy()
        else:
            column = column.to_numpy(dtype=f"datetime64[{column.unit}]")  # in UTC
    seconds: Floats = column.astype("datetime64[s]").view(np.int64).astype(np.float64)
    seconds[np.isnat(column)] = np.nan
    return seconds


def _number(value: Any) -> float | None:
    if isinstance(value, str):
        value = _text_value(value)
    if isinstance(value, int) and abs(value) > LARGEST_EXACT:
        value = Decimal(value)  # which becomes infinity where an int would overflow
    return float(value) if isinstance(value, int | float | Decimal) else None


@lru_cache(maxsize=1024)
def _category_finder(feature: Feature) -> Callable[[Any], float]:
    codes: dict[Any, int] = {label: code for code, label in enumerate(feature.categories)}

    def among_numbers(value: Any) -> float:
        if isinstance(value, str):
            return math.nan if is_gap(value) else codes.get(_text_value(value), UNSEEN)
        return codes.get(float(value) if isinstance(value, Decimal) else value, UNSEEN)

    if not isinstance(feature.categories[0], str):
        return among_numbers
    # A CSV reader turns "007", "1.50" and "TRUE" into numbers and booleans. Those find their
    # text again, unless two categories would claim one value.
    by_value: dict[Any, int] = {}
    for label, code in codes.items():
        if (value := _text_value(label)) is not None:
            by_value[value] = UNSEEN if value in by_value else code

    def among_texts(value: Any) -> float:
        if isinstance(value, str):
            return codes.get(value, UNSEEN)
        return codes.get(as_text(value), by_value.get(value, UNSEEN))

    return among_texts


def _text_value(text: str) -> float | None:
    return BOOLEANS.get(text.strip().lower(), parse_number(text))
