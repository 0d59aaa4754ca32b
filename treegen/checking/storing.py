"""Values as a column of the user's own table can hold them."""

import math
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_UP, Context, Decimal
from typing import Any, Literal, TypeAlias

import numpy as np

from treegen.databases.column_types import ColumnType
from treegen.ir.cells import parse_number
from treegen.ir.features import Feature, moment_at
from treegen.ir.formulas import Floats
from treegen.ir.inputs import loaded_forms
from treegen.ir.rules import limit

# "nearest" is what storing a value does. Probes go up or down, to stay on their side of a split.
Rounding: TypeAlias = Literal["nearest", "up", "down"]

_DECIMAL_ROUNDINGS = {"nearest": ROUND_HALF_UP, "up": ROUND_CEILING, "down": ROUND_FLOOR}
_WIDE = Context(prec=2_000)  # room for any double, at any scale that an engine allows


def probe_roundings(feature: Feature, encoded: Floats, thresholds: set[float]) -> list[Rounding]:
    """A probe just above a threshold goes up, so that 6.5 and the next float become 6 and 7."""
    before = encoded - 1 if feature.in_seconds else np.nextafter(encoded, -np.inf)
    return ["up" if x in thresholds else "down" for x in before.tolist()]


def stored(
    feature: Feature, column: ColumnType, values: list[Any], roundings: list[Rounding]
) -> list[Any]:
    """Plain values, each changed to one that the column can hold, or to None if it has none."""
    typed = _typed_categories(feature, column)
    pairs = list(zip(values, roundings, strict=True))
    results = {
        (value, rounding): _stored(typed.get(value, value), column, rounding)
        for value, rounding in set(pairs)
        if value is not None and (column.kind != "other" or value in feature.categories)
    }
    return [results.get(pair) for pair in pairs]


def _typed_categories(feature: Feature, column: ColumnType) -> dict[Any, Any]:
    """Text categories as a loader would have put them in a column that is not text."""
    forms = loaded_forms(feature)
    codes: dict[Any, int | None] = {}
    if column.kind == "boolean":
        codes |= forms.booleans.items()
    elif column.kind == "time":
        codes |= ((limit(Feature("", "time"), x), code) for x, code in forms.times.items())
    return {feature.categories[code]: value for value, code in codes.items() if code is not None}


def _stored(value: Any, column: ColumnType, rounding: Rounding) -> Any:
    match column.kind:
        case "any" | "other":
            return value
        case "text" | "char":
            return _text(value, column, shorten=rounding != "nearest")
        case "boolean":
            return bool(value) if value in (0, 1) else None
        case "time":
            return value if isinstance(value, time) else None
        case "date" | "timestamp" | "zoned":
            return _moment(value, column, rounding)
    number = parse_number(value) if isinstance(value, str) else value
    if not isinstance(number, int | float):
        return None
    if column.kind == "exact":
        return _exact(number, column, rounding)
    return in_float32(float(number), rounding) if column.kind == "float32" else float(number)


def _text(value: Any, column: ColumnType, shorten: bool) -> str | None:
    text = str(value).lower() if isinstance(value, bool) else str(value)
    if isinstance(value, float):
        text = text.removesuffix(".0")
    if shorten:  # so that a narrow column is still tried with an unseen category
        text = text[: column.length]
    too_long = column.length is not None and len(text) > column.length
    return None if too_long or (column.members and text not in column.members) else text


def _moment(value: Any, column: ColumnType, rounding: Rounding) -> Any:
    if isinstance(value, str):
        with suppress(ValueError):
            value = datetime.fromisoformat(value).replace(tzinfo=None)
    if not isinstance(value, datetime):
        return None
    if column.bounds:
        low, high = map(moment_at, column.bounds)
        value = max(low, min(value, high))
    if column.kind == "date":
        return value.date() + timedelta(days=rounding == "up" and value.time() != time())
    return value.replace(tzinfo=UTC) if column.kind == "zoned" else value


def _exact(number: float, column: ColumnType, rounding: Rounding) -> Decimal | int | None:
    if not math.isfinite(number):
        return None
    exact = Decimal(repr(number + 0))  # by its shortest digits, which convert back to it
    if column.scale is None or column.bounds is None:
        return exact
    units = int(exact.scaleb(column.scale, _WIDE).to_integral_value(_DECIMAL_ROUNDINGS[rounding]))
    units = max(column.bounds[0], min(units, column.bounds[1]))
    return Decimal(units).scaleb(-column.scale, _WIDE) if column.scale else units


def in_float32(number: float, rounding: Rounding) -> float:
    if math.isnan(number):
        return number
    largest = float(np.finfo(np.float32).max)
    number = max(-largest, min(number, largest))
    near = np.float32(number)
    if rounding == "up" and float(near) < number:
        near = np.nextafter(near, np.float32(np.inf))
    elif rounding == "down" and float(near) > number:
        near = np.nextafter(near, np.float32(-np.inf))
    return float(near)
