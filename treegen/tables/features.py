"""Decides from a column's values, not its dtype, what kind of feature it is."""

import math
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, time, timedelta
from decimal import Decimal
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from treegen.ir.cells import LARGEST_EXACT, as_text, is_gap, parse_number
from treegen.ir.errors import TreegenError
from treegen.ir.features import Feature, Kind, Label, Spelling
from treegen.ir.limits import FIRST_SECOND, LAST_SECOND
from treegen.tables.columns import Column, Floats
from treegen.tables.dates import has_zone
from treegen.tables.encoding import encode_column
from treegen.tables.inference import FEW_VALUES, confirmed_kind, is_value, likely_kind
from treegen.tables.notation import Notation
from treegen.tables.text import SAMPLE_SIZE, TextColumn

_DTYPE_KINDS: dict[str, Kind] = {"b": "boolean", "M": "date", **dict.fromkeys("fiu", "number")}
# In a frame's attrs: by column, its `Spelling` as JSON data. The model keeps it for later files.
SPELLINGS = "treegen.spellings"


def to_feature(name: str, column: Column, categorical: bool = False) -> tuple[Feature, Floats]:
    """The feature that a column makes, and its encoded values."""
    kind, spelling, encoded = _DTYPE_KINDS.get(column.dtype.kind), Spelling(), None
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        spelling = Spelling(zoned=True)
    if kind != "boolean" and (kind is None or categorical or _floats_would_merge(column)):
        text = TextColumn(name, column, Notation(None, {}))
        codes, values = text.distinct
        used = np.flatnonzero(np.bincount(codes)).tolist()
        present = [values[i] for i in used if values[i] is not None]
        kind = _kind_of(present, text, categorical)
        declared = categorical or (kind == "number" and isinstance(column, pd.Categorical))
        if kind == "category" or (declared and present and kind != "boolean"):
            labels = dict(zip(present, _labels(present, name), strict=True))
            categories = tuple(sorted(set(labels.values())))
            places = {label: place for place, label in enumerate(categories)}
            table = np.array([places.get(labels.get(v, math.nan), math.nan) for v in values], float)
            had_missing = len(present) < len(used)
            return Feature(name, "category", categories, had_missing=had_missing), table[codes]
        if text.was_read(kind):
            encoded, spelling = text.encoded(kind), text.spelling(kind)
        elif kind == "date":
            spelling = Spelling(zoned=any(map(has_zone, present[:SAMPLE_SIZE])))
    feature = Feature(name, kind, (False, True) if kind == "boolean" else (), spelling=spelling)
    encoded = encode_column(column, feature) if encoded is None else encoded
    if kind == "date":
        # Placeholders such as 9999-12-31 move by a day or two, to leave room for a cut.
        encoded = encoded.clip(FIRST_SECOND, LAST_SECOND)
    had_missing = math.isnan(encoded.min())
    whole = kind == "number" and (column.dtype.kind in "iu" or all_whole(encoded))
    if whole or had_missing:
        zero_one = whole and bool(np.fmax.reduce(encoded) == 1 and np.fmin.reduce(encoded) == 0)
        feature = replace(feature, whole=whole, had_missing=had_missing, zero_one=zero_one)
    return feature, encoded


def all_whole(numbers: Floats) -> bool:
    """Whether the numbers that are not missing are whole, and so finite."""
    if any(x % 1 > 0 for x in numbers[:8].tolist()):
        return False
    return not ((np.floor(numbers) < numbers).any() or np.isinf(numbers).any())


def _floats_would_merge(column: Column) -> bool:
    if column.dtype.kind not in "iu":
        return False
    integers = column if isinstance(column, np.ndarray) else column.dropna().to_numpy()
    if not len(integers) or -LARGEST_EXACT <= integers.min() <= integers.max() <= LARGEST_EXACT:
        return False
    return len(np.unique(integers)) > len(np.unique(integers.astype(np.float64)))


def _kind_of(values: Sequence[Any], column: TextColumn, declared: bool) -> Kind:
    types = set(map(type, values))
    if any(issubclass(each, timedelta) for each in types):
        raise TreegenError(
            f"column {column.name!r} holds durations, which have no one form in SQL and code; "
            "make it a number, such as a count of days, or leave it out with `ignore=`"
        )
    if types == {bool}:
        return "boolean"
    if all(issubclass(each, int | float | Decimal) for each in types):
        merged = types == {int} and len({float(Decimal(x)) for x in values}) < len(values)
        return "category" if merged else "number"
    if declared:
        return "category"
    if types == {time}:
        return "time"
    if all(issubclass(each, date) for each in types):
        return "date"
    texts = (text for value in values if not is_gap(text := str(value).strip()))
    sample = list(islice(texts, SAMPLE_SIZE))
    if not all(map(is_value, sample)):
        return "category"
    kind = likely_kind(sample)
    # A few labels such as "1,2" or "$5" were left as text on purpose.
    is_local = len(values) <= FEW_VALUES and None in map(parse_number, sample)
    if kind == "number" and is_local:
        return "category"
    return confirmed_kind(column, kind, strict=False)


def _labels(values: Sequence[Any], name: str) -> list[Label]:
    """The values as labels of one type: numbers if a model can hold them all exactly, or text."""
    if all(
        isinstance(x, int | float | Decimal) and -LARGEST_EXACT <= x <= LARGEST_EXACT
        for x in values
    ):
        return [int(x) if x == int(x) else float(x) for x in values]
    texts = list(map(as_text, values))
    check_unicode(texts, f"column {name!r}")
    return list(texts)


def check_unicode(texts: Sequence[str], where: str) -> None:
    try:
        "".join(texts).encode()
    except UnicodeError:
        raise TreegenError(f"{where} holds text that is not valid Unicode") from None
