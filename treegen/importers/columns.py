"""The raw columns: their names, what a sample says of them, and the features that they become."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from math import nan
from typing import Any

import numpy as np
import pandas as pd

from treegen.importers.labels import feature_of_labels, is_missing, spellings_of
from treegen.importers.views import (
    FLOAT32,
    FLOAT64,
    TO_FLOAT32,
    Matrix,
    Stage,
    Values,
    View,
    as_codes,
    lookup,
)
from treegen.ir import limits
from treegen.ir.errors import TreegenError
from treegen.ir.features import Feature, Refusal, narrowness
from treegen.ir.validate import check_size


class DtypesRevised(Exception):
    """A step showed that some raw columns are narrower than assumed, so reading starts again."""


class Columns:
    """Holds what the user said about the columns until a model says how many it has."""

    def __init__(
        self,
        names: Sequence[str] | None,
        data: Any,
        target: str | None,
        missing: float | None,
        typed: bool = True,  # whether `data` has the user's dtypes, as a CSV file has not
    ) -> None:
        self.names = list(names or ())
        self.missing = missing
        self.samples: dict[int, pd.Series[Any]] = {}
        self.recorded_dtypes: dict[int, np.dtype[Any]] = {}  # by the model itself
        # How the source wants its input, as learned while reading it.
        self.own_names: list[str] = []
        self.pandas_categories: dict[int, Sequence[Any]] = {}
        self.relabelled: set[int] = set()  # pandas categories that a step changes on the way
        self.precisions: dict[int, np.dtype[Any]] = {}  # the type that each is first rounded to
        self.encoded: dict[int, list[Any]] = {}  # the values that an encoder knows
        self.missing_as: list[float | None] = []  # NaN or None, for each column
        self.intervals: dict[int, dict[str, Any]] = {}  # pd.cut's, by the text that names them
        # Views that a selector left out. An encoder before it still needs its own categories.
        self.dropped: list[View] = []
        self.selected_from: list[Sequence[View]] = []  # the arrays that selectors were given
        self._data, self._target, self._typed = data, target, typed
        self._dtypes_are_guessed = False  # no sample showed them, so a step's own record may
        self._raw_matrix: Matrix | None = None
        self._prepared: Matrix | None = None

    def matrix(self, count: int, names: Iterable[str] | None = None) -> Matrix:
        """The input of a step or model that was fitted on `count` columns with these names."""
        if self._raw_matrix is None:
            self.own_names = [] if names is None else list(names)
            self._raw_matrix = self._raw(count, self.own_names)
        matrix = self._prepared or self._raw_matrix
        if len(matrix.views) != count:
            raise TreegenError(
                f"the pipeline gives {len(matrix.views)} columns to a step "
                f"that was fitted on {count}; fit the pipeline as a whole"
            )
        return matrix

    @property
    def is_sparse(self) -> bool:
        return self._raw_matrix is not None and self._raw_matrix.container == "sparse"

    @property
    def is_described(self) -> bool:
        """Whether the user said which number is missing, or gave rows in their training form."""
        return self.missing is not None or (self._data is not None and self._typed)

    def fitted_as(self, matrix: Matrix, dtype: np.dtype[Any]) -> None:
        """A step recorded this narrow type for its input. No step before it narrows a column."""
        if not self._dtypes_are_guessed or self._raw_matrix is None:
            return
        raw = self._raw_matrix.views

        def wide(views: Iterable[View]) -> set[int]:
            return {view.column for view in views if view.dtype.itemsize > dtype.itemsize}

        too_wide = wide(matrix.views)
        for array in reversed(self.selected_from):  # a column left out would have widened the rest
            if too_wide & wide(array):
                too_wide |= wide(array)
        if too_wide := too_wide & wide(raw):
            views = (view.then(dtype=dtype) if view.column in too_wide else view for view in raw)
            self._raw_matrix, self.dropped, self.selected_from = self._raw_matrix.of(views), [], []
            raise DtypesRevised

    def advance(self, output: Matrix) -> None:
        """Whatever asks for columns next gets this output of a pipeline step."""
        self._prepared = output

    @contextmanager
    def branch(self) -> Iterator[None]:
        """Steps taken inside belong to one member of an ensemble, and are forgotten after it."""
        before = self._prepared
        try:
            yield
        finally:
            self._prepared = before

    def sample(self, view: View) -> "pd.Series[Any] | None":
        """The sample's values, if the view is of a raw column as it is."""
        return None if view.stages else self.samples.get(view.column)

    def shown_categories(self, view: View) -> list[Any]:
        """For a booster that holds only codes: the categories that it would read from `data`."""
        sample = self.sample(view)
        if sample is None or sample.dtype != "category" or not self._typed:
            return []
        return list(sample.cat.categories)

    def named_codes(self, view: View, labels: Sequence[Any]) -> Stage:
        """Reads a view as a pandas category column with these categories."""
        if view.stages:
            self.relabelled.add(view.column)
        else:
            self.pandas_categories[view.column] = labels
        return lookup(labels)

    def codes(self, view: View, known: set[int], rounding: Callable[[Values], Values]) -> Stage:
        """Reads a view as category codes: the known ones, and any others in the sample."""
        sample = self.sample(view)
        if sample is not None and any(isinstance(x, str) for x in sample.dropna().unique()):
            raise TreegenError(
                f"the model holds only codes for {self.names[view.column]!r}, and `data=` has text "
                "there; pass the codes, or a frame with the category dtype that gave them"
            )
        if sample is not None and sample.dtype.kind in "iuf":
            known = known | {int(x) for x in sample.dropna().unique() if x >= 0 and x % 1 == 0}
        return as_codes(known, rounding)

    def _raw(self, count: int, own: list[str]) -> Matrix:
        check_size(count, limits.MAX_FEATURES, "features")
        if count < 1 or len(own) not in (0, count):
            raise TreegenError(f"the model is not valid: {len(own)} names for {count} features")
        if self.names and len(self.names) != count:
            raise TreegenError(
                f"`feature_names=` lists {len(self.names)} names; the model has {count} features"
            )
        found: list[str] = []
        if isinstance(self._data, pd.DataFrame):
            found = self._match(self._data, count, own)
        elif self._data is not None:
            return self._unnamed(self._data, count, own)
        self.names = self.names or found or own or [f"x{i}" for i in range(count)]
        shown = self._typed and any(sample.dtype.kind == "f" for sample in self.samples.values())
        self._dtypes_are_guessed = not shown
        return Matrix([View(i, self._dtype(i)) for i in range(count)])

    def _unnamed(self, array: Any, count: int, own: list[str]) -> Matrix:
        if getattr(array, "shape", ())[1:] != (count,) or not hasattr(array, "dtype"):
            raise TreegenError(f"`data=` must be a frame, or an array of {count} columns")
        self.names = self.names or own or [f"x{i}" for i in range(count)]
        views = [View(i, array.dtype) for i in range(count)]
        if not isinstance(array, np.ndarray):
            return Matrix(views, "sparse")
        self.samples = {i: pd.Series(array[:, i]) for i in range(count)}
        return Matrix(views, "array")

    def _match(self, frame: pd.DataFrame, count: int, own: list[str]) -> list[str]:
        """Find each column in the sample. Returns the names that it has there."""
        # LightGBM writes spaces as underscores.
        present = {str(name).replace(" ", "_"): name for name in frame.columns}
        present |= {str(name): name for name in frame.columns}
        others = [name for name in frame.columns if name != self._target]
        wanted = own if own and not (self.names and set(self.names) <= set(present)) else self.names
        if wanted and any(name in present for name in wanted):
            keys = [present.get(name) for name in wanted]
        elif len(others) == count and (not wanted or not isinstance(others[0], str)):
            keys = list(others)
        else:
            raise TreegenError(
                f"`data=` has none of the model's columns, such as {wanted[0]!r}"
                if wanted
                else f"the model has {count} unnamed features and `data=` has {len(others)} "
                "columns; pass only those that it was fitted on, or `feature_names=`"
            )
        if not frame.columns.is_unique:
            raise TreegenError("`data=` has two columns of the same name")
        self.samples = {i: frame[key] for i, key in enumerate(keys) if key is not None}
        fallback = wanted or [f"x{i}" for i in range(count)]
        return [key if isinstance(key, str) else fallback[i] for i, key in enumerate(keys)]

    def _dtype(self, column: int) -> np.dtype[Any]:
        if column not in self.samples:
            return FLOAT64
        dtype = self.samples[column].dtype
        return dtype if isinstance(dtype, np.dtype) and dtype.kind in "biuf" else FLOAT64

    def features(
        self, views: Sequence[View], used: Sequence[int], incomplete: set[int]
    ) -> list[Feature]:
        """One feature per column.

        `used` are the positions of the views that splits test; `incomplete` are columns known
        to have had missing values.
        """
        labels: defaultdict[int, dict[Any, None]] = defaultdict(dict)
        labelled = set()
        # A one-hot encoder's many views share their first stages.
        for view in {(view.column, view.reader): view for view in (*views, *self.dropped)}.values():
            labels[view.column] |= dict.fromkeys(nan if x != x else x for x in view.labels)
            if view.reader and view.reader.takes == "labels" and view.reader.labels:
                labelled.add(view.column)
        self.encoded = {i: [x for x in labels[i] if not is_missing(x)] for i in labelled}
        # A column that is also compared as a number stays one; its labels become narrow bands.
        labelled -= {views[i].column for i in used if _reads_numbers(views[i])}
        rounded = {view.column for view in views if TO_FLOAT32 in view.stages}
        for view in views:
            first = view.stages[0].rounds_to if view.stages else FLOAT64
            self.precisions[view.column] = max(first, self.precisions.get(view.column, first))
        refusals: defaultdict[int, set[Refusal]] = defaultdict(set)
        for i in used:
            refusals[views[i].column].update(views[i].refuses)
        features = []
        for i, name in enumerate(self.names):
            own = [label for label in labels[i] if not is_missing(label)]
            had_missing = i in incomplete or len(own) < len(labels[i])
            known = own
            if any(isinstance(label, pd.Interval) for label in own):
                self.intervals[i] = {text: x for x in own for text in spellings_of(x)}
                known = list(self.intervals[i])
            is_category = i in labelled or any(isinstance(label, str) for label in known)
            feature = self._feature(i, known if is_category else [], had_missing, rounded)
            features.append(self._refusing(i, feature, refusals[i]))
            self.missing_as.append(_missing_as(name, labels[i]))
        return features

    def _refusing(self, i: int, feature: Feature, refusals: set[Refusal]) -> Feature:
        """Adds the refusals that apply to its kind. The sample's own type is never refused."""
        refusals = refusals - {"fractions"} if feature.ordered else refusals & {"fractions"}
        if feature.has_text and feature.had_missing:
            refusals.add("null words")  # nothing says how the training file spelt a missing value
        if not refusals:
            return feature
        if (sample := self.samples.get(i)) is not None:
            refusals -= {narrowness(sample.dtype)}
        return replace(feature, refuses=tuple(sorted(refusals)))

    def _feature(self, i: int, labels: list[Any], had_missing: bool, rounded: set[int]) -> Feature:
        name, sample = self.names[i], self.samples.get(i)
        kind = self.recorded_dtypes.get(i, FLOAT64).kind if sample is None else sample.dtype.kind
        had_missing |= sample is not None and bool(sample.isna().any())
        if kind == "b" and not any(isinstance(label, str) for label in labels):
            labels = [False, True]
        if kind in "mM" and i in self.precisions and not labels:
            raise TreegenError(
                f"column {name!r} holds times, which the model read as numbers in a unit that it "
                "does not record; make it a number, such as a count of days, and fit again"
            )
        if labels:
            # No missing markers: to the source, the text "NA" or "?" is just an unseen category.
            return replace(feature_of_labels(name, labels), had_missing=had_missing)
        whole = kind in "iu"
        if sample is not None and kind == "f":
            whole = bool(sample.count() and (sample.dropna().to_numpy(float) % 1 == 0).all())
        float32 = i in rounded or self._dtype(i) == FLOAT32
        return Feature(name, whole=whole, had_missing=had_missing, float32=float32)


def _reads_numbers(view: View) -> bool:
    return view.reader is None or view.reader.takes == "numbers"


def _missing_as(name: str, labels: dict[Any, None]) -> float | None:
    if None not in labels:
        return nan
    if nan in labels:
        raise TreegenError(
            f"column {name!r} was fitted with None and NaN as two categories, which SQL and other "
            "targets cannot tell apart; write all its missing values one way and fit again"
        )
    logging.getLogger("treegen").warning(
        "column %r was fitted with None as a category; every missing value follows it", name
    )
    return None
