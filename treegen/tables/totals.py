"""Spots the row of totals that a spreadsheet often has under its table."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from treegen.tables.columns import Floats
from treegen.tables.file_column import FileColumn

_FOOTER_ROWS = 8
_LABEL = re.compile(
    r"((.* |sub-?)?totals?|sum|summe|gesamt|合计|总计|小计)(\W*|\b.*:)", re.IGNORECASE
)
_FEWEST_PARTS = 4  # a sum of fewer numbers may be chance, as in 1, 2, 3


def suspected_totals(columns: Sequence[FileColumn], known: Collection[object]) -> str | None:
    """A message about a row near the end that may not be data. `known` labels are data."""
    lines, found = columns[0].lines, []
    texts = [column.cells for column in columns if column.floats is None]
    for cells in texts:
        for line, cell in zip(lines[-_FOOTER_ROWS:], cells[-_FOOTER_ROWS:], strict=True):
            label = str(cell).strip()
            is_label = len(label) < 60 and _LABEL.fullmatch(label) and label not in known
            if is_label and ("sub" in label.lower() or pd.Series(cells).eq(cell).sum() == 1):
                found.append(line)
    if not found:
        if not _ends_in_sums([column.floats for column in columns if column.floats is not None]):
            return None
        if any((cells[:-1] == cells[-1]).any() for cells in texts):
            return None  # it has a category, as data does
    line = min(found, default=lines[-1])
    return (
        f"line {line} looks like a row of totals; end the table above it with "
        f"`last_line={line - 1}`, or confirm that it is data with `last_line={lines[-1]}`"
    )


def _ends_in_sums(numbers: list[Floats]) -> bool:
    """Whether every number in the last row is the sum of those above it."""
    columns = [column for column in numbers if not np.isnan(column[-1:]).all()]
    with np.errstate(all="ignore"):
        return bool(columns) and all(
            np.isclose(np.nansum(column[:-1]), column[-1], 1e-9, 0)
            and np.count_nonzero(np.abs(column[:-1]) > 0) >= _FEWEST_PARTS
            for column in columns
        )
