"""Results to standard output; notes and progress to standard error."""

import json
import logging
import os
import re
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from io import TextIOWrapper
from time import monotonic
from typing import Any

import treegen

STDOUT = 1
DIFFERENCE = 1  # the exit status when `verify` or `diff` finds one
PATIENCE = 0.5  # seconds of work before a progress bar appears

# Controls other than tab and line feed, and the marks that reorder a line.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_OPTION = re.compile(r"`([a-z][a-z_]*)=([^`\n]*)`")


def set_up() -> None:
    if isinstance(sys.stderr, TextIOWrapper):
        sys.stderr.reconfigure(encoding="utf-8", errors="backslashreplace")
    logger = logging.getLogger("treegen")
    logger.setLevel(logging.INFO)
    logger.addHandler(_Notes())
    logger.propagate = False


def show(text: str) -> None:
    """Print a result: exactly, unless it goes to a terminal."""
    try:
        # Not sys.stdout: that follows the locale, and under `python -u` it ignores a short write.
        with open(STDOUT, "w", encoding="utf-8", newline="", closefd=False) as stream:
            stream.write(_inert(text) if stream.isatty() else text)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise treegen.TreegenError(f"cannot write standard output: {error.strerror}") from error


def show_result(result: Any, as_json: bool = False) -> None:
    text = json.dumps(result.to_dict(), indent=2, ensure_ascii=False) if as_json else str(result)
    show(text.rstrip("\n") + "\n")


def without_passwords(message: str) -> str:
    """A URL that was typed where a file's name belongs is echoed like any other name."""
    for argument in sys.argv[1:]:
        if "://" in argument:
            from treegen.databases.urls import redacted

            message = redacted(message, argument)
    return message


def tell(note: str) -> None:
    print(_inert(with_flags(note)), file=sys.stderr)


@contextmanager
def progress(label: str, printing: bool = False) -> Iterator[Callable[[float], None] | None]:
    """A callback that draws a bar once the work has proved long.

    None away from a terminal, and when the work is `printing` its results on that terminal.
    """
    started = monotonic()

    @cache
    def bar() -> Callable[[float], None]:
        from rich.console import Console
        from rich.progress import Progress

        bars = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
        task = drawn.enter_context(bars).add_task(label, total=1)
        return lambda done: bars.update(task, completed=done)

    def advance(done: float) -> None:
        if monotonic() - started > PATIENCE:
            bar()(done)

    with ExitStack() as drawn:
        yield advance if sys.stderr.isatty() and not (printing and os.isatty(STDOUT)) else None


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())


def with_flags(message: str) -> str:
    """Options as the command line spells them: `task="regression"` becomes --task regression."""

    def flag(option: re.Match[str]) -> str:
        name, value = option[1].replace("_", "-"), option[2]
        if value == "False":
            return f"--no-{name}"
        if value in ("", "True"):
            return f"--{name}"
        return f"--{name} " + shlex.quote(value.strip("[]").strip("\"'"))

    return _OPTION.sub(flag, message)


def _inert(text: str) -> str:
    """Spell out the characters that would drive a terminal."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)
