"""The options for reading a table."""

from typing import Annotated, Literal, TypedDict

from typer import Option

from treegen.cli.options import comma_list


class Reading(TypedDict, total=False):
    """Reading the table."""

    sheet: Annotated[str, Option(metavar="NAME", help="The sheet of a workbook, or its number.")]
    encoding: Annotated[str, Option(metavar="NAME", help="If not UTF-8: cp1252, gbk, ...")]
    separator: Annotated[str, Option(metavar="CHAR", help="Such as ; or tab. Found if not given.")]
    decimal: Annotated[Literal[".", ","], Option(metavar=".|,", help="Found if not given.")]
    date_order: Annotated[
        Literal["dmy", "mdy", "ymd"], Option(metavar="dmy|mdy|ymd", help="How to read 01/02/03.")
    ]
    first_year: Annotated[
        int, Option(metavar="YEAR", help="The earliest that two digits can mean.")
    ]
    names: Annotated[
        list[str], Option(metavar="A,B,...", help="Name the columns of a bare file."), comma_list
    ]
    header_line: Annotated[int, Option(metavar="N", help="The line that has the names.")]
    last_line: Annotated[int, Option(metavar="N", help="Where it ends, above totals or notes.")]
    missing: Annotated[
        list[str], Option(metavar="[COLUMN=]WORD", help="A word for a missing value. Repeatable.")
    ]


QUERY = Option(metavar="SQL", help="With a URL: a SELECT, in place of --table.")


class Source(Reading, total=False):
    """Reading the table."""

    table: Annotated[str, Option(metavar="NAME", help="With a URL: the table or view to read.")]
    query: Annotated[str, QUERY]


class Columns(TypedDict, total=False):
    """Columns."""

    ignore: Annotated[list[str], Option(metavar="COLUMN", help="Leave it out. Repeatable.")]
    categorical: Annotated[
        list[str], Option(metavar="COLUMN", help="Take its values as categories. Repeatable.")
    ]
