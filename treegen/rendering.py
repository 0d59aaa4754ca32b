"""The Jinja environment behind every target."""

from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined


def templates_folder() -> Path:
    """Inside the package when installed from a wheel, beside it in a checkout."""
    package = Path(__file__).parent
    inside = package / "templates"
    return inside if inside.is_dir() else package.parent / "templates"


def settings() -> dict[str, Any]:
    """Shared with the sandbox that runs a user's template, so that both read alike."""
    return {
        "loader": FileSystemLoader(templates_folder()),
        "undefined": StrictUndefined,
        "trim_blocks": True,
        "lstrip_blocks": True,
        "keep_trailing_newline": True,
        "auto_reload": False,
        # Code is escaped in Python, by each language's own rules.
        "autoescape": lambda name: bool(name and name.endswith((".html.jinja", ".svg.jinja"))),
    }


@cache
def environment() -> Environment:
    return Environment(**settings())


def render(template: str, /, **context: object) -> str:
    return environment().get_template(template).render(context)
