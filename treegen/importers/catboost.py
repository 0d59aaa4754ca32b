"""CatBoost's models and JSON files, with numeric, one-hot and counter splits."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from treegen.importers.catboost_counters import counter_of_splits, counter_table
from treegen.importers.columns import Columns
from treegen.importers.labels import is_missing, numbers_if_all_are, plain
from treegen.importers.source_model import LAST_BITS, Forest, SourceModel, plain_model
from treegen.importers.views import NEVER_SEEN, TO_FLOAT32, Matrix, Unsupported, View, lookup, run
from treegen.ir.errors import TreegenError, require
from treegen.ir.validate import check

_CLASSIFIERS = {
    "Logloss": "sigmoid",
    "CrossEntropy": "sigmoid",
    "Focal": "sigmoid",
    "MultiClass": "softmax",
    "MultiClassOneVsAll": "sigmoid",
}
_PLAIN_LOSSES = (
    "RMSE MAE MAPE Quantile Expectile Huber Lq LogCosh GroupQuantile QueryRMSE QuerySoftMax "
    "PairLogit PairLogitPairwise YetiRank YetiRankPairwise LambdaMart StochasticRank"
)
_LINKS = {"Poisson": "exp", "Tweedie": "exp"} | _CLASSIFIERS
_LINKS |= dict.fromkeys(_PLAIN_LOSSES.split(), "identity")
_NO_TEXT = "CatBoost's text and embedding features are not supported; fit without them"


class _Node(NamedTuple):
    left: int = -1
    right: int = -1
    split: Any = None
    value: list[float] | None = None
    weight: float = 0.0


def read_object(model: Any, columns: Columns) -> SourceModel:
    if model.get_text_feature_indices() or model.get_embedding_feature_indices():
        raise Unsupported(_NO_TEXT)
    names = model.feature_names_
    matrix = columns.matrix(len(names), _real_names(names))
    with TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        pool = _pool(model, matrix, columns)
        try:
            model.save_model(str(path), format="json", pool=pool)
        except require("catboost", "catboost").CatBoostError as error:
            raise Unsupported(
                f"CatBoost cannot export this model ({error!s:.200}); if it was fitted on "
                "infinite values, make those finite or missing and fit again"
            ) from error
        document = json.loads(path.read_bytes())
    # Of the classes, only the regressor's `predict` takes the exponent of a Poisson score.
    raw = type(model).__name__ != "CatBoostRegressor"
    return read_document(document, columns, type(model).__name__, raw)


def _pool(model: Any, matrix: Matrix, columns: Columns) -> Any:
    """A model holds only hashes of its categories. Given rows, the export names them."""
    positions = model.get_cat_feature_indices()
    labels = {i: _known_labels(matrix.views[i], columns) for i in positions}
    if not labels or not all(labels.values()):
        return None
    size = max(map(len, labels.values()))
    cells = {
        name: np.resize(np.array(list(map(_text, labels[i])), object), size) if i in labels else 0.0
        for i, name in enumerate(model.feature_names_)
    }
    return require("catboost", "catboost").Pool(pd.DataFrame(cells), cat_features=positions)


def _known_labels(view: View, columns: Columns) -> list[Any]:
    """The values known to reach the model through this view."""
    sample = columns.samples.get(view.column)
    shown = [] if sample is None else sample.dropna().drop_duplicates().sort_values().tolist()
    values = run(view.stages, np.array([*shown, *view.labels, NEVER_SEEN, math.nan], object))
    labels = (plain(x) for x in values.tolist() if x is not NEVER_SEEN and not is_missing(x))
    return list(dict.fromkeys(int(x) if isinstance(x, float) else x for x in labels))


def _text(label: Any) -> str:
    """What CatBoost hashes."""
    return label if isinstance(label, str) else str(int(label))


def _real_names(names: list[str]) -> list[str] | None:
    return None if all(name in ("", str(i)) for i, name in enumerate(names)) else names


def read_document(
    document: dict[str, Any], columns: Columns, name: str = "model file", raw: bool = False
) -> SourceModel:
    """With `raw`, a number is predicted without its loss function's link."""
    info = document["features_info"]
    if info.get("text_features") or info.get("embedding_features"):
        raise Unsupported(_NO_TEXT)
    scale, bias = document["scale_and_bias"]
    base = tuple(map(float, bias))
    how = _combination(document["model_info"], len(base))
    if raw and "classes" not in how:
        how = {}
    if "oblivious_trees" in document:
        trees = [list(_oblivious(tree, len(base))) for tree in document["oblivious_trees"]]
    else:
        trees = [list(_nested(tree)) for tree in document["trees"]]
    forest = _forest(trees, info, float(scale), len(base))
    views = _views(info, document.get("ctr_data", {}), forest, columns)
    return plain_model(
        forest, views, rounding=LAST_BITS, base=base, source=f"CatBoost {name}", **how
    )


def _combination(about: dict[str, Any], scores: int) -> dict[str, Any]:
    if "params" in about:
        loss = about["params"]["loss_function"]["type"]
    else:  # made by sum_models, which keeps the loss only if all the parts share it
        loss = json.loads(about["loss_function"])["type"] if "loss_function" in about else "RMSE"
    if loss not in _LINKS:
        raise Unsupported(f"CatBoost's loss function {loss!r:.60} is not supported; use another")
    if loss not in _CLASSIFIERS:
        return {"link": _LINKS[loss]}
    labels = about.get("class_params", {})
    names = labels.get("class_names") or range(max(scores, labels.get("classes_count", 0), 2))
    if labels.get("class_label_type") == "Boolean":
        names = [label in (True, "true") for label in names]
    elif labels.get("class_label_type") == "Float":
        names = list(map(float, names))
    if scores > 1 and len(names) != scores:
        raise Unsupported(
            "this CatBoost model declares classes that its training rows lack; "
            "fit it without classes_count or class_names"
        )
    cut = float(about.get("binclass_probability_threshold", 0.5))
    return {"link": _LINKS[loss], "classes": tuple(names), "cutoff": math.log(cut / (1 - cut))}


def _oblivious(tree: dict[str, Any], width: int) -> Iterator[_Node]:
    """Every node of a level has the same split; the last one listed is the root's."""
    splits, values = tree["splits"] or [], tree["leaf_values"]
    check(len(values) == width << len(splits), "a tree's leaves do not fit its depth")
    for level, split in enumerate(reversed(splits)):
        for position in range(2**level - 1, 2 ** (level + 1) - 1):
            yield _Node(2 * position + 1, 2 * position + 2, split)
    for leaf in range(2 ** len(splits)):
        value = values[leaf * width : (leaf + 1) * width]
        yield _Node(value=value, weight=tree["leaf_weights"][leaf])


def _nested(root: dict[str, Any]) -> Iterator[_Node]:
    queue = [root]
    for node in queue:
        if "split" in node:
            yield _Node(len(queue), len(queue) + 1, node["split"])
            queue += node["left"], node["right"]
        else:
            yield _Node(value=np.ravel(node["value"]).tolist(), weight=node["weight"])


def _forest(trees: list[list[_Node]], info: dict[str, Any], scale: float, width: int) -> Forest:
    """A split by a counter tests a view of its own, after those of the features."""
    numbers, categories = info.get("float_features", []), info.get("categorical_features", [])
    counters = counter_of_splits(info)
    nodes = [node for tree in trees for node in tree]
    view, threshold = np.zeros(len(nodes), np.intp), np.zeros(len(nodes))
    left, right = np.array([node[:2] for node in nodes], np.intp).reshape(-1, 2).T
    missing_left, codes = np.zeros(len(nodes), bool), {}
    for i, split in ((i, node.split) for i, node in enumerate(nodes) if node.left != -1):
        if split["split_type"] == "OnlineCtr":
            counter, threshold[i] = counters[split["split_index"]]
            check(threshold[i] == split["border"], "a split does not fit its counter")
            view[i] = len(numbers) + len(categories) + counter
            continue
        if split["split_type"] == "FloatFeature":
            feature, threshold[i] = numbers[split["float_feature_index"]], split["border"]
            missing_left[i] = feature["nan_value_treatment"] != "AsTrue"
        elif split["split_type"] == "OneHotFeature":
            feature = categories[split["cat_feature_index"]]
            codes[i] = frozenset([int(split["value"]) % 2**32])
            left[i], right[i] = right[i], left[i]  # the named category goes right
        else:
            raise TreegenError(f"CatBoost's {split['split_type']!s:.60} splits are not supported")
        view[i] = feature["flat_feature_index"]
    weights = np.array([node.weight for node in nodes], float)
    return Forest(
        sizes=list(map(len, trees)),
        outputs=[0] * len(trees),
        left=left,
        right=right,
        view=view,
        threshold=threshold.astype(np.float32).astype(float),
        missing_left=missing_left,
        value=np.array([node.value or [0.0] * width for node in nodes], float) * scale,
        codes=codes,
        support=weights if (weights % 1 == 0).all() else None,
        weight=weights,
        saw_missing=[f["flat_feature_index"] for f in numbers if f["has_nans"]],
        has_dead_branches=True,
    )


def _views(
    info: dict[str, Any], counts: dict[str, Any], forest: Forest, columns: Columns
) -> list[View]:
    categories = info.get("categorical_features", [])
    features = sorted(
        info.get("float_features", []) + categories, key=lambda f: f["flat_feature_index"]
    )
    matrix = columns.matrix(len(features), _real_names([f.get("feature_id", "") for f in features]))
    views = [view.then(TO_FLOAT32) for view in matrix.views]
    texts = {entry["hash"]: entry["value"] for entry in info.get("cat_features_hash", ())}
    hashes, tested = {text: code for code, text in texts.items()}, forest.codes_by_view()
    tables = [counter_table(counter, counts, texts) for counter in info.get("ctrs", ())]
    known = {}
    for number, feature in enumerate(categories):
        i = feature["flat_feature_index"]
        view, own = matrix.views[i], [table for table in tables if table.feature == number]
        needed = sorted(set(tested.get(i, ())).union(*(table.values for table in own)))
        if not texts.keys() >= set(needed) or not all(table.is_whole for table in own):
            raise TreegenError(
                f"CatBoost keeps only hashes of the categories of {columns.names[view.column]!r}; "
                "pass `data=` with every category, or save the JSON with pool=the training Pool"
            )
        named = [texts[code] for code in needed]
        labels = _known_labels(view, columns)
        spelled = set(map(_text, labels))
        unshown = [text for text in named if text not in spelled]
        labels += unshown if labels and isinstance(labels[0], str) else numbers_if_all_are(unshown)
        known[number] = view, labels, [hashes.get(_text(x), -1) for x in labels]
        views[i] = view.then(lookup(*known[number][1:], -1))
    for table in tables:
        view, labels, codes = known[table.feature]
        values = [table.values.get(code, table.unseen) for code in codes]
        views.append(view.then(lookup(labels, values, table.unseen)))
    return views
