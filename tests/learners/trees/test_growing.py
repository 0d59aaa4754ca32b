"""The grower against brute force and against scikit-learn, on synthetic tables."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_classification, make_friedman1
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import treegen
from treegen.ir.validate import validate


def impurity(y, weights, criterion):
    """Of one group, times its weight."""
    if criterion == "squared_error":
        return weights @ (y - np.average(y, weights=weights)) ** 2
    shares = np.array([weights[y == label].sum() for label in set(y)]) / weights.sum()
    return weights.sum() * (
        1 - shares @ shares if criterion == "gini" else -shares @ np.log2(shares)
    )


def two_way_splits(column):
    gaps = column.isna().to_numpy()
    values = sorted(column.dropna().unique())
    if column.dtype.kind == "f":
        sides = [(column <= value).to_numpy() for value in values]
    else:
        subsets = (c for n in range(1, len(values) + 1) for c in itertools.combinations(values, n))
        sides = [column.isin(subset).to_numpy() for subset in subsets]
    return [left for side in sides for left in (side, side | gaps) if not left.all()]


@st.composite
def tables(draw, classes):
    rows = draw(st.integers(8, 40))

    def column(values):
        return draw(st.lists(st.sampled_from(values), min_size=rows, max_size=rows))

    frame = pd.DataFrame(
        {
            "a": column([-1.5, 0.0, 0.1, 2.0, math.inf, math.nan]),
            "b": np.array(draw(st.permutations(range(rows)))) / 7,
            "c": pd.Series(["p", *column(["p", "q", "r", "s", None])[1:]], dtype=object),
        }
    )
    weights = np.array(column([0.25, 1.0, 3.0] if draw(st.booleans()) else [1.0]))
    return frame, np.array(column(range(classes))), weights


@pytest.mark.slow
@pytest.mark.parametrize(
    ("criterion", "classes"),
    [("gini", 2), ("entropy", 2), ("squared_error", 9), ("gini", 4), ("entropy", 4)],
)
@given(data=st.data())
def test_every_split_is_the_best_of_all(criterion, classes, data):
    frame, y, weights = data.draw(tables(classes))
    if classes == 4:  # the search among subsets is exact only for two classes or a number
        frame = frame.drop(columns="c")
    task = "regression" if criterion == "squared_error" else "classification"
    given_weights = None if (weights == 1).all() else weights
    options = {"task": task, "criterion": criterion, "sample_weight": given_weights}

    def cost(rows):
        return impurity(y[rows], weights[rows], criterion)

    above = np.zeros(len(y))
    for depth in 1, 2, 3:
        leaves = treegen.learn(frame, y, prune=False, max_depth=depth, **options).apply(frame)
        best = 0.0
        for node in (above == leaf for leaf in set(above)):
            sides = [s[node] for name in frame for s in two_way_splits(frame[name])]
            rows = np.flatnonzero(node)
            costs = [cost(rows[s]) + cost(rows[~s]) for s in sides if s.any() and not s.all()]
            best += min([cost(rows), *costs])
        assert sum(cost(leaves == leaf) for leaf in set(leaves)) == pytest.approx(best, abs=1e-8)
        above = leaves


@pytest.mark.parametrize("algorithm", ["cart", "c45", "id3"])
@given(table=tables(3), smallest=st.integers(1, 4), prune=st.booleans())
def test_rules_count_the_rows_that_reach_them(algorithm, table, smallest, prune):
    frame, y, weights = table
    options = {"algorithm": algorithm, "min_samples_leaf": smallest, "prune": prune}
    model = treegen.learn(frame, y, task="classification", sample_weight=weights, **options)
    validate(model.ensemble)
    fired = model.apply(frame)
    for rule in model.rules:
        assert rule.counts == {c: ((fired == rule.id) & (y == c)).sum() for c in model.classes}
        assert algorithm == "c45" or rule.support >= smallest


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_same_tree_as_scikit_learn(criterion, weighted):
    if criterion == "squared_error":
        (x, y), peer = make_friedman1(3000, noise=1, random_state=0), DecisionTreeRegressor
    else:
        x, y = make_classification(3000, n_informative=8, n_classes=5, random_state=0)
        peer = DecisionTreeClassifier
    x = x.astype(np.float32)
    weights = np.random.default_rng(0).uniform(0.1, 2, len(y)) if weighted else None
    options = {"criterion": criterion, "max_depth": 5, "min_samples_leaf": 20}
    expected = peer(**options).fit(x, y, weights)
    model = treegen.learn(pd.DataFrame(x), y, prune=False, sample_weight=weights, **options)
    np.testing.assert_allclose(model.predict(x), expected.predict(x))


@pytest.mark.parametrize(
    ("low", "high", "threshold"),
    [(4, 5, 4.5), (0.1, 0.2, 0.15), (6849, 7298, 7000.5), (-0.3, 0.4, 0), (1.91, 3, 2.5)],
)
def test_a_threshold_is_a_short_decimal(low, high, threshold):
    model = treegen.learn(pd.DataFrame({"x": [low, high], "y": ["a", "b"]}), "y")
    assert model.ensemble.trees[0].nodes[0].thresholds == (threshold,)


@given(st.floats(allow_nan=False), st.floats(allow_nan=False), st.booleans())
def test_any_two_numbers_are_told_apart(low, high, neighbours):
    high = math.nextafter(low, math.inf) if neighbours else high
    frame = pd.DataFrame({"x": [low, high], "y": ["a", "b"]})
    if low != high and max(low, high) > -1e308:
        model = treegen.learn(frame, "y")
        assert validate(model.ensemble)
        assert model.predict(frame).tolist() == ["a", "b"]


def test_a_date_is_cut_at_midnight():
    days = pd.to_datetime(["2024-01-24 09:30", "2024-01-25 17:00"])
    model = treegen.learn(pd.DataFrame({"day": days, "y": ["a", "b"]}), "y")
    edge = pd.to_datetime(["2024-01-24 23:59:59.9", "2024-01-25 00:00:00.0"])
    assert model.predict({"day": edge}).tolist() == ["a", "b"]


def test_what_training_never_saw_takes_the_largest_branch():
    frame = pd.DataFrame({"x": [1.0, 2, 3, 4, 5], "c": list("ppqqq"), "y": list("aabbb")})
    assert treegen.learn(frame, "y", ignore=["c"]).predict({"x": [None]}) == ["b"]
    by_category = treegen.learn(frame, "y", ignore=["x"])
    assert by_category.predict({"c": [None, "new"]}).tolist() == ["b", "b"]


def test_subsets_gather_the_categories_of_many_classes():
    codes = np.arange(1200) % 24
    frame = pd.DataFrame({"c": [f"c{code}" for code in codes], "y": codes % 6})
    assert len(treegen.learn(frame, "y", prune=False).rules) == 6


@pytest.mark.parametrize("algorithm", ["cart", "c45"])
def test_threads_and_row_order_do_not_change_the_tree(algorithm):
    x, y = make_classification(8000, n_informative=6, n_classes=3, random_state=1)
    frame = pd.DataFrame(x.round(1)).mask(x > 2).assign(c=(x[:, 0] * 2).astype(int), y=y)
    options = {"algorithm": algorithm, "prune": False, "max_depth": 7, "categorical": ["c"]}
    first = treegen.learn(frame, "y", **options)
    assert treegen.learn(frame, "y", n_jobs=2, **options).to_json() == first.to_json()
    assert (treegen.learn(frame[::-1], "y", **options).apply(frame) == first.apply(frame)).all()


def test_a_table_large_enough_to_be_grown_in_halves():
    random = np.random.default_rng(0)
    x = random.integers(0, 200, (300_000, 3))
    y = (x[:, 0] > 90) * 1.0 + np.sin(x[:, 1] / 20) + x[:, 2] / 300 + random.normal(size=len(x))
    model = treegen.learn(pd.DataFrame(x), y, prune=False, max_depth=4)
    np.testing.assert_allclose(
        model.predict(x), DecisionTreeRegressor(max_depth=4).fit(x, y).predict(x)
    )


def test_an_outlier_of_next_to_no_weight_does_not_hide_the_other_rows():
    frame = pd.DataFrame({"x": [0, 1, 2], "y": [1, 2, 1e9], "w": [1, 1, 1e-20]})
    model = treegen.learn(frame, "y", task="regression", sample_weight="w")
    np.testing.assert_allclose(model.predict(frame[:2]), [1, 2], rtol=1e-6)
