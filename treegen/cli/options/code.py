"""The options of the other code targets."""

from typing import Annotated, TypedDict

from typer import Option


class Code(TypedDict, total=False):
    """Code."""

    prefix: Annotated[str, Option(metavar="NAME", help="What C names start with.")]
    small: Annotated[
        bool, Option("--small", help="C for a microcontroller: floats, little memory.")
    ]
    package: Annotated[str, Option(metavar="NAME", help="The Java or Go package, or C# namespace.")]
    class_name: Annotated[str, Option(metavar="NAME", help="The Java or C# class.")]
