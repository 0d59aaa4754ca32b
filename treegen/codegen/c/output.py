"""The output stage of an ensemble."""

from typing import Any

from treegen.codegen.arithmetic import Arithmetic
from treegen.codegen.c.literals import braced, lines
from treegen.codegen.syntax import Syntax
from treegen.ir.formulas import formulas_of
from treegen.ir.trees import Ensemble


def output_context(model: Ensemble, syntax: Syntax, real: str) -> dict[str, Any]:
    """`real` is the C type of the scores, which `syntax` must match."""
    formulas = formulas_of(model.output, len(model.base))
    given = {name: f"scores[{number}]" for number, name in enumerate(formulas.scores)}
    arithmetic = Arithmetic(syntax)
    deciding, values = arithmetic.statements(formulas.decision, given)
    sharing, shares = arithmetic.statements(formulas.from_scores, given)
    context = {
        "decision": deciding,
        "decision_values": values,
        "value_array": syntax.bracketed(f"const {real} values[] = {{", values, "};", 1),
        "probabilities": sharing,
        "shares": shares,
        "curves": [
            lines([braced(map(syntax.double, point)) for point in zip(*curve, strict=True)])
            for curve in arithmetic.curves
        ],
    }
    if threshold := model.output.threshold:
        context["wins"] = (
            f"{'>=' if threshold.inclusive else '>'} {syntax.double(threshold.cutoff)}"
        )
    return context
