"""Chosen rules laid out as text, Markdown, CSV or HTML."""

import csv
import io
import re
from collections.abc import Sequence

from treegen.prose import literals
from treegen.prose.rule import FIGURES, Rule
from treegen.prose.rulebook import Rulebook
from treegen.rendering import render

WIDTH = 100
_ENTITIES = {"&": "&amp;", "<": "&lt;"}
# Markup, and what GitHub turns into a link, a mention, an emoji or mathematics.
_MARKUP = re.compile(
    r"[\\`*\[\]|~#$&<@] | (?<![^\W_])_ | _(?![^\W_]) | :(?=\S) | (?<=www)\.", re.X | re.I
)


def as_text(book: Rulebook, rules: Sequence[Rule], whole: bool = True) -> str:
    say = book.say
    first, further, then = say("if"), say("further"), say("then")
    blocks = []
    for rule in rules:
        heading = say("heading", _ids(book, rule))
        if len(book.model.trees) > 1:
            heading = say("tree_heading", rule.tree, _ids(book, rule))
        indent = " " * min(literals.columns(heading), WIDTH // 4)
        premise = rule.premise
        if literals.columns(heading + first + premise) > WIDTH:
            premise = f"\n{indent}{further}".join(rule.conditions)
        evidence = rule.evidence
        evidence = evidence and say("evidence", evidence)
        blocks.append(f"{heading}{first}{premise}\n{indent}{then}{rule.outcome}{evidence}")
    return render("prose/rules.txt.jinja", blocks=blocks, fill=fill, **_frame(book, rules, whole))


def as_markdown(book: Rulebook, rules: Sequence[Rule]) -> str:
    header, rows = _table(book, rules)
    return render(
        "prose/rules.md.jinja", header=header, rows=rows, escape=_markdown, **_frame(book, rules)
    )


def as_html(book: Rulebook, rules: Sequence[Rule], whole: bool) -> str:
    header, rows = _table(book, rules)
    return render("prose/rules.html.jinja", header=header, rows=rows, **_frame(book, rules, whole))


def as_csv(book: Rulebook, rules: Sequence[Rule]) -> str:
    records = [record(book, rule) for rule in rules]
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    names = record(book, book.rule(1))
    writer.writerow([*map(_cell, names), "note"])
    # Notes stand beside the first rule that they apply to, so that every line is a rule.
    opening, orders = [book.intro(), book.note()], book.orders()
    for rule, values in zip(rules, records, strict=True):
        note = book.say.join("sentences", [*filter(None, [*opening, orders.pop(rule.tree, "")])])
        writer.writerow(map(_cell, [*values.values(), note]))
        opening = []
    text = output.getvalue()
    # Without a byte-order mark, Excel reads UTF-8 as the local code page.
    return text if text.isascii() else "\ufeff" + text


def record(book: Rulebook, rule: Rule) -> dict[str, object]:
    """A rule as one row of data."""
    row: dict[str, object] = {"id": rule.id}
    if book.merge:
        row["covers"] = " ".join(map(str, rule.ids))
    if len(book.model.trees) > 1:
        row["tree"] = rule.tree
    row |= {"conditions": rule.premise, "outcome": rule.outcome, "prediction": rule.prediction}
    row["support"] = rule.support
    if book.model.classes:
        counts = rule.counts
        row |= {"confidence": rule.confidence, "lift": rule.lift}
        row |= {f"count_{label}": counts.get(label) for label in book.model.classes}
    return row


def fill(text: str) -> str:
    """Wrap a paragraph between its words, or after Chinese punctuation, but not inside quotes."""
    lines, used = [[""]], 0
    for word in re.findall(r'(?:"(?:[^"\\]|\\.)*"|[^ ，。；、])*[ ，。；、]?', text):
        width = literals.columns(word)
        if used and used + width > WIDTH:
            lines.append([])
            used = 0
        lines[-1].append(word)
        used += width
    return "\n".join("".join(line).rstrip() for line in lines).rstrip()


def _frame(book: Rulebook, rules: Sequence[Rule], whole: bool = True) -> dict[str, object]:
    """What stands around the rules. A preview, which is not `whole`, has no closing note."""
    note = book.note() if whole else ""
    return {
        "title": book.title(),
        "summary": book.summary(len(rules)),
        "intro": book.intro(),
        "note": note and book.say("note", note),
        "orders": list(book.orders().values()) if whole else [],
    }


def _table(book: Rulebook, rules: Sequence[Rule]) -> tuple[list[tuple[str, bool]], list[list[str]]]:
    """Each column's heading and whether it holds numbers, then the rows. None is left empty."""
    say = book.say
    cells = {
        "rule": [_ids(book, rule) for rule in rules],
        "tree": [str(rule.tree) if len(book.model.trees) > 1 else "" for rule in rules],
        "if": [rule.premise for rule in rules],
        "then": [rule.outcome for rule in rules],
    }

    def times(lift: float) -> str:
        return say("times", f"{lift:,.1f}")

    for figure, show in zip(FIGURES, (literals.amount, literals.percent, times), strict=True):
        values = (getattr(rule, figure) for rule in rules)
        cells[figure] = ["" if value is None else show(value) for value in values]
    kept = {key: column for key, column in cells.items() if any(column)}
    header = [(say(f"column_{key}"), key not in ("if", "then")) for key in kept]
    return header, [list(row) for row in zip(*kept.values(), strict=True)]


def _ids(book: Rulebook, rule: Rule) -> str:
    return book.say.join("comma", literals.runs(rule.ids)) if rule.ids[1:] else str(rule.id)


def _markdown(text: str) -> str:
    return _MARKUP.sub(lambda match: _ENTITIES.get(match[0], "\\" + match[0]), text)


def _cell(value: object) -> object:
    if isinstance(value, str):
        return literals.inert(literals.visible(value))
    return literals.plain(value) if isinstance(value, float) else value
