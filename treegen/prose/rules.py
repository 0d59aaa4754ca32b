"""A model's rules, to read, choose from and take as a table."""

from collections.abc import Iterable, Sequence
from typing import Self, overload

import pandas as pd

from treegen.ir.features import Label
from treegen.ir.trees import Ensemble
from treegen.prose.layout import as_html, as_text, record
from treegen.prose.rule import Rule as Rule
from treegen.prose.rulebook import Rulebook
from treegen.prose.selection import filtered, ordered

_MOST_DISPLAYED = 200


class Rules(Sequence[Rule]):
    """A sequence of `Rule`. `str(rules)` is the `text` target; methods return new sequences."""

    def __init__(self, book: Rulebook, ids: Sequence[int]) -> None:
        self._book, self._ids = book, ids

    @classmethod
    def of(cls, model: Ensemble) -> Self:
        book = Rulebook(model)
        return cls(book, range(1, book.size + 1))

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
        """By "id" or "class", or from the highest "support", "confidence" or "lift" down."""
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
        names = list(record(self._book, self._book.rule(1)))
        return pd.DataFrame([record(self._book, rule) for rule in self], columns=names)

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
        return as_text(self._book, self)

    def __repr__(self) -> str:
        return as_text(self._book, self[:_MOST_DISPLAYED], self._book.size <= _MOST_DISPLAYED)

    def _repr_html_(self) -> str:
        return as_html(self._book, self[:_MOST_DISPLAYED], self._book.size <= _MOST_DISPLAYED)
