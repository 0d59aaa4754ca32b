"""Where each box of a picture goes: level by level, with subtrees packed side by side.

This is Reingold and Tilford's (1981) tidy drawing of trees, for boxes of different sizes.
"""

from dataclasses import dataclass
from itertools import accumulate
from math import ceil
from typing import NamedTuple

from treegen.prose.picture.lettering import ems
from treegen.prose.picture.scene import Box

FONT, LINE = 12, 16
_TITLE_FONT = 14.3  # 13 pixels, bold
_PADDING = 6
_BETWEEN_SIBLINGS, _BETWEEN_LEVELS = 12, 32
_STUB = 16  # of a line, from its last bend to the child
_WIDEST_UPRIGHT = 1300


@dataclass
class Cell:
    """A box, and above it the words on its branch. `x` and `y` are their top left corner."""

    box: Box
    width: int
    above: int
    height: int  # of both
    x: int = 0
    y: int = 0
    edge: str = ""  # an SVG path from its parent

    @property
    def middle(self) -> int:
        """How far below `y` the middle of the box is."""
        return (self.above + self.height) // 2


class _Contour(NamedTuple):
    """A subtree's extent on each level, the deepest first, to be moved by `shift`."""

    extents: list[tuple[int, int]]
    shift: int


def arranged(boxes: list[Box], is_list: bool) -> tuple[list[Cell], bool]:
    """The cells, and whether they run from left to right, as a list and a wide tree do."""
    cells = [_cell(box) for box in boxes]
    widths, heights = [cell.width for cell in cells], [cell.height for cell in cells]
    children: list[list[int]] = [[] for _ in cells]
    for index, box in enumerate(boxes):
        if box.entry.parent is not None:
            children[box.entry.parent].append(index)
    xs = _across(children, widths, [width // 2 for width in widths], centred=True)
    sideways = is_list or max(map(sum, zip(xs, widths, strict=True))) > _WIDEST_UPRIGHT
    if sideways:
        # Level with its first child, the root is at the top left, where a reader starts.
        ys = _across(children, heights, [cell.middle for cell in cells], centred=False)
        xs = _along(boxes, widths)
    else:
        ys = _along(boxes, heights)
    for cell, x, y in zip(cells, xs, ys, strict=True):
        cell.x, cell.y = x, y
        if cell.box.entry.parent is not None:
            cell.edge = _edge(cells[cell.box.entry.parent], cell, sideways)
    return cells, sideways


def _cell(box: Box) -> Cell:
    widths = [FONT * ems(line) for line in box.branch + box.details]
    widths += [_TITLE_FONT * ems(line) for line in box.title]
    above = len(box.branch) * LINE + 2 * bool(box.branch)
    height = above + len(box.title + box.details) * LINE + 2 * _PADDING
    return Cell(box, 2 * (ceil(max(widths) / 2) + _PADDING), above, height)


def _across(
    children: list[list[int]], sizes: list[int], anchors: list[int], centred: bool
) -> list[int]:
    """Where each cell starts, in the direction in which siblings follow each other.

    `anchors` are the points within cells where lines meet them.
    """
    contours: dict[int, _Contour] = {}  # each measured from its root's anchor
    places = [0] * len(sizes)  # of anchors: first from their parent's, then from the root's
    for index in reversed(range(len(sizes))):
        contour = _Contour([], 0)
        if below := children[index]:
            for child in below:
                contour, places[child] = _packed(contour, contours.pop(child))
            middle = (places[below[len(below) // 2]] + places[below[(len(below) - 1) // 2]]) // 2
            origin = middle if centred else 0
            for child in below:
                places[child] -= origin
            contour = _Contour(contour.extents, contour.shift - origin)
        start = -anchors[index] - contour.shift
        contour.extents.append((start, start + sizes[index]))
        contours[index] = contour
    for index, below in enumerate(children):
        for child in below:
            places[child] += places[index]
    starts = [place - anchor for place, anchor in zip(places, anchors, strict=True)]
    least = min(starts)
    return [start - least for start in starts]


def _packed(first: _Contour, second: _Contour) -> tuple[_Contour, int]:
    """Put the second as close after the first as it fits: their contour, and how far it moved."""
    shared = [
        (a[0] + first.shift, a[1] + first.shift, b[0] + second.shift, b[1] + second.shift)
        for a, b in zip(reversed(first.extents), reversed(second.extents), strict=False)
    ]
    move = max((end + _BETWEEN_SIBLINGS - start for _, end, start, _ in shared), default=0)
    is_deeper = len(second.extents) > len(first.extents)
    both = _Contour(second.extents, second.shift + move) if is_deeper else first
    for level, (start, _, _, end) in enumerate(shared, 1):
        both.extents[-level] = start - both.shift, end + move - both.shift
    return both, move


def _along(boxes: list[Box], sizes: list[int]) -> list[int]:
    """Where each cell starts, in the direction in which the tree grows."""
    levels = [0] * (max(box.entry.depth for box in boxes) + 1)
    for box, size in zip(boxes, sizes, strict=True):
        levels[box.entry.depth] = max(levels[box.entry.depth], size + _BETWEEN_LEVELS)
    starts = list(accumulate(levels, initial=0))
    return [starts[box.entry.depth] for box in boxes]


def _edge(parent: Cell, child: Cell, sideways: bool) -> str:
    if sideways:
        start, end = parent.y + parent.middle, child.y + child.middle
        return f"M{parent.x + parent.width} {start}H{child.x - _STUB}V{end}H{child.x}"
    start, end = (cell.x + cell.width // 2 for cell in (parent, child))
    return f"M{start} {parent.y + parent.height}V{child.y - _STUB}H{end}V{child.y}"
