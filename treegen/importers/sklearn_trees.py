"""scikit-learn's trees, forests and gradient boosting."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from treegen.importers.columns import Columns
from treegen.importers.fitted import input_names, title
from treegen.importers.labels import is_missing, plain
from treegen.importers.source_model import LAST_BITS, Forest, SourceModel, plain_model, set_bits
from treegen.importers.views import TO_FLOAT32, Stage, Unsupported, Values, View, lookup
from treegen.ir.output import Affine
from treegen.ir.validate import check

_BITSET, _HASH = 1, 2  # kinds of categorical split; -1 is a leaf and 0 a threshold
# Any other field may change how a row is routed.
_NODE_FIELDS = (
    "left_child right_child feature threshold impurity n_node_samples weighted_n_node_samples "
    "missing_go_to_left split_kind left_cat_bitset value count feature_idx num_threshold left "
    "right gain depth is_leaf bin_threshold is_categorical bitset_idx"
)
_LINKS = {
    "IdentityLink": "identity",
    "LogLink": "exp",
    "LogitLink": "sigmoid",
    "HalfLogitLink": "sigmoid",  # of twice the score
    "MultinomialLogit": "softmax",
}


def read_forest(model: Any, columns: Columns) -> SourceModel:
    """A forest, or a single tree."""
    if model.n_outputs_ != 1:
        raise Unsupported(f"this {title(model)} has several outputs; fit one per target")
    members = getattr(model, "estimators_", [model])
    views, sizes = _views(model, columns, getattr(model, "_categorical_encoder", None))
    forest, weights = _forest(members, [0] * len(members), sizes)
    if hasattr(model, "classes_") and np.array_equal(weights, np.asarray(forest.support)):
        counts = forest.value * weights[:, None]
        if np.allclose(counts, counts.round()):  # a monotonic constraint bends the shares
            forest = replace(forest, counts=counts.round())
    views = [view.then(TO_FLOAT32) for view in views]
    base = (0.0,) * forest.value.shape[1]
    return plain_model(forest, views, base=base, divisor=len(members), **_about(model))


def read_boosting(model: Any, columns: Columns) -> SourceModel:
    start = model.init_
    if start != "zero" and (
        type(start).__name__ not in ("DummyClassifier", "DummyRegressor")
        or start.strategy in ("stratified", "uniform")
    ):
        raise Unsupported(
            f"{title(model)} is not supported with init={start!r}, whose start score is not a "
            "constant; fit it with the default init"
        )
    views, _ = _views(model, columns, None)
    rounds, outputs = model.estimators_.shape
    forest, _ = _forest(model.estimators_.ravel(), list(range(outputs)) * rounds, {})
    link, factor = _link(model)
    base = model._raw_predict_init(np.zeros((1, model.n_features_in_), np.float32))[0]
    read = plain_model(
        replace(forest, value=forest.value * model.learning_rate * factor),
        [view.then(TO_FLOAT32) for view in views],
        base=tuple((base * factor).tolist()),
        link=link,
        tie="second",
        **_about(model),
    )
    return _with_margin(read, factor)


def read_histogram_boosting(model: Any, columns: Columns) -> SourceModel:
    steps = model._preprocessor
    encoder = None if steps is None else steps.named_transformers_["encoder"]
    views, sizes = _views(model, columns, encoder)
    # It moves its category columns to the front.
    views = [views[i] for i in sorted(range(len(views)), key=lambda i: i not in sizes)]
    trees = [tree for trees in model._predictors for tree in trees]
    nodes = _joined([tree.nodes for tree in trees])
    codes, start = {}, 0
    for tree in trees if sizes else ():
        for i in np.flatnonzero(tree.nodes["is_categorical"]).tolist():
            codes[start + i] = set_bits(tree.raw_left_cat_bitsets[tree.nodes["bitset_idx"][i]])
        start += len(tree.nodes)
    link, factor = _link(model)
    forest = Forest(
        sizes=[len(tree.nodes) for tree in trees],
        outputs=list(range(model.n_trees_per_iteration_)) * len(model._predictors),
        left=np.where(nodes["is_leaf"], -1, nodes["left"].astype(np.intp)),
        right=nodes["right"].astype(np.intp),
        view=nodes["feature_idx"],
        threshold=nodes["num_threshold"],
        missing_left=nodes["missing_go_to_left"] != 0,
        value=nodes["value"][:, None] * factor,
        codes=codes,
        support=nodes["count"],
    )
    base = tuple((model._baseline_prediction.ravel() * factor).tolist())
    read = plain_model(_with_missing(forest), views, base=base, link=link, **_about(model))
    return _with_margin(read, factor)


def _with_margin(model: SourceModel, factor: float) -> SourceModel:
    """The leaves were multiplied by `factor`, which `decision_function` is not."""
    margin = () if factor == 1 else (Affine((1 / factor,), (0.0,)),)
    return replace(model, margin=margin, rounding=LAST_BITS)


def _about(model: Any) -> dict[str, Any]:
    classes = tuple(map(plain, getattr(model, "classes_", ())))
    return {"classes": classes, "source": title(model)}


def _link(model: Any) -> tuple[str, float]:
    name = type(model._loss.link).__name__
    if name not in _LINKS:
        raise Unsupported(f"{title(model)}'s {name} is not supported; use a built-in loss")
    return _LINKS[name], 2.0 if name == "HalfLogitLink" else 1.0


def _views(model: Any, columns: Columns, encoder: Any) -> tuple[list[View], dict[int, int]]:
    """The model's inputs, and the number of categories in those that it encodes itself."""
    names = input_names(model)
    views, sizes = list(columns.matrix(model.n_features_in_, names).views), {}
    if encoder is not None:
        positions = np.flatnonzero(model.is_categorical_).tolist()
        for i, labels in zip(positions, encoder.categories_, strict=True):
            views[i], sizes[i] = views[i].then(_encoding(labels)), len(labels)
    return views, sizes


def _encoding(labels: Values) -> Stage:
    # NaN stays missing, but None is a category like any other.
    is_nan = [label is not None and is_missing(label) for label in labels]
    return lookup(labels, np.where(is_nan, np.nan, np.arange(len(labels))).tolist())


def _joined(records: Sequence[Values]) -> Values:
    if novel := set(records[0].dtype.names or ()) - set(_NODE_FIELDS.split()):
        raise Unsupported(
            f"this scikit-learn's nodes have a field that treegen does not know: {min(novel)}"
        )
    # np.concatenate would compare the fields of every pair of record arrays, which is slow.
    return np.frombuffer(b"".join(part.tobytes() for part in records), records[0].dtype)


def _forest(
    members: Sequence[Any], outputs: list[int], categories: dict[int, int]
) -> tuple[Forest, Values]:
    """The trees, and the training weight at each node."""
    # scikit-learn trusts this count, which a damaged file can overstate.
    check(all(m.tree_.node_count <= m.tree_.capacity for m in members), "a tree is cut short")
    states = [member.tree_.__getstate__() for member in members]
    nodes = _joined([state["nodes"] for state in states])
    codes = {}
    if "split_kind" in (nodes.dtype.names or ()):
        for i in np.flatnonzero((nodes["split_kind"] > 0) & (nodes["left_child"] != -1)).tolist():
            codes[i] = _left_codes(nodes[i], categories)
    forest = Forest(
        sizes=[len(state["nodes"]) for state in states],
        outputs=outputs,
        left=nodes["left_child"],
        right=nodes["right_child"],
        view=nodes["feature"],
        threshold=nodes["threshold"],
        missing_left=nodes["missing_go_to_left"] != 0,
        value=np.concatenate([state["values"] for state in states])[:, 0],
        codes=codes,
        support=nodes["n_node_samples"],
    )
    accepts_missing = members[0]._support_missing_values(np.empty((0, 0)))
    return _with_missing(forest, accepts_missing), nodes["weighted_n_node_samples"]


def _with_missing(forest: Forest, accepts_missing: bool = True) -> Forest:
    """Notes the inputs that had missing values. Other inputs send them to the larger child."""
    splits, rows = np.flatnonzero(forest.left != -1), np.asarray(forest.support)
    first = np.repeat(np.cumsum(forest.sizes) - forest.sizes, forest.sizes)[splits]
    left, right = (rows.take(first + c[splits], mode="clip") for c in (forest.left, forest.right))
    if not accepts_missing:  # then its stored directions mean nothing
        missing_left = np.zeros_like(forest.missing_left)
        missing_left[splits] = left > right
        return replace(forest, missing_left=missing_left)
    to_smaller = np.where(forest.missing_left[splits], left < right, right < left)
    telling = splits[to_smaller | (forest.threshold[splits] == np.inf)]
    return replace(forest, saw_missing=np.unique(forest.view[telling]).tolist())


def _left_codes(node: Any, categories: dict[int, int]) -> frozenset[int]:
    kind, words = node["split_kind"], node["left_cat_bitset"]
    if kind not in (_BITSET, _HASH) or node["feature"] not in categories:
        raise Unsupported(f"scikit-learn's split kind {kind} is not supported")
    if kind == _BITSET:
        return set_bits(words)
    # The random splitter stores a seed, and sends left the codes whose lowbias32 hash is odd.
    x = np.arange(categories[node["feature"]], dtype=np.uint32) ^ words[0]
    x = (x ^ x >> 16) * np.uint32(0x7FEB352D)
    x = (x ^ x >> 15) * np.uint32(0x846CA68B)
    return frozenset(np.flatnonzero((x ^ x >> 16) & 1).tolist())
