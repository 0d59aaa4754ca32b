"""Compiles C with the system's compiler and runs it in a process of its own."""

import re
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import NDArray

from treegen.checking.runners import CodeFailed, Output, Rows
from treegen.codegen.c.build import compiler
from treegen.codegen.c.literals import braced, string
from treegen.ir.trees import Ensemble
from treegen.rendering import render

_PREDICT = re.compile(r"^\w+ (\w+)_predict\(const (double|float) \*row\)", re.MULTILINE)


def run(
    model: Ensemble, code: str, rows: Rows, prefix: str | None = None, small: bool = False
) -> Output:
    command = compiler("verifying C")
    declared = _PREDICT.search(code)
    prefix = prefix or (declared[1] if declared else "model")
    small = declared[2] == "float" if declared else small
    table, categories = _table(model, rows, small)
    driver = render(
        "c/driver.c.jinja",
        model=model,
        prefix=prefix,
        small=small,
        rows=rows.size,
        categories=categories,
        shares=len(model.classes) if model.has_probabilities else 0,
        has_batch_ids=f"{prefix}_rule_ids_batch(" in code,
    )
    with TemporaryDirectory() as folder:
        Path(folder, "model.c").write_text(code, encoding="utf-8")
        Path(folder, "driver.c").write_text(driver, encoding="utf-8")
        _call([*command, "-O1", "driver.c", "-o", "driver", "-lm"], folder)
        table.tofile(Path(folder, "rows.bin"))
        _call([str(Path(folder, "driver"))], folder)
        results = np.fromfile(Path(folder, "results.bin")).reshape(rows.size, 1 if small else 2, -1)
    if not np.array_equal(results[:, 0], results[:, -1], equal_nan=True):
        raise CodeFailed("the functions for one row and for a batch disagree")
    trees = len(model.trees)
    ids, predictions, shares = np.split(results[:, 0], [trees, trees + 1], axis=1)
    labels = {float(position): label for position, label in enumerate(model.classes)}
    return Output(
        ids.astype(np.int64),
        list(map(labels.get, predictions[:, 0].tolist())) if labels else predictions[:, 0],
        shares if model.has_probabilities else None,
        float32=small,
    )


def _table(model: Ensemble, rows: Rows, small: bool) -> tuple[NDArray[np.floating], dict[int, str]]:
    """The rows, and for each column whose codes the C is to look up, the list of its texts.

    Such a column holds places in that list. Missing markers are left for the C to find.
    """
    table = np.full((rows.size, len(model.features)), np.nan)
    categories = {}
    for position, values in rows.values.items():
        kind = model.features[position].kind
        if kind == "category" and not small:
            places = {value: place for place, value in enumerate(dict.fromkeys(values))}
            table[:, position] = [places[value] for value in values]
            categories[position] = braced("NULL" if x is None else string(x) for x in places)
        else:
            table[:, position] = encoded = rows.encoded[position]
            if kind == "number":
                table[:, position] = np.where(np.isnan(encoded), np.array(values, float), encoded)
    with np.errstate(over="ignore"):
        return table.astype(np.float32 if small else np.float64), categories


def _call(command: list[str], folder: str) -> None:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise CodeFailed(done.stderr.strip()[:2000] or f"exit status {done.returncode}")
