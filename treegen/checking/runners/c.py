"""Compiles C with the system's compiler and runs it in a process of its own."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from treegen.checking.runners import CodeFailed, Output, Rows
from treegen.ir.errors import TreegenError
from treegen.ir.trees import Ensemble
from treegen.rendering import render


def run(model: Ensemble, code: str, rows: Rows, prefix: str | None = None) -> Output:
    compiler = shlex.split(os.environ.get("CC") or "cc")
    if not shutil.which(compiler[0]):
        raise TreegenError(f"verifying C needs a compiler; install {compiler[0]} or set CC")
    declared = re.search(r"^void (\w+)_predict_batch\(", code, re.MULTILINE)
    prefix = prefix or (declared[1] if declared else "model")
    table = np.full((rows.size, len(model.features)), np.nan)
    for position, column in rows.encoded.items():
        table[:, position] = column
    driver = render("c/driver.c.jinja", model=model, prefix=prefix, rows=rows.size)
    with TemporaryDirectory() as folder:
        Path(folder, "model.c").write_text(code, encoding="utf-8")
        Path(folder, "driver.c").write_text(driver, encoding="utf-8")
        _call([*compiler, "-O1", "driver.c", "-o", "driver", "-lm"], folder)
        table.tofile(Path(folder, "rows.bin"))
        _call([str(Path(folder, "driver"))], folder)
        results = np.fromfile(Path(folder, "results.bin")).reshape(rows.size, -1)
    ids, answers = np.split(results, [len(model.trees)], axis=1)
    single, batch = np.split(answers, 2, axis=1)
    if not np.array_equal(single, batch, equal_nan=True):
        raise CodeFailed("the functions for one row and for a batch disagree")
    if not model.classes:
        return Output(ids.astype(np.int64), batch[:, 0])
    labels = {float(index): label for index, label in enumerate(model.classes)}
    return Output(ids.astype(np.int64), [labels.get(i) for i in batch[:, 0].tolist()], batch[:, 1:])


def _call(command: list[str], folder: str) -> None:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise CodeFailed(done.stderr.strip()[:2000] or f"exit status {done.returncode}")
