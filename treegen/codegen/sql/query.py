"""The sql target: the statement, its header, and the form that dbt takes."""

import json
import re
from collections.abc import Mapping, Sequence

from treegen.codegen.header import header_lines
from treegen.codegen.sql import literals
from treegen.codegen.sql.dialects import DEFAULT, DIALECTS
from treegen.codegen.sql.options import Options
from treegen.codegen.sql.statement import SOURCE, Statement
from treegen.ir.errors import TreegenError
from treegen.ir.features import Feature, Label, Spelling
from treegen.ir.format import encode
from treegen.ir.trees import Ensemble
from treegen.rendering import render
from treegen.rewrite.checksums import readings_checksum


def emit_sql(
    model: Ensemble,
    *,
    dialect: str = DEFAULT,
    table: str = "data",
    keep: Sequence[str] = (),
    rename: Mapping[str, str] | None = None,
    lower_case: bool = False,
    proba: bool = False,
    probability_of: Label | None = None,
    rule_id: bool = False,
    alias: Mapping[str, str] | None = None,
    style: str = "nested",
    view: str | None = None,
    expression: bool = False,
    dbt: bool = False,
) -> str:
    """A query on `table`; docs/sql.md describes the options."""
    options = Options(
        dialect=dialect,
        table=table,
        keep=keep,
        rename=rename or {},
        lower_case=lower_case,
        proba=proba,
        probability_of=probability_of,
        rule_id=rule_id,
        alias=alias or {},
        style=style,
        view=view,
        expression=expression,
        dbt=dbt,
    )
    engine = DIALECTS[options.dialect]
    statement = Statement(model, options)
    body = statement.text()
    source = _dbt_source(table) if dbt else literals.qualified(engine, table, "table")
    text = _header(model, options, statement, body) + body
    too_long_for_view = len(text.encode()) > engine.view_size
    if view and too_long_for_view:
        raise TreegenError(
            f"a view in {engine.title} holds {engine.view_size:,} bytes of SQL, and this query has "
            f"{len(text.encode()):,}; leave out `view=`, and fill a table from the query"
        )
    if dbt:
        text = re.sub(r"\{(?=[{%#])", "{{ '{' }}", text)
        if too_long_for_view:
            text = "{{ config(materialized='table') }}\n" + text
    text = text.replace(SOURCE, source)
    engine.check_limit(len(text.encode()), engine.size, "bytes")
    return text


def _dbt_source(table: str) -> str:
    parts = literals.name_parts(table)
    if len(parts) > 2 or not all(re.fullmatch(r"[\w-]+", part) for part in parts):
        raise TreegenError(f"with `dbt=True`, `table=` is MODEL or SOURCE.TABLE, not {table!r}")
    return f"{{{{ {'source' if parts[1:] else 'ref'}({', '.join(map(repr, parts))}) }}}}"


def _header(model: Ensemble, options: Options, statement: Statement, body: str) -> str:
    """Its Dialect and Options lines are for `verify`, and its Readings line is for `load`."""
    dialect = DIALECTS[options.dialect]
    inputs, readings = model.inputs, {}
    if len(model.trees) == 1 and re.search("^WITH inputs", body, re.MULTILINE):
        table = literals.qualified(dialect, options.table, "table")
        readings = _readings_record(model, statement, body.replace(SOURCE, table))
    return render(
        "sql/header.sql.jinja",
        lines=header_lines(model, missing="NULL or NaN" if dialect.is_nan else "NULL"),
        key=options.dialect,
        dialect=dialect,
        options=_as_comment(options.recorded()),
        readings=_as_comment(readings),
        dated=any(x.kind == "date" and not (x.spelling.zoned and dialect.as_utc) for x in inputs),
        settings=dialect.settings if len(body.encode()) > dialect.default_size else (),
    )


def _readings_record(model: Ensemble, statement: Statement, body: str) -> dict[str, object]:
    """What the first step does that cannot be told from the CASE, so that it can be read back."""
    columns, renamed = [], {}
    for position, name in statement.step_names.items():
        feature, written = model.features[position], model.features[position].spelling
        if name != statement.columns.inputs[position]:
            renamed[name] = statement.columns.inputs[position]
        spelling = Spelling(
            written.missing, tidied=written.tidied, padding=written.padding, zoned=written.zoned
        )
        categories = feature.categories[:1] if feature.has_text else feature.categories
        is_plain = feature.has_text or feature.kind in ("number", "date")
        if not is_plain or spelling != Spelling():
            described = Feature(name, feature.kind, categories, spelling=spelling)
            columns.append(json.loads(encode(described)))
    record = {"target": model.target, "check": readings_checksum(body), "columns": columns}
    return {name: value for name, value in {**record, "renamed": renamed}.items() if value}


def _as_comment(record: Mapping[str, object]) -> str:
    """Spark acts on ${...}, and some clients on a semicolon, even in a comment."""
    text = json.dumps(record, default=str) if record else ""
    return text.replace("$", "\\u0024").replace(";", "\\u003b")
