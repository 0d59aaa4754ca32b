"""A column of text or mixed values, and its reading as numbers, dates, times or booleans."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, time, timedelta
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np

from treegen.ir.cells import BOOLEANS, CellError, is_gap, parse_number
from treegen.ir.errors import TreegenError
from treegen.ir.features import Feature, Kind, Spelling
from treegen.ir.inputs import missing_numbers, time_seconds
from treegen.tables.columns import Codes, Column, Floats, distinct, listing
from treegen.tables.dates import has_zone, is_iso, iso_moments, parse_date, parse_time, to_seconds
from treegen.tables.notation import Notation, Values

SAMPLE_SIZE = 200
_MOST_MISSING_WORDS = 10  # more different ones than this are units or another spelling


@dataclass
class TextColumn:
    """Works on the distinct cells, and spreads the results over the rows at the end."""

    name: str
    cells: Column
    notation: Notation | None  # None if only plain numbers may be read
    missing: Collection[str] = ()  # markers for a missing value
    lines: Any = None  # each row's line in the file; None if the column is a frame's
    _read: dict[Kind, tuple[Values, list[int]]] = field(default_factory=dict)

    @cached_property
    def distinct(self) -> tuple[Codes, list[Any]]:
        return distinct(self.cells, self.name)

    @cached_property
    def iso_moments(self) -> Any:
        return None if self.missing else iso_moments(self.cells)

    @property
    def codes(self) -> Codes:
        return self.distinct[0]

    @cached_property
    def counts(self) -> Codes:
        return np.bincount(self.codes, minlength=len(self.texts))

    @cached_property
    def texts(self) -> list[str]:
        """The distinct cells without spaces round them. A marker, or no text, gives ""."""
        texts = [cell.strip() if isinstance(cell, str) else "" for cell in self.distinct[1]]
        return ["" if text in self.missing else text for text in texts] if self.missing else texts

    def where(self, places: Sequence[int]) -> str:
        """The column, line and value of the first row that holds one of these distinct cells."""
        row = int(np.isin(self.codes, places).argmax())
        line = f"row {row + 1}" if self.lines is None else f"line {self.lines[row]}"
        place = self.codes[row]
        cell = self.texts[place] or self.distinct[1][place]
        return f"column {self.name!r}, {line}: {listing([cell])}"

    def read(self, kind: Kind) -> tuple[Values, list[int]]:
        """Each distinct cell's encoded value, and the cells that are neither read nor missing."""
        if kind not in self._read:
            try:
                self._read[kind] = self._with_strays(self._parse(kind), kind)
            except CellError as error:
                advice = " in read_table, or convert the column" if self.lines is None else ""
                raise TreegenError(f"{self.where([error.place])} {error}{advice}") from None
        return self._read[kind]

    def checked(self, kind: Kind) -> Values:
        """As `read`, but a cell that cannot be read is an error."""
        values, strays = self.read(kind)
        if not strays:
            return values
        problem = f"{self.where(strays)} is not a {kind}"
        if (others := int(self.counts[strays].sum()) - 1) > 0:
            problem += f" (nor {'is' if others == 1 else 'are'} {others:,} more)"
        if self.lines is not None and len(strays) > _MOST_MISSING_WORDS:
            problem += "; correct them in the file"
        elif self.lines is not None:
            problem += (
                f'; correct it, or declare it with `missing=["{self.texts[strays[0]][:60]}"]`'
            )
        raise TreegenError(problem)

    def encoded(self, kind: Kind) -> Floats:
        return np.array(self.checked(kind), np.float64)[self.codes]

    def was_read(self, kind: Kind) -> bool:
        return kind in self._read

    def spelling(self, kind: Kind) -> Spelling:
        """What a model must know to read this column again."""
        found = self.notation.found if self.notation else Spelling()
        markers, tidied = set(self.missing), found.tidied
        if self.was_read(kind) and kind in ("date", "time"):
            is_plain = is_iso if kind == "date" else lambda text: time_seconds(text) is not None
            tidied = not all(is_plain(text) or is_gap(text) for text in self.texts)
        if self.was_read(kind) and kind == "date":
            found = replace(found, zoned=any(map(has_zone, self.distinct[1][:SAMPLE_SIZE])))
        if kind == "date":  # a loader may make a date of the marker 31/12/9999
            moments = (parse_date(word, found.date_order or "dmy") for word in self.missing)
            markers.update(str(np.datetime64(x, "s")) for x in moments if x is not None)
        return replace(found, missing=tuple(sorted(markers)), tidied=tidied)

    def _parse(self, kind: Kind) -> Values:
        texts, notation = self.texts, self.notation
        if kind == "time":
            return list(map(parse_time, texts))
        if notation and kind == "date":
            return notation.dates(texts)
        return notation.numbers(texts) if notation else list(map(parse_number, texts))

    def _with_strays(self, values: Values, kind: Kind) -> tuple[Values, list[int]]:
        cells, strays = self.distinct[1], []
        words = {word.lower() for word in self.missing}
        # A model's number may come as a boolean, but "true" among numbers in training is a fault.
        truths = {} if kind == "number" and self.notation and self.notation.learning else BOOLEANS
        for place in [place for place, value in enumerate(values) if value is None]:
            cell, text = cells[place], self.texts[place].lower()
            if not (cell is None or (isinstance(cell, str) and (is_gap(text) or text in words))):
                values[place] = _typed(truths.get(text, cell), kind)
                if values[place] is None:
                    strays.append(place)
        if self.missing:  # -999 is also -999.0
            spelling = Spelling(missing=tuple(self.missing))
            markers = set(missing_numbers(Feature(self.name, kind, spelling=spelling)))
            values = [None if value in markers else value for value in values]
        if kind == "boolean":
            strays += [place for place, value in enumerate(values) if value not in (0, 1, None)]
        return values, [place for place in strays if self.counts[place]]


def _typed(value: Any, kind: Kind) -> float | None:
    """The encoding of a value that is not text, if it is of this kind."""
    if kind == "date":
        return to_seconds(value) if isinstance(value, date) else None
    if kind == "time":
        return seconds_of_day(value)
    if isinstance(value, int):
        value = Decimal(value)  # which becomes infinity where an int would overflow
    return float(value) if isinstance(value, float | Decimal) else None


def seconds_of_day(value: Any) -> int | None:
    if isinstance(value, time):
        return value.hour * 3600 + value.minute * 60 + value.second
    # MySQL's drivers give a TIME as a timedelta.
    return value.seconds if isinstance(value, timedelta) and not value.days else None
