"""The `predict` command."""

from typing import Annotated, Any, TypedDict

from typer import Option

import treegen
from treegen.cli.options import DataFile, Language, ModelFile, OutputFile
from treegen.cli.options.loading import Loading
from treegen.cli.options.reading import Source
from treegen.cli.terminal import progress, show


class Added(TypedDict, total=False):
    """More columns."""

    keep: Annotated[
        list[str], Option(metavar="COLUMN", help="Copy it from DATA; * for all. Repeatable.")
    ]
    proba: Annotated[bool, Option("--proba", help="Each class's probability.")]
    rule_id: Annotated[bool, Option("--rule-id", help="The id of the rule that fires.")]
    explain: Annotated[bool, Option("--explain", help="That rule in words.")]
    lang: Language


def predict(
    model: ModelFile,
    data: DataFile,
    *,
    output: OutputFile = None,
    into: Annotated[
        str | None, Option(metavar="TABLE", help="With a URL: score there, into this new table.")
    ] = None,
    replace: Annotated[bool, Option("--replace", help="Let --into replace a table.")] = False,
    added: Added,
    loading: Loading,
    reading: Source,
) -> None:
    """Predict each row of a table of any size, as CSV, Parquet or a new table.

    \b
    Examples:
      treegen predict model.json new.csv --keep customer_id --proba -o scored.csv
      cat new.csv | treegen predict model.json - --explain
      treegen predict model.json postgresql://localhost/shop --table customers --into scores
    """
    from treegen.api.unread import Unread, unread
    from treegen.files import check_outputs

    check_outputs([output], [model])
    if into and (output or added.keys() & {"explain", "lang"}):
        raise treegen.TreegenError("--into does not go with --output, --explain or --lang")
    if replace and not into:
        raise treegen.TreegenError("--replace is for --into")
    loaded, rows = treegen.load(model, **loading), unread(data, **reading)
    if into:
        options: Any = added
        treegen.predict_into(loaded, rows, into, replace=replace, **options)
        return
    # A file of any size is read in chunks, which keep the types of a Parquet file's columns.
    is_file = isinstance(rows, Unread) or not (rows.url or rows.path.is_dir())
    source, options = (data, reading) if is_file else (rows, {})
    with progress("Predicting", printing=not output) as advance:
        treegen.predict_file(loaded, source, output or show, progress=advance, **added, **options)
