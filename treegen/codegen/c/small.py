"""C for a microcontroller: floats only, and one compact table of tests that stays in flash."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import inf, nextafter
from typing import Any

import numpy as np

from treegen.codegen.c.literals import C, double, lines, unsigned_type
from treegen.codegen.c.markers import marker_spans, with_markers
from treegen.codegen.c.output import output_context
from treegen.codegen.naming import comment_label, identifiers
from treegen.ir.errors import TreegenError
from treegen.ir.rules import answers_of
from treegen.ir.trees import Ensemble
from treegen.runtime.flatten import flatten
from treegen.runtime.kernel import FlatTree
from treegen.runtime.scorer import leaf_table, starts
from treegen.runtime.traversal import Traversal

_LARGEST_FLOAT = float(np.finfo(np.float32).max)
_ROUNDING = 2.0**-24  # the largest relative error of rounding to a float


def single(value: float) -> str:
    """The nearest float, as a literal."""
    if abs(value) == inf:
        return double(value)
    if abs(value) > _LARGEST_FLOAT:
        raise TreegenError(f"`small=True` needs numbers that fit a float, and {value!r} does not")
    return f"{np.float32(value)!s}f"


_SMALL_C = replace(
    C,
    double=single,
    assignment="const float {} = {};",
    operations={
        **C.operations,
        "exp": "expf({})",
        "log1p": "logf(1.0f + {})",  # avr-libc has no log1pf
        "abs": "fabsf({})",
        "max": "fmaxf({}, {})",
    },
)


def small_interface(model: Ensemble, prefix: str) -> dict[str, Any]:
    """What the header and the source both say. Constants stand in for the lookups of text."""
    for position in model.used_features:
        if (feature := model.features[position]).kind == "date":
            raise TreegenError(
                f"`small=True` cannot be exact on the date column {feature.name!r}, as a float "
                "cannot hold its seconds; train on a number of days instead"
            )
    named = [("class", model.classes)]
    used = (model.features[position] for position in model.used_features)
    named += [(f"code_{f.name}", f.categories) for f in used if f.kind == "category"]
    labels = [(stem, code, label) for stem, own in named for code, label in enumerate(own)]
    names = identifiers((f"{stem}_{label}" for stem, _, label in labels), ascii_only=True)
    return {
        "codes": [
            (f"{prefix}_{name}".upper(), code, comment_label(label))
            for name, (_, code, label) in zip(names, labels, strict=True)
        ],
        "score_error": f"{_score_error(model):.2g}" if len(model.trees) > 1 else None,
    }


def _score_error(model: Ensemble) -> float:
    """A bound on the error of adding in floats (Higham, 1993), rounded up for printing."""
    largest = np.abs(model.base)
    for tree in model.trees:
        values = np.abs([leaf.value for leaf in tree.leaf_nodes]).max(axis=0)
        largest[tree.output : tree.output + len(values)] += values
    return float(1.1 * (len(model.trees) + 1) * _ROUNDING * largest.max())


def small_context(model: Ensemble) -> dict[str, Any]:
    trees = with_markers(flatten(model), marker_spans(model, np.float32))
    tables = _tests(trees)
    if len(model.trees) == 1:
        return {"tables": tables | _answers(model)}
    values, outputs = leaf_table(trees, len(model.base))
    tables["first_leaf"] = _integers(starts([len(own) for _, own, _ in trees]).tolist())
    if values.shape[1] < len(model.base):
        tables["score_of_tree"] = _integers(outputs.tolist())
    # In a forest many leaves hold the same shares, which then need to be stored only once.
    distinct, places = np.unique(values, axis=0, return_inverse=True)
    if (
        4 * distinct.size + len(values) * np.min_scalar_type(len(distinct)).itemsize
        < 4 * values.size
    ):
        values, tables["values_of_leaf"] = distinct, _integers(places.ravel().tolist())
    tables |= {"leaf_values": _floats(values.ravel().tolist()), "base": _floats(model.base)}
    output = output_context(model, _SMALL_C, "float")
    return {"tables": tables, "width": values.shape[1], "output": output}


def _answers(model: Ensemble) -> dict[str, tuple[str, str]]:
    answers, tables = answers_of(model).values(), {}
    if ids := model.trees[0].ids:
        tables["id_of_leaf"] = _integers(ids)
    if model.classes:
        tables["prediction_of_leaf"] = _integers([answer.class_index or 0 for answer in answers])
    else:
        tables["prediction_of_leaf"] = _floats(float(answer.prediction) for answer in answers)
    if model.has_probabilities:
        shares = (share for answer in answers for share in answer.probabilities)
        tables["probabilities_of_leaf"] = _floats(shares)
    return tables


def _tests(trees: Sequence[FlatTree]) -> dict[str, tuple[str, str]]:
    """The traversal kernel's tests, in the form that templates/c/small.c.jinja describes."""
    operands, cuts, children, roots, first_tests = [], [], [], [], [0]
    for tree in trees:
        kernel = Traversal([tree])
        leaves, targets = kernel.leaf.tolist(), kernel.next.tolist()
        # A test is known by its pair of children, which several nodes may share.
        node_of_test = {target: node for node, target in enumerate(targets) if leaves[node] < 0}
        number = {target: place for place, target in enumerate(node_of_test)}
        entries = [
            number[target] if leaf < 0 else len(number) + leaf
            for leaf, target in zip(leaves, targets, strict=True)
        ]
        for target, node in node_of_test.items():
            operand, cut = _float_test(int(kernel.operand[node]), float(kernel.cut[node]))
            operands.append(operand)
            cuts.append(cut)
            children += entries[target : target + 2]
        roots.append(entries[kernel.roots[0]])
        first_tests.append(len(cuts))
    return {
        "cuts": _floats(cuts or [0.0]),
        "operands": _integers(operands or [0]),
        "children": _integers(children or [0, 0]),
        "roots": _integers(roots),
        "first_test": _integers(first_tests),
    }


def _float_test(operand: int, cut: float) -> tuple[int, float]:
    """From `x >= cut` or `-x >= cut`, to `x > cut` or `x <= cut` with the same result on floats."""
    if cut == -inf:  # any value that is present
        return operand | 1, inf
    threshold = -cut if operand % 2 else nextafter(cut, -inf)
    with np.errstate(over="ignore"):
        rounded = np.float32(threshold)
        if float(rounded) > threshold:
            rounded = np.nextafter(rounded, np.float32(-inf))
    return operand, float(rounded)


def _floats(values: Iterable[float]) -> tuple[str, str]:
    """A table's type and initialiser."""
    return "float", lines(list(map(single, values)))


def _integers(values: Sequence[int]) -> tuple[str, str]:
    if max(values) >= 2**31:
        raise TreegenError(f"`small=True` needs rule ids below 2**31, not {max(values)}")
    return unsigned_type(max(values)), lines(values)
