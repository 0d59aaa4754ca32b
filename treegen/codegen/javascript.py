"""The `javascript` target: an ES module with JSDoc types."""

from decimal import Decimal

from treegen.codegen.naming import identifiers
from treegen.codegen.script import Script
from treegen.ir.trees import Ensemble, Leaf
from treegen.rendering import render

# Every object inherits these, so a row that lacks such a column would still seem to have it.
_INHERITED = (
    "constructor hasOwnProperty isPrototypeOf propertyIsEnumerable toLocaleString toString valueOf "
    "__proto__ __defineGetter__ __defineSetter__ __lookupGetter__ __lookupSetter__"
)
_CONSTANTS = {
    "True": "true",
    "False": "false",
    "inf": "Infinity",
    "-inf": "-Infinity",
    "nan": "NaN",
}


class _JavaScript(Script):
    null, equal, unequal, either, both = "null", "===", "!==", " || ", " && "
    entry, indent, missing = "[{}, {}]", "  ", "null, undefined or NaN"

    def constant(self, value: bool | float) -> str:
        return _CONSTANTS[str(value)]

    def bound(self, threshold: float, above: bool) -> str:
        return f"{'>' if above else '<='} {_number(threshold)}"

    def escape(self, character: str) -> str:
        return f"\\u{{{ord(character):x}}}"

    def negation(self, test: str, compound: bool) -> str:
        return f"!({test})" if " " in test else f"!{test}"

    def is_nan(self, variable: str) -> str:
        return f"Number.isNaN({variable})"

    def membership(self, variable: str, group: list[str] | int, negated: bool) -> str:
        if isinstance(group, int):
            return f"{'!' * negated}GROUP_{group}.has({variable})"
        tests = (self.equality(variable, literal, negated) for literal in group)
        return (self.both if negated else self.either).join(tests)


def emit_javascript(model: Ensemble) -> str:
    # The values are properties of one object, so no name is reserved.
    names = identifiers(feature.name for feature in model.features)
    script = _JavaScript(model, [f"x.{name}" for name in names])
    trees = [script.rule_steps(number) for number in range(len(model.trees))]
    used = (model.features[position].name for position in model.used_features)
    return render(
        "javascript/module.mjs.jinja",
        **script.context(),
        result_type=_result_type(model),
        inherited={script.literal(name) for name in used if name in _INHERITED.split()},
        trees=trees,
        answers=script.answers().values() if len(trees) == 1 else None,
        leaves=_leaves(model) if len(trees) > 1 else None,
    )


def _number(x: float) -> str:
    # Where the shortest text drops just a final 5, ESLint rounds the other way and objects.
    short, exact = repr(x), str(Decimal(x))
    return exact if len(exact) == len(short) + 1 and "e" not in short else short


def _result_type(model: Ensemble) -> str:
    label = model.classes[0] if model.classes else 0
    return {str: "string", bool: "boolean"}.get(type(label), "number")


def _leaves(model: Ensemble) -> list[str]:
    """What each rule adds to the scores, in order of id."""
    nodes = (tree.nodes[position] for tree in model.trees for position in tree.leaves)
    return [f"[{', '.join(map(_number, node.value))}]" for node in nodes if isinstance(node, Leaf)]
