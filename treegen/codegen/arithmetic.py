"""The formulas of an output stage, as statements in an if/else language."""

from collections.abc import Iterator, Mapping

from treegen.codegen.syntax import Syntax
from treegen.ir.formulas import Call, Expression, Formula, OnCurve
from treegen.ir.output import Curve

_PRECEDENCE = {"if_above": 0, "+": 1, "-": 1, "*": 2, "/": 2}
_TIGHTEST = 3
_MOST_TERMS = 8  # compilers recurse once for each `+` in a sum


class Arithmetic:
    """Writes formulas, and gathers the curves and operations that they use."""

    def __init__(self, syntax: Syntax) -> None:
        self.syntax = syntax
        self.curves: dict[Curve, int] = {}  # each with its number, from 1
        self.operations: set[str] = set()  # keys of `Syntax.operations`

    def statements(self, formula: Formula, given: Mapping[str, str]) -> tuple[list[str], list[str]]:
        """The assignments that the results depend on, and an expression for each result.

        `given` has an expression for each variable that was set before this formula.
        """
        syntax, needed = self.syntax, set(formula.results)
        for variable, expression in reversed(formula.assignments.items()):
            if variable in needed:
                needed.update(_variables(expression))
        names = {**given, **{variable: syntax.name(variable) for variable in formula.assignments}}
        lines = [
            syntax.assignment.format(names[variable], self._text(expression, names))
            for variable, expression in formula.assignments.items()
            if variable in needed
        ]
        return lines, [names[variable] for variable in formula.results]

    def _text(
        self, expression: Expression, names: Mapping[str, str], least: int = 0, tight: bool = False
    ) -> str:
        """In brackets if its precedence is below `least`. `tight` closes up a product."""
        syntax = self.syntax
        if isinstance(expression, OnCurve):
            number = self.curves.setdefault(expression.curve, len(self.curves) + 1)
            return syntax.curve.format(names[expression.variable], number)
        if not isinstance(expression, Call):
            return names[expression] if isinstance(expression, str) else syntax.double(expression)
        operator, arguments = expression
        if operator == "negate":
            return f"-{self._text(arguments[0], names, _TIGHTEST)}"
        own = _PRECEDENCE.get(operator, _TIGHTEST)
        if operator == "+" and len(arguments) > _MOST_TERMS and "sum_of" in syntax.operations:
            return self._call("sum_of", ", ".join(self._text(x, names) for x in arguments))
        if operator in ("+", "-", "*", "/"):
            # Floating point is not associative, so a later operand keeps its brackets.
            terms = (
                self._text(x, names, own + (i > 0), tight=own == 1) for i, x in enumerate(arguments)
            )
            closed_up = tight and own == 2 and syntax.tight_products
            text = (operator if closed_up else f" {operator} ").join(terms)
        else:
            texts = [self._text(x, names, tight=len(arguments) > 1) for x in arguments]
            text = self._max(texts) if operator == "max" else self._call(operator, *texts)
        return f"({text})" if own < least else text

    def _max(self, texts: list[str]) -> str:
        if len(texts) == 1:
            return texts[0]
        if len(texts) > 2 and "max_of" in self.syntax.operations:
            return self._call("max_of", ", ".join(texts))
        half = (len(texts) + 1) // 2
        return self._call("max", self._max(texts[:half]), self._max(texts[half:]))

    def _call(self, operation: str, *operands: str) -> str:
        self.operations.add(operation)
        return self.syntax.operations[operation].format(*operands)


def _variables(expression: Expression) -> Iterator[str]:
    if isinstance(expression, Call):
        for argument in expression.arguments:
            yield from _variables(argument)
    elif isinstance(expression, OnCurve):
        yield expression.variable
    elif isinstance(expression, str):
        yield expression
