"""What a picture of a tree shows, whatever draws it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

from treegen.ir.features import Label
from treegen.ir.rules import answers_of
from treegen.ir.trees import Conjunction, Ensemble, Tree
from treegen.prose import literals
from treegen.prose.outcomes import contribution, names_class
from treegen.prose.outline import Entry, heading, notes, outline, way_in
from treegen.prose.picture.colours import class_colour, tint
from treegen.prose.picture.lettering import wrapped
from treegen.prose.rulebook import Rule, Rulebook

MAX_ENDS = 100
_LINE_EMS, _LIST_EMS, _MOST_LINES = 15, 36, 6
_MOST_KEYS = 30
_NO_COLOUR = "#f4f4f4"

Legend: TypeAlias = list[tuple[str, str]]  # colours, and what they mean


class Box(NamedTuple):
    entry: Entry
    kind: str  # "split", "leaf", or "cut" for a part that is not drawn
    branch: list[str]  # the lines on the way in
    title: list[str]  # the feature that it tests, or the outcome
    details: list[str]
    tooltip: str
    colour: str


class Scene(NamedTuple):
    title: str
    boxes: list[Box]  # parents first
    legend: Legend
    notes: list[str]


def scene_of(model: Ensemble, lang: str, tree: int, max_depth: int | None) -> Scene:
    book = Rulebook(model, lang)
    entries = outline(book, tree, max_depth, MAX_ENDS)
    answers = [_answer(book, tree, entry) for entry in entries]
    keys = []
    if book.positive is not None and all(any(entry.total.counts) for entry in entries):
        rates = [_share(entry, book.positive) for entry in entries]
        colours, legend = _shades(rates, book.share, class_colour(book.positive))
    elif names_class(model, entries[0].total):
        colours, legend = _class_colours(book, entries, answers)
        keys.append(book.say("key_purity"))
    else:
        numbers = [None if answer is None else float(answer) for answer in answers]
        colours, legend = _shades(
            numbers, lambda number: literals.rounded(number, 4), class_colour(0)
        )
    boxes = [_box(book, *parts) for parts in zip(entries, answers, colours, strict=True)]
    if any(box.kind == "cut" for box in boxes):
        keys.append(book.say("key_cut"))
    keys += book.provenance(training=False) + notes(book, entries)
    return Scene(heading(book, tree), boxes, legend, keys)


def _answer(book: Rulebook, tree: int, entry: Entry) -> Label | None:
    """A leaf's class or number. For several leaves, their commonest class or mean, if known."""
    model, total = book.model, entry.total
    if len(entry.ids) == 1:
        return book.rule(entry.ids[0]).prediction
    if any(total.counts) and names_class(model, total):
        return model.classes[total.counts.index(max(total.counts))]
    if len(model.trees) > 1:
        return contribution(model, total)
    if not total.value:
        return None
    stump = Tree((total,), model.trees[tree - 1].output)
    return answers_of(replace(model, trees=(stump,)))[0].prediction


def _box(book: Rulebook, entry: Entry, answer: Label | None, colour: str) -> Box:
    say, model, total = book.say, book.model, entry.total
    is_leaf = len(entry.ids) == 1
    figures = [] if total.support is None else [say.count("row", total.support)]
    if answer is not None and any(total.counts) and names_class(model, total):
        index = model.classes.index(answer) if book.positive is None else book.positive
        share = _share(entry, index)
        own = say("share_of", literals.percent(share), say.label(model.classes[index]))
        figures.append(book.share(share) if is_leaf else own)
    details = _lines(say.join("clauses", figures))
    tooltip = " ".join(way_in(book, entry))
    if is_leaf:
        rule = book.rule(entry.ids[0])
        kind, title, tooltip = "leaf", _short_outcome(book, rule), str(rule)
        details.append(say("rule_id", rule.id))
    elif entry.split is None:
        kind, title = "cut", say("more_rules", f"{len(entry.ids):,}")
    elif isinstance(entry.split, Conjunction):
        kind, title = "split", say("all_rows")
    else:
        kind, title = "split", book.wording.names[entry.split.feature]
    return Box(entry, kind, _branch(book, entry), _lines(title), details, tooltip, colour)


def _branch(book: Rulebook, entry: Entry) -> list[str]:
    if entry.parent is None:
        return []
    if not book.model.is_list:
        return _lines(book.wording.test(entry.tests[0]))
    return [line for part in way_in(book, entry) for line in wrapped(part, _LIST_EMS, _MOST_LINES)]


def _lines(text: str) -> list[str]:
    return wrapped(text, _LINE_EMS, _MOST_LINES)


def _short_outcome(book: Rulebook, rule: Rule) -> str:
    if names_class(book.model, rule.source.leaf):
        return book.say.label(rule.prediction)
    return literals.rounded(float(rule.prediction)) if rule.source.answer else rule.outcome


def _share(entry: Entry, index: int) -> float:
    return entry.total.counts[index] / sum(entry.total.counts)


def _class_colours(
    book: Rulebook, entries: list[Entry], answers: list[Label | None]
) -> tuple[list[str], Legend]:
    model, colours, shown = book.model, [], set()
    even = 1 / max(len(model.classes), 2)
    for entry, answer in zip(entries, answers, strict=True):
        if answer is None:
            colours.append(_NO_COLOUR)
            continue
        index, value = model.classes.index(answer), entry.total.value
        if any(entry.total.counts):
            share = _share(entry, index)
        else:  # the leaves' own shares of each class are the best guide, if that is what they hold
            holds_shares = len(value) == len(model.classes) and not model.output.probability_steps
            share = value[index] if holds_shares else 1
        colours.append(tint(class_colour(index), min(max((share - even) / (1 - even), 0), 1)))
        shown.add(index)
    legend = [
        (tint(class_colour(index), 1), wrapped(book.say.label(model.classes[index]), 20, 1)[0])
        for index in sorted(shown)[:_MOST_KEYS]
    ]
    return colours, legend


def _shades(
    values: Sequence[float | None], show: Callable[[float], str], colour: str
) -> tuple[list[str], Legend]:
    """One colour, deeper for a higher number or rate."""
    known = [value for value in values if value is not None]
    low, high = min(known), max(known)
    if not 0 < high - low < float("inf"):
        return [tint(colour, 0.5)] * len(values), []
    legend = [(tint(colour, s), show(low + s * (high - low))) for s in (0, 0.25, 0.5, 0.75, 1)]
    shades = [_NO_COLOUR if x is None else tint(colour, (x - low) / (high - low)) for x in values]
    return shades, legend
