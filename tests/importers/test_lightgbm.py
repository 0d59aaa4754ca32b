import numpy as np
import pandas as pd
import pytest

import treegen
from tests.importers.support import (
    NUMBERS,
    PLANS,
    assert_same,
    check,
    edge_rows,
    table,
    with_categories,
)

lgb = pytest.importorskip("lightgbm")
SMALL = {
    "num_leaves": 10,
    "min_child_samples": 5,
    "min_data_per_group": 5,
    "verbose": -1,
    "n_jobs": 1,
}


def estimator(task, **settings):
    kind = lgb.LGBMRegressor if task == "number" else lgb.LGBMClassifier
    return kind(**{"n_estimators": 4, **SMALL, **settings})


FOREST = {"boosting_type": "rf", "subsample": 0.7, "subsample_freq": 1}


@pytest.mark.parametrize(
    ("task", "settings"),
    [
        ("binary", {}),
        ("binary", {"sigmoid": 0.7}),
        ("binary", {"objective": "cross_entropy"}),
        ("binary", {"zero_as_missing": True}),
        ("binary", {"use_missing": False}),
        ("binary", {"boosting_type": "dart", "drop_rate": 0.5, "skip_drop": 0}),
        ("binary", FOREST),
        ("multi", {}),
        ("multi", FOREST),
        ("multi", {"objective": "multiclassova", "sigmoid": 2}),
        ("number", {"reg_sqrt": True}),
        ("number", FOREST),
        *(
            ("number", {"objective": name})
            for name in ("l1", "huber", "fair", "quantile", "mape", "poisson", "gamma", "tweedie")
        ),
    ],
    ids=str,
)
def test_objectives_and_modes(task, settings):
    x, y = table(gaps=True)
    x = with_categories(x)
    check(estimator(task, **settings).fit(x, y[task]), x)


def test_nan_is_zero_to_a_model_trained_without_any():
    x, y = table()
    labels = np.array(["no", "yes"])[y["binary"]]
    check(estimator("binary").fit(x[NUMBERS], labels), x[NUMBERS])


def test_a_sample_restores_the_spaces_in_names():
    x, y = table()
    fitted = estimator("number").fit(x[NUMBERS], y["number"])
    assert treegen.convert(fitted, data=x).features == tuple(NUMBERS)
    np.testing.assert_allclose(treegen.convert(fitted).predict(x), fitted.predict(x[NUMBERS]))


def test_category_codes_beside_pandas_categories():
    x, y = table()
    x = x.astype({"plan": "category"})
    check(estimator("number").fit(x, y["number"], categorical_feature=["plan", "zone"]), x)


def test_ordered_categories_are_split_as_numbers():
    x, y = table()
    x = x[["income", "plan"]].astype({"plan": pd.CategoricalDtype(PLANS, ordered=True)})
    check(estimator("number").fit(x, y["number"]), x)
    x["visits"] = np.arange(len(x)) % 3  # could as well be the category column
    fitted = estimator("number").fit(x, y["number"])
    with pytest.raises(treegen.TreegenError, match="`data=`"):
        treegen.convert(fitted)
    check(fitted, x, data=x)


def test_a_split_over_5000_categories():
    x = pd.DataFrame({"shop": pd.Categorical([f"s{i}" for i in range(5000)] * 3)})
    settings = {"max_bin": 6000, "max_cat_threshold": 3000, "cat_smooth": 0, "min_data_in_bin": 1}
    fitted = estimator("number", n_estimators=1, num_leaves=2, **settings)
    model = check(fitted.fit(x, np.arange(len(x)) % 2), x[:10])
    assert max(map(len, model.ensemble.trees[0].nodes[0].groups)) > 2000


def test_integer_arrays_become_float32():
    x = np.array([[16777216.0], [16777217.0]] * 10)
    fitted = estimator("number").fit(x, [0, 1] * 10)
    assert_same(fitted, treegen.convert(fitted), x)
    assert_same(fitted, treegen.convert(fitted, data=x.astype(int)), x.astype(int))


def test_trees_of_one_leaf():
    fitted = estimator("number").fit(np.zeros((9, 1)), np.arange(9))
    assert_same(fitted, treegen.convert(fitted), np.zeros((2, 1)))


@pytest.mark.parametrize("objective", ["binary", "cross_entropy_lambda"])
def test_boosters_and_files_stop_at_the_best_round(tmp_path, objective):
    x, y = table(gaps=True)
    x, noise = with_categories(x), np.random.default_rng(0).permutation(y["binary"])
    booster = lgb.train(
        {"objective": objective, "early_stopping_round": 3, **SMALL},
        lgb.Dataset(x, y["binary"]),
        valid_sets=[lgb.Dataset(x, noise)],
        keep_training_booster=True,
    )
    path = tmp_path / "model.txt"
    booster.save_model(path)
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    for model in (treegen.convert(booster), treegen.load(path)):
        assert len(model.ensemble.trees) == booster.best_iteration < booster.num_trees()
        rows = edge_rows(model, x).set_axis(model.features, axis=1)
        found = model.predict_proba(rows)[:, 1] if model.classes else model.predict(rows)
        np.testing.assert_allclose(found, booster.predict(rows), rtol=1e-9)


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("version=v4", "version=v9", "v9"),
        ("objective=regression", "objective=novel", "novel"),
        ("is_linear=0", "is_linear=1", "linear leaves"),
        ("decision_type=2", "decision_type=18", "decision type 18"),
        ("pandas_categorical", "", "cut short"),
    ],
)
def test_unknown_parts_of_a_file_are_refused(tmp_path, old, new, named):
    x, y = table()
    text = estimator("number").fit(with_categories(x), y["number"]).booster_.model_to_string()
    (tmp_path / "model.txt").write_text(
        text.replace(old, new) if new else text[: text.index("feature_importances")]
    )
    with pytest.raises(treegen.TreegenError, match=named):
        treegen.load(tmp_path / "model.txt")


def test_stopping_early_in_prediction_is_refused():
    x, y = table()
    fitted = lgb.LGBMClassifier(n_estimators=4, pred_early_stop=True, **SMALL)
    with pytest.raises(treegen.TreegenError, match="pred_early_stop"):
        treegen.convert(fitted.fit(x[NUMBERS], y["binary"]))
    check(fitted.set_params(pred_early_stop=False), x[NUMBERS])


def test_a_file_from_before_the_end_marker(tmp_path):
    x, y = table()
    x = x[["income", "calls"]]
    text = lgb.train({"verbose": -1}, lgb.Dataset(x, y["number"]), 2).model_to_string()
    trees = text.partition("end of trees")[0].replace("version=v4", "version=v2")
    path = tmp_path / "old.txt"
    path.write_text(trees + "\nfeature importances:\nincome=6\n")
    expected = lgb.Booster(model_file=path).predict(x)
    np.testing.assert_allclose(treegen.load(path).predict(x), expected)
    path.write_text(trees)
    with pytest.raises(treegen.TreegenError, match="cut short"):
        treegen.load(path)


def test_an_objective_that_does_not_fit_the_wrapper_is_refused():
    x, y = table()
    for kind, settings, task, fault in (
        (lgb.LGBMClassifier, {"objective": "poisson"}, "binary", "no probabilities"),
        (lgb.LGBMRegressor, {"objective": "multiclass", "num_class": 3}, "multi", "several"),
    ):
        fitted = kind(n_estimators=1, verbose=-1, **settings).fit(x[NUMBERS], y[task])
        with pytest.raises(treegen.TreegenError, match=fault):
            treegen.convert(fitted)
