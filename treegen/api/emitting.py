"""`treegen.emit`."""

from os import PathLike
from pathlib import Path

from treegen.ir.errors import TreegenError
from treegen.model import Model
from treegen.targets import TARGETS, emit_target


def emit(
    model: object,
    target: str | None = None,
    *,
    template: str | PathLike[str] | None = None,
    **options: object,
) -> str:
    """The model as code or as a document.

    `model` is a Model, or anything that `convert` takes. Name a `target`, such as "python" or
    "sql", with that target's options; or give the path of your own Jinja `template`, which gets
    the options as `options`.
    """
    if target is not None and template is None:
        return emit_target(as_model(model).ensemble, target, **options)
    if template is not None and target is None:
        from treegen.codegen.custom import emit_custom

        return emit_custom(as_model(model).ensemble, Path(template), options)
    raise TreegenError(f"give either `template=` or a target: {', '.join(TARGETS)}")


def as_model(model: object) -> Model:
    if isinstance(model, Model):
        return model
    from treegen.api.importing import convert

    return convert(model)
