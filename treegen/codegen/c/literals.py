"""Values as C source."""

import math
from collections.abc import Iterable, Sequence

from treegen.codegen.syntax import Syntax

_WIDTH = 96


def double(value: float) -> str:
    if math.isfinite(value):
        return repr(value)
    return "NAN" if value != value else "INFINITY" if value > 0 else "-INFINITY"


C = Syntax(
    true="1",
    false="0",
    null=None,
    nonfinite=("INFINITY", "-INFINITY", "NAN"),
    double=double,
    is_nan="isnan({})",
    comment=" /* {} */",
    assignment="const double {} = {};",
    operations={
        "exp": "exp({})",
        "log1p": "log1p({})",
        "abs": "fabs({})",
        "max": "fmax({}, {})",
        "if_above": "{} > {} ? {} : {}",
    },
    curve="on_curve({}, curve_{})",
)


def string(value: object) -> str:
    """UTF-8. A C string cannot hold NUL, so that is the two bytes that Java uses for it."""
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return '"' + "".join(map(_character, text)) + '"'


def _character(c: str) -> str:
    if c in '"\\?':  # "?" could start a trigraph
        return "\\" + c
    if c.isprintable():
        return c
    return "".join(f"\\{byte:03o}" for byte in (b"\xc0\x80" if c == "\0" else c.encode()))


def braced(items: Iterable[object]) -> str:
    return "{" + ", ".join(map(str, items)) + "}"


def lines(items: Sequence[object]) -> str:
    """The inside of an array's initialiser, indented, with as many items to a line as fit."""
    texts = list(map(str, items))
    step = max(1, _WIDTH // (max(map(len, texts)) + 2))
    return "\n".join(f"    {', '.join(texts[i : i + step])}," for i in range(0, len(texts), step))


def unsigned_type(largest: int) -> str:
    return next(f"uint{bits}_t" for bits in (8, 16, 32, 64) if largest < 1 << bits)
