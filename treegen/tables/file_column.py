"""A column of delimited text, read as the kind that its cells show or that a model says."""

import re
from collections.abc import Container
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from treegen.ir.cells import GAP_WORDS, CellError, is_gap, parse_number
from treegen.ir.errors import TreegenError
from treegen.ir.features import Feature
from treegen.ir.nulls import NULL_WORDS
from treegen.tables.columns import Column, Floats
from treegen.tables.encoding import decode
from treegen.tables.notation import Notation
from treegen.tables.text import SAMPLE_SIZE, TextColumn

_WHOLE_FLOAT = re.compile(r"(-?\d+)[.,]0+")


class FileColumn(TextColumn):
    """Its cells are Arrow text, which can often be read without a Python object for each."""

    notation: Notation

    @property
    def arrow(self) -> Any:
        return self.cells.__arrow_array__()

    @cached_property
    def unique(self) -> Any:
        return self.arrow.unique().drop_null()

    def first(self, rows: int = SAMPLE_SIZE) -> list[str]:
        return [cell.strip() for cell in self.arrow[:rows].to_pylist() if cell]

    @cached_property
    def floats(self) -> Floats | None:
        """None unless every cell is a plain number or a gap."""
        # The first cells go first, since a cast that fails is slow.
        if self.missing or any(parse_number(x) is None and not is_gap(x) for x in self.first(8)):
            return None
        if (numbers := _cast(self.arrow)) is None:
            cells = pc.ascii_trim_whitespace(self.arrow)
            is_missing = pc.is_in(pc.ascii_lower(cells), pa.array(GAP_WORDS))
            if (numbers := _cast(pc.if_else(is_missing, None, cells))) is None:
                return None
        if self.notation.doubts_points and pc.any(pc.match_substring(self.arrow, ".")).as_py():
            with suppress(CellError):
                self.notation.numbers(self.first())  # a cell such as 0.5 ends the doubt
            return None if self.notation.doubts_points else numbers
        return numbers


def _cast(cells: Any) -> Floats | None:
    with suppress(pa.ArrowInvalid):
        parts = (part.to_numpy(zero_copy_only=False) for part in cells.cast(pa.float64()).chunks)
        numbers: Floats = np.concatenate([np.empty(0), *parts])  # Arrow's own array is read-only
        if np.count_nonzero(np.isnan(numbers)) == cells.null_count:  # Arrow also takes "nan(1)"
            return numbers
    return None


def typed_for(feature: Feature, column: FileColumn) -> Column:
    if feature.kind == "number" and column.floats is not None:
        return column.floats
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
