"""Reads a table: whole, finding its types, or in chunks, with the types of a model."""

import logging
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from os import PathLike
from typing import Any, NamedTuple, TypeAlias, Unpack

import numpy as np
import pandas as pd

from treegen.ir.cells import LARGEST_EXACT, is_code, is_gap, parse_number
from treegen.ir.features import Feature
from treegen.tables import parquet
from treegen.tables.columns import Column, as_list, find_columns
from treegen.tables.delimited import Delimited
from treegen.tables.encoding import ALREADY_NOTED, encode_column
from treegen.tables.features import SPELLINGS, all_whole
from treegen.tables.inference import Inference
from treegen.tables.layout import find_layout
from treegen.tables.matching import typed_for
from treegen.tables.numbers import proven_decimal
from treegen.tables.options import ReadOptions
from treegen.tables.sources import Source, open_source
from treegen.tables.text import Habits, TextColumn, read_columns
from treegen.tables.totals import without_totals
from treegen.tables.unseen import Unseen

Progress: TypeAlias = Callable[[float], None] | None


class Chunk(NamedTuple):
    rows: pd.DataFrame  # the features, typed and under the model's names
    kept: pd.DataFrame  # the columns asked for with `keep`, as the file has them


def read_table(
    path: str | PathLike[str],
    *,
    categorical: Sequence[str] = (),
    ignore: Sequence[str] = (),
    **options: Unpack[ReadOptions],
) -> pd.DataFrame:
    """Read CSV, TSV, xlsx or Parquet from a file, or from standard input if `path` is "-".

    A column that mixes numbers or dates with a few words is an error, unless it is named in
    `categorical` or `ignore`: then it is read as text. The other options are `sheet`,
    `encoding`, `separator`, `decimal`, `date_order`, `first_year`, `names`, `header_line` and
    `missing`.
    """
    with open_source(path, options) as source:
        if source.parquet:
            return parquet.read(source.path)
        return _TextTable(source, options).whole(as_list(categorical), as_list(ignore))


def read_chunks(
    path: str | PathLike[str],
    features: Sequence[Feature],
    *,
    keep: Sequence[str] = (),
    empty_rows: bool = False,
    progress: Progress = None,
    **options: Unpack[ReadOptions],
) -> Iterator[Chunk]:
    """One or more chunks of the columns that `features` name, read as those kinds.

    With `empty_rows`, a row of empty cells counts as a row, unless none but such rows follow.
    """
    unseen = Unseen()
    with open_source(path, options) as source:
        read = (
            partial(_parquet_chunks, source)
            if source.parquet
            else _TextTable(source, options, empty_rows).chunks
        )
        for chunk in read(features, as_list(keep), progress):
            for feature, (_, cells) in zip(features, chunk.rows.items(), strict=True):
                if feature.kind == "category":
                    unseen.add(feature, cells.array, encode_column(cells.array, feature))
            chunk.rows.attrs[ALREADY_NOTED] = True
            yield chunk
    unseen.note(logging.WARNING)


def read_rows(
    path: str | PathLike[str], features: Sequence[Feature], **options: Unpack[ReadOptions]
) -> pd.DataFrame:
    """All the rows of `read_chunks` in one frame."""
    return pd.concat([chunk.rows for chunk in read_chunks(path, features, **options)])


def _places(
    names: Sequence[str], features: Sequence[Feature], keep: Sequence[str]
) -> tuple[list[int], list[int]]:
    used = find_columns(names, [feature.name for feature in features])
    return used, list(range(len(names))) if "*" in keep else find_columns(names, keep)


def _frame(columns: Sequence[Column], names: Sequence[str], index: "pd.Index[Any]") -> pd.DataFrame:
    frame = pd.DataFrame(dict(enumerate(columns)), index=index, copy=False)
    frame.columns = pd.Index(names)  # set last, as names can repeat
    return frame


def _parquet_chunks(
    source: Source, features: Sequence[Feature], keep: Sequence[str], progress: Progress
) -> Iterator[Chunk]:
    names = parquet.column_names(source.path)
    used, kept = ([names[place] for place in places] for places in _places(names, features, keep))
    for raw in parquet.chunks(source.path, list(dict.fromkeys(used + kept)) or names[:1], progress):
        yield Chunk(raw[used].set_axis([feature.name for feature in features], axis=1), raw[kept])


class _TextTable:
    def __init__(self, source: Source, options: ReadOptions, empty_rows: bool = False) -> None:
        self.layout = layout = find_layout(source, options)
        self.file = Delimited(source, layout, empty_rows)
        self.names = [name or f"Unnamed: {place}" for place, name in enumerate(layout.names)]
        self.missing = _missing_words(as_list(options.get("missing") or ()), self.names)
        self.first_years = [options.get("first_year")] * len(self.names)
        unknown = (column for i, column in enumerate(layout.sample) if i not in source.pointed)
        cells = (cell for column in unknown for cell in column[:50])
        decimal = options.get("decimal") or proven_decimal(cells)
        # Semicolons often go with decimal commas, so there even 1.234 is in doubt.
        points = decimal == "." or (not decimal and layout.separator != ";")
        self.habits = Habits(options.get("decimal"), options.get("date_order"), decimal, points)
        self.habits.proven.update(
            (self.names[i], ".") for i in source.pointed if i < len(self.names)
        )

    def whole(self, categorical: Sequence[str], ignore: Sequence[str]) -> pd.DataFrame:
        places = range(len(self.names))
        declared = find_columns(self.names, categorical)
        lenient = [*declared, *find_columns(self.names, ignore)]
        numbers = {place for place in places if self._pandas_can_parse(place)}
        # Only the text tells the categories 1.1 and 1.10 apart.
        numbers -= {place for place in declared if "." in "".join(self.layout.sample[place])}
        raw = self.file.read(numbers)
        if doubtful := {place for place in numbers if self._in_doubt(raw[place])}:
            raw[sorted(doubtful)] = self.file.read((), only=doubtful)
        raw = without_totals(raw, self.names, self.file.line_of)
        inference = Inference([self.names[place] for place in lenient])

        def typed(place: int) -> Column:
            if place in numbers - doubtful:
                return raw[place].to_numpy()
            return inference.typed(self._text(raw, place))

        columns = read_columns([partial(typed, place) for place in places])
        inference.note_kept_words()
        real = [i for i in places if self.layout.names[i] or not pd.isna(columns[i]).all()]
        frame = _frame([columns[i] for i in real], [self.names[i] for i in real], raw.index)
        comma = "," in (self.habits.usual_decimal, *self.habits.proven.values())
        if comma or inference.tidied or any(self.missing) or any(self.first_years):
            frame.attrs[SPELLINGS] = {
                self.names[i]: {
                    "missing": sorted(self.missing[i]),
                    "decimal_comma": comma,
                    "first_year": self.first_years[i],
                    "tidied": self.names[i] in inference.tidied,
                }
                for i in real
            }
        return frame

    def chunks(
        self, features: Sequence[Feature], keep: Sequence[str], progress: Progress
    ) -> Iterator[Chunk]:
        used, kept = _places(self.names, features, keep)
        kept = [i for i in kept if self.layout.names[i] or any(self.layout.sample[i])]
        pairs = list(zip(used, features, strict=True))
        for place, feature in pairs:
            self.missing[place].update(feature.spelling.missing)
            self.first_years[place] = self.first_years[place] or feature.spelling.first_year
            if feature.spelling.decimal_comma and not self.habits.usual_decimal:
                self.habits.points = False
        numbers = {i for i, f in pairs if f.kind == "number" and self._pandas_can_parse(i)}
        numbers -= set(kept)
        # The first column comes along because that is where a row of totals has its label.
        for raw in self.file.chunks(numbers, {0, *used, *kept}, progress):
            raw = without_totals(raw, self.names, self.file.line_of)
            columns = read_columns([partial(self._typed_for, raw, *pair) for pair in pairs])
            rows = _frame(columns, [feature.name for feature in features], raw.index)
            texts = [raw[place].fillna("").array for place in kept]
            yield Chunk(rows, _frame(texts, [self.names[place] for place in kept], raw.index))

    def _typed_for(self, raw: pd.DataFrame, place: int, feature: Feature) -> Column:
        if raw[place].dtype.kind in "iuf":
            return raw[place].to_numpy()
        return typed_for(feature, self._text(raw, place))

    def _pandas_can_parse(self, place: int) -> bool:
        """Whether a column starts with nothing but numbers that pandas reads right."""
        cells = [cell for cell in self.layout.sample[place] if not is_gap(cell)]
        if self.missing[place] or not self.habits.points:
            return False
        return all(parse_number(cell) is not None and not is_code(cell) for cell in cells)

    def _in_doubt(self, numbers: "pd.Series[Any]") -> bool:
        """Whether pandas met words further down, or may have spoiled codes."""
        values = numbers.to_numpy()
        if values.dtype.kind not in "iuf":
            return True
        if values.dtype.kind != "f":
            return self.file.has_leading_zeros
        return all_whole(values) and (
            self.file.has_leading_zeros or bool((np.abs(values) >= LARGEST_EXACT).any())
        )

    def _text(self, raw: pd.DataFrame, place: int) -> TextColumn:
        name, missing, first_year = self.names[place], self.missing[place], self.first_years[place]
        return TextColumn(name, raw[place], missing, first_year, self.habits, self.file.line_of)


def _missing_words(entries: Sequence[str], names: Sequence[str]) -> list[set[str]]:
    """For each column, the words given as WORD or as COLUMN=WORD."""
    words: list[set[str]] = [set() for _ in names]
    for entry in entries:
        column, _, word = entry.rpartition("=")
        for place in find_columns(names, [column]) if column and word else range(len(names)):
            words[place].add((word if column and word else entry).strip())
    return words
