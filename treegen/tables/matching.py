"""Reads a column of text as the kind that a model says it is."""

import re
from typing import Any

import numpy as np
import pandas as pd

from treegen.ir.cells import BOOLEANS, is_gap
from treegen.ir.errors import TreegenError
from treegen.ir.features import Feature
from treegen.tables.columns import Column
from treegen.tables.text import TextColumn

_WHOLE_FLOAT = re.compile(r"(-?\d+)[.,]0+")


def typed_for(feature: Feature, column: TextColumn) -> Column:
    values: list[Any]
    if feature.kind == "category":
        text = isinstance(feature.categories[0], str)
        values = _text_labels(feature, column) if text else _number_labels(feature, column)
        places = {label: place for place, label in enumerate({*values} - {None})}
        codes = np.array([places.get(value, -1) for value in values], np.intp)[column.codes]
        return pd.Categorical.from_codes(codes, pd.Index(list(places), dtype=object))
    if feature.kind == "date":
        return column.dates()
    values = _numbers_or_booleans(column)
    if feature.kind == "boolean":
        values = [x if x in (0, 1) else None for x in values]
    if strays := column.strays(values):
        raise TreegenError(column.not_a(feature.kind, strays))
    return column.spread_numbers(values)


def _numbers_or_booleans(column: TextColumn) -> list[float | None]:
    pairs = zip(column.texts, column.numbers(), strict=True)
    return [BOOLEANS.get(text.lower()) if number is None else number for text, number in pairs]


def _number_labels(feature: Feature, column: TextColumn) -> list[Any]:
    labels: dict[Any, Any] = {label: label for label in feature.categories}
    pairs = zip(column.texts, _numbers_or_booleans(column), strict=True)
    return [None if is_gap(text) else labels.get(x, text if x is None else x) for text, x in pairs]


def _text_labels(feature: Feature, column: TextColumn) -> list[Any]:
    exact = {str(label) for label in feature.categories}
    # A model learned from a frame can have padded categories, which a file cannot show.
    stripped = {label.strip(): label for label in sorted(exact)} | {x: x for x in exact}

    def label(raw: str, text: str) -> str | None:
        if not text:
            return None
        if raw in exact:
            return raw
        if whole := text not in stripped and _WHOLE_FLOAT.fullmatch(text):
            return stripped.get(whole[1], text)
        # Where training had gaps but no category "NA", that word was how they were marked.
        return stripped.get(text, None if feature.had_missing and is_gap(text) else text)

    return list(map(label, column.raw, column.texts))
