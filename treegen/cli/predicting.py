"""The `predict` command."""

from typing import Annotated, TypedDict

from typer import Option

import treegen
from treegen.cli.options import DataFile, Language, ModelFile, OutputFile
from treegen.cli.options.loading import Loading
from treegen.cli.options.reading import Reading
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
    added: Added,
    loading: Loading,
    reading: Reading,
) -> None:
    """Predict each row of a table of any size, as CSV or Parquet.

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
