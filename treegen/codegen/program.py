"""A whole model in one if/else language: the pieces of code that its template lays out."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache, cached_property
from typing import Any, NamedTuple

from treegen.codegen.arithmetic import Arithmetic
from treegen.codegen.columns import columns_of
from treegen.codegen.context import model_context
from treegen.codegen.lowering import Arm, Lowering, Result
from treegen.ir.formulas import Formula, formulas_of
from treegen.ir.rules import Answer, answers_of
from treegen.rendering import render


class Block(NamedTuple):
    """Statements, and then an expression for each value that they work out."""

    statements: list[str]
    results: list[str]
    changes_nothing: bool  # whether the results are just the values that it started from


class Cutoff(NamedTuple):
    """A decision threshold, for code that holds the decision values in `values`."""

    test: str
    positive: int
    otherwise: int | None  # None if there are several other classes, of which the highest wins


class Leaves(NamedTuple):
    """What each rule of an ensemble adds to the scores: `width` numbers, in order of id."""

    width: int
    numbers: list[str]
    first_scores: list[str]  # for each tree, the score that its first number goes to; [] if all 0


class Program:
    def __init__(self, lowering: Lowering, missing: str) -> None:
        """`missing` says, for the header, how the language spells a missing value."""
        self.lowering, self._missing = lowering, missing
        self.model, self.syntax = lowering.model, lowering.syntax
        self.columns = columns_of(self.model)
        self.is_single = len(self.model.trees) == 1
        self.arithmetic = Arithmetic(self.syntax)
        self.formulas = formulas_of(self.model.output, len(self.model.base))

    def render(self, template: str, **more: Any) -> str:
        """Write the trees and the output stage first: that gathers their groups and curves."""
        context = model_context(self.model, self._missing)
        context["header"] += self.lowering.header_notes()
        syntax = self.syntax
        helpers = {
            "bracketed": syntax.bracketed,
            "literal": syntax.literal,
            "literals": self.literals,
        }
        return render(template, **context, **helpers, code=self, **more)

    def literals(self, values: Iterable[Any]) -> list[str]:
        return [self.syntax.literal(value) for value in values]

    @cached_property
    def answers(self) -> dict[int, Answer]:
        """For a single tree or list: each rule's answer, by id."""
        ids = self.model.rule_ids[0]
        return {ids[position]: answer for position, answer in answers_of(self.model).items()}

    def rule_table(self, entry: Callable[[Answer], tuple[str, list[str], str]]) -> str:
        """A line `id: ...,` for each rule. `entry` gives the opening, items and closing."""
        entry, bracketed = cache(entry), self.syntax.bracketed  # many leaves are alike
        entries = ((rule_id, *entry(answer)) for rule_id, answer in self.answers.items())
        return "\n".join(
            bracketed(f"{rule_id}: {opening}", items, closing, 1) + ","
            for rule_id, opening, items, closing in entries
        )

    def single_arms(self, result: Callable[[int, Answer], Result]) -> list[Arm]:
        """The one tree or list, with each leaf's result made from its rule id and answer."""
        [tree], [ids] = self.model.trees, self.model.rule_ids
        outcomes = {leaf: result(rule_id, self.answers[rule_id]) for leaf, rule_id in ids.items()}
        return self.lowering.arms(tree, outcomes)

    def ensemble_arms(self) -> list[list[Arm]]:
        """Each tree, with its rule ids as results."""
        return [
            self.lowering.arms(tree, {leaf: Result(str(rule_id)) for leaf, rule_id in ids.items()})
            for tree, ids in zip(self.model.trees, self.model.rule_ids, strict=True)
        ]

    def leaves(self) -> Leaves:
        """Narrower leaves are filled out with zeros, so that one loop adds them all."""
        model, double = self.model, cache(self.syntax.double)  # a forest's are mostly 0 and 1
        width = max(len(tree.leaf_nodes[0].value) for tree in model.trees)
        firsts = [min(tree.output, len(model.base) - width) for tree in model.trees]
        numbers: list[str] = []
        for tree, first in zip(model.trees, firsts, strict=True):
            before = (0.0,) * (tree.output - first)
            after = (0.0,) * (width - len(before) - len(tree.leaf_nodes[0].value))
            numbers += [double(x) for leaf in tree.leaf_nodes for x in before + leaf.value + after]
        return Leaves(width, numbers, list(map(str, firsts)) if any(firsts) else [])

    def output_stage(self, scores: Mapping[str, str] | None = None) -> dict[str, Any]:
        """`decision` starts from an array `scores`, unless `scores` gives their expressions.

        `probabilities` and `cutoff` start from its results, in an array `values`.
        """
        names, decision, probabilities = self.formulas
        scores = scores or {name: f"scores[{i}]" for i, name in enumerate(names)}
        values = {name: f"values[{i}]" for i, name in enumerate(decision.results)}
        return {
            "decision": self._block(decision, scores),
            "probabilities": self._block(probabilities, values),
            "cutoff_test": self._cutoff(len(decision.results)),
        }

    def _block(self, formula: Formula, given: Mapping[str, str]) -> Block:
        statements, results = self.arithmetic.statements(formula, given)
        return Block(statements, results, results == list(given.values()))

    def _cutoff(self, values: int) -> Cutoff | None:
        if not (threshold := self.model.output.threshold):
            return None
        cutoff, inclusive, positive = threshold.cutoff, threshold.inclusive, threshold.positive
        own = f"values[{positive if values > 1 else 0}]"
        test = f"{own} {'>=' if inclusive else '>'} {self.syntax.double(cutoff)}"
        return Cutoff(test, positive, 1 - positive if values <= 2 else None)
