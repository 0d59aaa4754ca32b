"""Hypothesis strategies for arbitrary valid models, and rows that sit on their edges."""

import math
from dataclasses import replace

import pandas as pd
from hypothesis import strategies as st

from treegen.ir.conditions import one_per_feature
from treegen.ir.features import UNSEEN, Feature
from treegen.ir.output import (
    Affine,
    Average,
    Curve,
    Interpolate,
    Link,
    OutputStage,
    PlainOutput,
    Threshold,
)
from treegen.ir.rules import limit
from treegen.ir.trees import CategorySplit, Ensemble, Leaf, NumberSplit, Tree, ordered_list
from treegen.ir.validate import validate

PLAIN_TEXT = st.text("abcAB_ ", min_size=1, max_size=4)
NUMBERS = st.one_of(
    st.integers(-5, 5).map(lambda n: n / 2),
    st.floats(-1e9, 1e9).filter(lambda x: x == 0 or abs(x) > 1e-30),
)
SECONDS = st.one_of(
    st.integers(-20_000, 30_000).map(lambda day: day * 86_400 - 1.0),
    st.integers(0, 2 * 10**9).map(float),
)
TIMES = st.integers(1, 86_398).map(float)
KINDS = ("number", "number", "category", "category", "boolean", "date")


def ensemble_of(features, trees, target="prediction", classes=(), base=(0.0,), **how):
    """An Ensemble whose output stage may be given as `divisor`, `link`, `cutoff` and `tie`."""
    plain = PlainOutput(**{key: how.pop(key) for key in PlainOutput._fields if key in how})
    how.setdefault("output", plain.stage(len(base), len(classes)))
    return Ensemble(features, trees, target, classes, base, **how)


def _labels(text, size):
    kinds = st.sampled_from([text, st.integers(-3, 30)])
    return kinds.flatmap(lambda kind: st.lists(kind, min_size=size, max_size=size, unique=True))


@st.composite
def _features(draw, name, text, kinds):
    kind = draw(st.sampled_from(kinds))
    categories = (False, True) if kind == "boolean" else ()
    if kind == "category":
        categories = tuple(draw(_labels(text, draw(st.integers(2, 6)))))
    return Feature(name, kind, categories, had_missing=draw(st.booleans()))


def _split(draw, features, first_child):
    position = draw(st.integers(0, len(features) - 1))
    feature = features[position]
    if feature.ordered:
        count = draw(st.sampled_from([1, 1, 1, 1, 1, 1, 0, 2, 3]))
        values = {"date": SECONDS, "time": TIMES}.get(feature.kind, NUMBERS)
        cuts = sorted(draw(st.lists(values, min_size=count, max_size=count, unique=True)))
        children = (first_child, first_child + 1)
        return NumberSplit(position, tuple(cuts), children, draw(st.integers(0, 1)))
    count = draw(st.integers(2, min(4, len(feature.categories))))
    branch = st.integers(0, count - 1)
    other, routes = draw(branch), [draw(branch) for _ in feature.categories]
    groups = tuple(
        frozenset(code for code, route in enumerate(routes) if route == i != other)
        for i in range(count)
    )
    children = tuple(range(first_child, first_child + count))
    return CategorySplit(position, groups, children, draw(branch), other)


def _tree(draw, features, leaves, output=0):
    nodes, size, splits = [], 1, draw(st.integers(0, 7))
    while len(nodes) < size:
        if splits and (len(nodes) == size - 1 or draw(st.booleans())):
            nodes.append(_split(draw, features, size))
            size, splits = size + len(nodes[-1].children), splits - 1
        else:
            nodes.append(draw(leaves))
    return Tree(tuple(nodes), output)


def _share_leaves(classes):
    def leaf(counts):
        total = float(sum(counts))
        return Leaf(tuple(n / total for n in counts), total, tuple(map(float, counts)))

    return st.lists(st.integers(0, 3), min_size=classes, max_size=classes).filter(any).map(leaf)


@st.composite
def ensembles(draw, text=PLAIN_TEXT, max_trees=4, kinds=KINDS):
    """Trees, forests and boosted models; `text` makes their names, categories and labels."""
    names = draw(st.lists(text, min_size=2, max_size=5, unique_by=str.casefold))
    features = tuple(draw(_features(name, text, kinds)) for name in names[1:])
    count = draw(st.integers(1, max_trees))
    family = draw(st.sampled_from(["shares", "shares", "number", "binary", "multiclass"]))
    size = {"number": 0, "binary": 2}.get(family, draw(st.integers(2, 4)))
    classes = tuple(draw(_labels(text, size)))
    if size == 2 and draw(st.booleans()):
        classes = (False, True)
    score = st.integers(-40, 40).map(lambda n: n / 10)
    leaves, scores, how = score.map(lambda x: Leaf((x,))), 1, {}
    if family == "shares":
        leaves, how = _share_leaves(size), {"base": (0.0,) * size, "divisor": count}
    elif family == "multiclass":
        scores = size
        how = {"link": draw(st.sampled_from(["softmax", "sigmoid"]))}
    elif family == "binary":
        how = {
            "link": draw(st.sampled_from(["sigmoid", "sigmoid", "step"])),
            "tie": draw(st.sampled_from(["first", "second"])),
            "cutoff": draw(st.sampled_from([0.0, 0.0, 0.5])),
        }
    else:
        links = ["identity", "identity", "exp", "sigmoid", "softplus", "signed_square"]
        how = {"link": draw(st.sampled_from(links)), "divisor": draw(st.sampled_from([1, count]))}
    how.setdefault("base", tuple(draw(score) for _ in range(scores)))
    trees = tuple(_tree(draw, features, leaves, i % scores) for i in range(count))
    return validate(ensemble_of(features, trees, names[0], classes, source="synthetic", **how))


@st.composite
def single_models(draw, text=PLAIN_TEXT, lists=None):
    """One tree or ordered list, perhaps with labels, ids of its own and withheld probabilities."""
    model = draw(ensembles(text, max_trees=1, kinds=(*KINDS, "time")))
    [tree] = model.trees
    if draw(st.booleans()) if lists is None else lists:
        *leaves, otherwise = tree.leaf_nodes
        tree = ordered_list(
            [(conjunction_on(draw, model.features), leaf) for leaf in leaves], otherwise
        )
    if model.classes and draw(st.booleans()):
        labels = st.none() | st.integers(0, len(model.classes) - 1)
        withhold = st.booleans() if draw(st.booleans()) else st.just(False)
        nodes = list(tree.nodes)
        for position in tree.leaves:
            if (label := draw(labels)) is not None:
                leaf = Leaf(()) if draw(withhold) else nodes[position]
                nodes[position] = leaf._replace(label=label)
        tree = Tree(tuple(nodes))
    if draw(st.booleans()):
        size = len(tree.leaves)
        ids = draw(st.lists(st.integers(1, 99), min_size=size, max_size=size, unique=True))
        tree = replace(tree, ids=tuple(ids))
    return validate(replace(model, trees=(tree,)))


def conjunction_on(draw, features):
    splits = [_split(draw, features, 0) for _ in range(draw(st.integers(1, 3)))]
    return one_per_feature(split.condition(draw(st.integers(0, 1))) for split in splits)


@st.composite
def staged_models(draw, text=PLAIN_TEXT):
    """Ensembles with a calibration, an average, a threshold or a transformed target."""
    model = draw(ensembles(text, kinds=(*KINDS, "time")))
    steps, count = model.output.steps + model.output.probability_steps, len(model.classes)
    if not count:
        link = Link(draw(st.sampled_from(["expm1", "square"])))
        steps = (Affine((draw(st.sampled_from([0.25, -0.5])),), (0.125,)), link)
        return validate(replace(model, output=OutputStage(steps)))
    curves = (Curve((0.1, 0.3, 0.6, 0.9), (0.0, 0.21, 0.21, 0.9 + n / 50)) for n in range(count))
    isotonic = Interpolate(tuple(curves)), Link("normalize")
    platt = Affine((3.0,) * count, (-1.1,) * count), Link("sigmoid"), Link("normalize")
    steps += draw(st.sampled_from([(), isotonic, (Average((isotonic, platt), (1.0, 2.0)),)]))
    threshold = Threshold(0.37, draw(st.booleans()), draw(st.integers(0, count - 1)))
    return validate(replace(model, output=OutputStage(steps, threshold)))


def any_models(text=PLAIN_TEXT):
    """All that the model format can hold."""
    return ensembles(text) | single_models(text) | staged_models(text)


def edge_values(model, position):
    """Encoded values of one feature: on and beside each threshold, missing, and unseen."""
    feature = model.features[position]
    if not feature.ordered:
        unseen = [float(UNSEEN)] if feature.kind == "category" else []
        return [math.nan, *map(float, range(len(feature.categories))), *unseen]
    values = [math.nan, 0.0]
    nodes = (node for tree in model.trees for node in tree.nodes)
    for test in (test for node in nodes for test in getattr(node, "tests", [node])):
        for t in test.thresholds if getattr(test, "feature", None) == position else ():
            if feature.in_seconds:
                values += t - 1, t, t + 1
            else:
                values += math.nextafter(t, -math.inf), t, math.nextafter(t, math.inf)
    return values


def encoded_rows(model):
    columns = [st.sampled_from(edge_values(model, i)) for i in range(len(model.features))]
    return st.lists(st.tuples(*columns), min_size=10, max_size=30)


def decoded(model, rows):
    """Encoded rows as a user would hold them: a frame of plain objects, None where missing."""

    def value(feature, x):
        if x != x:
            return None
        if feature.ordered:
            return limit(feature, x) if feature.in_seconds else x
        if x == UNSEEN:
            return "never seen before" if isinstance(feature.categories[0], str) else 999
        return feature.categories[int(x)]

    cells = [[value(*pair) for pair in zip(model.features, row, strict=True)] for row in rows]
    return pd.DataFrame(cells, columns=[f.name for f in model.features], dtype=object)
