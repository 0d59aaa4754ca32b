"""Compiles Java, Go, Rust or C# with a small driver, and runs it in a process of its own.

The driver reads a line for each row, and writes a line of rule ids, prediction and probabilities.
Cells are separated by spaces, and owe nothing to the literals of the code under test: a double is
its bits as an integer, text is "x" and its UTF-8 in hexadecimal, a date or time is its seconds,
a boolean is "true" or "false", and "_" is missing.
"""

from collections.abc import Callable
from datetime import datetime, time, timedelta
from pathlib import Path
from struct import pack, unpack
from tempfile import TemporaryDirectory
from typing import Any

from treegen.checking.runners import CodeFailed, Output, Rows
from treegen.checking.runners.toolchains import TOOLCHAINS, Toolchain, call
from treegen.codegen.columns import columns_of
from treegen.codegen.typed.language import field_names, label_type
from treegen.ir.features import EPOCH
from treegen.ir.trees import Ensemble
from treegen.rendering import render


def _runner(toolchain: Toolchain) -> Callable[..., Output]:
    def run(model: Ensemble, code: str, rows: Rows, **options: Any) -> Output:
        with TemporaryDirectory() as folder:
            command = toolchain.build(Path(folder), code, driver(toolchain, model, code))
            lines = call(command, Path(folder), input_lines(model, rows)).splitlines()
        try:
            return _output(model, [line.split() for line in lines])
        except (ValueError, IndexError) as error:
            raise CodeFailed(f"its answers do not fit the model: {error}") from None

    return run


run_java, run_go, run_rust, run_csharp = (
    _runner(TOOLCHAINS[name]) for name in ("java", "go", "rust", "csharp")
)


def driver(toolchain: Toolchain, model: Ensemble, code: str) -> str:
    names = field_names(model, toolchain.language)
    return render(
        toolchain.driver,
        fields=[(names[column.position], column.reader) for column in columns_of(model)],
        label=label_type(model).__name__,
        is_single=len(model.trees) == 1,
        has_probabilities=model.has_probabilities,
        model=toolchain.name_in(code),
    )


def input_lines(model: Ensemble, rows: Rows) -> str:
    columns = []
    for position, reader in ((c.position, c.reader) for c in columns_of(model)):
        values = rows.values[position]
        if reader == "text":  # the user's own text, with its padding and markers
            pairs = zip(rows.raw[position], values, strict=True)
            values = [raw if isinstance(raw, str) else value for raw, value in pairs]
        columns.append(list(map(_cell, values)))
    return "".join(" ".join(cells[i] for cells in columns) + "\n" for i in range(rows.size))


def _cell(value: Any) -> str:
    match value:
        case None:
            return "_"
        case str():
            return "x" + value.encode(errors="replace").hex()
        case bool():
            return str(value).lower()
        case datetime():
            return str((value - EPOCH) // timedelta(seconds=1))
        case time():
            return str(value.hour * 3600 + value.minute * 60 + value.second)
    return str(unpack("q", pack("d", value))[0])


def _double(cell: str) -> float:
    number: float = unpack("d", pack("q", int(cell)))[0]
    return number


def _output(model: Ensemble, lines: list[list[str]]) -> Output:
    readers: dict[type, Callable[[str], Any]] = {
        str: lambda cell: bytes.fromhex(cell[1:]).decode(),
        bool: lambda cell: cell == "true",
        int: int,
        float: _double,
    }
    trees, label = len(model.trees), readers[label_type(model)]
    shares = [list(map(_double, cells[trees + 1 :])) for cells in lines]
    return Output(
        [list(map(int, cells[:trees])) if trees > 1 else int(cells[0]) for cells in lines],
        [label(cells[trees]) for cells in lines],
        shares if model.has_probabilities else None,
    )
