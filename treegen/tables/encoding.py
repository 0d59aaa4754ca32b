"""Rows as users hold them, to the float64 columns that splits test, and back.

This is the reference for the rules in ir/inputs.py.
"""

import logging
import math
from collections.abc import Callable, Sequence
from datetime import date, time
from decimal import Decimal
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from treegen.ir.cells import BOOLEANS, LARGEST_EXACT, as_text, parse_number
from treegen.ir.errors import TreegenError
from treegen.ir.features import UNSEEN, Feature
from treegen.ir.inputs import loaded_forms, missing_numbers, missing_texts, padding
from treegen.tables.columns import Column, Floats, distinct, listing, select
from treegen.tables.dates import is_iso, iso_moments, looks_like_date
from treegen.tables.drift import Drift, may_drift
from treegen.tables.notation import Notation
from treegen.tables.refusing import check_type, check_whole
from treegen.tables.text import TextColumn, seconds_of_day

ALREADY_NOTED = "treegen.noted"  # in a frame's attrs: its reader has counted unseen categories
_READY_DTYPES = {"number": "biuf", "boolean": "b"}  # the dtype kinds that need only a cast


def encode(
    rows: Any, features: Sequence[Feature], needed: Sequence[int], *, note: bool = False
) -> tuple[dict[int, Floats], int]:
    """The needed columns by feature position, and the number of rows.

    A column may be a view of the caller's data: never write to one. With `note`, the log counts
    unseen categories and names the columns that are nearly all missing or unseen.
    """
    columns, size = select(rows, [feature.name for feature in features], needed)
    pairs = list(zip(needed, columns, strict=True))
    encoded = {position: encode_column(column, features[position]) for position, column in pairs}
    for position, column in pairs:
        if (feature := features[position]).refuses:
            # A matrix may have been widened as its columns were taken.
            is_matrix = isinstance(rows, np.ndarray) and not rows.dtype.names
            check_type(feature, rows.dtype if is_matrix else column.dtype)
            check_whole(feature, column, encoded[position])
    drifting = [(i, column) for i, column in pairs if note and may_drift(features[i], encoded[i])]
    if drifting and not (isinstance(rows, pd.DataFrame) and ALREADY_NOTED in rows.attrs):
        drift = Drift()
        for position, column in drifting:
            drift.add(features[position], column, encoded[position])
        drift.note(logging.INFO)
    return encoded, size


def encode_column(column: Column, feature: Feature) -> Floats:
    if feature.kind == "category":
        return _category_codes(column, feature)
    spelling = feature.spelling
    encoded = _without_parsing(column, feature)
    if encoded is None:
        is_local = feature.kind == "date" or spelling.tidied or spelling.decimal_comma
        notation = Notation(spelling, {}) if is_local else None
        return TextColumn(feature.name, column, notation, spelling.missing).encoded(feature.kind)
    if spelling.missing and (markers := missing_numbers(feature)):
        return np.where(np.isin(encoded, markers), np.nan, encoded)
    return encoded


def _without_parsing(column: Column, feature: Feature) -> Floats | None:
    """The fast way, for a column that already has the feature's type."""
    kind = column.dtype.kind
    if kind in _READY_DTYPES.get(feature.kind, ""):
        if not isinstance(column, np.ndarray):
            column = column.to_numpy(dtype=np.float64, na_value=np.nan)
        return np.ascontiguousarray(column, dtype=np.float64)
    if feature.kind == "date":
        moments = column if kind == "M" else iso_moments(column)
        return None if moments is None else _seconds(moments)
    if kind == "O" and feature.kind == "number" and isinstance(column, np.ndarray):
        cells = column.tolist()
        types = set(map(type, cells))
        if types <= {float, type(None)} or (types == {int} and max(map(abs, cells)) < 2**64):
            return np.array(cells, dtype=np.float64)
    return None


def _seconds(column: Column) -> Floats:
    if not isinstance(column, np.ndarray):
        if isinstance(column.dtype, pd.ArrowDtype):
            column = column.__arrow_array__().to_numpy()
        else:
            column = column.to_numpy(dtype=f"datetime64[{column.unit}]")  # in UTC
    seconds: Floats = column.astype("datetime64[s]").view(np.int64).astype(np.float64)
    seconds[np.isnat(column)] = np.nan
    return seconds


def _category_codes(column: Column, feature: Feature) -> Floats:
    places, values = distinct(column, feature.name)
    find = _category_finder(feature)
    codes = [math.nan if value is None else find(value) for value in values]
    if None in codes:
        unclear = np.isin(places, [place for place, code in enumerate(codes) if code is None])
        if unclear.any():
            row = int(unclear.argmax())
            raise TreegenError(
                f"column {feature.name!r}, row {row + 1}: {listing([values[places[row]]])} could "
                f"be more than one of {listing(feature.categories)}; load the column as text"
            )
    return np.array(codes, np.float64)[places]


@lru_cache(maxsize=1024)
def _category_finder(feature: Feature) -> Callable[[Any], float | None]:
    """A function from a value to its code. That gives None where it cannot tell."""
    codes: dict[Any, float] = {label: code for code, label in enumerate(feature.categories)}
    markers = dict.fromkeys(missing_numbers(feature), math.nan)
    words = dict.fromkeys(missing_texts(feature), math.nan)

    def among_numbers(value: Any) -> float:
        if isinstance(value, str):
            if (text := value.strip().lower()) in words:
                return math.nan
            value = BOOLEANS.get(text, parse_number(text))
        value = float(value) if isinstance(value, Decimal) else value
        return markers.get(value, codes.get(value, UNSEEN))

    if not feature.has_text:
        return among_numbers
    codes |= words
    forms, trimmed = loaded_forms(feature), padding(feature)

    def among_texts(value: Any) -> float | None:
        if isinstance(value, str):
            return codes.get(value.strip(trimmed), UNSEEN)
        if isinstance(value, bool):
            return forms.booleans.get(value, UNSEEN)
        if isinstance(value, int | Decimal) and not -LARGEST_EXACT < value < LARGEST_EXACT:
            return codes.get(str(value), UNSEEN)
        if isinstance(value, int | float | Decimal):
            return forms.numbers.get(float(value), markers.get(float(value), UNSEEN))
        if (seconds := seconds_of_day(value)) is not None:
            return forms.times.get(seconds, UNSEEN)
        if isinstance(value, date) and as_text(value) not in codes:
            labels = map(str, feature.categories)
            if any(looks_like_date(label) and not is_iso(label) for label in labels):
                return None
        return codes.get(as_text(value), UNSEEN)

    return among_texts


def decode(column: ArrayLike, feature: Feature) -> NDArray[np.object_]:
    """Plain Python values that encode to `column`: None, datetimes and times among them."""
    encoded = np.asarray(column, dtype=np.float64)
    missing = np.isnan(encoded)
    filled = np.where(missing, 0, encoded)
    if feature.kind == "number":
        values = filled.astype(object)
    elif feature.kind == "date":
        values = filled.astype(np.int64).astype("datetime64[s]").astype(object)
    elif feature.kind == "time":
        seconds, places = np.unique(filled.astype(np.int64), return_inverse=True)
        times = [time(x // 3600, x // 60 % 60, x % 60) for x in seconds.tolist()]
        values = np.array(times, object)[places]
    else:
        labels = np.array([*feature.categories, _unseen_label(feature)], dtype=object)
        values = labels[filled.astype(np.intp)]  # UNSEEN is -1: the last
    values[missing] = None
    return values


def _unseen_label(feature: Feature) -> str | int:
    taken = {*feature.categories, *missing_numbers(feature)}
    numbers = range(999, 1000 + len(taken))
    labels = (f"unseen {number}" if feature.has_text else number for number in numbers)
    return next(label for label in labels if label not in taken)
