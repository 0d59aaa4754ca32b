"""The report's form: its fields, and the model as a script."""

import re
from typing import NamedTuple

from treegen.analysis.nodes import cuts_of
from treegen.ir.features import DAY, UNSEEN, Feature, Label
from treegen.ir.trees import Ensemble
from treegen.tables.encoding import decode
from treegen.targets import emit_target

MOST_RULES = 30_000  # past this, a page with every tree is too large to send

# What would end a script element, or change how its end is found.
_MARKUP = re.compile(r"<(?=/script|!--)", re.IGNORECASE)


class Field(NamedTuple):
    feature: Feature
    control: str  # an input's type, or "select"
    other: Label | None  # a category that the model never saw


class Form(NamedTuple):
    fields: list[Field]
    script: str  # the `javascript` target


def form_for(model: Ensemble) -> Form | None:
    """None if the model reads no column, or is too large."""
    if not model.used_features or (len(model.trees) > 1 and model.rule_count > MOST_RULES):
        return None
    # Both marks can stand only in strings and comments, where the escape means the same.
    script = _MARKUP.sub(r"\\x3C", emit_target(model, "javascript"))
    return Form([_field(model, position) for position in model.used_features], script)


def _field(model: Ensemble, position: int) -> Field:
    feature = model.features[position]
    if feature.kind in ("number", "time"):
        return Field(feature, feature.kind, None)
    if feature.kind == "date":
        by_day = all((cut + 1) % DAY == 0 for cut in cuts_of(model, position))
        return Field(feature, "date" if by_day else "datetime-local", None)
    other = decode([UNSEEN], feature)[0] if feature.kind == "category" else None
    return Field(feature, "select", other)
