"""Steps that transform or choose single columns, and other libraries' encoders."""

import numpy as np
import pandas as pd
import pytest

import treegen
from tests.conftest import need_module
from tests.importers.support import NUMBERS, assert_same, booster, check_answers, table
from treegen.ir.trees import NumberSplit

pytest.importorskip("sklearn")
from sklearn import feature_selection as selection
from sklearn import preprocessing
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import FeatureUnion, make_pipeline
from sklearn.preprocessing import FunctionTransformer, KBinsDiscretizer, OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

TREE = DecisionTreeClassifier(max_depth=4, random_state=0)
ONE_HOT = OneHotEncoder(handle_unknown="ignore")
FUNCTIONS = (
    "absolute arcsinh arctan cbrt ceil exp exp2 expm1 floor log log10 log1p log2 negative rint "
    "sign sinh sqrt square tanh trunc"
)


def fit(*steps, x, y):
    return clone(make_pipeline(*steps)).fit(x, y)


@pytest.mark.parametrize("name", FUNCTIONS.split())
def test_numpy_functions(name):
    x, y = table(gaps=True)
    x = x[["a b", "calls"]] + 0.05  # some are negative, where a logarithm gives NaN
    last = HistGradientBoostingClassifier(max_iter=2, max_depth=3)
    with np.errstate(invalid="ignore"):
        fitted = fit(FunctionTransformer(getattr(np, name)), last, x=x, y=y["binary"])
        check_answers(fitted, x)


MONOTONE = {
    "log1p": FunctionTransformer(np.log1p),
    "bins": KBinsDiscretizer(4, encode="ordinal", strategy="uniform"),
    "one-hot bins": KBinsDiscretizer(4, strategy="uniform"),
    "binarizer": preprocessing.Binarizer(threshold=4.1),
    "max-abs": preprocessing.MaxAbsScaler(),
    "yeo-johnson": preprocessing.PowerTransformer(),
    "box-cox": preprocessing.PowerTransformer("box-cox", standardize=False),
    "quantiles": preprocessing.QuantileTransformer(n_quantiles=21),
    "normal": preprocessing.QuantileTransformer(n_quantiles=21, output_distribution="normal"),
}


@pytest.mark.parametrize(
    ("library", "dtype"), [("xgboost", "float64"), ("xgboost", "float32"), ("lightgbm", "float64")]
)
@pytest.mark.parametrize("name", MONOTONE)
def test_monotone_steps(name, library, dtype):
    gaps = "bin" not in name
    x, y = table(gaps)
    x = x[["income", "a b", "calls"]] + np.array([60_000, 4, 3])
    x = x.assign(income=x["income"] / 10_000).astype(dtype)
    fitted = fit(MONOTONE[name], booster(library), x=x, y=y["binary"])
    data = x if dtype == "float32" else None
    model = check_answers(fitted, x, missing=gaps, positive=name == "box-cox", data=data)
    # Every float near a threshold, since the last bit of a function need not follow its trend.
    for position in model.ensemble.used_features:
        nodes = (node for tree in model.ensemble.trees for node in tree.nodes)
        splits = [n for n in nodes if isinstance(n, NumberSplit) and n.feature == position]
        cuts = np.unique([cut for split in splits for cut in split.thresholds if cut > 0])
        ranks = cuts.astype(dtype).view(f"i{np.dtype(dtype).itemsize}")[:, None]
        near = (ranks + np.arange(-300, 300, dtype=ranks.dtype)).ravel().view(dtype)
        rows = x.sample(len(near), replace=True, random_state=0)
        rows.isetitem(position, near)
        assert_same(fitted, model, rows, 1e-5, leaves=False)


def test_a_step_whose_last_bit_goes_against_its_trend_gets_bands():
    x = np.random.default_rng(0).uniform(0, 1, (200, 1))
    last = HistGradientBoostingClassifier(max_iter=1, max_depth=1)
    fitted = fit(MONOTONE["normal"], last, x=x, y=x[:, 0] > 0.5)
    # Runs of neighbouring floats, in which the normal quantile function now and then falls.
    runs = (x[:40].view(np.int64) + np.arange(500)).view(float)
    outputs = fitted[0].transform(runs.reshape(-1, 1)).reshape(runs.shape)
    falls = np.argwhere(np.diff(outputs[:, 50:-50]) < 0)
    assert len(falls)
    for run, place in falls[:: len(falls) // 8 + 1]:
        fitted[-1]._predictors[0][0].nodes["num_threshold"][0] = outputs[run, place + 51]
        model = treegen.convert(fitted)
        assert len(model.ensemble.trees[0].nodes[0].thresholds) > 1
        assert_same(fitted, model, runs[run][:, None], leaves=False)


def test_our_own_tree_behind_a_step_keeps_its_labels():
    pytest.importorskip("sklearn", "1.6")
    x, y = table()
    last = treegen.TreeClassifier(max_depth=2, class_weight={0: 9, 1: 1})
    fitted = fit(preprocessing.PowerTransformer(), last, x=x[NUMBERS], y=y["binary"])
    assert_same(fitted, treegen.convert(fitted), x[NUMBERS], leaves=False)


def test_verify_skips_the_numbers_outside_a_functions_domain():
    x, y = table()
    x = x[["calls"]] + 2
    fitted = fit(FunctionTransformer(np.log), TREE, x=x, y=y["binary"])
    result = treegen.verify(fitted, "python", data=pd.concat([x, x - 1]))
    assert result.ok, result


@pytest.mark.parametrize(
    "selector",
    [
        selection.SelectKBest(k=4),
        selection.SelectPercentile(percentile=50),
        selection.SelectFpr(),
        selection.SelectFdr(),
        selection.SelectFwe(),
        selection.GenericUnivariateSelect(mode="k_best", param=2),
        selection.VarianceThreshold(0.2),
        selection.SelectFromModel(LogisticRegression()),
        selection.RFE(TREE, step=4),
        selection.RFECV(TREE, step=6, cv=2),
        selection.SequentialFeatureSelector(TREE, n_features_to_select=1, cv=2),
    ],
    ids=lambda selector: type(selector).__name__,
)
def test_selectors(selector):
    x, y = table()
    scaler = preprocessing.StandardScaler()
    steps = make_column_transformer((ONE_HOT, ["plan", "zone"]), (scaler, NUMBERS))
    check_answers(fit(steps, selector, TREE, x=x, y=y["multi"]), x, missing=False)


def test_a_scaler_after_a_selector_shows_that_the_columns_are_float32():
    x, y = table()
    x = x[NUMBERS].astype("float32")
    steps = selection.VarianceThreshold(2), preprocessing.MinMaxScaler()
    check_answers(fit(*steps, booster("xgboost"), x=x, y=y["binary"]), x)


def test_rfe_as_the_estimator():
    x, y = table()
    fitted = selection.RFE(TREE, n_features_to_select=2).fit(x[NUMBERS], y["multi"])
    model = check_answers(fitted, x[NUMBERS], missing=False)
    assert model.features == tuple(NUMBERS)


@pytest.mark.parametrize("encode", ["onehot", "ordinal"])
def test_a_union_of_steps(encode):
    x, y = table()
    bins = make_pipeline(KBinsDiscretizer(3, encode=encode, strategy="uniform"))
    parts = [("a", "drop"), ("b", bins), ("c", "passthrough"), ("d", selection.SelectKBest(k=1))]
    fitted = fit(FeatureUnion(parts), booster("xgboost"), x=x[NUMBERS], y=y["binary"])
    check_answers(fitted, x[NUMBERS], missing=False)


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("edges", [[-5, 0, 2, 9], [-np.inf, 0.5, 2, np.inf]], ids=str)
def test_intervals_as_categories(edges, gaps):
    x, y = table(gaps)
    x = pd.DataFrame({"band": pd.cut(x["calls"], edges), "income": x["income"]})
    steps = make_column_transformer((ONE_HOT, ["band"]), remainder="passthrough")
    fitted = fit(steps, TREE, x=x, y=y["binary"])
    model = treegen.convert(fitted)
    assert 0 in model.ensemble.used_features
    assert model.predict(x).tolist() == fitted.predict(x).tolist()
    assert model.predict(x.astype({"band": object})).tolist() == fitted.predict(x).tolist()
    result = treegen.verify(model, "python", source=fitted, data=x)
    assert result.ok, result


def encoders(library):
    from treegen.importers.encoder_steps import ENCODERS

    return sorted(name for own, name in ENCODERS if own == library)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        *((name, {}) for name in encoders("category_encoders")),
        ("TargetEncoder", {"handle_unknown": "return_nan", "handle_missing": "return_nan"}),
        ("OneHotEncoder", {"handle_unknown": "indicator", "use_cat_names": True}),
        ("BinaryEncoder", {"drop_invariant": True, "return_df": False}),
        ("CountEncoder", {"min_group_size": 20, "normalize": True}),
    ],
    ids=str,
)
def test_category_encoders(name, settings):
    need_module("category_encoders")
    import category_encoders

    x, y = table(gaps=True)
    x = x[["income", "plan", "zone"]]
    encoder = getattr(category_encoders, name)(cols=["plan", "zone"], **settings)
    last = DecisionTreeClassifier(max_depth=6, random_state=0)
    model = check_answers(fit(encoder, last, x=x, y=y["binary"]), x)
    assert [f.kind for f in model.ensemble.features] == ["number", "category", "category"]


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("CountFrequencyEncoder", {"unseen": "encode"}),
        ("DecisionTreeEncoder", {"regression": False, "unseen": "encode", "fill_value": -1}),
        ("MeanEncoder", {"unseen": "encode"}),
        ("OneHotEncoder", {"top_categories": 3}),
        ("OrdinalEncoder", {"unseen": "ignore"}),
        ("WoEEncoder", {}),
    ],
    ids=str,
)
def test_feature_engine_encoders(name, settings):
    need_module("feature_engine")
    from feature_engine import encoding

    x, y = table()
    x = x[["income", "plan"]]
    rare = encoding.RareLabelEncoder(0.1, n_categories=2)
    steps = [rare] * (name in ("WoEEncoder", "MeanEncoder")) + [getattr(encoding, name)(**settings)]
    model = check_answers(fit(*steps, TREE, x=x, y=y["binary"]), x, missing=False)
    assert model.ensemble.used_features == (0, 1)


def test_rare_labels_before_native_categories():
    need_module("feature_engine")
    from feature_engine.encoding import RareLabelEncoder

    x, y = table()
    x = x[["income", "plan"]].astype({"plan": "category"})
    last = booster("lightgbm", min_data_per_group=5)
    fitted = fit(RareLabelEncoder(0.1, n_categories=2), last, x=x, y=y["binary"])
    assert 1 in check_answers(fitted, x, missing=False).ensemble.used_features


def test_an_encoder_that_is_no_lookup_is_refused_with_its_library():
    need_module("category_encoders")
    from category_encoders import HashingEncoder

    x, y = table()
    fitted = fit(HashingEncoder(max_process=1), TREE, x=x[["plan"]], y=y["binary"])
    with pytest.raises(treegen.TreegenError, match="category_encoders HashingEncoder"):
        treegen.convert(fitted)
