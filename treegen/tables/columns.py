"""Finds columns in whatever holds the rows, without copying them."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from itertools import count
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from treegen.ir.cells import folded
from treegen.ir.errors import TreegenError

Column: TypeAlias = Any  # a 1-D NumPy array or a pandas extension array
Floats: TypeAlias = NDArray[np.float64]
Codes: TypeAlias = NDArray[np.intp]

_FEW_ROWS = 64  # below this, a call into pandas costs more than a Python loop
_BLOCK_CELLS = 32_768  # a block of a matrix that stays in cache while it is transposed


def listing(items: Iterable[object], most: int = 8) -> str:
    """Values for a message, quoted so that none can be misread."""
    shown = [text if len(text) <= 60 else text[:56] + "..." + text[-1] for text in map(repr, items)]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if shown[most:] else "")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def as_list(names: Iterable[object]) -> list[str]:
    """Names as text, whether one was given or several."""
    return [names] if isinstance(names, str) else list(map(str, names))


def find_columns(
    names: Iterable[object], wanted: Sequence[str], taken: Sequence[str] = ()
) -> list[int]:
    """Where each wanted name is: spelled the same or else, if only one is, in another case.

    A column that has exactly one of the names `taken` stands for no other.
    """
    texts = list(map(str, names))
    places = dict(zip(texts, count()))
    if len(places) == len(texts) and all(name in places for name in wanted):
        return [places[name] for name in wanted]
    exact, loose, asked = defaultdict(list), defaultdict(list), defaultdict(set)
    for name in wanted:
        asked[_loosely(name)].add(name)
    claimed = {*wanted, *taken}
    for place, text in enumerate(texts):
        exact[text].append(place)
        if text not in claimed:
            loose[_loosely(text)].append(place)
    found = []
    for name in wanted:
        rivals = [other for other in asked[_loosely(name)] if not exact[other]]
        found.append(exact[name] or (loose[_loosely(name)] if len(rivals) == 1 else []))
        if len(found[-1]) > 1:
            twins = listing(texts[place] for place in found[-1])
            raise TreegenError(f"more than one column could be {name!r}: {twins}; rename one")
    if absent := [name for name, matches in zip(wanted, found, strict=True) if not matches]:
        raise TreegenError(
            f"the table has no column {listing(absent, len(absent))}"
            + (_hint(absent[0], texts) if len(absent) == 1 else "")
            + f"; its columns are {listing(texts, 30) or 'none'}"
        )
    return [matches[0] for matches in found]


def warn_of_near_miss(names: Iterable[object], target: str, features: Sequence[str]) -> None:
    """For a table without the column `target`: point out one that may hold the answers."""
    others = {_loosely(name): name for name in map(str, names)}
    for feature in features:
        others.pop(_loosely(feature), None)
    if close := get_close_matches(_loosely(target), others, 1):
        logging.getLogger("treegen").warning(
            f"the table has no column {target!r}; if {others[close[0]]!r} holds the answers, "
            "name it with `target=`"
        )


def _hint(absent: str, names: Sequence[str]) -> str:
    if "," in absent and all(part.strip() in names for part in absent.split(",")):
        return " (for several columns, repeat the option)"
    close = get_close_matches(absent, names, 1)
    return f" (did you mean {close[0]!r}?)" if close else ""


def _loosely(name: str) -> str:
    return folded(name.strip()).replace(" ", "_")  # LightGBM stores spaces as underscores


def frame_column(frame: pd.DataFrame, place: int) -> Column:
    # The public way builds a Series, which takes longer than all the rest of a one-row prediction.
    try:
        return frame._get_column_array(place)  # type: ignore[operator]
    except AttributeError:  # it is private, so any release of pandas may drop it
        return as_column(frame.iloc[:, place], str(frame.columns[place]))


def as_column(values: Any, name: str) -> Column:
    """One column from a Series, an array, a list or a single value."""
    if isinstance(values, pd.Series | pd.Index):
        values = values.to_numpy() if isinstance(values.dtype, np.dtype) else values.array
    if isinstance(values, pd.api.extensions.ExtensionArray):
        return values
    if isinstance(values, np.ma.MaskedArray):
        values = values.tolist()
    # Lists stay objects, or NumPy would turn [1, "a"] into text and large integers into floats.
    column = np.asarray(values, dtype=None if hasattr(values, "__array__") else object)
    if column.size != (len(column) if column.ndim else 1):
        raise TreegenError(f"{name!r} must be one column, but its shape is {column.shape}")
    return column.reshape(-1)


def select(rows: Any, names: Sequence[str], needed: Sequence[int]) -> tuple[list[Column], int]:
    """The needed ones of the columns `names`, and the number of rows."""
    wanted = [names[position] for position in needed]
    if isinstance(rows, pd.DataFrame):
        held = rows.columns.tolist()
        unnamed = isinstance(rows.columns, pd.RangeIndex) and len(held) == len(names)
        by_position = unnamed and set(names) != set(map(str, held))
        places = needed if by_position else find_columns(held, wanted, names)
        return [frame_column(rows, place) for place in places], len(rows)
    if isinstance(rows, Mapping | pd.Series):
        return _from_mapping(dict(rows.items()), wanted, names)
    if hasattr(rows, "to_pandas"):
        return select(rows.to_pandas(), names, needed)
    if hasattr(rows, "toarray"):
        raise TreegenError(
            "libraries disagree on what a sparse matrix leaves out; "
            "pass a dense array, with 0 or NaN in those cells"
        )
    if isinstance(rows, list | tuple) and all(isinstance(row, Mapping) for row in rows):
        keys = list(dict.fromkeys(key for row in rows for key in row)) if rows else wanted
        keys = [keys[place] for place in find_columns(keys, wanted, names)]
        return [np.fromiter((row.get(key) for row in rows), object) for key in keys], len(rows)
    return _from_matrix(rows, names, needed)


def _from_mapping(
    rows: dict[Any, Any], wanted: Sequence[str], names: Sequence[str]
) -> tuple[list[Column], int]:
    values = list(rows.values())
    places = find_columns(rows, wanted, names)
    columns = [as_column(values[place], name) for place, name in zip(places, wanted, strict=True)]
    lengths = set(map(len, columns or [as_column(value, "column") for value in values[:1]]))
    if len(lengths) > 1:
        raise TreegenError(f"the columns differ in length: {listing(sorted(lengths))}")
    return columns, max(lengths, default=1)


def _from_matrix(
    rows: Any, names: Sequence[str], needed: Sequence[int]
) -> tuple[list[Column], int]:
    if isinstance(rows, np.ma.MaskedArray):
        rows = rows.tolist()
    matrix = np.asarray(rows, dtype=None if hasattr(rows, "__array__") else object)
    if matrix.dtype.names:
        return select(pd.DataFrame(matrix), names, needed)
    if matrix.ndim != 2 or matrix.shape[1] != len(names):
        raise TreegenError(
            f"expected a frame, a mapping, or rows of {counted(len(names), 'value')} "
            f"({listing(names)}), but got {type(rows).__name__} of shape {matrix.shape}"
        )
    if matrix.dtype.kind != "f" or matrix.flags.f_contiguous:
        return [matrix[:, position] for position in needed], len(matrix)
    columns, step = np.empty((len(needed), len(matrix))), max(_BLOCK_CELLS // len(names), 64)
    places = np.array(needed, dtype=np.intp)
    for start in range(0, len(matrix), step):
        columns[:, start : start + step] = matrix[start : start + step].T[places]
    return list(columns), len(matrix)


def distinct(column: Column, name: str) -> tuple[Codes, list[Any]]:
    """Each row's place in a list of distinct plain values, where None stands for missing."""
    if isinstance(column, pd.arrays.NumpyExtensionArray):
        column = np.asarray(column)
    if isinstance(column, pd.Categorical):
        values = column.categories.tolist()
        return np.where(column.codes < 0, np.intp(len(values)), column.codes), [*values, None]
    if isinstance(column, np.ndarray) and column.dtype.kind not in "biufO":
        column = pd.array(column) if column.dtype.kind in "mM" else column.astype(object)
    # pandas hashes Python strings only up to a NUL, so a dict takes those. It is as fast.
    if column.dtype == object or len(column) < _FEW_ROWS:
        places: dict[Any, int] = defaultdict(count().__next__)
        cells = column.tolist()
        try:
            codes = np.fromiter(map(places.__getitem__, cells), np.intp, len(cells))
        except TypeError as error:
            raise TreegenError(f"column {name!r} must hold single values ({error})") from error
        return codes, list(map(_plain, places))
    codes, uniques = pd.factorize(column)
    codes[codes < 0] = len(uniques)
    return codes, [*map(_plain, uniques.tolist()), None]


def _plain(value: Any) -> Any:
    if type(value) is str:
        return value
    if isinstance(value, np.datetime64):
        value = pd.Timestamp(value)
    elif isinstance(value, np.generic):
        value = value.item()
    elif isinstance(value, str):
        value = str.__str__(value)
    return None if value is pd.NA or value != value else value
