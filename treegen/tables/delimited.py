"""The rows of delimited text, as Arrow tables in which each cell is text, or null if empty."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator
from io import StringIO
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from treegen.ir.errors import TreegenError
from treegen.tables.columns import Codes, counted, listing
from treegen.tables.layout import Layout, Record, records
from treegen.tables.sources import Source

log = logging.getLogger("treegen")

_BLANKS = " \t\xa0\ufeff\x1a"  # a cell of nothing else is empty
_END = "\ud800"  # no decoded text holds a lone surrogate
_CHUNK_CELLS = 1_000_000
_CHARACTERS_PER_CELL = 4  # to size a chunk before it is parsed


class Rows(NamedTuple):
    cells: Any  # an Arrow table, with a column for each name in the header
    lines: Codes  # the line on which each row starts
    done: float = 1  # the fraction of the file that has been read


def read_cells(source: Source, layout: Layout, empty_rows: bool) -> Iterator[Rows]:
    """One or more chunks. With `empty_rows`, an empty row above a filled one counts as a row.

    Arrow parses for as long as each line is one full row. From there on, `_rows` decides line by
    line, which is slower but can say what is wrong and where.
    """
    size, width = source.path.stat().st_size, len(layout.names)
    step = max(_CHUNK_CELLS // width, 100)
    schema = pa.schema([(str(place), pa.large_string()) for place in range(width)])
    with source.open() as file:
        line, text = 1 + len(list(islice(file, layout.preamble))), ""
        while not (layout.spaced or layout.last_line) and (
            text := file.read(step * width * _CHARACTERS_PER_CELL) + file.readline()
        ):
            if (table := _full_rows(text, layout, schema)) is None:
                break
            yield Rows(table, np.arange(line, line := line + len(table)), file.buffer.tell() / size)
        count = max(layout.last_line + 1 - line, 0) if layout.last_line else None
        rows = _rows(islice(chain(StringIO(text), file), count), line, layout, empty_rows)
        is_first = line <= layout.preamble + 1
        while (chunk := list(islice(rows, step))) or is_first:
            columns = [[cells[place] or None for _, cells in chunk] for place in range(width)]
            lines = np.array([start for start, _ in chunk], np.intp)
            yield Rows(pa.table(columns, schema=schema), lines, file.buffer.tell() / size)
            is_first = False


def _full_rows(text: str, layout: Layout, schema: Any) -> Any:
    """The table, or None unless each line is one row of data, as wide as the header."""
    text, is_quoted = text if text.endswith("\n") else text + "\n", '"' in text
    try:
        table = csv.read_csv(
            pa.py_buffer(text.encode()),
            csv.ReadOptions(column_names=schema.names, block_size=max(len(text) // 4, 1 << 20)),
            csv.ParseOptions(
                delimiter=layout.separator, newlines_in_values=is_quoted, ignore_empty_lines=False
            ),
            csv.ConvertOptions(
                column_types=schema, null_values=[""], strings_can_be_null=True, check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        return None
    if "\0" in text or (is_quoted and (len(table) != text.count("\n") or _ends_open(table))):
        return None
    suspects = True  # the rows that may be empty, or the header again
    for cells, name in zip(table.itercolumns(), layout.names, strict=True):
        idle = pc.is_in(pc.utf8_trim(cells, _BLANKS), pa.array([None, "", name]))
        if not pc.any(suspects := pc.and_(suspects, idle)).as_py():
            return table
    return None


def _ends_open(table: Any) -> bool:
    """Whether the last cell has a quote that is not closed, which Arrow allows."""
    return "\n" in (table[-1][-1].as_py() or "")


def _rows(lines: Iterable[str], first: int, layout: Layout, empty_rows: bool) -> Iterator[Record]:
    """Every row, at the header's width. `first` is the number of the first line."""
    width = len(layout.names)
    empty: list[int] = []  # lines that wait for a row below them
    notes: dict[str, list[int]] = defaultdict(list)
    # The csv module lets an open quote swallow the rest. Then it swallows the end mark too.
    for line, cells in records(chain(lines, [_END]), layout.separator, layout.spaced, first):
        if "\0" in (joined := "".join(cells)):
            raise UnicodeError
        if joined.endswith(_END):
            if cells != [_END]:
                raise TreegenError(f"a quote in line {line} is never closed")
        elif not joined.strip(_BLANKS) and (width > 1 or cells != [""]):
            if len(cells) > 1 or width == 1:  # unlike a blank line in a wider table
                empty.append(line)
        elif len(cells) == 1 and width > 2:
            raise TreegenError(
                f"line {line} has one cell ({listing(cells)}) but the header has {width}; if "
                f"it is a note under the table, give `last_line={line - 1}`"
            )
        elif _repeats(cells, layout.names):
            notes["Skipped repeats of the header"].append(line)
        elif "".join(cells[width:]).strip():
            raise TreegenError(
                f"line {line} has {len(cells)} cells ({listing(cells, 4)}) but the header "
                f"has {width}; quote any cell that holds {layout.separator!r}, or set "
                "`separator=` or `header_line=`"
            )
        else:
            if empty_rows and empty:
                notes["Read empty rows as rows of missing values"] += empty
                yield from ((above, [""] * width) for above in empty)
                empty = []
            if any(layout.names[len(cells) :]):
                notes["Read the cells that short rows lack as missing"].append(line)
            yield line, cells + [""] * (width - len(cells))
    for oddity, places in (notes | {"Skipped empty rows": empty}).items():
        if places:
            log.warning(f"{oddity}: {counted(len(places), 'line')}, from line {places[0]}")


def _repeats(cells: list[str], names: list[str]) -> bool:
    """Whether this is the header again, as where files were joined."""
    return (
        cells[0].strip(_BLANKS) == names[0]
        and len(names) > 1
        and [cell.strip() for cell in cells[1 : len(names)]] == names[1:]
        and not all(name.isdigit() or not name for name in names)
    )
