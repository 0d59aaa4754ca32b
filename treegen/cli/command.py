"""What Typer lacks: groups of options that commands share, and plain help in panels.

A group is a TypedDict whose docstring titles its panel. A command takes it as one parameter and
gets only the options that the user gave, so every default stands once, in the API.
"""

from collections import defaultdict
from collections.abc import Callable
from copy import copy
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Annotated, Any, get_args, is_typeddict

from typer import BadParameter, Exit
from typer.core import TyperCommand

from treegen.cli.terminal import without_passwords

CLOSED_PIPE = 141  # what a shell reports for a program that SIGPIPE ended


class Command(TyperCommand):
    """Rich's panels would more than double the modules that `--help` loads."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except Exception as error:  # Typer does not export the class of its usage errors
            if hasattr(error, "message"):
                error.message = without_passwords(error.message)
            raise

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        arguments = (item for item in self.params if item.param_type_name == "argument")
        return [*(str(argument.metavar) for argument in arguments), "[OPTIONS]"]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        panels = defaultdict(list)
        parameters: list[Any] = self.get_params(ctx)
        for parameter in parameters:
            if parameter.param_type_name == "argument":
                panels["Arguments"].append((parameter.metavar, parameter.help or ""))
            else:
                title = getattr(parameter, "rich_help_panel", None) or "Options"
                panels[title].append(parameter.get_help_record(ctx))
        for title, rows in panels.items():
            with formatter.section(title):
                formatter.write_dl(rows)


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """The command as Typer sees it, with each group spread out into its options."""
    groups: dict[str, Any] = {}
    parameters: list[Parameter] = []
    for parameter in signature(command).parameters.values():
        if is_typeddict(group := parameter.annotation):
            groups[parameter.name] = group
            parameters += (_option(group, name) for name in group.__annotations__)
        else:
            parameters.append(parameter.replace(kind=Parameter.KEYWORD_ONLY))

    @wraps(command)
    def run(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = _gather(group, given)
        try:
            command(**given)
        except BrokenPipeError:  # Typer would exit with 1, which means that `verify` failed
            raise Exit(CLOSED_PIPE) from None

    run.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _option(group: Any, name: str) -> Parameter:
    """A field is `Annotated[type, Option]`, then a parser if the API takes another type."""
    kind, option, *parsers = get_args(group.__annotations__[name])
    for parser in parsers:
        (typed,) = signature(parser).parameters.values()
        kind = typed.annotation
    option = copy(option)  # it may stand in another group too
    option.rich_help_panel = group.__doc__.rstrip(".")
    annotation = Annotated[kind | None, option]  # type: ignore[valid-type]
    return Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _gather(group: Any, given: dict[str, Any]) -> dict[str, Any]:
    """Take a group's options out of `given`."""
    options = {}
    for name, field in group.__annotations__.items():
        if (value := given.pop(name)) is not None:
            _, option, *parsers = get_args(field)
            try:
                options[name] = parsers[0](value) if parsers else value
            except ValueError as error:
                flag = f"--{name.replace('_', '-')}"
                raise BadParameter(f"expected {option.metavar}", param_hint=flag) from error
    return options
