"""How `data=` is read, and that `verify` feeds a source as its import assumed."""

import numpy as np
import pandas as pd
import pytest

import treegen
from tests.conftest import need_module
from tests.importers.support import NUMBERS, assert_verified, booster, table

pytest.importorskip("sklearn")
from scipy.sparse import csr_matrix
from sklearn.compose import make_column_transformer
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier


def tree():
    return DecisionTreeClassifier(max_depth=5, random_state=0)


@pytest.mark.parametrize("kind", ["polars", "arrow", "dict", "records"])
def test_data_is_any_frame(kind):
    polars, arrow = pytest.importorskip("polars"), pytest.importorskip("pyarrow")
    x, y = table()
    x = x[["income", "day", "member"]]
    fitted = tree().fit(x.to_numpy(float), y["binary"])
    data = {
        "polars": polars.from_pandas(x),
        "arrow": arrow.table(x),
        "dict": x.to_dict("list"),
        "records": x.to_dict("records"),
    }[kind]
    assert treegen.convert(fitted, data=data).to_json() == treegen.convert(fitted, data=x).to_json()


def test_data_that_is_no_table_is_refused():
    with pytest.raises(treegen.TreegenError, match="`data=` must be a table"):
        treegen.convert(tree().fit([[0], [1]], [0, 1]), data="rows.csv")


@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_labels_for_a_booster_that_holds_only_codes(library):
    need_module(library)
    rows = pd.DataFrame({"shop": pd.Categorical(["web", "east", "north", "south"] * 50)})
    codes, y = rows["shop"].cat.codes.to_numpy(float)[:, None], rows["shop"].isin(["east", "web"])
    if library == "lightgbm":
        import lightgbm

        training = lightgbm.Dataset(codes, y, feature_name=["shop"], categorical_feature=[0])
        fitted = lightgbm.train({"verbose": -1, "min_data_per_group": 5}, training, 3)
        expected = fitted.predict(codes)
    else:
        import xgboost

        training = xgboost.DMatrix(codes, y, feature_types=["c"], enable_categorical=True)
        fitted = xgboost.train({}, training, 3)
        expected = fitted.predict(training)
    np.testing.assert_allclose(treegen.convert(fitted, data=rows).predict(rows), expected, 1e-5)
    numbered = pd.DataFrame({"shop": rows["shop"].cat.rename_categories([40, 10, 30, 20])})
    model = treegen.convert(fitted, data=numbered)
    np.testing.assert_allclose(model.predict(numbered), expected, 1e-5)
    assert_verified(model, "python", source=fitted)
    with pytest.raises(treegen.TreegenError, match=r"only codes for 'shop'.*has text"):
        treegen.convert(fitted, data=rows.astype(str))


def test_large_integers_in_an_array_need_a_sample():
    days = np.arange(20_240_100, 20_240_129).repeat(10)[:, None]
    fitted = booster("lightgbm", "number", max_depth=5).fit(days, days[:, 0] % 7)
    with pytest.raises(treegen.TreegenError, match=r"integers beyond 2\^24.*`data=`"):
        treegen.convert(fitted)
    model = treegen.convert(fitted, data=days)
    np.testing.assert_allclose(model.predict(days), fitted.predict(days))
    assert_verified(model, "python", source=fitted)


def scaled(*names):
    return make_column_transformer(*((StandardScaler(), [name]) for name in names))


def encoded(encoder):
    return make_column_transformer((encoder, ["zone", "member"]), remainder="passthrough")


CASES = {
    "float32": lambda x: (x[NUMBERS[:3]].astype("float32"), [StandardScaler()]),
    "mixed widths": lambda x: (x[NUMBERS].astype({"a b": "float32"}), [scaled(*NUMBERS)]),
    "small integers": lambda x: (
        x[["a b", "zone"]].astype({"a b": "float32", "zone": "int16"}),
        [StandardScaler()],
    ),
    "selected": lambda x: (x[NUMBERS].astype("float32"), [SelectKBest(k=2), StandardScaler()]),
    "nullable": lambda x: (x[["income", "zone", "member"]].convert_dtypes(), [SimpleImputer()]),
    "codes and booleans": lambda x: (x[["income", "zone", "member"]], [encoded(OrdinalEncoder())]),
    "categories": lambda x: (
        x[["income", "zone", "member"]].astype({"zone": "category"}),
        [encoded(OneHotEncoder(handle_unknown="ignore"))],
    ),
    "booleans beside float32": lambda x: (
        x[["a b", "member"]].astype({"a b": "float32"}),
        [make_column_transformer(("passthrough", ["a b", "member"])), StandardScaler()],
    ),
    "a dropped date": lambda x: (
        x[["income", "plan"]].assign(when=pd.Timestamp("2024-01-01")),
        [scaled("income")],
    ),
    "array": lambda x: (x[NUMBERS].to_numpy("float32"), [StandardScaler()]),
    "sparse": lambda x: (csr_matrix(x[["a b", "calls"]].to_numpy()), []),
}


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
@pytest.mark.parametrize("case", CASES)
def test_verify_passes_a_right_import_whatever_the_types(case, library):
    x, y = table()
    rows, steps = CASES[case](x)
    fitted = make_pipeline(*steps, booster(library, max_depth=4)).fit(rows, y["binary"])
    model = treegen.convert(fitted, data=rows)
    assert_verified(model, "python", source=fitted)
    assert_verified(model, "python", source=fitted, data=rows)
