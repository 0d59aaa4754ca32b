"""The workbook for `-o rules.xlsx`: the rules in words, and their formula at work on a table."""

import math
import tomllib
from collections.abc import Mapping, Sequence
from typing import Any

from treegen.checking.examples import example_rows
from treegen.checking.expected import expected_answers
from treegen.codegen.excel.formula import emit_excel, headings
from treegen.codegen.excel.xlsx import Cell, Sheet, table_sheet, xlsx
from treegen.ir.errors import TreegenError
from treegen.ir.trees import Ensemble
from treegen.prose.documents import Page
from treegen.prose.literals import width_of
from treegen.prose.rulebook import Rulebook
from treegen.rendering import templates_folder
from treegen.tables.encoding import decode

_WIDEST = 80  # characters
_FILLED = 0.85  # the share of a line that wrapped words can be trusted to fill
_LINE_HEIGHT, _TALLEST = 15, 409  # points


def workbook(
    model: Ensemble,
    *,
    lang: str = "en",
    rule_id: bool = False,
    rename: Mapping[str, str] | None = None,
) -> bytes:
    """The table has a column of rule ids if its formula fits. `rule_id` insists on one."""
    formula, book = emit_excel(model, rename=rename), Rulebook(model, lang)
    words = tomllib.loads((templates_folder() / "excel" / "words.toml").read_text("utf-8"))[lang]
    encoded, size = example_rows(model)
    answers = expected_answers(model, encoded, size)
    formulas: dict[str, tuple[str, Sequence[Any]]] = {"prediction": (formula, answers.predictions)}
    try:
        ids = emit_excel(model, rule_id=True, rename=rename)
        formulas["rule_id"] = ids, answers.rule_ids[:, 0].tolist()
    except TreegenError:
        if rule_id:
            raise
    columns = {
        name: decode(encoded[position], model.features[position]).tolist()
        for position, name in headings(model, rename).items()
    }
    page = _rules_sheet(words["rules"], Page(book, book.rules()), words["usage"])
    return xlsx(table_sheet(words["table"], columns, formulas), page)


def _rules_sheet(name: str, page: Page, usage: str) -> Sheet:
    """The same table as in Markdown. Paragraphs stand in its widest column, the second."""
    parts = page.parts()
    header, rules = parts["header"], parts["rows"]

    def paragraphs(*texts: str) -> list[list[Cell]]:
        return [[Cell(None), Cell(text, "note")] for text in texts if text]

    styles = ["figure" if is_figure else "words" for _, is_figure in header]
    rows = [
        [Cell(None), Cell(parts["title"], "title")],
        *paragraphs(parts["summary"], *parts["opening"]),
        [],
        [Cell(heading, "heading") for heading, _ in header],
        *(list(map(Cell, rule, styles)) for rule in rules),
        [],
        *paragraphs(parts["note"], usage),
    ]
    longest = [max(map(width_of, column)) for column in zip(*rules, strict=True)]
    widths = [min(max(width + 4, 12), _WIDEST // 2) for width in longest]
    widths[1] = _WIDEST
    return Sheet(name, widths, rows, heights=[_height(row, widths) for row in rows])


def _height(row: Sequence[Cell], widths: Sequence[int]) -> int:
    """Not every viewer fits a row to its wrapped text, and a clipped rule reads as another rule."""
    cells = zip(row, widths, strict=False)
    lines = (math.ceil(width_of(cell.value or "") / (width * _FILLED)) for cell, width in cells)
    return min(_LINE_HEIGHT * max([1, *lines]) + 6, _TALLEST)
