"""The options of the other code targets."""

from typing import Annotated, TypedDict

from typer import Option


class Code(TypedDict, total=False):
    """Code."""

    prefix: Annotated[str, Option(metavar="NAME", help="What C names start with.")]
