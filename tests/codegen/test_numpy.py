import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import treegen
from tests.conftest import EXAMPLES


@pytest.fixture(scope="module")
def churn():
    frame = treegen.read_table(EXAMPLES / "churn.csv")
    model = treegen.learn(frame, "churn", prune=False)
    module = {}
    exec(treegen.emit(model, "numpy"), module)
    return frame, model, module


@pytest.mark.parametrize(
    "form",
    [
        lambda frame: frame,
        lambda frame: frame.convert_dtypes(),
        lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
        lambda frame: frame.astype({"plan": "category", "region": "category"}),
        lambda frame: {name: column.to_numpy() for name, column in frame.items()},
        lambda frame: frame.to_dict("list"),
        lambda frame: pd.read_csv(EXAMPLES / "churn.csv"),
    ],
)
def test_each_way_to_hold_the_rows_gives_their_training_labels(churn, form):
    frame, _, module = churn
    assert module["predict"](form(frame)).tolist() == frame["churn"].tolist()


def test_no_rows_give_no_predictions(churn):
    frame, model, module = churn
    assert (
        module["predict_proba"](frame[:0]).shape == model.predict_proba(frame[:0]).shape == (0, 2)
    )


def test_bad_columns_are_named(churn):
    frame, _, module = churn
    with pytest.raises(KeyError, match="plan"):
        module["predict"](frame.drop(columns="plan"))
    with pytest.raises(ValueError, match="logins"):
        module["predict"](frame.assign(logins="many"))
    with pytest.raises(ValueError, match="'logins' must have one dimension"):
        module["predict"](dict(frame.items()) | {"logins": frame[["logins"]].to_numpy()})


def test_the_module_imports_only_numpy(churn, tmp_path):
    (tmp_path / "scorer.py").write_text(treegen.emit(churn[1], "numpy"), encoding="utf-8")
    check = "import scorer, sys; print({'pandas', 'treegen', 'jinja2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], cwd=tmp_path).strip() == b"set()"


@pytest.mark.parametrize("dtype", ["int64", "float64", "datetime64[ns]", "str"])
def test_a_masked_value_is_missing(dtype):
    values = (np.array([1, 2, 1]) * 10**15).astype(dtype)
    frame = pd.DataFrame({"x": pd.Series(values).mask(np.arange(3) == 2), "y": list("abc")})
    module = {}
    exec(treegen.emit(treegen.learn(frame, "y"), "numpy"), module)
    assert module["predict"]({"x": np.ma.array(values, mask=[0, 0, 1])}).tolist() == list("abc")
