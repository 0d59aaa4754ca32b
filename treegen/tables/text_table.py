"""The columns of delimited text, typed from their cells or as a model says."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from treegen.ir.cells import GAP_WORDS, LARGEST_EXACT, folded, is_code, is_gap, parse_number
from treegen.ir.errors import TreegenError
from treegen.ir.features import Feature, Kind, Spelling
from treegen.tables.columns import Column, as_list, counted, find_columns, listing
from treegen.tables.dates import iso_moments
from treegen.tables.delimited import Delimited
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

_MANY_CATEGORIES = 1_000
_GAP_LIKE = sorted(
    {case(word) for word in {*GAP_WORDS, "none"} - {""} for case in (str, str.upper, str.title)}
    | {"NaN"}
)


class TextTable:
    """With `features`, it is read for a model. With `every_row`, empty rows count as rows."""

    def __init__(
        self,
        source: Source,
        options: ReadOptions,
        features: Sequence[Feature] = (),
        every_row: bool = False,
    ) -> None:
        self._source, self._options = source, options
        self._features, self._every_row = features, every_row
        self._layout = find_layout(source, options, {feature.name for feature in features})
        self._file = Delimited(source, self._layout, every_row)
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
        numbers = {place for place in places if self._starts_with_numbers(place)}
        # Only the text tells the categories 1.1 and 1.10 apart.
        numbers -= {place for place in declared if "." in "".join(self._layout.sample[place])}
        raw = self._file.read(numbers)
        if again := {i for i in numbers if not self._parsed_well(raw[i], i, notations[i])}:
            raw[sorted(again)] = self._file.read((), only=again)
        self._check_totals(raw)
        columns, spellings = {}, {}
        for place, notation in enumerate(notations):
            if place in numbers - again:
                column, spelling = raw[place].to_numpy(), self._plain_spelling(place, notation)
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
        self._note_kept_words()
        frame = _frame(list(columns.values()), [self.names[i] for i in columns], raw.index)
        if spellings:
            frame.attrs[SPELLINGS] = spellings
        return frame

    def chunks(
        self, used: Sequence[int], kept: Sequence[int], progress: Callable[[float], None] | None
    ) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
        """The model's features from the columns `used`, and the text of the columns `kept`."""
        kept = [i for i in kept if self._layout.names[i] or any(self._layout.sample[i])]
        pairs = dict(zip(used, self._features, strict=True))
        notations = {place: self._notation(place, feature) for place, feature in pairs.items()}
        for place, feature in pairs.items():
            self._missing[place].update(feature.spelling.missing)
        numbers = {
            place
            for place, feature in pairs.items()
            if feature.kind == "number" and place not in kept and self._starts_with_numbers(place)
            if notations[place].reads_plainly(self._present(place))
        }
        raw = None
        # The first column comes along because that is where a row of totals has its label.
        for raw in self._file.chunks(numbers, {0, *used, *kept}, progress):
            columns = [
                raw[place].to_numpy()
                if raw[place].dtype.kind in "iuf"
                else typed_for(feature, self._text(raw, place, notations[place]))
                for place, feature in pairs.items()
            ]
            texts = [raw[place].fillna("").array for place in kept]
            yield (
                _frame(columns, [feature.name for feature in self._features], raw.index),
                _frame(texts, [self.names[place] for place in kept], raw.index),
            )
        if raw is not None:
            self._check_totals(raw)

    def _notation(self, place: int, feature: Feature | None) -> Notation:
        options = self._options
        if place in self._source.pointed:
            options = {**options, "decimal": "."}
        # Semicolons often go with decimal commas, so there even 1.250 is in doubt.
        doubts_points = self._layout.separator == ";"
        return Notation(feature.spelling if feature else None, options, doubts_points)

    def _text(self, raw: pd.DataFrame, place: int, notation: Notation) -> TextColumn:
        def line_of(row: int) -> int:
            return self._file.line_of(raw.index[row])

        cells = raw[place].array
        return TextColumn(self.names[place], cells, notation, self._missing[place], line_of)

    def _present(self, place: int) -> list[str]:
        return [cell for cell in dict.fromkeys(self._layout.sample[place]) if not is_gap(cell)]

    def _starts_with_numbers(self, place: int) -> bool:
        """Whether pandas may parse a column, which is many times faster."""
        cells = self._present(place)
        is_plain = all(parse_number(cell) is not None and not is_code(cell) for cell in cells)
        return is_plain and not self._missing[place] and not twins(cells)

    def _parsed_well(self, numbers: "pd.Series[Any]", place: int, notation: Notation) -> bool:
        """False if pandas met words further down, or may have spoiled codes or 1.250."""
        values = numbers.to_numpy()
        if values.dtype.kind != "f":
            return values.dtype.kind in "iu" and not self._file.has_leading_zeros
        if not notation.reads_plainly(self._present(place)):
            return False
        return not all_whole(values) or not (
            self._file.has_leading_zeros or (np.abs(values) >= LARGEST_EXACT).any()
        )

    def _plain_spelling(self, place: int, notation: Notation) -> Spelling:
        if self._options.get("decimal") or self._layout.separator == ";":
            notation.numbers(self._present(place))
        return replace(notation.found, first_year=None)

    def _check_totals(self, raw: pd.DataFrame) -> None:
        if self._options.get("last_line") or self._source.nominal:
            return
        known = {label for feature in self._features for label in feature.categories}
        if message := suspected_totals(raw, self._file.line_of, known):
            if not self._every_row:
                raise TreegenError(message)
            log.warning(message)

    def _kind(self, column: TextColumn, declared: bool, lenient: bool) -> Kind:
        kind = likely_kind(column.sample())
        if declared and kind in ("date", "time"):
            return "category"
        try:
            if kind == "date" and not column.missing and iso_moments(column.cells) is not None:
                return kind
            kind = confirmed_kind(column, kind, strict=not lenient)
            if kind == "number" and declared and _would_merge(column):
                return "category"
            is_unconfirmed = kind == "number" and not self._options.get("decimal")
            if is_unconfirmed and (pair := twins(column.texts)):
                raise TreegenError(
                    f"column {column.name!r}: {pair[0]!r} and {pair[1]!r} would be the same "
                    'number; confirm that with `decimal="."`'
                )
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


def _frame(columns: Sequence[Column], names: Sequence[str], index: "pd.Index[Any]") -> pd.DataFrame:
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
