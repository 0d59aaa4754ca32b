"""The `numpy` target: the code behind `Model.predict`, with one model's tables, as a module."""

import ast
import inspect
from types import ModuleType

from treegen.codegen.python import PythonScript
from treegen.ir.trees import Ensemble
from treegen.rendering import render
from treegen.runtime import bins, runtime, shapes, sieve, sweep, walk
from treegen.runtime.plan import combination, kernel_for, lowered

_MODULES = {"Sieve": (bins, sieve), "Sweep": (walk, sweep), "Walk": (walk,)}


def emit_numpy(model: Ensemble) -> str:
    trees = lowered(model)
    kernel = kernel_for(trees)
    modules = (shapes, *_MODULES[kernel.__name__], runtime)
    imports, bodies = zip(*map(_imports_and_body, modules), strict=True)
    script = PythonScript(model, [""] * len(model.features))
    own = [("math", "nan"), ("operator", "ne")] if model.used_features else []
    if any(model.features[position].kind == "date" for position in model.used_features):
        own.append(("datetime", "datetime"))
    return render(
        "numpy/module.py.jinja",
        **script.context(),
        imports=_merged([*own, *(pair for pairs in imports for pair in pairs)]),
        bodies=bodies,
        kernel=kernel.__name__,
        trees=trees,
        cutoff=script.literal(combination(model)["cutoff"]),
        categories={
            position: list(map(script.literal, labels))
            for position in model.used_features
            if (labels := model.features[position].categories)
        },
    )


def _imports_and_body(module: ModuleType) -> tuple[list[tuple[str, str]], str]:
    """The (module, name) pairs that it takes from the standard library, and the code after them."""
    source = inspect.getsource(module)
    imports = [node for node in ast.parse(source).body if isinstance(node, ast.ImportFrom)]
    names = [
        (node.module, alias.name)
        for node in imports
        for alias in node.names
        if node.module and not node.module.startswith(("numpy", "treegen"))
    ]
    return names, "\n".join(source.splitlines()[imports[-1].end_lineno :]).strip()


def _merged(pairs: list[tuple[str, str]]) -> dict[str, list[str]]:
    imports: dict[str, list[str]] = {}
    for module, name in sorted(set(pairs)):
        imports.setdefault(module, []).append(name)
    return imports
