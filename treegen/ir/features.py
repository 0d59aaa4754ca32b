"""The columns that a model reads.

Splits see every value *encoded* as a float64, with NaN for a missing one:

    number    itself
    date      whole seconds since 1970-01-01 00:00 (rounded down; UTC if it has a time zone)
    time      whole seconds since midnight (rounded down)
    category  its position in `Feature.categories`, or UNSEEN
    boolean   0 or 1, as a category of (False, True)
"""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal, TypeAlias

Label: TypeAlias = str | int | float | bool
Kind: TypeAlias = Literal["number", "category", "boolean", "date", "time"]
Refusal: TypeAlias = Literal["narrow floats", "narrow integers", "fractions", "null words"]

UNSEEN = -1
DAY = 86_400  # seconds
EPOCH = datetime(1970, 1, 1)


def seconds_of(moment: datetime) -> float:
    """A date's encoded value, before it is rounded down. It must have no time zone."""
    return (moment - EPOCH).total_seconds()


def moment_at(seconds: float) -> datetime:
    return EPOCH + timedelta(seconds=seconds)


def narrowness(dtype: Any) -> Refusal | None:
    """For a dtype of NumPy or pandas on which NumPy computes with less than float64."""
    if dtype.kind == "f":
        return "narrow floats" if getattr(dtype, "itemsize", 8) < 8 else None
    is_narrow = dtype.kind in "biu" and getattr(dtype, "itemsize", 8) < 4
    return "narrow integers" if is_narrow else None


@dataclass(frozen=True)
class Spelling:
    """How the training table wrote a column. ir/inputs.py says what follows from it."""

    missing: tuple[str, ...] = ()  # markers that stand for a missing value, such as "-999"
    decimal_comma: bool = False  # 4,5 is four and a half, and 4.500 is four thousand five hundred
    first_year: int | None = None  # two-digit years fall in the 100 years that start here
    tidied: bool = False  # text had spaces round it, or numbers and dates had a local notation
    padding: str = ""  # white space other than spaces that stood round its text, such as a tab
    date_order: str | None = None  # "dmy", "mdy" or "ymd": how to read 01/02/03
    settled_marks: str = ""  # "," if training settled what 1,250 means; "." likewise for 1.250
    zoned: bool = False  # its dates had a time zone, so a column that has one is read in UTC


@dataclass(frozen=True)
class Feature:
    """A training column. Only `kind`, `categories` and `spelling` can change a prediction."""

    name: str
    kind: Kind = "number"
    categories: tuple[Label, ...] = ()  # all text, all numbers, or (False, True)
    whole: bool = False  # training saw only whole numbers
    had_missing: bool = False  # training saw missing values
    float32: bool = False  # the source library rounds this column to float32
    spelling: Spelling = Spelling()
    missing_share: float | None = None  # of the training rows, if known; drift is measured from it
    groups: tuple[tuple[str, tuple[int, ...]], ...] = ()  # sets of categories that a person named
    zero_one: bool = False  # training saw only 0 and 1
    open_ended: bool = False  # hand-written rules name these categories, and others are expected
    refuses: tuple[Refusal, ...] = ()  # input for which an import would differ from its source

    @property
    def ordered(self) -> bool:
        """Whether it is split by thresholds, not by sets of categories."""
        return self.kind in ("number", "date", "time")

    @property
    def in_seconds(self) -> bool:
        """Whether its encoded values, and so its thresholds, are whole seconds."""
        return self.kind in ("date", "time")

    @property
    def has_text(self) -> bool:
        """Whether its categories are text."""
        return bool(self.categories) and isinstance(self.categories[0], str)
