import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import treegen
from tests.conftest import EXAMPLES, need_module
from tests.runtime.models import SHAPES
from tests.samples import SAMPLES
from treegen.ir.features import Feature


def module_of(model):
    module = {}
    exec(treegen.emit(model, "numpy"), module)
    return module


@pytest.fixture(
    scope="module", params=[{"prune": False}, {"max_rules": 30}], ids=["kernel", "rules"]
)
def churn(request):
    frame = treegen.read_table(EXAMPLES / "churn.csv")
    model = treegen.learn(frame, "churn", **{"prune": False, **request.param})
    return frame, model, module_of(model)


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
def test_each_way_to_hold_the_rows_gives_the_models_rules(churn, form):
    frame, model, module = churn
    assert module["rule_id"](form(frame)).tolist() == model.apply(frame).tolist()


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
    module = module_of(treegen.learn(frame, "y"))
    assert module["predict"]({"x": np.ma.array(values, mask=[0, 0, 1])}).tolist() == list("abc")


@pytest.mark.parametrize("shape", SHAPES)
def test_each_kernel_works_when_copied_into_a_module(shape):
    result = treegen.verify(treegen.Model(SHAPES[shape]()), "numpy")
    assert result.ok, str(result)


def test_a_small_tree_is_written_as_its_rules():
    model = treegen.learn(pd.read_csv(EXAMPLES / "tennis.csv"), "PlayTennis", algorithm="id3")
    code = treegen.emit(model, "numpy")
    assert 'yield outlook.isin("Overcast")' in code
    assert len(code.splitlines()) < 150


def test_markers_blanks_and_padding_are_read_in_arrays_and_in_text():
    predict = module_of(treegen.Model(SAMPLES["marked"]))["rule_id"]
    expected = predict({"tenure": [None, 30], "plan": [None, "basic"]}).tolist()
    assert expected == [[1, 4], [2, 3]]
    for tenure in np.array([-999, 30]), ["-999.0", " 30"], ["", 30.0]:
        assert predict({"tenure": tenure, "plan": [" ? ", " basic "]}).tolist() == expected
    with pytest.raises(ValueError, match="'tenure' must be a number"):
        predict({"tenure": ["$30"], "plan": ["basic"]})


def test_true_and_one_in_one_column_find_their_own_categories():
    features = (SAMPLES["marked"].features[0], Feature("plan", "category", ("Yes", "1", "x")))
    predict = module_of(treegen.Model(replace(SAMPLES["marked"], features=features)))["rule_id"]
    rows = pd.DataFrame({"tenure": 0, "plan": [1, True]})
    assert predict(rows)[:, 1].tolist() == [4, 3]


def test_the_modules_pass_ruff(tmp_path):
    need_module("ruff")
    models = [*SAMPLES.values(), *(make() for make in SHAPES.values())]
    for number, model in enumerate(models):
        code = treegen.emit(treegen.Model(model), "numpy")
        (tmp_path / f"model_{number}.py").write_text(code, encoding="utf-8")
    lint = [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", "--select=F,B", "."]
    done = subprocess.run(lint, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
