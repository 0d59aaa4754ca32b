"""A source library's categories and classes, as the labels that the IR can hold."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from treegen.ir.errors import TreegenError
from treegen.ir.features import Feature


def is_missing(label: object) -> bool:
    return label is None or (isinstance(label, float | np.floating) and label != label)


def plain(label: Any) -> Any:
    """A NumPy scalar as the Python value that it holds."""
    return label.item() if isinstance(label, np.number | np.bool_ | np.str_) else label


def spellings_of(label: Any) -> list[Any]:
    """The categories that stand for a label. An interval from `pd.cut` becomes its text.

    pandas writes (0, 10] as (0.0, 10.0] when the column has missing values, so both are listed.
    """
    if not isinstance(label, pd.Interval):
        return [label]
    left, right = plain(label.left), plain(label.right)
    if not all(isinstance(end, int | float) and end % 1 == 0 for end in (left, right)):
        return [str(label)]
    return [str(pd.Interval(kind(left), kind(right), label.closed)) for kind in (int, float)]


def numbers_if_all_are(texts: Sequence[str]) -> Sequence[str | int]:
    """Undo a file format's habit of writing whole-number labels as text."""
    try:
        numbers = list(map(int, texts))
    except ValueError:
        return texts
    return numbers if list(map(str, numbers)) == list(texts) else texts


def feature_of_labels(name: str, labels: Sequence[Any]) -> Feature:
    """A boolean or a category; a number if there are no labels."""
    if not labels:
        return Feature(name)
    if all(isinstance(label, bool) for label in labels):
        return Feature(name, "boolean", (False, True))
    if all(isinstance(label, str) for label in labels):
        return Feature(name, "category", tuple(labels))
    if odd := [label for label in labels if not isinstance(label, int | float)]:
        raise TreegenError(
            f"column {name!r} has the category {odd[0]!r:.60}; "
            "its categories must be all text, all numbers or all booleans, so make dates "
            "text and fit again"
        )
    numbers = (int(x) if x % 1 == 0 and abs(x) <= 2**53 else x for x in labels)
    return Feature(name, "category", tuple(numbers))
