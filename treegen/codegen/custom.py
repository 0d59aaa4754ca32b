"""A user's own template, run in Jinja's sandbox on plain data. See docs/templates.md."""

import json
import traceback
from collections.abc import Mapping
from datetime import datetime, time
from pathlib import Path
from typing import NoReturn

from jinja2 import FileSystemLoader, FunctionLoader, TemplateNotFound, TemplateSyntaxError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from treegen.codegen.context import model_context, with_lists
from treegen.codegen.naming import comment_text
from treegen.ir.errors import TreegenError
from treegen.ir.trees import Ensemble
from treegen.rendering import settings


def emit_custom(model: Ensemble, path: Path, options: Mapping[str, object]) -> str:
    if not path.is_file():
        raise TreegenError(f"there is no template at {path}")
    path, context = path.resolve(), with_lists(model_context(model, "no value"))
    try:
        return _sandbox(path).get_template(path.name).render(context, options=dict(options))
    except Exception as error:  # a template's expressions can raise anything
        raise TreegenError(f"{_place(error, path)}: {_problem(error)}") from error


def _sandbox(path: Path) -> ImmutableSandboxedEnvironment:
    folder = FileSystemLoader(path.parent, "utf-8-sig")

    def source(name: str) -> tuple[str, str, None] | None:
        # Templates only, or one could copy any file that lies beside it into the output.
        if name != path.name and not name.endswith(".jinja"):
            return None
        return *folder.get_source(sandbox, name)[:2], None

    sandbox = ImmutableSandboxedEnvironment(**{**settings(), "loader": FunctionLoader(source)})
    sandbox.filters.update(comment=comment_text, literal=_literal)
    sandbox.globals.update(fail=_fail)
    return sandbox


def _literal(value: object) -> str:
    plain = value.isoformat() if isinstance(value, datetime | time) else value
    return json.dumps(plain, ensure_ascii=False, default=_refuse)


def _refuse(value: object) -> NoReturn:
    # Putting an undefined value into the message raises its own error, which says why.
    raise TreegenError(f"{value} has no literal")


def _fail(message: str) -> NoReturn:
    raise TreegenError(message)


def _place(error: Exception, path: Path) -> str:
    if isinstance(error, TemplateSyntaxError):
        return f"{error.filename}, line {error.lineno}"
    # Jinja puts each template's file and line into the traceback.
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if frame.filename == str(path) or frame.filename.endswith(".jinja"):
            return f"{frame.filename}, line {frame.lineno}"
    return str(path)


def _problem(error: Exception) -> str:
    if isinstance(error, TemplateNotFound):
        return f"cannot include {error.name!r}; it must be a .jinja file in the template's folder"
    return str(error) or type(error).__name__
