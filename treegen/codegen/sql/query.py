"""The sql target: its options, and the whole statement."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from treegen.codegen.header import header_lines
from treegen.codegen.sql import literals, outputs
from treegen.codegen.sql.cases import Lines
from treegen.codegen.sql.conditions import Conditions
from treegen.codegen.sql.dialects import DEFAULT, DIALECTS, Dialect, check_limit, dialect_name
from treegen.codegen.sql.layout import BATCH, Layout, Select
from treegen.ir.errors import TreegenError
from treegen.ir.trees import Ensemble
from treegen.rendering import render

_SOURCE = "\0"  # marks the table's place: no name or literal has it


def emit_sql(
    model: Ensemble,
    *,
    dialect: str = DEFAULT,
    table: str = "data",
    keep: Sequence[str] = (),
    proba: bool = False,
    rule_id: bool = False,
    style: str = "nested",
    view: str | None = None,
    expression: bool = False,
    rename: Mapping[str, str] | None = None,
    dbt: bool = False,
) -> str:
    """A query on `table`; docs/sql.md describes the options."""
    key = dialect_name(dialect)
    engine = DIALECTS[key]
    keep = [keep] if isinstance(keep, str) else list(dict.fromkeys(keep))
    _check_options(model, keep, proba, rule_id, style, view, expression, dbt)
    if expression and key == "sqlite":
        engine = replace(engine, quotes="``")  # never read as a string, so safe without "t."
    alias = "t." if not expression and (engine.qualify or "*" in keep) else ""
    names = column_names(model, rename or {})
    if clash := literals.name_clash(engine, [*names.values(), *keep]):
        raise TreegenError(
            f"{engine.title} takes {clash[0]!r} and {clash[1]!r} for one column; use --rename"
        )
    columns = {n: alias + literals.identifier(engine, name) for n, name in names.items()}
    staged = not expression and "*" not in keep
    selects = _selects(model, engine, columns, style, staged, proba, rule_id)
    _pass_through(selects, model, engine, keep, alias)
    check_limit(
        engine, max(len(s.carried) + len(s.columns) for s in selects), engine.columns, "columns"
    )
    source = _dbt_source(table) if dbt else literals.qualified(engine, table, "--table")
    body = render(
        "sql/expression.sql.jinja" if expression else "sql/query.sql.jinja",
        dialect=engine,
        selects=_named_apart(selects, table),
        source=_SOURCE + " t" * bool(alias),
        ending=engine.ending if keep and selects[1:] else "",
        view=view and literals.qualified(engine, view, "--view"),
    )
    recorded = {"keep": keep, "rename": dict(rename or {})}
    text = _header(model, key, recorded, len(body.encode())) + body
    if dbt:
        text = re.sub(r"\{(?=[{%#])", "{{ '{' }}", text)
    text = text.replace(_SOURCE, source)
    check_limit(engine, len(text.encode()), engine.size, "bytes")
    return text


def column_names(model: Ensemble, rename: Mapping[str, str]) -> dict[int, str]:
    """The table's name for each feature that the model uses."""
    known = {feature.name for feature in model.features}
    if unknown := [name for name in rename if name not in known]:
        raise TreegenError(f"--rename names {unknown[0]!r}, which is not a feature of the model")
    names = {n: model.features[n].name for n in model.used_features}
    names = {n: rename.get(name, name) for n, name in names.items()}
    if len(set(names.values())) < len(names):
        raise TreegenError("--rename gives two features the same column")
    return names


def _check_options(
    model: Ensemble,
    keep: list[str],
    proba: bool,
    rule_id: bool,
    style: str,
    view: str | None,
    expression: bool,
    dbt: bool,
) -> None:
    if style not in ("nested", "rules"):
        raise TreegenError(f"unknown --style {style!r}; choose nested or rules")
    if proba and not model.classes:
        raise TreegenError("this model predicts a number, so it has no probabilities for --proba")
    if expression and (keep or proba or rule_id or view or dbt):
        raise TreegenError(
            "--expression gives the prediction alone, so it does not go with "
            "--keep, --proba, --rule-id, --view or --dbt"
        )
    if view and dbt:
        raise TreegenError("--view does not go with --dbt, which makes the view itself")
    if "*" in keep and len(keep) > 1:
        raise TreegenError("--keep takes either * or names of columns")
    if (expression or "*" in keep) and len(model.trees) > BATCH:
        fix = "leave out --expression" if expression else "name the columns to --keep"
        raise TreegenError(
            f"the model has {len(model.trees):,} trees, and one SELECT holds {BATCH}; {fix}"
        )


def _selects(
    model: Ensemble,
    dialect: Dialect,
    columns: Mapping[int, str],
    style: str,
    staged: bool,
    proba: bool,
    rule_id: bool,
) -> list[Select]:
    """The chain of SELECTs, without the kept columns."""
    single = len(model.trees) == 1
    readings = {"number": dialect.as_double, "category": dialect.as_text}
    # A reading that names its column several times is too long to repeat in each test.
    long_readings = any("{0}" in readings.get(model.features[n].kind, "") for n in columns)
    prepare = staged and (not single or long_readings)
    conditions = Conditions(model, dialect, columns, prepare)
    layout = Layout(model, conditions, style)
    ids = layout.rule_ids() if rule_id else []
    if single:
        prediction, *shares = layout.single_tree(proba)
    else:
        prediction, *shares = layout.staged(proba, rule_id) if staged else layout.inline(proba)
    final: dict[str, Lines] = {outputs.PREDICTION: prediction}
    final.update(zip(outputs.rule_id_names(model), ids, strict=False))
    for name, share in zip(outputs.probability_names(model, dialect), shares, strict=False):
        final[literals.identifier(dialect, name)] = share
    inputs = {name: [reading] for name, reading in conditions.inputs.items()}
    first = [Select("inputs", [], inputs, reused=True)] if inputs else []
    return [*first, *layout.selects, Select("", [], final)]


def _pass_through(
    selects: list[Select], model: Ensemble, dialect: Dialect, keep: list[str], alias: str
) -> None:
    """Put the kept columns first in each SELECT. On the way they have names of our own."""
    ours = [outputs.PREDICTION, *outputs.rule_id_names(model)]
    taken = {name.lower() for name in ours + outputs.probability_names(model, dialect)}
    first, *others = selects
    for number, name in reversed(list(enumerate(keep, 1))):
        quoted = name if name == "*" else literals.identifier(dialect, name, "change --keep")
        final = name
        while final.lower() in taken or (final != name and final in keep):
            final = f"input_{final}"
        if not others and final == name:
            first.carried.insert(0, alias + quoted)
            continue
        column = alias + quoted
        if others:
            first.carried.insert(0, f"{column} AS keep_{number}")
            column = f"keep_{number}"
        for index, select in enumerate(others[:-1], 1):
            selects[index] = select._replace(carried=[column, *selects[index].carried])
        selects[-1].carried.insert(0, f"{column} AS {literals.identifier(dialect, final)}")


def _named_apart(selects: list[Select], table: str) -> list[Select]:
    """A step with the table's name would hide the table."""
    return [s._replace(name=f"{s.name}_") if s.name == table.lower() else s for s in selects]


def _dbt_source(table: str) -> str:
    parts = literals.name_parts(table)
    if len(parts) > 2 or not all(re.fullmatch(r"[\w-]+", part) for part in parts):
        raise TreegenError(f"with --dbt, --table is MODEL or SOURCE.TABLE, not {table!r}")
    return f"{{{{ {'source' if parts[1:] else 'ref'}({', '.join(map(repr, parts))}) }}}}"


def _header(model: Ensemble, key: str, recorded: Mapping[str, object], size: int) -> str:
    """It records what `verify --code` cannot tell from the statement."""
    dialect = DIALECTS[key]
    options = json.dumps({name: value for name, value in recorded.items() if value})
    return render(
        "sql/header.sql.jinja",
        lines=header_lines(model, missing="NULL or NaN" if dialect.is_nan else "NULL"),
        key=key,
        dialect=dialect,
        # Spark acts on ${...}, and some clients on a semicolon, even in a comment.
        options=options.replace("$", "\\u0024").replace(";", "\\u003b"),
        dated=any(model.features[position].kind == "date" for position in model.used_features),
        settings=dialect.settings if size > dialect.default_size else (),
    )
