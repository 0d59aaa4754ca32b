"""Weka's ARFF as CSV with the same line numbers, so that it is read like any other table."""

import csv
import re
from collections.abc import Iterable
from typing import TextIO

from treegen.ir.errors import TreegenError

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_TOKEN = re.compile(rf"{_QUOTED}|%.*|[^,%\s](?:[^,%\t]*[^,%\s])?")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


def write_csv(lines: Iterable[str], output: TextIO) -> tuple[int, list[str]]:
    """Returns the line of the header, and the names of the nominal attributes."""
    writer = csv.writer(output, lineterminator="\n")
    names: list[str] = []
    nominal, header_line = [], 0
    for number, line in enumerate(map(str.strip, lines), 1):
        cells: list[str] = []
        if header_line:
            tokens = [token for token in _TOKEN.findall(line) if token[0] != "%"]
            if tokens and (len(tokens) != len(names) or line[0] == "{"):
                raise TreegenError(
                    f"line {number} must have a value for each of the {len(names)} attributes; "
                    "sparse rows and weights are not read"
                )
            cells = ["" if token == "?" else _unquoted(token) for token in tokens]
        elif attribute := _ATTRIBUTE.fullmatch(line):
            names.append(_unquoted(attribute[1]))
            if attribute[2].startswith("{"):
                nominal.append(names[-1])
        elif line.lower().startswith("@data"):
            cells, header_line = names, number
        writer.writerow(cells)
    if not (header_line and names):
        raise TreegenError("an ARFF file needs @attribute lines and then @data")
    return header_line, nominal


def _unquoted(token: str) -> str:
    if not re.fullmatch(_QUOTED, token):
        return token
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), token[1:-1])
