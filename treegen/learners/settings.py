"""What a user can choose about learning, checked once."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from typing import Any

from treegen.ir.errors import TreegenError
from treegen.learners.algorithms import ALGORITHMS, SPECIFIC_OPTIONS, Algorithm, Pruning


@dataclass(frozen=True)
class Settings:
    """`treegen.learn` says what each field means."""

    algorithm: str = "cart"
    criterion: str | None = None
    max_depth: int | None = None
    min_samples_leaf: int | None = None
    max_rules: int | None = None
    max_conditions: int | None = None
    prune: bool = True
    confidence: float = 0.25
    positive: Any = None  # a class, as the user wrote it
    monotone: Mapping[Any, int] | None = None
    class_weight: str | Mapping[Any, float] | None = None
    seed: int = 0
    n_jobs: int = 1

    def __post_init__(self) -> None:
        if self.algorithm not in ALGORITHMS:
            raise TreegenError(
                f"unknown algorithm {self.algorithm!r}; choose from {', '.join(ALGORITHMS)}"
            )
        minima = {"max_depth": 0, "min_samples_leaf": 1, "max_rules": 1, "max_conditions": 1}
        for name, least in minima.items():
            if getattr(self, name) is not None:
                _check_whole(name, getattr(self, name), least)
        _check_whole("seed", self.seed, 0)
        if self.n_jobs != -1:
            _check_whole("n_jobs", self.n_jobs, 1, ", or -1 for every core")
        if not (isinstance(self.confidence, Real) and 0 < self.confidence <= 0.5):
            raise TreegenError(
                f"`confidence=` must be above 0 and at most 0.5, not {self.confidence!r}"
            )
        refused = SPECIFIC_OPTIONS - self.method.options
        for field in fields(self):
            if field.name in refused and getattr(self, field.name) != field.default:
                takers = [name for name, each in ALGORITHMS.items() if field.name in each.options]
                raise TreegenError(
                    f'`{field.name}=` does not apply to `algorithm="{self.algorithm}"`; '
                    f"it is an option of {', '.join(takers)}"
                )

    @property
    def method(self) -> Algorithm:
        """The record of the algorithm that `algorithm` names."""
        return ALGORITHMS[self.algorithm]

    @property
    def smallest_leaf(self) -> int:
        return self.min_samples_leaf or self.method.min_samples_leaf

    @property
    def cross_validates(self) -> bool:
        """Whether this is a tree that cross-validation prunes."""
        return self.prune and self.method.pruning is Pruning.COST_COMPLEXITY

    def variants(self, classification: bool) -> list["Settings"]:
        """The ways to fill in what was left open, the usual one first.

        For a tree, each has a criterion. Raises an error if the settings do not suit the task.
        """
        method = self.method
        if not classification and not method.regression:
            raise TreegenError(
                f'`algorithm="{self.algorithm}"` learns classes only; use `algorithm="cart"` to '
                'predict a number, or `task="classification"` to treat each value as a class'
            )
        if method.ordered_list:
            return [self]
        allowed = method.criteria if classification else ("squared_error",)
        if self.criterion not in (None, *allowed):
            task = "classification" if classification else "regression"
            raise TreegenError(
                f"{method.title} for {task} takes the criterion {' or '.join(allowed)}, "
                f"not {self.criterion!r}"
            )
        criteria = [self.criterion] if self.criterion else allowed
        leaves = [self.min_samples_leaf]
        if self.prune and not self.min_samples_leaf:
            # A mean or a rate from one or two rows is noise, which squared error would chase.
            if not classification:
                leaves = [3, 8, 30]
            elif self.positive is not None:
                leaves = [3, 30]
        return [replace(self, criterion=c, min_samples_leaf=n) for c in criteria for n in leaves]


def _check_whole(name: str, value: object, least: int, or_else: str = "") -> None:
    if not isinstance(value, Integral) or value < least:
        raise TreegenError(
            f"`{name}=` must be a whole number from {least} up{or_else}, not {value!r}"
        )
