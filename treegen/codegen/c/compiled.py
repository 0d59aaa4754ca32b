"""Prediction through the C target, built for this machine. `Model.compile` uses it."""

import ctypes
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.codegen.c.build import load_library
from treegen.codegen.c.one_row import OneRow, RowReader
from treegen.codegen.c.source import emit_c
from treegen.ir.errors import TreegenError
from treegen.ir.features import Spelling
from treegen.ir.formulas import Floats
from treegen.ir.rules import require_probabilities
from treegen.ir.trees import Ensemble
from treegen.rendering import render
from treegen.runtime.kernel import Columns
from treegen.runtime.predictor import class_labels

_BLOCK = 256  # rows that are gathered from the columns at a time
_FEWEST_ROWS_PER_THREAD = 4096  # with fewer, starting a thread takes longer than the work


class CompiledPredictor:
    """Answers as `runtime.predictor.Predictor` does. Several threads may use it at once."""

    def __init__(self, model: Ensemble, n_jobs: int = 1) -> None:
        if type(n_jobs) is not int or (n_jobs < 1 and n_jobs != -1):
            raise TreegenError(f"`n_jobs=` must be 1 or more, or -1 for all cores, not {n_jobs!r}")
        self._model, self._classes = model, class_labels(model)
        self._threads = (os.cpu_count() or 1) if n_jobs == -1 else n_jobs
        functions = [("predict", "double", 1), ("rule_ids", "long", len(model.trees))]
        if model.has_probabilities:
            functions.append(("predict_proba", "double", len(model.classes)))
        # Rows arrive encoded, so the C need not spend time on missing markers.
        features = tuple(replace(feature, spelling=Spelling()) for feature in model.features)
        source = emit_c(replace(model, features=features))
        library = load_library(
            render("c/library.c.jinja", source=source, functions=functions, block=_BLOCK)
        )
        pointer, size = ctypes.c_void_p, ctypes.c_size_t
        self._on_columns, self._on_rows = {}, {}
        for name, _, _ in functions:
            on_columns = ctypes.CFUNCTYPE(None, pointer, size, size, pointer, pointer)
            self._on_columns[name] = on_columns((f"run_{name}", library))
            on_rows = ctypes.CFUNCTYPE(None, pointer, size, pointer)
            self._on_rows[name] = on_rows((f"model_{name}_batch", library))
        self._library = library
        self.one_row = RowReader(model).read

    def predict(self, columns: Columns, rows: int) -> NDArray[Any]:
        result = self._run("predict", columns, np.empty(rows))
        return self._classes.take(result.astype(np.intp)) if self._model.classes else result

    def predict_proba(self, columns: Columns, rows: int) -> Floats:
        require_probabilities(self._model)
        return self._run("predict_proba", columns, np.empty((rows, len(self._classes))))

    def apply(self, columns: Columns, rows: int) -> NDArray[np.int64]:
        ids = np.empty((rows, len(self._model.trees)), ctypes.c_long)
        return self._run("rule_ids", columns, ids).astype(np.int64, copy=False)

    def _run(self, name: str, columns: Columns, out: NDArray[Any]) -> NDArray[Any]:
        if type(columns) is OneRow:
            # This way to an array's address is several times faster than `out.ctypes`.
            self._on_rows[name](
                columns.doubles, 1, ctypes.byref(ctypes.c_char.from_buffer(out.data))
            )
            return out
        rows, width = len(out), len(self._model.features)
        arrays = {
            i: np.ascontiguousarray(columns[i], np.float64) for i in self._model.used_features
        }
        if any(array.shape != (rows,) for array in arrays.values()):  # C would read past the end
            raise TreegenError("the columns differ in length")
        addresses = np.zeros(width, np.uintp)
        addresses[list(arrays)] = [array.ctypes.data for array in arrays.values()]

        def answer(start: int, stop: int) -> None:  # ctypes releases the GIL during the call
            block = np.zeros((_BLOCK, width))
            pointers = block.ctypes.data, out.ctypes.data
            self._on_columns[name](addresses.ctypes.data, start, stop, *pointers)

        threads = min(self._threads, rows // _FEWEST_ROWS_PER_THREAD)
        if threads <= 1:
            answer(0, rows)
            return out
        edges = [rows * number // threads for number in range(threads + 1)]
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(answer, edges[:-1], edges[1:]))
        return out
