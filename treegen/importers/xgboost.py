"""XGBoost's wrappers, boosters, and JSON and UBJSON files."""

import json
import logging
from collections.abc import Sequence
from decimal import Decimal
from itertools import pairwise
from typing import Any

import numpy as np

from treegen.importers.columns import Columns
from treegen.importers.labels import is_missing, plain
from treegen.importers.source_model import Forest, SourceModel, plain_model
from treegen.importers.views import (
    FLOAT32,
    FLOAT64,
    TO_FLOAT32,
    Unsupported,
    Values,
    View,
    as_missing,
)
from treegen.ir import limits
from treegen.ir.errors import TreegenError
from treegen.ir.validate import check, check_size

_VERSIONS = range(1, 4)
_ROUNDING = 1e-6  # it adds in float32
_OBJECTIVES = {
    "identity": "reg:squarederror reg:linear reg:squaredlogerror reg:pseudohubererror "
    "reg:absoluteerror reg:quantileerror reg:expectileerror binary:logitraw "
    "rank:pairwise rank:ndcg rank:map",
    "sigmoid": "binary:logistic reg:logistic",
    "softmax": "multi:softprob multi:softmax",
    "exp": "count:poisson reg:gamma reg:tweedie survival:cox survival:aft",
    "step": "binary:hinge",
}
_LINKS = {name: link for link, names in _OBJECTIVES.items() for name in names.split()}
_RECORDED_DTYPES = {"int": np.dtype(int), "i": np.dtype(bool)}


def read_wrapper(model: Any, columns: Columns) -> SourceModel:
    name = type(model).__name__
    missing = model.missing if columns.missing is None else columns.missing
    task = "classifier" if name.endswith("Classifier") else "regressor"
    return _read(_document(model.get_booster()), columns, name, task, missing)


def read_booster(booster: Any, columns: Columns) -> SourceModel:
    return _read(_document(booster), columns, "Booster", None, columns.missing)


def read_file(document: dict[str, Any], columns: Columns) -> SourceModel:
    """A file predicts as the object that saved it did."""
    wrapper = document["learner"].get("attributes", {}).get("scikit_learn")
    task = json.loads(wrapper).get("_estimator_type") if wrapper else None
    return _read(document, columns, "model file", task, columns.missing)


def _document(booster: Any) -> Any:
    return json.loads(booster.save_raw("json"))


def _read(
    document: dict[str, Any], columns: Columns, name: str, task: str | None, missing: float | None
) -> SourceModel:
    """`task` is the kind of scikit-learn wrapper, or None for a plain booster."""
    version = tuple(map(int, document["version"]))
    if version[0] not in _VERSIONS:
        raise TreegenError(f"XGBoost {version[0]}'s model format is not supported; 1 to 3 are")
    learner = document["learner"]
    booster = learner["gradient_booster"]
    if booster["name"] not in ("gbtree", "dart"):
        raise Unsupported(f"XGBoost's {booster['name']} booster has no trees; use booster='gbtree'")
    model = booster.get("gbtree", booster)["model"]
    how = _combination(learner, task, version)
    count = _trees_in_use(learner, model, task)
    weights = booster.get("weight_drop", model.get("weight_drop"))
    counts_rows = learner["objective"]["name"] == "reg:squarederror"
    forest = _forest(model["trees"][:count], model["tree_info"][:count], weights, counts_rows)
    views = _views(learner, model, forest, columns, missing, version)
    return plain_model(forest, views, rounding=_ROUNDING, source=f"XGBoost {name}", **how)


def _combination(
    learner: dict[str, Any], task: str | None, version: tuple[int, ...]
) -> dict[str, Any]:
    objective, settings = learner["objective"]["name"], learner["learner_model_param"]
    if objective not in _LINKS:
        raise Unsupported(f"XGBoost's objective {objective!r} is not supported; fit with another")
    if int(settings.get("num_target", 1)) > 1:
        raise Unsupported("this XGBoost model has several targets; fit one model per target")
    link, scores = _LINKS[objective], max(int(settings["num_class"]), 1)
    check_size(scores, limits.MAX_CLASSES, "classes")
    base = _float32([[float(x) for x in settings["base_score"].strip("[]").split(",")]])
    if link == "sigmoid":
        base = 0 - np.log(1 / np.clip(base, 1e-6, 1 - 1e-6) - 1)
    elif link == "exp":
        base = np.log(base)
    how = {"link": link, "base": tuple(np.broadcast_to(base, scores).tolist())}
    if task == "classifier" and link in ("identity", "exp"):
        # The wrapper takes whatever the objective gives for a probability.
        if link == "exp" or scores > 1:
            raise Unsupported(f"XGBoost's {objective} gives no probabilities; use XGBRegressor")
        if objective == "binary:logitraw" and version >= (3, 5):
            how["link"] = "sigmoid"  # for the probabilities only: it still cuts the raw score
        return how | {"classes": (0, 1), "cutoff": 0.5}
    if task == "regressor" and objective == "multi:softprob":
        raise Unsupported(
            "an XGBRegressor with multi:softprob predicts several numbers for each row; "
            "use XGBClassifier, or convert its get_booster()"
        )
    binary = task is None and objective in ("binary:logistic", "binary:hinge")
    if task == "classifier" or binary or link == "softmax":
        return how | {"classes": tuple(range(max(scores, 2)))}
    return how


def _trees_in_use(learner: dict[str, Any], model: dict[str, Any], task: str | None) -> int:
    """After early stopping a wrapper predicts with the best round, but a booster with all."""
    count, best = len(model["trees"]), learner.get("attributes", {}).get("best_iteration")
    if best is None:
        return count
    if "iteration_indptr" in model:
        needed = int(model["iteration_indptr"][int(best) + 1])
    else:
        parallel = int(model["gbtree_model_param"].get("num_parallel_tree", 1))
        needed = (int(best) + 1) * parallel * (int(max(model["tree_info"])) + 1)
    check(int(best) >= 0 and needed > 0, "its best iteration does not exist")
    if task is None and needed < count:
        logging.getLogger("treegen").warning(
            "using all trees, as Booster.predict does; to stop at the best round, "
            "convert or save booster[: booster.best_iteration + 1]"
        )
    return count if task is None else needed


def _float32(parts: Sequence[Any]) -> Values:
    """Joins lists of numbers, rounded as if straight from their decimals."""
    wide = np.concatenate(parts).astype(FLOAT64)
    # A decimal that lands exactly between two float32s as a float64 would be rounded twice.
    for i in np.flatnonzero(wide.view(np.uint64) & (2**29 - 1) == 2**28).tolist():
        x = float(wide[i])
        wide[i] = np.nextafter(x, x + abs(x) * int(Decimal(repr(x)).compare(Decimal(x))))
    return wide.astype(FLOAT32)


def _forest(trees: list[dict[str, Any]], outputs: Any, weights: Any, counts_rows: bool) -> Forest:
    check(trees, "it has no trees")

    def joined(key: str) -> Values:
        return np.concatenate([tree[key] for tree in trees]).astype(np.intp, casting="safe")

    sizes = [len(tree["left_children"]) for tree in trees]
    conditions = _float32([tree["split_conditions"] for tree in trees])
    left, right, codes = joined("left_children"), joined("right_children"), _codes(trees, sizes)
    missing_left = joined("default_left") != 0
    if "split_type" in trees[0]:
        kinds = np.where(left == -1, 0, joined("split_type"))
        if odd := set(np.unique(kinds).tolist()) - {0, 1}:
            raise TreegenError(f"XGBoost's split type {odd.pop()} is not supported")
        listed = np.flatnonzero(kinds)
        codes = {node: codes[node] for node in listed.tolist()}
        # Its listed categories go right.
        left[listed], right[listed] = right[listed], left[listed]
        missing_left[listed] ^= True
        check((left[listed] != -1).all(), "a split has a child that does not exist")
    value = conditions[:, None]
    if int(trees[0]["tree_param"]["size_leaf_vector"]) > 1:
        value = np.concatenate([_vector_leaves(tree) for tree in trees])
    if weights is not None and len(weights):  # DART
        value = value * np.repeat(_float32([weights])[: len(sizes)], sizes)[:, None]
    hessian = _float32([tree.get("sum_hessian", []) for tree in trees])
    # x < t is x <= the float32 before t. Nothing is below -inf, as nothing is at most NaN.
    threshold = np.where(conditions == -np.inf, np.nan, np.nextafter(conditions, -np.inf))
    return Forest(
        sizes=sizes,
        outputs=np.asarray(outputs).tolist(),
        left=left,
        right=right,
        view=joined("split_indices"),
        threshold=threshold.astype(FLOAT64),
        missing_left=missing_left,
        value=value.astype(FLOAT64),
        codes=codes,
        support=hessian if counts_rows and (hessian == hessian.round()).all() else None,
        weight=hessian.clip(0) if len(hessian) == len(left) else None,
    )


def _codes(trees: list[dict[str, Any]], sizes: list[int]) -> dict[int, frozenset[int]]:
    codes, start = {}, 0
    for tree, size in zip(trees, sizes, strict=True):
        if len(tree.get("categories_nodes", ())):
            listed = list(map(int, tree["categories"]))
            check(sum(tree["categories_sizes"]) <= len(listed), "its category lists overlap")
            spans = (tree[f"categories_{key}"] for key in ("nodes", "segments", "sizes"))
            for node, first, length in zip(*spans, strict=True):
                codes[start + int(node)] = frozenset(listed[first : first + length])
        start += size
    return codes


def _vector_leaves(tree: dict[str, Any]) -> Values:
    width = int(tree["tree_param"]["size_leaf_vector"])
    if "leaf_weights" not in tree:
        return _float32([tree["base_weights"]]).reshape(-1, width)
    rows = np.where(np.asarray(tree["left_children"]) == -1, tree["right_children"], 0)
    leaves: Values = _float32([tree["leaf_weights"]]).reshape(-1, width)[rows]
    return leaves


def _views(
    learner: dict[str, Any],
    model: dict[str, Any],
    forest: Forest,
    columns: Columns,
    missing: float | None,
    version: tuple[int, ...],
) -> list[View]:
    names, types = learner.get("feature_names") or None, learner.get("feature_types", [])
    matrix = columns.matrix(int(learner["learner_model_param"]["num_feature"]), names)
    # XGBoost records the types of a frame's columns, and a step before it records their names.
    had_frame = len(types) or (columns.own_names and not names)
    if not (had_frame or columns.is_described or matrix.container == "sparse" or missing == 0):
        _check_for_sparse_training(forest)
    stages, markers = [TO_FLOAT32], set()
    if missing is not None and not is_missing(missing):
        stages.append(as_missing(float(np.float32(missing))))
        markers = {int(missing)} if missing % 1 == 0 else set()
    recorded, codes, views = model.get("cats", {}).get("enc", []), forest.codes_by_view(), []
    for i, view in enumerate(matrix.without_unstored_zeros()):
        kind = types[i] if len(types) else "float"
        if kind == "c" or i in codes:
            labels = _category_names(recorded[i] if len(recorded) else None, version)
            if labels is None:
                labels = _names_from_sample(columns, view) if names and not view.reader else []
            labels = labels or columns.shown_categories(view)
            known = codes.get(i, set()) | markers
            view = view.then(
                columns.named_codes(view, labels)
                if labels
                else columns.codes(view, known, np.floor)
            )
        elif labels := columns.shown_categories(view):
            view = view.then(columns.named_codes(view, labels))
        elif kind in _RECORDED_DTYPES and not view.stages:
            columns.recorded_dtypes[view.column] = _RECORDED_DTYPES[kind]
        views.append(view.then(*stages))
    return views


def _check_for_sparse_training(forest: Forest) -> None:
    """XGBoost takes a sparse matrix's zeros as missing, and does not record that it had one.

    The splits hold clues. To part missing values from all others, it cuts just above twice the
    column's largest value. A column that is cut only there, just above 2, held only 1 and missing
    values: that is a sparse one-hot column. The other clues fit a dense array with NaN as well.
    """
    is_split = forest.left != -1
    column, threshold = forest.view[is_split], forest.threshold[is_split]
    with np.errstate(invalid="ignore"):
        parts_missing = (threshold % 2 > 0) & (threshold % 2 < 2e-5) & (threshold > 2)
    parts_ones = parts_missing & (threshold < 3)
    advice = "set `missing_value=` to 0 if its training rows were sparse, or to nan if dense"
    if np.setdiff1d(column[parts_ones], column[~parts_ones]).size:
        raise TreegenError(
            "this XGBoost model seems to have been fitted on a sparse matrix, whose zeros it takes "
            f"as missing; {advice}"
        )
    if parts_missing.any() or forest.missing_left[is_split].any():
        logging.getLogger("treegen").warning(
            "XGBoost does not record whether it was fitted on a sparse matrix, whose zeros it "
            f"takes as missing. This import is for dense rows; to settle it, {advice}"
        )


def _category_names(entry: dict[str, Any] | None, version: tuple[int, ...]) -> list[Any] | None:
    """Empty for a column of plain codes; None if this version cannot tell."""
    if entry is None:
        return None if version < (3, 1) else []
    if "offsets" not in entry:
        return list(map(plain, entry["values"]))
    stored = entry["utf8_bytes"] if "utf8_bytes" in entry else entry["values"]  # renamed in 3.5
    text = bytes(int(byte) & 255 for byte in stored)
    if version < (3, 4) and not text.isascii():  # it cut the bytes by counts of characters
        return None
    return [text[start:end].decode() for start, end in pairwise(entry["offsets"])]


def _names_from_sample(columns: Columns, view: View) -> list[Any]:
    sample = columns.sample(view)
    if sample is None or not (sample.dtype == "category" or sample.dtype.kind in "iuf"):
        raise TreegenError(
            f"this XGBoost did not record the categories of {columns.names[view.column]!r} "
            "(3.1 does if they are ASCII, and 3.4 always); pass `data=`, a frame with the "
            "category dtypes that it was fitted on"
        )
    return list(sample.cat.categories) if sample.dtype == "category" else []
