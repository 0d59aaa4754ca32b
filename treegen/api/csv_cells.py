"""Columns as the cells of a CSV file: quoted where needed, and never a spreadsheet's formula."""

import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from treegen.prose.literals import inert

_SIGNED_NUMBER = re.compile(r"\s*[-+]([\d.,]+([eE][-+]?\d+)?)?\s*")  # a lone sign is no formula
_STARTS_ODDLY = re.compile(r"\0[^\w\0]")
_NEEDS_QUOTES = re.compile(r'[",\r\n]')


def answer_cells(column: NDArray[Any]) -> list[str]:
    return _texts(column.tolist()) if column.dtype == object else _numbers(column)


def kept_cells(column: "pd.Series[Any]") -> list[str]:
    if column.dtype.kind in "biuf":
        return _numbers(column)
    return _texts(column.astype(str).where(column.notna(), "").tolist())


def text_cell(text: str) -> str:
    if not _SIGNED_NUMBER.fullmatch(text):
        text = inert(text)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _numbers(values: Any) -> list[str]:
    """Write each distinct number once: a tree has few. `str` of a float reads back exactly."""
    codes, distinct = pd.factorize(values)
    written = np.array([*map(str, distinct.tolist()), ""], object)  # a missing one's code is -1
    return list(written[codes].tolist())


def _texts(texts: list[str]) -> list[str]:
    # One search of the whole column shows that, as usual, no cell needs changing.
    whole = "\0" + "\0".join(texts)
    if not (any(mark in whole for mark in '",;\r\n') or _STARTS_ODDLY.search(whole)):
        return texts
    cells = {text: text_cell(text) for text in set(texts)}
    return [cells[text] for text in texts]
