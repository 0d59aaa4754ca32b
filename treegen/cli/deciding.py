"""`decide`: which rows get the positive label."""

from typing import Annotated, Any, TypedDict

from typer import Argument, Option

import treegen
from treegen.cli.options import ModelFile, OutputFiles, pairs
from treegen.cli.options.loading import Loading
from treegen.cli.options.reading import Source
from treegen.cli.options.wording import Printing
from treegen.cli.terminal import show


def _costs(texts: list[str]) -> dict[str, float]:
    return {label: float(cost) for label, cost in pairs(texts).items()}


class Choice(TypedDict, total=False):
    """The decision: one of the first four."""

    threshold: Annotated[float, Option(metavar="P", help="Rows with at least this probability.")]
    top: Annotated[float, Option(metavar="X", help="The likeliest rows, up to this share.")]
    min_precision: Annotated[
        float, Option(metavar="X", help="The likeliest rows, while this share of them is right.")
    ]
    costs: Annotated[
        dict[Any, float],
        Option(metavar="CLASS=X", help="The cost of missing a row of this class; repeatable."),
        _costs,
    ]
    positive: Annotated[str, Option(metavar="CLASS", help="The class to find.")]


def decide(
    model: ModelFile,
    data: Annotated[
        str | None, Argument(metavar="[DATA]", help="Rows to count; by default the model's own.")
    ] = None,
    *,
    output: OutputFiles = None,
    choice: Choice,
    printing: Printing,
    loading: Loading,
    reading: Source,
) -> None:
    """Choose which rows get the positive label, in every output.

    \b
    Examples:
      treegen decide model.json customers.csv --top 0.1 -o campaign.json
      treegen decide model.json --costs yes=5 --costs no=1 -o flagged.py
    """
    from treegen.api.outputs import Output, Outputs, by_suffix
    from treegen.api.unread import unread

    loaded = treegen.load(model, **loading)
    # An ensemble's rules say nothing of the labels, and there may be thousands.
    printed = [Output("text", None)] if len(loaded.ensemble.trees) == 1 else []
    outputs = Outputs([*by_suffix(output or ()), *printed], printing, [model, data])
    rows = unread(data, **reading) if data else None
    outputs.write(treegen.decide(loaded, rows, target=loading.get("target"), **choice), show)
