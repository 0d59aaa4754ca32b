"""The commands. Nothing here may import pandas, or `--help` would wait for it."""

from typing import Annotated

from typer import Exit, Option, Typer

import treegen
from treegen.cli.command import Command, with_groups
from treegen.cli.deciding import decide
from treegen.cli.emitting import emit
from treegen.cli.evidence import evaluate, report
from treegen.cli.learning import learn, tune
from treegen.cli.predicting import predict
from treegen.cli.rewriting import diff, distill, recount, shorten
from treegen.cli.terminal import show
from treegen.cli.verifying import verify

app = Typer(
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _show_version(asked: bool) -> None:
    if asked:
        show(f"treegen {treegen.__version__}\n")
        raise Exit


@app.callback()
def _treegen(
    version: Annotated[
        bool, Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Compile decision trees to exact rules, SQL and code.

    \b
    Examples:
      treegen learn churn.csv --target churn -o model.json
      treegen emit model.json --dialect postgres --table customers -o churn.sql
      treegen verify model.json --to python --data churn.csv
    """


for command in (
    learn,
    shorten,
    distill,
    decide,
    emit,
    verify,
    predict,
    evaluate,
    recount,
    diff,
    tune,
    report,
):
    app.command(cls=Command)(with_groups(command))
