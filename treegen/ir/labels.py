"""Finding the class that a user names."""

from collections.abc import Sequence
from numbers import Number

import numpy as np

from treegen.ir.cells import BOOLEANS, as_text, parse_number
from treegen.ir.features import Label


def find_class(classes: Sequence[Label], wanted: object) -> int | None:
    """Its position, or None. Text may stand for a number or a boolean, as on a command line."""
    if classes and isinstance(classes[0], str):
        wanted = as_text(wanted)
    elif isinstance(wanted, str):
        wanted = BOOLEANS.get(wanted.strip().lower(), parse_number(wanted))
    elif not isinstance(wanted, Number | np.bool_):
        return None
    return next((position for position, label in enumerate(classes) if label == wanted), None)
