"""From encoded columns to predictions, probabilities and rule ids."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.ir.formulas import Floats, evaluate, formulas_of, winners
from treegen.ir.rules import Answer, answers_of, require_probabilities
from treegen.ir.trees import Ensemble
from treegen.runtime.kernel import Columns
from treegen.runtime.scorer import Scorer, starts


def class_labels(model: Ensemble) -> NDArray[Any]:
    """The classes, in the type that predictions have: float if there are none."""
    is_text = bool(model.classes) and isinstance(model.classes[0], str)
    return np.array(model.classes, dtype=object if is_text else None)


class Predictor:
    """Every method takes the encoded columns of the used features, and the number of rows."""

    def __init__(self, model: Ensemble, scorer: Scorer) -> None:
        self._model, self._scorer = model, scorer
        self._formulas = formulas_of(model.output, len(model.base))
        self._classes = class_labels(model)

    def predict(self, columns: Columns, rows: int) -> NDArray[Any]:
        if len(self._model.trees) == 1:
            return self._scorer.answers(self._prediction_of_leaf, columns, rows)
        values = evaluate(self._formulas, self.scores(columns, rows))
        if not self._model.classes:
            return values[:, 0]
        return np.asarray(self._classes.take(winners(self._model.output, values)))

    def predict_proba(self, columns: Columns, rows: int) -> Floats:
        require_probabilities(self._model)
        if len(self._model.trees) == 1:
            return self._scorer.answers(self._probabilities_of_leaf, columns, rows)
        return evaluate(self._formulas, self.scores(columns, rows), probabilities=True)

    def apply(self, columns: Columns, rows: int) -> NDArray[np.int64]:
        """Rows x trees: the id of the rule that each row fires."""
        leaves = self._scorer.leaves(columns, rows)
        if ids := self._model.trees[0].ids:
            return np.array(ids, np.int64).take(leaves)
        leaves += 1
        return leaves

    def leaves(self, columns: Columns, rows: int) -> NDArray[np.int64]:
        """Rows x trees: where each row's leaf stands in that tree's `leaves`, from 0."""
        leaves = self._scorer.leaves(columns, rows)
        leaves -= starts([len(tree.leaves) for tree in self._model.trees])
        return leaves

    def scores(self, columns: Columns, rows: int) -> Floats:
        """Rows x scores, before the output stage. NaN where a rule's probabilities are withheld."""
        return self._scorer.scores(columns, rows)

    @cached_property
    def _answers(self) -> list[Answer]:
        return list(answers_of(self._model).values())

    @cached_property
    def _prediction_of_leaf(self) -> NDArray[Any]:
        return np.array([answer.prediction for answer in self._answers], self._classes.dtype)

    @cached_property
    def _probabilities_of_leaf(self) -> Floats:
        return np.array([answer.probabilities for answer in self._answers])
