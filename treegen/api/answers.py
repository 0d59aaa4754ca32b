"""The column of right answers: which it is, and what its values mean to a model."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.ir.cells import as_text
from treegen.ir.errors import TreegenError
from treegen.ir.features import UNSEEN, Feature, Label
from treegen.ir.trees import Ensemble
from treegen.learners.algorithms import ALGORITHMS
from treegen.tables.columns import Column, distinct, listing
from treegen.tables.encoding import encode_column


def own_target(model: Ensemble, needed: bool) -> str | None:
    """The name of the model's column of answers, if it has one.

    An import that does not is called "prediction", as is the column that `predict` writes. Any
    model is perfect against that column. A learned model always has its column's real name.
    """
    is_learned = any(model.source.split(",")[0] == each.title for each in ALGORITHMS.values())
    if is_learned or model.target != Ensemble.target:
        return model.target
    if needed:
        raise TreegenError(
            "the model does not say what it predicts; name the column with `target=`"
        )
    return None


def class_codes(answers: Column, answer: Feature) -> tuple[NDArray[np.float64], tuple[Label, ...]]:
    """Match answers to classes as categories are matched; the others become further labels."""
    name, classes = answer.name, answer.categories
    codes = encode_column(answers, answer).copy()
    labels = {label: code for code, label in enumerate(classes)}
    places, values = distinct(answers[codes == UNSEEN], name)
    further = np.zeros(len(values))
    for place in np.unique(places).tolist():
        further[place] = labels.setdefault(_label(values[place], classes[0]), len(labels))
    codes[codes == UNSEEN] = further[places]
    if len(labels) > len(classes) and not (codes < len(classes)).any():
        raise TreegenError(
            f"{name!r} holds {listing([*labels][len(classes) :], 4)}, but the model's classes are "
            f"{listing(classes, 4)}; check `target=`, or name the classes with `class_names=`"
        )
    return codes, tuple(labels)


def no_answers(name: str) -> TreegenError:
    return TreegenError(f"no row has a value for {name!r}, so there is nothing to score")


def _label(value: Any, like: Label) -> Label:
    plain = isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))
    return value if plain and not isinstance(like, str) else as_text(value)
