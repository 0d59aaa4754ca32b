"""Making nodes from arrays with no Python call for each, since a forest has millions."""

import gc
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import repeat
from typing import Any

from numpy.typing import NDArray


def records(kind: Any, *fields: Iterable[Any]) -> Iterator[Any]:
    """Named tuples, from one column for each field. Fields past the columns get their default."""
    defaults = (repeat(kind._field_defaults[name]) for name in kind._fields[len(fields) :])
    return map(tuple.__new__, repeat(kind), zip(*fields, *defaults, strict=False))


def rows_of(table: NDArray[Any]) -> Iterator[tuple[Any, ...]]:
    return zip(*table.T.tolist(), strict=True)


@contextmanager
def uncollected() -> Iterator[None]:
    """Pause the cycle collector, which would go over all the new nodes again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
