"""The output columns: their names, and an ensemble's formulas for them."""

from treegen.codegen.sql import literals
from treegen.codegen.sql.cases import Lines
from treegen.codegen.sql.dialects import Dialect
from treegen.ir.trees import Ensemble, Leaf

PREDICTION = "prediction"
_MOST_ARGUMENTS = 100  # SQLite's functions take 127
_EXPONENT = 700  # some engines raise an error when EXP passes about 709 either way


def rule_id_names(model: Ensemble) -> list[str]:
    count = len(model.trees)
    return ["rule_id"] if count == 1 else [f"rule_id_{n + 1}" for n in range(count)]


def probability_names(model: Ensemble, dialect: Dialect) -> list[str]:
    """By label, or by position if the engine cannot hold one of those names."""
    names = [f"probability_{label}" for label in model.classes]
    faulty = any(literals.name_fault(dialect, name) or not name.isprintable() for name in names)
    if faulty or literals.name_clash(dialect, names):
        return [f"probability_class_{n + 1}" for n in range(len(names))]
    return names


class Formulas:
    """The prediction and probabilities of ir/scores.py, from SQL for each score."""

    def __init__(self, model: Ensemble, dialect: Dialect, scores: list[str]) -> None:
        self._model = model
        self._dialect = dialect
        self._scores = scores
        self._clamp = model.link != "identity" and 2 * _largest_score(model) > _EXPONENT

    def prediction(self) -> Lines:
        model, scores = self._model, self._scores
        if not model.classes:
            return [self._link(scores[0])]
        labels = [literals.label(self._dialect, label) for label in model.classes]
        if len(labels) == 1:
            return labels
        if len(labels) > 2:
            arms = (f"  WHEN {s} THEN {x}" for s, x in zip(scores[:-1], labels, strict=False))
            return [f"CASE {self.top()}", *arms, f"  ELSE {labels[-1]}", "END"]
        if len(scores) == 2:
            second = f"{scores[1]} > {scores[0]}"
        else:
            operator = ">=" if model.tie == "second" else ">"
            second = f"{scores[0]} {operator} {self._double(model.cutoff)}"
        return [f"CASE WHEN {second} THEN {labels[1]} ELSE {labels[0]} END"]

    def probabilities(self) -> list[str]:
        """For every link but softmax, which is each weight over their sum."""
        linked = [self._link(score) for score in self._scores]
        return linked if len(linked) == len(self._model.classes) else [f"1 - {linked[0]}", *linked]

    def weights(self, top: str) -> list[str]:
        return [self._exp(f"{score} - {top}") for score in self._scores]

    def top(self) -> str:
        terms = self._scores
        while len(terms) > 1:
            groups = (terms[i : i + _MOST_ARGUMENTS] for i in range(0, len(terms), _MOST_ARGUMENTS))
            terms = [f"{self._dialect.greatest}({', '.join(g)})" if g[1:] else g[0] for g in groups]
        return terms[0]

    def _link(self, score: str) -> str:
        dialect, zero, one = self._dialect, self._double(0.0), self._double(1.0)
        match self._model.link:
            case "sigmoid":
                return f"1 / (1 + {self._exp(f'-{score}', both_ends=True)})"
            case "exp":
                return self._exp(score)
            case "softplus":
                small = f"{dialect.logarithm}(1 + {self._exp(f'-ABS({score})')})"
                return f"{dialect.greatest}({score}, {zero}) + {small}"
            case "signed_square":
                return f"{score} * ABS({score})"
            case "step":
                return f"CASE WHEN {score} > 0 THEN {one} ELSE {zero} END"
        return score

    def _exp(self, power: str, both_ends: bool = False) -> str:
        if self._clamp:
            power = f"{self._dialect.greatest}({power}, -{_EXPONENT})"
            if both_ends:
                power = f"{self._dialect.least}({power}, {_EXPONENT})"
        return f"EXP({power})"

    def _double(self, x: float) -> str:
        return literals.double(self._dialect, x)


def _largest_score(model: Ensemble) -> float:
    """A bound on the size of any score."""
    leaves = (
        max(max(map(abs, node.value)) for node in tree.nodes if isinstance(node, Leaf))
        for tree in model.trees
    )
    return (max(map(abs, model.base)) + sum(leaves)) / model.divisor
