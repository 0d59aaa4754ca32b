"""`shorten`, `distill`, `recount` and `diff`: making one model from another, and comparing two."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypedDict

from typer import Argument, Exit, Option

import treegen
from treegen.cli.options import DataFile, Json, ModelFile, OutputFiles, comma_list
from treegen.cli.options.loading import Loading
from treegen.cli.options.reading import Source
from treegen.cli.options.wording import Printing
from treegen.cli.terminal import DIFFERENCE, progress, show, show_result

if TYPE_CHECKING:
    from treegen.model import Model


class Imitation(TypedDict, total=False):
    """The imitation."""

    max_rules: Annotated[int, Option(metavar="N", help="At most N rules; by default 12.")]
    max_conditions: Annotated[int, Option(metavar="N", help="At most N in a rule of a list.")]
    seed: Annotated[int, Option(metavar="N", help="Decides the held-out rows and the search.")]


def shorten(
    model: ModelFile,
    *,
    classes: Annotated[
        str | None, Option(metavar="A,B,...", help="Classes whose rules must each stand alone.")
    ] = None,
    data: Annotated[
        str | None, Option(metavar="FILE", help="Rows with answers, for the figures.")
    ] = None,
    output: OutputFiles = None,
    printing: Printing,
    loading: Loading,
    reading: Source,
) -> None:
    """Turn a tree into a short list with the same labels.

    \b
    Examples:
      treegen shorten model.json --data churn.csv -o short.json
      treegen shorten model.json --classes yes
    """
    from treegen.api.unread import unread

    finish = _writer(output, printing, [model, data])
    rows, alone = unread(data, **reading) if data else None, classes and comma_list(classes)
    loaded = treegen.load(model, **loading)
    finish(treegen.shorten(loaded, alone or None, rows, target=loading.get("target")))


def distill(
    model: ModelFile,
    data: DataFile,
    *,
    output: OutputFiles = None,
    imitation: Imitation,
    printing: Printing,
    loading: Loading,
    reading: Source,
) -> None:
    """Learn a few rules that imitate an ensemble.

    \b
    Example:
      treegen distill xgboost.json customers.csv --max-rules 8 -o simple.json
    """
    from treegen.api.unread import unread

    finish = _writer(output, printing, [model, data])
    loaded = treegen.load(model, **loading)
    with progress("Distilling") as advance:
        simple = treegen.distill(loaded, unread(data, **reading), progress=advance, **imitation)
    finish(simple)


def recount(
    model: ModelFile,
    data: DataFile,
    *,
    held_out: Annotated[
        bool, Option("--held-out", help="Keep the model's figures, and show these beside them.")
    ] = False,
    output: OutputFiles = None,
    printing: Printing,
    loading: Loading,
    reading: Source,
) -> None:
    """Give the same rules figures from these rows.

    \b
    Example:
      treegen recount policy.rules this_quarter.csv -o counted.rules
    """
    from treegen.api.unread import unread

    finish = _writer(output, printing, [model, data])
    loaded, rows = treegen.load(model, **loading), unread(data, **reading)
    finish(treegen.recount(loaded, rows, target=loading.get("target"), held_out=held_out))


def diff(
    old: Annotated[Path, Argument(metavar="OLD", help="A model file, rules or a SQL CASE.")],
    new: Annotated[Path, Argument(metavar="NEW", help="Another, to compare with it.")],
    *,
    data: Annotated[
        str | None, Option(metavar="FILE", help="Also count the rows of this table that change.")
    ] = None,
    json: Json = False,
    loading: Loading,
    reading: Source,
) -> None:
    """Show where two models give different answers.

    The exit status is 1 if they do.

    \b
    Examples:
      treegen diff approved.rules edited.rules
      treegen diff old.json new.json --data churn.csv
    """
    from treegen.api.unread import unread

    before, after = (treegen.load(path, **loading) for path in (old, new))
    rows = unread(data, **reading) if data else None
    result = treegen.diff(before, after, rows, target=loading.get("target"))
    show_result(result, json)
    if not result.same:
        raise Exit(DIFFERENCE)


def _writer(
    files: list[Path] | None, options: Mapping[str, object], inputs: list[Path | str | None]
) -> Callable[["Model"], object]:
    """Checks the outputs now. The result prints a model's rules and writes the files."""
    from treegen.api.outputs import Output, Outputs, by_suffix

    outputs = Outputs([*by_suffix(files or ()), Output("text", None)], options, inputs)
    return lambda model: outputs.write(model, show)
