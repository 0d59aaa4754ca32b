"""Reads a file's column of text as the kind that a model says it is."""

import re
from collections.abc import Container
from typing import Any

import numpy as np
import pandas as pd

from treegen.ir.cells import is_gap
from treegen.ir.errors import TreegenError
from treegen.ir.features import Feature
from treegen.ir.nulls import NULL_WORDS
from treegen.tables.columns import Column
from treegen.tables.encoding import decode
from treegen.tables.text import TextColumn

_WHOLE_FLOAT = re.compile(r"(-?\d+)[.,]0+")


def typed_for(feature: Feature, column: TextColumn) -> Column:
    if feature.kind == "category":
        labels = _text_labels(feature, column) if feature.has_text else _labels(feature, column)
        present = dict.fromkeys(label for label in labels if label is not None)
        places = {label: place for place, label in enumerate(present)}
        codes = np.array([places.get(label, -1) for label in labels], np.intp)[column.codes]
        return pd.Categorical.from_codes(codes, pd.Index(list(places), dtype=object))
    if feature.kind == "date":
        if column.iso_moments is None:
            return np.array(column.checked("date"), "datetime64[s]")[column.codes]
        return column.iso_moments.astype("datetime64[s]")
    encoded = column.encoded(feature.kind)
    return decode(encoded, feature) if feature.kind == "time" else encoded


def _labels(feature: Feature, column: TextColumn) -> list[Any]:
    """For categories that are numbers. Other text stays, to be counted as unseen."""
    known: dict[Any, Any] = {label: label for label in feature.categories}
    numbers, strays = column.read("number")
    labels = [known.get(number, number) for number in numbers]
    for place in strays:
        labels[place] = column.texts[place]
    return labels


def _text_labels(feature: Feature, column: TextColumn) -> list[Any]:
    exact = {str(label) for label in feature.categories}
    # A model learned from a frame can have padded categories, which a tidier file lacks.
    known = {label.strip(): label for label in sorted(exact)} | {x: x for x in exact}
    # Format 1 models record no words for a missing value, and take any usual one.
    gaps_unknown = feature.had_missing and not (feature.spelling.missing or feature.open_ended)
    if "null words" in feature.refuses:
        gaps_unknown = False
        _refuse_null_words(column, known)

    def label(cell: str | None, text: str) -> str | None:
        if cell in exact and cell.strip() not in column.missing:
            return cell
        if not text or (gaps_unknown and is_gap(text) and text not in known):
            return None
        whole = _WHOLE_FLOAT.fullmatch(text)
        return known.get(text) or known.get(whole[1] if whole else text, text)

    return list(map(label, column.distinct[1], column.texts))


def _refuse_null_words(column: TextColumn, known: Container[str]) -> None:
    """pandas would give the source a missing value for NA, and a database an unseen category."""
    for place, text in enumerate(column.texts):
        if text in NULL_WORDS and text not in known:
            raise TreegenError(
                f"{column.where([place])} may be a missing value or a new category; if it is "
                f'missing, give `missing=["{text}"]`, and load it as a null for emitted code too'
            )
