"""The `numpy` target. A small tree or a list is its rules; a larger model carries runtime/."""

import ast
import inspect
import keyword
from dataclasses import replace
from importlib import import_module
from math import inf
from typing import Any

from treegen.codegen.arithmetic import Arithmetic
from treegen.codegen.header import header_lines
from treegen.codegen.naming import comment_label, identifiers
from treegen.codegen.python_readers import PYTHON, readers
from treegen.codegen.thresholds import bound, moment_text
from treegen.ir.conditions import Among, Condition
from treegen.ir.features import Feature
from treegen.ir.formulas import formulas_of
from treegen.ir.inputs import missing_numbers
from treegen.ir.rules import answers_of, rules_of
from treegen.ir.trees import Ensemble
from treegen.rendering import render
from treegen.runtime.flatten import flatten
from treegen.runtime.plan import kernels_for
from treegen.runtime.scorer import Scorer

_MOST_READABLE_RULES = 32  # of a tree; past this nobody reads them, and a kernel is much faster
_RESERVED = (*keyword.kwlist, "frame", "l", "np", "float")

NUMPY = replace(
    PYTHON,
    operations={
        "abs": "np.abs({})",
        "exp": "np.exp({})",
        "log1p": "np.log1p({})",
        "max": "np.maximum({}, {})",
        "max_of": "np.max([{}], axis=0)",
        "sum_of": "sum([{}])",
        "if_above": "np.where({} > {}, {}, {})",
    },
    curve="np.interp({}, *_CURVE_{})",
)


def emit_numpy(model: Ensemble) -> str:
    single = len(model.trees) == 1
    as_rules = model.is_list or (single and len(model.trees[0].leaves) <= _MOST_READABLE_RULES)
    context = _rules_context(model) if as_rules else _kernel_context(model)
    reading = readers(model)
    used = model.inputs
    imports: dict[str, list[str]] = {}
    for module, name in sorted(reading.imports | context.pop("imports", set())):
        imports.setdefault(module, []).append(name)
    return render(
        "numpy/module.py.jinja",
        **context,
        model=model,
        header=header_lines(model, "None, NaN, pandas.NA, NaT or masked"),
        imports=imports,
        as_rules=as_rules,
        answers=_answers(model) if single else None,
        output=None if single else _output(model),
        kinds={feature.kind for feature in used},
        has_markers=any(feature.ordered and missing_numbers(feature) for feature in used),
        reader_calls={
            NUMPY.literal(model.features[position].name): call("value")
            for position, call in reading.calls.items()
        },
        reader_code=reading.code,
        bracketed=NUMPY.bracketed,
        literals=lambda values: list(map(NUMPY.literal, values)),
    )


def _column(feature: Feature) -> str:
    """The expression that reads a column: as floats, or as `_Categories`."""
    name = NUMPY.literal(feature.name)
    if not feature.ordered:
        return f"_Categories(frame, {name})"
    markers = ", ".join(map(NUMPY.literal, missing_numbers(feature)))
    reader = "_moments" if feature.in_seconds else "_numbers"
    return (
        f"{reader}(frame, {name}, missing=[{markers}])" if markers else f"{reader}(frame, {name})"
    )


def _answers(model: Ensemble) -> dict[str, Any]:
    answers = answers_of(model).values()
    return {
        "ids": list(map(str, model.rule_ids[0].values())),
        "predictions": [NUMPY.literal(answer.prediction) for answer in answers],
        "probabilities": [str(list(answer.probabilities)) for answer in answers],
    }


def _output(model: Ensemble) -> dict[str, Any]:
    formulas = formulas_of(model.output, len(model.base))
    scores, decision = formulas.scores, formulas.decision
    arithmetic, given = Arithmetic(NUMPY), dict(zip(scores, scores, strict=True))
    if (threshold := model.output.threshold) and len(decision.results) == 2:
        # The other class wins only by default, so its value is not needed.
        decision = decision._replace(results=(decision.results[threshold.positive],))
    return {
        "scores": scores,
        "decision": arithmetic.statements(decision, given),
        "probabilities": arithmetic.statements(formulas.from_scores, given),
        "curves": arithmetic.curves,
    }


def _rules_context(model: Ensemble) -> dict[str, Any]:
    """For each rule its heading and tests. The last needs none: it takes the rows that are left."""
    names = identifiers((feature.name for feature in model.features), _RESERVED)
    rules, tested = [], set[int]()
    for rule in rules_of(model):
        assert rule.answer
        notes: list[str] = []
        tests = [_test(names[c.feature], model.features[c.feature], c, notes) for c in rule.tests]
        heading = f"Rule {rule.id}: {comment_label(rule.answer.prediction)}"
        rules.append((heading, notes, tests))
        tested.update(test.feature for test in rule.tests)
    return {
        "rules": rules,
        "columns": {names[i]: _column(model.features[i]) for i in sorted(tested)},
    }


def _test(x: str, feature: Feature, condition: Condition, notes: list[str]) -> str:
    """An expression that can stand beside `&`. Comments on it are added to `notes`."""
    if isinstance(condition, Among):
        labels = [NUMPY.literal(feature.categories[code]) for code in sorted(condition.codes)]
        if condition.missing != condition.negated:
            labels.append("None")
        return f"{'~' if condition.negated else ''}{x}.isin({', '.join(labels)})"
    options = [_span(x, feature, *span, notes) for span in condition.spans]
    if condition.missing:
        options.append(f"np.isnan({x})")
    if len(options) > 1:
        return f"({' | '.join(f'({each})' if ' & ' in each else each for each in options)})"
    return options[0] if options else f"np.zeros(len({x}), bool)"


def _span(x: str, feature: Feature, low: float, high: float, notes: list[str]) -> str:
    comparisons = []
    for threshold, above in (low, True), (high, False):
        if abs(threshold) != inf:
            operator, value, note = bound(feature, threshold, above)
            text = NUMPY.literal(value)
            if feature.in_seconds and note:
                text = f'_seconds("{moment_text(feature, value)}")'
            elif note:
                notes.append(f"{x} {note}")
            comparisons.append(f"({x} {operator} {text})")
    return " & ".join(comparisons) or f"~np.isnan({x})"


def _kernel_context(model: Ensemble) -> dict[str, Any]:
    trees = flatten(model)
    kernels = kernels_for(trees)
    imports: set[tuple[str, str]] = set()
    bodies: dict[str, str] = {}
    for needed in (*kernels, Scorer):
        _copy_module(needed.__module__, imports, bodies)
    return {
        "imports": imports,
        "runtime": bodies.values(),
        "kernels": [kernel.__name__ for kernel in kernels],
        "trees": [
            (
                list(map(str, splits)),
                [f"[{', '.join(map(NUMPY.literal, v))}]" for v in values],
                first,
            )
            for splits, values, first in trees
        ],
        "columns": {
            i: (_column(model.features[i]), model.features[i]) for i in model.used_features
        },
    }


def _copy_module(name: str, imports: set[tuple[str, str]], bodies: dict[str, str]) -> None:
    """Adds the module's code after that of the modules it needs, and its standard imports."""
    if name in bodies:
        return
    source = inspect.getsource(import_module(name))
    statements = [node for node in ast.parse(source).body if isinstance(node, ast.ImportFrom)]
    for node in statements:
        module = str(node.module)
        if module.startswith("treegen."):
            _copy_module(module, imports, bodies)
        elif not module.startswith("numpy"):
            imports.update((module, alias.name) for alias in node.names)
    bodies[name] = "\n".join(source.splitlines()[statements[-1].end_lineno :]).strip()
