"""The columns of delimited text, typed from their cells or as a model says."""

import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from treegen.ir.cells import GAP_WORDS, LARGEST_EXACT, folded, is_code, is_gap, parse_number
from treegen.ir.errors import TreegenError
from treegen.ir.features import Feature, Kind, Spelling
from treegen.ir.nulls import NULL_WORDS
from treegen.tables.columns import (
    Column,
    Floats,
    as_list,
    counted,
    find_columns,
    frame_column,
    listing,
)
from treegen.tables.delimited import read_cells
from treegen.tables.features import SPELLINGS, all_whole
from treegen.tables.inference import confirmed_kind, likely_kind, twins
from treegen.tables.layout import find_layout
from treegen.tables.matching import typed_for
from treegen.tables.notation import Notation
from treegen.tables.options import ReadOptions
from treegen.tables.sources import Source
from treegen.tables.text import TextColumn
from treegen.tables.totals import suspected_totals

log = logging.getLogger("treegen")

Parser: TypeAlias = Callable[[Any], Column | None]  # Arrow text to numbers, if all are plain

_MANY_CATEGORIES = 1_000
_GAP_LIKE = {*NULL_WORDS, *GAP_WORDS, *map(str.upper, GAP_WORDS), *map(str.title, GAP_WORDS)} - {""}


class TextTable:
    """With `features`, it is read for a model."""

    def __init__(
        self, source: Source, options: ReadOptions, features: Sequence[Feature] = ()
    ) -> None:
        self._source, self._options = source, options
        self._layout = find_layout(source, options, {feature.name for feature in features})
        self.names = [name or f"Unnamed: {place}" for place, name in enumerate(self._layout.names)]
        self._missing = _missing_words(as_list(options.get("missing") or ()), self.names)
        self._kept_words: dict[str, dict[str, int]] = defaultdict(dict)  # word -> column -> rows

    def whole(self, categorical: Sequence[str], ignore: Sequence[str]) -> pd.DataFrame:
        """Every column, as the kind that its cells show."""
        places = range(len(self.names))
        nominal = set(find_columns(self.names, self._source.nominal))
        declared = {*find_columns(self.names, categorical), *nominal}
        lenient = {*declared, *find_columns(self.names, ignore)}
        notations = [self._notation(place, None) for place in places]
        # Only the text tells the categories 1.1 and 1.10 apart.
        versions = {place for place in declared if "." in "".join(self._layout.sample[place])}
        raw = self._all_rows(self._parsers({i: notations[i] for i in places if i not in versions}))
        if message := self._totals(raw, ()):
            raise TreegenError(message)
        columns, spellings = {}, {}
        for place, notation in enumerate(notations):
            if raw[place].dtype.kind in "if":
                if self._options.get("decimal") or self._layout.separator == ";":
                    notation.numbers(self._present(place))  # to record the decimal mark
                column = frame_column(raw, place)  # `to_numpy` would make it read-only
                spelling = replace(notation.found, first_year=None)
            else:
                text = self._text(raw, place, notation)
                kind = self._kind(text, place in declared, place in lenient)
                column, spelling = self._typed(text, kind)
            if self._layout.names[place] or not pd.isna(column).all():
                is_code_list = place in nominal and column.dtype.kind in "iuf"
                columns[place] = pd.Categorical(column) if is_code_list else column
                if spelling != Spelling():
                    noted = asdict(spelling) | {"missing": list(spelling.missing)}
                    spellings[self.names[place]] = noted
        if not nominal:  # ARFF declares its values
            self._note_kept_words()
        frame = _frame(list(columns.values()), [self.names[i] for i in columns], range(len(raw)))
        if spellings:
            frame.attrs[SPELLINGS] = spellings
        return frame

    def chunks(
        self,
        used: dict[int, Feature],
        kept: Sequence[int],
        every_row: bool,
        progress: Callable[[float], None] | None,
    ) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
        """The model's features, by their places in the file, and the text of the columns `kept`."""
        kept = [i for i in kept if self._layout.names[i] or any(self._layout.sample[i])]
        notations = {place: self._notation(place, feature) for place, feature in used.items()}
        for place, feature in used.items():
            self._missing[place].update(feature.spelling.missing)
        parsers = self._parsers({i: notations[i] for i in used if used[i].kind == "number"})
        index = range(0)
        for table, lines in read_cells(self._source, self._layout, every_row, progress):
            # The first column comes along because that is where a row of totals has its label.
            cells = {}
            for place in sorted({0, *used, *kept}):
                numbers = parsers[place](table[place]) if place in parsers else None
                cells[place] = table[place].to_pandas().array if numbers is None else numbers
            raw = pd.DataFrame(cells, lines, copy=False)
            columns = [
                raw[place].to_numpy()
                if raw[place].dtype.kind in "if"
                else typed_for(feature, self._text(raw, place, notations[place]))
                for place, feature in used.items()
            ]
            texts = [table[place].fill_null("").to_pandas().array for place in kept]
            index = range(index.stop, index.stop + len(raw))
            yield (
                _frame(columns, [feature.name for feature in used.values()], index),
                _frame(texts, [self.names[place] for place in kept], index),
            )
        if message := self._totals(raw, {x for f in used.values() for x in f.categories}):
            if not every_row:
                raise TreegenError(message)
            log.warning(message)

    def _notation(self, place: int, feature: Feature | None) -> Notation:
        options = self._options
        if place in self._source.pointed:
            options = {**options, "decimal": "."}
        # Semicolons often go with decimal commas, so there even 1.250 is in doubt.
        doubts_points = self._layout.separator == ";"
        return Notation(feature.spelling if feature else None, options, doubts_points)

    def _text(self, raw: pd.DataFrame, place: int, notation: Notation) -> TextColumn:
        cells = raw[place].array
        return TextColumn(self.names[place], cells, notation, self._missing[place], raw.index)

    def _present(self, place: int) -> list[str]:
        return [cell for cell in dict.fromkeys(self._layout.sample[place]) if not is_gap(cell)]

    def _parsers(self, notations: dict[int, Notation]) -> dict[int, Parser]:
        """For each column that starts with plain numbers, which Arrow reads far faster."""
        return {
            place: partial(
                _plain_numbers,
                as_floats=any(isinstance(parse_number(cell), float) for cell in sample),
                points=notation.reads_plainly(sample),
            )
            for place, notation in notations.items()
            if not self._missing[place] and _looks_plain(sample := self._present(place))
        }

    def _all_rows(self, parsers: dict[int, Parser], note: bool = True) -> pd.DataFrame:
        """Numbers are parsed chunk by chunk, since keeping their text would slow the reading."""
        pieces: list[list[Any]] = [[] for _ in self.names]
        lines = []
        for table, numbers in read_cells(self._source, self._layout, False, note=note):
            lines.append(numbers)
            for place, cells in enumerate(table.columns):
                pieces[place] += [parsers[place](cells)] if place in parsers else cells.chunks
        sound = {
            i: parser for i, parser in parsers.items() if all(x is not None for x in pieces[i])
        }
        if len(sound) < len(parsers):
            return self._all_rows(sound, note=False)
        columns = {
            place: np.concatenate(parts)
            if place in parsers
            else pa.chunked_array(parts, pa.large_string()).to_pandas().array
            for place, parts in enumerate(pieces)
        }
        return pd.DataFrame(columns, np.concatenate(lines), copy=False)

    def _totals(self, raw: pd.DataFrame, known: Collection[object]) -> str | None:
        is_settled = self._options.get("last_line") or self._source.nominal
        return None if is_settled else suspected_totals(raw, known)

    def _kind(self, column: TextColumn, declared: bool, lenient: bool) -> Kind:
        kind = likely_kind(column.sample())
        if declared and kind in ("date", "time"):
            return "category"
        try:
            kind = confirmed_kind(column, kind, strict=not lenient)
            if kind == "number" and declared and _would_merge(column):
                return "category"
        except TreegenError as error:
            if lenient:
                return "category"
            advice = f'`categorical=["{column.name}"]` or `ignore=`'
            raise TreegenError(f"{error} (or, if it is text, use {advice})") from None
        return kind

    def _typed(self, column: TextColumn, kind: Kind) -> tuple[Column, Spelling]:
        if kind == "category":
            return self._trimmed(column)
        typed: Column
        if kind == "number":  # integers if every row has one, as pandas would give
            pairs = zip(column.checked(kind), column.counts.tolist(), strict=True)
            numbers = [number if count else 0 for number, count in pairs]
            whole = all(type(x) is int and abs(x) < 2**63 for x in numbers)
            typed = np.array(numbers, np.int64 if whole else np.float64)[column.codes]
        elif kind == "boolean":
            flags = pd.Series(column.encoded(kind))
            typed = flags.astype("boolean").array if flags.hasnans else flags.to_numpy(bool)
        else:
            typed = typed_for(Feature(column.name, kind), column)
        return typed, column.spelling(kind)

    def _trimmed(self, column: TextColumn) -> tuple[Column, Spelling]:
        """Most text columns need no change, which their distinct values show."""
        cells, values = pd.Series(column.cells, copy=False), pd.Series(column.unique, copy=False)
        stripped, missing = values.str.strip(), ["", *column.missing]
        special = set(stripped[stripped.isin([*missing, *_GAP_LIKE])].tolist())
        padded = [] if stripped.equals(values) else values[stripped != values].tolist()
        if padded or special & set(missing):
            cells = cells.str.strip()
            cells = cells.mask(cells.isin(missing))
        for word in sorted(special - set(missing)):
            self._kept_words[word][column.name] = int((cells == word).sum())
        if len(stripped) <= _MANY_CATEGORIES:
            _note_case_twins(column.name, stripped.tolist())
        edges = "".join({text.replace(text.strip(), "", 1) for text in padded})
        tidied = bool(edges) or self._layout.spaced
        padding = "".join(sorted(set(edges) - {" "}))
        return cells.array, replace(column.spelling("category"), tidied=tidied, padding=padding)

    def _note_kept_words(self) -> None:
        for word, columns in self._kept_words.items():
            one = f' (or `missing=["{next(iter(columns))}={word}"]` for one column)'
            log.warning(
                f"{word!r} is kept as a value in {listing(columns, 20)} "
                f"({counted(sum(columns.values()), 'cell')}); if it means missing, use "
                f'`missing=["{word}"]`{one if len(columns) > 1 else ""}'
            )


def _looks_plain(sample: Sequence[str]) -> bool:
    return not (
        any(parse_number(cell) is None or is_code(cell) for cell in sample) or twins(sample)
    )


def _plain_numbers(cells: Any, as_floats: bool, points: bool) -> Column | None:
    """None if a cell is neither a number nor a gap, or may be a code that a number would spoil."""
    if not points and _any(pc.match_substring(cells, ".")):  # 1.250 may be 1250
        return None
    if (numbers := _floats(cells)) is None:
        cells = pc.ascii_trim_whitespace(cells)
        cells = pc.if_else(pc.is_in(pc.ascii_lower(cells), pa.array(GAP_WORDS)), None, cells)
        if (numbers := _floats(cells)) is None:
            return None
    if all_whole(numbers):
        zero_led = pc.and_(pc.starts_with(cells, "0"), pc.greater(pc.binary_length(cells), 1))
        is_too_long = (np.abs(numbers) >= LARGEST_EXACT).any()
        if is_too_long or _any(pc.ascii_is_decimal(cells.filter(zero_led))):
            return None
        if not (as_floats or cells.null_count):
            return numbers.astype(np.int64)
    return numbers


def _floats(cells: Any) -> Floats | None:
    with suppress(pa.ArrowInvalid):
        numbers: Floats = cells.cast(pa.float64()).to_numpy()
        if np.count_nonzero(np.isnan(numbers)) == cells.null_count:  # Arrow also takes "nan(1)"
            return numbers
    return None


def _any(flags: Any) -> bool:
    return bool(pc.any(flags).as_py())


def _would_merge(column: TextColumn) -> bool:
    """Whether labels such as 1.1 and 1.10 would become one. 1 and 1.0 are meant to."""
    pairs = zip(column.texts, column.checked("number"), strict=True)
    fractions = {text: number for text, number in pairs if number and number % 1 > 0}
    return len(set(fractions.values())) < len(fractions)


def _note_case_twins(name: str, texts: Sequence[str]) -> None:
    first: dict[str, str] = {}
    for text in texts:
        if first.setdefault(folded(text), text) != text:
            pair = f"{listing([first[folded(text)]])} and {listing([text])}"
            log.warning(
                f"column {name!r}: {pair} differ only by case or accent form; both are kept"
            )
            return


def _frame(columns: Sequence[Column], names: Sequence[str], index: range) -> pd.DataFrame:
    frame = pd.DataFrame(dict(enumerate(columns)), index=index, copy=False)
    frame.columns = pd.Index(names)  # set last, as names can repeat
    return frame


def _missing_words(entries: Sequence[str], names: Sequence[str]) -> list[set[str]]:
    """For each column, the words given as WORD or as COLUMN=WORD."""
    words: list[set[str]] = [set() for _ in names]
    for entry in entries:
        column, _, word = entry.rpartition("=")
        for place in find_columns(names, [column]) if column and word else range(len(names)):
            words[place].add((word if column and word else entry).strip())
    return words
