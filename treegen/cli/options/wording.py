"""The options of the rules in words."""

from typing import Annotated, TypedDict

from typer import Option

from treegen.cli.options import Language, comma_list


class Wording(TypedDict, total=False):
    """Rules and pictures."""

    lang: Language
    sort: Annotated[
        str, Option(metavar="KEY", help="id, class, support, confidence, rate or lift.")
    ]
    classes: Annotated[
        list[str], Option(metavar="A,B,...", help="Only the rules for these classes."), comma_list
    ]
    min_support: Annotated[float, Option(metavar="N", help="Only rules with this many rows.")]
    min_confidence: Annotated[float, Option(metavar="X", help="Only rules this sure, 0 to 1.")]
    merge: Annotated[bool, Option("--merge", help="Merge sibling rules with one outcome.")]


class Printing(TypedDict, total=False):
    """Rules and pictures."""

    lang: Language
