"""How a threshold is spelled in code: as plainly as possible without changing any answer."""

import math
from typing import Literal, NamedTuple

from treegen.ir.features import Feature
from treegen.ir.rules import limit


class Bound(NamedTuple):
    """The comparison `x operator value`."""

    operator: Literal["<=", "<", ">", ">="]
    value: float  # seconds for a date or a time
    note: str = ""  # the same comparison for a reader, where `value` is hard to read: "< 16"


def bound(feature: Feature, threshold: float, above: bool) -> Bound:
    """`x > threshold` if `above`, else `x <= threshold`.

    A column that was whole in training may still be given 15.9999997, so `x <= 15.99999952316284`
    stays as it is and gets the note "< 16".
    """
    strict: Literal[">=", "<"] = ">=" if above else "<"
    if feature.in_seconds:  # all of a threshold's second is below it
        return Bound(strict, threshold + 1, f"{strict} {moment_text(feature, threshold + 1)}")
    # Nearly every split of a forest ends in this, and `Bound(...)` takes twice as long.
    as_given = tuple.__new__(Bound, (">" if above else "<=", threshold, ""))
    rounded = float(f"{threshold:.7g}")  # more digits than these are hard to read
    if rounded == threshold or abs(threshold) >= 2**53:
        return as_given
    following = math.nextafter(threshold, math.inf)
    if following == rounded or following.is_integer():
        return Bound(strict, following + 0.0)  # never -0.0
    if not feature.whole or (threshold * 2).is_integer():
        return as_given
    return as_given._replace(note=f"{strict} {math.floor(threshold) + 1}")


def moment_text(feature: Feature, seconds: float) -> str:
    """A date or time in ISO form. A midnight is its bare day, which as text sorts just before."""
    return str(limit(feature, seconds)).replace(" ", "T").removesuffix("T00:00:00")
