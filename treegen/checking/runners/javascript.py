"""Runs a generated ES module under Node."""

import json
import subprocess
from datetime import datetime, time
from pathlib import Path
from shutil import which
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from treegen.checking.runners import CodeFailed, Fault, Output, Rows
from treegen.ir.errors import TreegenError
from treegen.ir.trees import Ensemble

_DRIVER = Path(__file__).with_name("driver.mjs")


def run(model: Ensemble, code: str, rows: Rows, **options: Any) -> Output:
    node = which("node")
    if node is None:
        raise TreegenError("running JavaScript needs Node; install it and put `node` on the PATH")
    columns = [
        (model.features[position].name, list(map(_cell, cells, rows.values[position])))
        for position, cells in rows.raw.items()
    ]
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "model.mjs").write_text(code, "utf-8", newline="")
        # With its NaN and Infinity, Python's JSON is JavaScript, though it is not JSON.
        table = json.dumps({"size": rows.size, "columns": columns})
        (folder / "rows.mjs").write_text(f"export default {table};", "utf-8")
        done = subprocess.run(
            [node, _DRIVER], cwd=folder, capture_output=True, encoding="utf-8", errors="replace"
        )
        answers = folder / "answers.json"
        if done.returncode or not answers.exists():
            raise CodeFailed(done.stderr.strip() or f"Node exited with status {done.returncode}")
        return Output(*json.loads(answers.read_text("utf-8"), object_hook=_unwrapped))


def _cell(raw: Any, value: Any) -> Any:
    """The user's own value if JavaScript has its like; else what the model read it as."""
    if isinstance(raw, np.number | np.bool_):
        raw = raw.item()
    if isinstance(raw, str | int | float):
        return raw
    return value.isoformat() if isinstance(value, datetime | time) else value


def _unwrapped(wrapper: dict[str, str]) -> Any:
    if wrapper.keys() == {"number"}:
        return float(wrapper["number"])
    return Fault(wrapper.get("error", repr(wrapper)))
