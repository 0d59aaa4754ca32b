"""What the writer and the reader of `.rules` files must agree on. See docs/editing.md."""

import re

_WORDS = """
    above after and anything at before below between column details else false group if
    impossible is missing new none not on one or otherwise over present rule target than
    then to true under
"""
KEYWORDS = frozenset(_WORDS.split())
# Each is a whole condition by itself, as in "plan is missing".
SPECIALS = ("missing", "present", "anything", "impossible")
_PLAIN_WORDS = re.compile(r"[^\W\d]\w*( \w+)*")

# How the header names each kind of column that has no list of categories.
NUMBER, WHOLE_NUMBER, ZERO_OR_ONE = "number", "whole number", "0 or 1"
KINDS = {"true or false": "boolean", "date": "date", "time of day": "time"}


def is_plain(text: str) -> bool:
    """Whether a name or a label reads back the same without quotes."""
    return bool(_PLAIN_WORDS.fullmatch(text)) and KEYWORDS.isdisjoint(text.casefold().split())
