"""The `python` target: a module with no third-party import, tuned for one row."""

import keyword
import math
from decimal import Decimal
from struct import pack, unpack

from treegen.codegen.cascade import cascade
from treegen.codegen.naming import identifiers
from treegen.codegen.python_ensemble import ensemble_parts
from treegen.codegen.script import Script
from treegen.ir.features import Feature
from treegen.ir.trees import Ensemble, NumberSplit
from treegen.rendering import render

# The names that the template uses beside the model's variables, and "l", which linters forbid.
_RESERVED = {
    *keyword.kwlist,
    "l",
    "type",
    "float",
    "str",
    "isnan",
    "predict",
    "row",
    "ids",
    "max",
    "label_only",
}


class PythonScript(Script):
    null, equal, unequal, either, both = "None", "is", "is not", " or ", " and "
    entry, indent, missing = "{}: {}", "    ", "None, NaN, pandas.NA or NaT"

    def constant(self, value: bool | float) -> str:
        return str(value) if isinstance(value, bool) else f'float("{value}")'

    def escape(self, character: str) -> str:
        return "\\x3c" if character == "<" else character.encode("unicode_escape").decode()

    def negation(self, test: str, compound: bool) -> str:
        return f"not ({test})" if compound else f"not {test}"

    def is_nan(self, variable: str) -> str:
        return f"isnan({variable})"

    def equality(self, variable: str, literal: str, negated: bool) -> str:
        if literal in ("None", "True", "False"):
            return super().equality(variable, literal, negated)
        return f"{variable} {'!=' if negated else '=='} {literal}"

    def membership(self, variable: str, group: list[str] | int, negated: bool) -> str:
        labels = f"_GROUP_{group}" if isinstance(group, int) else f"{{{', '.join(group)}}}"
        return f"{variable} {'not in' if negated else 'in'} {labels}"


class _Direct(PythonScript):
    """Tests for numbers as the caller gave them: `< next float` where `<=` would mislead."""

    def bound(self, threshold: float, above: bool) -> str:
        if max(_narrowed(threshold)) <= threshold:
            return super().bound(threshold, above)
        return f"{'>=' if above else '<'} {math.nextafter(threshold, math.inf)!r}"


def emit_python(model: Ensemble) -> str:
    width = len(model.base)
    scores = ["score"] if width == 1 else [f"score_{i}" for i in range(width)]
    variables = identifiers((feature.name for feature in model.features), {*_RESERVED, *scores})
    script = PythonScript(model, variables)
    single = len(model.trees) == 1
    parts = _tree_parts(script) if single else ensemble_parts(script, scores)
    template = f"python/{'tree' if single else 'ensemble'}.py.jinja"
    return render(template, **script.context(), **parts, variables=variables)


def _tree_parts(script: PythonScript) -> dict[str, object]:
    model, answers = script.model, script.answers()
    # Linters object to a branch that returns True beside one that returns False.
    booleans = ((i, label) for i, label in enumerate(model.classes) if isinstance(label, bool))
    spelled = {str(label): f"CLASSES[{i}]  # {label}" for i, label in booleans}
    labels = {position: spelled.get(label, label) for position, (label, _) in answers.items()}
    direct = _can_compare_directly(model)
    fast = _Direct(model, script.variables) if direct else script
    return {
        "answers": answers.values(),
        "rule_steps": script.rule_steps(0),
        "label_steps": cascade(model.trees[0], labels, fast.test),
        "direct": direct,
    }


def _can_compare_directly(model: Ensemble) -> bool:
    """Whether a single tree may skip checking its arguments, which costs more than the tree.

    NumPy rounds a threshold to a float32's or float16's own type, while Decimal and int compare
    without rounding themselves. So `np.float32(2.45) <= 2.45` and `Decimal("0.3") <= 0.3` mislead.
    """
    if {model.features[position].kind for position in model.used_features} != {"number"}:
        return False
    splits = (node for node in model.trees[0].nodes if isinstance(node, NumberSplit))
    return all(
        _is_safe(t, model.features[split.feature]) for split in splits for t in split.thresholds
    )


def _is_safe(threshold: float, feature: Feature) -> bool:
    if abs(threshold) >= 2**53:
        return False
    rounds_down = max(_narrowed(threshold)) <= threshold
    if not feature.float32:
        return rounds_down and Decimal(repr(threshold)) <= Decimal(threshold)
    # Its thresholds lie between float32s and are no round decimals, so either spelling will do.
    above = math.nextafter(threshold, math.inf)
    return rounds_down or min(_narrowed(above)) >= above


def _narrowed(number: float) -> tuple[float, float]:
    """The number rounded to float32 and to float16."""
    half = unpack("e", pack("e", number))[0] if abs(number) < 65_520 else number * math.inf
    return unpack("f", pack("f", number))[0], half
