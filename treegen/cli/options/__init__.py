"""The arguments and options that commands share. Each has the name that it has in the API."""

import csv
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option


def comma_list(text: str) -> list[str]:
    """Read as a line of CSV, so that quotes protect a comma."""
    return [item.strip() for item in next(csv.reader([text], skipinitialspace=True))]


def pairs(texts: list[str]) -> dict[str, str]:
    return dict(text.rsplit("=", 1) for text in texts)


def _unless_dash(output: Any) -> Any:
    """`-o -` alone means standard output, the same as no `-o`."""
    return None if output in (Path("-"), [Path("-")]) else output


ModelFile = Annotated[
    Path,
    Argument(
        metavar="MODEL",
        help="A model of treegen, XGBoost, LightGBM, CatBoost or skops; .rules or .sql.",
    ),
]
# A table is named by text, since a Path cannot tell "-" from "./-".
DataFile = Annotated[
    str,
    Argument(metavar="DATA", help="A CSV, TSV, ARFF, xlsx or Parquet file; - is standard input."),
]
TargetColumn = Annotated[str, Option(metavar="COLUMN", help="The column to predict.")]
OutputFile = Annotated[
    Path | None,
    Option(
        "--output",
        "-o",
        metavar="FILE",
        callback=_unless_dash,
        help="Write here instead of printing.",
    ),
]
OutputFiles = Annotated[
    list[Path] | None,
    Option(
        "--output",
        "-o",
        metavar="FILE",
        callback=_unless_dash,
        help="Write what the suffix names: .json (the model) .rules .sql .py .c .h .mjs .java "
        ".go .rs .cs .xlsx .txt .md .csv .dot .svg. Repeatable.",
    ),
]
Language = Annotated[str, Option(metavar="en|zh", help="The language of the rules.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
