"""The report: one HTML page that needs nothing else."""

from itertools import accumulate
from math import isnan

from treegen.analysis.evaluation import evaluate_sample
from treegen.analysis.form import form_for
from treegen.analysis.importance import has_counts, importance
from treegen.analysis.plot import UNSEEN_COLOUR, regions_svg
from treegen.analysis.regions import regions_of
from treegen.analysis.tallies import Sample
from treegen.analysis.text import render_scores
from treegen.ir.cells import as_text
from treegen.ir.features import UNSEEN, Feature
from treegen.ir.trees import Ensemble
from treegen.prose import literals
from treegen.prose.outcomes import names_class
from treegen.prose.picture.colours import class_colour
from treegen.prose.picture.svg import emit_svg
from treegen.prose.rulebook import Rule, Rulebook
from treegen.tables.encoding import decode

MOST_RULES = 2_000  # in the table


def report_page(
    model: Ensemble,
    sample: Sample | None,
    held_out: bool,
    positive: int | None,
    lang: str,
    title: str | None,
) -> str:
    book = Rulebook(model, lang)
    shares = importance(model, (sample.columns, len(sample.actual)) if sample else None)
    used = {model.features[position].name: position for position in model.used_features}
    plotted = [used[name] for name in shares.index if name in used][:2]
    regions = regions_of(model, plotted, sample) if plotted else None
    rules = _listed_rules(book)
    return render_scores(
        "report.html.jinja",
        lang=lang,
        title=title or book.title(),
        model=model,
        book=book,
        rules=rules,
        rules_name_classes=names_class(model, model.trees[0].leaf_nodes[0]),
        note=book.note(rules),
        result=evaluate_sample(model, sample, held_out=held_out) if sample else None,
        importances=[(name, share) for name, share in shares.items() if share],
        has_counts=has_counts(model),
        tree=emit_svg(model, lang=lang),
        regions=regions,
        plot=regions and regions_svg(regions, len(model.classes)),
        held_value=lambda feature, value: _value(book, feature, value),
        form=form_for(model),
        labels=[book.say.label(label) for label in model.classes],
        colours={label: class_colour(i) for i, label in enumerate(model.classes)},
        unseen_colour=UNSEEN_COLOUR,
    )


def _listed_rules(book: Rulebook) -> list[Rule]:
    """As many whole trees as fit or, if not even one does, its rules with the most rows."""
    sizes = [len(tree.leaves) for tree in book.model.trees]
    last = max([sizes[0], *(total for total in accumulate(sizes) if total <= MOST_RULES)])
    rules = [book.rule(rule_id) for rule_id in book.ids[:last]]
    busiest = set(sorted(rules, key=lambda rule: -(rule.support or 0))[:MOST_RULES])
    return [rule for rule in rules if rule in busiest]


def _value(book: Rulebook, feature: Feature, encoded: float) -> str:
    if isnan(encoded):
        return book.say("missing")
    if encoded == UNSEEN and not feature.ordered:
        return book.say("new_category")
    if feature.kind == "number":
        return literals.rounded(encoded)
    [value] = decode([encoded], feature)
    return as_text(value) if feature.in_seconds else book.say.label(value)
