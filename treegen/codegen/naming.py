"""Users' text in generated code: as identifiers, and inside comments."""

import re
import unicodedata
from collections.abc import Collection, Iterable

_LONGEST_IDENTIFIER = 40

# What could end a comment or a docstring, or be acted on inside one: by a C preprocessor, JSDoc,
# Spark's ${}, dbt's Jinja, an HTML parser, Python's `coding:` line, or a SQL client that splits
# scripts on semicolons.
_ACTIVE = re.compile(
    r"""[\\";] | (?<=\*)/ | (?<=/)\* | (?<=\?)\? | (?<!\w)@ | (?<=-)-
    | (?<=\$)\{ | (?<=\{)[{%\#] | (?<=<)[/!] | (?<=coding)[:=]""",
    re.VERBOSE,
)


def identifiers(
    names: Iterable[str], reserved: Collection[str] = (), *, ascii_only: bool = False
) -> list[str]:
    """A distinct snake_case identifier for each name. None is reserved or starts with "_"."""
    taken = set(reserved)
    result = []
    for position, name in enumerate(names):
        stem = _snake_case(name, ascii_only) or f"x{position}"
        identifier = f"{stem}_" if stem in reserved else stem
        suffix = position
        while identifier in taken:
            identifier, suffix = f"{stem}_{suffix}", suffix + 1
        taken.add(identifier)
        result.append(identifier)
    return result


def pascal_case(identifier: str) -> str:
    """From snake_case. An underscore stays before a digit, so distinct names stay distinct."""
    return re.sub("(?:^|_)([a-z])", lambda match: match[1].upper(), identifier)


def camel_case(identifier: str) -> str:
    return identifier[0] + pascal_case(identifier)[1:]


def local_name(variable: str) -> str:
    """A variable of ir/formulas.py in camelCase: top_score_2 becomes topScore2."""
    return camel_case(variable).replace("_", "")


def _snake_case(name: str, ascii_only: bool) -> str:
    # Letters are judged by Unicode 3.2, so that the result is legal in every Python and
    # JavaScript and does not change with the Python that runs treegen.
    old = unicodedata.ucd_3_2_0
    name = re.sub("(?<=[a-z])(?=[A-Z])", "_", name)
    plain = old.normalize("NFKD" if ascii_only else "NFKC", name).lower()
    kept = (
        c if c.isascii() or (not ascii_only and _is_plain_letter(c)) else " "
        for c in plain
        if not old.combining(c)
    )
    words = re.findall(r"[^\W_]+", "".join(kept))
    stem = unicodedata.normalize("NFKC", "_".join(words))[:_LONGEST_IDENTIFIER].rstrip("_")
    return f"x{stem}" if stem[:1].isdigit() else stem


def _is_plain_letter(c: str) -> bool:
    # Right-to-left letters would reorder the comparisons around them on screen.
    old = unicodedata.ucd_3_2_0
    return old.category(c) in ("Ll", "Lo") and old.bidirectional(c) == "L" and c.isidentifier()


def comment_text(text: object) -> str:
    """The text on one line, inert in any language's comments. Risky characters become [U+000A]."""
    inert = _ACTIVE.sub(lambda match: _code_point(match[0]), str(text))
    return "".join(c if c.isprintable() else _code_point(c) for c in inert)


def comment_label(label: object) -> str:
    """A name, category or class for a comment: text is quoted, numbers and booleans are not."""
    return f'"{comment_text(label)}"' if isinstance(label, str) else str(label)


def _code_point(c: str) -> str:
    return f"[U+{ord(c):04X}]"
