"""One rule, worded when it is first read."""

from functools import cached_property

from treegen.ir.conditions import Condition
from treegen.ir.features import Label
from treegen.ir.trees import Leaf
from treegen.prose import literals
from treegen.prose.outcomes import addition, leaf_prediction, names_class, verdict
from treegen.prose.wording import Wording

FIGURES = ("support", "confidence", "lift")


class Rule:
    """One IF-THEN rule. Figures describe the training rows, and are None where not known.

    id          counts from 1 across the whole model, as `Model.apply` does
    ids         the ids that it covers: several if it was merged
    tree        counts from 1
    prediction  the label or number; in an ensemble, the class it favours or the amount it adds
    support     the rows that it covers
    confidence  the share of them in the predicted class
    lift        confidence over that class's share of all rows
    """

    def __init__(
        self,
        wording: Wording,
        ids: tuple[int, ...],
        tree: int,
        path: tuple[Condition, ...],
        leaf: Leaf,
        base_rates: tuple[float, ...],
    ) -> None:
        self._wording, self._path, self._leaf = wording, path, leaf
        self.id, self.ids, self.tree, self.support = ids[0], ids, tree, leaf.support
        self.prediction = leaf_prediction(wording.model, leaf)
        self.confidence: float | None = None
        self.lift: float | None = None
        if any(leaf.counts) and names_class(wording.model, leaf):
            index = wording.model.classes.index(self.prediction)
            self.confidence = leaf.counts[index] / sum(leaf.counts)
            self.lift = self.confidence / base_rates[index] if base_rates[index] else None

    @property
    def counts(self) -> dict[Label, float]:
        """Training rows by class; empty where not known."""
        return dict(zip(self._wording.model.classes, self._leaf.counts, strict=False))

    @cached_property
    def conditions(self) -> tuple[str, ...]:
        """In words, one per feature."""
        return tuple(map(self._wording.sentence, self._path))

    @property
    def premise(self) -> str:
        """The IF part."""
        say = self._wording.say
        return say.join("conjunction", self.conditions) or say("always")

    @property
    def outcome(self) -> str:
        """The THEN part."""
        model, say = self._wording.model, self._wording.say
        if len(model.trees) == 1:
            return verdict(model, self.prediction, say)
        return addition(model, model.trees[self.tree - 1], self._leaf, say)

    @property
    def evidence(self) -> str:
        """As in "212 rows, 91% correct, 2.4x the base rate"."""
        say = self._wording.say
        parts = [] if self.support is None else [say.count("row", self.support)]
        if self.confidence is not None:
            parts.append(say("correct", literals.percent(self.confidence)))
        if self.lift is not None:
            parts.append(say("base_rate", f"{self.lift:,.1f}"))
        return say.join("clauses", parts)

    def __str__(self) -> str:
        return self._wording.say("sentence", self.premise, self.outcome)

    def __repr__(self) -> str:
        return f"<Rule {self.id}: {self}>"
