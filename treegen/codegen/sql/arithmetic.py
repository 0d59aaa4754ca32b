"""The formulas of ir/formulas.py, and the decision between classes, as SQL expressions."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from math import inf, prod

from treegen.codegen.sql import literals
from treegen.codegen.sql.cases import Lines
from treegen.codegen.sql.dialect import Dialect
from treegen.ir.formulas import Call, Expression, Formulas, OnCurve
from treegen.ir.trees import Ensemble

MOST_TERMS = 200  # in one sum; Spark fails at about 420
_MOST_ARGUMENTS = 100  # SQLite's functions take 127
_LARGEST_POWER = 700  # some engines raise an error when EXP passes about 709, either way
_PRECEDENCE = {"+": 1, "-": 1, "*": 2, "/": 2, "negate": 3}


class Arithmetic:
    """`variable` gives the SQL for a variable. It is called once for each use in the result."""

    def __init__(
        self,
        model: Ensemble,
        dialect: Dialect,
        formulas: Formulas,
        variable: Callable[[str], str],
    ) -> None:
        self._model = model
        self._dialect = dialect
        self._variable = variable
        self._decision_values = formulas.decision.results
        self._sizes = dict(zip(formulas.scores, _largest_scores(model), strict=True))
        for formula in formulas.decision, formulas.probabilities:
            for name, expression in formula.assignments.items():
                self._sizes[name] = self._size(expression)

    def lines(self, expression: Expression) -> Lines:
        if isinstance(expression, OnCurve):
            return self._curve(expression)
        return [self._text(expression)]

    def label(self) -> Lines:
        """The class that `ir.formulas.winners` chooses."""
        threshold, values = self._model.output.threshold, self._decision_values
        labels = [literals.label(self._dialect, label) for label in self._model.classes]
        if threshold is None:
            return self._first_highest(values, labels)
        winner = labels.pop(threshold.positive)
        own = values[threshold.positive] if values[1:] else values[0]
        others = [*values[: threshold.positive], *values[threshold.positive + 1 :]]
        operator = ">=" if threshold.inclusive else ">"
        cutoff = literals.threshold(self._dialect, float(threshold.cutoff))
        test = f"{self._variable(own)} {operator} {cutoff}"
        if len(labels) == 1:
            return [f"CASE WHEN {test} THEN {winner} ELSE {labels[0]} END"]
        rest = (f"    {line}" for line in self._first_highest(others, labels))
        return ["CASE", f"  WHEN {test} THEN {winner}", "  ELSE", *rest, "END"]

    def _first_highest(self, values: Sequence[str], labels: list[str]) -> Lines:
        if len(labels) == 1:
            return labels
        if len(labels) == 2:
            first, second = map(self._variable, values)
            return [f"CASE WHEN {second} > {first} THEN {labels[1]} ELSE {labels[0]} END"]
        pairs = zip(values[:-1], labels, strict=False)
        arms = (f"  WHEN {self._variable(value)} THEN {label}" for value, label in pairs)
        return [f"CASE {self._greatest(values)}", *arms, f"  ELSE {labels[-1]}", "END"]

    def _text(self, expression: Expression, *, in_divisor: bool = False) -> str:
        if isinstance(expression, str):
            return self._variable(expression)
        if isinstance(expression, OnCurve):
            return " ".join(line.strip() for line in self._curve(expression))
        if not isinstance(expression, Call):
            return literals.double(self._dialect, expression)
        operator, arguments = expression
        match operator:
            case "negate":
                return f"-{self._operand(arguments[0], _PRECEDENCE[operator] + 1)}"
            case "abs":
                return f"ABS({self._text(arguments[0])})"
            case "exp":
                return self._exp(arguments[0], in_divisor)
            case "log1p":
                return f"{self._dialect.logarithm}(1 + {self._operand(arguments[0], 2)})"
            case "max":
                return self._greatest(arguments)
            case "if_above":
                x, limit = (self._operand(argument, 1) for argument in arguments[:2])
                above, otherwise = map(self._text, arguments[2:])
                return f"CASE WHEN {x} > {limit} THEN {above} ELSE {otherwise} END"
        level = _PRECEDENCE[operator]
        terms = [self._operand(arguments[0], level, in_divisor)]
        terms += (self._operand(x, level + 1, in_divisor or operator == "/") for x in arguments[1:])
        # Only a sum over hundreds of classes is this long. Brackets may change its last digit.
        groups = [f" {operator} ".join(group) for group in _groups(terms, MOST_TERMS)]
        return " + ".join(f"({group})" for group in groups) if groups[1:] else groups[0]

    def _operand(self, expression: Expression, level: int, in_divisor: bool = False) -> str:
        """Beside a double, and in brackets if it binds less tightly than `level`."""
        if isinstance(expression, float | int):
            return literals.threshold(self._dialect, float(expression))
        text = self._text(expression, in_divisor=in_divisor)
        loose = isinstance(expression, Call) and _PRECEDENCE.get(expression.operator, inf) < level
        return f"({text})" if loose else text

    def _exp(self, power: Expression, in_divisor: bool) -> str:
        """The power is limited only where that changes the result by less than 1e-300."""
        dialect, text = self._dialect, self._text(power)
        if self._size(power) > _LARGEST_POWER:
            text = f"{dialect.greatest}({text}, -{_LARGEST_POWER})"
            if in_divisor:
                text = f"{dialect.least}({text}, {_LARGEST_POWER})"
        return f"EXP({text})"

    def _greatest(self, arguments: Sequence[Expression]) -> str:
        terms, greatest = list(map(self._text, arguments)), self._dialect.greatest
        while terms[1:]:
            groups = _groups(terms, _MOST_ARGUMENTS)
            terms = [f"{greatest}({', '.join(g)})" if g[1:] else g[0] for g in groups]
        return terms[0]

    def _curve(self, expression: OnCurve) -> Lines:
        (xs, ys), x = expression
        if len(xs) == 1:
            return [self._text(ys[0])]

        def arm(operator: str, end: float, value: Expression) -> str:
            test = f"{self._variable(x)} {operator} {self._operand(end, 0)}"
            return f"  WHEN {test} THEN {self._text(value)}"

        lines = ["CASE", arm("<=", xs[0], ys[0])]
        for (left, low), (right, high) in pairwise(zip(xs, ys, strict=True)):
            rise = Call("*", ((high - low) / (right - left), Call("-", (x, left))))
            lines.append(arm("<", right, low if high == low else Call("+", (rise, low))))
        return [*lines, f"  ELSE {self._text(ys[-1])}", "END"]

    def _size(self, expression: Expression) -> float:
        """A bound on its absolute value."""
        if isinstance(expression, str):
            return self._sizes[expression]
        if isinstance(expression, OnCurve):
            return max(map(abs, expression.curve.ys))
        if not isinstance(expression, Call):
            return abs(expression)
        operator, arguments = expression
        sizes = list(map(self._size, arguments))
        if operator == "/" and isinstance(arguments[1], float):
            return sizes[0] / sizes[1]
        if operator in ("/", "exp", "log1p") or inf in sizes:
            return inf
        return {"+": sum(sizes), "-": sum(sizes), "*": prod(sizes)}.get(operator, max(sizes))


def _groups(terms: list[str], size: int) -> list[list[str]]:
    return [terms[start : start + size] for start in range(0, len(terms), size)]


def _largest_scores(model: Ensemble) -> list[float]:
    sizes = list(map(abs, model.base))
    for tree in model.trees:
        columns = zip(*(leaf.value for leaf in tree.leaf_nodes), strict=True)
        for output, values in enumerate(columns, tree.output):
            sizes[output] += max(map(abs, values))
    return sizes
