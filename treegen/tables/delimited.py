"""The rows of delimited text. pandas parses them, from a tidy copy if the file is irregular."""

import csv
import logging
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from itertools import chain, islice
from typing import Any

import pandas as pd

from treegen.ir.cells import BOOLEANS, is_gap, parse_number
from treegen.ir.errors import TreegenError
from treegen.tables.columns import counted, listing
from treegen.tables.layout import Layout, Record, records
from treegen.tables.scan import BLANKS, scan
from treegen.tables.sources import Source

log = logging.getLogger("treegen")

_CHUNK_CELLS = 1_000_000
_USUAL_GAPS = ["", " ", "NA", "N/A", "n/a", "?", "NaN", "nan", "NULL", "null"]
# From 3.1, pandas reads every float exactly and no longer takes this option.
_PANDAS = tuple(map(int, pd.__version__.split(".")[:2]))
EXACT_FLOATS: dict[str, Any] = {} if _PANDAS >= (3, 1) else {"float_precision": "round_trip"}


class Delimited:
    """Frames from here have columns 0, 1, ... and an index that `line_of` turns into lines."""

    def __init__(self, source: Source, layout: Layout, empty_rows: bool) -> None:
        self._source, self._layout, self._empty_rows = source, layout, empty_rows
        self._path, self._has_header = source.path, layout.preamble > 0
        found = scan(source.path, layout.separator, len(layout.names), self._has_header)
        self.has_leading_zeros = found.leading_zeros
        if not found.regular or layout.preamble > 1 or layout.spaced or layout.last_line:
            self._write_tidy_copy()

    def read(self, numbers: Collection[int], only: Collection[int] | None = None) -> pd.DataFrame:
        """Columns as the file's text, but those of `numbers` as numbers if they all are."""
        # pandas reads text several times faster when left to find that it is text. Should it
        # make anything else of a column, that one is read again.
        wordy = {
            place
            for place, cells in enumerate(self._layout.sample)
            if place not in numbers and not only and any(map(_is_word, cells))
        }
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame: pd.DataFrame = self._parse(self._path.absolute(), numbers, wordy, usecols=only)
        frame = frame.rename(columns=int)
        if spoiled := [i for i in sorted(wordy) if pd.api.types.infer_dtype(frame[i]) != "string"]:
            frame[spoiled] = self.read((), only=spoiled)
        return frame

    def chunks(
        self,
        numbers: Collection[int],
        only: Collection[int],
        progress: Callable[[float], None] | None,
    ) -> Iterator[pd.DataFrame]:
        size, rows = self._path.stat().st_size, max(_CHUNK_CELLS // len(self._layout.names), 100)
        with (
            self._path.open("rb") as file,
            self._parse(
                file, numbers, (), usecols=only, chunksize=rows, low_memory=False
            ) as chunks,
        ):
            for chunk in chunks:
                yield chunk.rename(columns=int)
                if progress:
                    progress(file.tell() / max(size, 1))

    def line_of(self, row: int) -> int:
        rows = islice(self._rows(lambda oddity, line: None), row + 1)
        return max((line for line, _ in rows), default=self._layout.preamble + 1)

    def _parse(
        self, file: Any, numbers: Collection[int], wordy: Collection[int], **how: Any
    ) -> Any:
        # pandas takes an integer key now for a name and now for a position, so these are text.
        keys = [str(place) for place in range(len(self._layout.names))]
        how["na_values"] = {key: _USUAL_GAPS if int(key) in numbers else [""] for key in keys}
        how["dtype"] = {
            k: str for k in keys if int(k) not in numbers and int(k) not in wordy
        } or None
        return pd.read_csv(
            file,
            sep=self._layout.separator,
            header=0 if self._has_header else None,
            names=keys,
            index_col=False,
            compression=None,
            keep_default_na=False,
            **(how | EXACT_FLOATS),
        )

    def _write_tidy_copy(self) -> None:
        times: Counter[str] = Counter()
        first_lines: dict[str, int] = {}

        def count(oddity: str, line: int) -> None:
            times[oddity] += 1
            first_lines.setdefault(oddity, line)

        self._path, self._has_header = self._source.scratch / "tidy", True
        with self._path.open("w", encoding="utf-8", newline="") as copy:
            writer = csv.writer(copy, delimiter=self._layout.separator, lineterminator="\n")
            writer.writerow(range(len(self._layout.names)))
            writer.writerows(cells for _, cells in self._rows(count))
        for oddity, line in first_lines.items():
            log.warning(f"{oddity}: {counted(times[oddity], 'line')}, from line {line}")

    def _rows(self, report: Callable[[str, int], None]) -> Iterator[Record]:
        """Every row, at the header's width."""
        layout, width = self._layout, len(self._layout.names)
        empty: list[int] = []  # lines that wait for a row below them
        for line, cells in self._records():
            if not "".join(cells).strip(BLANKS) and (width > 1 or cells != [""]):
                if len(cells) > 1 or width == 1:  # unlike a blank line in a wider table
                    empty.append(line)
            elif len(cells) == 1 and width > 2:
                raise TreegenError(
                    f"line {line} has one cell ({listing(cells)}) but the header has {width}; if "
                    f"it is a note under the table, give `last_line={line - 1}`"
                )
            elif _repeats(cells, layout.names):
                report("Skipped repeats of the header", line)
            elif "".join(cells[width:]).strip():
                raise TreegenError(
                    f"line {line} has {len(cells)} cells ({listing(cells, 4)}) but the header "
                    f"has {width}; quote any cell that holds {layout.separator!r}, or set "
                    "`separator=` or `header_line=`"
                )
            else:
                if self._empty_rows:
                    for above in empty:
                        report("Read empty rows as rows of missing values", above)
                        yield above, [""] * width
                    empty.clear()
                if any(layout.names[len(cells) :]):
                    report("Read the cells that short rows lack as missing", line)
                yield line, (cells + [""] * (width - len(cells)))[:width]
        for line in empty:
            report("Skipped empty rows", line)

    def _records(self) -> Iterator[Record]:
        """Whatever stands below the header."""
        layout = self._layout
        with self._source.open() as file:
            # The csv module lets an open quote swallow the rest. Then it swallows this NUL too.
            lines = chain(islice(file, layout.preamble, layout.last_line), ["\0"])
            for line, cells in records(lines, layout.separator, layout.spaced):
                if not (cells and cells[-1].endswith("\0")):
                    yield line + layout.preamble, cells
                elif cells != ["\0"]:
                    raise TreegenError(f"a quote in line {line + layout.preamble} is never closed")


def _is_word(cell: str) -> bool:
    return not is_gap(cell) and parse_number(cell) is None and cell.lower() not in BOOLEANS


def _repeats(cells: list[str], names: list[str]) -> bool:
    """Whether this is the header again, as where files were joined."""
    return (
        cells[0].strip(BLANKS) == names[0]
        and len(names) > 1
        and [cell.strip() for cell in cells[1 : len(names)]] == names[1:]
        and not all(name.isdigit() or not name for name in names)
    )
