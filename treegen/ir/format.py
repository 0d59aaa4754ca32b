"""The JSON model file, as docs/model-format.md describes it."""

import json
from collections.abc import Iterable
from dataclasses import MISSING, fields, is_dataclass
from math import inf
from typing import Any, get_args

from treegen.ir import limits
from treegen.ir.conditions import Among, Condition, Within
from treegen.ir.errors import TreegenError
from treegen.ir.features import Feature, Spelling
from treegen.ir.output import (
    Affine,
    Average,
    Curve,
    Divide,
    Interpolate,
    OutputStage,
    PlainOutput,
    Step,
    Threshold,
)
from treegen.ir.trees import (
    CategorySplit,
    Conjunction,
    Ensemble,
    Leaf,
    Node,
    NumberSplit,
    Provenance,
    Tally,
    Tree,
)
from treegen.ir.validate import check, check_size, validate

FORMAT = "treegen"
VERSION = 2

_STEPS = {kind.__name__.lower(): kind for kind in get_args(Step)}
_LEAF_DEFAULTS = Leaf._field_defaults


def _as_json(value: Any) -> Any:
    """What JSON lacks: sets of category codes, and records, without the fields left at default."""
    if not is_dataclass(value):
        return sorted(value)
    named = {"step": type(value).__name__.lower()} if isinstance(value, Step) else {}
    return named | {
        field.name: getattr(value, field.name)
        for field in fields(value)
        if field.default is MISSING or getattr(value, field.name) != field.default
    }


encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=_as_json).encode


def to_json(model: Ensemble) -> str:
    """One feature or node to a line, so that two models can be compared with diff."""
    keys = ("source", "target", "classes", "base", "output", "target_spelling", "provenance")
    head = {"format": FORMAT, "version": VERSION} | {key: getattr(model, key) for key in keys}
    members = [
        *(f'"{key}": {encode(value)}' for key, value in head.items()),
        f'"features": {_lines(map(encode, model.features))}',
        f'"trees": {_lines(map(_tree_text, model.trees))}',
    ]
    return "{\n" + ",\n".join(members) + "\n}\n"


def _lines(items: Iterable[str]) -> str:
    return "[\n  " + ",\n  ".join(items) + "\n]"


def _tree_text(tree: Tree) -> str:
    held_out = [tally._asdict() for tally in tree.held_out]
    by_rule = {"ids": tree.ids, "comments": tree.comments, "held_out": held_out}
    extras = "".join(f', "{key}": {encode(value)}' for key, value in by_rule.items() if value)
    nodes = _lines(encode(_node_fields(node)) for node in tree.nodes)
    return f'{{"output": {tree.output}{extras}, "nodes": {nodes}}}'


def _node_fields(node: Node) -> dict[str, Any]:
    if isinstance(node, Leaf):
        named = zip(Leaf._fields, node, strict=True)
        return {key: value for key, value in named if value != _LEAF_DEFAULTS.get(key)}
    if isinstance(node, Conjunction):
        return {"tests": list(map(_test_fields, node.tests)), "children": node.children}
    return node._asdict()


def _test_fields(test: Condition) -> dict[str, Any]:
    if isinstance(test, Among):
        return test._asdict()
    spans = [[None if abs(end) == inf else end for end in span] for span in test.spans]
    return test._asdict() | {"spans": spans}


def from_document(document: dict[str, Any]) -> Ensemble:
    """The model in a parsed file whose "format" is ours."""
    version = document.get("version")
    if type(version) is not int or not 1 <= version <= VERSION:
        raise TreegenError(
            f"the model has format version {version!r:.40}, and this treegen reads versions up "
            f"to {VERSION}; a newer treegen may open it"
        )
    try:
        check_size(sum(len(tree["nodes"]) for tree in document["trees"]), limits.MAX_NODES, "nodes")
        is_format_1 = version == 1
        model = Ensemble(
            features=tuple(map(feature_from, _list(document["features"]))),
            trees=tuple(map(_tree, _list(document["trees"]))),
            target=document["target"],
            classes=_list(document["classes"]),
            base=_floats(document["base"]),
            output=_format_1_stage(document) if is_format_1 else _stage(document["output"]),
            source=document["source"],
            target_spelling=spelling_from(document["target_spelling"]),
            provenance=Provenance() if is_format_1 else provenance_from(document["provenance"]),
        )
    except KeyError as error:
        raise TreegenError(f"the model is not valid: the field {error} is absent") from error
    except TreegenError:
        raise
    except (TypeError, ValueError, OverflowError, RecursionError) as error:
        raise TreegenError(f"the model is not valid: a field is malformed ({error})") from error
    return validate(model)


def _format_1_stage(document: dict[str, Any]) -> OutputStage:
    """Format 1 had four fields in place of `output`. All its other fields mean the same now."""
    divisor, link, cutoff, tie = (document[key] for key in PlainOutput._fields)
    check(type(divisor) is int and divisor >= 1, "divisor must be 1 or more")
    check(tie in ("first", "second"), f"unknown tie rule {tie!r}")
    plain = PlainOutput(divisor, link, _float(cutoff), tie)
    return plain.stage(len(document["base"]), len(document["classes"]))


def _list(value: object) -> tuple[Any, ...]:
    if not isinstance(value, list):
        raise TypeError(f"expected a list, found {value!r:.40}")
    return tuple(value)


def _record(value: object) -> dict[str, Any]:
    """An object's fields, with lists at any depth as tuples. `validate` checks their types."""

    def frozen(item: object) -> object:
        return tuple(map(frozen, item)) if isinstance(item, list) else item

    if not isinstance(value, dict):
        raise TypeError(f"expected an object, found {value!r:.40}")
    return {key: frozen(item) for key, item in value.items()}


def _float(value: Any) -> Any:
    """Other JSON writers drop the `.0`. Whatever is not a number is left for `validate`."""
    return float(value) if type(value) is int else value


def _floats(values: object) -> tuple[float, ...]:
    return tuple(map(_float, _list(values)))


def feature_from(stored: dict[str, Any]) -> Feature:
    own = _record(stored)
    own["spelling"] = spelling_from(own.get("spelling", {}))
    own["missing_share"] = _float(own.get("missing_share"))
    return Feature(**own)


def spelling_from(stored: dict[str, Any]) -> Spelling:
    return Spelling(**_record(stored))


def provenance_from(stored: dict[str, Any]) -> Provenance:
    own = _record(stored)
    own |= {key: _floats(stored.get(key, [])) for key in ("class_weights", "decided_at")}
    return Provenance(**own | {"fidelity": _float(own.get("fidelity"))})


def _stage(stored: dict[str, Any]) -> OutputStage:
    threshold = _record(stored).get("threshold")
    if threshold is not None:
        threshold = Threshold(**_record(threshold) | {"cutoff": _float(threshold["cutoff"])})
    steps, probability_steps = (stored.get(key, []) for key in ("steps", "probability_steps"))
    return OutputStage(_steps(steps), threshold, _steps(probability_steps))


def _steps(stored: object) -> tuple[Step, ...]:
    return tuple(map(_step, _list(stored)))


def _step(stored: dict[str, Any]) -> Step:
    own = _record(stored)
    name = own.pop("step")
    check(name in _STEPS, f"unknown output step {name!r:.40}")
    kind = _STEPS[name]
    if kind is Divide:
        return Divide(_float(stored["by"]))
    if kind is Affine:
        return Affine(_floats(stored["scales"]), _floats(stored["offsets"]))
    if kind is Interpolate:
        return Interpolate(tuple(Curve(*map(_floats, curve)) for curve in stored["curves"]))
    if kind is Average:
        return Average(tuple(map(_steps, _list(stored["members"]))), _floats(stored["weights"]))
    step: Step = kind(**own)
    return step


def _tree(stored: dict[str, Any]) -> Tree:
    nodes = tuple(map(_node, _list(stored["nodes"])))
    ids, comments, held_out = (
        _list(stored.get(key, [])) for key in ("ids", "comments", "held_out")
    )
    return Tree(nodes, stored["output"], ids, comments, tuple(map(_tally, held_out)))


def _tally(stored: dict[str, Any]) -> Tally:
    rows, mean, variance = (_float(stored[key]) for key in ("rows", "mean", "variance"))
    return Tally(rows, _floats(stored["counts"]), mean, variance)


def _node(stored: dict[str, Any]) -> Node:
    if not isinstance(stored, dict):
        raise TypeError(f"expected a node, found {stored!r:.40}")
    if "value" in stored:
        value, counts = _floats(stored["value"]), _floats(stored.get("counts", []))
        support, weight = _float(stored.get("support")), _float(stored.get("weight"))
        return Leaf(value, support, counts, weight, stored.get("label"))
    children = _list(stored["children"])
    if "tests" in stored:
        return Conjunction(tuple(map(_test, _list(stored["tests"]))), children)
    feature, missing = stored["feature"], stored["missing"]
    if "thresholds" in stored:
        return NumberSplit(feature, _floats(stored["thresholds"]), children, missing)
    groups = tuple(frozenset(_list(group)) for group in _list(stored["groups"]))
    return CategorySplit(feature, groups, children, missing, stored["other"])


def _test(stored: dict[str, Any]) -> Condition:
    feature, missing = stored["feature"], stored["missing"]
    if "codes" in stored:
        return Among(feature, frozenset(_list(stored["codes"])), stored["negated"], missing)
    spans = tuple(
        (-inf if low is None else low, inf if high is None else high)
        for low, high in map(_floats, _list(stored["spans"]))
    )
    return Within(feature, spans, missing)
