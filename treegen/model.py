"""The public Model."""

from collections.abc import Mapping
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from treegen.ir.features import Label
from treegen.ir.format import to_json
from treegen.ir.rules import require_probabilities
from treegen.ir.trees import Ensemble

if TYPE_CHECKING:
    from treegen.prose.rules import Rules
    from treegen.runtime.predictor import Predictor

Rows: TypeAlias = pd.DataFrame | Mapping[str, Any] | ArrayLike


class Model:
    """A learned or imported model. Make one with `learn`, `convert` or `load`.

    Methods that take rows match a frame's or a mapping's columns by name, and an array's by
    position in `features`.
    """

    def __init__(self, ensemble: Ensemble, restored: object = None) -> None:
        self.ensemble = ensemble
        self.restored = restored  # the estimator in a skops or pickle file, for `verify`

    @property
    def features(self) -> tuple[str, ...]:
        """Names of the training columns, in order."""
        return tuple(feature.name for feature in self.ensemble.features)

    @property
    def target(self) -> str:
        return self.ensemble.target

    @property
    def classes(self) -> tuple[Label, ...]:
        """The labels, in the order of `predict_proba`'s columns. Empty for regression."""
        return self.ensemble.classes

    @property
    def task(self) -> Literal["classification", "regression"]:
        return "classification" if self.classes else "regression"

    @property
    def fidelity(self) -> float | None:
        """After `distill`: how well it agrees with the other model on held-out rows, up to 1."""
        return self.ensemble.provenance.fidelity

    @cached_property
    def rules(self) -> "Rules":
        """One IF-THEN rule per leaf."""
        from treegen.prose.rules import Rules

        return Rules.of(self.ensemble)

    def predict(self, rows: Rows) -> NDArray[Any]:
        """The label or number for each row."""
        return self._predictor.predict(*self._encode(rows))

    def predict_proba(self, rows: Rows, *, soft: float | None = None) -> NDArray[np.float64]:
        """One column of probabilities per class.

        With `soft`, a single tree blends both branches for rows near a threshold or with a
        missing value; the number is the width of "near".
        """
        require_probabilities(self.ensemble)
        if soft is None:
            return self._predictor.predict_proba(*self._encode(rows))
        from treegen.analysis.soft import soft_probabilities

        return soft_probabilities(self.ensemble, *self._encode(rows), soft)

    def apply(self, rows: Rows) -> NDArray[np.int64]:
        """The id of the rule that each row fires; one column per tree for an ensemble."""
        ids = self._predictor.apply(*self._encode(rows))
        return ids[:, 0] if len(self.ensemble.trees) == 1 else ids

    def importance(self, rows: Rows | None = None) -> "pd.Series[float]":
        """Each feature's share of what the splits gain, highest first.

        `rows` are counted for a model that does not know its leaves' sizes.
        """
        from treegen.analysis.importance import importance

        return importance(self.ensemble, None if rows is None else self._encode(rows))

    def compile(self, *, n_jobs: int = 1) -> "Model":
        """The same model, predicting through C that this machine's compiler builds.

        `n_jobs` threads share a large batch; -1 means one per core.
        """
        from treegen.codegen.c.compiled import CompiledPredictor

        compiled = _CompiledModel(self.ensemble, self.restored)
        compiled._predictor = CompiledPredictor(self.ensemble, n_jobs)
        return compiled

    def to_dict(self) -> Any:
        """The tree as nested dicts, `{feature: {value: subtree or label}}`."""
        from treegen.importers.nested_dict import to_nested_dict

        return to_nested_dict(self.ensemble)

    def to_json(self) -> str:
        """The text of the model file."""
        return to_json(self.ensemble)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model file. If that fails, an existing file stays as it was."""
        from treegen.files import write_files

        write_files({Path(path): self.to_json()})

    def __repr__(self) -> str:
        trees, rules = self.ensemble.trees, self.ensemble.rule_count
        size = f"{rules:,} rules" + (f" in {len(trees):,} trees" if len(trees) > 1 else "")
        return f"<Model of {self.target!r}: {self.ensemble.source}, {size}>"

    def _repr_html_(self) -> str:
        return self.rules._repr_html_()

    def __reduce__(self) -> tuple[type["Model"], tuple[Ensemble]]:
        return Model, (self.ensemble,)

    @cached_property
    def _predictor(self) -> "Predictor":
        from treegen.runtime.plan import predictor_for

        return predictor_for(self.ensemble)

    def _encode(self, rows: Rows) -> tuple[dict[int, NDArray[np.float64]], int]:
        from treegen.tables.encoding import encode

        return encode(rows, self.ensemble.features, self.ensemble.used_features, note=True)


class _CompiledModel(Model):
    _predictor: Any  # a CompiledPredictor, which has predict, predict_proba and apply

    def _encode(self, rows: Rows) -> tuple[dict[int, NDArray[np.float64]], int]:
        return self._predictor.one_row(rows) or super()._encode(rows)
