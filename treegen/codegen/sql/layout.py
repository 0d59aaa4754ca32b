"""A model as a chain of SELECTs, each reading the one before.

A single tree is one SELECT. An ensemble prepares its inputs, then takes its trees in batches that
every engine can add up, one column each, keeping running totals so that the order of addition,
and with it every tie, is the model's own.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from treegen.codegen.sql import literals
from treegen.codegen.sql.cases import Cases, Lines
from treegen.codegen.sql.conditions import Conditions
from treegen.codegen.sql.outputs import Formulas
from treegen.ir import scores
from treegen.ir.features import Label
from treegen.ir.trees import Ensemble, Leaf

BATCH = 200  # Spark fails at about 420 terms in a sum


class Select(NamedTuple):
    name: str
    carried: list[str]  # columns of the SELECT before, passed on
    columns: dict[str, Lines]
    reused: bool = False  # a later SELECT reads some column more than once


class Term(NamedTuple):
    """What one tree adds to one score."""

    name: str
    output: int
    case: Lines


class Layout:
    """Each method gives output columns; `selects` are the steps that those columns read."""

    def __init__(self, model: Ensemble, conditions: Conditions, style: str) -> None:
        self.selects: list[Select] = []
        self._model = model
        self._conditions = conditions
        self._dialect = conditions.dialect
        self._trees = [Cases(tree, conditions, style) for tree in model.trees]

    def rule_ids(self) -> list[Lines]:
        return [
            tree.case({leaf: str(rule_id) for leaf, rule_id in ids.items()})
            for tree, ids in zip(self._trees, self._model.rule_ids, strict=True)
        ]

    def single_tree(self, proba: bool) -> list[Lines]:
        """The prediction, then any probabilities, with the final answers in the leaves."""
        model = self._model

        def answers(leaf: Leaf) -> list[Label]:
            totals = scores.scores_of(model, [leaf])
            shares = scores.probabilities(model, totals) if proba else []
            return [scores.prediction(model, totals), *shares]

        return self._cases(self._trees[0], answers)

    def inline(self, proba: bool) -> list[Lines]:
        """An ensemble's outputs with no SELECT before them: each use of a score repeats it."""
        terms = list(self._terms())
        totals = [
            self._total(n, None, ["\n  ".join(t.case) for t in terms if t.output == n], last=True)
            for n in range(len(self._model.base))
        ]
        formulas = Formulas(self._model, self._dialect, [f"({' '.join(t)})" for t in totals])
        if proba and self._model.link == "softmax":
            shares = _shares(formulas.weights(formulas.top()))
        else:
            shares = formulas.probabilities() if proba else []
        return [formulas.prediction(), *([share] for share in shares)]

    def staged(self, proba: bool, keep_inputs: bool) -> list[Lines]:
        """An ensemble's outputs. Call it after all else that tests the inputs."""
        names = self._add_up(keep_inputs)
        formulas = Formulas(self._model, self._dialect, names)
        shares = formulas.probabilities() if proba else []
        if proba and self._model.link == "softmax":
            carried = list(self._conditions.inputs) * keep_inputs + names
            self.selects.append(Select("ranked", carried, {"top_score": [formulas.top()]}, True))
            weights = {f"weight_{n}": [w] for n, w in enumerate(formulas.weights("top_score"), 1)}
            self.selects.append(Select("weights", carried, weights, True))
            total = {"total_weight": [_sum(list(weights))]}
            self.selects.append(Select("summed", carried + list(weights), total, True))
            shares = [f"{weight} / total_weight" for weight in weights]
        return [formulas.prediction(), *([share] for share in shares)]

    def _add_up(self, keep_inputs: bool) -> list[str]:
        """Add the SELECTs that work out the scores, and return the names of those."""
        terms, count = list(self._terms()), len(self._model.base)
        inputs = list(self._conditions.inputs)
        totals: dict[int, str] = {}
        for number, start in enumerate(range(0, len(terms), BATCH), 1):
            batch, last = terms[start : start + BATCH], start + BATCH >= len(terms)
            suffix = f"_{number}" if len(terms) > BATCH else ""
            carried = inputs if keep_inputs or not last else []
            cases = {term.name: term.case for term in batch}
            self.selects.append(Select(f"trees{suffix}", [*carried, *totals.values()], cases))
            sums = {}
            for n in range(count):
                name = "score" if last else f"subtotal_{number}"
                name += f"_{n + 1}" if count > 1 else ""
                parts = [term.name for term in batch if term.output == n]
                sums[name] = self._total(n, totals.get(n), parts, last)
                totals[n] = name
            self.selects.append(Select(f"scores{suffix}", carried, sums, True))
        return list(totals.values())

    def _total(self, output: int, subtotal: str | None, parts: list[str], last: bool) -> Lines:
        base = self._model.base[output]
        if subtotal:
            parts = [self._dialect.subtotal.format(subtotal), *parts]
        elif base or not parts:
            parts = [literals.double(self._dialect, base), *parts]
        lines = [
            "  + " * bool(start) + " + ".join(parts[start : start + 6])
            for start in range(0, len(parts), 6)
        ]
        if last and self._model.divisor != 1:
            lines[0] = f"({lines[0]}"
            lines[-1] += f") / {self._model.divisor}"
        return lines

    def _terms(self) -> Iterator[Term]:
        for number, tree in enumerate(self._trees, 1):
            cases = self._cases(tree, lambda leaf: list(leaf.value))
            for output, case in enumerate(cases, tree.tree.output):
                suffix = f"_{output + 1}" if len(cases) > 1 else ""
                yield Term(f"tree_{number}{suffix}", output, case)

    def _cases(self, tree: Cases, values: Callable[[Leaf], list[Label]]) -> list[Lines]:
        """One CASE for each of the values that a leaf gives."""
        leaves = {n: node for n, node in enumerate(tree.tree.nodes) if isinstance(node, Leaf)}
        rows = [
            [literals.label(self._dialect, x) for x in values(leaf)] for leaf in leaves.values()
        ]
        return [
            tree.case(dict(zip(leaves, column, strict=True))) for column in zip(*rows, strict=True)
        ]


def _sum(terms: list[str]) -> str:
    """In brackets of a batch each. Only for sums whose last digit decides nothing."""
    groups = [" + ".join(terms[start : start + BATCH]) for start in range(0, len(terms), BATCH)]
    return " + ".join(f"({group})" for group in groups) if groups[1:] else groups[0]


def _shares(weights: list[str]) -> list[str]:
    return [f"{weight} / ({_sum(weights)})" for weight in weights]
