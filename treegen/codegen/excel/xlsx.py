"""An .xlsx file (ECMA-376) with a table of rows and formulas, after an optional page of words.

Text is stored as text, so none can become a formula. The same input gives the same bytes.
"""

import io
import re
from collections.abc import Mapping, Sequence
from datetime import datetime, time
from html import escape
from typing import Any, NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from treegen.codegen.excel.formula import TABLE, as_stored
from treegen.codegen.excel.literals import FIRST_DAY, serial
from treegen.ir.cells import as_text
from treegen.rendering import render

# In the order of the cell formats in styles.xml.jinja.
STYLES = "plain", "date", "timestamp", "time", "title", "heading", "words", "figure", "note"

_UNSTORABLE = re.compile("[\0-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=[xX][0-9a-fA-F]{1,4}_)")


class Cell(NamedTuple):
    value: Any  # with a formula, what a viewer shows before it calculates; None for nothing
    style: str = "plain"
    formula: str = ""


class Sheet(NamedTuple):
    name: str
    widths: Sequence[float]
    rows: Sequence[Sequence[Cell]]
    calculated: Sequence[str] = ()  # for each column of a table, the formula for its new rows
    heights: Sequence[float] = ()  # of each row in points, where text wraps


def table_sheet(
    name: str,
    columns: Mapping[str, Sequence[Any]],
    formulas: Mapping[str, tuple[str, Sequence[Any]]],
) -> Sheet:
    """Columns of values, then calculated columns: each a formula and its results, by heading."""
    headings, calculated = list(columns), [""] * len(columns)
    cells = [[_input(value) for value in values] for values in columns.values()]
    for heading, (formula, results) in formulas.items():
        while heading.casefold() in map(str.casefold, headings):
            heading += "_"
        headings.append(heading)
        calculated.append(as_stored(formula))
        cells.append([Cell(result, formula=calculated[-1]) for result in results])
    widths = [min(max(len(heading) + 5, 20), 40) for heading in headings]
    rows = [[Cell(heading, "heading") for heading in headings], *zip(*cells, strict=True)]
    return Sheet(name, widths, rows, calculated)


def xlsx(table: Sheet, page: Sheet | None = None) -> bytes:
    sheets = [page, table] if page else [table]
    last = f"{_letters(len(table.widths) - 1)}{len(table.rows)}"
    headings = (_text(cell.value) for cell in table.rows[0])
    columns = list(zip(headings, map(escape, table.calculated), strict=True))
    context = {"sheets": sheets, "table": TABLE, "last": last, "columns": columns}
    templates = {
        "[Content_Types].xml": "content_types.xml",
        "_rels/.rels": "package.rels",
        "xl/workbook.xml": "workbook.xml",
        "xl/_rels/workbook.xml.rels": "workbook.rels",
        "xl/styles.xml": "styles.xml",
        "xl/tables/table1.xml": "table.xml",
        f"xl/worksheets/_rels/sheet{len(sheets)}.xml.rels": "sheet.rels",
    }
    parts = {path: render(f"excel/{name}.jinja", **context) for path, name in templates.items()}
    for place, sheet in enumerate(sheets, 1):
        parts[f"xl/worksheets/sheet{place}.xml"] = render(
            "excel/sheet.xml.jinja", sheet=sheet, is_table=sheet is table, cell=_cell
        )
    file = io.BytesIO()
    with ZipFile(file, "w") as archive:
        for path, content in parts.items():
            archive.writestr(ZipInfo(path), content, ZIP_DEFLATED)
    return file.getvalue()


def unescaped(stored: str) -> str:
    """Text as a file stores it, back to what the cell holds."""
    return re.sub(r"_x([0-9a-fA-F]{4})_", lambda found: chr(int(found[1], 16)), stored)


def _input(value: Any) -> Cell:
    if value == "":
        return Cell(value, formula='""')  # LibreOffice loads empty text as a blank
    if isinstance(value, time):
        return Cell(serial(value), "time")
    if not isinstance(value, datetime):
        return Cell(value)
    if value.year < FIRST_DAY.year:
        return Cell(as_text(value))  # as Excel leaves it
    return Cell(serial(value), "date" if value.time() == time() else "timestamp")


def _cell(cell: Cell, column: int, row: int) -> str:
    value, content = cell.value, f"<f>{escape(cell.formula, False)}</f>" if cell.formula else ""
    kind = "n"
    if isinstance(value, str) and not cell.formula:
        kind, content = "inlineStr", f'<is><t xml:space="preserve">{_text(value)}</t></is>'
    elif isinstance(value, str):
        kind, content = "str", f'{content}<v xml:space="preserve">{_text(value)}</v>'
    elif isinstance(value, bool):
        kind, content = "b", f"{content}<v>{value:d}</v>"
    elif value is not None:
        content += f"<v>{value!r}</v>"
    return f'<c r="{_letters(column)}{row}" s="{STYLES.index(cell.style)}" t="{kind}">{content}</c>'


def _text(value: str) -> str:
    return escape(_UNSTORABLE.sub(lambda found: f"_x{ord(found[0]):04X}_", value))


def _letters(column: int) -> str:
    """0 is A, and 26 is AA."""
    return (_letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)
