"""The table of targets."""

import inspect
from collections.abc import Iterable
from pkgutil import resolve_name
from typing import NamedTuple

from treegen.ir.bulk import uncollected
from treegen.ir.errors import TreegenError
from treegen.ir.trees import Ensemble


class Target(NamedTuple):
    """Functions are named as "module:function" within treegen, and imported when first used."""

    emitter: str  # takes the model and the target's options as keywords, and returns the text
    suffix: str | None = None  # of the files that `-o` writes it to
    runner: str | None = None  # runs the text for `verify`, as checking/runners describes

    @property
    def is_page(self) -> bool:
        """Whether it is only for reading. The others are run, or loaded again."""
        return self.emitter.startswith("prose.") and self.suffix != ".rules"


TARGETS = {
    "python": Target("codegen.python:emit_python", ".py", "checking.runners.python:run"),
    "numpy": Target("codegen.numpy:emit_numpy", None, "checking.runners.numpy:run"),
    "sql": Target("codegen.sql.query:emit_sql", ".sql", "checking.runners.sql:run"),
    "c": Target("codegen.c.source:emit_c", ".c", "checking.runners.c:run"),
    "c-header": Target("codegen.c.source:emit_header", ".h"),
    "javascript": Target(
        "codegen.javascript:emit_javascript", ".mjs", "checking.runners.javascript:run"
    ),
    "java": Target("codegen.typed.java:emit_java", ".java", "checking.runners.typed:run_java"),
    "go": Target("codegen.typed.go:emit_go", ".go", "checking.runners.typed:run_go"),
    "rust": Target("codegen.typed.rust:emit_rust", ".rs", "checking.runners.typed:run_rust"),
    "csharp": Target(
        "codegen.typed.csharp:emit_csharp", ".cs", "checking.runners.typed:run_csharp"
    ),
    "excel": Target("codegen.excel.formula:emit_excel", ".xlsx", "checking.runners.excel:run"),
    "rules": Target("prose.rules_file:emit_rules", ".rules"),
    "text": Target("prose.documents:emit_text", ".txt"),
    "markdown": Target("prose.documents:emit_markdown", ".md"),
    "csv": Target("prose.documents:emit_csv", ".csv"),
    "tree": Target("prose.tree_text:emit_tree"),
    "dot": Target("prose.picture.dot:emit_dot", ".dot"),
    "svg": Target("prose.picture.svg:emit_svg", ".svg"),
}


def options_of(target: str) -> list[str]:
    """Names of the options that a target takes."""
    if target not in TARGETS:
        raise TreegenError(f"unknown target {target!r}; choose from {', '.join(TARGETS)}")
    emitter = resolve_name(f"treegen.{TARGETS[target].emitter}")
    return list(inspect.signature(emitter).parameters)[1:]


def check_options(target: str, options: Iterable[str]) -> None:
    known = options_of(target)
    if unknown := [name for name in options if name not in known]:
        takes = f"its options are {', '.join(known)}" if known else "it has none"
        raise TreegenError(f"the {target} target has no option {unknown[0]!r}; {takes}")


@uncollected()
def emit_target(model: Ensemble, target: str, **options: object) -> str:
    check_options(target, options)
    text: str = resolve_name(f"treegen.{TARGETS[target].emitter}")(model, **options)
    return text
