"""`learn` on a table in an engine, against the same rows in a frame or a file."""

import numpy as np
import pandas as pd
import pytest

import treegen
from treegen import Table, TreegenError

QUICK = {"ignore": ["id", "spend"], "max_depth": 4, "prune": False}


def leaves(model):
    return model.ensemble.trees[0].leaf_nodes


def crosstab(model, frame, values=None):
    """Rules x classes, counted by pandas."""
    totals = pd.Series(1.0, frame.index) if values is None else frame[values]
    table = pd.crosstab(model.apply(frame), frame[model.target], totals, aggfunc="sum")
    return table[list(model.classes)].fillna(0).to_numpy()


def test_a_small_table_gives_the_model_of_its_csv(stored, customers, tmp_path):
    customers.to_csv(tmp_path / "customers.csv", index=False)
    expected = treegen.learn(treegen.read_table(tmp_path / "customers.csv"), "churn", **QUICK)
    model = treegen.learn(stored, "churn", **QUICK)
    assert model.ensemble.trees == expected.ensemble.trees
    assert str(model.rules) == str(expected.rules)
    assert model.ensemble.provenance.sample_rows is None


def test_a_sample_chooses_the_splits_and_all_rows_give_the_figures(stored, customers):
    model = treegen.learn(stored, "churn", sample_rows=600, **QUICK)
    counts = crosstab(model, customers)
    assert [list(leaf.counts) for leaf in leaves(model)] == counts.tolist()
    assert np.allclose([leaf.value for leaf in leaves(model)], counts / counts.sum(1)[:, None])
    assert all(leaf.label is None for leaf in leaves(model))
    drawn = model.ensemble.provenance.sample_rows
    assert 500 < drawn < 700
    assert f"A sample of {drawn} rows chose the splits" in treegen.emit(model, "text")
    assert treegen.evaluate(model, stored).origin == "training"


def test_the_seed_decides_the_sample(stored):
    first, again, other = (
        treegen.learn(stored, "churn", sample_rows=300, seed=seed, **QUICK).to_json()
        for seed in (1, 1, 2)
    )
    assert first == again != other


def test_a_number_is_learned_with_supports_from_all_rows(stored, customers):
    model = treegen.learn(stored, "spend", ignore=["id", "churn"], sample_rows=600, max_rules=6)
    answered = customers[customers["spend"].notna()]
    supports = pd.Series(model.apply(answered)).value_counts().sort_index().tolist()
    assert [leaf.support for leaf in leaves(model)] == supports
    assert treegen.evaluate(model, customers).scores.r2 > 0.5


@pytest.fixture
def rare(duck):
    """Of 100,000 rows, 40 are fraud. They all have x = 7, as do 60 others."""
    duck.run(
        "CREATE TABLE rare AS SELECT CASE WHEN i < 100 THEN 7 ELSE i % 7 END AS x, "
        "CASE WHEN i < 40 THEN 'fraud' ELSE 'fine' END AS y FROM range(100000) AS r(i)"
    )
    return Table(duck.url, "rare")


def test_a_rare_class_keeps_its_rows_and_is_weighted_back(rare):
    from treegen.api.engines import opened
    from treegen.databases.sampling import draw

    with opened(rare) as table:
        drawn = draw(table, table.columns, 2000, 0, table.columns[1])
    is_fraud = (drawn.frame["y"] == "fraud").to_numpy()
    assert is_fraud.sum() == 40
    assert drawn.weights[is_fraud].sum() / drawn.weights.sum() == pytest.approx(0.0004, rel=0.1)
    # Seven rows make a period, and the sample must not fall in with it.
    assert drawn.frame["x"][~is_fraud].value_counts().nlargest(7).between(220, 350).all()


def test_labels_follow_all_rows_and_the_class_weights(rare):
    plain, balanced = (
        treegen.learn(rare, "y", sample_rows=2000, prune=False, class_weight=weights)
        for weights in (None, "balanced")
    )
    assert plain.predict({"x": [7, 1]}).tolist() == ["fine", "fine"]
    assert balanced.predict({"x": [7, 1]}).tolist() == ["fraud", "fine"]
    assert balanced.predict_proba({"x": [7]}).tolist() == [[0.6, 0.4]]


def test_a_column_of_weights_gives_weighted_rates(duck, customers):
    weighted = customers.assign(w=customers["calls"] + 0.5)
    model = treegen.learn(duck.load(weighted), "churn", sample_weight="w", sample_rows=600, **QUICK)
    totals = crosstab(model, weighted, "w")
    assert np.allclose([leaf.value for leaf in leaves(model)], totals / totals.sum(1)[:, None])
    assert [list(leaf.counts) for leaf in leaves(model)] == crosstab(model, weighted).tolist()


def test_a_monotone_model_stays_monotone(duck, customers):
    options = {"ignore": ["id", "spend", "calls", "plan", "joined"], "prune": False}
    table = duck.load(customers)
    model = treegen.learn(table, "churn", monotone={"fee": 1}, sample_rows=200, **options)
    rates = model.predict_proba({"fee": np.arange(10, 90, 0.1)})[:, 1]
    assert len(set(rates)) > 3
    assert (np.diff(rates) >= 0).all()


def test_a_list_is_counted_by_first_match(duck, customers):
    options = {"algorithm": "list", "ignore": ["id", "spend"], "max_rules": 4, "sample_rows": 900}
    model = treegen.learn(duck.load(customers), "churn", **options)
    assert [list(leaf.counts) for leaf in leaves(model)] == crosstab(model, customers).tolist()


def test_a_missing_value_that_the_sample_lacked_is_in_the_rules(duck):
    duck.run(
        "CREATE TABLE t AS SELECT CASE WHEN i = 5 THEN 'NA' ELSE (i % 10)::TEXT END AS x, "
        "i % 10 > 4 AS y FROM range(50000) AS r(i)"
    )
    model = treegen.learn(Table(duck.url, "t"), "y", sample_rows=200)
    assert sum(leaf.support for leaf in leaves(model)) == 50000
    assert "or missing" in str(model.rules)


def test_a_query_stands_for_a_table(warehouse, stored, customers):
    if warehouse.dialect == "spark":
        data = stored.where("calls > 2").drop("id")
    else:
        columns = "fee, calls, plan, joined, churn, spend"
        query = f"SELECT {columns} FROM {stored.table} WHERE calls > 2 -- regulars\n;"
        data = Table(warehouse.url, query=query)
    model = treegen.learn(data, "churn", ignore=["spend"], max_rules=4, sample_rows=500)
    counts = crosstab(model, customers[customers["calls"] > 2])
    assert [list(leaf.counts) for leaf in leaves(model)] == counts.tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "chrun"}, "did you mean 'churn'"),
        ({"target": [1, 2]}, "name columns"),
        ({"target": "churn", "sample_rows": 0}, "above 0"),
    ],
)
def test_bad_options_are_named(duck, customers, options, message):
    with pytest.raises(TreegenError, match=message):
        treegen.learn(duck.load(customers[:20]), **options)


def test_hold_out_does_not_pull_a_table_in():
    with pytest.raises(TreegenError, match="its own query"):
        treegen.hold_out(Table("sqlite:///shop.db", "customers"), "churn", 0.2)
