"""Decision regions as inline SVG, drawn by matplotlib."""

import io
import time
import warnings
from typing import TYPE_CHECKING

import numpy as np

from treegen.analysis.regions import Axis, Regions
from treegen.analysis.text import show
from treegen.ir.errors import require
from treegen.ir.features import DAY
from treegen.ir.formulas import Floats
from treegen.prose.picture.colours import class_colour, tint
from treegen.prose.picture.lettering import ems, wrapped

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis as Side
    from matplotlib.figure import Figure

UNSEEN_COLOUR = "#777777"
_FONT, _WIDTH, _HEIGHT = 9, 460, 280  # points; the last two are those of the plane itself
_LONGEST_TICK, _LONGEST_TITLE = 14, 28  # ems
_STYLE = {
    "svg.fonttype": "none",  # text stays text, so that the browser's fonts can show any script
    "svg.hashsalt": "treegen",  # the same ids on every run
    "text.parse_math": False,  # a $ in a name is a dollar
    "font.size": _FONT,
    "axes.edgecolor": "#c5cad3",
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-6, 10),
    "axes.labelpad": 8,
    "xtick.color": "#4b5565",
    "ytick.color": "#4b5565",
}


def regions_svg(regions: Regions, classes: int) -> str:
    style = require("matplotlib.style", "report")
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure, plane = _frame(regions.axes)
        _draw(plane, regions, classes)
        output = io.StringIO()
        undated = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(output, format="svg", dpi=200, metadata=undated, bbox_inches="tight")
    svg = output.getvalue()
    return svg[svg.index("<svg") :]


def _frame(axes: list[Axis]) -> tuple["Figure", "Axes"]:
    from matplotlib.figure import Figure

    height = _HEIGHT if axes[1:] else _HEIGHT / 3
    figure = Figure(figsize=(_WIDTH / 72, height / 72))
    plane = figure.add_axes((0, 0, 1, 1), ylim=(-0.5, 0.5), yticks=[])
    for axis, side in zip(axes, (plane.xaxis, plane.yaxis), strict=False):
        _mark(side, axis)
        side.set_label_text(_shortened(axis.feature.name, _LONGEST_TITLE), fontweight="bold")
    ticks = plane.get_xticklabels()
    if max(ems(tick.get_text()) for tick in ticks) * _FONT > 0.85 * _WIDTH / len(ticks):
        for tick in ticks:
            tick.set(rotation=35, horizontalalignment="right", rotation_mode="anchor")
    return figure, plane


def _mark(side: "Side", axis: Axis) -> None:
    """Set one side's range and ticks."""
    from matplotlib.ticker import MaxNLocator

    feature, (low, high) = axis.feature, _scaled(axis, axis.edges[[0, -1]])
    side.set_view_interval(low, high, ignore=True)
    if feature.kind == "date":
        dates = require("matplotlib.dates", "report")
        side.set_major_locator(dates.AutoDateLocator(minticks=3, maxticks=7))
        side.set_major_formatter(dates.DateFormatter("%Y-%m-%d" + " %H:%M" * int(high - low < 4)))
    elif feature.kind == "time":
        side.set_major_locator(MaxNLocator(6))
        side.set_major_formatter(
            lambda seconds, _: time.strftime("%H:%M:%S", time.gmtime(seconds % DAY))
        )
    elif feature.kind == "number":
        side.set_major_locator(MaxNLocator(8, steps=[1, 2, 5, 10], integer=feature.whole))
    else:
        labels = (show(feature.categories[int(code)]) for code in axis.values)
        side.set_ticks(range(len(axis.values)), [_shortened(x, _LONGEST_TICK) for x in labels])
        side.set_ticks(axis.edges, minor=True)
        side.set_tick_params(which="both", length=0)
        side.grid(which="minor", color="white", linewidth=2)


def _draw(plane: "Axes", regions: Regions, classes: int) -> None:
    from matplotlib import colormaps
    from matplotlib.colors import ListedColormap, Normalize

    axes, count = regions.axes, len(regions.actual)
    edges = [_scaled(axis, axis.edges) for axis in axes] + [np.array([-0.5, 0.5])]
    # Rows that share a category or a small whole number are spread out around it.
    spread = np.random.default_rng(0).uniform(-0.38, 0.38, (2, count))
    for i, (axis, places) in enumerate(zip(axes, regions.points, strict=True)):
        spread[i] = places + spread[i] if axis.coarse else _scaled(axis, places)
    if classes:
        colours = [*map(class_colour, range(classes)), UNSEEN_COLOUR]
        palette = ListedColormap([tint(colour, 0.3) for colour in colours])
        scale = Normalize(-0.5, classes + 0.5)
        dots = np.array(colours)[regions.actual.clip(max=classes)].tolist()
    else:
        palette = ListedColormap(colormaps["YlGnBu"](np.linspace(0.05, 0.85, 256)))
        values = np.concatenate([regions.predicted.ravel(), regions.actual])
        scale = Normalize()
        scale.autoscale(np.ma.masked_invalid(values))
        dots = palette(scale(regions.actual))
    mesh = plane.pcolormesh(
        edges[0], edges[1], regions.predicted, cmap=palette, norm=scale, rasterized=True
    )
    outline = "white" if classes else "#1f2937"
    size = 36 if count <= 200 else 18
    x, y = spread
    plane.scatter(x, y, size, dots, edgecolors=outline, linewidths=0.4, zorder=3, gid="points")
    plane.set(xlim=edges[0][[0, -1]], ylim=edges[1][[0, -1]])
    if not axes[-1].feature.ordered:
        plane.invert_yaxis()  # categories read from the top
    if not classes:
        key = plane.inset_axes((1.03, 0, 0.025, 1))
        plane.figure.colorbar(mesh, key)


def _scaled(axis: Axis, places: Floats) -> Floats:
    """matplotlib counts dates in days, within the years 1 to 9999."""
    return (places / DAY).clip(-719_161, 2_932_895) if axis.feature.kind == "date" else places


def _shortened(text: str, width: float) -> str:
    # On one line, since only then does matplotlib leave the alignment to the browser.
    return "".join(wrapped(show(text), width, 1))
