"""The `dot` target, for Graphviz."""

from collections.abc import Iterable

from treegen.ir.trees import Ensemble
from treegen.prose.picture.lettering import wrapped
from treegen.prose.picture.scene import scene_of
from treegen.rendering import render

_MOST_ENDS_ACROSS = 10
_KEYS_PER_ROW = 6


def emit_dot(
    model: Ensemble, *, lang: str = "en", tree: int = 1, max_depth: int | None = None
) -> str:
    scene = scene_of(model, lang, tree, max_depth)
    ends = sum(box.kind != "split" for box in scene.boxes)
    return render(
        "picture/tree.dot.jinja",
        scene=scene,
        title=wrapped(scene.title, 40, 3),
        sideways=model.is_list or ends > _MOST_ENDS_ACROSS,
        keys_per_row=_KEYS_PER_ROW,
        string=_string,
        markup=_markup,
    )


def _string(lines: Iterable[str], padding: str = "") -> str:
    # Graphviz reads both backslash escapes and HTML entities in a label.
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return '"' + "\\n".join(padding + line.translate(escapes) + padding for line in lines) + '"'


def _markup(text: str) -> str:
    """For an HTML-like label, where Graphviz still reads \\N and its kin."""
    return text.translate(str.maketrans({"\\": "\\\\", "&": "&amp;", "<": "&lt;", ">": "&gt;"}))
