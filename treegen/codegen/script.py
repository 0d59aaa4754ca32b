"""What the Python and JavaScript targets share: literals, inputs, and the test for a branch.

Both read a row into the same plain values. A number is a float, NaN if missing. A category or
boolean is its label, a date is ISO text in UTC, and these are null if missing.
"""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from functools import partial
from typing import NamedTuple

from treegen.codegen.cascade import Step, cascade
from treegen.codegen.header import header_lines
from treegen.ir.cells import BOOLEANS, GAP_WORDS, as_text, parse_number
from treegen.ir.conditions import Among, Within
from treegen.ir.features import Feature, Label
from treegen.ir.scores import prediction, probabilities, scores_of
from treegen.ir.trees import CategorySplit, Ensemble, Leaf, NumberSplit, Split

_WIDTH = 88
_LONGEST_INLINE_TEST = 64
# "</script" and "<!--" would end or derail the script of an HTML page that holds the code.
_NEEDS_ESCAPE = re.compile(r'[\\"]|<(?=[/!])|[^ -~]')
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d( [\d:.]+)?")  # a date or time, as `as_text` spells it


class Input(NamedTuple):
    """A column that the model uses."""

    variable: str
    key: str  # its name, as a literal
    reader: str  # number, date, boolean, text, or code (a category whose labels are numbers)
    spellings: list[str]  # for text: entries of a map that finds a label from a number, 7 -> "007"


class Script(ABC):
    """One model in one language."""

    null: str
    equal: str
    unequal: str
    either: str
    both: str
    entry: str  # of a map, with {} for the key and the value
    indent: str
    missing: str  # the spellings of a missing value, for the header

    def __init__(self, model: Ensemble, variables: Sequence[str]) -> None:
        self.model = model
        self.variables = variables  # one per feature
        self.groups: dict[tuple[str, ...], int] = {}  # sets of labels too long to write in a test
        self.tests_nan = self.negates = False  # whether any test so far does

    @abstractmethod
    def constant(self, value: bool | float) -> str:
        """The literal for true, false, an infinity or NaN."""

    @abstractmethod
    def escape(self, character: str) -> str: ...

    @abstractmethod
    def negation(self, test: str, compound: bool) -> str: ...

    @abstractmethod
    def is_nan(self, variable: str) -> str: ...

    @abstractmethod
    def membership(self, variable: str, group: list[str] | int, negated: bool) -> str:
        """`group` is two or more literals, or the number of one of `groups`."""

    def literal(self, value: Label) -> str:
        if isinstance(value, str):
            return f'"{_NEEDS_ESCAPE.sub(self._escaped, value)}"'
        if isinstance(value, bool) or not math.isfinite(value):
            return self.constant(value)
        return repr(value)

    def _escaped(self, match: re.Match[str]) -> str:
        character = match[0]
        if character in '\\"':
            return f"\\{character}"
        return character if character.isprintable() and character != "<" else self.escape(character)

    def context(self) -> dict[str, object]:
        """What every template needs. Write the trees first: that gathers their groups."""
        model, inputs = self.model, self.inputs()
        return {
            "header": header_lines(model, self.missing),
            "model": model,
            "features": [self.literal(feature.name) for feature in model.features],
            "classes": [self.literal(label) for label in model.classes],
            "inputs": inputs,
            "readers": {column.reader for column in inputs},
            "has_date_labels": any(
                _MOMENT.fullmatch(str(label))
                for position in model.used_features
                for label in model.features[position].categories
            ),
            "groups": self.groups,
            "tests_nan": self.tests_nan,
            "negates": self.negates,
            "gap_words": [self.literal(word) for word in sorted(GAP_WORDS)],
            "bracketed": partial(bracketed, step=self.indent),
        }

    def rule_steps(self, tree: int) -> list[Step]:
        """A tree whose outcomes are its rule ids."""
        ids = {position: str(rule_id) for position, rule_id in self.model.rule_ids[tree].items()}
        return cascade(self.model.trees[tree], ids, self.test)

    def inputs(self) -> list[Input]:
        inputs = []
        for position in self.model.used_features:
            feature = self.model.features[position]
            reader: str = feature.kind
            if reader == "category":
                reader = "text" if isinstance(feature.categories[0], str) else "code"
            spellings = _spellings(feature) if reader == "text" else {}
            pairs = [
                self.entry.format(self.literal(x), self.literal(y)) for x, y in spellings.items()
            ]
            inputs.append(
                Input(self.variables[position], self.literal(feature.name), reader, pairs)
            )
        return inputs

    def answers(self) -> dict[int, tuple[str, list[str]]]:
        """For a single tree: leaf position -> its prediction and probabilities, as literals."""
        model, tree = self.model, self.model.trees[0]
        known: dict[tuple[float, ...], tuple[str, list[str]]] = {}
        answers = {}
        for position in tree.leaves:
            leaf = tree.nodes[position]
            assert isinstance(leaf, Leaf)
            if leaf.value not in known:
                scores = scores_of(model, [leaf])
                shares = probabilities(model, scores) if model.classes else []
                label = self.literal(prediction(model, scores))
                known[leaf.value] = label, [self.literal(share) for share in shares]
            answers[position] = known[leaf.value]
        return answers

    def test(self, split: Split, branch: int) -> str:
        """An expression that is true for the values that take this branch."""
        x = self.variables[split.feature]
        if isinstance(split, CategorySplit):
            return self._category_test(x, split, branch)
        missing = split.missing == branch
        if self.model.features[split.feature].kind == "date":
            return self._date_test(x, split, branch)
        # NaN fails every comparison, so the branch that takes it is "not the other branch".
        side, cuts = 1 - branch if missing else branch, split.thresholds
        if cuts:
            band = len(cuts) > 1
            test = self._spans(x, split, side) if band else f"{x} {self.bound(cuts[0], side == 1)}"
            self.negates |= missing
            return self.negation(test, band) if missing else test
        if side == 1:
            return self.constant(missing)
        self.tests_nan = True
        return self.is_nan(x) if missing else self.negation(self.is_nan(x), False)

    def bound(self, threshold: float, above: bool) -> str:
        return f"> {threshold!r}" if above else f"<= {threshold!r}"

    def _spans(self, x: str, split: NumberSplit, branch: int) -> str:
        condition = split.condition(branch)
        assert isinstance(condition, Within)
        bound = _date_bound if self.model.features[split.feature].kind == "date" else self.bound
        spans = [
            [
                f"{x} {bound(t, above)}"
                for t, above in ((low, True), (high, False))
                if math.isfinite(t)
            ]
            for low, high in condition.spans
        ]
        form = "({})" if len(spans) > 1 else "{}"
        return self.either.join(
            form.format(self.both.join(span)) if len(span) > 1 else span[0] for span in spans
        )

    def _date_test(self, x: str, split: NumberSplit, branch: int) -> str:
        missing = split.missing == branch
        check = f"{x} {self.equal if missing else self.unequal} {self.null}"
        if not split.thresholds:
            return check if missing == (branch == 1) else self.constant(missing)
        spans = self._spans(x, split, branch)
        if missing:
            return f"{check}{self.either}{spans}"
        return f"{check}{self.both}" + (f"({spans})" if self.either in spans else spans)

    def _category_test(self, x: str, split: CategorySplit, branch: int) -> str:
        condition = split.condition(branch)
        assert isinstance(condition, Among)
        _, codes, negated, missing = condition
        labels = self.model.features[split.feature].categories
        if labels[0] is False and len(codes) + (missing != negated) > 1:
            codes, negated = frozenset({0, 1}) - codes, not negated  # no boolean is unseen
        group = [self.literal(labels[code]) for code in sorted(codes)]
        if missing != negated:
            group.append(self.null)
        if not group:
            return self.constant(negated)
        if len(group) == 1:
            return self.equality(x, group[0], negated)
        if len(test := self.membership(x, group, negated)) <= _LONGEST_INLINE_TEST:
            return test
        number = self.groups.setdefault(tuple(group), len(self.groups) + 1)
        return self.membership(x, number, negated)

    def equality(self, variable: str, literal: str, negated: bool) -> str:
        return f"{variable} {self.unequal if negated else self.equal} {literal}"


def bracketed(opening: str, items: Iterable[str], closing: str, indent: str, step: str) -> str:
    """A list of items after `indent`: on one line if it fits, else filling indented lines."""
    items = list(items)
    line = f"{indent}{opening}{', '.join(items)}{closing}"
    if len(line) <= _WIDTH or not items:
        return line
    lines = [f"{indent}{opening}", f"{indent}{step}{items[0]},"]
    for item in items[1:]:
        if len(lines[-1]) + len(item) + 2 <= _WIDTH:
            lines[-1] += f" {item},"
        else:
            lines.append(f"{indent}{step}{item},")
    return "\n".join([*lines, f"{indent}{closing.removeprefix(',')}"])


def _date_bound(threshold: float, above: bool) -> str:
    # ISO text sorts as time does, and a bare day sorts just before its own midnight.
    first_above = datetime(1970, 1, 1) + timedelta(seconds=threshold + 1)
    return f'{">=" if above else "<"} "{first_above.isoformat().removesuffix("T00:00:00")}"'


def _spellings(feature: Feature) -> dict[float, str]:
    """The text categories that a CSV reader may have turned into numbers or booleans."""
    claims: dict[float, list[str]] = {}
    for label in map(str, feature.categories):
        value = BOOLEANS.get(label.strip().lower(), parse_number(label))
        if value is not None:
            claims.setdefault(value + 0, []).append(label)
    return {
        value: labels[0] if len(labels) == 1 else as_text(value)
        for value, labels in claims.items()
        if len(labels) == 1 or as_text(value) in labels
    }


class PythonScript(Script):
    null, equal, unequal, either, both = "None", "is", "is not", " or ", " and "
    entry, indent, missing = "{}: {}", "    ", "None, NaN, pandas.NA or NaT"

    def constant(self, value: bool | float) -> str:
        return str(value) if isinstance(value, bool) else f'float("{value}")'

    def escape(self, character: str) -> str:
        return "\\x3c" if character == "<" else character.encode("unicode_escape").decode()

    def negation(self, test: str, compound: bool) -> str:
        return f"not ({test})" if compound else f"not {test}"

    def is_nan(self, variable: str) -> str:
        return f"isnan({variable})"

    def equality(self, variable: str, literal: str, negated: bool) -> str:
        if literal in ("None", "True", "False"):
            return super().equality(variable, literal, negated)
        return f"{variable} {'!=' if negated else '=='} {literal}"

    def membership(self, variable: str, group: list[str] | int, negated: bool) -> str:
        labels = f"_GROUP_{group}" if isinstance(group, int) else f"{{{', '.join(group)}}}"
        return f"{variable} {'not in' if negated else 'in'} {labels}"
