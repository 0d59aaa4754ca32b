"""Reading a table for a model, and predicting a table of any size."""

import logging
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

import pandas as pd
from numpy.typing import NDArray

from treegen.api.csv_cells import answer_cells, kept_cells, text_cell
from treegen.api.engines import Table, in_engine, opened
from treegen.codegen.sql.options import PREDICTION, rule_id_names
from treegen.files import check_outputs, write_files
from treegen.ir.errors import TreegenError
from treegen.ir.features import Feature
from treegen.ir.rules import require_probabilities
from treegen.model import Model
from treegen.tables import parquet
from treegen.tables.columns import as_list
from treegen.tables.encoding import encode
from treegen.tables.options import ReadOptions
from treegen.tables.reading import Chunk, read_chunks, read_rows

_CELLS_AT_ONCE = 2**19
_OTHER_FORMATS = (".gz", ".json", ".tsv", ".xls", ".xlsx", ".zip")


def predict_file(
    model: Model,
    data: str | PathLike[str] | Table,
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
    """Write one row for each row of the table in `data`, in bounded memory.

    Args:
        data: A file, a folder of Parquet files, or a `Table`.
        output: A path, for CSV or .parquet, or a function to call with each piece of the CSV.
        keep: Columns to copy from `data`; "*" for all.
        proba: Add each class's probability.
        rule_id: Add the id of the rule that fires in each tree.
        explain: Add that rule in the words of `lang`, for a single tree.
        progress: Called with the fraction done.
        reading: The options of `read_table`.
    """
    if not isinstance(data, Table | str | PathLike):
        raise TreegenError(f"expected a path or a Table, but got {type(data).__name__}")
    if not isinstance(data, Table) and in_engine(data):
        data = Table(data, reading=reading)
    elif isinstance(data, Table) and data.is_text:
        reading = data.reading | reading
        data = data.source
    if not callable(output):
        check_outputs([Path(output)], [data.file if isinstance(data, Table) else data])
        if Path(output).suffix.lower() in _OTHER_FORMATS:
            raise TreegenError(f"cannot write {output}: name a .csv or .parquet file")
    answers = _Answers(model, proba, rule_id, explain, lang)
    needed = model.ensemble.inputs
    if isinstance(data, Table):
        chunks = _engine_chunks(data, needed, as_list(keep))
    else:
        chunks = read_chunks(data, needed, keep=keep, every_row=True, progress=progress, **reading)
    with closing(chunks):
        if callable(output):
            for piece in _csv(chunks, answers):
                output(piece)
        elif Path(output).suffix.lower() == ".parquet":
            write_files({Path(output): parquet.pieces(_arrow_columns(chunks, answers))})
        else:
            write_files({Path(output): _csv(chunks, answers)})


def rows_for(model: Model, data: str, **reading: Unpack[ReadOptions]) -> pd.DataFrame:
    """The columns that the model needs, read as its types say."""
    return read_rows(data, model.ensemble.inputs, **reading)


def _engine_chunks(
    data: Table, features: Sequence[Feature], keep: Sequence[str]
) -> Generator[Chunk, None, None]:
    """Kept columns come as the engine's own text for them."""
    with opened(data) as table:
        names = [feature.name for feature in features]
        kept = table.columns if "*" in keep else table.find(keep)
        values = [table.value(column) for column in table.find(names)]
        values += (table.database.dialect.as_text.format(table.value(column)) for column in kept)
        for frame in table.frames(values or ["1"]):
            copied = frame.iloc[:, len(names) : len(values)]
            yield Chunk(
                frame.iloc[:, : len(names)].set_axis(names, axis=1),
                copied.set_axis([column.name for column in kept], axis=1),
            )


class _Answers:
    """The columns that the model adds, named as in the SQL target."""

    def __init__(self, model: Model, proba: bool, rule_id: bool, explain: bool, lang: str) -> None:
        if explain and (trees := len(model.ensemble.trees)) > 1:
            raise TreegenError(
                f"`explain=True` needs a single tree, and this model has {trees:,}; "
                "`rule_id=True` gives the rule that fires in each"
            )
        self._model, self._proba, self._rule_id = model, proba, rule_id
        self._rules = model.rules.in_language(lang) if explain else None
        self.names = [PREDICTION]
        if proba:
            require_probabilities(model.ensemble)
            self.names += [f"probability_{label}" for label in model.classes]
        if rule_id:
            self.names += rule_id_names(model.ensemble)
        if explain:
            self.names.append("rule")

    def columns(self, rows: pd.DataFrame) -> Iterator[NDArray[Any]]:
        model, rules = self._model, self._rules
        yield model.predict(rows)
        if self._proba:
            yield from model.predict_proba(rows).T
        if self._rule_id or rules is not None:
            ids = model.apply(rows).reshape(len(rows), len(model.ensemble.trees))
            if self._rule_id:
                yield from ids.T
            if rules is not None:
                encoded, _ = encode(rows, model.ensemble.features, model.ensemble.used_features)
                yield rules.explain(ids[:, 0], encoded)

    def parts(self, chunk: Chunk) -> Iterator[slice]:
        """Few enough rows at a time that thousands of classes or trees still take little memory."""
        step = _CELLS_AT_ONCE // (chunk.kept.shape[1] + len(self.names)) + 1
        return (slice(start, start + step) for start in range(0, len(chunk.rows) or 1, step))


def _csv(chunks: Iterable[Chunk], answers: _Answers) -> Iterator[str]:
    for number, chunk in enumerate(chunks):
        # The header waits for the first rows, so that a refusal comes before any output.
        lines = [] if number else [",".join(map(text_cell, _header(chunk.kept, answers)))]
        for part in answers.parts(chunk):
            columns = [kept_cells(column) for _, column in chunk.kept.iloc[part].items()]
            columns += map(answer_cells, answers.columns(chunk.rows.iloc[part]))
            if len(columns) == 1 and "" in columns[0]:  # readers skip an empty line
                columns[0] = [cell or '""' for cell in columns[0]]
            yield "\n".join([*lines, *map(",".join, zip(*columns, strict=True)), ""])
            lines = []


def _arrow_columns(chunks: Iterable[Chunk], answers: _Answers) -> Iterator[dict[str, Any]]:
    """Kept columns have the types that they had in Parquet; from any other file they are text."""
    import pyarrow as arrow

    names = None
    for chunk in chunks:
        names = names or _header(chunk.kept, answers)
        if len(set(names)) < len(names):
            raise TreegenError("two kept columns have one name, which Parquet does not allow")
        if chunk.stored is None:
            kept = [arrow.array(cells, arrow.string()) for _, cells in chunk.kept.items()]
        else:
            kept = chunk.stored.columns
        for part in answers.parts(chunk):
            columns = [column[part] for column in kept]
            for column in answers.columns(chunk.rows.iloc[part]):
                columns.append(arrow.array(column, "string" if column.dtype == object else None))
            yield dict(zip(names, columns, strict=True))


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
