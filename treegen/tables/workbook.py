"""A sheet of an .xlsx workbook as CSV, so that it is read like any other table."""

import csv
import logging
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from treegen.ir.errors import TreegenError, require
from treegen.tables.columns import listing
from treegen.tables.options import ReadOptions

log = logging.getLogger("treegen")

_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
# A formula with no value after it. One that gives empty text has the type "str".
_UNCALCULATED = re.compile(
    rb'<c r="([A-Z]+\d+)"(?![^>]*t="str")[^>]*><f[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)


def write_sheet(file: BinaryIO, path: Path, options: ReadOptions) -> frozenset[int]:
    """No number loses a digit. Returns the columns in which it wrote a decimal point."""
    openpyxl = require("openpyxl", "excel")
    unescape = require("openpyxl.utils.escape", "excel").unescape
    # Text cells are read with the user's mark, so the true numbers must be written with it.
    mark, fractional = options.get("decimal") or ".", set()
    try:
        with path.open("w", encoding="utf-8", newline="") as text, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # they are about styles and extensions
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            writer = csv.writer(text)
            for row in _rows(_choose_sheet(book.worksheets, options.get("sheet"))):
                for place, cell in enumerate(row):
                    if type(cell) is float:
                        row[place] = repr(cell).replace(".", mark)
                        fractional.add(place)
                    elif type(cell) is str and "_x" in cell:
                        row[place] = unescape(cell)  # a carriage return is stored as _x000D_
                writer.writerow(row or (None, None))  # still a row
    except (TreegenError, OSError):
        raise
    except Exception as error:  # a damaged workbook fails in any of several parsers
        raise TreegenError(f"this is not a readable .xlsx workbook ({error})") from error
    return frozenset(fractional if mark == "." else ())


def _rows(sheet: Any) -> Iterator[list[Any]]:
    """A cell that is merged down over several rows has its value in each that is not empty."""
    merged = _merged_downwards(sheet)
    carried: dict[int, tuple[Any, int]] = {}  # by place: the value, and its last row
    for number, cells in enumerate(sheet.values, 1):
        row = list(cells)
        for place, last in merged.get(number, ()):
            if place < len(row):
                carried[place] = row[place], last
        is_empty = row.count(None) == len(row)
        for place, (value, last) in carried.items():
            if number <= last and not is_empty:
                row += [None] * (place + 1 - len(row))
                row[place] = value
        yield row


def _merged_downwards(sheet: Any) -> dict[int, list[tuple[int, int]]]:
    """By first row: the place in the row, and the last row. The same pass checks formulas."""
    from openpyxl.utils import range_boundaries

    # openpyxl lists them only for a workbook that it holds whole in memory.
    ranges: set[bytes] = set()
    xml = b""
    with sheet._get_source() as source:
        while piece := source.read(1 << 20):
            xml = xml[-10_000:] + piece
            if formula := b"<f" in xml and _UNCALCULATED.search(xml):
                raise TreegenError(
                    f"the formula in {formula[1].decode()} has no stored value; open the workbook "
                    "in a spreadsheet program and save it"
                )
            ranges.update(_MERGED.findall(xml) if b"mergeCell" in xml else ())
    merged = defaultdict(list)
    for column, first, _, last in (range_boundaries(text.decode()) for text in ranges):
        if last > first:
            merged[first].append((column - 1, last))
    return merged


def _choose_sheet(sheets: list[Any], wanted: str | int | None) -> Any:
    for sheet in sheets:
        sheet.reset_dimensions()  # some writers declare a range that leaves out data
    if wanted is None:
        visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
        filled = [sheet for sheet in visible if any(any(row) for row in sheet.values)]
        if others := [sheet.title for sheet in filled[1:]]:
            log.warning(f"Read the sheet {filled[0].title!r}; `sheet=` chooses {listing(others)}")
        return (filled or sheets)[0]
    by_name = {str(number): sheet for number, sheet in enumerate(sheets, 1)}
    by_name |= {sheet.title.casefold(): sheet for sheet in sheets}
    if str(wanted).casefold() not in by_name:
        titles = listing(sheet.title for sheet in sheets)
        raise TreegenError(
            f"there is no sheet {wanted!r}; `sheet=` takes {titles} or a number from 1"
        )
    return by_name[str(wanted).casefold()]
