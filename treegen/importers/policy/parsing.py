"""The text of a `.rules` file to a syntax tree, with errors that say where and why."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from functools import cache
from pathlib import Path

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from treegen.ir.cells import folded
from treegen.ir.errors import TreegenError
from treegen.ir.features import Label

Syntax = Tree[Token]

_ESCAPE = re.compile(
    r"\\(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U000[0-9a-fA-F]{5}|U0010[0-9a-fA-F]{4}|.)"
)
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", "\\": "\\", "'": "'", '"': '"', "”": '"', "“": '"'}
# What to say was expected, by terminal, the most telling first.
_EXPECTED = {
    "_IS": "IS",
    "_THEN": "THEN",
    "_AND": "AND",
    "_IF": "IF",
    "_OTHERWISE": "OTHERWISE",
    "_COLUMN": "COLUMN",
    "KIND": "a kind such as number or date",
    "COMPARISON": 'a limit such as "at most 5"',
    "NUMBER": "a number",
    "STRING": "a name or a value",
    "_COLON": "a colon",
    "_CLOSE": "a closing bracket",
    "_OPEN": "an opening bracket",
}
_SUGGESTED = """
    IF THEN AND OTHERWISE ELSE IS NOT Rule TARGET COLUMN GROUP above below before after between
    missing present number than
"""
_TWO_RULES = "OR joins values of one column, so for two columns write two rules"
# Common mistakes: a pattern for the end of what was read, one for what follows, and the advice.
_HINTS = (
    (r"(\bnot|!=|<>)\s*(\"[^\"]*\"|[\w.]+)\s*", r"or\b", 'write: is none of ("a", "b")'),
    (r"\bor\s+[^\W\d][\w ]*", r"is\b|[<>=!≤≥]", _TWO_RULES),
    ("", r"or\b", f"{_TWO_RULES}; for two ranges write: is below 2 or above 5"),
    (r"\bin\s*", r"\(", 'write: is one of ("a", "b")'),
    (r"\b(if|and)\s*", r"\(", "leave out the brackets round conditions"),
    (r"\d", r",\d", "write decimals with a point"),
    (r"\d", r"[/.]\d", "write a date as 2024-01-31"),
    (r"\d\s*", r"[-–]\s*\d", "write a range as 10 to 20"),
    ("", r"[%$€£¥]", "write a plain number, with no unit"),
    ("", "//|--", "a comment starts with #"),
    (r"(?<!\w)", "[\"'“‘„]", "its closing quote may be lacking"),
    (r"\[[^]]*", "", "figures in brackets cannot be edited, but may be deleted"),
)


def fault(where: Token, cause: str) -> TreegenError:
    return TreegenError(f"{place(where)}: {cause}")


def place(where: Token) -> str:
    return f"line {where.line}, column {where.column}"


def nearest(text: object, known: Iterable[object]) -> str:
    """The end of a message that suggests the nearest known name, if any is near."""
    names = {folded(str(name)): name for name in known}
    close = get_close_matches(folded(str(text)), names, n=1)
    return f"; did you mean {names[close[0]]!r}?" if close else ""


def value_of(token: Token) -> Label:
    """A name, category, label or number."""
    if token.type == "STRING":
        return _ESCAPE.sub(_unescaped, token[1:-1])
    if token.type == "TRUTH":
        return token.lower() == "true"
    if token.type not in ("NUMBER", "PLAIN_NUMBER"):
        return " ".join(token.split())
    digits = token.replace(",", "").replace("−", "-")
    if abs(float(digits)) == float("inf"):
        raise fault(token, "this number is too large")
    is_whole = digits.lstrip("+-").isdigit() and abs(float(digits)) <= 2**53
    return int(float(digits)) if is_whole else float(digits)


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1]
    return chr(int(code[1:], 16)) if code[1:] else _ESCAPED.get(code, escape[0])


@cache
def _parser() -> Lark:
    grammar = Path(__file__).with_name("rules.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", propagate_positions=True)


def parse(text: str) -> tuple[Syntax, list[Token]]:
    """The statements, and the comments."""
    try:
        tree = _parser().parse(text)
    except (UnexpectedToken, UnexpectedCharacters) as error:
        raise _syntax_fault(text, error) from None
    tokens = tree.scan_values(lambda token: isinstance(token, Token) and "#" in token)
    quoted = {at for token in tokens for at in range(token.start_pos or 0, token.end_pos or 0)}
    comments, start = [], 0
    for number, line in enumerate(text.split("\n"), 1):
        marks = (found.start() for found in re.finditer("#", line))
        if (at := next((at for at in marks if start + at not in quoted), None)) is not None:
            comments.append(Token("COMMENT", line[at:], line=number))
        start += len(line) + 1
    return tree, comments


def _syntax_fault(text: str, error: UnexpectedToken | UnexpectedCharacters) -> TreegenError:
    is_token = isinstance(error, UnexpectedToken)
    allowed = (
        error.accepts or error.expected if isinstance(error, UnexpectedToken) else error.allowed
    )
    expected = [words for name, words in _EXPECTED.items() if name in allowed][:3]
    wanted = f"; expected {' or '.join(expected)}" if expected else ""
    where = f"line {error.line}, column {error.column}"
    if is_token and error.token.type == "$END":  # type: ignore[union-attr]
        return TreegenError(f"{where}: the file ends in the middle of a statement{wanted}")
    at = error.pos_in_stream or 0
    before, rest = text[:at].rpartition("\n")[2], text[at:].partition("\n")[0]
    found = re.match(r"\w+|.?", rest)[0]  # type: ignore[index]
    hints = (
        f"; {hint}"
        for ending, start, hint in _HINTS
        if re.search(f"(?i){ending}$", before[-200:]) and re.match(f"(?i){start}", rest)
    )
    hint = next(hints, None) or _misspelt_keyword(found, before)
    return TreegenError(f"{where}: {found!r} cannot stand here{wanted}{hint}")


def _misspelt_keyword(found: str, before: str) -> str:
    """It is often read as a name, so that the error comes just after it."""
    words = [found, *reversed(re.findall(r"(?<![\w\"])[A-Za-z]{2,}", before)[-3:])]
    keywords = {word.lower(): word for word in _SUGGESTED.split()}
    slips = (word for word in words if word.lower() not in keywords)
    near = ((word, get_close_matches(word.lower(), keywords, 1, 0.75)) for word in slips)
    return next((f"; is {word!r} meant to be {keywords[c[0]]}?" for word, c in near if c), "")
