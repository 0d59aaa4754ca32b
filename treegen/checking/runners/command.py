"""Runs any program: rows go to its standard input as CSV, and it prints its answers as CSV."""

import csv
import io
import subprocess
from collections.abc import Callable, Sequence
from datetime import datetime
from itertools import repeat
from typing import Any

from treegen.checking.runners import CodeFailed, Output, Rows
from treegen.codegen.sql.options import PREDICTION, rule_id_names
from treegen.ir.cells import BOOLEANS, parse_number
from treegen.ir.features import Label
from treegen.ir.trees import Ensemble


def run(model: Ensemble, command: str, rows: Rows) -> Output:
    # The user wrote this command to be run, so it goes to their shell as it is.
    done = subprocess.run(command, shell=True, input=_csv(model, rows), capture_output=True)
    if done.returncode:
        reason = done.stderr.decode(errors="replace").strip()
        raise CodeFailed(f"it exited with status {done.returncode}\n{reason}")
    try:
        lines = list(csv.reader(io.StringIO(done.stdout.decode("utf-8-sig"), newline="")))
    except (UnicodeError, csv.Error) as error:
        raise CodeFailed(f"what it printed is not CSV in UTF-8: {error}") from error
    if len(lines) == rows.size + 1:
        return _output(model, lines[0], lines[1:])
    if len(lines) == rows.size and all(len(line) <= 1 for line in lines):
        return _output(model, [PREDICTION], lines)
    raise CodeFailed(
        f"it printed {len(lines):,} lines for {rows.size:,} rows; print one prediction on each "
        f"line, or CSV whose header has {PREDICTION!r}"
    )


def _csv(model: Ensemble, rows: Rows) -> bytes:
    """Every feature has a column. One that the model does not use is blank."""
    columns = [
        map(_text, rows.raw[position], rows.values[position])
        if position in rows.raw
        else repeat("", rows.size)
        for position in range(len(model.features))
    ]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(feature.name for feature in model.features)
    writer.writerows(zip(*columns, strict=True))
    return text.getvalue().encode()


def _text(raw: Any, value: Any) -> str:
    if isinstance(raw, str):
        return raw
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, datetime):
        return value.isoformat(" ")
    return "" if value is None else str(value)


def _output(model: Ensemble, header: list[str], lines: Sequence[list[str]]) -> Output:
    def column(name: str, read: Callable[[str], Any]) -> list[Any]:
        if name not in header:
            raise CodeFailed(f"its first line, {','.join(header)!r:.200}, has no column {name!r}")
        place = header.index(name)
        return [read(line[place] if place < len(line) else "") for line in lines]

    def label(text: str) -> Label:
        if model.classes and isinstance(model.classes[0], str):
            return text
        is_flag = bool(model.classes) and isinstance(model.classes[0], bool)
        return BOOLEANS.get(text.strip().lower(), _number(text)) if is_flag else _number(text)

    id_names = rule_id_names(model)
    ids = [column(name, _number) for name in id_names] if id_names[0] in header else []
    names = enumerate(f"probability_{each}" for each in model.classes)
    shares = {index: column(name, _number) for index, name in names if name in header}
    return Output(list(zip(*ids, strict=True)) or None, column(PREDICTION, label), shares or None)


def _number(text: str) -> Label:
    """Other text stays as it is, to be shown as a difference."""
    number = parse_number(text)
    return text if number is None else number
