"""The kernel for an ordered list."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.ir.conditions import Among, Condition
from treegen.ir.trees import Conjunction, Ensemble
from treegen.runtime.flatten import leaves_only
from treegen.runtime.kernel import Columns, Kernel


class FirstMatch(Kernel):
    """Tests every rule on every row, and counts the rules before the first that holds."""

    block = 65536

    def __init__(self, model: Ensemble) -> None:
        [tree] = model.trees
        super().__init__([leaves_only(tree)])
        self._rules = [node.tests for node in tree.nodes if isinstance(node, Conjunction)]

    def codes(self, columns: Columns, rows: int) -> NDArray[Any]:
        found = np.zeros(rows, np.min_scalar_type(len(self._rules)))
        unmatched = np.ones(rows, bool)
        for first, *others in self._rules:
            holds = passes(first, columns[first.feature])
            for test in others:
                holds &= passes(test, columns[test.feature])
            unmatched &= ~holds
            found += unmatched
        return found[None]


def passes(condition: Condition, values: NDArray[np.float64]) -> NDArray[np.bool_]:
    """`condition.holds` for each of a column's encoded values."""
    if isinstance(condition, Among):
        result = np.isin(values, list(condition.codes), invert=condition.negated)
        result[np.isnan(values)] = condition.missing
        return result
    result = np.isnan(values) if condition.missing else np.zeros(len(values), bool)
    for low, high in condition.spans:
        result |= (values <= high) & (values > low) if low > -np.inf else values <= high
    return result
