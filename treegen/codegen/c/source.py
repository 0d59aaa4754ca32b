"""The C file and its header."""

import re
from typing import Any

from treegen.codegen.c.branches import branches_context, suits_branches
from treegen.codegen.c.literals import C, braced, double, lines
from treegen.codegen.c.lookups import lookups_context
from treegen.codegen.c.output import output_context
from treegen.codegen.c.small import small_context, small_interface
from treegen.codegen.c.tables import ensemble_context, large_tree_context
from treegen.codegen.header import header_lines
from treegen.codegen.naming import comment_label, identifiers
from treegen.ir.errors import TreegenError
from treegen.ir.rules import answers_of
from treegen.ir.trees import Ensemble
from treegen.rendering import render


def emit_c(model: Ensemble, *, prefix: str = "model", small: bool = False) -> str:
    context = _interface(model, prefix, small)
    if small:
        return render("c/small.c.jinja", **context, **small_context(model))
    context["lookups"] = lookups_context(model)
    if len(model.trees) == 1:
        context |= _single_context(model, prefix)
        context["header"] += context.pop("header_notes", [])
    else:
        context |= ensemble_context(model)
        context |= {"output": output_context(model, C, "double"), "real": "double"}
        context |= {"storage": "", "read": str}
    return render("c/source.c.jinja", **context)


def emit_header(model: Ensemble, *, prefix: str = "model", small: bool = False) -> str:
    return render("c/header.h.jinja", **_interface(model, prefix, small))


def _single_context(model: Ensemble, prefix: str) -> dict[str, Any]:
    ids, answers = model.trees[0].ids, answers_of(model).values()
    context: dict[str, Any] = {
        "traversal": None,
        "ids": lines(ids) if ids else None,
        "rule_number": "rule_number" if ids else f"{prefix}_rule_id",
    }
    if model.classes:
        context["predictions"] = lines([answer.class_index for answer in answers])
    else:
        context["predictions"] = lines([double(float(answer.prediction)) for answer in answers])
    if model.has_probabilities:
        context["probabilities"] = lines([braced(answer.probabilities) for answer in answers])
    return context | (
        branches_context(model) if suits_branches(model) else large_tree_context(model)
    )


def _interface(model: Ensemble, prefix: str, small: bool) -> dict[str, Any]:
    if not re.fullmatch("[A-Za-z][A-Za-z0-9_]*", prefix):
        raise TreegenError(f"`prefix=` must be ASCII letters, digits and underscores: {prefix!r}")
    names = [feature.name for feature in model.features]
    constants = (f"{prefix}_column_{name}".upper() for name in identifiers(names, ascii_only=True))
    return {
        "model": model,
        "header": header_lines(model, missing="NAN"),
        "small": small,
        **(small_interface(model, prefix) if small else {}),
        "prefix": prefix,
        "PREFIX": prefix.upper(),
        "kinds": {feature.kind for feature in model.features},
        "columns": list(zip(constants, map(comment_label, names), strict=True)),
    }
