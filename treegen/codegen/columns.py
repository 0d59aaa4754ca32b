"""What generated code must know of each input, to read it as ir/inputs.py says."""

import re
from collections.abc import Sequence
from datetime import time
from typing import Literal, NamedTuple, TypeAlias

from treegen.ir.cells import GAP_WORDS
from treegen.ir.features import Feature, Label
from treegen.ir.inputs import loaded_forms, missing_numbers, missing_texts, padding
from treegen.ir.rules import limit
from treegen.ir.trees import Ensemble

_MOMENT = re.compile(r"\d{4}-\d\d-\d\d( [\d:.]+)?")  # a date or timestamp, as `as_text` spells it

# What a loader makes of a text category, and that category. None if two have the same form.
Form: TypeAlias = tuple[float | bool | time, str | None]


class Column(NamedTuple):
    """A feature that the model uses."""

    position: int
    feature: Feature
    # "text" and "code" are categories whose labels are text, and numbers.
    reader: Literal["number", "date", "time", "boolean", "text", "code"]
    padding: str
    # What means a missing value. Outside text categories, the usual words (NA, null) are left out.
    texts: tuple[str, ...]
    numbers: tuple[float, ...]

    @property
    def name(self) -> str:
        return self.feature.name


def columns_of(model: Ensemble) -> list[Column]:
    return [_column(position, model.features[position]) for position in model.used_features]


def _column(position: int, feature: Feature) -> Column:
    texts, numbers = missing_texts(feature), missing_numbers(feature)
    if feature.has_text:
        return Column(position, feature, "text", padding(feature), texts, numbers)
    own = tuple(text for text in texts if text not in GAP_WORDS)
    reader = "code" if feature.kind == "category" else feature.kind
    return Column(position, feature, reader, "", own, numbers)


class ReaderTables(NamedTuple):
    """For the languages whose rows hold values of any type. Each table is by column name."""

    readers: set[str]
    missing_texts: dict[str, tuple[str, ...]]  # of text categories, where not just ""
    padding: dict[str, str]
    loaded_forms: dict[str, list[Form]]
    # For the other columns that have a spelling of their own: what means missing, both as
    # lower-case text and as the value that is read.
    markers: dict[str, list[Label]]
    decimal_commas: list[str]
    has_date_labels: bool


def reader_tables(columns: Sequence[Column]) -> ReaderTables:
    texts = [column for column in columns if column.reader == "text"]
    others = [column for column in columns if column.reader != "text"]
    commas = [
        column.name
        for column in others
        if column.feature.spelling.decimal_comma and column.reader in ("number", "code")
    ]
    labels = (str(label) for column in texts for label in column.feature.categories)
    return ReaderTables(
        readers={column.reader for column in columns},
        missing_texts={column.name: column.texts for column in texts if column.texts != ("",)},
        padding={column.name: column.padding for column in texts if column.padding},
        loaded_forms={column.name: forms for column in texts if (forms := _forms(column))},
        markers={c.name: _markers(c) for c in others if c.texts or c.name in commas},
        decimal_commas=commas,
        has_date_labels=any(map(_MOMENT.fullmatch, labels)),
    )


def _markers(column: Column) -> list[Label]:
    if not column.feature.in_seconds:
        return [*column.texts, *column.numbers]
    moments = (str(limit(column.feature, seconds)).replace(" ", "T") for seconds in column.numbers)
    return sorted({*column.texts, *moments})


def _forms(column: Column) -> list[Form]:
    numbers, booleans, times = loaded_forms(column.feature)
    codes: list[tuple[float | bool | time, int | None]] = [*numbers.items(), *booleans.items()]
    codes += [(time(t // 3600, t // 60 % 60, t % 60), code) for t, code in times.items()]
    forms: list[Form] = [
        (value, None if code is None else str(column.feature.categories[code]))
        for value, code in codes
    ]
    # A marker that was loaded as a number goes back to a text that means missing.
    markers = (number for number in column.numbers if number not in numbers)
    return forms + [(number, column.texts[0]) for number in markers if column.texts]
