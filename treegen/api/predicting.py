"""Reading a table for a model, and predicting a table of any size."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from treegen.codegen.sql.outputs import PREDICTION, rule_id_names
from treegen.files import check_outputs, write_files
from treegen.ir.errors import TreegenError
from treegen.ir.features import Feature
from treegen.model import Model
from treegen.prose.literals import inert
from treegen.tables.options import ReadOptions
from treegen.tables.reading import read_chunks, read_rows

_CELLS_AT_ONCE = 2**19
_NOT_CSV = (".gz", ".json", ".parquet", ".tsv", ".xls", ".xlsx", ".zip")
_SIGNED_NUMBER = re.compile(r"\s*[-+]([\d.,]+([eE][-+]?\d+)?)?\s*")  # a lone sign is no formula
_STARTS_ODDLY = re.compile(r"\0[^\w\0]")
_NEEDS_QUOTES = re.compile(r'[",\r\n]')


def predict_file(
    model: Model,
    data: str | PathLike[str],
    output: str | PathLike[str] | Callable[[str], object],
    *,
    keep: Sequence[str] = (),
    proba: bool = False,
    rule_id: bool = False,
    explain: bool = False,
    lang: str = "en",
    progress: Callable[[float], None] | None = None,
    **reading: Unpack[ReadOptions],
) -> None:
    """Write one line of CSV for each row of the table in `data`, in bounded memory.

    Args:
        output: A path, or a function to call with each piece of the text.
        keep: Columns to copy from `data`; "*" for all.
        proba: Add each class's probability.
        rule_id: Add the id of the rule that fires in each tree.
        explain: Add that rule in the words of `lang`, for a single tree.
        progress: Called with the fraction done.
        reading: The options of `read_table`.
    """
    if not callable(output):
        check_outputs([Path(output)], [data])
        if Path(output).suffix.lower() in _NOT_CSV:
            raise TreegenError(f"cannot write {output}: predictions are CSV; name a .csv file")
    answers = _Answers(model, proba, rule_id, explain, lang)
    chunks = read_chunks(
        data, _needed(model), keep=keep, empty_rows=True, progress=progress, **reading
    )
    pieces = _csv(chunks, answers)
    if callable(output):
        for piece in pieces:
            output(piece)
    else:
        write_files({Path(output): pieces})


def rows_for(model: Model, data: str, **reading: Unpack[ReadOptions]) -> pd.DataFrame:
    """The columns that the model needs, read as its types say."""
    return read_rows(data, _needed(model), **reading)


def _needed(model: Model) -> list[Feature]:
    return [model.ensemble.features[position] for position in model.ensemble.used_features]


class _Answers:
    """The columns that the model adds, named as in the SQL target."""

    def __init__(self, model: Model, proba: bool, rule_id: bool, explain: bool, lang: str) -> None:
        if explain and (trees := len(model.ensemble.trees)) > 1:
            raise TreegenError(
                f"--explain needs a single tree, and this model has {trees:,}; "
                "--rule-id gives the rule that fires in each"
            )
        self._model, self._proba, self._rule_id = model, proba, rule_id
        self._rules = model.rules.in_language(lang) if explain else None
        self.names = [PREDICTION]
        self.names += [f"probability_{label}" for label in model.classes] * proba
        self.names += rule_id_names(model.ensemble) * rule_id + ["rule"] * explain

    def cells(self, rows: pd.DataFrame) -> Iterator[list[str]]:
        model, rules = self._model, self._rules
        predictions = model.predict(rows)
        yield _texts(predictions.tolist()) if predictions.dtype == object else _each(predictions)
        if self._proba:
            yield from map(_each, model.predict_proba(rows).T)
        if self._rule_id or rules:
            ids = model.apply(rows).reshape(len(rows), -1)
            if self._rule_id:
                yield from map(_each, ids.T)
            if rules:
                yield _each(ids[:, 0], lambda rule_id: _cell(str(rules.by_id(rule_id))))


def _csv(chunks: Iterable[tuple[pd.DataFrame, pd.DataFrame]], answers: _Answers) -> Iterator[str]:
    for number, (rows, kept) in enumerate(chunks):
        # The header waits for the first rows, so that a refusal comes before any output.
        text = "" if number else ",".join(map(_cell, _header(kept, answers))) + "\n"
        step = _CELLS_AT_ONCE // (kept.shape[1] + len(answers.names)) + 1
        for start in range(0, len(rows), step):
            part = slice(start, start + step)
            columns = [_copied(column) for _, column in kept.iloc[part].items()]
            columns += answers.cells(rows.iloc[part])
            if len(columns) == 1 and "" in columns[0]:  # readers skip an empty line
                columns[0] = [cell or '""' for cell in columns[0]]
            yield text + "\n".join(map(",".join, zip(*columns, strict=True))) + "\n"
            text = ""
        yield text


def _header(kept: pd.DataFrame, answers: _Answers) -> list[str]:
    names, taken = [], {*kept.columns, *answers.names}
    for name in kept.columns:
        if name in answers.names:
            own = name
            while name in taken:
                name = f"input_{name}"
            logging.getLogger("treegen").warning("the table's column %r is kept as %r", own, name)
        names.append(name)
    return names + answers.names


def _copied(column: "pd.Series[Any]") -> list[str]:
    if column.dtype.kind in "biuf":
        return _each(column)
    return _texts(column.astype(str).where(column.notna(), "").tolist())


def _each(values: Any, write: Callable[[Any], str] = str) -> list[str]:
    """Write each distinct value once: a tree has few. `str` of a float reads back exactly."""
    codes, distinct = pd.factorize(values)
    written = np.array([*map(write, distinct.tolist()), ""], object)  # a gap's code is -1
    return list(written[codes].tolist())


def _texts(texts: list[str]) -> list[str]:
    whole = "\0" + "\0".join(texts)
    if not (any(mark in whole for mark in '",;\r\n') or _STARTS_ODDLY.search(whole)):
        return texts
    cells = {text: _cell(text) for text in set(texts)}
    return [cells[text] for text in texts]


def _cell(text: str) -> str:
    if not _SIGNED_NUMBER.fullmatch(text):
        text = inert(text)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
