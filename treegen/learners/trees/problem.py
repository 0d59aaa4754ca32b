"""A training table, laid out for growing trees on it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.learners.arrays import Bools, Floats, Ints
from treegen.learners.trees.presort import Orderings, Mapper
from treegen.learners.settings import Settings
from treegen.tables.training import Training

_MANY_CATEGORIES = 16


@dataclass(frozen=True)
class Problem:
    settings: Settings
    values: Floats  # features x rows; a missing category is one past the last code
    y: NDArray[Any]
    weights: Floats | None
    classes: int  # 0 for regression
    categories: Ints  # how many each feature has; 0 for numbers and dates
    category_columns: Ints
    codes: Ints  # `values` of the category columns, in a small type that stays in cache
    has_many_categories: Bools  # for each feature: whether pruned CART doubts its gains
    halves: Bools  # like `codes`: for those features, a random half of each category's rows
    is_date: Bools
    orderings: Orderings
    map: Mapper  # `map`, or a thread pool's

    @classmethod
    def of(
        cls, training: Training, weights: Floats | None, settings: Settings, mapper: Mapper
    ) -> "Problem":
        values = np.array(training.columns).reshape(len(training.columns), len(training.target))
        categories = np.array([len(feature.categories) for feature in training.features], np.intp)
        columns = categories.nonzero()[0]
        for feature in columns:
            np.fmin(values[feature], categories[feature], out=values[feature])
        codes = values[columns].astype(np.min_scalar_type(categories.max()))
        many = (categories > _MANY_CATEGORIES) & (settings.prune and not settings.method.multiway)
        halves = np.zeros(codes.shape, bool)
        for place in many[columns].nonzero()[0]:
            shuffled = np.random.default_rng([settings.seed, 1]).permutation(codes.shape[1])
            halves[place, shuffled[codes[place, shuffled].argsort(kind="stable")][::2]] = True
        classes = len(training.classes)
        y = training.target.astype(np.min_scalar_type(classes)) if classes else training.target
        is_date = np.array([feature.in_seconds for feature in training.features], bool)
        ordered = (categories == 0).nonzero()[0]
        orderings = Orderings.sort(values, ordered, both_ways=not settings.method.fractional_cases)
        return cls(
            settings,
            values,
            y,
            weights,
            classes,
            categories,
            columns,
            codes,
            many,
            halves,
            is_date,
            orderings,
            mapper,
        )

    def weights_of(self, rows: Ints) -> Floats | None:
        return None if self.weights is None else self.weights[rows]

    def values_at(self, feature: Ints, rows: Ints) -> Floats:
        cells: Ints = feature * self.values.shape[1] + rows
        return self.values.take(cells, mode="wrap")
