"""Names and values, spelled so that an engine reads back exactly what was meant."""

import csv
import math
import re
from collections.abc import Iterable
from datetime import datetime, timedelta
from decimal import Context, Decimal

from treegen.codegen.sql.dialect import Dialect
from treegen.ir.errors import TreegenError
from treegen.ir.features import Label

_CONTROL = re.compile(r"([\x01-\x1f])")
# A quote, a backslash, a control character, or the start of Spark's ${variable}.
_ESCAPED = re.compile(r"['\\\x01-\x1f]|\$(?=\{)")
_DECIMALS = Context(prec=30)


def name_fault(dialect: Dialect, name: str) -> str | None:
    """Why the engine cannot hold this name, if it cannot."""
    if not name:
        return "is empty"
    if len(name.encode() if dialect.name_in_bytes else name) > dialect.name_length:
        unit = "bytes" if dialect.name_in_bytes else "characters"
        return f"is longer than {dialect.name_length} {unit}"
    found = re.search("\0", name) or (dialect.bad_name and re.search(dialect.bad_name, name))
    return f"has {found[0]!r}" if found else None


def name_clash(dialect: Dialect, names: Iterable[str]) -> tuple[str, str] | None:
    """Two names that the engine takes for one, if there are any."""
    seen: dict[str, str] = {}
    for name in names:
        key = name.upper().lower() if dialect.name_case == "ignored" else _folded(dialect, name)
        if seen.setdefault(key, name) != name:
            return seen[key], name
    return None


def _folded(dialect: Dialect, name: str) -> str:
    """A plain lower-case name means the column that was created without quotes."""
    plain = dialect.name_case == "upper" and re.fullmatch("[a-z][a-z0-9_]*", name)
    return name.upper() if plain else name


def identifier(dialect: Dialect, name: str, fix: str = "use `rename=`") -> str:
    if fault := name_fault(dialect, name):
        raise TreegenError(f"{dialect.title} cannot hold the name {name!r}, which {fault}; {fix}")
    opening, closing = dialect.quotes[0], dialect.quotes[1]
    if dialect.name_escapes:
        name = name.replace("\\", "\\\\")
    return opening + _folded(dialect, name).replace(closing, closing * 2) + closing


def name_parts(name: str) -> list[str]:
    """`schema.table` as a list. A part in double quotes may have dots."""
    try:
        return next(csv.reader([name], delimiter=".")) or [""]
    except csv.Error as error:
        raise TreegenError(f"{name!r} is not the name of a table or a view") from error


def qualified(dialect: Dialect, name: str, option: str) -> str:
    return ".".join(identifier(dialect, part, f"change `{option}=`") for part in name_parts(name))


def label(dialect: Dialect, value: Label) -> str:
    if isinstance(value, str):
        return string(dialect, value)
    if isinstance(value, bool):
        return dialect.booleans[value]
    return str(value) if isinstance(value, int) else double(dialect, value)


def string(dialect: Dialect, text: str) -> str:
    """A literal on one line, so that no change of line ends can alter it."""
    if "\0" in text or (dialect.bad_text and re.search(dialect.bad_text, text)):
        raise TreegenError(
            f"{dialect.title} cannot hold or tell apart the text {text!r}; "
            "change that category or label in the training data"
        )
    quoted = (dialect.string if text.isascii() else dialect.unicode_string).format
    if dialect.escape:
        code = dialect.escape.format
        return quoted(
            _ESCAPED.sub(lambda m: "\\" + m[0] if m[0] in "'\\" else code(ord(m[0])), text)
        )
    if dialect.hex_string and ("\\" in text or _CONTROL.search(text)):
        return dialect.hex_string.format(text.encode().hex().upper())
    parts = [
        dialect.character.format(ord(part)) if position % 2 else quoted(part.replace("'", "''"))
        for position, part in enumerate(_CONTROL.split(text))
    ]
    return parts[0] if len(parts) == 1 else f"({joined(dialect, *parts)})"


def double(dialect: Dialect, x: float) -> str:
    if not math.isfinite(x):
        raise TreegenError(f"a leaf of the model predicts {x}, which SQL cannot hold")
    digits = _safe_digits(x) if dialect.loose_parser else repr(x)
    return (dialect.scientific if "e" in digits else dialect.double).format(digits)


def threshold(dialect: Dialect, x: float) -> str:
    """A literal to compare a double with. It is plain digits wherever those are exact."""
    if x.is_integer() and abs(x) < 2**31:
        return str(int(x))
    digits = repr(x)
    is_short = len(digits) <= 16 and "e" not in digits
    return digits if dialect.short_decimals and is_short else double(dialect, x)


def joined(dialect: Dialect, *texts: str) -> str:
    """The concatenation of these expressions."""
    operator = dialect.concatenation
    return operator.join(texts) if operator else f"CONCAT({', '.join(texts)})"


def _safe_digits(x: float) -> str:
    """For a parser that rounds twice: the shortest digits unless they are near a tie."""
    if x and abs(x) < 1e-280:  # so small that no digits are safe
        return f"({x * 2.0**500:.16e} * {2.0**-500:.16e})"
    error = _DECIMALS.subtract(Decimal(repr(x)), Decimal(x))
    gap = abs(math.nextafter(x, 0) - x)
    return (
        repr(x)
        if not x or (1e-10 < abs(x) < 1e22 and abs(float(error)) < 0.49 * gap)
        else f"{x:.16e}"
    )


def moment(dialect: Dialect, seconds: float) -> str:
    """A date if it is midnight, and else a timestamp."""
    return (dialect.timestamp if seconds % 86_400 else dialect.date).format(_iso(seconds))


def timestamp(dialect: Dialect, seconds: float) -> str:
    return dialect.timestamp.format(_iso(seconds))


def _iso(seconds: float) -> str:
    return str(datetime(1970, 1, 1) + timedelta(seconds=seconds))


def time_of_day(dialect: Dialect, seconds: float) -> str:
    """Text, which sorts as times do: not every engine has a TIME type."""
    minutes, second = divmod(int(min(max(seconds, 0), 86_400)), 60)
    return string(dialect, f"{minutes // 60:02}:{minutes % 60:02}:{second:02}")
