"""Finds the query in a file or in a view's definition, and points it at other rows."""

import json
import re
from collections.abc import Sequence
from dataclasses import fields
from typing import Any, NamedTuple

from treegen.checking.runners import CodeFailed
from treegen.codegen.sql.dialect import Dialect
from treegen.codegen.sql.options import Options
from treegen.ir.errors import TreegenError

_DBT_SOURCE = re.compile(r"(?<=FROM )\{\{ *(?:ref|source)\(([^)]*)\) *\}\}")
_DBT_TAG = re.compile(r"\{\{ '(\{)' \}\}|^\{\{\s*config\(.*?\)\s*\}\}", re.MULTILINE | re.DOTALL)
_OPENINGS = ("SELECT", "WITH", "CREATE", "INSERT")
# What may follow a table that has no alias.
_AFTER_TABLE = re.compile(
    r"[),]?|CROSS|FULL|GROUP|HAVING|INNER|JOIN|LEFT|LIMIT|OFFSET|ORDER|RIGHT|SETTINGS|UNION|WHERE"
)


class _Token(NamedTuple):
    word: str  # in upper case
    start: int
    end: int


def recorded_options(code: str) -> dict[str, Any]:
    """The options that the file's header records."""
    options: dict[str, Any] = {}
    if _DBT_SOURCE.search(code):
        code = _DBT_TAG.sub(r"\1", code)
    if found := re.search(r"^-- Options: (\{.*\})\s*$", code, re.MULTILINE):
        try:
            options = json.loads(found[1])
        except ValueError as error:
            raise TreegenError("the file's Options line is damaged; remove it") from error
    if unknown := options.keys() - {field.name for field in fields(Options)}:
        raise TreegenError(f"the file's Options line has the unknown option {min(unknown)!r}")
    if found := re.search(r"^-- Dialect: (\w+)", code, re.MULTILINE):
        options["dialect"] = found[1]
    return options


def names_a_table(code: str, dialect: Dialect) -> bool:
    """False for an expression, and for code that is no query."""
    try:
        return Statement(code, dialect).table is not None
    except CodeFailed:
        return False


class Statement:
    """The one query or expression in some SQL. CREATE VIEW and other statements are left out."""

    def __init__(self, code: str, dialect: Dialect) -> None:
        self.code = code = _without_dbt(code, dialect)
        statements = _statements(code, dialect)
        queries = [tokens for tokens in statements if any(t.word == "SELECT" for t in tokens)]
        if len(queries or statements) != 1:
            raise CodeFailed("the file must hold one query or one expression")
        [tokens] = queries or statements
        self.is_expression = not queries or tokens[0].word not in _OPENINGS
        opening = 0
        if not self.is_expression:
            opening = next(n for n, token in enumerate(tokens) if token.word in ("WITH", "SELECT"))
        # The header is part of what is tested, unless something else stands before the query.
        self._start = tokens[opening].start if opening or len(statements) > 1 else 0
        self._tokens = tokens[opening:]
        self._words = [token.word for token in self._tokens]
        if "INTO" in self._words:
            raise CodeFailed("the query must write to no table")
        self.limit: int | None = None  # on the rows that it gives
        self._table, self._steps = (range(0), []) if self.is_expression else self._follow_rows()
        # The parts of the name of the table that it reads, unquoted. None for an expression.
        self.table = [self._name(place, dialect) for place in self._table[::2]] or None

    def redirected(self, source: str, carried: Sequence[str]) -> str:
        """The query on `source`, with the `carried` columns of that first in its result."""
        code, tokens, words = self.code, self._tokens, self._words
        if self.is_expression:
            expression = code[self._start : tokens[-1].end]
            return f"SELECT {', '.join(carried)},\n{expression} AS treegen_answer FROM {source} t"
        first, last = tokens[self._table[0]], tokens[self._table[-1]]
        if _AFTER_TABLE.fullmatch("".join(words[self._table.stop :][:1])):
            source += f" {code[last.start : last.end]}"
        edits = [(first.start, last.end, source)]
        for place in self._steps:
            # The second part of a union gives no rows: it only keeps an engine from merging steps.
            columns = ["NULL"] * len(carried) if words[place - 1] == "ALL" else carried
            edits.append((tokens[place].end, tokens[place].end, f" {', '.join(columns)},"))
        if len(self._table) > 1:  # MySQL stores each column of a view as schema.table.column
            prefix = [*words[self._table.start : self._table.stop], "."]
            for place, word in enumerate(words):
                if word == prefix[0] and words[place : place + len(prefix)] == prefix:
                    edits.append((tokens[place].start, tokens[place + len(prefix) - 2].start, ""))
        pieces, position = list[str](), self._start
        for start, end, text in sorted(edits):
            pieces += code[position:start], text
            position = end
        return "".join(pieces) + code[position : tokens[-1].end]

    def _follow_rows(self) -> tuple[range, list[int]]:
        """The places of the table's name, and of the SELECTs that its rows pass through.

        Those are the steps of WITH, the subqueries that enclose the table, and the last SELECT.
        """
        words, table, steps = self._words, range(0), list[int]()
        carries_rows = [True]  # for the query, and each bracket that is open
        for place, word in enumerate(words):
            before = words[place - 1] if place else ""
            if word == "(":
                encloses = not table and before == "FROM" and words[place - 2] != "DISTINCT"
                is_step = encloses or before in ("AS", "MATERIALIZED")
                carries_rows.append(carries_rows[-1] and is_step)
            elif word == ")" and len(carries_rows) > 1:
                carries_rows.pop()
            elif not carries_rows[-1]:
                continue
            elif word == "SELECT":
                steps.append(place)
            elif word == "FROM" and before != "DISTINCT" and not table:
                table = self._name_at(place + 1)
            elif word in ("LIMIT", "FIRST") and "".join(words[place + 1 : place + 2]).isdigit():
                self.limit = int(words[place + 1])
        if not table:
            raise CodeFailed("the query must read from a table")
        return table, steps

    def _name_at(self, first: int) -> range:
        """The places of the tokens of a table's name. Empty if a subquery stands there."""
        words = self._words
        while words[first : first + 1] == ["("]:  # PostgreSQL stores a join in brackets
            first += 1
        if words[first : first + 1] in ([], ["SELECT"], ["WITH"]):
            return range(0)
        last = first
        while words[last + 1 : last + 2] == ["."] and words[last + 2 :]:
            last += 2
        return range(first, last + 1)

    def _name(self, place: int, dialect: Dialect) -> str:
        text = self.code[self._tokens[place].start : self._tokens[place].end]
        if text[0] not in '"`':
            return text.lower() if dialect.quotes == '""' else text
        text = text[1:-1].replace(text[0] * 2, text[0])
        return re.sub(r"\\(.)", r"\1", text) if dialect.name_escapes else text


def _without_dbt(code: str, dialect: Dialect) -> str:
    """A dbt model as plain SQL. Other code stays as it is."""

    def table(found: re.Match[str]) -> str:
        opening, closing = dialect.quotes[0], dialect.quotes[1]
        return ".".join(opening + part + closing for part in re.findall(r"[\w-]+", found[1]))

    code, sources = _DBT_SOURCE.subn(table, code)
    return _DBT_TAG.sub(r"\1", code) if sources else code


def _statements(code: str, dialect: Dialect) -> list[list[_Token]]:
    """The tokens of each statement, without comments. Anything quoted is one token."""

    def quoted(quote: str, escapes: bool) -> str:
        plain = rf"[^{quote}\\]|\\." if escapes else f"[^{quote}]"
        return f"{quote}(?:{plain}|{quote}{quote})*{quote}"

    string = quoted("'", bool(dialect.escape or dialect.hex_string))
    names = "|".join(quoted(quote, dialect.name_escapes) for quote in '"`')
    statements: list[list[_Token]] = [[]]
    for found in re.finditer(rf"--[^\n]*|/\*.*?\*/|({string}|{names}|\w+|\S)", code, re.DOTALL):
        if (text := found[1]) == ";":
            statements.append([])
        elif text:
            statements[-1].append(_Token(text.upper(), *found.span()))
    return [tokens for tokens in statements if tokens]
