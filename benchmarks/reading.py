"""Reading a clean CSV, against `pandas.read_csv` with exact floats."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import pyarrow as pa

import treegen
from benchmarks.harness import Result, public_table, seconds, synthetic

# From 3.1, pandas reads every float exactly and no longer takes this option.
_PANDAS = tuple(map(int, pd.__version__.split(".")[:2]))
EXACT_FLOATS: dict[str, Any] = {} if _PANDAS >= (3, 1) else {"float_precision": "round_trip"}


def run(tables: Path, rows: int = 1_000_000) -> Iterator[Result]:
    pa.set_cpu_count(os.cpu_count())  # pandas takes every core, whatever OMP_NUM_THREADS says
    cases = {
        "20 synthetic floats": synthetic(rows // 10),
        "adult, repeated": public_table(tables, "adult"),
        "diamonds, repeated": public_table(tables, "diamonds"),
    }
    with TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for name, frame in cases.items():
            header, *lines = frame.to_csv(index=False).splitlines(keepends=True)
            path.write_text(header + "".join((lines * (rows // len(lines) + 1))[:rows]))
            yield Result(
                f"read {rows:,} rows: {name}",
                seconds(partial(treegen.read_table, path), budget=1.5),
                "pandas.read_csv",
                seconds(partial(pd.read_csv, path, **EXACT_FLOATS), budget=1.5),
                target=1 / 1.5,
            )
