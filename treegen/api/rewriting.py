"""`shorten`, `distill` and `recount`: each makes a new model from one that exists."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import replace

from numpy.typing import ArrayLike

from treegen.analysis.tallies import Sample, tallies_of
from treegen.api.emitting import as_model
from treegen.api.samples import encoded_rows, rule_counts_for
from treegen.ir.errors import TreegenError
from treegen.ir.features import Label
from treegen.learners.distilling import distilled
from treegen.learners.settings import Settings
from treegen.model import Model, Rows
from treegen.prose.selection import class_named
from treegen.rewrite.figures import with_held_out, with_missing_shares, with_tallies
from treegen.rewrite.shortening import shortened
from treegen.tables.columns import listing


def shorten(
    model: object,
    classes: Label | Iterable[Label] | None = None,
    data: Rows | None = None,
    *,
    target: str | ArrayLike | None = None,
) -> Model:
    """A short ordered list that gives every possible row the same label as this tree or list.

    Args:
        model: A Model, or anything that `convert` takes.
        classes: One or more classes whose rules must each stand alone, whatever their order.
        data: Rows with answers, for the figures. Without them, a rule has figures only where
            they follow from the model's own.
        target: The column of answers, if it is not the model's target; or the answers.
    """
    ensemble = as_model(model).ensemble
    wanted = [classes] if isinstance(classes, str | int | float) else classes or ()
    if wanted and not ensemble.classes:
        raise TreegenError("this model predicts a number, so it has no `classes=` to choose")
    short = Model(shortened(ensemble, [class_named(ensemble, label) for label in wanted]))
    if data is not None:
        return recount(short, data, target=target)
    if unknown := sum(rule.support is None for rule in short.rules):
        logging.getLogger("treegen").info(
            f"The figures of {unknown} of the rules do not follow from the model's; "
            "`data=` counts them"
        )
    return short


def distill(
    model: object,
    data: Rows,
    max_rules: int | None = 12,
    *,
    max_conditions: int | None = None,
    seed: int = 0,
    progress: Callable[[float], None] | None = None,
) -> Model:
    """A short list that imitates the model, or a small tree if the model predicts a number.

    `data` needs no answers. A fifth of its rows is held out to measure `Model.fidelity`.
    `max_rules` counts the closing "otherwise"; with None, cross-validation alone sets the length.
    """
    teacher = as_model(model).ensemble
    algorithm = "list" if teacher.classes else "cart"
    settings = Settings(algorithm, max_rules=max_rules, max_conditions=max_conditions, seed=seed)
    student, rows = distilled(teacher, *encoded_rows(teacher, data), settings, progress)
    # The learner also counted synthetic rows, and the figures must speak of real ones.
    sample = Sample(dict(enumerate(rows.columns)), rows.target, rows.classes)
    counted = with_tallies(student, tallies_of(student, sample))
    return Model(replace(counted, provenance=student.provenance))


def recount(
    model: object, data: Rows, *, target: str | ArrayLike | None = None, held_out: bool = False
) -> Model:
    """The same rules with figures from these rows. No prediction changes.

    A single tree or list also takes its probabilities from them. With `held_out`, it keeps its
    own figures and probabilities, and shows those of these rows beside them. `target` is as in
    `evaluate`.
    """
    ensemble = as_model(model).ensemble
    if held_out and len(ensemble.trees) > 1:
        raise TreegenError(
            "`held_out=True` is for a single tree or list; evaluate scores any model"
        )
    tallies, labels, missing_shares = rule_counts_for(ensemble, data, target)
    if further := labels[len(ensemble.classes) :]:
        raise TreegenError(
            f"the answers include {listing(further, 4)}, but the model's classes are only "
            f"{listing(ensemble.classes, 4)}; correct those rows or leave them out"
        )
    if held_out:
        return Model(with_held_out(ensemble, tallies[0]))
    return Model(with_tallies(with_missing_shares(ensemble, missing_shares), tallies))
