"""Notes on a result that may not be what its user wants, where only the user can say."""

import logging

import numpy as np

from treegen.ir.trees import Ensemble, Leaf
from treegen.learners.fit import unexplained_outliers
from treegen.learners.settings import Settings
from treegen.tables.columns import counted, listing
from treegen.tables.training import Training

log = logging.getLogger("treegen")

_RARE = 0.4  # of an even share of the rows: under 20% with two classes


def warn_of_pitfalls(training: Training, settings: Settings, model: Ensemble) -> None:
    _point_to_rare_classes(training, settings, model)
    if len(far := training.target[unexplained_outliers(training, settings)]):
        log.warning(
            f"In {counted(len(far), 'row')}, {training.target_name!r} is far from all its other "
            f"values ({listing(np.unique(far).tolist(), 3)}); check them. They were left out "
            "of the splits and the predictions, as the other columns do not explain them"
        )


def _point_to_rare_classes(training: Training, settings: Settings, model: Ensemble) -> None:
    """The most accurate rules can pass over a rare class, which is often the one of interest."""
    classes = training.classes
    if len(classes) < 2 or settings.positive is not None:
        return
    found: dict[int, float] = {}  # for each class that is predicted, its rows that get it
    for leaf in (node for node in model.trees[0].nodes if isinstance(node, Leaf)):
        label = leaf.value.index(max(leaf.value)) if leaf.label is None else leaf.label
        found[label] = found.get(label, 0.0) + leaf.counts[label]
    rows = np.bincount(training.target, minlength=len(classes)).tolist()
    never = [position for position in range(len(classes)) if position not in found]
    rarest = min(never or range(len(classes)), key=rows.__getitem__)
    share = rows[rarest] / len(training.target)

    advice = f'`positive="{classes[rarest]}"`'
    if "positive" not in settings.method.options:
        advice += ' with `algorithm="cart"`'
    advice += " learns where its rate is high"
    if never:
        if len(found) == 1 and len(classes) > 2 and not isinstance(classes[0], str):
            advice += '; if the classes are amounts, use `task="regression"`'
        log.warning(f"No rule predicts {listing([classes[i] for i in never])}; {advice}")
    elif share < _RARE / len(classes) and settings.class_weight is None:
        recall = found[rarest] / rows[rarest]
        log.log(
            logging.WARNING if recall < 0.5 else logging.INFO,
            f"{classes[rarest]!r} is rare ({100 * share:.2g}% of the rows), and the rules find "
            f"{recall:.0%} of it; {advice}",
        )
