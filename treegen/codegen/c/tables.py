"""The tables of the batch kernels (runtime/), as C arrays."""

from itertools import accumulate
from typing import Any

import numpy as np

from treegen.codegen.c.literals import braced, double, lines, unsigned_type
from treegen.ir.trees import Ensemble
from treegen.runtime.plan import lowered, suits_sieve
from treegen.runtime.runtime import leaf_table
from treegen.runtime.shapes import Tree
from treegen.runtime.sieve import Sieve
from treegen.runtime.walk import Walk

_GROUP = 32  # trees whose masks are combined at once; they fit the vector registers
_BLOCK = 128  # rows scored together; they stay in the fastest cache
_STACK_DOUBLES = 2048  # a block's scores, and a sieve's bins, each take at most 16 KB of stack


def tables_context(model: Ensemble) -> dict[str, Any]:
    trees = lowered(model)
    values, outputs = leaf_table(trees, len(model.base))
    width = values.shape[1]
    context = _sieve(trees) if suits_sieve(trees, _GROUP) else _walk(trees)
    return context | {
        "block": max(1, min(context["block"], _STACK_DOUBLES // len(model.base))),
        "width": width,
        "values": lines(values.ravel().tolist()),
        "outputs": lines(outputs.tolist()) if width < len(model.base) else None,
        "base": ", ".join(map(double, model.base)),
        "cutoff": double(model.cutoff),
    }


def _walk(trees: list[Tree]) -> dict[str, Any]:
    walk = Walk(trees)
    fields = zip(
        map(double, walk.cut.tolist()), walk.next.tolist(), walk.lane.tolist(), strict=True
    )
    return {
        "form": "walk",
        "block": 2 * _BLOCK,  # each block fetches every tree again
        "slots": lines([f"{{{cut}, {follow}, {lane}}}" for cut, follow, lane in fields]),
        "slot_leaves": lines(walk.leaf.clip(0).tolist()),
        "roots": lines(walk.roots.tolist()),
    }


def _sieve(trees: list[Tree]) -> dict[str, Any]:
    sieve = Sieve(trees, _GROUP)
    bins, (tested, rows, masks) = sieve.bins, zip(*sieve.groups, strict=True)
    first_rows = accumulate(map(len, masks), initial=0)
    row_of_bin = np.concatenate([own + first for own, first in zip(rows, first_rows, strict=False)])
    grids = (
        sieve.features,
        bins.window,
        map(double, bins.low[:, 0].tolist()),
        bins.scale[:, 0].tolist(),
    )
    return {
        "form": "sieve",
        "block": min(_BLOCK, 4 * _STACK_DOUBLES // len(sieve.features)),
        "group": _GROUP,
        "bits": np.iinfo(sieve.bits).bits,
        "cells": bins.cells,
        "bins": bins.sizes.sum(),
        "bin_type": unsigned_type(len(bins.top)),
        "input_count": len(sieve.features),
        "inputs": lines(list(map(braced, zip(*grids, strict=True)))),
        "first_bins": lines(bins.first_bin.ravel().tolist()),
        "tops": lines(list(map(double, bins.top.tolist()))),
        "tested": lines([place for own in tested for place in own]),
        "first_tested": lines(list(accumulate(map(len, tested), initial=0))),
        "masks": lines([braced(map(hex, row)) for own in masks for row in own.tolist()]),
        "row_of_bin": lines(row_of_bin.tolist()),
        "row_type": unsigned_type(row_of_bin.max()),
        "first_leaves": lines(sieve.first_leaf.tolist()),
    }
