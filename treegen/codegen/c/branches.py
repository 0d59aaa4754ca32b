"""A small tree as if/else."""

from datetime import datetime, timedelta
from math import inf
from typing import Any

from treegen.codegen.c.literals import braced, double, lines
from treegen.codegen.cascade import cascade
from treegen.codegen.naming import comment_label, identifiers
from treegen.ir.conditions import Among, Within
from treegen.ir.features import Feature
from treegen.ir.scores import class_index, prediction, probabilities, scores_of
from treegen.ir.trees import Ensemble, Leaf, Split

# The words of C and C++, the macros that compilers and our headers define, and our own names.
_RESERVED = """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char16_t
    char32_t char8_t class co_await co_return co_yield compl concept const const_cast consteval
    constexpr constinit continue decltype default delete do double dynamic_cast else enum errno
    explicit export extern false float for friend goto i386 if inline int isnan linux long
    math_errhandling mips mutable namespace new noexcept not not_eq nullptr operator or or_eq
    private protected public register reinterpret_cast requires restrict return row short signed
    sizeof sparc static static_assert static_cast std struct sun switch template this
    thread_local throw true try typedef typeid typename typeof typeof_unqual union unix unsigned
    using virtual void volatile wchar_t while xor xor_eq
"""


def branches_context(model: Ensemble) -> dict[str, Any]:
    [tree], [rule_ids] = model.trees, model.rule_ids
    names = identifiers((f.name for f in model.features), _RESERVED.split(), ascii_only=True)
    tested: set[int] = set()

    def test(split: Split, branch: int) -> str:
        condition = split.condition(branch)
        name, feature = names[split.feature], model.features[split.feature]
        if isinstance(condition, Within):
            options = [_span(name, feature, *span) for span in condition.spans]
        else:
            options = _among(name, feature, condition)
        if condition.missing:
            options.append(f"isnan({name})")
        if options:
            tested.add(split.feature)
        if len(options) > 1:
            options = [f"({option})" if " && " in option else option for option in options]
        return " || ".join(options) or "0"

    leaves = [leaf for i in tree.leaves if isinstance(leaf := tree.nodes[i], Leaf)]
    scores = [scores_of(model, [leaf]) for leaf in leaves]
    outcomes = {
        position: f"{rule_ids[position]}; /* {comment_label(prediction(model, score))} */"
        for position, score in zip(tree.leaves, scores, strict=True)
    }
    context: dict[str, Any] = {"steps": cascade(tree, outcomes, test)}
    context["inputs"] = [(names[position], position) for position in sorted(tested)]
    if model.classes:
        context["predictions"] = lines([class_index(model, score) for score in scores])
        table = [braced(map(double, probabilities(model, score))) for score in scores]
        context["probabilities"] = lines(table)
    else:
        context["predictions"] = lines([double(float(prediction(model, s))) for s in scores])
    return context


def _span(name: str, feature: Feature, low: float, high: float) -> str:
    if feature.kind == "date":  # all of a threshold's second is below it
        above, below, literal = ">=", "<", _next_second
    else:
        above, below, literal = ">", "<=", double
    bounds = [f"{name} {above} {literal(low)}"] if low > -inf else []
    bounds += [f"{name} {below} {literal(high)}"] if high < inf else []
    return " && ".join(bounds) or f"!isnan({name})"


def _next_second(value: float) -> str:
    moment = datetime(1970, 1, 1) + timedelta(seconds=value + 1)
    return f"{double(value + 1)} /* {str(moment).removesuffix(' 00:00:00')} */"


def _among(name: str, feature: Feature, condition: Among) -> list[str]:
    operator = "!=" if condition.negated else "=="
    tests = [
        f"{name} {operator} {code} /* {comment_label(feature.categories[code])} */"
        for code in sorted(condition.codes)
    ]
    if not condition.negated:
        return tests
    return [" && ".join(tests if tests and condition.missing else [*tests, f"!isnan({name})"])]
