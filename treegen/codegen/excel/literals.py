"""Values, column names and calls as a formula spells them."""

import re
from collections.abc import Iterable
from datetime import datetime, time
from decimal import ROUND_HALF_EVEN, Context, Decimal
from itertools import groupby

from treegen.ir.errors import TreegenError
from treegen.ir.features import DAY, Label

DIGITS = 15  # Excel keeps this many of a typed number
SMALLEST, LARGEST = Decimal("1e-307"), Decimal("9.99999999999999e307")
MOST_ARGUMENTS = 255
# Excel counts a 29 February 1900, so its earlier days are one apart from other spreadsheets'.
FIRST_DAY = datetime(1900, 3, 1)

_LONGEST_TEXT = 255  # of a string in a formula, and of a column's name
_PIECES = re.compile(r".{1,125}", re.DOTALL)  # an emoji, or a doubled quote, counts as two
# A file would take _x0041_ for an escaped "A", so such text is broken after its underscore.
_INSIDE_ESCAPE = re.compile(r"(?<=_)(?=[xX][0-9a-fA-F]{1,4}_)")
_NOT_IN_TEXT = re.compile("[\0\ud800-\udfff\ufffe\uffff]")
_NOT_IN_NAME = re.compile(f"[\0-\x1f]|{_NOT_IN_TEXT.pattern}|{_INSIDE_ESCAPE.pattern}")


def typed(x: float, rounding: str = ROUND_HALF_EVEN) -> Decimal:
    """Rounded to a number that can be typed in a cell."""
    exact = max(-LARGEST, min(Decimal(repr(x)), LARGEST))
    if abs(exact) < SMALLEST:
        return exact.quantize(SMALLEST, rounding)
    return Context(DIGITS, rounding).create_decimal(exact)


def is_typable(x: float) -> bool:
    return typed(x) == Decimal(repr(x))


def number(x: Decimal) -> str:
    x = x.normalize() if x else Decimal(0)
    return f"{x:f}" if -7 < x.adjusted() < DIGITS else f"{x:E}"


def label(value: Label) -> str:
    """A class or a category, which must not be rounded."""
    if isinstance(value, str):
        return text(value)
    if isinstance(value, bool):
        return str(value).upper()
    if not is_typable(value):
        raise TreegenError(f"Excel keeps {DIGITS} digits of a number, so it cannot hold {value}")
    return number(typed(value))


def text(value: str) -> str:
    """A string, or several joined by &: a long one is split, and invisible characters named."""
    if _NOT_IN_TEXT.search(value):
        raise TreegenError(f"an Excel formula cannot hold the text {value!r}")
    parts = []
    for is_visible, characters in groupby(value, str.isprintable):
        if is_visible:
            runs = _INSIDE_ESCAPE.split("".join(characters))
            pieces = (piece for run in runs for piece in _PIECES.findall(run))
            parts += ['"' + piece.replace('"', '""') + '"' for piece in pieces]
        else:
            parts += [f"UNICHAR({ord(character)})" for character in characters]
    return "&".join(parts) or '""'


def text_groups(values: Iterable[str]) -> list[str]:
    """The values as few operands: one array of those that an array can hold, then the rest."""
    literals = {value: text(value) for value in values}
    plain = [x for value, x in literals.items() if x[1:-1] == value.replace('"', '""')]
    in_array = set(plain)
    return [*array(plain), *(x for x in literals.values() if x not in in_array)]


def array(literals: list[str]) -> list[str]:
    """One operand for all the literals, or none if there are none."""
    return ["{" + ",".join(literals) + "}"] if len(literals) > 1 else literals


def moment(value: datetime | time) -> list[str]:
    """Terms that add up to it. As functions, they are right in the 1904 date system too."""
    terms = []
    if isinstance(value, datetime):
        terms.append(f"DATE({value.year},{value.month},{value.day})")
    if not terms or value.hour or value.minute or value.second:
        terms.append(f"TIME({value.hour},{value.minute},{value.second})")
    return terms


def reference(name: str) -> str:
    """This row's cell in a table's column."""
    if not name.strip() or length(name) > _LONGEST_TEXT or _NOT_IN_NAME.search(name):
        raise TreegenError(
            f"a formula cannot refer to a column named {name!r}; give it another with `rename=`"
        )
    return "[@[" + re.sub(r"[][#'@]", r"'\g<0>", name) + "]]"


def call(function: str, *arguments: str) -> str:
    if len(arguments) > MOST_ARGUMENTS:
        raise TreegenError(
            f"the formula needs {len(arguments):,} arguments for one {function}, "
            f"and Excel allows {MOST_ARGUMENTS}"
        )
    return f"{function}({','.join(arguments)})"


def length(value: str) -> int:
    """As Excel counts it: in UTF-16 units."""
    return len(value.encode("utf-16-le", "surrogatepass")) // 2


def serial(value: datetime | time) -> float:
    """The number that a cell holds for a date or a time, in the 1900 date system."""
    origin = datetime(1899, 12, 30)
    moment = value if isinstance(value, datetime) else datetime.combine(origin, value)
    return (moment - origin).total_seconds() / DAY
