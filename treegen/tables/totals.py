"""Spots the row of totals that a spreadsheet often has under its table."""

import re
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

_FOOTER_ROWS = 8
_LABEL = re.compile(
    r"((.* |sub-?)?totals?|sum|summe|gesamt|合计|总计|小计)(\W*|\b.*:)", re.IGNORECASE
)
_FEWEST_PARTS = 4  # a sum of fewer numbers may be chance, as in 1, 2, 3


def suspected_totals(raw: pd.DataFrame, known: Collection[object]) -> str | None:
    """A message about a row near the end that may not be data. `known` labels are data.

    The index of `raw` holds the line numbers.
    """
    rows: list[Any] = []
    texts = raw.select_dtypes(exclude="number")
    for _, cells in texts.items():
        for row, cell in cells.iloc[-_FOOTER_ROWS:].items():
            label = str(cell).strip()
            is_label = len(label) < 60 and _LABEL.fullmatch(label) and label not in known
            if is_label and ("sub" in label.lower() or (cells == cell).sum() == 1):
                rows.append(row)
    if not rows:
        if not _ends_in_sums(raw.select_dtypes("number")):
            return None
        if (texts.iloc[:-1] == texts.iloc[-1]).to_numpy().any():  # it has a category, as data does
            return None
    line = min(rows, default=raw.index[-1])
    return (
        f"line {line} looks like a row of totals; end the table above it with "
        f"`last_line={line - 1}`, or confirm that it is data with "
        f"`last_line={raw.index[-1]}`"
    )


def _ends_in_sums(numbers: pd.DataFrame) -> bool:
    """Whether every number in the last row is the sum of those above it."""
    columns = [cells.to_numpy() for _, cells in numbers.items() if cells.iloc[-1:].notna().any()]
    with np.errstate(all="ignore"):
        return bool(columns) and all(
            np.isclose(np.nansum(column[:-1]), column[-1], 1e-9, 0)
            and np.count_nonzero(np.abs(column[:-1]) > 0) >= _FEWEST_PARTS
            for column in columns
        )
