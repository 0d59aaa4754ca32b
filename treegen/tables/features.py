"""Decides from a column's values, not its dtype, what kind of feature it is."""

import math
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from treegen.ir.cells import LARGEST_EXACT, as_text, is_code, is_gap, parse_number
from treegen.ir.errors import TreegenError
from treegen.ir.features import Feature, Kind, Label
from treegen.ir.limits import FIRST_SECOND, LAST_SECOND
from treegen.tables.columns import Column, Floats, distinct
from treegen.tables.dates import looks_like_date
from treegen.tables.encoding import encode_column

FEW_VALUES = 10  # up to this many distinct numbers may as well be labels

_DTYPE_KINDS: dict[str, Kind] = {
    "f": "number",
    "i": "number",
    "u": "number",
    "b": "boolean",
    "M": "date",
}
# In a frame's attrs: by column, its `Spelling` as JSON data. The model keeps it for later files.
SPELLINGS = "treegen.spellings"


def to_feature(name: str, column: Column, categorical: bool = False) -> tuple[Feature, Floats]:
    """The feature that a column makes, and its encoded values."""
    kind = _DTYPE_KINDS.get(column.dtype.kind)
    if kind != "boolean" and (kind is None or categorical or _floats_would_merge(column)):
        codes, values = distinct(column, name)
        used = np.flatnonzero(np.bincount(codes)).tolist()
        present = [values[i] for i in used if values[i] is not None]
        if any(isinstance(value, timedelta | np.timedelta64) for value in present[:1]):
            raise TreegenError(
                f"column {name!r} holds durations, which have no one form in SQL and code; make "
                "it a number, such as a count of days, or leave it out with --ignore"
            )
        kind = _kind_of(present)
        declared = categorical or (kind == "number" and isinstance(column, pd.Categorical))
        if kind == "category" or (declared and present and kind != "boolean"):
            labels = dict(zip(present, _labels(present, name), strict=True))
            categories = tuple(sorted(set(labels.values())))
            places = {label: place for place, label in enumerate(categories)}
            table = np.array(
                [places[labels[v]] if v in labels else math.nan for v in values], float
            )
            had_missing = len(present) < len(used)
            return Feature(name, "category", categories, had_missing=had_missing), table[codes]
    feature = Feature(name, kind, (False, True) if kind == "boolean" else ())
    encoded = encode_column(column, feature)
    if kind == "date":
        # Placeholders such as 9999-12-31 move by a day or two, to leave room for a cut.
        encoded = encoded.clip(FIRST_SECOND, LAST_SECOND)
    had_missing = math.isnan(encoded.min())
    whole = kind == "number" and (column.dtype.kind in "iu" or all_whole(encoded))
    if whole or had_missing:
        feature = replace(feature, whole=whole, had_missing=had_missing)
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


def _kind_of(values: Sequence[Any]) -> Kind:
    types = set(map(type, values))
    if types == {bool}:
        return "boolean"
    if all(issubclass(each, int | float | Decimal) for each in types):
        merged = types == {int} and len({float(Decimal(x)) for x in values}) < len(values)
        return "category" if merged else "number"
    if not all(issubclass(each, str | date | int | float) for each in types):
        return "category"
    texts = [value.strip() for value in values if isinstance(value, str)]
    filled = sum(not is_gap(text) for text in texts[:50]) or len(texts) < len(values)
    if not filled:
        return "category"
    if not types & {int, float} and all(looks_like_date(text) or is_gap(text) for text in texts):
        return "date"
    # `pd.read_csv` leaves a number column as text if it marks gaps with "?" or a space.
    if types <= {str, int, float} and len(values) > FEW_VALUES and any(map(is_gap, texts)):
        numbers = (
            parse_number(text) is not None and not is_code(text)
            for text in texts
            if not is_gap(text)
        )
        return "number" if all(numbers) else "category"
    return "category"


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
