"""The `emit` command."""

from pathlib import Path
from typing import Annotated, TypedDict

from typer import Option

import treegen
from treegen.cli.options import ModelFile, OutputFiles
from treegen.cli.options.code import Code
from treegen.cli.options.loading import Loading
from treegen.cli.options.reading import Reading
from treegen.cli.options.sql import Sql
from treegen.cli.options.wording import Wording
from treegen.cli.terminal import show


class Picture(TypedDict, total=False):
    """Rules and pictures."""

    tree: Annotated[int, Option(metavar="N", help="Which tree of an ensemble to draw.")]
    max_depth: Annotated[int, Option(metavar="N", help="Draw only this many levels.")]


def emit(
    model: ModelFile,
    *,
    to: Annotated[
        str | None,
        Option(
            metavar="TARGET",
            help="sql, python, numpy, c, c-header, javascript, java, go, rust, csharp, excel, "
            "rules, text, markdown, csv, tree, dot or svg. By default the suffix of -o or the "
            "options decide, or else text.",
        ),
    ] = None,
    template: Annotated[
        Path | None, Option(metavar="FILE", help="Your own Jinja template, in place of --to.")
    ] = None,
    output: OutputFiles = None,
    sql: Sql,
    code: Code,
    wording: Wording,
    picture: Picture,
    loading: Loading,
    data: Annotated[
        str | None,
        Option(
            metavar="FILE",
            help="Its training rows, for names and types that the file lacks.",
            rich_help_panel="Loading the model",
        ),
    ] = None,
    reading: Reading,
) -> None:
    """Write a model as code, rules or a picture.

    \b
    Examples:
      treegen emit model.json --dialect duckdb --table customers
      treegen emit xgboost.json -o model.py -o model.c -o model.h
      treegen emit model.json --sort support --min-confidence 0.9 -o rules.md
    """
    from treegen.api.outputs import Outputs, chosen
    from treegen.api.unread import unread

    inputs = [model, template, data]
    options = {**sql, **code, **wording, **picture}
    outputs = Outputs(chosen(output or (), to, template, options), options, inputs)
    rows = unread(data, **reading) if data else None
    outputs.write(treegen.load(model, data=rows, **loading), show)
