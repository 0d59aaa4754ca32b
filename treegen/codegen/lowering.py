"""Conditions to tests, and trees to statements, for every if/else language.

The code reads each input once into a variable. A number is a double, NaN if missing. A category
or boolean is its label or null. A date or time is its seconds, like a number. `Syntax` has the
exceptions to these.
"""

from collections.abc import Callable, Mapping, Sequence
from math import inf
from typing import Any, NamedTuple, TypeAlias

from treegen.codegen.cascade import steps_of
from treegen.codegen.naming import comment_label
from treegen.codegen.syntax import Syntax
from treegen.codegen.thresholds import Bound, bound, moment_text
from treegen.ir.conditions import Among, Condition, Within
from treegen.ir.features import Feature, Label
from treegen.ir.trees import Ensemble, Tree

_LONGEST_INLINE_TEST = 64

# A test in disjunctive normal form: it holds if, in any one inner list, every expression does.
Alternatives: TypeAlias = list[list[str]]
# A `cascade.Step` as code: its kind, depth, test, a comment on the test, and its outcome. It is a
# plain tuple because a forest has millions.
Arm: TypeAlias = tuple[str, int, str, str, Any]


class Group(NamedTuple):
    """Categories that are too many to write in a test, and so become a constant set."""

    feature: int
    literals: tuple[str, ...]


class Lowering:
    """One model in one language. It gathers what the tests need as it writes them."""

    def __init__(
        self,
        model: Ensemble,
        syntax: Syntax,
        variables: Sequence[str] | Mapping[int, str],
        spell: Callable[[Feature, float, bool], Bound] = bound,
    ) -> None:
        """`variables` has the expression for each feature; `spell` chooses how a bound reads."""
        self.model, self.syntax, self.variables, self._spell = model, syntax, variables, spell
        self.groups: dict[Group, int] = {}  # each with its number, from 1
        self.tested: set[int] = set()  # the features whose variables appear in some test
        self.tests_nan = False  # whether some test uses `Syntax.is_nan`
        self.negates = False  # whether some test lets NaN pass by negating a comparison
        self._notes: list[str] = []
        self._written: dict[tuple[Condition, ...], tuple[str, str]] = {(): ("", "")}

    def arms(self, tree: Tree, outcomes: Mapping[int, Any]) -> list[Arm]:
        arms: list[Arm] = []
        written = self._written  # boosted trees make the same tests again and again
        for kind, depth, tests, outcome, _, _ in steps_of(tree, outcomes):
            if not (code := written.get(tests)):
                code = written[tests] = self._comparison_alone(tests) or self.test(tests)
            arms.append((kind, depth, code[0], code[1], outcome))
        return arms

    def header_notes(self) -> list[str]:
        """What a reader must know to follow the tests that have been written."""
        example = self.syntax.negated_comparison.format("x > 5")
        note = f"NaN fails every comparison, so `{example}` means: at most 5, or missing."
        return [note] if self.negates else []

    def _comparison_alone(self, conditions: Sequence[Condition]) -> tuple[str, str] | None:
        """A short cut, for speed: nearly every test of a large model is a number and one bound."""
        condition = conditions[0]
        if len(conditions) > 1 or type(condition) is not Within or len(condition.spans) != 1:
            return None
        position, [(low, high)], missing = condition
        if (low == -inf) == (high == inf) or self.model.features[position].kind != "number":
            return None
        self.tested.add(position)
        above = high == inf
        text = self._comparison(position, low if above else high, above != missing, missing)
        if missing:
            self.negates = True
            text = self.syntax.negated_comparison.format(text)
        return text, self._notes.pop() if self._notes else ""

    def test(self, conditions: Sequence[Condition]) -> tuple[str, str]:
        """An expression that is true where all the conditions hold, and a comment on it."""
        terms = []
        for condition in conditions:
            options = (
                self._within(condition) if isinstance(condition, Within) else self._among(condition)
            )
            if options and options[0]:
                self.tested.add(condition.feature)
            text = self._any(options)
            terms.append(f"({text})" if len(options) > 1 and len(conditions) > 1 else text)
        notes, self._notes = self._notes, []
        return self.syntax.both.join(terms), ", ".join(notes)

    def _any(self, options: Alternatives) -> str:
        syntax = self.syntax
        if len(options) == 1:
            return syntax.both.join(options[0]) or syntax.true
        texts = (f"({syntax.both.join(each)})" if each[1:] else each[0] for each in options)
        return syntax.either.join(texts) or syntax.false

    def _within(self, condition: Within) -> Alternatives:
        syntax, x = self.syntax, self.variables[condition.feature]
        as_text = syntax.moments_as_text and self.model.features[condition.feature].in_seconds
        if not condition.spans:
            return [[self._missing(x, as_text)]] if condition.missing else []
        if condition.spans[0] == (-inf, inf):
            return [[] if condition.missing else [self._present(x, as_text)]]
        if as_text:
            if condition.missing:
                return [[self._missing(x, True)], *self._spans(condition)]
            return [[self._present(x, True), *span] for span in self._spans(condition)]
        if not condition.missing:
            return self._spans(condition)
        # NaN fails every comparison, so a test that lets it pass is "not the opposite".
        self.negates = True
        options = self._spans(condition.opposite(), negated=True)
        if len(options) == len(options[0]) == 1:
            return [[syntax.negated_comparison.format(options[0][0])]]
        return [[syntax.negation.format(f"({self._any(options)})")]]

    def _spans(self, condition: Within, negated: bool = False) -> Alternatives:
        options = []
        for low, high in condition.spans:
            span = []
            if low != -inf:
                span.append(self._comparison(condition.feature, low, True, negated))
            if high != inf:
                span.append(self._comparison(condition.feature, high, False, negated))
            options.append(span)
        return options

    def _comparison(self, position: int, threshold: float, above: bool, negated: bool) -> str:
        syntax, feature, x = self.syntax, self.model.features[position], self.variables[position]
        operator, value, note = self._spell(feature, threshold, above)
        if note and feature.in_seconds and syntax.moments_as_text:
            return f'{x} {operator} "{moment_text(feature, value)}"'
        if note:
            # Under a negation, the reader wants the side that passes.
            note = self._spell(feature, threshold, not above).note if negated else note
            self._notes.append(f"{x} {note}")
        text = syntax.double(value)
        if syntax.mixes_numbers and feature.whole and abs(value) < 2**31:
            text = text.removesuffix(".0")
        return f"{x} {operator} {text}"

    def _missing(self, x: str, nullable: bool) -> str:
        if nullable:
            return self._equality(x, str(self.syntax.null), False)
        self.tests_nan = True
        return self.syntax.is_nan.format(x)

    def _present(self, x: str, nullable: bool) -> str:
        if nullable:
            return self._equality(x, str(self.syntax.null), True)
        return self.syntax.negation.format(self._missing(x, False))

    def _among(self, condition: Among) -> Alternatives:
        syntax, (position, codes, negated, missing) = self.syntax, condition
        x, feature = self.variables[position], self.model.features[position]
        if syntax.null is None:
            return self._among_codes(x, feature, condition)
        if feature.kind == "boolean" and len(codes) + (missing != negated) > 1:
            codes, negated = frozenset({0, 1}) - codes, not negated  # no boolean is unseen
        literals = [self._category(feature.categories[code]) for code in sorted(codes)]
        if missing != negated:
            literals.append(syntax.null)
        tests = [self._equality(x, literal, negated) for literal in literals]
        if len(tests) > 1 and syntax.in_list:
            tests = [syntax.in_list[negated].format(x, ", ".join(literals))]
        is_long = len(syntax.either.join(tests)) > _LONGEST_INLINE_TEST
        if is_long and len(literals) > 2 and syntax.in_group:
            number = self.groups.setdefault(Group(position, (*literals,)), len(self.groups) + 1)
            tests = [syntax.in_group[negated].format(x, number)]
        return [tests] if negated else [[test] for test in tests]

    def _among_codes(self, x: str, feature: Feature, condition: Among) -> Alternatives:
        tests = [
            self._equality(
                x, f"{code} /* {comment_label(feature.categories[code])} */", condition.negated
            )
            for code in sorted(condition.codes)
        ]
        if condition.negated:  # NaN is unequal to every code
            return [tests if condition.missing else [*tests, self._present(x, False)]]
        if condition.missing:
            tests.append(self._missing(x, False))
        return [[test] for test in tests]

    def _category(self, label: Label) -> str:
        syntax = self.syntax
        if not (syntax.mixes_numbers or isinstance(label, str | bool)):
            label = label + 0.0  # which also turns -0.0 into 0.0
        return syntax.category.format(syntax.literal(label))

    def _equality(self, x: str, literal: str, negated: bool) -> str:
        syntax = self.syntax
        if syntax.is_null and literal == syntax.null:
            return syntax.is_null[negated].format(x)
        if syntax.is_boolean and literal in (syntax.true, syntax.false):
            return syntax.is_boolean[negated].format(x, literal)
        return (syntax.unequal if negated else syntax.equal).format(x, literal)


class Result(NamedTuple):
    """The outcome of an arm in a function that returns from every leaf."""

    value: str
    note: str = ""


def function_body(arms: Sequence[Arm], syntax: Syntax, depth: int = 1) -> str:
    """Statements that return each arm's `Result`. As every arm returns, none needs an `else`."""
    opening, *more_opening = syntax.opening.split("\n")
    joined = opening.removesuffix("{{") + syntax.result
    shift, lines = depth - arms[0][1], []
    for kind, level, test, note, result in arms:
        level += shift
        margin = syntax.indent * level
        if test and result and syntax.joins_arms:
            note = f"{note}: {result.note}" if note and result.note else note or result.note
            lines.append(margin + joined.format(test, result.value) + _comment(note, syntax))
        elif test:
            lines.append(margin + opening.format(test) + _comment(note, syntax))
            lines += [margin + line.format() for line in more_opening]
            if result:
                statement = syntax.result.format(result.value) + _comment(result.note, syntax)
                lines.append(margin + syntax.indent + statement)
                if syntax.closing:
                    lines.append(margin + syntax.closing)
        elif result:
            form = syntax.last_result if level == depth and syntax.last_result else syntax.result
            lines.append(margin + form.format(result.value) + _comment(result.note, syntax))
        elif kind == "end" and level > depth and syntax.closing:
            lines.append(margin.removeprefix(syntax.indent) + syntax.closing)
    return "\n".join(lines)


def _comment(note: str, syntax: Syntax) -> str:
    return syntax.comment.format(note) if note else ""
