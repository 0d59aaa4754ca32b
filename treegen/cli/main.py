"""The process: its streams, signals and exit status."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import treegen
from treegen.cli import terminal

BAD_INPUT = 2


def main() -> None:
    # Collecting garbage while pandas loads, and again at exit, is a sixth of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    with _stopping_on_signals():
        from treegen.cli.app import app

        terminal.set_up()
        try:
            app(prog_name="treegen")
        except (treegen.TreegenError, UnicodeError) as error:
            problem = str(error)
        except OSError as error:
            problem = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        except MemoryError:
            problem = "out of memory"
    terminal.tell(f"error: {terminal.without_passwords(problem)}")
    sys.exit(BAD_INPUT)


@contextmanager
def _stopping_on_signals() -> Iterator[None]:
    """Unwind, so that drafts are removed, then die of the signal, as a shell expects."""
    received: list[int] = []

    def unwind(number: int, _frame: object) -> None:
        received.append(number)
        if len(received) == 1:  # a second signal must not cut the cleaning up short
            raise KeyboardInterrupt

    earlier = {
        number: signal.signal(number, unwind)
        for number in signal.Signals
        if number.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT")
        and signal.getsignal(number) != signal.SIG_IGN  # as nohup leaves it
    }
    try:
        yield
    finally:
        # Whatever was raised: a library may have turned the interrupt into an error of its own.
        if received:
            signal.signal(received[0], signal.SIG_DFL)
            os.kill(os.getpid(), received[0])
        for number, handler in earlier.items():
            signal.signal(number, handler)
