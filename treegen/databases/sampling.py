"""A seeded sample, drawn inside the engine.

It is Poisson sampling: each row is taken independently, with a chance that depends on its class.
Weights in inverse proportion to those chances (Horvitz and Thompson, 1952) restore the classes'
real shares. Nothing is sorted, so the engine needs no memory for it.
"""

from collections.abc import Sequence
from contextlib import nullcontext
from numbers import Integral
from random import Random
from typing import NamedTuple

import numpy as np
import pandas as pd

from treegen.codegen.sql import literals
from treegen.databases.database import DRAW_RANGE, Column
from treegen.databases.open_table import SOURCE, OpenTable
from treegen.ir.cells import is_gap, parse_number
from treegen.ir.errors import TreegenError
from treegen.ir.formulas import Floats
from treegen.ir.limits import MAX_CLASSES
from treegen.tables.inference import FEW_VALUES

_MOST_ROWS = 1_500_000
_MOST_CELLS = 24_000_000
_GLANCE = 10_000  # rows that show whether a target has classes
_LEAST_SHARE = 0.25  # of an even part of the sample: what a class gets, however rare it is
_FEWEST_OF_A_CLASS = 50  # so that chance never leaves a class out of a tiny sample


class Drawn(NamedTuple):
    frame: pd.DataFrame
    total: int  # rows in the table
    is_whole: bool  # whether the frame has every row that has a target
    weights: Floats | None = None  # None if all rows had the same chance


def draw(
    table: OpenTable,
    columns: Sequence[Column],
    size: int | None,
    seed: int,
    target: Column | None = None,
    task: str | None = None,
) -> Drawn:
    """About `size` rows, or the whole of a table that is no larger."""
    if size is not None and not (isinstance(size, Integral) and size > 0):
        raise TreegenError(f"`sample_rows=` must be a whole number above 0, not {size!r}")
    size = size or max(min(_MOST_ROWS, _MOST_CELLS // len(columns)), _GLANCE)
    dialect = table.database.dialect
    answer = table.quoted(target) if target else "1"
    text = dialect.as_text.format(table.value(target)) if target else ""
    classes = _class_sizes(table, text, task) if target and task != "regression" else {}
    if classes:
        total = sum(classes.values())
        answered = total - classes.pop(None, 0)
    else:
        counting = f"SELECT COUNT(*), COUNT(treegen_key) FROM {SOURCE}"
        [(total, answered)] = table.rows(counting, {"treegen_key": answer})
    values, names = [table.value(column) for column in columns], [c.name for c in columns]
    if answered <= size:
        where = f"WHERE {answer} IS NOT NULL" if total > size else ""
        frame = pd.concat(table.frames(values, where), ignore_index=True)
        return Drawn(_as_read(table, frame, names), total, is_whole=True)

    usual = size / answered
    least = max(_LEAST_SHARE * size / (len(classes) or 1), _FEWEST_OF_A_CLASS)
    arms = [f"WHEN {answer} IS NULL THEN 0"]
    for label, rows in classes.items():
        if rows * usual < least:
            is_class = f"{dialect.exact.format(text)} = {literals.string(dialect, label or '')}"
            arms.append(f"WHEN {is_class} THEN {_limit(least / rows)}")
    frame = _rows_drawn(table, values, f"CASE {' '.join(arms)} ELSE {_limit(usual)} END", seed)
    weights = _limit(usual) / frame.pop(frame.columns[-1]).to_numpy(np.float64)
    return Drawn(_as_read(table, frame, names), total, False, weights if arms[1:] else None)


def _as_read(table: OpenTable, frame: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """With its names and, from the copy of a text file, as `read_table` would give it."""
    frame = frame.set_axis(names, axis=1)
    for name in table.as_read.select_dtypes("integer").columns.intersection(names):
        if frame[name].dtype.kind == "f" and (frame[name] % 1 == 0).all():
            frame[name] = frame[name].astype(np.int64)
    for column in table.columns:
        if column.type.kind == "zoned" and column.name in names:  # the engine gave it in UTC
            frame[column.name] = pd.to_datetime(frame[column.name], utc=True)
    frame.attrs = table.as_read.attrs
    return frame


def _class_sizes(table: OpenTable, text: str, task: str | None) -> dict[str | None, int]:
    """The rows with each value of the target, by its text. Empty if it has no classes."""
    added, exact = {"treegen_key": text}, table.database.dialect.exact.format("treegen_key")
    if task is None:
        # To group a continuous target would take the engine memory for every row.
        first = f"SELECT treegen_key FROM {SOURCE} WHERE treegen_key IS NOT NULL LIMIT {_GLANCE}"
        seen = [x for (x,) in table.rows(f"SELECT DISTINCT * FROM ({first}) g", added)]
        seen = [x for x in seen if not is_gap(x)]
        if len(seen) > FEW_VALUES and None not in map(parse_number, seen):
            return {}
    # Not MIN(treegen_key) with one key, for which Spark would sort every row.
    counting = f"SELECT treegen_key, COUNT(*) FROM {SOURCE} GROUP BY treegen_key, {exact}"
    found = table.rows(f"{counting} LIMIT {MAX_CLASSES + 2}", added)
    return {} if len(found) > MAX_CLASSES + 1 else {row[0]: row[1] for row in found}


def _limit(chance: float) -> int:
    return round(min(chance, 1.0) * DRAW_RANGE)


def _rows_drawn(table: OpenTable, values: Sequence[str], limit: str, seed: int) -> pd.DataFrame:
    """The rows whose draw is below their `limit`, which is the last column."""
    database = table.database
    named = {f"c{place}": sql for place, sql in enumerate([*values, limit])}
    listed = ", ".join(f"{sql} AS {name}" for name, sql in named.items())
    number = database.draw.format(seed=Random(int(seed)).randrange(DRAW_RANGE))
    drawn = f"SELECT {listed}, {number} AS draw FROM ({table.select}) t"
    # Squaring breaks up the even steps of a draw made from row numbers, which a table with a
    # period, such as seven rows for each week, could fall in with.
    taken = f"draw * draw % {DRAW_RANGE} < c{len(values)}"
    sql = f"SELECT {', '.join(named)} FROM ({drawn}) d WHERE {taken}"
    with database.scanning(table.name, len(values)) if table.name else nullcontext():
        return pd.concat(database.frames(sql), ignore_index=True)
