"""The tables of the kernels (see runtime/), as C arrays."""

from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.codegen.c.literals import braced, double, lines, unsigned_type
from treegen.codegen.c.markers import marker_spans, with_markers
from treegen.ir.trees import Ensemble
from treegen.runtime.bins import Bins
from treegen.runtime.flatten import flatten
from treegen.runtime.kernel import FlatTree
from treegen.runtime.oblivious import Oblivious
from treegen.runtime.plan import FEWEST_TO_BIN, count_cuts, suits_oblivious, suits_quickscorer
from treegen.runtime.quickscorer import QuickScorer
from treegen.runtime.ranges import BinRange, jumps_of
from treegen.runtime.scorer import leaf_table, starts
from treegen.runtime.traversal import Traversal

_GROUP = 32  # trees whose masks are combined at once; they fit the vector registers
_BLOCK = 128  # rows that are scored together; they stay in the fastest cache
_STACK_BYTES = 16384  # for a block's scores, or for its bins; the vector kernel takes twice that
_MOST_VECTOR_CUTS = 1000  # per tree, on average; past this, testing them all is slower


def large_tree_context(model: Ensemble) -> dict[str, Any]:
    trees = with_markers(flatten(model), marker_spans(model))
    return {"traversal": _traversal(trees), "block": 2 * _BLOCK, "leaf_type": _leaf_type(trees)}


def ensemble_context(model: Ensemble) -> dict[str, Any]:
    """One kernel for any number of rows and, if it suits the trees, a faster one for many."""
    trees = with_markers(flatten(model), marker_spans(model))
    values, outputs = leaf_table(trees, len(model.base))
    most_rows = max(1, _STACK_BYTES // (8 * len(model.base)))
    can_bin = len(trees) >= FEWEST_TO_BIN and 0 < count_cuts(trees) <= _MOST_VECTOR_CUTS * len(
        trees
    )
    bins = Bins(trees) if can_bin else None
    vector = _vector(trees, bins, values) if bins and most_rows >= _BLOCK else None
    context: dict[str, Any]
    if bins and suits_quickscorer(trees, _GROUP):
        context = {"kernel": "quickscorer", "quickscorer": _quickscorer(trees), "bins": _bins(bins)}
        block = _BLOCK
    else:
        context = {"kernel": "traversal", "traversal": _traversal(trees)}
        context["bins"] = _bins(bins) if bins and vector else None
        block = 2 * _BLOCK  # each block fetches every tree from memory again
    return context | {
        "vector": vector,
        "block": _BLOCK if vector else min(block, most_rows),
        "leaf_type": _leaf_type(trees),
        "first_leaves": lines(_first_leaves(trees).tolist()),
        "width": values.shape[1],
        "values": lines(values.ravel().tolist()),
        "outputs": lines(outputs.tolist()) if values.shape[1] < len(model.base) else None,
        "base": lines(list(map(double, model.base))),
    }


def _leaf_type(trees: list[FlatTree]) -> str:
    return unsigned_type(max(len(values) for _, values, _ in trees) - 1)


def _first_leaves(trees: list[FlatTree]) -> NDArray[np.intp]:
    return starts([len(values) for _, values, _ in trees])


def _traversal(trees: list[FlatTree]) -> dict[str, Any]:
    kernel = Traversal(trees)
    cuts = map(double, kernel.cut.tolist())
    nodes = zip(cuts, kernel.next.tolist(), kernel.operand.tolist(), strict=True)
    return {
        "nodes": lines([f"{{{cut}, {target}, {operand}}}" for cut, target, operand in nodes]),
        "leaves": lines(kernel.leaf.clip(0).tolist()),
        "roots": lines(kernel.roots.tolist()),
    }


def _bins(bins: Bins) -> dict[str, Any]:
    lows, scales = bins.low[:, 0].tolist(), bins.scale[:, 0].tolist()
    inputs = zip(bins.features, bins.starts, bins.window, lows, scales, strict=True)
    return {
        "cells": bins.cells,
        "count": bins.sizes.sum(),
        "type": unsigned_type(len(bins.top)),
        "input_count": len(bins.features),
        "inputs": lines(list(map(braced, inputs))),
        "first_bins": lines(bins.first_bin.tolist()),
        "tops": lines(list(map(double, bins.top.tolist()))),
    }


def _quickscorer(trees: list[FlatTree]) -> dict[str, Any]:
    kernel = QuickScorer(trees, _GROUP)
    tested, rows, masks = zip(*kernel.tables, strict=True)
    row_of_bin = np.concatenate([*map(np.add, rows, starts([*map(len, masks)]))])
    return {
        "group": _GROUP,
        "part": max(1, min(_BLOCK // 2, _STACK_BYTES // (2 * len(kernel.bins.features)))),
        "bits": np.iinfo(kernel.bits).bits,
        "tested": lines([number for own in tested for number in own]),
        "first_tested": lines(list(accumulate(map(len, tested), initial=0))),
        "masks": lines([braced(map(hex, row)) for own in masks for row in own.tolist()]),
        "row_of_bin": lines(row_of_bin.tolist()),
        "row_type": unsigned_type(row_of_bin.max()),
    }


def _vector(
    trees: list[FlatTree], bins: Bins, values: NDArray[np.float64]
) -> dict[str, Any] | None:
    """None if the bins or the leaves are too many for a vector's elements, or for the stack."""
    kernel = Oblivious(trees) if suits_oblivious(trees) else None
    codes = 2**kernel.depth if kernel else max(len(own) for _, own, _ in trees)
    largest = max(codes - 1, int(bins.sizes.max()))
    bits = 8 if largest < 2**8 else 16
    if largest >= 2**16 or len(bins.features) * _BLOCK * bits // 8 > 2 * _STACK_BYTES:
        return None

    def entry(test: BinRange, *others: int) -> str:
        top = 2 ** (bits - 1) - 1
        shift, limit = (top - test.high) % 2**bits, top - 1 - (test.high - test.low) % 2**bits
        return braced((test.input, shift, limit, *others))

    # The kernel always does the work of a whole block, so it pays only from some rows on.
    context = {"bits": bits, "oblivious": bool(kernel), "fewest_rows": 8 if kernel else 24}
    if kernel:
        leaves = np.array([np.resize(table, codes) for table in kernel.leaf_of_code])
        return context | {
            "depth": kernel.depth,
            "tests": lines([entry(test) for own in kernel.tests for test in own]),
            "leaf_of_code": lines(leaves.ravel().tolist()),
            "values_of_code": lines(
                values[leaves + _first_leaves(trees)[:, None]].ravel().tolist()
            ),
        }
    jumps = [list(jumps_of(tree, bins.cuts)) for tree in trees]
    tests = [entry(test, source, target - source) for own in jumps for test, source, target in own]
    first_tests = lines(list(accumulate(map(len, jumps), initial=0)))
    return context | {"tests": lines(tests), "first_tests": first_tests} if tests else None
