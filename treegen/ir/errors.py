"""Errors that a user can cause."""

from importlib import import_module
from types import ModuleType


class TreegenError(ValueError):
    """Bad input or usage. The message names the cause and is fit to show as it is.

    A message names an option as Python does, in backticks: `task=` or `task="regression"`. The
    command line shows those as its own flags.
    """


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra installs it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise TreegenError(
            f'this needs {module}; install it from the treegen folder: pip install ".[{extra}]"'
        ) from error
