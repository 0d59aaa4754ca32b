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
from treegen.cli.terminal import progress, show_result

DIFFERENCE = 1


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
      treegen verify model.json --to sql --url postgresql://localhost/shop
    """
    from treegen.api.predicting import rows_for

    loaded = treegen.load(model, **loading)
    rows = rows_for(loaded, data, **reading) if data else None
    with progress("Verifying") as advance:
        result = treegen.verify(
            loaded, to, data=rows, code=code, url=url, progress=advance, **sql, **options
        )
    show_result(result)
    if not result.ok:
        raise Exit(DIFFERENCE)
