import pickle

import numpy as np
import pandas as pd
import pytest

import treegen
from tests.cli.shell import shell
from tests.conftest import need_module
from tests.importers.support import NUMBERS, assert_same, check, table

pytest.importorskip("sklearn")
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    RobustScaler,
    StandardScaler,
    TargetEncoder,
)
from sklearn.tree import DecisionTreeClassifier

LABELS = ["plan", "zone"]
UNKNOWN = {"handle_unknown": "use_encoded_value"}
ENCODERS = {
    "one-hot": OneHotEncoder(handle_unknown="ignore"),
    "drop first": OneHotEncoder(drop="first", handle_unknown="ignore"),
    "drop named": OneHotEncoder(drop=["free", 30], handle_unknown="ignore", min_frequency=12),
    "infrequent": OneHotEncoder(
        drop="first", max_categories=4, handle_unknown="infrequent_if_exist"
    ),
    "ordinal": OrdinalEncoder(**UNKNOWN, unknown_value=-1, encoded_missing_value=9),
    "ordinal NaN": OrdinalEncoder(**UNKNOWN, unknown_value=np.nan),
    "ordinal infrequent": OrdinalEncoder(**UNKNOWN, unknown_value=20, min_frequency=15),
    "target": TargetEncoder(),
    "imputed": make_pipeline(
        SimpleImputer(strategy="most_frequent", add_indicator=True),
        OneHotEncoder(handle_unknown="ignore", drop="if_binary"),
    ),
    "scaled codes": make_pipeline(OrdinalEncoder(**UNKNOWN, unknown_value=-1), StandardScaler()),
}
SCALERS = {
    "standard": StandardScaler(),
    "uncentred": StandardScaler(with_mean=False),
    "min-max": MinMaxScaler((-1, 3), clip=True),
    "robust": RobustScaler(),
    "imputed": make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()),
    "imputed last": make_pipeline(MinMaxScaler(), "passthrough", SimpleImputer(strategy="median")),
}


def final(library):
    need_module(library)
    if library == "xgboost":
        from xgboost import XGBClassifier

        return XGBClassifier(n_estimators=3, max_depth=4, n_jobs=1)
    if library == "lightgbm":
        from lightgbm import LGBMClassifier

        return LGBMClassifier(n_estimators=3, min_child_samples=8, verbose=-1, n_jobs=1)
    return RandomForestClassifier(3, max_depth=6, max_features=None, random_state=0)


def columns(*parts, **settings):
    named = [(f"part{i}", clone(step, safe=False), names) for i, (step, names) in enumerate(parts)]
    return ColumnTransformer(named, **{"sparse_threshold": 0, **settings})


@pytest.mark.slow
@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("encoder", ENCODERS)
def test_encoders(encoder, gaps):
    x, y = table(gaps)
    steps = columns((ENCODERS[encoder], LABELS), remainder="passthrough")
    model = check(make_pipeline(steps, final("sklearn")).fit(x, y["multi"]), x)
    assert model.features == tuple(x)
    assert {4, 5} & set(model.ensemble.used_features)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("scaler", SCALERS)
@pytest.mark.parametrize("library", ["sklearn", "xgboost"])
def test_scalers(library, scaler, dtype):
    x, y = table(gaps=True)
    x = x[NUMBERS].astype(dtype)
    fitted = make_pipeline(clone(SCALERS[scaler]), final(library)).fit(x, y["binary"])
    needs_sample = dtype == "float32" and isinstance(SCALERS[scaler], StandardScaler)
    check(fitted, x, data=x if needs_sample else None)


@pytest.mark.parametrize("step", [*SCALERS.values(), SimpleImputer()], ids=str)
def test_float16_columns(step):
    x, y = table(gaps=True)
    x = x[["a b", "calls"]].astype("float16")
    fitted = make_pipeline(clone(step), DecisionTreeClassifier()).fit(x, y["binary"])
    model = treegen.convert(fitted, data=x if isinstance(step, StandardScaler) else None)
    assert_same(fitted, model, x)
    assert treegen.verify(model, "python", source=fitted, data=x).ok


def test_verify_skips_the_numbers_that_a_strict_encoder_refuses():
    x, y = table()
    x = x[["a b", "calls"]].assign(calls=x["calls"] + 10)
    steps = ColumnTransformer([("a", OneHotEncoder(), ["calls"]), ("b", StandardScaler(), list(x))])
    fitted = make_pipeline(steps, DecisionTreeClassifier(random_state=0)).fit(x, y["binary"])
    result = treegen.verify(fitted, "python", data=x)
    assert result.ok, str(result)
    other = clone(fitted).fit(x, np.asarray(y["binary"])[::-1])
    assert not treegen.verify(fitted, "python", source=other).ok


def test_the_global_setting_for_frames_is_followed():
    x, y = table()
    x = x[["plan", "a b"]].astype({"a b": "float32"})
    keep = {"remainder": "passthrough", "verbose_feature_names_out": False}
    encode = ColumnTransformer([("e", OneHotEncoder(sparse_output=False), ["plan"])], **keep)
    scale = ColumnTransformer([("s", StandardScaler(), ["a b"])], **keep)
    with config_context(transform_output="pandas"):
        fitted = make_pipeline(encode, scale, final("xgboost")).fit(x, y["binary"])
        check(fitted, x, data=x, missing=False, unseen=False)


def test_booleans_passed_through_make_their_neighbours_float64():
    x, y = table()
    x = x[["member", "a b"]].astype({"a b": "float32"})
    steps = ColumnTransformer([("p", "passthrough", list(x))]), StandardScaler()
    fitted = make_pipeline(*steps, final("xgboost")).fit(x, y["binary"])
    assert_same(fitted, treegen.convert(fitted, data=x), x, 1e-5)


def test_a_frame_shows_its_precision_but_a_file_does_not(tmp_path, monkeypatch):
    x, y = table()
    x = x[["income", "a b"]].astype("float32")
    fitted = make_pipeline(MinMaxScaler(), final("xgboost")).fit(x, y["binary"])
    widened = x.astype(str).astype(float)
    check(fitted, widened, data=widened)
    monkeypatch.chdir(tmp_path)
    x.to_csv("rows.csv", index=False)
    (tmp_path / "fitted.pkl").write_bytes(pickle.dumps(fitted))
    shell("treegen emit fitted.pkl --allow-pickle --data rows.csv -o model.json")
    assert_same(fitted, treegen.load("model.json"), x, 1e-5)


def test_verify_gives_the_source_the_numbers_as_they_are_held():
    x, y = table()
    x = x[["income", "a b"]].astype("float32")
    fitted = make_pipeline(StandardScaler(), final("xgboost")).fit(x, y["binary"])
    assert not treegen.verify(treegen.convert(fitted), "python", source=fitted, data=x).ok
    assert treegen.verify(fitted, "python", data=x).ok


def test_arrow_columns_serve_as_a_sample():
    need_module("pyarrow")
    x, y = table()
    x = x[["income", "calls"]].astype("double[pyarrow]")
    fitted = DecisionTreeClassifier(max_depth=4).fit(x, y["binary"])
    assert [f.whole for f in treegen.convert(fitted, data=x).ensemble.features] == [False, True]


def test_a_column_of_times_is_refused_unless_it_is_dropped():
    x = pd.DataFrame({"when": pd.date_range("2024-01-01", periods=4), "n": range(4)})

    def fitted(name):
        steps = columns((StandardScaler(), [name])).set_params(remainder="drop")
        return make_pipeline(steps, DecisionTreeClassifier()).fit(x, [0, 0, 1, 1])

    assert treegen.convert(fitted("n"), data=x).predict(x).tolist() == [0, 0, 1, 1]
    with pytest.raises(treegen.TreegenError, match="column 'when' holds times"):
        treegen.convert(fitted("when"), data=x)


@pytest.mark.parametrize("layout", ["array", "sparse", "frame"])
@pytest.mark.parametrize("library", ["sklearn", "xgboost", "lightgbm"])
def test_a_whole_pipeline(library, layout):
    x, y = table(gaps=True)
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=layout != "frame")
    steps = columns(
        (make_pipeline(SimpleImputer(strategy="constant"), one_hot), ["plan"]),
        (make_pipeline(SimpleImputer(), StandardScaler()), ["income"]),
        (SimpleImputer(strategy="constant"), ["calls", "a b"]),
        (one_hot, ["zone", "member"]),
        sparse_threshold=float(layout == "sparse"),
    )
    fitted = make_pipeline(steps, StandardScaler(with_mean=False), final(library))
    if layout == "frame":
        fitted.set_output(transform="pandas")
    check(fitted.fit(x, y["multi"]), x)
    assert steps.sparse_output_ == (layout == "sparse")


def test_xgboost_reads_unstored_zeros_as_missing():
    x, y = table(gaps=True)
    steps = columns((ENCODERS["one-hot"], LABELS), ("passthrough", NUMBERS), sparse_threshold=1)
    check(make_pipeline(steps, final("xgboost")).fit(x, y["multi"]), x)


def test_a_number_that_stands_for_missing():
    x, y = table()
    steps = make_pipeline(SimpleImputer(missing_values=-1, add_indicator=True), RobustScaler())
    fitted = make_pipeline(steps, final("sklearn")).fit(x[NUMBERS], y["multi"])
    check(fitted, x[NUMBERS], missing=False)


def test_a_word_that_stands_for_missing():
    x, y = table()
    imputer = SimpleImputer(missing_values="free", strategy="most_frequent")
    steps = columns((make_pipeline(imputer, OneHotEncoder()), ["plan"]))
    check(make_pipeline(steps, final("sklearn")).fit(x, y["multi"]), x, missing=False, unseen=False)


def test_a_word_as_the_filler_of_columns_that_hold_no_text():
    x, y = table(gaps=True)
    imputer = SimpleImputer(strategy="constant", fill_value="none")
    steps = columns((make_pipeline(imputer, ENCODERS["one-hot"]), ["plan", "zone", "member"]))
    check(make_pipeline(steps, final("sklearn")).fit(x, y["multi"]), x)


def test_an_empty_column_is_dropped_by_the_imputer():
    x, y = table(gaps=True)
    x = x[NUMBERS].assign(income=np.nan)
    with pytest.warns(UserWarning, match="without any observed"):
        fitted = make_pipeline(SimpleImputer(), final("sklearn")).fit(x, y["multi"])
    check(fitted, x)


def test_a_column_used_as_both_number_and_category():
    x, y = table()
    steps = columns((ENCODERS["one-hot"], ["calls"]), (StandardScaler(), ["calls", "a b"]))
    check(make_pipeline(steps, final("sklearn")).fit(x, y["multi"]), x)


def test_an_encoder_before_native_categories():
    x, y = table(gaps=True)
    steps = columns((ENCODERS["ordinal NaN"], LABELS), remainder="passthrough")
    boosting = HistGradientBoostingRegressor(max_iter=3, categorical_features=[0, 1])
    check(make_pipeline(steps, boosting).fit(x, y["number"]), x, data=x)


def test_none_is_the_missing_value_if_training_wrote_it_so():
    x = pd.DataFrame({"plan": ["a", "b", None] * 2}, dtype=object)
    fitted = make_pipeline(OneHotEncoder(), DecisionTreeClassifier()).fit(x, [0, 1, 2] * 2)
    assert_same(fitted, treegen.convert(fitted), x)
    x.loc[0, "plan"] = np.nan
    with pytest.raises(treegen.TreegenError, match="None and NaN"):
        treegen.convert(fitted.fit(x, [0, 1, 2] * 2))


def test_rules_speak_of_the_raw_columns():
    x = pd.DataFrame({"plan": ["basic", "pro", "free"] * 2, "income": [51e3] * 3 + [53e3] * 3})
    steps = columns((OneHotEncoder(), ["plan"]), (StandardScaler(), ["income"]))
    fitted = make_pipeline(steps, DecisionTreeClassifier()).fit(x, [0, 0, 0, 1, 1, 0])
    text = "\n".join(map(str, treegen.convert(fitted).rules))
    assert "income is at most 52,000" in text
    assert "plan is free" in text.replace('"', "")


@pytest.mark.parametrize(
    ("step", "named"),
    [
        (PCA(1), "PCA"),
        (FunctionTransformer(np.sin), "sin"),
        (ColumnTransformer([("inner", PCA(1), [0])]), "PCA"),
        (ColumnTransformer([("a", "passthrough", [0])], transformer_weights={"a": 2}), "weights"),
    ],
    ids=lambda case: case if isinstance(case, str) else "",
)
def test_other_steps_are_refused_by_name(step, named):
    fitted = make_pipeline(step, DecisionTreeClassifier()).fit([[0], [1]], [0, 1])
    with pytest.raises(treegen.TreegenError, match=named):
        treegen.convert(fitted)


def test_an_unfitted_step_is_refused():
    fitted = make_pipeline(StandardScaler(), DecisionTreeClassifier().fit([[0], [1]], [0, 1]))
    with pytest.raises(treegen.TreegenError, match="StandardScaler is not fitted"):
        treegen.convert(fitted)
