"""Finds the separator and the header in the first lines of delimited text."""

import csv
import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass
from itertools import islice, pairwise, zip_longest
from typing import TypeAlias

from treegen.ir.cells import is_gap, parse_number
from treegen.ir.errors import TreegenError
from treegen.ir.limits import MAX_FEATURES
from treegen.tables.columns import counted, listing
from treegen.tables.inference import is_value
from treegen.tables.options import ReadOptions
from treegen.tables.sources import Source

log = logging.getLogger("treegen")

Record: TypeAlias = tuple[int, list[str]]  # the line on which it starts, and its cells

_SEPARATORS = "\t;,|"  # the first wins a tie, since commas also turn up inside cells
_SAMPLE_LINES = 200


@dataclass(frozen=True)
class Layout:
    separator: str
    spaced: bool  # whether spaces stand between a separator and an opening quote
    names: list[str]  # "" where the header is blank
    preamble: int  # lines before the first row
    last_line: int | None


def records(lines: Iterable[str], separator: str, spaced: bool, first: int = 1) -> Iterator[Record]:
    csv.field_size_limit(2**31 - 1)  # or one long comment would end the reading
    reader, line = csv.reader(lines, delimiter=separator, skipinitialspace=spaced), first
    for cells in reader:
        yield line, cells
        line = reader.line_num + first


def find_layout(source: Source, options: ReadOptions, wanted: Set[str]) -> Layout:
    """`wanted` are the names that a model needs: a line that has them all is the header."""
    given, last_line = options.get("names"), options.get("last_line")
    header_line = source.header_line or options.get("header_line")
    above = (header_line or 1) - 1
    with source.open() as file:
        lines = list(islice(file, above + _SAMPLE_LINES))[:last_line]
    text = "".join(lines)
    if "\0" in text:
        raise UnicodeError
    lines[:above] = ["\n"] * len(lines[:above])
    separator = source.separator or max(_SEPARATORS, key=lambda each: _fit(lines, each))
    spaced = separator == " " or f'{separator} "' in text
    found = []
    for line, cells in records(lines, separator, spaced):
        if len(cells) > MAX_FEATURES + 1:  # one more for the target
            raise TreegenError(f"it has {len(cells):,} columns; the limit is {MAX_FEATURES:,}")
        if any(cells := [*map(str.strip, cells)]):
            found.append((line, cells))
    if not found:
        raise TreegenError(f"there is no table from line {header_line}" if above else "it is empty")
    rows = [cells for _, cells in found]
    if given and not header_line:
        return Layout(separator, spaced, _given_names(given, rows), 0, last_line)
    place = 0 if header_line else _header_place(found, wanted)
    line, header = found[place]
    if place:
        log.info(f"Took line {line} as the header and skipped the lines above (`header_line=`)")
    _, unstripped = next(records(lines[line - 1 :], separator, spaced))
    preamble = line + "".join(unstripped).count("\n")
    names = _given_names(given, rows) if given else header
    return Layout(separator, spaced, names, preamble, last_line)


def _fit(lines: list[str], separator: str) -> float:
    """How well a separator makes a table: the number of rows that share the commonest width."""
    widths = Counter(len(cells) for _, cells in records(lines, separator, True) if cells)
    rows = max((rows for width, rows in widths.items() if width > 1), default=0)
    return rows if 2 * rows >= widths[1] and rows else 0.5 * (separator == ",")


def _by_column(rows: list[list[str]], width: int) -> list[tuple[str, ...]]:
    return [*zip_longest(*rows, fillvalue=""), *[()] * width][:width]


def _given_names(given: Iterable[str], rows: list[list[str]]) -> list[str]:
    names = [name.strip() for name in (given.split(",") if isinstance(given, str) else given)]
    width = max(place for place, cell in enumerate(rows[0], 1) if cell)
    if not width <= len(names) <= max(map(len, rows)):
        raise TreegenError(
            f"`names=` gives {counted(len(names), 'name')} for {counted(len(rows[0]), 'column')}"
        )
    return names


def _header_place(found: list[Record], wanted: Set[str]) -> int:
    """The header is the first row that fills over half the width; titles fill less."""
    rows = [cells for _, cells in found]
    # A blank first cell counts, because an index column is often left unnamed.
    filled = [1 + sum(map(bool, row[1:])) for row in rows]
    full = sorted(filled)[len(filled) * 3 // 4]
    place = next(place for place, count in enumerate(filled) if 2 * count > full)
    lower = next(place for place, count in enumerate(filled) if count >= full)
    for candidate in (place, lower):
        if wanted and wanted <= set(rows[candidate]):
            return candidate
    if lower > place:  # the first has blanks: it may be the header, a title or group headings
        columns = _by_column(rows[lower + 1 :], len(rows[lower]))
        pairs = list(zip(rows[lower], columns, strict=True))
        if not any(cell and (is_value(cell) or cell in column) for cell, column in pairs):
            if not any(_holds_values(column) and not is_gap(cell) for cell, column in pairs):
                ways = " or ".join(f"`header_line={found[i][0]}`" for i in (place, lower))
                raise TreegenError(f"two lines could be the header; say which with {ways}")
            place = lower
    line, header = found[place]
    if _is_data(header, [row for row in rows[place + 1 :] if row != header]):
        raise TreegenError(
            f"line {line} ({listing(header, 4)}) looks like data, not a header; give "
            f"{counted(len(header), 'column name')} with `names=`, or confirm `header_line={line}`"
        )
    return place


def _holds_values(column: Iterable[str]) -> bool:
    present = list(islice((text for text in column if not is_gap(text)), 10))
    return bool(present) and all(map(is_value, present))


def _is_data(row: list[str], body: list[list[str]]) -> bool:
    """Whether a would-be header is more like the rows under it than like names."""
    values, recurs = [], []
    for cell, column in zip(row, _by_column(body, len(row)), strict=True):
        if is_gap(cell):
            continue
        if _holds_values(column):
            if not is_value(cell):
                return False
            values.append(parse_number(cell) or 0)
        elif 0 < 2 * len(set(present := [x for x in column if not is_gap(x)])) <= len(present):
            recurs.append(cell in present)
    # Years, and the 0, 1, 2 that pandas writes, do serve as names.
    counts_up = len(values) > 1 and all(b == a + 1 for a, b in pairwise(values))
    if values and not (counts_up and (values[0] == 0 or 1800 < values[0] < 2200)):
        return True
    return sum(recurs) > len(recurs) * 2 / 3
