"""`evaluate` and `report`: how good a model is."""

from typing import Annotated, TypedDict

from typer import Option

import treegen
from treegen.cli.options import DataFile, Json, Language, ModelFile, OutputFile
from treegen.cli.options.loading import Loading
from treegen.cli.options.reading import Source
from treegen.cli.terminal import show, show_result

HeldOut = Annotated[
    bool, Option("--held-out", help="State that the model learned from none of these rows.")
]
Positive = Annotated[
    str | None, Option(metavar="CLASS", help="The class to find; by default the rarer of two.")
]


class Page(TypedDict, total=False):
    """The page."""

    title: Annotated[str, Option(metavar="TEXT", help="Its heading.")]
    lang: Language


def evaluate(
    model: ModelFile,
    data: DataFile,
    *,
    soft: Annotated[
        float | None,
        Option(metavar="WIDTH", help="Blend the branches near a threshold and at missing values."),
    ] = None,
    held_out: HeldOut = False,
    positive: Positive = None,
    json: Json = False,
    loading: Loading,
    reading: Source,
) -> None:
    """Score a model on a table, and show drift from training.

    A table with no answers gets only the drift. To print and save each rule with its
    held-out figures, use `treegen recount model.json test.csv --held-out`.

    \b
    Examples:
      treegen evaluate model.json test.csv --held-out
      treegen evaluate xgboost.json test.csv --target churn --class-names no,yes --json
    """
    from treegen.api.unread import unread

    loaded, target = treegen.load(model, **loading), loading.get("target")
    rows = unread(data, **reading)
    result = treegen.evaluate(
        loaded, rows, target=target, soft=soft, held_out=held_out, positive=positive
    )
    show_result(result, json)


def report(
    model: ModelFile,
    *,
    data: Annotated[
        str | None, Option(metavar="FILE", help="Rows with answers, to score and plot.")
    ] = None,
    held_out: HeldOut = False,
    positive: Positive = None,
    output: OutputFile = None,
    page: Page,
    loading: Loading,
    reading: Source,
) -> None:
    """Write one offline HTML page about a model.

    \b
    Example:
      treegen report model.json --data test.csv --held-out -o report.html
    """
    from treegen.api.unread import unread
    from treegen.files import check_outputs, write_files

    check_outputs([output], [model, data])
    if output and output.suffix.lower() not in ("", ".htm", ".html"):
        raise treegen.TreegenError(f"the report is HTML, so {output} should end in .html")
    loaded, target = treegen.load(model, **loading), loading.get("target")
    rows = unread(data, **reading) if data else None
    html = treegen.report(loaded, rows, target=target, held_out=held_out, positive=positive, **page)
    if output:
        write_files({output: html})
    else:
        show(html)
