"""The rule that a row fires, in words that are true of that row."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from treegen.ir.conditions import Condition
from treegen.ir.features import UNSEEN
from treegen.prose.rulebook import Rulebook
from treegen.prose.wording import Wording

# How a value stands to the printed words of a condition that it passes.
_FITS, _MISSING, _NEW, _NEEDS_EXACT_LIMIT = _STATES = range(4)


def explanations(
    book: Rulebook, ids: NDArray[Any], columns: Mapping[int, NDArray[np.float64]]
) -> NDArray[Any]:
    """One sentence per row. Rows with the same rule and the same states are worded once."""
    say, wording = book.say, book.wording
    exact = Wording(book.model, say.lang, exact=True)
    fired, distinct = pd.factorize(ids)
    rules = [book.rule(rule_id) for rule_id in distinct.tolist()]
    tested = [{test.feature for test in rule.source.tests} for rule in rules]
    states = {f: _states(wording, f, columns[f]) for f in set[int]().union(*tested)}
    cases = fired
    for feature, state in states.items():
        if state.any():
            matters = np.array([feature in features for features in tested])[fired]
            cases, _ = pd.factorize(cases * len(_STATES) + state * matters)
    examples = np.zeros(cases.max(initial=-1) + 1, np.intp)  # one row for each case
    examples[cases] = np.arange(len(cases))

    def words(test: Condition, state: int) -> str:
        if state == _MISSING:
            return say("missing")
        if state == _NEW:
            return say("new_category")
        values = (exact if state == _NEEDS_EXACT_LIMIT else wording).words(test).values
        return say("present") if values == say("anything") else values

    texts = []
    for row in examples.tolist():
        rule = rules[fired[row]]
        tests = rule.source.tests
        parts = [wording.about(t.feature, words(t, states[t.feature][row])) for t in tests]
        texts.append(say("sentence", say.join("conjunction", parts) or rule.premise, rule.outcome))
    return np.array(texts, object)[cases]


def _states(wording: Wording, position: int, values: NDArray[np.float64]) -> NDArray[np.int8]:
    states = np.full(len(values), _FITS, np.int8)
    kind = wording.model.features[position].kind
    if kind == "number":
        states[wording.needs_exact_limits(position, values)] = _NEEDS_EXACT_LIMIT
    elif kind == "category":
        states[values == UNSEEN] = _NEW
    states[np.isnan(values)] = _MISSING
    return states
