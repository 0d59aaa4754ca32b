"""The `svg` target. It needs no Graphviz."""

from math import ceil

from treegen.ir.trees import Ensemble
from treegen.prose.literals import runs
from treegen.prose.picture.lettering import ems, wrapped
from treegen.prose.picture.placement import FONT, LINE, arranged
from treegen.prose.picture.scene import scene_of
from treegen.rendering import render

_MARGIN = 16
_NARROWEST, _WIDEST_TEXT = 480, 900
_TITLE_FONT, _ROW = 17.6, 22  # 16 pixels, bold; the height of a line of the title or legend
_SWATCH_AND_GAPS = 34


def emit_svg(
    model: Ensemble, *, lang: str = "en", tree: int = 1, max_depth: int | None = None
) -> str:
    scene = scene_of(model, lang, tree, max_depth)
    cells, sideways = arranged(scene.boxes, model.is_list)
    tree_width = max(cell.x + cell.width for cell in cells)
    width = max(tree_width, _NARROWEST)
    text_width = min(width, _WIDEST_TEXT)
    # The legend and notes go first, where a reader of a tall picture sees them.
    title = wrapped(scene.title, text_width / _TITLE_FONT, 3)
    keys, top = _legend(scene.legend, text_width, len(title) * _ROW + 6)
    notes = [line for note in scene.notes for line in wrapped(note, text_width / FONT, 9)]
    tree_top = top + (len(notes) + 1) * LINE
    return render(
        "picture/tree.svg.jinja",
        lang=lang,
        width=width + 2 * _MARGIN,
        height=tree_top + max(cell.y + cell.height for cell in cells) + 2 * _MARGIN,
        margin=_MARGIN,
        line=LINE,
        row=_ROW,
        title=title,
        keys=keys,
        notes=notes,
        notes_top=top,
        tree_left=(width - tree_width) // 2,
        tree_top=tree_top,
        cells=cells,
        sideways=sideways,
        runs=runs,
    )


def _legend(
    legend: list[tuple[str, str]], width: int, top: int
) -> tuple[list[tuple[int, int, str, str]], int]:
    """Each key's x, y, colour and text, in rows; then the y below them."""
    keys, x, y = [], 0, top
    for colour, text in legend:
        size = ceil(FONT * ems(text)) + _SWATCH_AND_GAPS
        if x + size > width:
            x, y = 0, y + _ROW
        keys.append((x, y, colour, text))
        x += size
    return keys, y + _ROW * bool(keys)
