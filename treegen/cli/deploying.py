"""`emit`, `verify` and `predict`: putting a model to work."""

from pathlib import Path
from typing import Annotated, TypedDict

from typer import Exit, Option

import treegen
from treegen.cli.options import (
    Code,
    DataFile,
    Language,
    Loading,
    ModelFile,
    OutputFile,
    OutputFiles,
    Reading,
    Wording,
)
from treegen.cli.terminal import progress, show, show_result

DIFFERENCE = 1


class Picture(TypedDict, total=False):
    """Rules and pictures."""

    tree: Annotated[int, Option(metavar="N", help="Which tree of an ensemble to draw.")]
    max_depth: Annotated[int, Option(metavar="N", help="Draw only this many levels.")]


class Added(TypedDict, total=False):
    """More columns."""

    keep: Annotated[
        list[str], Option(metavar="COLUMN", help="Copy it from DATA; * for all. Repeatable.")
    ]
    proba: Annotated[bool, Option("--proba", help="Each class's probability.")]
    rule_id: Annotated[bool, Option("--rule-id", help="The id of the rule that fires.")]
    explain: Annotated[bool, Option("--explain", help="That rule in words.")]
    lang: Language


def emit(
    model: ModelFile,
    *,
    to: Annotated[
        str | None,
        Option(
            metavar="TARGET",
            help="python, numpy, sql, c, c-header, javascript, text (the default), markdown, "
            "csv, tree, dot or svg.",
        ),
    ] = None,
    template: Annotated[
        Path | None, Option(metavar="FILE", help="Your own Jinja template, in place of --to.")
    ] = None,
    output: OutputFiles = None,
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
      treegen emit model.json --to sql --dialect duckdb --table customers
      treegen emit xgboost.json -o model.py -o model.c -o model.h
      treegen emit model.json --sort support --min-confidence 0.9 -o rules.md
    """
    from treegen.api.outputs import Outputs, chosen
    from treegen.api.unread import unread

    inputs = [model, template, data]
    outputs = Outputs(chosen(output or (), to, template), {**code, **wording, **picture}, inputs)
    rows = unread(data, **reading) if data else None
    show(outputs.write(treegen.load(model, data=rows, **loading)))


def verify(
    model: ModelFile,
    *,
    to: Annotated[str, Option(metavar="TARGET", help="python, numpy, sql, c or javascript.")],
    data: Annotated[str | None, Option(metavar="FILE", help="Try these rows as well.")] = None,
    code: Annotated[
        Path | None, Option(metavar="FILE", help="Run this file, not freshly emitted code.")
    ] = None,
    url: Annotated[
        str | None,
        Option("--url", metavar="URL", help="Your database. Only a temporary table is written."),
    ] = None,
    options: Code,
    loading: Loading,
    reading: Reading,
) -> None:
    """Run emitted code and compare it with the model.

    The rows reach every rule and both sides of every threshold. The exit status is 1 if any
    differs.

    \b
    Examples:
      treegen verify model.json --to sql --dialect duckdb --data churn.csv
      treegen verify model.json --to python --code deployed.py
      treegen verify model.json --to sql --url postgresql://localhost/shop
    """
    from treegen.api.predicting import rows_for

    loaded = treegen.load(model, **loading)
    rows = rows_for(loaded, data, **reading) if data else None
    with progress("Verifying") as advance:
        result = treegen.verify(
            loaded, to, data=rows, code=code, url=url, progress=advance, **options
        )
    show_result(result)
    if not result.ok:
        raise Exit(DIFFERENCE)


def predict(
    model: ModelFile,
    data: DataFile,
    *,
    output: OutputFile = None,
    added: Added,
    loading: Loading,
    reading: Reading,
) -> None:
    """Predict each row of a table of any size, as CSV.

    \b
    Examples:
      treegen predict model.json new.csv --keep customer_id --proba -o scored.csv
      cat new.csv | treegen predict model.json - --explain
    """
    from treegen.files import check_outputs

    check_outputs([output], [model])
    loaded = treegen.load(model, **loading)
    with progress("Predicting", printing=not output) as advance:
        treegen.predict_file(loaded, data, output or show, progress=advance, **added, **reading)
