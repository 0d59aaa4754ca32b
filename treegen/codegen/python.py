"""The `python` target: a module with no third-party import, tuned for one row."""

import keyword
import math
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import groupby
from operator import itemgetter
from struct import pack, unpack
from typing import Any

from treegen.codegen.lowering import Arm, Lowering, Result, function_body
from treegen.codegen.naming import identifiers
from treegen.codegen.program import Program
from treegen.codegen.python_readers import PYTHON, readers
from treegen.codegen.thresholds import Bound, bound
from treegen.ir.features import Feature
from treegen.ir.formulas import formulas_of
from treegen.ir.output import Divide
from treegen.ir.rules import Answer
from treegen.ir.trees import Ensemble, NumberSplit, Tree

# The names that the templates use beside the model's variables, and "l", which linters forbid.
_RESERVED = "abs float ids isnan l label_only log1p max predict row sum type values"
# CPython's compiler nests each `elif` inside the arm before it, and has a limit on depth.
_MOST_NESTED_ARMS = 150


def emit_python(model: Ensemble) -> str:
    scores = formulas_of(model.output, len(model.base)).scores
    reserved = {*keyword.kwlist, *_RESERVED.split(), *scores, *_id_variables(model)}
    variables = identifiers((feature.name for feature in model.features), reserved)
    reading = readers(model)
    unchecked = reading.plain_numbers == set(model.used_features) and _compares_any_type(model)
    lowering = Lowering(model, PYTHON, variables, _bound_for_any_type if unchecked else bound)
    program = Program(lowering, "None, NaN, pandas.NA or NaT")
    if program.is_single:
        template, parts = "tree", _single_parts(program)
    else:
        template, parts = "ensemble", _ensemble_parts(program)
    imports = reading.imports | _imports(program)
    return program.render(
        f"python/{template}.py.jinja",
        **parts,
        imports=[(m, [n for _, n in ns]) for m, ns in groupby(sorted(imports), itemgetter(0))],
        reading=reading,
        variables=variables,
        used=[variables[position] for position in model.used_features],
        unchecked=unchecked,
    )


def _single_parts(program: Program) -> dict[str, Any]:
    def result(rule_id: int, answer: Answer) -> Result:
        return Result(f"{rule_id}, {PYTHON.literal(answer.prediction)}")

    parts = {"body": function_body(program.single_arms(result), PYTHON)}
    if program.model.has_probabilities:
        parts["rule_table"] = program.rule_table(
            lambda answer: ("[", program.literals(answer.probabilities), "]")
        )
    return parts


def _imports(program: Program) -> set[tuple[str, str]]:
    names = {("math", name) for name in program.arithmetic.operations & {"exp", "log1p"}}
    if program.lowering.tests_nan:
        names.add(("math", "isnan"))
    if program.arithmetic.curves:
        names.add(("bisect", "bisect_right"))
    return names


def _ensemble_parts(program: Program) -> dict[str, Any]:
    """The trees are inline, in one function: a call for each would cost as much as the tree."""
    model, scores = program.model, program.formulas.scores
    fired = _id_variables(model)
    blocks = [
        _block(program.lowering.arms(tree, dict(_leaf_statements(tree, ids, rule, scores))))
        for tree, ids, rule in zip(model.trees, model.rule_ids, fired, strict=True)
    ]
    stage = program.output_stage({score: score for score in scores})
    return {**stage, "blocks": blocks, "fired": fired, "majority_checks": _majority_checks(model)}


def _id_variables(model: Ensemble) -> list[str]:
    """For each tree, the variable that holds its rule's id. A list would take longer to fill."""
    return [f"rule_{number + 1}" for number in range(len(model.trees))]


def _leaf_statements(
    tree: Tree, ids: dict[int, int], rule: str, scores: Sequence[str]
) -> Iterator[tuple[int, str]]:
    names = scores[tree.output :]
    for (position, rule_id), leaf in zip(ids.items(), tree.leaf_nodes, strict=True):
        statements = f"{rule} = {rule_id}"
        for name, x in zip(names, leaf.value, strict=False):
            if x:
                statements += f"\n{name} += {x!r}" if x > 0 else f"\n{name} -= {-x!r}"
        yield position, statements


def _block(arms: Sequence[Arm]) -> str:
    """One tree inside a function. It is laid out here, as a template would be much slower."""
    flat = len(arms) > _MOST_NESTED_ARMS and _nests_too_deep(arms)
    lines = ["    while True:  # once: so long a chain of `elif` would not compile"] if flat else []
    for kind, depth, test, note, statements in arms:
        indent = "    " * (depth + (2 if flat else 1))
        if test:
            lines.append(f"{indent}{'if' if flat else kind} {test}:{note and f'  # {note}'}")
            indent += "    "
        elif kind == "else" and not flat:
            lines.append(f"{indent}else:")
            indent += "    "
        if statements:
            lines.append(indent + statements.replace("\n", "\n" + indent))
            if flat:
                lines.append(f"{indent}break")
    return "\n".join(lines)


def _nests_too_deep(arms: Sequence[Arm]) -> bool:
    counts: list[int] = []  # of the arms so far, in each open chain
    for kind, *_ in arms:
        if kind == "if":
            counts.append(1)
        elif kind == "elif":
            counts[-1] += 1
        elif kind == "end":
            if sum(counts) > _MOST_NESTED_ARMS:
                return True
            counts.pop()
    return False


def _majority_checks(model: Ensemble) -> range:
    """The trees of a forest after which one class may already have most of all the votes."""
    count, stage = len(model.trees), model.output
    is_vote = not stage.threshold and all(isinstance(step, Divide) for step in stage.steps)
    if count < 8 or len(model.base) < 2 or any(model.base) or not is_vote:
        return range(0)
    votes = (leaf.value for tree in model.trees for leaf in tree.leaf_nodes)
    if any(min(shares) < 0 or sum(shares) > 1 + 1e-12 for shares in votes):
        return range(0)
    return range(count // 2 + 1, count, max(count // 16, 2))


def _compares_any_type(model: Ensemble) -> bool:
    """Whether a single tree may skip converting its arguments, which costs more than the tree.

    NumPy rounds a threshold to a float32's or float16's own type, while Decimal and int compare
    without rounding themselves. So `np.float32(2.45) <= 2.45` and `Decimal("0.3") <= 0.3` mislead.
    """
    if len(model.trees) > 1 or model.is_list or not model.used_features:
        return False
    splits = (node for node in model.trees[0].nodes if isinstance(node, NumberSplit))
    return all(
        _is_safe(threshold, model.features[split.feature])
        for split in splits
        for threshold in split.thresholds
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


def _bound_for_any_type(feature: Feature, threshold: float, above: bool) -> Bound:
    """`<= threshold` if no narrower type rounds it up, and else `< the next float`."""
    note = bound(feature, threshold, above).note if feature.whole else ""
    if max(_narrowed(threshold)) <= threshold:
        return Bound(">" if above else "<=", threshold, note)
    return Bound(">=" if above else "<", math.nextafter(threshold, math.inf), note)


def _narrowed(number: float) -> tuple[float, float]:
    """The number rounded to float32 and to float16."""
    half = unpack("e", pack("e", number))[0] if abs(number) < 65_520 else number * math.inf
    return unpack("f", pack("f", number))[0], half
