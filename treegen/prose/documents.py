"""The targets that are meant for people: text, markdown, csv and tree."""

from collections.abc import Callable, Iterable, Sequence

from treegen.ir.features import Label
from treegen.ir.trees import Ensemble
from treegen.prose.indented import emit_tree as emit_tree
from treegen.prose.layout import as_csv, as_markdown, as_text
from treegen.prose.rule import Rule
from treegen.prose.rulebook import Rulebook
from treegen.prose.selection import filtered, ordered
from treegen.prose.trace import trace_text as trace_text


def _emitter(lay_out: Callable[[Rulebook, Sequence[Rule]], str]) -> Callable[..., str]:
    def emit(
        model: Ensemble,
        *,
        lang: str = "en",
        sort: str = "id",
        classes: Label | Iterable[Label] | None = None,
        min_support: float | None = None,
        min_confidence: float | None = None,
        merge: bool = False,
    ) -> str:
        book = Rulebook(model, lang, merge)
        rules = filtered(model, book.rules(), classes, min_support, min_confidence)
        return lay_out(book, ordered(rules, sort))

    return emit


emit_text = _emitter(as_text)
emit_markdown = _emitter(as_markdown)
emit_csv = _emitter(as_csv)
