import json
import sys

import numpy as np
import pandas as pd
import pytest

import treegen

SMALL = {"max_depth": [1, 3], "min_samples_leaf": 2, "prune": False}


def test_hold_out_is_seeded_and_keeps_class_shares(churn):
    train, test = treegen.hold_out(churn, "churn", 0.25)
    assert sorted([*train.index, *test.index]) == list(churn.index)
    assert len(test) == 300
    assert (test["churn"].value_counts() - churn["churn"].value_counts() / 4).abs().max() < 1
    assert test.equals(treegen.hold_out(churn, "churn", 0.25)[1])
    assert not test.equals(treegen.hold_out(churn, "churn", 0.25, seed=1)[1])
    assert len(treegen.hold_out(churn, "monthly_fee", 0.1)[1]) == 120


@pytest.mark.parametrize("target", ["churn", "monthly_fee"])
def test_hold_out_keeps_the_copies_of_a_row_on_one_side(churn, target):
    table = pd.concat([churn.assign(batch=batch) for batch in range(3)])
    table["customer_id"] = [f"C{row:05}" for row in range(len(table))]
    train, test = treegen.hold_out(table, target, 0.25, ignore=["batch"])
    assert not set(train.index) & set(test.index)
    assert len(test) == pytest.approx(900, abs=5)


def test_the_tuned_rules_show_their_rows_of_the_test_table(churn):
    train, test = treegen.hold_out(churn, "churn", 0.25)
    model = treegen.tune(train, "churn", test=test, **SMALL).model
    shown = {rule.id: rule.held_out.rows for rule in model.rules}
    assert shown == pd.Series(model.apply(test)).value_counts().to_dict()
    on_training_rows = treegen.tune(train, "churn", test=train, **SMALL).model
    assert all(rule.held_out is None for rule in on_training_rows.rules)


def test_hold_out_leaves_every_class_and_unanswered_row_in_training():
    table = pd.DataFrame({"row": ["a"] * 8 + ["b", "c", None], "x": range(11)})
    train, test = treegen.hold_out(table, "row", 0.9)
    assert sorted(train["row"].fillna("-")) == ["-", "a", "b", "c"]
    assert set(test["row"]) == {"a"}


@pytest.mark.parametrize(("rows", "size"), [(150, 0), (150, 1), (150, np.nan), (1, 0.5)])
def test_hold_out_refuses_an_empty_part(iris, rows, size):
    with pytest.raises(treegen.TreegenError, match="`test_size=`"):
        treegen.hold_out(iris[:rows], "species", size)


@pytest.mark.parametrize("target", ["churn", "monthly_fee"])
def test_each_trial_is_what_learn_and_evaluate_give(churn, target):
    train, test = churn[:800], churn[800:]
    tuning = treegen.tune(train, target, test=test, **SMALL)
    assert len(tuning.trials) == (4 if target == "churn" else 2)
    for trial in tuning.trials:
        options = SMALL | {key: trial.to_dict()[key] for key in ("max_depth", "criterion")}
        model = treegen.learn(train, target, **options)
        expected = treegen.evaluate(model, test).scores
        assert trial.scores == expected or vars(trial.scores) == pytest.approx(vars(expected))
        assert trial.leaves == len(model.rules)
        assert trial.seconds > 0
        error = 1 - trial.scores.accuracy if model.classes else trial.scores.rmse**2
        assert tuning.best.loss <= trial.loss == pytest.approx(error)
        model = treegen.recount(model, test, held_out=True)
        assert trial is not tuning.best or tuning.model.to_json() == model.to_json()
    assert json.loads(json.dumps(tuning.to_dict(), allow_nan=False))["rows"] == 400
    assert "tested on 400 rows" in str(tuning)


def test_leave_one_out_matches_scikit_learn(sklearn, iris):
    from sklearn.model_selection import LeaveOneOut, cross_val_score

    rows, steps = iris[::4], []
    options = SMALL | {"max_depth": 1, "criterion": "gini"}
    tuning = treegen.tune(rows, "species", folds=len(rows), progress=steps.append, **options)
    peer = sklearn.naive_bayes.GaussianNB()
    expected = cross_val_score(peer, rows.iloc[:, :4], rows["species"], cv=LeaveOneOut()).mean()
    assert tuning.baselines["naive_bayes"].accuracy == pytest.approx(expected)
    assert steps == sorted(steps)
    assert steps[-1] == 1


def test_cross_validation_never_tests_on_what_it_learned():
    random = np.random.default_rng(0)
    noise = pd.DataFrame({"x": random.normal(size=400), "y": random.choice(["a", "b"], 400)})
    tuning = treegen.tune(noise, "y", max_depth=[None], min_samples_leaf=1, prune=False)
    assert 0.4 < tuning.best.scores.accuracy < 0.6
    assert treegen.evaluate(tuning.model, noise).scores.accuracy == 1


def test_baselines_take_categories_dates_and_gaps(sklearn, churn):
    baselines = treegen.tune(churn, "churn", **SMALL).baselines
    assert baselines["majority"].accuracy == pytest.approx((churn["churn"] == "no").mean())
    assert baselines["naive_bayes"].macro.recall > 0.6
    train, test = churn[:800], churn[800:]
    mean = treegen.tune(train, "monthly_fee", test=test, **SMALL).baselines["mean"]
    assert mean.mae == pytest.approx((test.monthly_fee - train.monthly_fee.mean()).abs().mean())


def test_without_scikit_learn_it_says_so_and_goes_on(iris, monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    tuning = treegen.tune(iris, "species", **SMALL)
    assert list(tuning.baselines) == ["majority"]
    assert "naive Bayes baseline needs scikit-learn" in str(tuning)


def test_testing_on_the_training_rows_is_labelled(tennis):
    tuning = treegen.tune(tennis, "PlayTennis", test=tennis, algorithm="id3")
    assert len(tuning.trials) == 12
    assert "tested on 14 training rows" in str(tuning)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 1}, "`folds=`"),
        ({"folds": 151}, "`folds=`"),
        ({"max_depth": []}, "empty"),
        ({"criterion": ["gini", "luck"]}, "luck"),
        ({"test": pd.DataFrame({"species": ["setosa"]})}, "no column"),
    ],
)
def test_bad_options_are_refused(iris, options, message):
    with pytest.raises(treegen.TreegenError, match=message):
        treegen.tune(iris, "species", **options)


def test_a_test_table_needs_a_named_target():
    table = pd.DataFrame({"x": [1, 2] * 9})
    with pytest.raises(treegen.TreegenError, match="a column of both tables"):
        treegen.tune(table, ["a", "b"] * 9, test=table)


@pytest.mark.parametrize("on_test_table", [False, True])
def test_the_choice_follows_the_class_weights(on_test_table):
    """Synthetic: the rare class lives only where x > 0.8, and is rare there too."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.random(4000)})
    frame["y"] = (frame["x"] > 0.8) & (random.random(4000) < 0.1)
    test = frame[2000:] if on_test_table else None
    grid = {"max_depth": [1, None], "criterion": "gini", "min_samples_leaf": 1, "prune": False}
    tuning = treegen.tune(frame[:2000], "y", test=test, class_weight="balanced", **grid)
    stump, full = tuning.trials
    assert full.scores.accuracy > stump.scores.accuracy
    assert tuning.best is stump


def test_copies_of_a_row_do_not_give_away_its_answer():
    random = np.random.default_rng(0)
    noise = pd.DataFrame(random.normal(size=(100, 3))).add_prefix("x")
    table = pd.concat([noise.assign(y=random.choice(["a", "b"], 100))] * 4)
    grid = {"max_depth": [None], "criterion": "gini", "min_samples_leaf": 1}
    assert treegen.tune(table, "y", prune=False, **grid).best.scores.accuracy < 0.7


def test_a_list_is_tuned_without_depths(iris):
    tuning = treegen.tune(iris, "species", algorithm="list", folds=2, min_samples_leaf=[1, 5])
    assert len(tuning.trials) == 2
    assert tuning.model.ensemble.is_list
    assert "None" not in str(tuning)


def test_a_positive_class_is_tuned_by_its_brier_score(sklearn, churn):
    train, test = churn[:600], churn[600:]
    grid = {"max_depth": [1, 3], "criterion": "gini", "min_samples_leaf": 5}
    tuning = treegen.tune(train, "churn", test=test, positive="yes", **grid)
    pair = test["churn"] == "yes", tuning.model.predict_proba(test)[:, 1]
    assert tuning.best.loss == pytest.approx(sklearn.metrics.brier_score_loss(*pair))
