"""How to read a file, where it cannot be told from the file."""

from collections.abc import Sequence
from typing import TypedDict


class ReadOptions(TypedDict, total=False):
    sheet: str | int | None  # a workbook's sheet, by name or by number from 1
    encoding: str | None  # UTF-8 unless given
    separator: str | None  # one character, or "tab"
    decimal: str | None  # "." or ","
    date_order: str | None  # "dmy", "mdy" or "ymd"
    first_year: int | None  # two-digit years fall in the 100 years that start here
    names: Sequence[str] | None  # for a file with no header
    header_line: int | None  # from 1
    last_line: int | None  # the table's last line, if totals or notes follow it
    missing: Sequence[str] | None  # more words for a missing value: "WORD" or "COLUMN=WORD"
