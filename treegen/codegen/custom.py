"""A user's own template, run in Jinja's sandbox on plain data. See docs/templates.md."""

import json
import math
import traceback
from collections.abc import Mapping
from datetime import datetime, timedelta
from pathlib import Path
from types import SimpleNamespace as Record
from typing import NoReturn

from jinja2 import FileSystemLoader, FunctionLoader, TemplateNotFound, TemplateSyntaxError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from treegen.codegen.cascade import cascade
from treegen.codegen.header import header_lines
from treegen.codegen.naming import comment_text, identifiers
from treegen.ir.conditions import Condition, Within
from treegen.ir.errors import TreegenError
from treegen.ir.rules import Rule, rules_of
from treegen.ir.scores import prediction, probabilities, scores_of
from treegen.ir.trees import Ensemble, Split, Tree
from treegen.rendering import settings


def emit_custom(model: Ensemble, path: Path, options: Mapping[str, object]) -> str:
    if not path.is_file():
        raise TreegenError(f"there is no template at {path}")
    path, context = path.resolve(), _context(model)
    try:
        return _sandbox(path).get_template(path.name).render(context, options=dict(options))
    except Exception as error:  # a template's expressions can raise anything
        raise TreegenError(f"{_place(error, path)}: {_problem(error)}") from error


def _sandbox(path: Path) -> ImmutableSandboxedEnvironment:
    folder = FileSystemLoader(path.parent, "utf-8-sig")

    def source(name: str) -> tuple[str, str, None] | None:
        # Templates only, or one could copy any file that lies beside it into the output.
        if name != path.name and not name.endswith(".jinja"):
            return None
        return *folder.get_source(sandbox, name)[:2], None

    sandbox = ImmutableSandboxedEnvironment(**{**settings(), "loader": FunctionLoader(source)})
    sandbox.filters.update(comment=comment_text, literal=_literal)
    sandbox.globals.update(fail=_fail)
    return sandbox


def _literal(value: object) -> str:
    plain = value.isoformat() if isinstance(value, datetime) else value
    return json.dumps(plain, ensure_ascii=False)


def _fail(message: str) -> NoReturn:
    raise TreegenError(message)


def _place(error: Exception, path: Path) -> str:
    if isinstance(error, TemplateSyntaxError):
        return f"{error.filename}, line {error.lineno}"
    # Jinja puts each template's file and line into the traceback.
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if frame.filename == str(path) or frame.filename.endswith(".jinja"):
            return f"{frame.filename}, line {frame.lineno}"
    return str(path)


def _problem(error: Exception) -> str:
    if isinstance(error, TemplateNotFound):
        return f"cannot include {error.name!r}; it must be a .jinja file in the template's folder"
    return str(error) or type(error).__name__


def _context(model: Ensemble) -> dict[str, object]:
    used = set(model.used_features)
    variables = identifiers((feature.name for feature in model.features), ascii_only=True)
    features = [
        Record(
            name=feature.name,
            position=position,
            kind=feature.kind,
            categories=feature.categories,
            variable=f"in_{variables[position]}",  # so that it is no language's keyword
            used=position in used,
        )
        for position, feature in enumerate(model.features)
    ]
    rules = [_rule(model, rule, features) for rule in rules_of(model)]
    trees = [
        Record(
            output=tree.output,
            rules=[rules[rule_id - 1] for rule_id in ids.values()],
            steps=_steps(tree, ids, rules, features),
        )
        for tree, ids in zip(model.trees, model.rule_ids, strict=True)
    ]
    shared = ("target", "classes", "source", "base", "divisor", "link", "cutoff", "tie")
    return {
        **{name: getattr(model, name) for name in shared},
        "header": header_lines(model, "no value"),
        "features": features,
        "rules": rules,
        "trees": trees,
    }


def _rule(model: Ensemble, rule: Rule, features: list[Record]) -> Record:
    # One tree of several predicts nothing by itself.
    scores = scores_of(model, [rule.leaf]) if len(model.trees) == 1 else None
    return Record(
        id=rule.id,
        tree=rule.tree,
        conditions=[_condition(condition, features) for condition in rule.tests],
        prediction=prediction(model, scores) if scores else None,
        probabilities=probabilities(model, scores) if scores and model.classes else None,
        **rule.leaf._asdict(),
    )


def _condition(condition: Condition, features: list[Record]) -> Record:
    feature = features[condition.feature]

    def bound(t: float) -> float | datetime | None:
        if math.isinf(t):
            return None
        return datetime(1970, 1, 1) + timedelta(seconds=t) if feature.kind == "date" else t

    if isinstance(condition, Within):
        ranges = [(bound(low), bound(high)) for low, high in condition.spans]
        return Record(feature=feature, missing=condition.missing, ranges=ranges)
    labels = [feature.categories[code] for code in sorted(condition.codes)]
    return Record(
        feature=feature, missing=condition.missing, categories=labels, negated=condition.negated
    )


def _steps(
    tree: Tree, ids: dict[int, int], rules: list[Record], features: list[Record]
) -> list[Record]:
    conditions: list[Record] = []

    def test(split: Split, branch: int) -> str:
        conditions.append(_condition(split.condition(branch), features))
        return str(len(conditions))

    # `cascade` deals in text, so it gets numbers that lead back to the records.
    steps = cascade(tree, {position: str(rule_id) for position, rule_id in ids.items()}, test)
    return [
        Record(
            kind=step.kind,
            depth=step.depth,
            condition=conditions[int(step.test) - 1] if step.test else None,
            rule=rules[int(step.outcome) - 1] if step.outcome else None,
        )
        for step in steps
    ]
