"""`learn` and `tune`: from a table to a model."""

from typing import TYPE_CHECKING, Annotated, TypedDict

from typer import Option

import treegen
from treegen.cli.options import DataFile, Json, OutputFiles, TargetColumn, comma_list
from treegen.cli.options.code import Code
from treegen.cli.options.learning import Learning
from treegen.cli.options.reading import QUERY, Columns, Reading, Source
from treegen.cli.options.sql import Sql
from treegen.cli.options.wording import Wording
from treegen.cli.terminal import progress, show, show_result, tell

if TYPE_CHECKING:
    pass

_MOST_RULES_PRINTED = 20  # when the model also goes to a file


class Shape(TypedDict, total=False):
    """Learning."""

    criterion: Annotated[str, Option(metavar="gini|entropy", help="For cart with classes.")]
    max_depth: Annotated[int, Option(metavar="N", help="The most splits on a path.")]
    min_samples_leaf: Annotated[int, Option(metavar="N", help="The fewest rows in a leaf.")]


def _numbers(text: str) -> list[int]:
    return [int(item) for item in comma_list(text)]


def _depths(text: str) -> list[int | None]:
    return [None if item.lower() == "none" else int(item) for item in comma_list(text)]


class Grid(TypedDict, total=False):
    """The grid."""

    criterion: Annotated[list[str], Option(metavar="A,B", help="gini, entropy."), comma_list]
    max_depth: Annotated[
        list[int | None], Option(metavar="N,N,...", help="Depths; none for no limit."), _depths
    ]
    min_samples_leaf: Annotated[
        list[int], Option(metavar="N,N,...", help="Sizes of the smallest leaf."), _numbers
    ]
    folds: Annotated[int, Option(metavar="N", help="Folds of the cross-validation.")]


def learn(
    data: DataFile,
    *,
    target: TargetColumn,
    output: OutputFiles = None,
    printed: Annotated[
        str | None,
        Option("--show", metavar="TARGET", help="What to print in full; try text, tree or sql."),
    ] = None,
    test_size: Annotated[
        float | None, Option(metavar="X", help="Hold out this share of the rows, and score them.")
    ] = None,
    trace: Annotated[bool, Option("--trace", help="Print what each split weighed.")] = False,
    query: Annotated[str | None, QUERY] = None,
    sample_rows: Annotated[
        int | None,
        Option(metavar="N", help="About N rows choose the splits, and all give the figures."),
    ] = None,
    learning: Learning,
    shape: Shape,
    columns: Columns,
    reading: Reading,
    wording: Wording,
    sql: Sql,
    code: Code,
) -> None:
    """Learn a tree or list from a table and print its rules.

    \b
    Examples:
      treegen learn churn.csv --target churn -o model.json -o churn.py -o churn.sql
      treegen learn churn.csv --target churn --max-rules 8 --test-size 0.25
      treegen learn churn.csv --target churn --positive yes --algorithm list
      treegen learn tennis.csv --target PlayTennis --algorithm id3 --trace
      treegen learn postgresql://localhost/shop --table customers --target churn -o churn.sql
    """
    from treegen.api.engines import Table, is_url, sampled_frame
    from treegen.api.outputs import Output, Outputs, by_suffix
    from treegen.api.unread import Unread, unread

    # With a URL, --table names both the table to learn from and the one that the SQL reads.
    table = sql.pop("table", None) if is_url(data) else None
    rows, held_out = unread(data, table, query, **reading), None
    wanted = [*by_suffix(output or ()), Output(printed or "text", None)]
    if is_url(data) and any(each.target == "sql" for each in wanted):
        sql = rows.sql_options() | sql
    outputs = Outputs(wanted, {**wording, **sql, **code}, [data])
    if isinstance(rows, Unread):
        if sample_rows is None:
            rows = treegen.read_table(data, **columns, **reading)
        else:
            rows = Table(data, reading=rows.options)
    if test_size is not None:
        if isinstance(rows, Table):
            rows, sample_rows = sampled_frame(rows, size=sample_rows, **columns), None
        task, seed = learning.get("task"), learning.get("seed", 0)
        rows, held_out = treegen.hold_out(
            rows, target, test_size, task=task, ignore=columns.get("ignore", ()), seed=seed
        )
    traced: list[str] = []
    with progress("Learning") as advance:
        model = treegen.learn(
            rows,
            target,
            trace=traced.append if trace else None,
            lang=wording.get("lang", "en"),
            sample_rows=sample_rows,
            progress=advance,
            **learning,
            **shape,
            **columns,
        )
    scores = []
    if held_out is not None:
        scores = [
            treegen.evaluate(model, rows, target=target),
            treegen.evaluate(model, held_out, target=target, held_out=True),
        ]
        model = treegen.recount(model, held_out, target=target, held_out=True)

    def print_rules(text: str) -> None:
        is_chosen = printed is not None or wording.keys() - {"lang"}  # as by --sort or --classes
        if output and not is_chosen:
            rules = model.rules.in_language(wording.get("lang", "en"))
            text = rules.summary(_MOST_RULES_PRINTED)
        show("\n".join([*traced, text]))

    outputs.write(model, print_rules)
    for score in scores:
        tell(score.summary())


def tune(
    data: DataFile,
    *,
    target: TargetColumn,
    test: Annotated[
        str | None, Option(metavar="FILE", help="Score on this table, not by cross-validation.")
    ] = None,
    output: OutputFiles = None,
    json: Json = False,
    grid: Grid,
    learning: Learning,
    columns: Columns,
    reading: Source,
) -> None:
    """Score a grid of settings, and save the best tree.

    \b
    Examples:
      treegen tune churn.csv --target churn -o best.json
      treegen tune train.csv --target churn --test test.csv --max-depth 3,5,none
    """
    from treegen.api.outputs import Outputs, by_suffix
    from treegen.api.unread import Unread, unread

    outputs = Outputs(by_suffix(output or ()), {}, [data, test])
    rows = unread(data, **reading)
    options = rows.options if isinstance(rows, Unread) else rows.reading
    if isinstance(rows, Unread):
        rows = treegen.read_table(data, **columns, **options)
    test_rows = unread(test, **options) if test else None
    with progress("Tuning") as advance:
        tuning = treegen.tune(
            rows, target, test=test_rows, progress=advance, **grid, **learning, **columns
        )
    outputs.write(tuning.model, lambda _: show_result(tuning, json))
