"""What a picture of a tree shows, whatever draws it."""

from typing import NamedTuple

from treegen.ir.trees import Ensemble
from treegen.prose import literals
from treegen.prose.outcomes import leaf_prediction, names_class
from treegen.prose.outline import Entry, heading, outline
from treegen.prose.picture.colours import class_colour, tint
from treegen.prose.picture.lettering import wrapped
from treegen.prose.rulebook import Rulebook

MAX_ENDS = 100
_LINE_EMS, _MOST_LINES = 15, 6
_MOST_KEYS = 30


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
    legend: list[tuple[str, str]]  # colours, and what they mean
    notes: list[str]


def scene_of(model: Ensemble, lang: str, tree: int, max_depth: int | None) -> Scene:
    book = Rulebook(model, lang)
    entries = outline(book, tree, max_depth, MAX_ENDS)
    by_class = names_class(model, entries[0].total)
    colours, legend = (_class_colours if by_class else _number_colours)(book, entries)
    boxes = [_box(book, *pair) for pair in zip(entries, colours, strict=True)]
    notes = [book.say("key_purity")] * by_class
    if any(entry.is_fallback for entry in entries):
        notes.append(book.say("key_fallback"))
    if any(box.kind == "cut" for box in boxes):
        notes.append(book.say("key_cut"))
    return Scene(heading(book, tree), boxes, legend, notes + book.wording.caveats())


def _box(book: Rulebook, entry: Entry, colour: str) -> Box:
    say, wording, total = book.say, book.wording, entry.total
    figures = [] if total.support is None else [say.count("row", total.support)]
    share = _class_share(book.model, entry)
    tooltip = wording.sentence(entry.branch) if entry.branch else say("all_rows")
    if len(entry.ids) == 1:
        kind, rule = "leaf", book.rule(entry.ids[0])
        title, tooltip = _answer(book, entry), str(rule)
        if share is not None:
            figures.append(say("correct", literals.percent(share)))
    else:
        kind, title = "cut", say("more_rules", f"{len(entry.ids):,}")
        if entry.split:
            kind, title = "split", wording.names[entry.split.feature]
        if share is not None:
            figures.append(say("share_of", literals.percent(share), _answer(book, entry)))
    details = _lines(say.join("clauses", figures))
    if kind == "leaf":
        details.append(say("rule_id", entry.ids[0]))
    branch = _lines(wording.test(entry.branch)) if entry.branch else []
    return Box(entry, kind, branch, _lines(title), details, tooltip, colour)


def _lines(text: str) -> list[str]:
    return wrapped(text, _LINE_EMS, _MOST_LINES)


def _answer(book: Rulebook, entry: Entry) -> str:
    """The class or number that the rows at this node get, in few words."""
    model, answer = book.model, leaf_prediction(book.model, entry.total)
    if names_class(model, entry.total):
        return book.say.label(answer)
    if len(model.trees) == 1:
        return literals.rounded(float(answer))
    return book.rule(entry.ids[0]).outcome


def _class_share(model: Ensemble, entry: Entry) -> float | None:
    counts = entry.total.counts
    if not any(counts) or not names_class(model, entry.total):
        return None
    return counts[model.classes.index(leaf_prediction(model, entry.total))] / sum(counts)


def _class_colours(book: Rulebook, entries: list[Entry]) -> tuple[list[str], list[tuple[str, str]]]:
    model, colours, shown = book.model, [], set()
    even = 1 / max(len(model.classes), 2)
    for entry in entries:
        index = model.classes.index(leaf_prediction(model, entry.total))
        share = _class_share(model, entry)
        if share is None:  # without counts, the leaves' own shares of each class are the best guide
            share = max(entry.total.value) if model.link == "identity" else 1
        colours.append(tint(class_colour(index), min(max((share - even) / (1 - even), 0), 1)))
        shown.add(index)
    legend = [
        (tint(class_colour(index), 1), wrapped(book.say.label(model.classes[index]), 20, 1)[0])
        for index in sorted(shown)[:_MOST_KEYS]
    ]
    return colours, legend


def _number_colours(
    book: Rulebook, entries: list[Entry]
) -> tuple[list[str], list[tuple[str, str]]]:
    values = [float(leaf_prediction(book.model, entry.total)) for entry in entries]
    low, high = min(values), max(values)
    if not 0 < high - low < float("inf"):
        return [tint(class_colour(0), 0.5)] * len(values), []
    steps = [0, 0.25, 0.5, 0.75, 1]
    legend = [
        (tint(class_colour(0), s), literals.rounded(low + s * (high - low), 4)) for s in steps
    ]
    return [tint(class_colour(0), (value - low) / (high - low)) for value in values], legend
