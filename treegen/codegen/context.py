"""The model as plain records: what every template is given, built in or a user's own.

docs/templates.md describes them. Where a name would mislead a template that expects a plain
tree, it is undefined, so that the template fails with the reason and never answers wrongly.
"""

from collections.abc import Callable, Sequence
from functools import cache
from types import SimpleNamespace as Record
from typing import Any

from jinja2 import StrictUndefined

from treegen.codegen.cascade import Step, steps_of
from treegen.codegen.header import header_lines
from treegen.codegen.naming import identifiers
from treegen.ir.conditions import Condition
from treegen.ir.formulas import formulas_of
from treegen.ir.inputs import missing_numbers, missing_texts, padding
from treegen.ir.output import PlainOutput, as_plain
from treegen.ir.rules import Rule, column_test, rules_of
from treegen.ir.trees import Ensemble

# The values that the manual gives for `link`. A template may take any other for its `else`.
_PLAIN_LINKS = ("identity", "sigmoid", "softmax", "exp", "softplus", "signed_square", "step")


class _Lazy(Sequence[Record]):
    """A list that is made on first use, since a forest has millions of rules."""

    def __init__(self, make: Callable[[], list[Record]]) -> None:
        self._items = cache(make)

    def __getitem__(self, index: Any) -> Any:
        return self._items()[index]

    def __len__(self) -> int:
        return len(self._items())


def model_context(model: Ensemble, missing: str) -> dict[str, Any]:
    """`missing` says, for the header, how the target's language spells a missing value."""
    records = _Records(model)
    rules = _Lazy(records.rules)
    return {
        **{name: getattr(model, name) for name in ("target", "classes", "source", "base")},
        **_plain_output(model),
        "formulas": formulas_of(model.output, len(model.base)),
        "threshold": model.output.threshold,
        "is_list": model.is_list,
        "has_probabilities": model.has_probabilities,
        "header": header_lines(model, missing),
        "features": _Lazy(records.features),
        "rules": rules,
        "trees": _Lazy(lambda: records.trees(rules)),
    }


def with_lists(context: dict[str, Any]) -> dict[str, Any]:
    """The same with real lists, on which a user's template can use `+` and every filter."""
    return {name: list(x) if isinstance(x, _Lazy) else x for name, x in context.items()}


def _undefined(name: str, reason: str) -> StrictUndefined:
    return StrictUndefined(hint=f"{name!r} is undefined: {reason}")


def _plain_output(model: Ensemble) -> dict[str, object]:
    plain = as_plain(model.output, len(model.base), len(model.classes))
    if any(leaf.label is not None for leaf in model.trees[0].leaf_nodes):
        reason = "this model's rules have labels of their own; use rule.prediction"
    elif plain is None or plain.link not in _PLAIN_LINKS:
        reason = "this model's output takes more than one plain link; use formulas and threshold"
    else:
        return plain._asdict()
    return {name: _undefined(name, reason) for name in PlainOutput._fields}


class _Records:
    def __init__(self, model: Ensemble) -> None:
        self.model = model
        self.features = cache(self._features)
        self._test = cache(self._new_test)

    def _features(self) -> list[Record]:
        features, used = self.model.features, set(self.model.used_features)
        variables = identifiers((feature.name for feature in features), ascii_only=True)
        return [
            Record(
                name=feature.name,
                position=position,
                kind=feature.kind,
                categories=feature.categories,
                variable=f"in_{variables[position]}",  # so that it is no language's keyword
                used=position in used,
                padding=padding(feature),
                missing_texts=missing_texts(feature),
                missing_numbers=missing_numbers(feature),
            )
            for position, feature in enumerate(features)
        ]

    def _new_test(self, condition: Condition) -> Record:
        _, missing, ranges, categories, negated = column_test(self.model, condition)
        shared = {"feature": self.features()[condition.feature], "missing": missing}
        if categories is None:
            return Record(**shared, ranges=list(ranges or ()))
        return Record(**shared, categories=list(categories), negated=negated)

    def rules(self) -> list[Record]:
        ids = self.model.trees[0].ids
        in_sequence = ids == tuple(range(1, len(ids) + 1))
        return [self._rule(rule, in_sequence) for rule in rules_of(self.model)]

    def _rule(self, rule: Rule, in_sequence: bool) -> Record:
        model, answer, tests = self.model, rule.answer, list(map(self._test, rule.tests))
        record = Record(
            **rule.leaf._asdict(),
            id=rule.id,
            rule_id=rule.id,
            tree=rule.tree,
            tests=tests,
            conditions=tests,
            prediction=answer.prediction if answer else None,
            probabilities=list(answer.probabilities) if answer and model.classes else None,
        )
        if model.is_list:
            reason = "in an ordered list several rules may hold, and the first wins; use rule.tests"
            record.conditions = _undefined("conditions", reason)
        if not in_sequence:
            record.id = _undefined("id", "this model's ids do not count from 1; use rule.rule_id")
        if rule.leaf.label is not None:
            record.value = _undefined("value", "the rule has its own label; use rule.prediction")
        if model.classes and not model.has_probabilities:
            record.probabilities = _undefined("probabilities", "an edit has withheld them")
        return record

    def trees(self, rules: Sequence[Record]) -> list[Record]:
        remaining, trees = iter(rules), []
        for tree in self.model.trees:
            own = dict(zip(tree.leaves, remaining, strict=False))
            steps = list(map(self._step, steps_of(tree, own)))
            trees.append(Record(output=tree.output, rules=list(own.values()), steps=steps))
        return trees

    def _step(self, step: Step) -> Record:
        tests = list(map(self._test, step.tests))
        record = Record(kind=step.kind, depth=step.depth, tests=tests, rule=step.outcome)
        record.condition = tests[0] if tests else None
        if len(tests) > 1:
            record.condition = _undefined("condition", "this step has several; use step.tests")
        return record
