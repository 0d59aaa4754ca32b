"""The columns of delimited text, typed from their cells or as a model says."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from treegen.ir.cells import GAP_WORDS, LARGEST_EXACT, folded, is_code, is_gap, parse_number
from treegen.ir.errors import TreegenError
from treegen.ir.features import Feature, Kind, Spelling
from treegen.ir.nulls import NULL_WORDS
from treegen.tables.columns import Column, as_list, counted, find_columns, listing
from treegen.tables.delimited import Rows, read_cells
from treegen.tables.features import SPELLINGS, all_whole
from treegen.tables.file_column import FileColumn, typed_for
from treegen.tables.inference import confirmed_kind, likely_kind, twins
from treegen.tables.layout import find_layout
from treegen.tables.notation import Notation
from treegen.tables.options import ReadOptions
from treegen.tables.sources import Source
from treegen.tables.text import SAMPLE_SIZE
from treegen.tables.totals import suspected_totals

log = logging.getLogger("treegen")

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
        nominal = set(find_columns(self.names, self._source.nominal))
        declared = {*find_columns(self.names, categorical), *nominal}
        lenient = {*declared, *find_columns(self.names, ignore)}
        tables, lines, _ = zip(*read_cells(self._source, self._layout, False), strict=True)
        rows = Rows(pa.concat_tables(tables), np.concatenate(lines))
        texts = [self._column(rows, i, self._notation(i, None)) for i in range(len(self.names))]
        # Each column keeps its floats for the steps below. Arrow can cast several at once.
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            list(pool.map(lambda text: text.floats, texts))
        if message := self._totals(texts, ()):
            raise TreegenError(message)
        columns, spellings = {}, {}
        for place, text in enumerate(texts):
            # Only the text tells the categories 1.1 and 1.10 apart.
            has_versions = place in declared and "." in "".join(text.first())
            if not has_versions and (column := _plain_numbers(text)) is not None:
                if self._options.get("decimal"):
                    text.notation.numbers(())  # to record the decimal mark
                spelling = replace(text.notation.found, first_year=None)
            elif (kind := _kind(text, place in declared, place in lenient)) == "category":
                column, spelling = self._trimmed(text)
            else:
                column, spelling = _typed(text, kind), text.spelling(kind)
            if self._layout.names[place] or not pd.isna(column).all():
                is_code_list = place in nominal and column.dtype.kind in "iuf"
                columns[place] = pd.Categorical(column) if is_code_list else column
                if spelling != Spelling():
                    noted = asdict(spelling) | {"missing": list(spelling.missing)}
                    spellings[self.names[place]] = noted
        if not nominal:  # ARFF declares its values
            self._note_kept_words()
        frame = pd.DataFrame(columns, range(len(rows.lines)), copy=False)
        frame.columns = pd.Index([self.names[place] for place in columns])  # names can repeat
        if spellings:
            frame.attrs[SPELLINGS] = spellings
        return frame

    def chunks(
        self, used: dict[int, Feature], kept: Sequence[int], every_row: bool
    ) -> Iterator[tuple[pd.DataFrame, Any, float]]:
        """The model's features, Arrow text of the columns `kept`, and the fraction read so far."""
        notations = {place: self._notation(place, used.get(place)) for place in {0, *used, *kept}}
        for place, feature in used.items():
            self._missing[place].update(feature.spelling.missing)
        for number, rows in enumerate(read_cells(self._source, self._layout, every_row)):
            # The first column comes along because that is where a row of totals has its label.
            texts = {place: self._column(rows, place, notations[place]) for place in notations}
            if number == 0:
                kept = [i for i in kept if self._layout.names[i] or any(texts[i].first())]
            columns = {place: typed_for(feature, texts[place]) for place, feature in used.items()}
            frame = pd.DataFrame(columns, range(len(rows.lines)), copy=False)
            copies = [rows.cells[place].fill_null("").cast(pa.string()) for place in kept]
            yield frame, pa.table(copies, [self.names[place] for place in kept]), rows.done
        known = {label for feature in used.values() for label in feature.categories}
        if message := self._totals(list(texts.values()), known):
            if not every_row:
                raise TreegenError(message)
            log.warning(message)

    def _notation(self, place: int, feature: Feature | None) -> Notation:
        options = self._options
        if place in self._source.pointed:
            options = {**options, "decimal": "."}
        spelling = feature.spelling if feature else None
        return Notation(spelling, options, semicolons=self._layout.separator == ";")

    def _column(self, rows: Rows, place: int, notation: Notation) -> FileColumn:
        cells = pd.arrays.ArrowExtensionArray(rows.cells[place])
        return FileColumn(self.names[place], cells, notation, self._missing[place], rows.lines)

    def _totals(self, columns: Sequence[FileColumn], known: Collection[object]) -> str | None:
        is_settled = self._options.get("last_line") or self._source.nominal
        return None if is_settled else suspected_totals(columns, known)

    def _trimmed(self, column: FileColumn) -> tuple[Column, Spelling]:
        """Most text columns need no change, which their distinct values show."""
        cells, values, missing = column.arrow, column.unique, ["", *column.missing]
        stripped = pc.utf8_trim_whitespace(values)
        special = stripped.filter(pc.is_in(stripped, pa.array([*missing, *_GAP_LIKE]))).to_pylist()
        padded = values.filter(pc.not_equal(stripped, values)).to_pylist()
        if padded or set(special) & set(missing):
            cells = pc.utf8_trim_whitespace(cells)
            cells = pc.if_else(pc.is_in(cells, pa.array(missing)), None, cells)
        for word in sorted(set(special) - set(missing)):
            self._kept_words[word][column.name] = pc.sum(pc.equal(cells, word)).as_py()
        if len(stripped) <= _MANY_CATEGORIES:
            _note_case_twins(column.name, stripped.to_pylist())
        edges = "".join({text.replace(text.strip(), "", 1) for text in padded})
        tidied = bool(edges) or self._layout.spaced
        padding = "".join(sorted(set(edges) - {" "}))
        spelling = Spelling(missing=tuple(sorted(column.missing)), tidied=tidied, padding=padding)
        return cells.to_pandas().array, spelling

    def _note_kept_words(self) -> None:
        for word, columns in self._kept_words.items():
            one = f' (or `missing=["{next(iter(columns))}={word}"]` for one column)'
            log.warning(
                f"{word!r} is kept as a value in {listing(columns, 20)} "
                f"({counted(sum(columns.values()), 'cell')}); if it means missing, use "
                f'`missing=["{word}"]`{one if len(columns) > 1 else ""}'
            )


def _plain_numbers(column: FileColumn) -> Column | None:
    """None if a cell is neither a number nor a gap, or may be a code that a number would spoil."""
    if (numbers := column.floats) is None:
        return None
    if any(map(is_code, first := column.first())) or twins(first):
        return None
    if all_whole(numbers):
        cells = pc.ascii_trim_whitespace(column.arrow)
        zero_led = cells.filter(pc.and_(pc.starts_with(cells, "0"), pc.not_equal(cells, "0")))
        is_too_long = (np.abs(numbers) >= LARGEST_EXACT).any()
        if is_too_long or pc.any(pc.ascii_is_decimal(zero_led)).as_py():
            return None
        if not np.isnan(numbers).any() and all(type(parse_number(x)) is int for x in first):
            return numbers.astype(np.int64)
    return numbers


def _kind(column: FileColumn, declared: bool, lenient: bool) -> Kind:
    texts = map(str.strip, column.unique[:: 1 + len(column.unique) // SAMPLE_SIZE].to_pylist())
    kind = likely_kind({text for text in texts if not is_gap(text) and text not in column.missing})
    if declared and kind in ("date", "time"):
        return "category"
    try:
        kind = confirmed_kind(column, kind, strict=not lenient)
        return "category" if kind == "number" and declared and _would_merge(column) else kind
    except TreegenError as error:
        if lenient:
            return "category"
        advice = f'`categorical=["{column.name}"]` or `ignore=`'
        raise TreegenError(f"{error} (or, if it is text, use {advice})") from None


def _typed(column: FileColumn, kind: Kind) -> Column:
    if kind == "number":  # integers if every row has one, as pandas would give
        pairs = zip(column.checked(kind), column.counts.tolist(), strict=True)
        numbers = [number if count else 0 for number, count in pairs]
        whole = all(type(x) is int and abs(x) < 2**63 for x in numbers)
        return np.array(numbers, np.int64 if whole else np.float64)[column.codes]
    if kind == "boolean":
        flags = pd.Series(column.encoded(kind))
        return flags.astype("boolean").array if flags.hasnans else flags.to_numpy(bool)
    return typed_for(Feature(column.name, kind), column)


def _would_merge(column: FileColumn) -> bool:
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


def _missing_words(entries: Sequence[str], names: Sequence[str]) -> list[set[str]]:
    """For each column, the words given as WORD or as COLUMN=WORD."""
    words: list[set[str]] = [set() for _ in names]
    for entry in entries:
        column, _, word = entry.rpartition("=")
        for place in find_columns(names, [column]) if column and word else range(len(names)):
            words[place].add((word if column and word else entry).strip())
    return words
