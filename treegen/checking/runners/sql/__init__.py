"""Runs SQL in its engine, on a temporary table."""

import math
from collections.abc import Sequence
from typing import Any

from treegen.checking.runners import CodeFailed, Output, Rows
from treegen.checking.runners.sql.address import Address, parse_url
from treegen.checking.runners.sql.deployed import recorded_options, redirected, without_dbt
from treegen.checking.runners.sql.engines import ENGINES, SERVERS, TABLE, Column, Result, Type
from treegen.codegen.sql import literals, outputs
from treegen.codegen.sql.dialects import DEFAULT, DIALECTS, Dialect, dialect_name
from treegen.codegen.sql.query import column_names
from treegen.ir.errors import TreegenError
from treegen.ir.features import Feature
from treegen.ir.trees import Ensemble

_ROW = "treegen_row"  # numbers the rows, which an engine may return in any order
_LONGEST_MESSAGE = 600


def run(model: Ensemble, code: str, rows: Rows, **given: Any) -> Output:
    code = without_dbt(code)
    options = recorded_options(code) | {name: value for name, value in given.items() if value}
    address = parse_url(options["url"]) if "url" in options else None
    key = _engine_for(options.get("dialect"), address)
    dialect = DIALECTS[key]
    columns = _columns(model, dialect, rows, options)
    twins = _add_nan_rows(columns) if dialect.is_nan else []
    size = rows.size + len(twins)
    columns.append(Column(_ROW, "double", [float(n) for n in range(size)]))
    settings = [setting for setting in dialect.settings if setting in code]
    query = redirected(code, dialect, TABLE, _ROW)
    names, found = _execute(key, address, columns, settings, query)
    found = sorted(found, key=lambda row: row[0])
    if [row[0] for row in found] != columns[-1].values:
        raise CodeFailed(f"the query gave {len(found):,} rows for {size:,}, or not one for each")
    output = _output(model, dialect, names, found)
    for twin, row in enumerate(twins, rows.size):
        if any(repr(cells[twin]) != repr(cells[row]) for cells in output if cells is not None):
            values = {model.features[n].name: column[row] for n, column in rows.values.items()}
            nan = "''" if key == "sqlite" else "NaN"
            raise CodeFailed(
                f"the query gives one answer for NULL and another for {nan} in {values}"
            )
    return Output(*(None if cells is None else cells[: rows.size] for cells in output))


def _engine_for(dialect: str | None, address: Address | None) -> str:
    key = dialect_name(dialect or (address.dialect if address else DEFAULT))
    if key not in ENGINES:
        raise TreegenError(f"cannot run {DIALECTS[key].title}; verify runs {', '.join(ENGINES)}")
    if address and address.dialect != key:
        raise TreegenError(f"the SQL is for --dialect {key}, but --url is for {address.dialect}")
    if key in SERVERS and not address:
        raise TreegenError(f"this needs a server: give --url {key}://USER:PASSWORD@HOST/DATABASE")
    return key


def _columns(
    model: Ensemble, dialect: Dialect, rows: Rows, options: dict[str, Any]
) -> list[Column]:
    """The columns that the model uses, and an empty one for each other that is kept."""
    columns = {}
    for position, name in column_names(model, options.get("rename", {})).items():
        kind, values = _type(model.features[position]), rows.values[position]
        if kind == "double":
            values = [None if x is None else float(x) for x in values]
        columns[name] = Column(literals.identifier(dialect, name), kind, list(values))
    keep = options.get("keep", ())
    for name in [keep] if isinstance(keep, str) else keep:
        if name not in columns and name != "*":
            columns[name] = Column(literals.identifier(dialect, name), "text", [None] * rows.size)
    return list(columns.values())


def _type(feature: Feature) -> Type:
    if feature.kind == "boolean":
        return "boolean"
    if feature.kind == "date":
        return "timestamp"
    return "text" if feature.categories and isinstance(feature.categories[0], str) else "double"


def _add_nan_rows(columns: list[Column]) -> list[int]:
    """Repeat each row that has a missing number, with NaN for NULL. Return which they are."""
    numbers = (column.values for column in columns if column.type == "double")
    rows = sorted({n for values in numbers for n, x in enumerate(values) if x is None})
    for _, kind, values in columns:
        values += [math.nan if values[n] is None and kind == "double" else values[n] for n in rows]
    return rows


def _execute(
    key: str, address: Address | None, columns: list[Column], settings: list[str], query: str
) -> Result:
    failure: type[Exception] = TreegenError
    try:
        with ENGINES[key](address, columns, settings) as run_query:
            failure = CodeFailed
            return run_query(query)
    except TreegenError:
        raise
    except Exception as error:  # each driver has errors of its own, and Spark has Java's too
        message = address.without_password(str(error)) if address else str(error)
    raise failure(f"{DIALECTS[key].title}: {message.strip()[:_LONGEST_MESSAGE]}")


def _output(
    model: Ensemble, dialect: Dialect, names: list[str], rows: Sequence[Sequence[Any]]
) -> Output:
    """Whichever of the outputs the query has."""
    positions = {name: position for position, name in enumerate(names)}

    def pick(wanted: list[str]) -> list[list[Any]] | None:
        absent = [name for name in wanted if name not in positions]
        if len(absent) == len(wanted):
            return None
        if absent:
            raise CodeFailed(f"the query has no column {absent[0]!r}")
        return [[row[positions[name]] for name in wanted] for row in rows]

    predictions = pick([outputs.PREDICTION])
    if predictions is None:
        raise CodeFailed(f"the query has no column {outputs.PREDICTION!r}")
    return Output(
        pick(outputs.rule_id_names(model)),
        [cells[0] for cells in predictions],
        pick(outputs.probability_names(model, dialect)),
    )
