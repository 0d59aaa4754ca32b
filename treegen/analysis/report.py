"""The report: one HTML page that needs nothing else."""

from dataclasses import replace
from itertools import accumulate
from math import isnan
from typing import NamedTuple

import numpy as np

from treegen.analysis.counts import Counts, own_counts, rule_groups
from treegen.analysis.evaluation import Evaluation, evaluate_counts
from treegen.analysis.form import form_for
from treegen.analysis.gains import Gains, default_positive, gains_of
from treegen.analysis.importance import has_counts, importance
from treegen.analysis.plot import UNSEEN_COLOUR, regions_svg
from treegen.analysis.regions import regions_of
from treegen.analysis.segments import Segment, segments_of
from treegen.analysis.tallies import Sample, counts_of
from treegen.analysis.text import render_scores
from treegen.ir.cells import as_text
from treegen.ir.features import UNSEEN, Feature
from treegen.ir.trees import Ensemble
from treegen.prose import literals
from treegen.prose.outcomes import names_class
from treegen.prose.picture.colours import class_colour
from treegen.prose.picture.scene import MAX_ENDS
from treegen.prose.picture.svg import emit_svg
from treegen.prose.rulebook import Rule, Rulebook
from treegen.prose.selection import is_ranked
from treegen.rewrite.figures import with_held_out
from treegen.tables.encoding import decode

MOST_RULES = 2_000  # in the table
MOST_DRAWN = 500  # leaves, in the picture of a whole tree
_CURVE_POINTS = 201


class Opening(NamedTuple):
    """What the page leads with, and the rows that its figures describe."""

    basis: str  # an `Origin`, `Provenance.figures`, or "predicted" for a number with no answers
    rows: int
    segments: list[Segment]
    gains: Gains | None
    is_chosen_in_training: bool  # whether the training rows chose the segments


def report_page(
    model: Ensemble,
    sample: Sample | None,
    held_out: bool,
    positive: int | None,
    lang: str,
    title: str | None,
) -> str:
    positive = default_positive(model) if positive is None else positive
    counts = counts_of(model, sample) if sample else None
    result = evaluate_counts(model, counts, held_out, positive) if counts else None
    opening = _opening(model, counts, result, positive)
    book = Rulebook(_as_shown(model, counts, result, positive), lang)
    shares = importance(model, (sample.columns, len(sample.actual)) if sample else None)
    used = {model.features[position].name: position for position in model.used_features}
    plotted = [used[name] for name in shares.index if name in used][:2]
    regions = regions_of(model, plotted, sample) if plotted else None
    rules = _listed_rules(book)
    featured = [book.rule(book.ids[each.place]) for each in opening.segments] if opening else []
    return render_scores(
        "report.html.jinja",
        lang=lang,
        title=title or book.title(),
        model=model,
        book=book,
        positive=positive,
        opening=opening,
        featured=featured,
        curve=opening and opening.gains and _curve(opening.gains),
        rules=rules,
        rules_name_classes=names_class(model, model.trees[0].leaf_nodes[0]),
        result=result,
        importances=[(name, share) for name, share in shares.items() if share],
        has_counts=has_counts(model),
        tree=emit_svg(book.model, lang=lang),
        whole_tree=_whole_tree(book.model, lang),
        regions=regions,
        plot=regions and regions_svg(regions, len(model.classes)),
        held_value=lambda feature, value: _value(book, feature, value),
        form=form_for(model),
        labels=[book.say.label(label) for label in model.classes],
        colours={label: class_colour(i) for i, label in enumerate(model.classes)},
        unseen_colour=UNSEEN_COLOUR,
    )


def _as_shown(
    model: Ensemble, counts: Counts | None, result: Evaluation | None, positive: int | None
) -> Ensemble:
    """The model whose rules all show one class's rate, and the held-out figures if there are any.

    An imitation stays as it is, since its figures describe another model's answers.
    """
    if len(model.trees) > 1 or model.provenance.figures == "imitation":
        return model
    if counts and result and result.origin == "held_out":
        model = with_held_out(model, counts.first_tree)
    return replace(model, provenance=replace(model.provenance, positive=positive))


def _opening(
    model: Ensemble, counts: Counts | None, result: Evaluation | None, positive: int | None
) -> Opening | None:
    """From the given rows, or else from the model's held-out rows, or else from its own."""
    own, stored = own_counts(model), model.trees[0].held_out
    basis: str = model.provenance.figures
    if result:
        basis = result.origin
    elif any(tally.rows for tally in stored):
        basis = "held_out"
        counts = Counts(rule_groups(model, stored, len(model.classes)), model.classes)
    else:
        counts = own
    if not counts or not counts.answered:
        return None
    if counts is own and not model.classes:
        basis = "predicted"
    chosen_on, segments = own if own and own.answered else counts, []
    if len(model.trees) == 1:
        segments = segments_of(counts.groups, chosen_on.groups, positive)
    gains = None if positive is None or basis == "imitation" else gains_of(counts, positive)
    in_training = chosen_on is own and model.provenance.figures == "training"
    return Opening(basis, counts.answered, segments, gains, in_training)


def _curve(gains: Gains) -> list[tuple[float, float]]:
    """Points of the gains curve, as shares of all rows and of the class."""
    taken, found = (totals / totals[-1] for totals in gains.curve)
    if len(taken) > _CURVE_POINTS:
        even = np.linspace(0, 1, _CURVE_POINTS)
        taken, found = even, np.interp(even, taken, found)
    return list(zip(taken.tolist(), found.tolist(), strict=True))


def _whole_tree(model: Ensemble, lang: str) -> str | None:
    """The picture with nothing folded, if the usual one folds and this one is not too large."""
    tree = model.trees[0]
    if len(model.trees) > 1 or not MAX_ENDS < len(tree.leaves) <= MOST_DRAWN:
        return None
    return emit_svg(model, lang=lang, max_depth=tree.depth)


def _listed_rules(book: Rulebook) -> list[Rule]:
    """As many whole trees as fit or, if not even one does, its rules with the most rows."""
    sizes = [len(tree.leaves) for tree in book.model.trees]
    last = max([sizes[0], *(total for total in accumulate(sizes) if total <= MOST_RULES)])
    rules = [book.rule(rule_id) for rule_id in book.ids[:last]]
    busiest = set(sorted(rules, key=lambda rule: -(rule.support or 0))[:MOST_RULES])
    listed = [rule for rule in rules if rule in busiest]
    if is_ranked(book):
        listed.sort(key=lambda rule: (-(rule.rate or 0), -(rule.support or 0)))
    return listed


def _value(book: Rulebook, feature: Feature, encoded: float) -> str:
    if isnan(encoded):
        return book.say("missing")
    if encoded == UNSEEN and not feature.ordered:
        return book.say("new_category")
    if feature.kind == "number":
        return literals.rounded(encoded)
    [value] = decode([encoded], feature)
    return as_text(value) if feature.in_seconds else book.say.label(value)
