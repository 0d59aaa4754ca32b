"""Several outputs from one set of options, checked before there is a model to write."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from treegen.api.emitting import emit
from treegen.files import Inputs, check_outputs, write_files
from treegen.ir.errors import TreegenError
from treegen.ir.features import Feature
from treegen.ir.trees import Ensemble, Leaf, Tree
from treegen.model import Model
from treegen.targets import TARGETS, options_of

MODEL_FILE = "json"
_BY_SUFFIX = {".json": MODEL_FILE} | {t.suffix: name for name, t in TARGETS.items() if t.suffix}
# A wrong value for one of these fails on any model, so they are tried first on `_ONE_LEAF`.
_REHEARSED = {"dialect", "style", "prefix", "lang", "sort"}
_FILTERS = ("classes", "min_support", "min_confidence")
_ONE_LEAF = Model(
    Ensemble((Feature("x"),), (Tree((Leaf((1.0, 0.0), 1, (1, 0)),)),), "y", (0, 1), (0.0, 0.0))
)


class Output(NamedTuple):
    target: str | Path  # a target's name, MODEL_FILE, or the user's template
    path: Path | None  # None to hand the text back

    @property
    def is_workbook(self) -> bool:
        """Anywhere but in an .xlsx file, the excel target is its formula alone."""
        return self.target == "excel" and bool(self.path and self.path.suffix.lower() == ".xlsx")


class Outputs:
    """Each output gets the options that it takes; an option that none takes is refused."""

    def __init__(
        self, outputs: Sequence[Output], options: Mapping[str, object], inputs: Inputs
    ) -> None:
        check_outputs((path for _, path in outputs), inputs)
        _check_filters(outputs, options)
        self._options = {output: _taken(output, options) for output in outputs}
        for name in options:
            if not any(name in taken for taken in self._options.values()):
                takers = [target for target in TARGETS if name in options_of(target)]
                suffix = next(TARGETS[each].suffix for each in takers if TARGETS[each].suffix)
                raise TreegenError(
                    f"no output takes `{name}=`; it is an option of "
                    f"{', '.join(takers)}, so add an output such as model{suffix}"
                )
        for output, taken in self._options.items():
            target = "text" if output.is_workbook else output.target  # it holds that page
            if isinstance(target, str) and (names := _REHEARSED & taken.keys()):
                _render(_ONE_LEAF, target, {name: taken[name] for name in names})

    def write(self, model: Model, show: Callable[[str], object] | None = None) -> str:
        """Render all, `show` those that have no path, and only then replace the files."""
        files: dict[Path, str | list[bytes]] = {}
        printed = ""
        for output, taken in self._options.items():
            if output.path is None:
                printed += _render(model, output.target, taken)
            elif output.is_workbook:
                files[output.path] = [_workbook(model, taken)]
            else:
                files[output.path] = _render(model, output.target, taken)
        try:
            if show:
                show(printed)
        except BrokenPipeError:  # a reader such as `head` has had enough, which is no failure
            write_files(files)
            raise
        write_files(files)
        return printed


def by_suffix(paths: Iterable[Path]) -> list[Output]:
    """For each file, the target that its suffix names."""
    outputs = []
    for path in paths:
        if path.suffix.lower() not in _BY_SUFFIX:
            raise TreegenError(
                f"cannot tell what to write to {path}; end its name with {' '.join(_BY_SUFFIX)}"
            )
        outputs.append(Output(_BY_SUFFIX[path.suffix.lower()], path))
    return outputs


def chosen(
    paths: Sequence[Path], to: str | None, template: Path | None, options: Iterable[str]
) -> list[Output]:
    """A named target or template goes to one place, whatever its suffix; else suffixes decide."""
    if to and template:
        raise TreegenError("give `to=` or `template=`, not both")
    target = to or template
    if len(paths) <= 1 and (target or not paths):
        return [Output(target or _implied(options), paths[0] if paths else None)]
    if target and not (to and to in (_BY_SUFFIX.get(path.suffix.lower()) for path in paths)):
        raise TreegenError(
            f"with several outputs, suffixes decide; write {target} in a command of its own"
        )
    return by_suffix(paths)


def _implied(options: Iterable[str]) -> str:
    """The first target that takes all these options, so that a dialect alone asks for SQL."""
    wanted = set(options)
    return next((name for name in ("text", *TARGETS) if wanted <= {*options_of(name)}), "text")


def _check_filters(outputs: Sequence[Output], options: Mapping[str, object]) -> None:
    """A page that hides some rules must not be approved beside code that still runs them."""
    filters = [name for name in _FILTERS if name in options]
    for target, path in outputs if filters else ():
        if isinstance(target, Path) or (target in TARGETS and TARGETS[target].is_page):
            continue
        raise TreegenError(
            f"`{filters[0]}=` only hides rules from a page, and {path or f'the {target} output'} "
            "would still apply them all. To choose which rows get a label, use decide; "
            "to filter a page alone, write it in a command of its own"
        )


def _taken(output: Output, options: Mapping[str, object]) -> dict[str, object]:
    target, path = output
    if isinstance(target, Path):
        return dict(options)
    names = [] if target == MODEL_FILE else options_of(target)
    if output.is_workbook:
        names.append("lang")
    if path and path.suffix == ".java":  # javac wants a public class to have its file's name
        options = {"class_name": path.stem, **options}
    return {name: options[name] for name in names if name in options}


def _render(model: Model, target: str | Path, options: dict[str, object]) -> str:
    if target == MODEL_FILE:
        return model.to_json()
    if isinstance(target, Path):
        return emit(model, None, template=target, **options)
    return emit(model, target, template=None, **options)


def _workbook(model: Model, options: dict[str, Any]) -> bytes:
    from treegen.api.workbook import workbook

    return workbook(model.ensemble, **options)
