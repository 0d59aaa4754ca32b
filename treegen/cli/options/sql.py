"""The options of the SQL target."""

from typing import Annotated, TypedDict

from typer import Option

from treegen.cli.options import pairs


class Sql(TypedDict, total=False):
    """SQL."""

    dialect: Annotated[
        str,
        Option(
            metavar="NAME",
            help="sqlite (the default), duckdb, postgres, mysql, clickhouse, spark, sqlserver, "
            "bigquery, snowflake, trino or oracle.",
        ),
    ]
    table: Annotated[str, Option(metavar="NAME", help="The table to read; schema.table works.")]
    keep: Annotated[
        list[str], Option(metavar="COLUMN", help="Pass it through; * for all. Repeatable.")
    ]
    rename: Annotated[
        dict[str, str],
        Option(metavar="FEATURE=COLUMN", help="A feature's name in the table. Repeatable."),
        pairs,
    ]
    lower_case: Annotated[
        bool, Option("--lower-case", help="The table's column names are in lower case.")
    ]
    proba: Annotated[bool, Option("--proba", help="Add each class's probability.")]
    probability_of: Annotated[
        str, Option(metavar="CLASS", help="Add only this class's probability.")
    ]
    rule_id: Annotated[bool, Option("--rule-id", help="Add the id of the rule that fires.")]
    alias: Annotated[
        dict[str, str],
        Option(metavar="OUTPUT=NAME", help="Name an output column. Repeatable."),
        pairs,
    ]
    style: Annotated[str, Option(metavar="nested|rules", help="rules has one WHEN per rule.")]
    view: Annotated[str, Option(metavar="NAME", help="Create a view.")]
    expression: Annotated[
        bool, Option("--expression", help="Only an expression, for your own query.")
    ]
    dbt: Annotated[bool, Option("--dbt", help="A dbt model, which reads ref(table).")]
