"""The C file and its header."""

import re
from itertools import accumulate
from typing import Any

from treegen.codegen.c.branches import branches_context
from treegen.codegen.c.literals import lines, string
from treegen.codegen.c.tables import tables_context
from treegen.codegen.header import header_lines
from treegen.ir.errors import TreegenError
from treegen.ir.trees import Ensemble
from treegen.rendering import render

_MOST_BRANCH_TESTS = 256  # past this nobody reads the if/else, and a table is faster


def emit_c(model: Ensemble, *, prefix: str = "model") -> str:
    context = _interface(model, prefix)
    if len(model.trees) == 1 and _comparisons(model) <= _MOST_BRANCH_TESTS:
        context |= {"form": "branches", **branches_context(model)}
    else:
        context |= tables_context(model)
    categories = [feature.categories for feature in model.features]
    texts = [string(label) for labels in categories for label in labels]
    return render(
        "c/source.c.jinja",
        **context,
        feature_names=lines([string(feature.name) for feature in model.features] or ["NULL"]),
        class_texts=lines(list(map(string, model.classes))) if model.classes else None,
        category_texts=lines(texts) if texts else None,
        first_categories=lines(list(accumulate(map(len, categories), initial=0))),
    )


def emit_header(model: Ensemble, *, prefix: str = "model") -> str:
    return render("c/header.h.jinja", **_interface(model, prefix))


def _comparisons(model: Ensemble) -> int:
    nodes = model.trees[0].nodes
    return len(nodes) // 2 + sum(len(g) for node in nodes for g in getattr(node, "groups", ()))


def _interface(model: Ensemble, prefix: str) -> dict[str, Any]:
    if not re.fullmatch("[A-Za-z][A-Za-z0-9_]*", prefix):
        raise TreegenError(f"--prefix must be ASCII letters, digits and underscores: {prefix!r}")
    return {
        "model": model,
        "header": header_lines(model, missing="NAN"),
        "prefix": prefix,
        "PREFIX": prefix.upper(),
        "kinds": {feature.kind for feature in model.features},
    }
