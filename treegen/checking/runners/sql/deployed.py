"""Reads a file of SQL, made with any options, and points its query at another table."""

import json
import re
from typing import Any, NamedTuple

from treegen.checking.runners import CodeFailed
from treegen.codegen.sql.dialects import Dialect
from treegen.codegen.sql.outputs import PREDICTION
from treegen.ir.errors import TreegenError

_DBT_SOURCE = re.compile(r"(?<=FROM )\{\{ *(?:ref|source)\([^)]*\) *\}\}(?=( t)?$)", re.MULTILINE)
_DBT_TAG = re.compile(r"\{\{ '(\{)' \}\}|^\{\{\s*config\(.*?\)\s*\}\}", re.MULTILINE | re.DOTALL)


class _Token(NamedTuple):
    text: str  # in upper case
    start: int
    end: int


def without_dbt(code: str) -> str:
    """A dbt model as plain SQL. Other code stays as it is."""
    code, sources = _DBT_SOURCE.subn("source", code)
    return _DBT_TAG.sub(r"\1", code) if sources else code


def recorded_options(code: str) -> dict[str, Any]:
    """The options that the file's header records."""
    options: dict[str, Any] = {}
    if found := re.search(r"^-- Options: (\{.*\})\s*$", code, re.MULTILINE):
        try:
            options = json.loads(found[1])
        except ValueError as error:
            raise TreegenError("the file's Options line is damaged; remove it") from error
    if found := re.search(r"^-- Dialect: (\w+)", code, re.MULTILINE):
        options["dialect"] = found[1]
    return options


def redirected(code: str, dialect: Dialect, table: str, row: str) -> str:
    """The file's one query, reading `table` and passing its column `row` through.

    Whatever stands around the query, such as CREATE VIEW or other statements, is left out.
    """
    statements = _statements(code, dialect)
    queries = [tokens for tokens in statements if any(t.text == "SELECT" for t in tokens)]
    if len(queries or statements) != 1:
        raise CodeFailed("the file must hold one query or one expression")
    if not queries:
        return f"SELECT {row},\n{code[: statements[0][-1].end]} AS {PREDICTION} FROM {table}"
    tokens = queries[0]
    opening = next(n for n, token in enumerate(tokens) if token.text in ("WITH", "SELECT"))
    # The header is part of what is tested, unless something else stands before the query.
    position = tokens[opening].start if opening or len(statements) > 1 else 0
    tokens = tokens[opening:]
    words = [token.text for token in tokens]
    if "INTO" in words or "FROM" not in words[:-1]:
        raise CodeFailed("the query must read from a table and write to none")
    first = last = words.index("FROM") + 1
    while words[last + 1 : last + 2] == ["."] and words[last + 2 :]:
        last += 2
    edits = [(token.end, token.end, f" {row},") for token in tokens if token.text == "SELECT"]
    edits.append((tokens[first].start, tokens[last].end, table))
    pieces: list[str] = []
    for start, end, text in sorted(edits):
        pieces += code[position:start], text
        position = end
    return "".join(pieces) + code[position : tokens[-1].end]


def _statements(code: str, dialect: Dialect) -> list[list[_Token]]:
    """The tokens of each statement, without comments. Anything quoted is one token."""

    def quoted(quote: str, escapes: bool) -> str:
        plain = rf"[^{quote}\\]|\\." if escapes else f"[^{quote}]"
        return f"{quote}(?:{plain}|{quote}{quote})*{quote}"

    string = quoted("'", bool(dialect.escape or dialect.hex_string))
    names = "|".join(quoted(quote, dialect.name_escapes) for quote in '"`')
    statements: list[list[_Token]] = [[]]
    for found in re.finditer(rf"--[^\n]*|/\*.*?\*/|({string}|{names}|\w+|\S)", code, re.DOTALL):
        if found[1] == ";":
            statements.append([])
        elif found[1]:
            statements[-1].append(_Token(found[1].upper(), *found.span()))
    return [tokens for tokens in statements if tokens]
