"""Text measured and wrapped without a font at hand."""

import re
import unicodedata

from treegen.prose.literals import is_wide

# A line may break after a space, or after a Chinese character that no closing mark follows.
_WORD = re.compile(r"[^ \u2e80-\uffef]*(?:[\u2e80-\uffef][，。；、）：”\"]*)? *")


def ems(text: str) -> float:
    """Its width in the common sans-serif fonts, erring on the wide side."""
    return sum(map(_ems, text))


def _ems(character: str) -> float:
    if character in " .,:;'!|ijlI":
        return 0.32
    if character in 'ftr()[]-/\\"':
        return 0.42
    if character in "mwMW%@" or is_wide(character):
        return 1.0
    if not character.isascii():
        return 0.0 if unicodedata.combining(character) else 0.85
    return 0.6 if character.islower() or character.isdigit() else 0.76


def wrapped(text: str, width: float, most_lines: int) -> list[str]:
    """Lines of at most `width` ems. If there are too many, the last ends in an ellipsis."""
    lines, used = [""], 0.0
    for word in _WORD.findall(text):
        for piece in [word] if ems(word) <= width else word:
            if used + ems(piece.rstrip()) > width:
                if len(lines) == most_lines:
                    return [line.rstrip() for line in [*lines[:-1], lines[-1].rstrip() + "…"]]
                lines.append("")
                used = 0.0
            lines[-1] += piece
            used += ems(piece)
    return [line.rstrip() for line in lines if line]
