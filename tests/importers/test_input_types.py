"""Input whose type changes the source's answer is followed or refused, never answered wrongly."""

import numpy as np
import pandas as pd
import pytest

import treegen
from tests.importers.support import assert_same, assert_verified, booster, table
from treegen.api.unread import Unread

pytest.importorskip("sklearn")
from scipy.sparse import csr_matrix
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    Binarizer,
    FunctionTransformer,
    KBinsDiscretizer,
    MinMaxScaler,
    QuantileTransformer,
    StandardScaler,
)

NAMES = ["income", "a b"]


def fit(rows, *steps):
    estimator = booster("xgboost", "number", max_depth=6)
    return make_pipeline(*steps, estimator).fit(rows, table()[1]["number"])


def narrow_rows():
    return table()[0][NAMES].abs().astype("float32")


@pytest.mark.parametrize(
    "step",
    [
        StandardScaler(),
        FunctionTransformer(np.log1p),
        Binarizer(threshold=0.1),
        QuantileTransformer(n_quantiles=20),
    ],
    ids=lambda step: type(step).__name__,
)
def test_float32_is_refused_by_a_step_that_was_imported_as_float64(step, tmp_path):
    rows = narrow_rows()
    fitted = fit(rows, step)
    treegen.convert(fitted).save(tmp_path / "model.json")
    model = treegen.load(tmp_path / "model.json")
    for narrow in (rows, np.ascontiguousarray(rows), rows.astype("Float32")):
        with pytest.raises(treegen.TreegenError, match=r"is [fF]loat32.*`data=`"):
            model.predict(narrow)
    assert_same(fitted, model, rows.astype(float), 1e-5)
    assert_same(fitted, treegen.convert(fitted, data=rows), rows, 1e-5)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int16"])
def test_small_integers_are_refused_by_a_function_that_was_imported_as_float64(dtype):
    rows = table()[0][["calls"]].abs().astype(dtype)
    fitted = fit(rows, FunctionTransformer(np.log1p))
    with pytest.raises(treegen.TreegenError, match=f"is {dtype}.*`data=`"):
        treegen.convert(fitted).predict(rows)
    assert_same(fitted, treegen.convert(fitted, data=rows), rows, 1e-5)


def test_types_that_cannot_change_the_answer_are_taken():
    rows, small = narrow_rows(), table()[0][["calls", "member"]].astype({"calls": "int8"})
    for given, steps in ((rows, []), (rows, [KBinsDiscretizer(3)]), (small, [StandardScaler()])):
        fitted = fit(given, *steps)
        assert_same(fitted, treegen.convert(fitted), given, 1e-5, leaves=False)


def test_a_float32_column_that_the_sample_shows_beside_float64_is_taken():
    rows = narrow_rows().astype({"income": float})
    fitted = fit(rows, StandardScaler())
    assert_same(fitted, treegen.convert(fitted, data=rows), rows, 1e-5)


@pytest.mark.parametrize(
    "first",
    [make_column_transformer(("passthrough", NAMES)), FunctionTransformer(np.log1p)],
    ids=["passthrough", "log"],
)
def test_a_later_step_shows_the_type_of_the_raw_columns(first):
    rows = narrow_rows()
    fitted = fit(rows, first, StandardScaler(), MinMaxScaler())
    model = treegen.convert(fitted)
    assert_same(fitted, model, rows, 1e-5)
    assert_verified(model, "python", source=fitted)


def test_xgboost_is_imported_as_it_scores_dense_rows_unless_the_sample_is_sparse():
    dense = table()[0][["a b", "calls"]].to_numpy()
    sparse = csr_matrix(dense)
    fitted = fit(sparse)[-1]
    model = treegen.convert(fitted)
    np.testing.assert_allclose(model.predict(dense), fitted.predict(dense), 1e-5)
    with pytest.raises(treegen.TreegenError, match="sparse matrix"):
        model.predict(sparse)
    model = treegen.convert(fitted, data=sparse)
    np.testing.assert_allclose(model.predict(dense), fitted.predict(sparse), 1e-5)


def test_xgboost_fitted_on_sparse_one_hot_columns_must_be_told_so(tmp_path):
    dense = np.eye(4)[np.arange(200) % 4]
    sparse = csr_matrix(dense)
    fitted = booster("xgboost", "number").fit(sparse, dense @ [1, 2, 4, 8])
    with pytest.raises(treegen.TreegenError, match="fitted on a sparse matrix"):
        treegen.convert(fitted)
    # A file of rows cannot show that they were sparse.
    fitted.save_model(tmp_path / "model.json")
    pd.DataFrame(dense, columns=list("abcd")).to_csv(tmp_path / "rows.csv", index=False)
    with pytest.raises(treegen.TreegenError, match="fitted on a sparse matrix"):
        treegen.load(tmp_path / "model.json", data=Unread(tmp_path / "rows.csv", {}))
    for told, rows in (
        ({"data": sparse}, sparse),
        ({"missing_value": 0}, sparse),
        ({"missing_value": np.nan}, dense),
    ):
        model = treegen.convert(fitted, **told)
        np.testing.assert_allclose(model.predict(dense), fitted.predict(rows), 1e-5)
    assert treegen.verify(treegen.convert(fitted, data=sparse), "python", source=fitted).ok


@pytest.mark.parametrize(
    ("container", "warns"), [(csr_matrix, True), (np.asarray, False), (pd.DataFrame, False)]
)
def test_xgboost_warns_if_it_may_have_been_fitted_on_a_sparse_matrix(container, warns, caplog):
    counts = np.random.default_rng(0).integers(0, 4, (200, 2)).astype(float)
    fitted = booster("xgboost", "number").fit(container(counts), counts @ [1, 4])
    treegen.convert(fitted)
    assert ("sparse matrix" in caplog.text) == warns


def test_a_fraction_among_category_codes_is_refused():
    x, y = table()
    fitted = booster("lightgbm", "number", min_data_per_group=5)
    fitted.fit(x[["zone"]], y["number"], categorical_feature=[0])
    model = treegen.convert(fitted)
    whole = pd.DataFrame({"zone": [10.0, 20.0, 11.0, np.nan]})
    np.testing.assert_allclose(model.predict(whole), fitted.predict(whole))
    for values in ([10, 10.5], ["10", "10.5"]):
        with pytest.raises(treegen.TreegenError, match=r"row 2: 10\.5 is not a category code"):
            model.predict({"zone": values})
