"""Values on their way to an engine's driver and back, with nothing rounded."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

BATCH_ROWS = 65_536


def batches_of(
    cursor: Any, sql: str, plain: Callable[[Any], Any] | None = None
) -> Iterator[pd.DataFrame]:
    """From a DB-API cursor. `plain` converts the values that its driver types oddly."""
    cursor.execute(sql)
    rows = cursor.fetchmany(BATCH_ROWS)
    if not rows:
        yield pd.DataFrame(columns=range(len(cursor.description)))
    while rows:
        columns = ([*map(plain, x)] if plain else x for x in zip(*rows, strict=True))
        yield pd.DataFrame(dict(enumerate(map(_compact, columns))))
        rows = cursor.fetchmany(BATCH_ROWS)


def _compact(cells: Sequence[Any]) -> "pd.Series[Any]":
    """Floats as an array. Whole numbers stay objects: as floats, long codes would merge."""
    types = set(map(type, cells)) - {type(None)}
    is_fractional = types == {Decimal} and any(x and x != x.to_integral_value() for x in cells)
    if types == {float} or is_fractional:
        return pd.Series(np.array(cells, np.float64))
    column = pd.Series(cells, dtype=object)
    return column if None in cells else column.infer_objects()


def as_literal_text(value: Any) -> str:
    """Text from which a cast gives the value back."""
    if isinstance(value, float) and value - value != 0:
        return json.dumps(value)  # NaN, Infinity or -Infinity
    return value.isoformat(" ") if isinstance(value, datetime) else str(value)


@contextmanager
def json_lines(rows: Sequence[Sequence[Any]]) -> Iterator[Path]:
    """The rows in a temporary file, under the names c0, c1 and so on."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "rows.json")
        lines = (json.dumps({f"c{n}": x for n, x in enumerate(row)}) for row in rows)
        path.write_text("\n".join(lines), encoding="ascii")
        yield path
