"""What the typed languages share: a row with a field for each input, and a function per tree.

A single tree returns a rule's whole answer from each leaf. The trees of an ensemble return rule
ids, by which a table gives what to add to the scores.
"""

import html
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from treegen.codegen.columns import Column
from treegen.codegen.lowering import Arm, Lowering, Result
from treegen.codegen.naming import comment_label, identifiers
from treegen.codegen.program import Program
from treegen.codegen.syntax import Syntax
from treegen.ir.errors import TreegenError
from treegen.ir.features import Label
from treegen.ir.rules import Answer
from treegen.ir.trees import Ensemble


@dataclass(frozen=True, kw_only=True)
class Language:
    syntax: Syntax
    missing: str  # how a row says that a value is missing, for the header
    field_name: Callable[[str], str]  # from its snake_case form
    reserved: str = ""  # what cannot name a field, in snake_case
    inputs: str = "x"  # what holds the values that have been read, inside a tree
    # For each `Column.reader`: the field's type in a row, and its type once it has been read.
    types: Mapping[str, tuple[str, str]]
    # How to read a field. Each entry but "boolean" calls a function of the template, and takes
    # the field. "text" also takes its padding and missing texts, and "unless" takes the markers.
    readers: Mapping[str, str]
    labels: Mapping[type, str]  # the type of a prediction, for str, bool, int and float
    whole_label: str = "{}"
    answer: str  # what a leaf returns, from its id, prediction and perhaps probabilities
    probabilities: str  # in that answer, from the numbers and how many they are


class Field(NamedTuple):
    name: str
    column: Column
    type: str
    read_type: str
    reading: str  # the expression that reads it from `row`

    @property
    def note(self) -> str:
        """The column's own name, safe in a comment."""
        return comment_label(self.column.name)

    @property
    def markup(self) -> str:
        """The same for a comment that is read as HTML or XML."""
        return html.escape(self.note, quote=False)


def field_names(model: Ensemble, language: Language) -> dict[int, str]:
    """For each feature that the model uses, the name of its field."""
    names = (feature.name for feature in model.features)
    snake = identifiers(names, set(language.reserved.split()), ascii_only=True)
    return {position: language.field_name(snake[position]) for position in model.used_features}


def label_type(model: Ensemble) -> type:
    types = set(map(type, model.classes))
    return types.pop() if len(types) == 1 else float


def check_name(option: str, name: str, pattern: str, example: str) -> None:
    if not isinstance(name, str) or not re.fullmatch(pattern, name, re.ASCII):
        raise TreegenError(f"`{option}=` must be a name such as {example}, not {name!r}")


class TypedProgram(Program):
    def __init__(self, model: Ensemble, language: Language) -> None:
        self.language, names = language, field_names(model, language)
        variables = {position: f"{language.inputs}.{name}" for position, name in names.items()}
        super().__init__(Lowering(model, language.syntax, variables), language.missing)
        self.functions: set[str] = set()  # the keys of `Language.readers` that are used
        self.fields = {c.position: self._field(names[c.position], c) for c in self.columns}
        self._label_type = label_type(model)
        self.trees: list[list[Arm]] = (
            [self.single_arms(self._answer)] if self.is_single else self.ensemble_arms()
        )
        self._stage = {} if self.is_single else {**self.output_stage(), "leaves": self.leaves()}

    def render(self, template: str, **more: Any) -> str:
        return super().render(
            template,
            fields=list(self.fields.values()),
            label_type=self.language.labels[self._label_type],
            labels=list(map(self._label, self.model.classes)),
            **self._stage,
            **more,
        )

    def _field(self, name: str, column: Column) -> Field:
        def call(reader: str, *arguments: str) -> str:
            self.functions.add(reader)
            return self.language.readers[reader].format(*arguments)

        value = f"row.{name}"
        if column.reader == "text":
            padding, *texts = self.literals([column.padding, *column.texts])
            value = call("text", value, padding, ", ".join(texts))
        else:
            value = call("number" if column.reader == "code" else column.reader, value)
            if column.numbers and column.reader != "boolean":
                value = call("unless", value, ", ".join(self.literals(column.numbers)))
            if column.reader == "code":
                value = call("code", value)
        return Field(name, column, *self.language.types[column.reader], value)

    def _label(self, label: Label) -> str:
        literal = self.syntax.literal(self._label_type(label))
        return self.language.whole_label.format(literal) if self._label_type is int else literal

    def _answer(self, rule_id: int, answer: Answer) -> Result:
        parts = [str(rule_id), self._label(answer.prediction)]
        if self.model.has_probabilities:
            numbers = self.literals(answer.probabilities)
            parts.append(self.language.probabilities.format(", ".join(numbers), len(numbers)))
        return Result(self.language.answer.format(", ".join(parts)))
