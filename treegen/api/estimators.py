"""scikit-learn estimators over treegen's learners."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from treegen.ir.errors import TreegenError, require
from treegen.ir.features import Label
from treegen.learners.fit import fit
from treegen.learners.settings import Settings
from treegen.model import Model
from treegen.tables.training import prepare

if not hasattr(require("sklearn.utils.validation", "sklearn"), "validate_data"):
    raise TreegenError("TreeClassifier and TreeRegressor need scikit-learn 1.6 or newer")

from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_is_fitted,
    column_or_1d,
    validate_data,
)


class _TreeEstimator(BaseEstimator):  # type: ignore[misc]
    """After `fit`, `model_` is the `treegen.Model`. Every column is used, none is left out."""

    categorical: tuple[str, ...]
    _task: str

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        rows = self._checked(X, reset=True)
        name = getattr(y, "name", None)
        target = self._checked_target(column_or_1d(y, warn=True))
        training = prepare(
            rows,
            pd.Series(target, name=name),
            task=self._task,
            categorical=self.categorical,
            sample_weight=None if sample_weight is None else np.asarray(sample_weight),
            screen=False,
        )
        parameters = self.get_params()
        del parameters["categorical"]
        seed = parameters.pop("random_state") or 0
        parameters["seed"] = seed.randint(1 << 30) if hasattr(seed, "randint") else seed
        parameters["n_jobs"] = parameters["n_jobs"] or 1
        self.model_ = Model(fit(training, Settings(**parameters), weighted_probabilities=True))
        return self

    def apply(self, X: Any) -> NDArray[np.int64]:
        """The id of the rule that each row fires."""
        rows = self._checked(X)
        return self.model_.apply(rows)

    def _checked_target(self, y: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(check_array(y, ensure_2d=False, dtype=None, input_name="y"))

    def _checked(self, X: Any, reset: bool = False) -> pd.DataFrame:
        """A frame keeps its text, dates and missing values. Anything else must be numbers."""
        if not reset:
            check_is_fitted(self)
        is_frame = isinstance(X, pd.DataFrame)
        rows = validate_data(
            self, X, reset=reset, skip_check_array=is_frame, ensure_all_finite=False
        )
        names = getattr(self, "feature_names_in_", [f"x{i}" for i in range(self.n_features_in_)])
        return (rows if is_frame else pd.DataFrame(rows, copy=False)).set_axis(names, axis=1)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        return replace(tags, input_tags=replace(tags.input_tags, allow_nan=True))


class TreeClassifier(ClassifierMixin, _TreeEstimator):  # type: ignore[misc]
    """A tree or ordered list for classes. The parameters are those of `treegen.learn`.

    As in scikit-learn's own trees, class weights also move the probabilities.
    """

    _task = "classification"

    def __init__(
        self,
        *,
        algorithm: str = "cart",
        criterion: str | None = None,
        max_depth: int | None = None,
        min_samples_leaf: int | None = None,
        max_rules: int | None = None,
        max_conditions: int | None = None,
        prune: bool = True,
        confidence: float = 0.25,
        positive: Label | None = None,
        monotone: Mapping[str, int] | None = None,
        categorical: tuple[str, ...] = (),
        class_weight: str | Mapping[Any, float] | None = None,
        random_state: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.algorithm = algorithm
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.max_rules = max_rules
        self.prune = prune
        self.max_conditions = max_conditions
        self.confidence = confidence
        self.positive = positive
        self.monotone = monotone
        self.categorical = categorical
        self.class_weight = class_weight
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        super().fit(X, y, sample_weight)
        self.classes_ = np.array(self.model_.classes, dtype=np.asarray(y).dtype)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        rows = self._checked(X)
        return self.model_.predict(rows).astype(self.classes_.dtype, copy=False)

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        rows = self._checked(X)
        return self.model_.predict_proba(rows)

    def _checked_target(self, y: NDArray[Any]) -> NDArray[Any]:
        y = super()._checked_target(y)
        check_classification_targets(y)
        return y


class TreeRegressor(RegressorMixin, _TreeEstimator):  # type: ignore[misc]
    """A CART tree for numbers. The parameters are those of `treegen.learn`."""

    _task = "regression"

    def __init__(
        self,
        *,
        max_depth: int | None = None,
        min_samples_leaf: int | None = None,
        max_rules: int | None = None,
        prune: bool = True,
        monotone: Mapping[str, int] | None = None,
        categorical: tuple[str, ...] = (),
        random_state: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.max_rules = max_rules
        self.prune = prune
        self.monotone = monotone
        self.categorical = categorical
        self.random_state = random_state
        self.n_jobs = n_jobs

    def predict(self, X: Any) -> NDArray[np.float64]:
        rows = self._checked(X)
        return self.model_.predict(rows)
