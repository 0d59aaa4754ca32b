import numpy as np
import pytest

import treegen
from tests.importers.support import NUMBERS, assert_same, check, edge_rows, table
from treegen.ir.conditions import Within
from treegen.ir.rules import rules_of

catboost = pytest.importorskip("catboost")
LABELS = ["plan", "zone"]


def estimator(task, **settings):
    kind = catboost.CatBoostRegressor if task == "number" else catboost.CatBoostClassifier
    quiet = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
    return kind(**{"iterations": 4, "depth": 4, **quiet, **settings})


@pytest.mark.parametrize(
    ("task", "settings"),
    [
        ("binary", {}),
        ("binary", {"nan_mode": "Max"}),
        ("binary", {"loss_function": "CrossEntropy"}),
        ("binary", {"grow_policy": "Depthwise"}),
        ("multi", {}),
        ("multi", {"loss_function": "MultiClassOneVsAll"}),
        ("multi", {"grow_policy": "Lossguide"}),
        ("number", {}),
        ("number", {"loss_function": "Poisson", "learning_rate": 0.05}),
        ("number", {"loss_function": "Quantile:alpha=0.8"}),
    ],
    ids=str,
)
def test_losses_and_modes(task, settings):
    x, y = table(gaps=True)
    check(estimator(task, **settings).fit(x[NUMBERS], y[task]), x[NUMBERS])


@pytest.mark.parametrize("labels", [("no", "yes"), (False, True), (10, 20), (0.5, 1.5)], ids=str)
def test_labels_scale_and_cutoff(labels):
    x, y = table()
    fitted = estimator("binary").fit(x[NUMBERS], np.array(labels)[y["binary"]])
    fitted.set_scale_and_bias(1.5, 0.2)
    fitted.set_probability_threshold(0.6)
    model = check(fitted, x[NUMBERS])
    assert list(map(type, model.classes)) == list(map(type, labels))


def test_one_hot_categories_are_named_by_a_sample_or_the_file(tmp_path):
    x, y = table()
    fitted = estimator("multi", cat_features=LABELS, one_hot_max_size=9).fit(x, y["multi"])
    with pytest.raises(treegen.TreegenError, match=r"hashes.*`data=`"):
        treegen.convert(fitted)
    model = check(fitted, x, missing=False, data=x)
    assert {4, 5} <= set(model.ensemble.used_features)
    rows = edge_rows(model, x, missing=False)
    fitted.save_model(tmp_path / "m.json", "json", pool=catboost.Pool(x, cat_features=LABELS))
    fitted.save_model(tmp_path / "m.cbm")
    assert_same(fitted, treegen.load(tmp_path / "m.json"), rows)
    assert_same(fitted, treegen.load(tmp_path / "m.cbm", data=x), rows)
    with pytest.raises(treegen.TreegenError, match="emit it with `data=`"):
        treegen.load(tmp_path / "m.cbm")


@pytest.mark.parametrize(
    ("task", "counters"),
    [
        ("binary", None),
        ("multi", None),
        ("number", ["Borders:TargetBorderCount=3"]),
        ("multi", ["Buckets"]),
        ("binary", ["Counter:Prior=2"]),
    ],
    ids=str,
)
def test_counters_on_single_columns(task, counters, tmp_path):
    x, y = table()
    x = x[["a b", *LABELS, "member"]]
    categories = [*LABELS, "member"]
    settings = {"cat_features": categories, "max_ctr_complexity": 1, "simple_ctr": counters}
    fitted = estimator(task, iterations=12, **settings).fit(x, y[task])
    model = check(fitted, x, missing=False, data=x)
    assert 1 in model.ensemble.used_features
    with pytest.raises(treegen.TreegenError, match=r"hashes.*'plan'.*every category"):
        treegen.convert(fitted, data=x[x["plan"] != "rare"])
    pool = catboost.Pool(x, cat_features=categories)
    fitted.save_model(tmp_path / "m.json", "json", pool=pool)
    assert_same(fitted, treegen.load(tmp_path / "m.json", data=x), edge_rows(model, x, False))


def test_counters_on_combinations_name_the_setting_that_avoids_them():
    x, y = table()
    fitted = estimator("binary", iterations=200, cat_features=LABELS).fit(x[LABELS], y["binary"])
    with pytest.raises(treegen.TreegenError, match="max_ctr_complexity=1"):
        treegen.convert(fitted, data=x)


@pytest.mark.parametrize("task", ["number", "multi"])
def test_summed_models(task):
    x, y = table(gaps=True)
    x = x[NUMBERS]
    parts = [estimator(task, random_seed=seed).fit(x, y[task]) for seed in (1, 2)]
    summed = catboost.sum_models(parts, weights=[0.3, 0.7])
    model = treegen.convert(summed)
    rows = edge_rows(model, x)
    if task == "number":
        np.testing.assert_allclose(model.predict(rows), summed.predict(rows))
    else:
        np.testing.assert_allclose(model.predict_proba(rows), summed.predict(rows, "Probability"))
    assert treegen.verify(model, "python", source=summed).ok


def test_a_poisson_model_predicts_as_its_own_class_does(tmp_path):
    x, y = table()
    x = x[NUMBERS]
    regressor = estimator("number", loss_function="Poisson").fit(x, y["number"])
    plain = catboost.CatBoost(regressor.get_params()).fit(x, y["number"])
    check(plain, x)
    regressor.save_model(tmp_path / "m.cbm")
    regressor.save_model(tmp_path / "m.json", "json")
    for name in "m.cbm", "m.json":
        assert_same(regressor, treegen.load(tmp_path / name), x)


def test_booleans_as_categories():
    x, y = table()
    x = x[["income", "member"]]
    fitted = estimator("number", cat_features=["member"]).fit(x, y["number"])
    assert 1 in check(fitted, x, data=x).ensemble.used_features


def test_after_a_pipeline():
    from sklearn.compose import make_column_transformer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OrdinalEncoder, StandardScaler

    x, y = table()
    codes = OrdinalEncoder(dtype=int, handle_unknown="use_encoded_value", unknown_value=-1)
    steps = make_column_transformer((codes, LABELS), (StandardScaler(), NUMBERS))
    boosting = estimator("number", cat_features=[0, 1], one_hot_max_size=9)
    check(make_pipeline(steps.set_output(transform="pandas"), boosting).fit(x, y["number"]), x)


def test_leaves_that_no_row_can_reach_are_dropped():
    x, y = table()
    fitted = estimator("number", depth=6).fit(x[["income"]].to_numpy(), y["number"])
    model = treegen.convert(fitted)
    assert model.features == ("x0",)
    assert len(model.rules) <= 4 * 7
    for rule in rules_of(model.ensemble):
        assert all(isinstance(c, Within) and c.spans for c in rule.tests)


def test_refusals_name_the_part():
    x, y = table()
    for fitted, named in (
        (estimator("binary"), "not fitted"),
        (
            estimator("number", loss_function="RMSEWithUncertainty").fit(x[NUMBERS], y["number"]),
            "RMSEWithUncertainty",
        ),
    ):
        with pytest.raises(treegen.TreegenError, match=named):
            treegen.convert(fitted, data=x)
    with pytest.raises(treegen.TreegenError, match="infinite values"):
        treegen.convert(estimator("binary").fit([[-np.inf], [1.0]] * 10, [0, 1] * 10))
