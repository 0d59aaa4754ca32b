"""The tree as indented text."""

from treegen.ir.trees import Ensemble
from treegen.prose.literals import fill
from treegen.prose.outline import Entry, entropy, heading, notes, outline, tally, way_in
from treegen.prose.rulebook import Rulebook
from treegen.rendering import render


def emit_tree(
    model: Ensemble, *, lang: str = "en", tree: int = 1, max_depth: int | None = None
) -> str:
    book = Rulebook(model, lang)
    entries = outline(book, tree, max_depth)
    lines: list[str] = []
    margins: list[str] = []  # for each entry, what stands before the lines of its children
    for entry in entries:
        if entry.parent is None:
            stem = margin = ""
        else:
            stem = margins[entry.parent] + ("└─ " if entry.is_last else "├─ ")
            margin = margins[entry.parent] + ("   " if entry.is_last else "│  ")
        margins.append(margin)
        lines.append(stem + _line(book, entry))
    note = book.say.join("sentences", notes(book, entries))
    return render(
        "prose/tree.txt.jinja",
        title=heading(book, tree),
        summary=book.summary(),
        lines=lines,
        note=note and book.say("note", note),
        fill=fill,
    )


def _line(book: Rulebook, entry: Entry) -> str:
    say, total = book.say, entry.total
    text = " ".join(way_in(book, entry))
    facts = [tally(say, book.model.classes, total.support, total.counts)]
    if any(total.counts):
        facts.append(say("entropy", f"{entropy(total.counts):.4f}"))
    if len(entry.ids) == 1:
        text = say("leads_to", text, book.rule(entry.ids[0]).outcome)
        facts.insert(0, say("rule_id", entry.ids[0]))
    elif entry.split is None:
        text = say("leads_to", text, say("more_rules", f"{len(entry.ids):,}"))
    known = say.join("semicolon", [fact for fact in facts if fact])
    return text + (known and say("evidence", known))
