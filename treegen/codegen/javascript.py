"""The `javascript` target: an ES module with JSDoc types."""

from datetime import time
from decimal import Decimal
from functools import cache
from typing import Any

from treegen.codegen.columns import Form, reader_tables
from treegen.codegen.lowering import Lowering, Result, function_body
from treegen.codegen.naming import comment_label, identifiers, local_name
from treegen.codegen.program import Program
from treegen.codegen.syntax import Syntax, braced_escape
from treegen.ir.cells import GAP_WORDS
from treegen.ir.rules import Answer
from treegen.ir.trees import Ensemble

# Every object inherits these, so a row that lacks such a column would still seem to have it.
_INHERITED = (
    "constructor hasOwnProperty isPrototypeOf propertyIsEnumerable toLocaleString toString valueOf "
    "__proto__ __defineGetter__ __defineSetter__ __lookupGetter__ __lookupSetter__"
)


def _double(x: float) -> str:
    # Where the shortest text drops just a final 5, ESLint rounds the other way and objects.
    short = repr(x)
    # A number with n decimals in all is a multiple of 2^-n. That is quicker to test.
    if len(short) > 16 and "e" not in short and (x * 2 ** len(short)).is_integer():
        exact = str(Decimal(x))
        return exact if len(exact) == len(short) + 1 else short
    return short.removesuffix(".0")


JAVASCRIPT = Syntax(
    nonfinite=("Infinity", "-Infinity", "NaN"),
    double=_double,
    escape=braced_escape,
    name=local_name,
    is_nan="Number.isNaN({})",
    equal="{} === {}",
    unequal="{} !== {}",
    in_group=("GROUP_{1}.has({0})", "!GROUP_{1}.has({0})"),
    moments_as_text=True,
    indent="  ",
    joins_arms=True,
    assignment="const {} = {};",
    operations={
        "abs": "Math.abs({})",
        "exp": "Math.exp({})",
        "log1p": "Math.log1p({})",
        "max": "Math.max({}, {})",
        "max_of": "Math.max({})",
        "if_above": "{} > {} ? {} : {}",
    },
    width=88,
)


def emit_javascript(model: Ensemble) -> str:
    # The values are properties of one object, so no name is reserved.
    names = identifiers(feature.name for feature in model.features)
    lowering = Lowering(model, JAVASCRIPT, [f"x.{name}" for name in names])
    program = Program(lowering, "null, undefined or NaN")
    label = model.classes[0] if model.classes else 0
    return program.render(
        "javascript/module.mjs.jinja",
        **(_single_parts(program) if program.is_single else _ensemble_parts(program)),
        names=names,
        tables=reader_tables(program.columns),
        entries=_entries,
        gap_words=sorted(GAP_WORDS),
        inherited={column.name for column in program.columns} & set(_INHERITED.split()),
        result_type={str: "string", bool: "boolean"}.get(type(label), "number"),
    )


def _single_parts(program: Program) -> dict[str, Any]:
    note = cache(comment_label)

    def result(rule_id: int, answer: Answer) -> Result:
        return Result(str(rule_id), note(answer.prediction))

    def entry(answer: Answer) -> tuple[str, list[str], str]:
        opening = f"{{ prediction: {JAVASCRIPT.literal(answer.prediction)}"
        if not program.model.has_probabilities:
            return opening, [], " }"
        return f"{opening}, probabilities: [", program.literals(answer.probabilities), "] }"

    body = function_body(program.single_arms(result), JAVASCRIPT)
    return {"body": body, "rule_table": program.rule_table(entry)}


def _ensemble_parts(program: Program) -> dict[str, Any]:
    trees = [
        (len(arms) > 1, function_body(arms, JAVASCRIPT, 2)) for arms in program.ensemble_arms()
    ]
    return {**program.output_stage(), "bodies": trees, "leaves": program.leaves()}


def _entries(forms: list[Form]) -> list[str]:
    literal = JAVASCRIPT.literal
    return [
        f"[{literal(value)}, {'null' if label is None else literal(label)}]"
        for value, label in forms
        if not isinstance(value, time)  # JavaScript has no such type
    ]
