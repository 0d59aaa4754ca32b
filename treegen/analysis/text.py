"""What the templates of scores need: numbers for people, and aligned tables."""

from collections.abc import Sequence

from treegen.ir.features import Label
from treegen.prose import literals
from treegen.rendering import render


def render_scores(template: str, /, **context: object) -> str:
    helpers = {helper.__name__: helper for helper in (show, rate, percent, count, number, table)}
    return render(f"report/{template}", **helpers, **context)


def show(label: Label) -> str:
    return literals.visible(literals.plain(label))


def rate(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def percent(value: float | None) -> str:
    return "-" if value is None else literals.percent(value)


def count(value: float | None) -> str:
    return "-" if value is None else f"{value:,.0f}"


def number(value: float | None) -> str:
    return "-" if value is None else literals.rounded(value, 4)


def table(rows: Sequence[Sequence[object]], left: int = 1) -> str:
    return "\n".join(literals.aligned([list(map(str, row)) for row in rows], left, "  "))
