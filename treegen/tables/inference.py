"""Decides what a column of text holds, from its own cells, when there is no model to say."""

import logging
import re
from collections.abc import Collection, Sequence

from treegen.ir.cells import BOOLEANS, is_code, parse_number
from treegen.ir.errors import TreegenError
from treegen.ir.features import Kind
from treegen.tables.dates import looks_like_date, parse_time
from treegen.tables.notation import CURRENCY, spelled_number
from treegen.tables.text import TextColumn

log = logging.getLogger("treegen")

FEW_VALUES = 10  # up to this many distinct numbers may as well be labels

_DIGITS = rf"[-+\u2212({CURRENCY} ]*(?:[.,]?\d[\d.,'’\s]*(?:e[-+]?\d+)?|inf)"
_NUMBER_AND_UNIT = re.compile(_DIGITS + r"(\D{0,8})", re.IGNORECASE)
_VERSION_OR_CODE = re.compile(r"\d+\.10|\d+E\d+")


def is_value(cell: str) -> bool:
    """Whether it is a number, a date or a time, in any notation."""
    numbers = (spelled_number(cell, mark) for mark in ".,")
    return any(x is not None for x in (*numbers, parse_time(cell))) or looks_like_date(cell)


def likely_kind(sample: Collection[str]) -> Kind:
    """The kind that some of a column's distinct texts suggest."""
    if sample and all(text.lower() in BOOLEANS for text in sample):
        return "boolean"
    if 2 * sum(map(looks_like_date, sample)) > len(sample):
        return "date"
    if 2 * sum(parse_time(text) is not None for text in sample) > len(sample):
        return "time"
    numbers = sum(bool(_NUMBER_AND_UNIT.fullmatch(text)) for text in sample)
    return "number" if sample and 3 * numbers >= len(sample) else "category"


def confirmed_kind(column: TextColumn, kind: Kind, strict: bool) -> Kind:
    """The likely `kind` if every cell is of it, or else "category".

    If `strict`, a column of numbers or dates with a few other cells is an error, not text.
    """
    if kind == "category" or (kind == "date" and column.iso_moments is not None):
        return kind
    if kind == "number" and (codes := [i for i, text in enumerate(column.texts) if is_code(text)]):
        if strict:
            log.info(f"{column.where(codes)} is a code, so the column stays text")
        return "category"
    if column.read(kind)[1]:
        if strict and (kind == "date" or (kind != "boolean" and _has_faults(column, kind))):
            column.checked(kind)
        return "category"
    is_confirmed = column.notation and column.notation.given_decimal
    if kind == "number" and not is_confirmed and (pair := twins(column.texts)):
        if strict:
            raise TreegenError(
                f"column {column.name!r}: {pair[0]!r} and {pair[1]!r} would be the same "
                'number; confirm that with `decimal="."`'
            )
        return "category"
    return kind


def twins(texts: Sequence[str]) -> tuple[str, str] | None:
    """Two versions or codes that look like numbers and would merge as such: 3.1 and 3.10."""
    suspects = {parse_number(text): text for text in filter(_VERSION_OR_CODE.fullmatch, texts)}
    for text in texts if suspects else ():
        twin = suspects.get(parse_number(text), text)
        if twin != text and ("E" in text) == ("E" in twin):
            return text, twin
    return None


def _has_faults(column: TextColumn, kind: Kind) -> bool:
    """Whether its unread cells are faults, as "12 kg" is, or labels, as in the scale 1, 2, more."""
    values, strays = column.read(kind)
    places = [place for place, value in enumerate(values) if value is not None]
    good, bad = column.counts[places].sum(), column.counts[strays].sum()
    matches = (_NUMBER_AND_UNIT.fullmatch(column.texts[place]) for place in strays)
    units = [match[1] for match in matches if match]
    in_units = len(units) >= 0.9 * len(strays) and len(set(units)) <= 3
    if len(places) + in_units * len(units) > FEW_VALUES:
        faulty = in_units or bad <= good / 9 or len(strays) <= max(2, len(places) / 10)
    else:
        fractions = any(isinstance(values[place], float) for place in places)
        faulty = bad <= max(good / 50, min(2, good / 3)) or (fractions and bad <= good)
    if not faulty and (in_units or good >= bad):
        log.warning(f"{column.where(strays)} is not a {kind}, so the column is read as categories")
    return bool(faulty)
