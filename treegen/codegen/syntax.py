"""What differs between the if/else languages, as a table. The defaults are the C family's."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from treegen.ir.features import Label

# "</script" and "<!--" would end or derail the script of an HTML page that holds the code.
_NEEDS_ESCAPE = re.compile(r'[\\"]|<(?=[/!])|[^ -~]')


def unicode_escape(character: str) -> str:
    """As Python, Go and C# write it."""
    code = ord(character)
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"


def braced_escape(character: str) -> str:
    """As JavaScript and Rust write it."""
    return f"\\u{{{ord(character):x}}}"


@dataclass(frozen=True, kw_only=True)
class Syntax:
    """Most entries are format strings, whose `{}` stand for operands in their usual order."""

    # Literals and names
    true: str = "true"
    false: str = "false"
    # A missing category. With None, categories are their codes in a double, and NaN if missing.
    null: str | None = "null"
    nonfinite: tuple[str, str, str]  # infinity, minus infinity and NaN
    double: Callable[[float], str] = repr  # a finite number
    mixes_numbers: bool = True  # whether a double can be compared with a literal such as 16
    escape: Callable[[str], str] = unicode_escape  # for a character that cannot stand in a string
    name: Callable[[str], str] = str  # of a local variable, from its snake_case form

    # Tests
    both: str = " && "
    either: str = " || "
    negation: str = "!{}"
    negated_comparison: str = "!({})"
    is_nan: str
    equal: str = "{} == {}"
    unequal: str = "{} != {}"
    is_null: tuple[str, str] | None = None  # `equal` and `unequal` for null, if they differ
    is_boolean: tuple[str, str] | None = None  # likewise for true and false
    category: str = "{}"  # a category's literal, as a value that could have been null
    in_list: tuple[str, str] | None = None  # a variable is, and is not, among some literals
    in_group: tuple[str, str] | None = None  # the same for the constant set with a given number
    moments_as_text: bool = False  # dates and times are ISO text or null, and not seconds or NaN

    # Statements
    indent: str = "    "
    comment: str = " // {}"
    opening: str = "if ({}) {{"  # it may have a second line, for the brace
    closing: str = "}"
    result: str = "return {};"
    last_result: str | None = None  # at the very end of a function, if it differs
    joins_arms: bool = False  # whether `if (test) return 1;` goes on one line
    assignment: str = "double {} = {};"

    # Arithmetic: the operations of ir/formulas.py that are not `+ - * /` or negation. "max" takes
    # two operands. "max_of" and "sum_of", where a language has them, take a list of many.
    operations: Mapping[str, str] = field(default_factory=dict)
    curve: str = "interpolate({}, CURVE_{})"  # a variable, and the number of the curve
    tight_products: bool = False  # whether it is `a*b + c`, as gofmt writes it

    # Lists
    width: int = 100  # of a line
    comma_ends_call: bool = True  # whether a comma may follow the last argument

    def literal(self, value: Label) -> str:
        if isinstance(value, str):
            return f'"{_NEEDS_ESCAPE.sub(self._escaped, value)}"'
        if isinstance(value, bool):
            return self.true if value else self.false
        if isinstance(value, int):
            return str(value)
        if math.isfinite(value):
            return self.double(value)
        return self.nonfinite[2 if math.isnan(value) else value < 0]

    def _escaped(self, match: re.Match[str]) -> str:
        character = match[0]
        if character in '\\"':
            return f"\\{character}"
        return character if character.isprintable() and character != "<" else self.escape(character)

    def bracketed(self, opening: str, items: Iterable[str], closing: str, depth: int = 0) -> str:
        """A list of items: on one line if it fits, else filling lines with a comma after each."""
        items, margin = list(items), self.indent * depth
        line = f"{margin}{opening}{', '.join(items)}{closing}"
        if len(line) <= self.width or not items:
            return line
        lines = self.filled([f"{item}," for item in items], depth + 1)
        if closing.startswith(")") and not self.comma_ends_call:
            return "\n".join([margin + opening, *lines]).removesuffix(",") + closing
        ending = closing.removeprefix(",").lstrip()
        return "\n".join([margin + opening.rstrip(), *lines, margin + ending])

    def filled(self, words: Iterable[str], depth: int) -> list[str]:
        """The words on as few indented lines as will hold them."""
        lines: list[list[str]] = []
        margin, room = self.indent * depth, 0
        for word in words:
            room -= len(word) + 1
            if room < 0:
                lines.append([])
                room = self.width - len(margin) - len(word)
            lines[-1].append(word)
        return [margin + " ".join(line) for line in lines]
