"""How a value is read for a feature. Files, frames and every target follow these rules.

A value that they do not cover is an error. It is never taken for a missing one.

    any kind  Null and NaN are missing, and so is each of `missing_texts` and `missing_numbers`.
    number    A number, a boolean as 0 or 1, or text that is a plain number. If the spelling has
              `decimal_comma`, text such as 1.250 is not plain: training took it for 1250.
    date      A date, a timestamp, or ISO text.
    time      A time of day, or text such as 09:30 or 09:30:15.
    boolean   A boolean, 0 or 1, or those as text in any case.
    category  Text is compared exactly, after trimming any `padding`; other text is unseen.
              A value that a loader has typed finds its category through `loaded_forms`; a date
              finds its ISO text, and an integer beyond 2^53 its own digits.
              If the categories are numbers, they are compared as numbers, also when given as text.

Files and frames also read local notations, such as $900.50 and 28/07/2024, as `Spelling` says.
In emitted code those are errors.
"""

import re
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from treegen.ir.cells import GAP_WORDS, parse_number
from treegen.ir.features import Feature, seconds_of

_TRUTHS = {word: word[0] in "ty" for word in ("true", "t", "yes", "y", "false", "f", "no", "n")}
_TIME = re.compile(r"([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d)(?:\.\d+)?)?", re.ASCII)


class LoadedForms(NamedTuple):
    """For text categories that a loader may give another type: that value -> the category's code.

    The code is None where two categories have the same value, as "3.1" and "3.10" do. Such a
    value is an error. A typed value that is not listed is an unseen category.
    """

    numbers: dict[float, int | None]  # "02134" is loaded as 2134, and "4" as 4.0
    booleans: dict[bool, int | None]  # "Yes" and "TRUE" are loaded as true
    times: dict[int, int | None]  # "09:00" is loaded as a time; the key is its seconds


def is_trimmed(feature: Feature) -> bool:
    """Whether spaces round its text categories are dropped, as training dropped them."""
    return feature.has_text and feature.spelling.tidied


def padding(feature: Feature) -> str:
    """The characters to trim from its text categories: nearly always a space, or none."""
    return " " + feature.spelling.padding if is_trimmed(feature) else ""


def missing_texts(feature: Feature) -> tuple[str, ...]:
    """The texts that mean a missing value.

    Among text categories they are compared as categories are. In any other column they are in
    lower case, and a value is trimmed and put in lower case to be compared.
    """
    if feature.has_text:
        return tuple(sorted({"", *feature.spelling.missing} - set(feature.categories)))
    return tuple(sorted(GAP_WORDS | {word.strip().lower() for word in feature.spelling.missing}))


def missing_numbers(feature: Feature) -> tuple[float, ...]:
    """The markers, such as -999, as numbers. For a date or a time they are encoded seconds."""
    parse = {"date": _date_seconds, "time": time_seconds}.get(feature.kind, parse_number)
    numbers = map(parse, feature.spelling.missing)
    return tuple(sorted({float(number) for number in numbers if number is not None}))


def loaded_forms(feature: Feature) -> LoadedForms:
    forms = LoadedForms({}, {}, {})
    for code, label in enumerate(feature.categories if feature.has_text else ()):
        text = str(label).strip()
        if (number := parse_number(text)) is not None:
            forms.numbers[float(number)] = None if float(number) in forms.numbers else code
        elif (truth := _TRUTHS.get(text.lower())) is not None:
            forms.booleans[truth] = None if truth in forms.booleans else code
        elif (seconds := time_seconds(text)) is not None:
            forms.times[seconds] = None if seconds in forms.times else code
    return forms


def time_seconds(text: str) -> int | None:
    """The whole seconds since midnight of 9:30, 09:30 or 09:30:15.5. None for other text."""
    if found := _TIME.fullmatch(text.strip()):
        return int(found[1]) * 3600 + int(found[2]) * 60 + int(found[3] or 0)
    return None


def _date_seconds(text: str) -> float | None:
    with suppress(ValueError, TypeError):
        return seconds_of(datetime.fromisoformat(text.strip()))
    return None
