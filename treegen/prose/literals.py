"""Names, values and numbers as they are written in a sentence."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import lru_cache

from treegen.ir.features import Label

WIDTH = 100  # of a page of text
# A bare name may hold nothing that a reader could take for a part of the rule around it.
_MISLEADING = re.compile(
    r"""^$ | ^\s | \s$ | [\s,;]\s | ["\\，] | (^|\s)(is|or|IF|AND|THEN|ELSE|OTHERWISE)(\s|$)""",
    re.VERBOSE,
)
# Where Excel splits on semicolons, a cell also starts after one.
_FORMULA = re.compile(r"(^|;)(?=[\s\"]*[-=+@＝＋－＠])")


def visible(text: str) -> str:
    """The text on one line, with control, bidi and other invisible characters as escapes."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def quoted(text: str) -> str:
    escaped = visible(text.replace("\\", "\\\\").replace('"', '\\"'))
    # A browser would show a run of spaces as one.
    return '"' + escaped.replace("  ", " \\x20") + '"'


@lru_cache
def name(text: str) -> str:
    """A column's name or a class: quoted only if it could be misread."""
    return text if text.isprintable() and not _MISLEADING.search(text) else quoted(text)


def inert(text: str) -> str:
    """The text for a spreadsheet's cell, in which it cannot start a formula."""
    return _FORMULA.sub(r"\1'", text)


def plain(label: Label) -> str:
    """A class or category as it would stand in a table."""
    return str(label).removesuffix(".0") if isinstance(label, float) else str(label)


def decimal(number: Decimal) -> str:
    """Every digit. Thousands are marked, except in what looks like a year."""
    number = number.normalize() if number else Decimal(0)
    if not -7 < number.adjusted() < 16:
        return f"{number:e}"
    return f"{number:f}" if 1900 <= number <= 2100 else f"{number:,f}"


def rounded(number: float, digits: int = 6) -> str:
    """To this many significant digits, but with no digit lost before the point."""
    if 10**digits <= abs(number) < 1e16:
        return f"{number:,.0f}"
    return decimal(Decimal(f"{number:.{digits}g}"))


def amount(rows: float) -> str:
    """A number of rows, which weights can make fractional."""
    return f"{rows:,.1f}".removesuffix(".0") if rows >= 1 else f"{rows:.2g}"


def percent(share: float, decimals: int = 0) -> str:
    """Only all is 100%, and only none is 0%. A small share keeps two digits."""
    if 0.99 < share < 1 - 1e-12:
        return f"{min(share, 0.999):.1%}"
    if 1e-12 < share < 0.0995:
        return decimal(Decimal(f"{100 * share:.2g}")) + "%"
    return f"{share:.{decimals}%}"


def runs(ids: Iterable[int]) -> list[str]:
    """1, 2, 3, 7, 5 as "1-3", "7", "5"."""
    if isinstance(ids, range) and len(ids) > 2:
        return [f"{ids[0]}-{ids[-1]}"]
    found: list[list[int]] = []
    for number in ids:
        if found and found[-1][-1] + 1 == number:
            found[-1].append(number)
        else:
            found.append([number])
    return [
        text
        for run in found
        for text in ([f"{run[0]}-{run[-1]}"] if len(run) > 2 else map(str, run))
    ]


def width_of(text: str) -> int:
    """How many columns of a terminal the text fills."""
    if text.isascii():
        return len(text)
    return sum(2 if is_wide(c) else not unicodedata.combining(c) for c in text)


def fill(text: str) -> str:
    """Wrap a paragraph between its words, or after Chinese punctuation, but not inside quotes."""
    lines, used = [[""]], 0
    for word in re.findall(r'(?:"(?:[^"\\]|\\.)*"|“[^”]*”|[^ ，。；、])*[ ，。；、]?', text):
        width = width_of(word)
        if used and used + width > WIDTH:
            lines.append([])
            used = 0
        lines[-1].append(word)
        used += width
    return "\n".join("".join(line).rstrip() for line in lines).rstrip()


def aligned(rows: Sequence[Sequence[str]], left: int, gap: str) -> list[str]:
    """Lines whose cells line up in a terminal: the first `left` to the left, the others right."""
    widths = [max(map(width_of, column)) for column in zip(*rows, strict=True)]

    def padded(place: int, cell: str) -> str:
        padding = " " * (widths[place] - width_of(cell))
        return cell + padding if place < left else padding + cell

    return [gap.join(map(padded, range(len(row)), row)).rstrip() for row in rows]


def is_wide(character: str) -> bool:
    return unicodedata.east_asian_width(character) in "WF"
