"""Views: what a source model sees of one raw column, after every step in between."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from math import inf, nan, nextafter
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from treegen.importers.labels import is_missing, plain, spellings_of
from treegen.ir.errors import TreegenError
from treegen.ir.features import Refusal

# float64, or objects while a category column still holds its labels.
Values: TypeAlias = NDArray[Any]
Flags: TypeAlias = NDArray[np.bool_]

FLOAT16, FLOAT32, FLOAT64 = np.dtype(np.float16), np.dtype(np.float32), np.dtype(np.float64)
NEVER_SEEN = object()  # stands for every label that no step knows


class Unsupported(TreegenError):
    """A part of a model that cannot be imported, whatever else the user passes."""

    @classmethod
    def listing(cls, reasons: Iterable[str]) -> "Unsupported":
        """One error for all the parts, so that they need not be found one at a time."""
        distinct = list(dict.fromkeys(reasons))
        heading = [f"{len(distinct)} parts cannot be imported:"] if len(distinct) > 1 else []
        return cls("\n- ".join(heading + distinct))


@dataclass(frozen=True, eq=False)
class Stage:
    """One step's work on one column, in the library's own arithmetic.

    On numbers it is monotonic between breaks: at a break, `x <= b` and `x > b` may be unrelated.
    """

    apply: Callable[[Values], Values]
    takes: Literal["numbers", "labels", "either"] = "numbers"  # "either" passes labels on
    breaks: tuple[float, ...] = ()
    # The values that it tells apart. They include None or NaN if training had missing values.
    labels: tuple[Any, ...] = ()
    rounds_to: np.dtype[Any] = FLOAT64  # the narrower type, for a stage that only rounds
    error: float = 0.0  # results that differ by less than this fraction may be out of order
    refuses: tuple[Refusal, ...] = ()  # raw input that the library would treat otherwise


class View(NamedTuple):
    column: int
    dtype: np.dtype[Any] = FLOAT64  # as the library holds it; this decides how a scaler rounds
    stages: tuple[Stage, ...] = ()

    def then(self, *stages: Stage, dtype: np.dtype[Any] | None = None) -> "View":
        return View(self.column, dtype or self.dtype, self.stages + stages)

    @property
    def reader(self) -> Stage | None:
        """The stage that decides whether the column is read as numbers or as labels."""
        return next((stage for stage in self.stages if stage.takes != "either"), None)

    @property
    def refuses(self) -> tuple[Refusal, ...]:
        """After a rounding or a lookup, the type of the raw column no longer matters."""
        for stage in self.stages:
            if stage.refuses or stage.rounds_to != FLOAT64 or stage.takes == "labels":
                return stage.refuses
        return ()

    @property
    def labels(self) -> list[Any]:
        """The raw values that it tells apart."""
        reader = self.reader
        end = self.stages.index(reader) + 1 if reader else None
        return [label for stage in self.stages[:end] for label in stage.labels]


@dataclass(frozen=True)
class Matrix:
    """What one step hands to the next."""

    views: Sequence[View]
    container: Literal["frame", "array", "sparse"] = "frame"
    stores_zeros: bool = False  # sparse, yet some of its zeros are stored
    # How many stages at the end of each view are scalers, which skip a sparse matrix's zeros.
    scalings: int = 0

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.result_type(*{view.dtype for view in self.views})

    @property
    def float_dtype(self) -> np.dtype[Any]:
        """The type that scikit-learn computes in."""
        return self.dtype if self.dtype.kind == "f" else FLOAT64

    def as_array(self) -> "Matrix":
        """The same columns in one array, and so of one type."""
        dtype = self.dtype if self.views else FLOAT64
        return Matrix([view.then(dtype=dtype) for view in self.views], "array")

    def without_unstored_zeros(self) -> list[View]:
        """The views for a model that takes what a sparse matrix does not store as missing."""
        if self.container != "sparse":
            return list(self.views)
        if self.stores_zeros:
            raise Unsupported(
                "a SimpleImputer writes zeros into a sparse matrix whose other zeros the model "
                "reads as missing; impute before the step that makes it sparse"
            )
        unstored, views = as_missing(0.0), []
        for view in self.views:
            at = len(view.stages) - self.scalings
            views.append(view._replace(stages=(*view.stages[:at], unstored, *view.stages[at:])))
        return views

    def of(self, views: Iterable[View]) -> "Matrix":
        return replace(self, views=list(views))


def run(stages: Iterable[Stage], values: Values) -> Values:
    for stage in stages:
        if stage.takes == "numbers":
            values = values.astype(FLOAT64, copy=False)
        values = stage.apply(values)
    return values


def breaks_around(labels: Iterable[Any]) -> tuple[float, ...]:
    numbers = (float(x) for x in labels if isinstance(x, int | float) and not is_missing(x))
    return tuple(edge for x in numbers for edge in (nextafter(x, -inf), x))


@cache
def rounding_to(dtype: np.dtype[Any], takes: Literal["numbers", "either"] = "numbers") -> Stage:
    def apply(x: Values) -> Values:
        return x if x.dtype == object else x.astype(dtype).astype(FLOAT64)

    return Stage(apply, takes, rounds_to=dtype)


TO_FLOAT32 = rounding_to(FLOAT32)


def lookup(
    labels: Iterable[Any],
    outputs: Iterable[Any] | None = None,
    other: Any = nan,
    missing: Any = None,
) -> Stage:
    """Each label gives its output, by default its position. Any other value gives `other`.

    So does NaN, unless it is among the labels or `missing` is given.
    """
    known = tuple(map(plain, labels))
    table: dict[Any, Any] = {} if missing is None else {nan: missing}
    for label, output in zip(known, range(len(known)) if outputs is None else outputs, strict=True):
        # All NaNs must be one object, which a dict then finds by identity.
        table[nan if label != label else label] = output
        if isinstance(label, pd.Interval):
            table |= dict.fromkeys(spellings_of(label), output)
    dtype = object if str in map(type, (other, *table.values())) else FLOAT64

    def apply(values: Values) -> Values:
        return np.array([table.get(nan if x != x else x, other) for x in values.tolist()], dtype)

    return Stage(apply, "labels", breaks_around(known), known)


def as_codes(known: Iterable[int], rounding: Callable[[Values], Values]) -> Stage:
    """A column that already holds category codes."""
    codes = tuple(sorted(known))
    edges = {nextafter(code + step, -inf) for code in codes for step in (0, 1)}

    def apply(values: Values) -> Values:
        return rounding(np.where(values == NEVER_SEEN, -1, values).astype(FLOAT64))

    drops_fractions = rounding(np.array([0.5]))[0] == 0
    refuses: tuple[Refusal, ...] = ("fractions",) if drops_fractions else ()
    return Stage(apply, "labels", (-1.0, *edges), codes, refuses=refuses)


def as_missing(value: float) -> Stage:
    """One number counts as missing."""
    return Stage(lambda x: np.where(x == value, nan, x), "either", breaks_around([value]), (value,))
