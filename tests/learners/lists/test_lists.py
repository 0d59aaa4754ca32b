import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import GradientBoostingClassifier, RandomForestRegressor

import treegen
from tests.conftest import EXAMPLES
from treegen.ir.validate import validate

CHURN = treegen.read_table(EXAMPLES / "churn.csv")


def table(rows, seed, noise=0.05):
    """Synthetic rows whose label follows three known rules."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": random.integers(18, 80, rows),
            "plan": random.choice(list("abcde"), rows),
            "joined": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(random.integers(0, 999, rows), "D"),
            "income": np.where(random.random(rows) < 0.2, np.nan, random.normal(size=rows)),
            "noise": random.random(rows),
        }
    )
    rules = [
        frame["income"].isna(),
        frame["age"].between(30, 50) & frame["plan"].isin(["a", "d"]),
        frame["joined"] > "2022-01-01",
    ]
    truth = np.select(rules, ["ask", "offer", "wait"], "skip")
    wrong = random.choice(["ask", "offer", "wait", "skip"], rows)
    return frame.assign(y=np.where(random.random(rows) < noise, wrong, truth))


def learn(frame, **options):
    return treegen.learn(frame, frame.columns[-1], algorithm="list", **options)


def test_it_finds_the_rules_behind_the_table():
    model, clean = learn(table(1500, seed=0)), table(2000, seed=1, noise=0)
    assert (model.predict(clean) == clean["y"]).mean() > 0.995
    assert sorted(len(rule.tests) for rule in model.rules) == [0, 1, 1, 2]


def test_noise_gets_almost_no_rules():
    assert len(learn(table(1200, seed=0, noise=1)).rules) <= 4


@pytest.mark.parametrize("max_rules", [1, 2, 3])
def test_max_rules_counts_the_otherwise(max_rules):
    assert len(learn(table(300, seed=0), max_rules=max_rules).rules) == max_rules


def test_max_conditions_and_min_samples_leaf_hold_for_every_rule():
    model = learn(table(400, seed=0), max_conditions=1, min_samples_leaf=60)
    assert max(len(rule.tests) for rule in model.rules) == 1
    assert min(rule.support for rule in model.rules) >= 60


@pytest.mark.parametrize("seed", range(4))
def test_the_search_ends_where_rules_take_each_others_rows(seed):
    iris = treegen.read_table(EXAMPLES / "iris.csv").sample(75, random_state=seed)
    assert min(rule.support for rule in learn(iris, min_samples_leaf=30).rules) >= 30


def test_weights_decide():
    frame = pd.DataFrame({"x": [0, 0, 1, 1] * 30, "y": ["a", "b", "a", "b"] * 30})
    assert learn(frame, sample_weight=[9, 1, 1, 9] * 30).predict({"x": [0, 1]}).tolist() == [
        "a",
        "b",
    ]


def test_positive_finds_a_segment_that_changes_no_label():
    random = np.random.default_rng(0)
    x = random.random(4000)
    frame = pd.DataFrame({"x": x, "y": random.random(4000) < np.where(x > 0.8, 0.3, 0.03)})
    rates = learn(frame, positive=True).predict_proba({"x": [0.4, 0.9]})[:, 1]
    assert rates == pytest.approx([0.03, 0.3], abs=0.05)


def test_the_same_seed_gives_the_same_list():
    assert learn(CHURN[:300]).to_json() == learn(CHURN[:300]).to_json()


CELLS = st.sampled_from([-np.inf, -1e300, 0.0, 1.0, 1.0000000000000002, 7.0, np.inf, np.nan])
ROWS = st.tuples(CELLS, st.sampled_from(["p", "q", "r", None]), st.sampled_from("abc"))


@settings(max_examples=15)
@given(st.lists(ROWS, max_size=25))
def test_any_small_table_gives_a_valid_list_whose_rules_all_fire(rows):
    frame = pd.DataFrame([(0.0, "p", "a"), (1.0, "q", "b"), *rows] * 2, columns=["x", "c", "y"])
    model = learn(frame)
    validate(model.ensemble)
    assert set(model.apply(frame)) == {rule.id for rule in model.rules}


def test_distill_states_a_fidelity_that_new_rows_bear_out():
    x = CHURN[["monthly_fee", "support_calls"]]
    source = GradientBoostingClassifier(n_estimators=20).fit(x[:800], CHURN["churn"][:800])
    simple = treegen.distill(source, x[:800], max_rules=4)
    agreement = (simple.predict(x[800:]) == source.predict(x[800:])).mean()
    assert len(simple.rules) <= 4
    assert agreement > 0.95
    assert simple.fidelity == pytest.approx(agreement, abs=0.04)
    assert sum(rule.support for rule in simple.rules) == pytest.approx(640, abs=5)
    assert "with the model" in str(simple.rules)
    assert "correct" not in str(simple.rules)


def test_distill_gives_a_small_tree_for_a_number():
    x = pd.DataFrame(np.random.default_rng(0).random((300, 3)), columns=list("abc"))
    source = RandomForestRegressor(5, random_state=0).fit(x, 10 * (x["a"] > 0.5) + x["b"])
    simple = treegen.distill(source, x, max_rules=4)
    assert len(simple.rules) <= 4
    assert not simple.ensemble.is_list
    assert 0.9 < simple.fidelity < 1


def test_whole_numbers_are_cut_halfway():
    frame = pd.DataFrame({"calls": [1, 3, 5, 7] * 20, "y": list("aabb") * 20})
    [rule, _] = treegen.learn(frame, "y", algorithm="list").rules
    assert rule.premise.removesuffix(" *") in ("calls is 4 or less", "calls is 5 or more")
