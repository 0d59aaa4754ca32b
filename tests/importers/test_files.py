import json
import pickle
from pathlib import Path

import pytest

import treegen
from tests.conftest import EXAMPLES, need_module
from tests.importers.support import NUMBERS, table
from treegen.ir import limits

STUMP = {"a": {"x": 0, "y": 1}}


def estimators():
    for library in ("sklearn", "xgboost", "lightgbm"):
        need_module(library)
    from lightgbm import LGBMClassifier
    from sklearn import ensemble, preprocessing
    from sklearn.compose import make_column_selector, make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.model_selection import GridSearchCV
    from sklearn.pipeline import make_pipeline
    from xgboost import XGBClassifier

    steps = make_column_transformer(
        (preprocessing.OneHotEncoder(), ["plan"]),
        (preprocessing.TargetEncoder(), ["zone"]),
        (SimpleImputer(), make_column_selector("income")),
        remainder="passthrough",
    )
    x, y = table()
    forest = ensemble.RandomForestClassifier(2, max_depth=2)
    yield GridSearchCV(make_pipeline(steps, forest), {}, cv=2).fit(x, y["binary"])
    for estimator in (
        ensemble.GradientBoostingClassifier(n_estimators=2),
        ensemble.HistGradientBoostingClassifier(max_iter=2, categorical_features=["calls"]),
        XGBClassifier(n_estimators=2),
        LGBMClassifier(n_estimators=2, verbose=-1),
    ):
        yield estimator.fit(x[NUMBERS], y["binary"])


def test_skops_files_need_no_flag(tmp_path):
    need_module("skops")
    import skops.io

    for fitted in estimators():
        skops.io.dump(fitted, tmp_path / "model.skops")
        model = treegen.load(tmp_path / "model.skops")
        assert model.ensemble == treegen.convert(fitted).ensemble
        result = treegen.verify(model, "python")
        assert result.ok
        assert result.checks[-1].subject == f"source ({type(fitted).__name__})"


class Marker:
    """Leaves a file behind when it is loaded."""

    def __init__(self, path):
        self.path = str(path)

    def __setstate__(self, state):
        Path(state["path"]).touch()


def test_a_skops_file_of_unknown_types_is_not_loaded(tmp_path):
    need_module("skops")
    import skops.io

    skops.io.dump(Marker(tmp_path / "ran"), tmp_path / "model.skops")
    with pytest.raises(treegen.TreegenError, match=r"Marker.*`allow_pickle=True`"):
        treegen.load(tmp_path / "model.skops")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["model.pkl", "model.json"])
def test_a_pickle_is_not_loaded_without_the_flag(tmp_path, name):
    (tmp_path / name).write_bytes(pickle.dumps(Marker(tmp_path / "ran")))
    with pytest.raises(treegen.TreegenError, match="`allow_pickle=True`"):
        treegen.load(tmp_path / name)
    assert not (tmp_path / "ran").exists()


def test_pickle_and_joblib_files_with_the_flag(tmp_path):
    fitted = next(estimators())
    import joblib

    joblib.dump(fitted, tmp_path / "model.joblib", compress=3)
    (tmp_path / "model.pkl").write_bytes(pickle.dumps(fitted))
    for path in tmp_path.iterdir():
        assert treegen.load(path, allow_pickle=True).ensemble == treegen.convert(fitted).ensemble


def test_our_own_models_pass_through_and_can_be_renamed(tmp_path):
    model = treegen.convert(STUMP)
    assert treegen.convert(model) is model
    model.save(tmp_path / "model.json")
    assert treegen.load(tmp_path / "model.json").ensemble == model.ensemble
    names = {"feature_names": ["b"], "target": "t", "class_names": ["no", "yes"]}
    for renamed in (
        treegen.load(tmp_path / "model.json", **names),
        treegen.convert(model, **names),
    ):
        assert (renamed.target, renamed.predict({"b": ["y"]}).tolist()) == ("t", ["yes"])


def test_our_own_estimators():
    pytest.importorskip("sklearn", minversion="1.6")
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    x, y = table()
    fitted = treegen.TreeClassifier(max_depth=2).fit(x[NUMBERS], y["binary"])
    assert treegen.convert(make_pipeline(fitted)).ensemble == fitted.model_.ensemble
    scaled = make_pipeline(StandardScaler(), fitted).fit(x[NUMBERS], y["binary"])
    assert (treegen.convert(scaled).predict_proba(x) == scaled.predict_proba(x[NUMBERS])).all()


OURS = treegen.convert(STUMP).to_json()


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("", "not a model file"),
        ("a,b\n1,2\n", "not a model file"),
        ("PK not a zip", "cannot load|needs skops"),
        (OURS[:-20], "cut short"),
        (OURS.replace('"version": 2', '"version": 3'), "newer treegen"),
        (OURS.replace('"children": [1, 2]', '"children": [0, 2]'), "after its parent"),
        (OURS.replace('"base": [0.0', '"base": [NaN'), "finite"),
        (
            OURS.replace('"output": {}', '"output": {"steps": [{"step": "link", "name": "eval"}]}'),
            "unknown link",
        ),
        ('{"a":' * 100_000, "too deeply"),
        (json.dumps({"name": "tree", "tree_info": []}), "save_model"),
        (json.dumps({"a": 1, "b": 2}), "no model"),
    ],
    ids=range(11),
)
def test_a_bad_file_is_refused_with_its_name_and_the_reason(tmp_path, content, reason):
    (tmp_path / "model.json").write_text(content)
    with pytest.raises(treegen.TreegenError, match=rf"model\.json: .*({reason})"):
        treegen.load(tmp_path / "model.json")


def test_a_file_that_cannot_be_read(tmp_path):
    for path in (tmp_path / "absent.json", tmp_path):
        with pytest.raises(treegen.TreegenError, match="cannot read"):
            treegen.load(path)


@pytest.mark.parametrize(
    "limit",
    ["MAX_MODEL_BYTES", "MAX_NODES", "MAX_DEPTH", "MAX_FEATURES", "MAX_CATEGORIES", "MAX_CLASSES"],
)
def test_limits(tmp_path, monkeypatch, limit):
    treegen.convert({"a": {"x": 0, "y": {"b": {0: 0, 1: 1}}}}).save(tmp_path / "model.json")
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(treegen.TreegenError, match="the limit is 1"):
        treegen.load(tmp_path / "model.json")


def test_the_file_in_the_manual_is_what_we_write(tmp_path):
    page = (EXAMPLES.parent / "docs" / "model-format.md").read_text()
    text = page.split("```json\n")[1].split("```")[0]
    (tmp_path / "model.json").write_text(text)
    assert treegen.load(tmp_path / "model.json").to_json() == text
