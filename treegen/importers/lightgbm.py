"""LightGBM's wrappers, boosters and text files. Only the text holds every threshold exactly."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from treegen.importers.columns import Columns
from treegen.importers.labels import plain
from treegen.importers.source_model import LAST_BITS, Forest, SourceModel, plain_model, set_bits
from treegen.importers.views import (
    FLOAT32,
    FLOAT64,
    TO_FLOAT32,
    Matrix,
    Stage,
    Unsupported,
    Values,
    View,
    as_missing,
)
from treegen.ir import limits
from treegen.ir.errors import TreegenError
from treegen.ir.output import Affine
from treegen.ir.validate import check, check_size

_VERSIONS = ("v2", "v3", "v4")
_OBJECTIVES = {
    "identity": "regression regression_l1 huber fair quantile mape lambdarank rank_xendcg custom",
    "sigmoid": "binary multiclassova cross_entropy",
    "softmax": "multiclass",
    "softplus": "cross_entropy_lambda",
    "exp": "poisson gamma tweedie",
}
_LINKS = {name: link for link, names in _OBJECTIVES.items() for name in names.split()}
_CATEGORICAL, _DEFAULT_LEFT = 1, 2  # bits of decision_type; the two above say what is missing
_NOTHING, _ZERO, _NAN = range(3)
_TINY = float(np.float32(1e-35))
_FLUSH_TO_ZERO = Stage(lambda x: np.where(np.abs(x) <= _TINY, 0.0, x))


def read_wrapper(model: Any, columns: Columns) -> SourceModel:
    if str(model.get_params().get("pred_early_stop")).lower() in ("true", "+"):
        raise Unsupported(
            "LightGBM's pred_early_stop leaves out trees for some rows, which is not supported; "
            "turn it off with set_params(pred_early_stop=False)"
        )
    classes = tuple(map(plain, getattr(model, "classes_", ())))
    return read_text(model.booster_.model_to_string(), columns, type(model).__name__, classes)


def read_booster(booster: Any, columns: Columns) -> SourceModel:
    return read_text(booster.model_to_string(), columns, "Booster")


def read_text(
    text: str, columns: Columns, name: str = "model file", classes: tuple[Any, ...] | None = None
) -> SourceModel:
    """`classes` are a wrapper's, empty for a regressor. Without them the objective decides."""
    body, tail = _trees_and_rest(text.replace("\r\n", "\n"))
    header, *trees = map(_fields, body.split("\nTree="))
    if header["version"] not in _VERSIONS:
        raise TreegenError(f"LightGBM's model format {header['version']!r:.40} is not supported")
    if any(tree.get("is_linear", "0") != "0" for tree in trees):
        raise Unsupported("LightGBM's linear leaves are not supported; fit with linear_tree=False")
    how, factor = _combination(header, len(trees), classes)
    names = header["feature_names"].split(" ")
    unnamed = all(own == f"Column_{i}" for i, own in enumerate(names))
    check(len(names) == int(header["max_feature_idx"]) + 1, "its feature names do not fit")
    matrix = columns.matrix(len(names), None if unnamed else names)
    forest = _forest(trees, len(how["base"]), factor, len(names))
    ranges = header["feature_infos"].split(" ")
    views = _views(matrix, forest, ranges, tail, columns)
    is_raw = matrix.container == "frame" and not any(view.stages for view in matrix.views)
    if unnamed and is_raw and not columns.samples:
        _check_rounding_is_known(forest, ranges)
    zero_is_missing = as_missing(0.0)
    flush = () if matrix.container == "sparse" else (_FLUSH_TO_ZERO,)
    views = [
        *(view.then(*flush) for view in views),
        *(view.then(_FLUSH_TO_ZERO, zero_is_missing) for view in views),
    ]
    read = plain_model(forest, views, rounding=LAST_BITS, source=f"LightGBM {name}", **how)
    # The raw score has neither the sigmoid's slope nor a forest's division.
    scores = len(how["base"])
    margin = () if factor == 1 else (Affine((1 / factor,) * scores, (0.0,) * scores),)
    return replace(read, margin=margin)


def _trees_and_rest(text: str) -> tuple[str, str]:
    """A file that is cut short may have lost trees or its categories, so is refused."""
    if "\nversion=" not in text and "\nTree=" in text:
        raise TreegenError("this file is from before LightGBM 2.1, and has no format version")
    # Before 2.1.2 there was no end marker, and nothing need follow the importances.
    is_early = "\nversion=v2\n" in text
    marker = "end of trees" if "\nend of trees" in text or not is_early else "feature importances:"
    body, end, tail = text.partition("\n" + marker)
    check(end, f"it is cut short before {marker!r}")
    is_whole = "pandas_categorical:" in tail or "end of parameters" in tail
    check(is_whole or (is_early and "feature importances:" in end + tail), "it is cut short")
    return body, tail


def _fields(block: str) -> dict[str, str]:
    return {key: value for key, _, value in (line.partition("=") for line in block.split("\n"))}


def _combination(
    header: dict[str, str], trees: int, classes: tuple[Any, ...] | None
) -> tuple[dict[str, Any], float]:
    """The fields of Ensemble, and the factor to fold into the leaves."""
    objective, *flags = header.get("objective", "custom").split()
    if objective not in _LINKS:
        raise Unsupported(f"LightGBM's objective {objective!r:.60} is not supported; use another")
    link, scores = _LINKS[objective], int(header["num_tree_per_iteration"])
    check_size(scores, limits.MAX_CLASSES, "classes")
    check(trees and scores > 0 and trees % scores == 0, "its trees do not make whole rounds")
    if objective == "custom" and (classes or scores > 1):
        raise Unsupported(
            "a LightGBM classifier with a custom objective predicts no labels; "
            "for two classes, convert its booster_ to get the raw score"
        )
    if classes is None:
        classes = tuple(range(max(scores, 2))) if objective == "binary" or scores > 1 else ()
    if "sqrt" in flags and link == "identity":
        link = "signed_square"
    slope = next((float(flag[8:]) for flag in flags if flag.startswith("sigmoid:")), 1.0)
    return {
        "classes": classes,
        "base": (0.0,) * scores,
        "divisor": trees // scores if "average_output" in header else 1,
        "link": link,
        "cutoff": 0.5 if classes and link == "identity" else 0.0,
    }, slope


def _forest(trees: list[dict[str, str]], scores: int, factor: float, width: int) -> Forest:
    """Splits where zero is missing test views from `width` on."""
    leaves = np.array([int(tree["num_leaves"]) for tree in trees], np.intp)
    check(leaves.min() > 0, "a tree has no nodes")
    check_size(2 * sum(leaves.tolist()) - len(trees), limits.MAX_NODES, "nodes")
    # Each tree becomes its splits followed by its leaves.
    runs = np.column_stack((leaves - 1, leaves)).ravel()
    is_split = np.repeat(np.tile([True, False], len(trees)), runs)

    def spread(key: str, at: Values = is_split, dtype: Any = np.intp) -> Values:
        found = np.array(" ".join([tree.get(key, "") for tree in trees]).split(), dtype)
        check(len(found) == at.sum(), f"{key} has the wrong length")
        values = np.zeros(len(at), dtype)
        values[at] = found
        return values

    def children(key: str) -> Values:
        child = spread(key)
        position = np.where(child < 0, np.repeat(leaves - 1, 2 * leaves - 1) + ~child, child)
        return np.where(is_split, position, -1)

    kind, feature = spread("decision_type"), spread("split_feature")
    if odd := kind[(kind < 0) | (kind >> 2 > _NAN)].tolist():
        raise TreegenError(f"LightGBM's decision type {odd[0]} is not supported")
    check(feature.min() >= 0 and feature.max() < width, "it tests a feature that does not exist")
    threshold, categorical = spread("threshold", dtype=FLOAT64), kind & _CATEGORICAL != 0
    check(not np.isnan(threshold).any(), "a threshold is not a number")
    missing = kind >> 2
    # Where nothing was missing in training, NaN is compared as zero.
    missing_left = np.where(missing == _NOTHING, threshold >= 0, kind & _DEFAULT_LEFT != 0)
    counted = all(tree.get("leaf_count") for tree in trees)
    tree_of = np.repeat(np.arange(len(trees)), 2 * leaves - 1)
    value = spread("leaf_value", ~is_split, FLOAT64)[:, None] * factor
    return Forest(
        sizes=(2 * leaves - 1).tolist(),
        outputs=[i % scores for i in range(len(trees))],
        left=children("left_child"),
        right=children("right_child"),
        view=feature + width * ((missing == _ZERO) & ~categorical),
        threshold=threshold,
        missing_left=missing_left & ~categorical,
        value=value,
        codes=_codes(trees, np.flatnonzero(categorical), tree_of, threshold),
        support=spread("leaf_count", ~is_split) if counted else None,
        saw_missing=np.unique(feature[(missing == _NAN) & ~categorical]).tolist(),
    )


def _codes(
    trees: list[dict[str, str]], nodes: Values, tree_of: Values, threshold: Values
) -> dict[int, frozenset[int]]:
    """A categorical split's threshold is the number of its bit set within the tree."""
    sets = {}
    for number in np.unique(tree_of[nodes]).tolist():
        words = np.array(trees[number]["cat_threshold"].split(), np.uint32)
        bounds = list(map(int, trees[number]["cat_boundaries"].split()))
        check(bounds == sorted(bounds) and bounds[-1] == len(words), "its category lists overlap")
        sets[number] = dict(enumerate(map(set_bits, np.split(words, bounds[1:-1]))))
    return {node: sets[tree_of[node]][threshold[node]] for node in nodes.tolist()}


def _views(
    matrix: Matrix, forest: Forest, ranges: list[str], tail: str, columns: Columns
) -> list[View]:
    check(len(ranges) == len(matrix.views), "feature_infos has the wrong length")
    codes = forest.codes_by_view()
    for i, seen in enumerate(ranges):  # "[low:high]", "none", or codes such as "-1:2:0:1"
        if seen != "none" and not seen.startswith("["):
            codes.setdefault(i, set()).update(c for c in map(int, seen.split(":")) if c >= 0)
    labels = _category_names(matrix, ranges, codes, tail, columns)
    # Arrays of anything but float64 become float32; a frame takes the type that holds it all.
    dtype = matrix.dtype if matrix.container != "frame" else np.result_type(matrix.dtype, FLOAT32)
    stages = () if dtype == FLOAT64 else (TO_FLOAT32,)
    views = []
    for i, view in enumerate(matrix.views):
        if i in labels:
            view = view.then(columns.named_codes(view, labels[i]))
        elif i in codes:
            view = view.then(columns.codes(view, codes[i], np.trunc))
        views.append(view.then(*stages))
    return views


def _check_rounding_is_known(forest: Forest, ranges: list[str]) -> None:
    """LightGBM rounds an array of integers to float32, which changes those beyond 2^24."""
    ends = np.array(
        [end for own in ranges if own[:1] == "[" for end in own[1:-1].split(":")], float
    )
    thresholds = np.abs(forest.threshold[np.isfinite(forest.threshold)])
    if (thresholds > 2**24).any() and (ends == np.rint(ends).astype(FLOAT32)).all():
        raise TreegenError(
            "this LightGBM model may have been fitted on an array of integers beyond 2^24, which "
            "it rounds, unlike floats and frames; pass `data=`, some rows as it is given them"
        )


def _category_names(
    matrix: Matrix, ranges: list[str], codes: dict[int, set[int]], tail: str, columns: Columns
) -> dict[int, list[Any]]:
    """The file lists the categories of each pandas category column, but not which column it is."""
    _, found, line = tail.rpartition("\npandas_categorical:")
    lists = (json.loads(line) if found else None) or []
    if not lists:
        shown_lists = dict(enumerate(map(columns.shown_categories, matrix.views)))
        return {i: labels for i, labels in shown_lists.items() if labels}
    samples = dict(enumerate(map(columns.sample, matrix.views)))
    shown = [i for i, sample in samples.items() if sample is not None and sample.dtype.kind == "O"]
    listed = re.search(r"^\[categorical_feature: ([\d,]+)\]", tail, re.MULTILINE)
    declared = sorted(map(int, listed[1].split(",")) if listed else codes)

    def fits(column: int, labels: list[Any]) -> bool:
        if column in codes or ranges[column] == "none":
            return max(codes.get(column, ()), default=-1) < len(labels)
        bounds = map(float, ranges[column].strip("[]").split(":"))
        return all(bound % 1 == 0 and 0 <= bound < len(labels) for bound in bounds)

    def first_fits(candidates: Iterable[int], lists: Sequence[list[Any]]) -> list[int]:
        rest = iter(candidates)
        return [next((i for i in rest if fits(i, labels)), -1) for labels in lists]

    # Ordered categories are split as numbers, so with more lists than that any column may be one.
    for candidates in (shown, declared, range(len(ranges))):
        earliest = first_fits(candidates, lists)
        if -1 not in earliest and earliest == first_fits(candidates[::-1], lists[::-1])[::-1]:
            return dict(zip(earliest, lists, strict=True))
    raise TreegenError(
        "LightGBM does not record which of this model's columns were pandas categories; "
        "pass `data=`, a frame with the dtypes that it was fitted on"
    )
