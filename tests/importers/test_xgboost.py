import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import treegen
from tests.importers.support import NUMBERS, assert_same, check, edge_rows, table, with_categories

xgb = pytest.importorskip("xgboost")
VERSION = tuple(map(int, xgb.__version__.split(".")[:2]))


def estimator(task, **settings):
    kind = xgb.XGBRegressor if task == "number" else xgb.XGBClassifier
    return kind(**{"n_estimators": 4, "max_depth": 3, "n_jobs": 1, **settings})


@pytest.mark.parametrize(
    ("task", "settings"),
    [
        ("binary", {}),
        ("binary", {"base_score": 0.3}),
        ("binary", {"objective": "binary:logitraw"}),
        ("binary", {"objective": "binary:hinge"}),
        ("binary", {"booster": "dart", "rate_drop": 0.5}),
        ("binary", {"missing": -1}),
        ("binary", {"missing": 0}),
        ("multi", {}),
        ("multi", {"objective": "multi:softmax"}),
        ("multi", {"num_parallel_tree": 2, "subsample": 0.7}),
        ("multi", {"multi_strategy": "multi_output_tree"}),
        ("number", {}),
        ("number", {"tree_method": "exact", "gamma": 60, "max_depth": 6}),
        ("number", {"grow_policy": "lossguide", "max_leaves": 9, "max_depth": 0}),
        ("number", {"objective": "reg:quantileerror", "quantile_alpha": 0.8}),
        *(
            ("number", {"objective": name})
            for name in (
                "count:poisson",
                "reg:gamma",
                "reg:tweedie",
                "reg:absoluteerror",
                "reg:squaredlogerror",
                "survival:cox",
            )
        ),
    ],
    ids=str,
)
def test_objectives_and_modes(task, settings):
    x, y = table(gaps=True)
    # apply() does not work for vector leaves before 3.2.
    leaves = "multi_strategy" not in settings
    check(estimator(task, **settings).fit(x[NUMBERS], y[task]), x[NUMBERS], leaves=leaves)


@pytest.mark.parametrize("kind", ["XGBRFClassifier", "XGBRFRegressor"])
def test_forests_trained_without_gaps(kind):
    x, y = table()
    check(getattr(xgb, kind)(n_estimators=3, max_depth=3).fit(x[NUMBERS], y["binary"]), x[NUMBERS])


@pytest.mark.parametrize(("one_hot_below", "last"), [(1, "z"), (10, "z"), (1, "zé体")])
def test_categories_by_name(one_hot_below, last):
    x, y = table(gaps=True)
    x = with_categories(x)
    x["plan"] = x["plan"].cat.rename_categories([*"pbufr", last])
    recorded = ((3, 1) if last.isascii() else (3, 4)) <= VERSION
    fitted = estimator("multi", enable_categorical=True, max_cat_to_onehot=one_hot_below)
    fitted.fit(x, y["multi"])
    if not recorded:
        with pytest.raises(treegen.TreegenError, match=r"'plan'.*`data=`"):
            treegen.convert(fitted)
    model = check(fitted, x, unseen=False, data=None if recorded else x)
    assert model.ensemble.features[4].categories == tuple(x["plan"].cat.categories)
    assert model.ensemble.features[6].kind == "boolean"


def test_category_codes_in_an_array():
    x, y = table()
    x = x[["income", "zone"]].astype(float).to_numpy()
    fitted = estimator("number", enable_categorical=True, feature_types=["q", "c"]).fit(
        x, y["number"]
    )
    rows = np.vstack((x, [[5e4, code] for code in (0, -1, 99, np.nan)]))
    assert_same(fitted, treegen.convert(fitted), rows, 1e-5)


def test_dates_as_eight_digit_integers():
    x = pd.DataFrame({"day": np.arange(20_240_101, 20_240_131)})
    fitted = estimator("number", max_depth=5).fit(x, np.arange(30) % 7)
    assert_same(fitted, check(fitted, x), x, 1e-5)


def test_1500_trees():
    x, y = table()
    fitted = estimator("binary", n_estimators=1500, max_depth=1, learning_rate=0.01)
    check(fitted.fit(x[NUMBERS], y["binary"]), x[NUMBERS])


@pytest.mark.parametrize("suffix", ["json", "ubj"])
def test_early_stopping_as_each_object_predicts(tmp_path, suffix):
    x, y = table(gaps=True)
    x, noise = x[NUMBERS], np.random.default_rng(0).permutation(y["multi"])
    fitted = estimator("multi", n_estimators=20, early_stopping_rounds=3)
    fitted.fit(x, y["multi"], eval_set=[(x, noise)], verbose=False)
    booster, path = fitted.get_booster(), tmp_path / f"model.{suffix}"
    model = check(fitted, x)
    assert len(model.ensemble.trees) < 3 * booster.num_boosted_rounds()
    fitted.save_model(path)
    assert treegen.load(path).ensemble.trees == model.ensemble.trees
    booster.save_model(path)
    rows = edge_rows(model, x)
    for whole in (treegen.convert(booster), treegen.load(path)):
        expected = booster.predict(xgb.DMatrix(rows))
        np.testing.assert_allclose(whole.predict_proba(rows), expected, atol=1e-5)


@pytest.mark.parametrize(
    "objective",
    ["reg:logistic", "binary:logitraw", "reg:pseudohubererror", "rank:pairwise", "survival:aft"],
)
def test_a_booster_with_its_missing_value(objective):
    x, y = table(gaps=True)
    x, bounds = x[NUMBERS], dict.fromkeys(["label_lower_bound", "label_upper_bound"], y["number"])
    data = xgb.DMatrix(x, y["binary"], missing=-1, **bounds)
    booster = xgb.train({"objective": objective, "max_depth": 3, "nthread": 1}, data, 3)
    model = treegen.convert(booster, missing_value=-1)
    rows = edge_rows(model, x)
    expected = booster.predict(xgb.DMatrix(rows, missing=-1))
    np.testing.assert_allclose(model.predict(rows), expected, rtol=1e-5, atol=1e-5)
    assert treegen.verify(model, "python", source=booster).ok


@pytest.fixture
def document():
    fitted = estimator("number", n_estimators=1, max_depth=1).fit([[0.0], [1.0]] * 5, [0, 1] * 5)
    return json.loads(fitted.get_booster().save_raw("json"))


def test_a_decimal_that_float64_would_round_twice(tmp_path, document):
    path = tmp_path / "model.json"
    document["learner"]["gradient_booster"]["model"]["trees"][0]["split_conditions"][0] = (
        7.038531e-26
    )
    path.write_text(json.dumps(document))
    rows = (np.float32(7.038531e-26).view(np.int32) + np.arange(-2, 3, dtype=np.int32)).view(
        np.float32
    )
    expected = xgb.Booster(model_file=path).predict(xgb.DMatrix(rows[:, None]))
    np.testing.assert_allclose(treegen.load(path).predict(rows[:, None]), expected, atol=1e-5)


def test_a_file_loads_without_the_library(tmp_path, document):
    (tmp_path / "model.json").write_text(json.dumps(document))
    code = "import sys, treegen; treegen.load('model.json'); print('xgboost' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path).strip() == b"False"


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ('"version": [', '"version": [9, ', "XGBoost 9"),
        ("reg:squarederror", "reg:novel", "reg:novel"),
        ('"split_type": [0', '"split_type": [2', "split type 2"),
        ('"left_children": [1', '"left_children": [0', "child that does not exist"),
        ('"num_feature": "1"', '"num_feature": "2000000000"', "limit"),
    ],
)
def test_unknown_parts_of_a_file_are_refused(tmp_path, document, old, new, named):
    (tmp_path / "model.json").write_text(json.dumps(document).replace(old, new))
    with pytest.raises(treegen.TreegenError, match=named):
        treegen.load(tmp_path / "model.json")


def test_refusals_name_the_part():
    x = [[0.0], [1.0]]
    for fitted, named in (
        (xgb.XGBClassifier(), "not fitted"),
        (xgb.XGBRegressor(booster="gblinear").fit(x, [0, 1]), "gblinear"),
        (estimator("number").fit(x, [[0, 1], [1, 2]]), "several targets"),
    ):
        with pytest.raises(treegen.TreegenError, match=named):
            treegen.convert(fitted)


def test_verify_allows_for_float32_sums_of_large_terms():
    x, y = table()
    target = np.where(y["binary"], 1e6, 0) + y["number"]
    fitted = estimator("number", n_estimators=40, max_depth=6).fit(x[NUMBERS], target)
    result = treegen.verify(fitted, "python", data=x[NUMBERS])
    assert result.ok, str(result)
    other = estimator("number", n_estimators=40, max_depth=6).fit(x[NUMBERS], target + 50)
    assert not treegen.verify(fitted, "python", source=other).ok


def test_verify_takes_two_classes_fitted_as_many():
    x, y = table()
    fitted = estimator("binary", objective="multi:softprob", num_class=2)
    assert treegen.verify(fitted.fit(x[NUMBERS], y["binary"]), "python").ok


def test_a_regressor_that_predicts_probabilities_is_refused():
    x, y = table()
    fitted = xgb.XGBRegressor(n_estimators=1, objective="multi:softprob", num_class=3)
    with pytest.raises(treegen.TreegenError, match="use XGBClassifier"):
        treegen.convert(fitted.fit(x[NUMBERS], y["multi"]))


@pytest.mark.parametrize("kind", ["text", "json", "deprecated"])
def test_dumps_and_old_binary_files_say_how_to_save_the_model(kind, tmp_path):
    x, y = table()
    fitted = xgb.train({}, xgb.DMatrix(x[NUMBERS], y["number"]), 2)
    path = tmp_path / "model"
    if kind != "deprecated":
        fitted.dump_model(path, dump_format=kind)
    elif xgb.__version__ < "3":
        path.write_bytes(fitted.save_raw(kind))
    else:  # this version cannot write one, so here is how one starts
        names = (len(name).to_bytes(8, "little") + name for name in (b"reg:linear", b"gbtree"))
        path.write_bytes(b"\0\0\0?".ljust(136, b"\0") + b"".join(names))
    with pytest.raises(treegen.TreegenError, match="save_model"):
        treegen.load(path)
