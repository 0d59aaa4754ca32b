"""A training table, laid out for growing trees on it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.learners.arrays import Bools, Floats, Ints, gather
from treegen.learners.folds import original_rows
from treegen.learners.limits import check_categories
from treegen.learners.settings import Settings
from treegen.learners.trees.monotone import directions_of
from treegen.learners.trees.presort import Mapper, Orderings
from treegen.tables.training import Training

_MANY_CATEGORIES = 16
# Levels and columns are taken in parts that need no more sums by class than this, so that memory
# does not grow as rows x classes.
MOST_CLASS_SUMS = 1 << 21


@dataclass(frozen=True)
class Problem:
    settings: Settings
    values: Floats  # features x rows; a missing category is one past the last code
    y: NDArray[Any]  # with a positive class, 1 for it and 0 for all the others
    weights: Floats | None
    classes: int  # in `y`; 0 for regression
    predicts_labels: bool  # False if it is judged by squared error: of a number, or of a rate
    directions: Ints | None  # each feature's monotonic constraint, if any has one
    originals: Ints | None  # for cross-validation: the row that each row is a copy of, or itself
    categories: Ints  # how many each feature has; 0 if it is ordered
    category_columns: Ints
    codes: Ints  # `values` of the category columns, in a small type that stays in cache
    # True for columns with many categories: their gain is measured on held-out rows.
    has_many_categories: Bools
    halves: Bools  # like `codes`: in those columns, marks a random half of each category's rows
    in_seconds: Bools  # True for dates and times
    whole: Bools  # True for columns of whole numbers
    orderings: Orderings
    map: Mapper  # `map`, or a thread pool's

    @classmethod
    def of(
        cls,
        training: Training,
        weights: Floats | None,
        settings: Settings,
        positive: int | None,
        mapper: Mapper,
    ) -> "Problem":
        directions = directions_of(training, settings)
        classes, y = len(training.classes), training.target
        if positive is not None:
            classes, y = 2, y == positive
        check_categories(training.features, classes)
        categories = np.array([len(feature.categories) for feature in training.features], np.intp)
        values, columns = _values(training, categories), categories.nonzero()[0]
        codes = values[columns].astype(np.min_scalar_type(categories.max()))
        many = (categories > _MANY_CATEGORIES) & settings.cross_validates
        originals = original_rows(training) if settings.cross_validates else None
        halves = np.zeros(codes.shape, bool)
        for place in many[columns].nonzero()[0]:
            shuffled = np.random.default_rng([settings.seed, 1]).permutation(codes.shape[1])
            halves[place, shuffled[codes[place, shuffled].argsort(kind="stable")][::2]] = True
            halves[place] = halves[place, originals]
        ordered = (categories == 0).nonzero()[0]
        return cls(
            settings,
            values,
            y.astype(np.min_scalar_type(classes)) if classes else y,
            weights,
            classes,
            predicts_labels=classes > 0 and positive is None,
            directions=directions,
            originals=originals,
            categories=categories,
            category_columns=columns,
            codes=codes,
            has_many_categories=many,
            halves=halves,
            in_seconds=np.array([feature.in_seconds for feature in training.features], bool),
            whole=np.array([feature.whole for feature in training.features], bool),
            orderings=Orderings.sort(values, ordered, not settings.method.fractional_cases),
            map=mapper,
        )

    def weights_of(self, rows: Ints) -> Floats | None:
        return None if self.weights is None else self.weights[rows]

    def values_at(self, feature: Ints, rows: Ints) -> Floats:
        return gather(self.values, feature * self.values.shape[1] + rows)

    def tally_size(self, nodes: int, cases: int) -> int:
        """The most class sums that one column can need, for a level of this size."""
        return min(cases, nodes * self._most_codes) * self.classes

    @cached_property
    def _most_codes(self) -> int:
        return int(self.categories.max()) + 1


def _values(training: Training, categories: Ints) -> Floats:
    values = np.array(training.columns).reshape(len(training.columns), len(training.target))
    for column, count in zip(values, categories.tolist(), strict=True):
        if count:
            np.fmin(column, count, out=column)
        else:  # no finite threshold parts these two values, so they must count as equal
            column[column == np.finfo(np.float64).min] = -np.inf
    return values
