"""Dates and times of day from text in the usual spellings."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from typing import Any

import pandas as pd

from treegen.ir.cells import CellError
from treegen.ir.inputs import time_seconds

DATE_ORDERS = ("dmy", "mdy", "ymd")
_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    name[:length]: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for length in (3, 4, None)
}
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?", re.ASCII)
_SPELLED = re.compile(
    r"""(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s+)?
    (?P<a>\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?(?P<mark>[-/.年\s])\s*
    (?P<b>\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?[-/.,月\s]\s*
    (?P<c>\d{1,4})日?
    (?:(?:T|,?\s+)(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)?
       \s*(?P<half>[ap]m)?\s*(?:z|utc|gmt)?\s*(?P<zone>[+-]\d\d(?::?\d\d)?)?)?""",
    re.VERBOSE | re.IGNORECASE,
)
_ZONE = re.compile(r":\d\d.*(z|utc|gmt|[+-]\d\d)", re.IGNORECASE)
# Two-digit years fall in the 100 years that start here.
_EXCEL_FIRST_YEAR, _POSIX_FIRST_YEAR = 1930, 1969
_EPOCH, _SECOND = datetime(1970, 1, 1), timedelta(seconds=1)


def to_seconds(moment: date) -> int:
    if not isinstance(moment, datetime):
        return (moment.toordinal() - _EPOCH.toordinal()) * 86_400
    epoch = _EPOCH.replace(tzinfo=UTC) if moment.tzinfo else _EPOCH
    return datetime.__sub__(moment, epoch) // _SECOND  # a Timestamp's own can overflow


def iso_moments(column: Any) -> Any:
    """A fast way for Arrow text that is all plain ISO dates: a datetime64 array, or else None."""
    if isinstance(column, pd.arrays.ArrowExtensionArray) and column.dtype.type is str:
        if len(column) and isinstance(first := column[0], str) and not is_iso(first):
            return None  # a cast that fails is slow
        with suppress(ValueError, NotImplementedError):
            return column.__arrow_array__().cast("timestamp[us]").to_numpy()
    return None


def is_iso(text: str) -> bool:
    return bool(_ISO.fullmatch(text))


def has_zone(cell: object) -> bool:
    if isinstance(cell, str):
        return bool(_ZONE.search(cell))
    return isinstance(cell, datetime) and cell.tzinfo is not None


def parse_date(text: str, order: str, first_year: int | None = None) -> int | None:
    """Seconds since 1970. `order` applies only where the spelling leaves it open."""
    if is_iso(text):
        with suppress(ValueError):  # "2024-01-15 09:30 PM" only starts as ISO does
            return to_seconds(datetime.fromisoformat(text))
    match = _SPELLED.fullmatch(text)
    try:
        return to_seconds(_moment(match, order, first_year or _POSIX_FIRST_YEAR)) if match else None
    except (KeyError, ValueError):
        return None


def _moment(match: re.Match[str], order: str, first_year: int) -> datetime:
    a, b, c = match.group("a", "b", "c")
    if a.isalpha():
        order = "mdy"
    elif len(a) == 4:
        order = "ymd"
    elif b.isalpha() and order == "mdy":
        order = "dmy"
    year, month, day = ((a, b, c)[order.index(part)] for part in "ymd")
    if len(year) != 4 and (len(year) != 2 or (match["mark"] in ". " and len(a + b) < 4)):
        raise ValueError("more likely a version, such as 1.2.10")
    full_year = int(year) if len(year) == 4 else first_year + (int(year) - first_year) % 100
    hour = int(match["hour"] or 0)
    if match["half"]:
        hour = hour % 12 + 12 * (match["half"].lower() == "pm")
    number = int(month) if month.isdigit() else _MONTHS[month.lower()]
    return datetime.fromisoformat(
        f"{full_year:04}-{number:02}-{int(day):02} {hour:02}:"
        f"{match['minute'] or '00'}:{match['second'] or '00'}{match['zone'] or ''}"
    )


def looks_like_date(text: str) -> bool:
    return any(parse_date(text, order) is not None for order in DATE_ORDERS)


def parse_time(text: str) -> int | None:
    """Seconds since midnight of 21:30, 21:30:15 or 9:30 PM."""
    if text[-2:].lower() in ("am", "pm"):
        return parse_date(f"1970/01/01 {text}", "ymd")
    return time_seconds(text)


def check_century(place: int, text: str, order: str, seconds: float | None) -> None:
    """Where Excel and POSIX read a two-digit year differently, as they do 45, ask the user."""
    year = (_EPOCH + _SECOND * seconds).year if seconds and 0 < seconds < 2**32 else 0
    if year >= _EXCEL_FIRST_YEAR + 100 and parse_date(text, order, _EXCEL_FIRST_YEAR) != seconds:
        raise CellError(
            place,
            f"could be in {year - 100} or {year}; give the earliest year that two digits can "
            f"mean, such as `first_year={_EXCEL_FIRST_YEAR}` or `first_year={_POSIX_FIRST_YEAR}`",
        )
