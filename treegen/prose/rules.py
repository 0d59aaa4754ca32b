"""A model's rules, to read, choose from and take as a table."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self, overload

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from treegen.ir.features import Label
from treegen.ir.trees import Ensemble
from treegen.prose.documents import Page
from treegen.prose.explaining import explanations
from treegen.prose.rulebook import Rule as Rule
from treegen.prose.rulebook import Rulebook
from treegen.prose.selection import filtered, is_ranked, ordered

_MOST_DISPLAYED = 200


class Rules(Sequence[Rule]):
    """A sequence of `Rule`. `str(rules)` is the `text` target; methods return new sequences."""

    def __init__(self, book: Rulebook, ids: Sequence[int]) -> None:
        self._book, self._ids = book, ids

    @classmethod
    def of(cls, model: Ensemble) -> Self:
        """In the model's order or, for a tree with a positive class, from the highest rate down."""
        book = Rulebook(model)
        if is_ranked(book):
            return cls(book, [rule.id for rule in ordered(book.rules(), "rate")])
        return cls(book, book.ids)

    def by_id(self, rule_id: int) -> Rule:
        """The model's rule with this id, as `Model.apply` gives it."""
        return self._book.rule(rule_id)

    def filter(
        self,
        *,
        classes: Label | Iterable[Label] | None = None,
        min_support: float | None = None,
        min_confidence: float | None = None,
    ) -> "Rules":
        """The rules for one or more classes, with at least this support and confidence."""
        rules = filtered(self._book.model, self, classes, min_support, min_confidence)
        return Rules(self._book, [rule.id for rule in rules])

    def sort(self, by: str) -> "Rules":
        """By "id" or "class", or from the highest "support", "confidence", "rate" or "lift"."""
        return Rules(self._book, [rule.id for rule in ordered(self, by)])

    def merge(self) -> "Rules":
        """These rules, each merged with its siblings that have the same outcome."""
        book = Rulebook(self._book.model, self._book.say.lang, merge=True)
        return Rules(book, list(dict.fromkeys(book.rule(i).id for i in self._ids)))

    def in_language(self, lang: str) -> "Rules":
        """The same rules in "en" or "zh"."""
        return Rules(Rulebook(self._book.model, lang, self._book.merge), self._ids)

    def to_frame(self) -> pd.DataFrame:
        """One row per rule."""
        page = Page(self._book, self)
        return pd.DataFrame(page.records(), columns=page.fields())

    def summary(self, most: int = 20) -> str:
        """The text of at most this many rules: the first of a list or ranking, else the largest."""
        book = self._book
        if len(self) <= most:
            return str(self)
        if book.model.is_list or is_ranked(book) or self[0].support is None:
            shown, key = list(self[:most]), "first_shown"
        else:
            shown, key = ordered(self, "support")[:most], "largest_shown"
        return Page(book, shown, book.say(key, f"{most:,}")).text()

    def explain(
        self, ids: NDArray[Any], columns: Mapping[int, NDArray[np.float64]]
    ) -> NDArray[Any]:
        """For each row, the rule that it fires, in words that are true of that row.

        `ids` are from `Model.apply`, and `columns` hold the rows' encoded values by feature.
        """
        return explanations(self._book, ids, columns)

    def __len__(self) -> int:
        return len(self._ids)

    @overload
    def __getitem__(self, index: int) -> Rule: ...
    @overload
    def __getitem__(self, index: slice) -> "Rules": ...
    def __getitem__(self, index: int | slice) -> "Rule | Rules":
        if isinstance(index, slice):
            return Rules(self._book, self._ids[index])
        return self._book.rule(self._ids[index])

    def __str__(self) -> str:
        return Page(self._book, self).text()

    def __repr__(self) -> str:
        return Page(self._book, self[:_MOST_DISPLAYED]).text()

    def _repr_html_(self) -> str:
        return Page(self._book, self[:_MOST_DISPLAYED]).html()
