"""A short cut for one row in a dict: making columns of it takes far longer than scoring it.

It takes only values whose reading is beyond doubt, and leaves all others to tables/encoding.py.
"""

import struct
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime, timedelta
from math import nan
from typing import Any

import numpy as np

from treegen.ir.features import EPOCH, Feature
from treegen.ir.formulas import Floats
from treegen.ir.inputs import missing_numbers
from treegen.ir.trees import Ensemble

_PLAIN_NUMBERS = {float, int, np.float64, type(None)}
_SECOND = timedelta(seconds=1)


class OneRow(Mapping[int, Floats]):
    """The columns of a single row, held as the doubles that C takes."""

    def __init__(self, doubles: bytes) -> None:
        self.doubles = doubles

    def __getitem__(self, position: int) -> Floats:
        return np.frombuffer(self.doubles)[[position]]

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self)))

    def __len__(self) -> int:
        return len(self.doubles) // 8


class RowReader:
    def __init__(self, model: Ensemble) -> None:
        used = set(model.used_features)
        self._names = [feature.name for feature in model.inputs]
        self._readers = [
            (place, reader)
            for place, position in enumerate(model.used_features)
            if (reader := _plain_reader(model.features[position]))
        ]
        layout = ("d" if position in used else "8x" for position in range(len(model.features)))
        self._pack = struct.Struct("".join(layout)).pack

    def read(self, rows: object) -> tuple[OneRow, int] | None:
        """The columns and their length, or None if the rows are no dict of plain values."""
        if type(rows) is not dict or not self._names:
            return None
        try:
            values = [rows[name] for name in self._names]
            for place, read in self._readers:
                values[place] = read(values[place])
            types = set(map(type, values))
            if type(None) in types:
                values = [nan if value is None else value for value in values]
            return (OneRow(self._pack(*values)), 1) if types <= _PLAIN_NUMBERS else None
        except (KeyError, TypeError, struct.error):
            return None


def _plain_reader(feature: Feature) -> Callable[[Any], Any] | None:
    """None if a number can go to C as it is. A value that needs more care raises an error."""
    markers = missing_numbers(feature)
    if not feature.ordered:
        codes: dict[Any, float] = {label: code for code, label in enumerate(feature.categories)}
        return (
            {x: code for x, code in codes.items() if x not in markers} | {None: nan}
        ).__getitem__
    if feature.kind == "number" and not markers:
        return None

    def read(value: Any) -> Any:
        if feature.kind == "date" and type(value) is datetime:
            value = (value - EPOCH) // _SECOND  # a TypeError if it has a time zone
        elif value is not None and (feature.in_seconds or type(value) not in _PLAIN_NUMBERS):
            raise TypeError
        return nan if value in markers else value

    return read
