"""Spots the columns that a tree would only memorise."""

import logging
import re

import numpy as np

from treegen.ir.cells import parse_number
from treegen.ir.features import Feature
from treegen.tables.columns import Floats, listing
from treegen.tables.inference import FEW_VALUES

log = logging.getLogger("treegen")

_TINY_TABLE = 50  # with fewer rows, a real category can have mostly distinct values
_IDENTIFIER_NAME = re.compile(
    r"""(?i:(.*[\W_])?(uu|gu)?id | id[\W_].* | (customer|user|client|patient|order|record)id
    | (row|record|serial|s|sl|sr)[\W_]*(id|no|nr|num|number|names?)\.?
    | index | idx | row | no\.? | nr\.? | \# | unnamed:\ 0)
    | .*[a-z](Id|ID) | .*(编号|序号|学号|工号|[^\x00-\x7f]ID)""",
    re.VERBOSE,
)


def useless_columns(pairs: list[tuple[Feature, Floats]], keep: list[str]) -> dict[str, str]:
    """Name -> what it is, for identifiers, free text and empty columns."""
    found = {
        f.name: reason
        for f, column in pairs
        if f.name not in keep and (reason := _reason(f, column))
    }
    if found and len(pairs[0][1]) < _TINY_TABLE:
        rest = (column for feature, column in pairs if feature.name not in found)
        if not any(len(np.unique(column)) > 1 for column in rest):
            return {name: reason for name, reason in found.items() if reason == "empty"}
    return found


def _reason(feature: Feature, column: Floats) -> str | None:
    if feature.kind == "number":
        if feature.had_missing and np.isnan(column).all():
            return "empty"
        # Values alone cannot tell a row number from a day or a dose, so the name must agree.
        named = feature.whole and _IDENTIFIER_NAME.fullmatch(feature.name)
        return "identifier" if named and len(np.unique(column)) > 0.9 * len(column) else None
    size = len(feature.categories)
    if size < 5:
        return None
    counts = np.bincount(column[column >= 0].astype(np.intp))
    rows, singles = int(counts.sum()), np.count_nonzero(counts == 1)
    words = np.mean([len(str(label).split()) for label in feature.categories[:200]])
    if words >= 5 and singles >= max(0.4 * size, 0.1 * rows):
        return "free text"
    has_common_values = counts[counts >= 5].sum() >= rows / 10
    if size == rows or (rows >= _TINY_TABLE and size >= rows / 2 and not has_common_values):
        return "identifier"
    return None


def warn_of_likely_mistakes(feature: Feature, column: Floats) -> None:
    """Point out a kept column that may not be what its user thinks."""
    if feature.whole and len(column) >= _TINY_TABLE and column[0] in (0, 1):
        if column[-1] - column[0] == len(column) - 1 and (np.diff(column) == 1).all():
            log.info(f"{feature.name!r} counts the rows; if that is all it does, use `ignore=`")
    elif len(feature.categories) > FEW_VALUES and isinstance(feature.categories[0], str):
        words = [text for text in feature.categories if parse_number(str(text)) is None]
        if 0 < len(words) <= len(feature.categories) / 5:
            log.warning(
                f"{feature.name!r} is mostly numbers, but is used as categories because of "
                f"{listing(words, 3)}"
            )
