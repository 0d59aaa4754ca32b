"""Rules laid out as text, Markdown, HTML and CSV."""

import csv
import io
import re
from collections.abc import Callable, Iterable
from typing import Any

from treegen.ir.features import Label
from treegen.ir.trees import Ensemble
from treegen.prose import literals
from treegen.prose.rulebook import Rule, Rulebook
from treegen.prose.selection import filtered, is_ranked, ordered
from treegen.rendering import render

_ENTITIES = {"&": "&amp;", "<": "&lt;"}
# Markup, and what GitHub turns into a link, a mention, an emoji or mathematics.
_MARKUP = re.compile(
    r"[\\`*\[\]|~#$&<@] | (?<![^\W_])_ | _(?![^\W_]) | :(?=\S) | (?<=www)\.", re.X | re.I
)
_TEXT_COLUMNS = ("if", "then", "held_up", "comment")


class Page:
    """Some of a model's rules, in any order.

    ELSE IF means "the rules above do not fit", which is true only of the start of a list in its
    own order. On any other page, a rule of a list names the rules that take precedence over it.
    """

    def __init__(self, book: Rulebook, rules: Iterable[Rule], remark: str = "") -> None:
        self._book, self._say, self._rules, self._remark = book, book.say, list(rules), remark
        in_order = all(rule.position == n for n, rule in enumerate(self._rules, 1))
        self._has_comments = any(book.model.trees[0].comments)
        self._is_chain = book.model.is_list and in_order

    def text(self) -> str:
        blocks = map(self._block, self._rules)
        return render("prose/rules.txt.jinja", blocks=blocks, fill=literals.fill, **self._frame())

    def markdown(self) -> str:
        return render("prose/rules.md.jinja", escape=_markdown, **self.parts())

    def html(self) -> str:
        return render("prose/rules.html.jinja", **self.parts())

    def csv(self) -> str:
        book, output = self._book, io.StringIO()
        writer = csv.writer(output, lineterminator="\n")
        writer.writerow([*map(_cell, self.fields()), "note"])
        # The notes stand beside the first rule, so that every line is a rule.
        notes = [*book.provenance(training=False), *self._opening(), book.note(self._rules)]
        for record in self.records():
            note = self._say.join("sentences", [*filter(None, notes)])
            writer.writerow(map(_cell, [*record.values(), note]))
            notes = []
        text = output.getvalue()
        # Without a byte-order mark, Excel reads UTF-8 as the local code page.
        return text if text.isascii() else "\ufeff" + text

    def parts(self) -> dict[str, Any]:
        """The table of rules and what stands around it, for any layout."""
        return self._table() | self._frame()

    def fields(self) -> list[str]:
        return list(self._record(self._book.rules_of(1)[0]))

    def records(self) -> list[dict[str, object]]:
        return list(map(self._record, self._rules))

    def _record(self, rule: Rule) -> dict[str, object]:
        book, model = self._book, self._book.model
        row: dict[str, object] = {"id": rule.id}
        if book.merge:
            row["covers"] = " ".join(map(str, rule.ids))
        if len(model.trees) > 1:
            row["tree"] = rule.tree
        if model.is_list:
            row["position"] = rule.position
        # Rows of data get sorted and filtered after they leave us, so each is true by itself.
        row["conditions"] = self._say.join("conjunction", rule.standalone_conditions)
        row |= {"outcome": rule.outcome, "prediction": rule.prediction, "support": rule.support}
        if model.classes:
            counts = rule.counts
            row["confidence"] = rule.confidence
            if book.positive is not None:
                row["rate"] = rule.rate
            row["lift"] = rule.lift
            row |= {f"count_{label}": counts.get(label) for label in model.classes}
        if found := rule.held_out:
            names = "rows", "rate" if model.classes else "mean", "low", "high"
            row |= {f"held_out_{name}": x for name, x in zip(names, found, strict=False)}
            row["held_up"] = found.held_up
        if self._has_comments:
            row["comment"] = rule.comment
        return row

    def _conditions(self, rule: Rule) -> tuple[str, ...]:
        """As this page prints them."""
        if self._is_chain:
            return rule.conditions or (rule.premise,)
        return rule.standalone_conditions

    def _block(self, rule: Rule) -> str:
        say = self._say
        heading = say("heading", self._ids(rule))
        if len(self._book.model.trees) > 1:
            heading = say("tree_heading", rule.tree, self._ids(rule))
        new_line = "\n" + " " * min(literals.width_of(heading), literals.WIDTH // 4)
        evidence = rule.evidence
        ending = rule.outcome + (evidence and say("evidence", evidence))
        if self._is_chain and rule.is_otherwise:
            lines = [heading + say("otherwise") + ending]
        else:
            start = heading + say("else_if" if self._is_chain and rule.position > 1 else "if")
            conditions = self._conditions(rule)
            premise = say.join("conjunction", conditions)
            if literals.width_of(start + premise) > literals.WIDTH:
                premise = (new_line + say("further")).join(conditions)
            lines = [start + premise, say("then") + ending]
        if held_out := rule.held_out_evidence:
            lines.append(say("aside", held_out))
        for line in rule.comment.splitlines():
            lines.append(say("comment", literals.visible(line)))
        return new_line.join(lines)

    def _opening(self) -> list[str]:
        comment = _one_line(self._book.model.provenance.comment)
        # "The first rule that fits" would mislead above rules that are out of order.
        is_shuffled = self._book.model.is_list and not self._is_chain
        intro = "" if is_shuffled and not self._book.stands_alone else self._book.intro()
        return [*filter(None, [comment, intro, self._remark])]

    def _frame(self) -> dict[str, object]:
        """What stands around the rules."""
        note = self._book.note(self._rules)
        return {
            "title": self._book.title(),
            "summary": self._book.summary(len(self._rules)),
            "opening": self._opening(),
            "note": note and self._say("note", note),
        }

    def _table(self) -> dict[str, object]:
        """Each column's heading and whether it holds numbers, and the rows. None is left empty."""
        book, say = self._book, self._say
        rows = list(map(self._cells, self._rules))
        keys = [key for key in (rows[0] if rows else ()) if any(row[key] for row in rows)]
        blank = "" if book.positive is None else say.label(book.model.classes[book.positive])
        header = [(say(f"column_{key}", blank), key not in _TEXT_COLUMNS) for key in keys]
        return {"header": header, "rows": [[row[key] for key in keys] for row in rows]}

    def _cells(self, rule: Rule) -> dict[str, str]:
        """By the key of each column's heading. All rules of a model have the same keys."""
        book, say = self._book, self._say
        share = "rate" if book.positive is not None else "agrees" if book.imitates else "correct"
        value = rule.confidence if book.positive is None else rule.rate
        cells = {
            "rule": self._ids(rule),
            "tree": str(rule.tree) if len(book.model.trees) > 1 else "",
            "if": say.join("conjunction", self._conditions(rule)),
            "then": rule.outcome,
            "support": "" if rule.support is None else literals.amount(rule.support),
            share: "" if value is None else literals.percent(value),
            "lift": "",
        }
        if named := rule.named_lift:
            lift, label = named
            cells["lift"] = say("times_for" if label else "times", f"{lift:,.1f}", label)
        if found := rule.held_out:
            figure = "mean" if not book.model.classes else "rate" if share == "rate" else "correct"
            cells["held_out_rows"] = literals.amount(found.rows)
            cells[f"held_out_{figure}"] = "" if found.value is None else book.show(found.value)
            cells["interval"] = book.interval(found)
            cells["held_up"] = say("failed") if found.held_up is False else ""
        cells["comment"] = rule.comment and _one_line(rule.comment)
        return cells

    def _ids(self, rule: Rule) -> str:
        return self._say.join("comma", literals.runs(rule.ids)) if rule.ids[1:] else str(rule.id)


def _emitter(lay_out: Callable[[Page], str]) -> Callable[..., str]:
    def emit(
        model: Ensemble,
        *,
        lang: str = "en",
        sort: str | None = None,
        classes: Label | Iterable[Label] | None = None,
        min_support: float | None = None,
        min_confidence: float | None = None,
        merge: bool = False,
    ) -> str:
        book = Rulebook(model, lang, merge)
        rules = filtered(model, book.rules(), classes, min_support, min_confidence)
        if sort is None and is_ranked(book):
            sort = "rate"
        return lay_out(Page(book, rules if sort is None else ordered(rules, sort)))

    return emit


emit_text = _emitter(Page.text)
emit_markdown = _emitter(Page.markdown)
emit_csv = _emitter(Page.csv)


def _one_line(text: str) -> str:
    return literals.visible(" ".join(text.splitlines()))


def _markdown(text: str) -> str:
    return _MARKUP.sub(lambda match: _ENTITIES.get(match[0], "\\" + match[0]), text)


def _cell(value: object) -> object:
    if isinstance(value, str):
        return literals.inert(literals.visible(value))
    return literals.plain(value) if isinstance(value, float) else value
