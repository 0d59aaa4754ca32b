"""Runs an Excel formula in LibreOffice Calc, on a table of the rows."""

import math
import subprocess
from collections.abc import Collection, Mapping
from decimal import ROUND_CEILING, ROUND_FLOOR
from pathlib import Path
from shutil import which
from tempfile import TemporaryDirectory
from typing import Any
from xml.etree import ElementTree
from zipfile import ZipFile

import numpy as np

from treegen.checking.runners import CodeFailed, Fault, Output, Rows
from treegen.checking.storing import probe_roundings
from treegen.codegen.excel.columns import cut_for
from treegen.codegen.excel.formula import headings
from treegen.codegen.excel.literals import typed
from treegen.codegen.excel.xlsx import table_sheet, unescaped, xlsx
from treegen.ir.errors import TreegenError
from treegen.ir.inputs import missing_numbers
from treegen.ir.trees import Ensemble, thresholds_of

_MOST_ROWS = 1_048_575  # of a sheet, below its headings
_LIBREOFFICE_TOLERANCE = 2**-48  # it takes numbers that are relatively closer than this as equal


def run(
    model: Ensemble,
    code: str,
    rows: Rows,
    rule_id: bool = False,
    rename: Mapping[str, str] | None = None,
) -> Output:
    if rows.size > _MOST_ROWS:
        raise TreegenError(f"a sheet holds {_MOST_ROWS:,} rows, and there are {rows.size:,} to try")
    columns = {}
    for position, name in headings(model, rename).items():
        pairs = zip(rows.raw[position], rows.values[position], strict=True)
        has_text = model.features[position].has_text
        columns[name] = [raw if has_text and isinstance(raw, str) else x for raw, x in pairs]
    table = table_sheet("Rows", columns, {"answer": (code, [None] * rows.size)})
    answers = last_column(xlsx(table))
    return Output(rule_ids=answers) if rule_id else Output(predictions=answers)


def last_column(workbook: bytes) -> list[Any]:
    """What LibreOffice calculates for the last column of the first sheet, below its heading."""
    program = which("soffice") or which("libreoffice")
    if program is None:
        raise TreegenError("running a formula needs LibreOffice; install it with `soffice` on PATH")
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "rows.xlsx").write_bytes(workbook)
        # With a profile of its own, it leaves the user's settings and open windows alone.
        profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
        command = [program, profile, "--headless", "--convert-to", "xlsx", "--outdir", "done"]
        done = subprocess.run(
            [*command, "rows.xlsx"], cwd=folder, capture_output=True, text=True, errors="replace"
        )
        if not (folder / "done" / "rows.xlsx").exists():
            raise CodeFailed(f"LibreOffice did not calculate the table: {done.stderr.strip()}")
        with ZipFile(folder / "done" / "rows.xlsx") as archive:
            sheet = ElementTree.fromstring(archive.read("xl/worksheets/sheet1.xml"))
    cells = (row.findall("{*}c[{*}f]") for row in sheet.iterfind(".//{*}row"))
    return [_result(found[-1]) for found in cells if found]


def _result(cell: ElementTree.Element) -> Any:
    kind, value = cell.get("t", "n"), cell.findtext("{*}v", "")
    if kind == "str":
        return unescaped(value)
    if kind == "b":
        return value in ("1", "true")
    if kind != "n" or not value:
        return Fault(value or "no value")
    return int(value) if value.isdigit() else float(value)


def as_typed(model: Ensemble, rows: Rows, probes: int) -> Rows:
    """The rows with numbers of 15 digits. The first `probes` stay on their side of each split."""
    thresholds = thresholds_of(model)
    encoded, values, raw = dict(rows.encoded), dict(rows.values), dict(rows.raw)
    for position, column in rows.encoded.items():
        feature = model.features[position]
        if feature.kind != "number":
            continue
        markers = {float(typed(marker)) for marker in missing_numbers(feature)}
        limits = {float(cut_for(threshold).number) for threshold in thresholds[position]}
        ways = probe_roundings(feature, column[:probes], thresholds[position])
        pairs = list(zip(column.tolist(), ways, strict=False))
        moved = {(x, way): _probe(x, way == "up", limits, markers) for x, way in pairs if x == x}
        numbers = [moved.get(pair, math.nan) for pair in pairs]
        numbers += [_nearest(x, limits, markers) if x == x else x for x in column[probes:].tolist()]
        encoded[position] = np.where(np.isin(numbers, list(markers)), np.nan, numbers)
        cells = zip(numbers, rows.values[position], strict=True)
        values[position] = raw[position] = [x if x == x else absent for x, absent in cells]
    return Rows(rows.size, encoded, values, raw)


def _probe(x: float, up: bool, limits: Collection[float], markers: Collection[float]) -> float:
    """The next 15-digit number that LibreOffice does not mistake for a limit or a marker."""
    rounding, way = (ROUND_CEILING, math.inf) if up else (ROUND_FLOOR, -math.inf)
    x = float(typed(x, rounding))
    while x in markers or _mistaken_for(x, (*limits, *markers)):
        x, before = float(typed(math.nextafter(x, way), rounding)), x
        if x == before:  # there is no larger number
            break
    return x


def _nearest(x: float, limits: Collection[float], markers: Collection[float]) -> float:
    """Rounded to 15 digits, then moved clear of a limit that LibreOffice would mistake it for."""
    x = float(typed(x))
    others = _mistaken_for(x, (*limits, *markers))
    return _probe(x, x > others[0], limits, markers) if others and x not in markers else x


def _mistaken_for(x: float, numbers: Collection[float]) -> list[float]:
    return [other for other in numbers if 0 < abs(x - other) <= abs(other) * _LIBREOFFICE_TOLERANCE]
