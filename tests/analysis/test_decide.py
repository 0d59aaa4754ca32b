import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import treegen
from tests.conftest import EXAMPLES
from tests.samples import SAMPLES
from tests.strategies import any_models, decoded, encoded_rows

COLUMNS = ["logins", "monthly_fee", "support_calls"]


@pytest.fixture(scope="module")
def table(churn):
    return churn[[*COLUMNS, "churn"]].dropna()


@pytest.fixture(scope="module", params=["tree", "list", "forest", "boosted"])
def model(request, table, sklearn):
    if request.param == "tree":
        return treegen.learn(table, "churn", max_depth=4, prune=False)
    if request.param == "list":
        return treegen.learn(table, "churn", algorithm="list", positive="yes", max_rules=8)
    kinds = sklearn.ensemble
    kind = {"forest": kinds.RandomForestClassifier, "boosted": kinds.GradientBoostingClassifier}
    fitted = kind[request.param](n_estimators=10, max_depth=3, random_state=0)
    return treegen.convert(fitted.fit(table[COLUMNS], table["churn"]), target="churn")


def flagged(model, rows):
    return model.predict(rows) == "yes"


def test_a_threshold_or_costs_label_by_probability(model, table):
    before = model.predict_proba(table)
    for options, least in ({"threshold": 0.31}, 0.31), ({"costs": {"yes": 3.3}}, 1 / 4.3):
        decided = treegen.decide(model, **options)
        assert (flagged(decided, table) == (before[:, 1] >= least)).all()
        assert (decided.predict_proba(table) == before).all()
        assert decided.ensemble.provenance.decided_by == next(iter(options))


def test_a_budget_takes_the_likeliest_rows_that_fit(model, table):
    shares = model.predict_proba(table)[:, 1]
    chosen = flagged(treegen.decide(model, table[COLUMNS], top=0.25), table)
    assert shares[chosen].min() >= shares[~chosen].max()
    assert chosen.mean() <= 0.25 < (shares >= shares[~chosen].max() - 1e-9).mean()


def test_a_precision_finds_as_many_as_it_allows(model, table, sklearn):
    actual = table["churn"] == "yes"
    chosen = flagged(treegen.decide(model, table, min_precision=0.5), table)
    curve = sklearn.metrics.precision_recall_curve(actual, model.predict_proba(table)[:, 1])
    assert actual[chosen].mean() >= 0.5
    assert chosen[actual].mean() == pytest.approx(curve[1][curve[0] >= 0.5].max())


def test_the_decision_reaches_the_file_sql_and_python(model, table, tmp_path):
    treegen.decide(model, table, top=0.45).save(tmp_path / "model.json")
    decided = treegen.load(tmp_path / "model.json")
    expected = decided.predict(table).tolist()
    assert expected != model.predict(table).tolist()
    module = {}
    exec(treegen.emit(decided, "python"), module)
    assert [module["predict"](row) for row in table.to_dict("records")] == expected
    with closing(sqlite3.connect(":memory:")) as database:
        table[COLUMNS].to_sql("t", database, index=False)
        query = treegen.emit(decided, "sql", dialect="sqlite", table="t")
        assert pd.read_sql(query, database)["prediction"].tolist() == expected


def test_an_ensembles_cut_is_clear_of_every_given_row(sklearn, table):
    forest = sklearn.ensemble.RandomForestClassifier(10, random_state=0)
    model = treegen.convert(forest.fit(table[COLUMNS], table["churn"]), target="churn")
    shares = model.predict_proba(table)[:, 1]
    assert 0.5 in shares
    for options in {"threshold": 0.5}, {"top": 0.3}:
        cutoff = treegen.decide(model, table, **options).ensemble.output.threshold.cutoff
        assert np.abs(shares - cutoff).min() > 1e-12


@given(st.data(), st.floats(0.05, 1))
def test_no_model_exceeds_its_budget(data, top):
    ensemble = data.draw(any_models())
    assume(ensemble.has_probabilities and len(ensemble.classes) > 1)
    model, rows = treegen.Model(ensemble), decoded(ensemble, data.draw(encoded_rows(ensemble)))
    positive, answers = data.draw(st.sampled_from(model.classes)), model.predict(rows)
    try:
        decided = treegen.decide(model, rows, top=top, positive=positive, target=answers)
    except treegen.TreegenError:
        shares = model.predict_proba(rows)[:, model.classes.index(positive)]
        assert (shares >= shares.max() - 1e-9).mean() > top
    else:
        assert 0 < np.mean(decided.predict(rows) == positive) <= top


def test_costs_weigh_three_classes(sklearn, iris):
    rows, costs = iris.iloc[:, :2], [1, 1, 3.7]
    fitted = sklearn.ensemble.GradientBoostingClassifier(n_estimators=5).fit(rows, iris["species"])
    decided = treegen.decide(fitted, costs={fitted.classes_[2]: costs[2]})
    shares = fitted.predict_proba(rows)
    assert (decided.predict(rows) == fitted.classes_[(shares * costs).argmax(axis=1)]).all()
    assert decided.predict_proba(rows) == pytest.approx(shares)


def test_a_tree_decides_from_its_own_counts_and_keeps_its_evidence():
    model = treegen.Model(SAMPLES["decided"])  # rates of 30%, 5% and 15% on 100, 300 and 100 rows
    for options in {"top": 0.4}, {"min_precision": 0.225}:
        rules = treegen.decide(model, **options).rules.sort("id")
        assert [rule.prediction for rule in rules] == ["yes", "no", "yes"]
        assert rules[0].held_out.rows == 50


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("decided", {}, "give one of"),
        ("decided", {"top": 0.5, "threshold": 0.5}, "give one of"),
        ("decided", {"top": 10}, "at most 1"),
        ("decided", {"top": 0.1}, "already 20.0% of all"),
        ("decided", {"min_precision": 0.9}, "the most is 30.0%"),
        ("decided", {"costs": {"yes": -1}}, "above 0"),
        ("decided", {"threshold": 0.5, "positive": "maybe"}, "no class 'maybe'"),
        ("three-class-threshold", {"threshold": 0.5}, "`positive=`"),
        ("calibrated", {"top": 0.5}, "give the table"),
        ("edited", {"threshold": 0.5}, "recount"),
        ("number-list", {"threshold": 0.5}, "predicts a number"),
    ],
)
def test_what_cannot_be_decided_is_refused(name, options, message):
    with pytest.raises(treegen.TreegenError, match=message):
        treegen.decide(treegen.Model(SAMPLES[name]), **options)


def test_the_command_writes_what_it_reports(tmp_path, churn):
    treegen.learn(churn, "churn").save(tmp_path / "model.json")
    command = ["decide", "model.json", EXAMPLES / "churn.csv", "--top", "0.2", "-o", "top.json"]
    done = subprocess.run(
        [sys.executable, "-m", "treegen", *command], cwd=tmp_path, capture_output=True, text=True
    )
    chosen = flagged(treegen.load(tmp_path / "top.json"), churn).sum()
    assert 0 < chosen <= 240
    assert f"{chosen} of 1,200 rows" in done.stderr
    assert "at most the top 20% of rows" in " ".join(done.stdout.split())
