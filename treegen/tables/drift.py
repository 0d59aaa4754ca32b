"""What new rows hold that training did not: unseen categories, and columns that have gone empty."""

import logging
from collections import Counter
from math import isnan

import numpy as np

from treegen.ir.cells import folded
from treegen.ir.features import UNSEEN, Feature
from treegen.tables.columns import Column, Floats, counted, distinct, listing

log = logging.getLogger("treegen")

_EXAMPLES = 3
_FEWEST_ROWS = 10  # fewer can all be missing by chance
_NEARLY_ALL = 0.9


def lost_column_note(feature: Feature, rows: int, missing: int, unseen: int = 0) -> str | None:
    """A warning if a column that was mostly filled in training is nearly all missing or unseen."""
    before, unseen = feature.missing_share, 0 if feature.open_ended else unseen
    if before is None and feature.had_missing:
        missing = 0  # there is nothing to compare it with
    if rows < _FEWEST_ROWS or missing + unseen < _NEARLY_ALL * rows or (before or 0) > 0.5:
        return None
    what = " or ".join(word for word, n in (("missing", missing), ("unseen", unseen)) if n)
    then = "" if before is None else f", against {before:.0%} in training"
    return f"column {feature.name!r} is {what} in {(missing + unseen) / rows:.0%} of the rows{then}"


def may_drift(feature: Feature, encoded: Floats) -> bool:
    """A glance that spares most columns a full pass, which would slow small batches."""
    if feature.kind == "category" and (encoded == UNSEEN).any():
        return True
    return len(encoded) >= _FEWEST_ROWS and isnan(encoded.item(0) + encoded.item(-1))


class Drift:
    """A tally over any number of chunks, in memory that does not grow with them."""

    def __init__(self) -> None:
        self._counts: dict[str, tuple[Feature, list[int]]] = {}  # rows, missing and unseen
        self._unseen: Counter[tuple[str, bool]] = Counter()  # by column, and whether only by case
        self._examples: dict[tuple[str, bool], list[object]] = {}

    def add(self, feature: Feature, column: Column, encoded: Floats) -> None:
        _, counts = self._counts.setdefault(feature.name, (feature, [0, 0, 0]))
        counts[0] += len(encoded)
        counts[1] += int(np.count_nonzero(np.isnan(encoded)))
        if feature.kind != "category" or not (unseen := encoded == UNSEEN).any():
            return
        counts[2] += int(np.count_nonzero(unseen))
        codes, values = distinct(column[unseen], feature.name)
        known = {folded(str(label)) for label in feature.categories}
        for value, rows in zip(values, np.bincount(codes).tolist(), strict=False):
            by_case = folded(str(value)) in known
            if rows and (by_case or not feature.open_ended):
                key = feature.name, by_case
                self._unseen[key] += rows
                examples = self._examples.setdefault(key, [])
                if len(examples) < _EXAMPLES and value not in examples:
                    examples.append(value)

    def note(self, level: int) -> None:
        """Log the counts. A difference of case is nearly always a mistake, so it always warns."""
        for (name, by_case), rows in self._unseen.items():
            why = ", as it differs from a known one only by case or accent form" if by_case else ""
            log.log(
                logging.WARNING if by_case else level,
                f"column {name!r}: in {counted(rows, 'row')} the category is unseen{why} "
                f"(such as {listing(self._examples[name, by_case])})",
            )
        for feature, counts in self._counts.values():
            if note := lost_column_note(feature, *counts):
                log.warning(note)
