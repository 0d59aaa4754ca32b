"""Counts the categories that a model does not know."""

import logging
from collections import Counter

import numpy as np

from treegen.ir.cells import folded
from treegen.ir.features import UNSEEN, Feature
from treegen.tables.columns import Column, Floats, counted, distinct, listing

log = logging.getLogger("treegen")

_EXAMPLES = 3


class Unseen:
    """A tally over any number of chunks, in memory that does not grow with them."""

    def __init__(self) -> None:
        self._rows: Counter[tuple[str, bool]] = Counter()  # by column, and whether only by case
        self._examples: dict[tuple[str, bool], list[object]] = {}

    def add(self, feature: Feature, column: Column, encoded: Floats) -> None:
        if feature.kind != "category" or not (unseen := encoded == UNSEEN).any():
            return
        codes, values = distinct(column[unseen], feature.name)
        known = {folded(str(label)) for label in feature.categories}
        for value, rows in zip(values, np.bincount(codes).tolist(), strict=False):
            if rows:
                key = feature.name, folded(str(value)) in known
                self._rows[key] += rows
                examples = self._examples.setdefault(key, [])
                if len(examples) < _EXAMPLES and value not in examples:
                    examples.append(value)

    def note(self, level: int) -> None:
        """Log the counts. A difference of case is nearly always a mistake, so it always warns."""
        for (name, by_case), rows in self._rows.items():
            why = ", as it differs from a known one only by case or accent form" if by_case else ""
            log.log(
                logging.WARNING if by_case else level,
                f"column {name!r}: in {counted(rows, 'row')} the category is unseen{why} "
                f"(such as {listing(self._examples[name, by_case])})",
            )
