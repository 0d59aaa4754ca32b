"""The header of a `.rules` file: the target, the columns, the groups and the details."""

import json
import re
from dataclasses import replace
from typing import Any

from lark import Token

from treegen.importers.policy.columns import Column
from treegen.importers.policy.parsing import Syntax, fault, nearest, value_of
from treegen.ir.cells import folded
from treegen.ir.features import Feature, Kind, Label
from treegen.ir.format import feature_from
from treegen.ir.rules_syntax import KINDS, NUMBER, WHOLE_NUMBER, ZERO_OR_ONE

_KIND_OF_TOKEN: dict[str, Kind] = {
    "NUMBER": "number",
    "PLAIN_NUMBER": "number",
    "MOMENT": "date",
    "TIME": "time",
    "TRUTH": "boolean",
    "STRING": "category",
    "TEXT": "category",
}


class Header:
    """A file with no COLUMN lines gets its columns from its conditions, and likewise its target."""

    def __init__(self, file: Syntax) -> None:
        statements: dict[str, list[Any]] = {}
        for statement in file.iter_subtrees_topdown():  # type: ignore[no-untyped-call]
            statements.setdefault(statement.data, []).append(statement.children)
        self.details: dict[str, Any] = {}  # of the whole model
        self._column_details: dict[str, Feature] = {}
        for [text] in statements.get("details", ()):
            self._read_details(text)
        self.groups: dict[str, tuple[str, list[Token]]] = {}
        for name, members in statements.get("group", ()):
            if folded(str(value_of(name))) in self.groups:
                raise fault(name, f"there is already a group {value_of(name)!r}")
            self.groups[folded(str(value_of(name)))] = str(value_of(name)), members.children
        self.columns: dict[str, Column] = {}
        for name, kind, markers in statements.get("column", ()):
            self._declare(name, kind, markers)
        if not self.columns:
            self._infer_columns(statements.get("condition", []))
        self.target, self.classes = _target(
            statements.get("target", []), statements.get("outcome", [])
        )

    def column(self, name: Token) -> Column:
        text = str(value_of(name))
        if text not in self.columns:
            advice = nearest(text, self.columns) or "; add a COLUMN line for it"
            raise fault(name, f"there is no column {text!r}{advice}")
        return self.columns[text]

    def _read_details(self, text: Token) -> None:
        try:
            # A word processor may have curled the quotes. Any others are written as escapes.
            details = json.loads(text.replace("“", '"').replace("”", '"'))
            if "name" in details:
                self._column_details[details["name"]] = feature_from(details)
            else:
                self.details = details
        except (ValueError, TypeError, RecursionError):
            raise fault(text, "this DETAILS line is damaged; restore it or delete it") from None

    def _declare(self, name: Token, kind: Token | Syntax, markers: Syntax | None) -> None:
        text = str(value_of(name))
        if text in self.columns:
            raise fault(name, f"there is already a column {text!r}")
        feature = self._column_details.get(text) or self._undescribed(text)
        if not isinstance(kind, Token):
            labels = _labels(kind)
            is_boolean = isinstance(labels[0], bool)
            feature = _of_kind(feature, "boolean" if is_boolean else "category")
            feature = feature if is_boolean else replace(feature, categories=labels)
        else:
            words = " ".join(kind.lower().split())
            feature = replace(
                _of_kind(feature, KINDS.get(words, "category" if words == "text" else "number")),
                whole=words in (WHOLE_NUMBER, ZERO_OR_ONE),
                zero_one=words == ZERO_OR_ONE,
                open_ended=words == "text",
            )
        tokens: list[Any] = markers.children if markers else []
        missing = (str(value_of(token) if token.type == "STRING" else token) for token in tokens)
        spelling = replace(
            feature.spelling, missing=(*dict.fromkeys([*missing, *feature.spelling.missing]),)
        )
        self.columns[text] = Column(len(self.columns), replace(feature, spelling=spelling))

    def _undescribed(self, name: str) -> Feature:
        """With no training table behind the file, any value may be missing."""
        return Feature(name, had_missing=not self.details)

    def _infer_columns(self, conditions: list[list[Any]]) -> None:
        names: dict[str, Token] = {}
        kinds: dict[str, Kind] = {}
        for name, test, *_ in conditions:
            text = str(value_of(name))
            names.setdefault(text, name)
            for token in test.scan_values(lambda token: token and token.type in _KIND_OF_TOKEN):
                kinds.setdefault(text, _KIND_OF_TOKEN[token.type])
        for text, name in names.items():
            if text not in kinds:
                raise fault(name, f"the rules do not show what {text!r} holds; add COLUMN lines")
            if name.type == "TEXT" and text.lower().startswith("not "):
                raise fault(name, f'NOT stands after IS, as in: {text[4:]} is not "a"')
            feature = replace(self._undescribed(text), open_ended=kinds[text] == "category")
            self.columns[text] = Column(len(self.columns), _of_kind(feature, kinds[text]))


def _of_kind(feature: Feature, kind: Any) -> Feature:
    return replace(feature, kind=kind, categories=(False, True) if kind == "boolean" else ())


def _labels(values: Syntax) -> tuple[Label, ...]:
    tokens: list[Any] = values.children
    return _of_one_type(tokens, may_repeat=False)


def _of_one_type(tokens: list[Token], *, may_repeat: bool) -> tuple[Label, ...]:
    """Among text, a number or a truth value is text too. So is a code such as 007."""
    labels = [str(token) if re.fullmatch(r"0\d+", token) else value_of(token) for token in tokens]
    if len({type(label) if isinstance(label, str | bool) else float for label in labels}) > 1:
        labels = [x if isinstance(x, str) else str(t) for x, t in zip(labels, tokens, strict=True)]
    seen: dict[Label, None] = {}
    for label, token in zip(labels, tokens, strict=True):
        if label in seen and not may_repeat:
            raise fault(token, f"{token} is listed twice")
        seen[label] = None
    return tuple(seen)


def _target(
    declared: list[list[Any]], outcomes: list[list[Any]]
) -> tuple[str | None, tuple[Label, ...]]:
    """Its name, if any is given, and its classes: none for a number."""
    if len(declared) > 1:
        raise fault(declared[1][0], "there is already a TARGET line")
    if declared and not isinstance(declared[0][1], Token):
        return str(value_of(declared[0][0])), _labels(declared[0][1])
    names = [name for name, _ in declared + outcomes if name]
    name = str(value_of(names[0])) if names else None
    if declared and declared[0][1].lower() == NUMBER:
        return name, ()
    tokens = [value for _, value in outcomes]
    spellings: dict[str, Token] = {}
    for token in tokens:
        first = spellings.setdefault(folded(str(value_of(token))), token)
        if str(value_of(first)) != str(value_of(token)):
            raise fault(
                token,
                f"line {first.line} has {first}; spell them alike, or list both on a TARGET line",
            )
    labels = _of_one_type(tokens, may_repeat=True)
    # As in imported SQL, whole numbers such as 0 and 1 are classes.
    are_numbers = not declared and any(isinstance(label, float) for label in labels)
    return name, () if are_numbers else tuple(sorted(labels))
