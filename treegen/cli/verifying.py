"""The `verify` command."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

import treegen
from treegen.cli.options import ModelFile
from treegen.cli.options.code import Code
from treegen.cli.options.loading import Loading
from treegen.cli.options.reading import Reading
from treegen.cli.options.sql import Sql
from treegen.cli.terminal import DIFFERENCE, progress, show_result, with_flags


def verify(
    model: ModelFile,
    *,
    to: Annotated[
        str | None, Option(metavar="TARGET", help="The target to run, such as python, sql or c.")
    ] = None,
    data: Annotated[str | None, Option(metavar="FILE", help="Try these rows as well.")] = None,
    code: Annotated[
        Path | None, Option(metavar="FILE", help="Run this file, not freshly emitted code.")
    ] = None,
    command: Annotated[
        str | None,
        Option(metavar="CMD", help="Run any program, which reads rows and prints answers as CSV."),
    ] = None,
    url: Annotated[
        str | None,
        Option(
            "--url",
            metavar="URL",
            help="Your database, to check --table and --view. It is only read.",
        ),
    ] = None,
    sql: Sql,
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
      treegen verify model.json --to sql --url postgresql://localhost/shop --table customers
      treegen verify model.json --command "./score --csv"
    """
    loaded = treegen.load(model, **loading)
    with progress("Verifying") as advance:
        result = treegen.verify(
            loaded,
            to,
            data=data,
            reading=reading,
            code=code,
            command=command,
            url=url,
            progress=advance,
            **sql,
            **options,
        )
    show_result(with_flags(str(result)))
    if not result.ok:
        raise Exit(DIFFERENCE)
