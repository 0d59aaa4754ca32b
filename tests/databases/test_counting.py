"""Figures from a GROUP BY, against those from the same rows in a frame."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import GradientBoostingClassifier, RandomForestRegressor

import treegen
from tests.databases.conftest import synthetic_customers
from treegen import Table, TreegenError

INPUTS = ["calls", "id"]


def assert_close(found, expected):
    """Nested data whose floats differ by no more than the order of a sum explains."""
    if isinstance(expected, dict):
        assert found.keys() == expected.keys()
        found, expected = list(found.values()), list(expected.values())
    if isinstance(expected, list | tuple):
        for pair in zip(found, expected, strict=True):
            assert_close(*pair)
    else:
        assert found == (pytest.approx(expected) if isinstance(expected, float) else expected)


@pytest.fixture(scope="module")
def earlier():
    return synthetic_customers(600, seed=1).dropna()


@pytest.fixture(scope="module")
def booster(earlier):
    fitted = GradientBoostingClassifier(n_estimators=4, random_state=0)
    return treegen.convert(fitted.fit(earlier[INPUTS], earlier["churn"]), target="churn")


@pytest.fixture(scope="module")
def forest(earlier):
    fitted = RandomForestRegressor(3, max_depth=3, random_state=0)
    return treegen.convert(fitted.fit(earlier[INPUTS], earlier["spend"]), target="spend")


@pytest.fixture(scope="module")
def number_tree(earlier):
    return treegen.learn(earlier, "spend", ignore=["id", "churn"], max_rules=6)


@pytest.fixture(scope="module")
def narrow_tree(earlier):
    """It has never seen one of the plans."""
    known = earlier[earlier["plan"] != "o'brien"]
    return treegen.learn(known, "churn", ignore=["id", "spend"], max_depth=4, prune=False)


@pytest.fixture(params=["narrow_tree", "number_tree", "booster", "forest"])
def model(request):
    return request.getfixturevalue(request.param)


def test_evaluate(model, stored, customers):
    expected = treegen.evaluate(model, customers).to_dict()
    assert_close(treegen.evaluate(model, stored).to_dict(), expected)


def test_recount(model, stored, customers):
    assert treegen.recount(model, stored).to_json() == treegen.recount(model, customers).to_json()


def test_diff(stored, customers, narrow_tree, booster, number_tree, forest):
    for old, new in (narrow_tree, booster), (forest, number_tree):
        expected = treegen.diff(old, new, customers)
        assert expected.moves[0].old_right
        assert treegen.diff(old, new, stored) == expected


@pytest.mark.parametrize("choice", [{"top": 0.3}, {"min_precision": 0.5}, {"threshold": 0.4}])
def test_decide(duck, customers, tree, booster, choice):
    table = duck.load(customers)
    for model in tree, booster:
        found, expected = (treegen.decide(model, data, **choice) for data in (table, customers))
        assert found.predict(customers).tolist() == expected.predict(customers).tolist()


def test_an_ensembles_cut_never_falls_inside_a_band(duck, caplog):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(4000, 3)), columns=["a", "b", "c"])
    frame["y"] = (frame.sum(axis=1) + random.normal(size=4000) > 1).astype(int)
    # So slow a learner crowds thousands of probabilities into a few bands.
    fitted = GradientBoostingClassifier(n_estimators=20, learning_rate=0.002, max_features=1)
    fitted.set_params(random_state=0).fit(frame[["a", "b", "c"]], frame["y"])
    model, table = treegen.convert(fitted, target="y"), duck.load(frame)
    for top in 0.1, 0.2, 0.3, 0.5:
        with caplog.at_level("INFO", "treegen"):
            chosen = treegen.decide(model, table, top=top).predict(frame).sum()
        assert top - 0.05 < chosen / 4000 <= top
        assert caplog.messages[-1].startswith(f"{chosen:,} of 4,000 rows")
    auc = treegen.evaluate(model, frame).gains.auc
    assert treegen.evaluate(model, table).gains.auc == pytest.approx(auc, abs=0.002)


def test_answers_that_differ_by_case_stay_apart(warehouse, customers, tree):
    rows = customers[:200].copy()
    rows.loc[:9, "churn"] = "YES"
    found = treegen.evaluate(tree, warehouse.load(rows))
    assert found.unseen == 10
    assert_close(found.to_dict(), treegen.evaluate(tree, rows).to_dict())


def test_a_table_without_answers_gets_the_drift(duck, customers, tree, booster):
    rows = customers.drop(columns="churn")
    table = duck.load(rows)
    assert_close(treegen.evaluate(tree, table).to_dict(), treegen.evaluate(tree, rows).to_dict())
    assert treegen.diff(tree, booster, table) == treegen.diff(tree, booster, rows)
    with pytest.raises(TreegenError, match="no column 'churn'"):
        treegen.recount(tree, table)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT * FROM {} WHERE false", "no rows"),
        ("SELECT * EXCLUDE fee FROM {}", "no column 'fee'"),
        ("SELECT * REPLACE ('cheap' AS fee) FROM {}", "cheap"),
        ("SELECT * REPLACE (NULL AS churn) FROM {}", "no row has a value"),
        ("SELECT * REPLACE (plan AS churn) FROM {}", "the model's classes are"),
    ],
)
def test_a_table_that_cannot_be_counted_is_an_error(duck, customers, tree, query, message):
    table = Table(duck.url, query=query.format(duck.load(customers[:50]).table))
    with pytest.raises(TreegenError, match=message):
        treegen.recount(tree, table)
