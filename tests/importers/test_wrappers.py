"""What scikit-learn does after the trees."""

import numpy as np
import pandas as pd
import pytest

import treegen
from tests.conftest import need_module
from tests.importers.support import NUMBERS, assert_same, booster, check_answers, table

pytest.importorskip("sklearn")
from sklearn import ensemble, preprocessing
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor


def classifier(name):
    return {
        "tree": lambda: DecisionTreeClassifier(max_depth=3, random_state=0),
        "forest": lambda: ensemble.RandomForestClassifier(3, max_depth=3, random_state=0),
        "histogram": lambda: ensemble.HistGradientBoostingClassifier(max_iter=3, max_depth=3),
        "exponential": lambda: ensemble.GradientBoostingClassifier(
            loss="exponential", n_estimators=3, random_state=0
        ),
        "adaboost": lambda: ensemble.AdaBoostClassifier(n_estimators=4, random_state=0),
        "bagged boosting": lambda: ensemble.BaggingClassifier(
            classifier("exponential"), 2, random_state=0
        ),
        "steep lightgbm": lambda: booster("lightgbm", sigmoid=2.0),
    }.get(name, lambda: booster(name))()


REFUSE_GAPS = ("exponential", "adaboost", "bagged boosting")


@pytest.mark.parametrize("method", ["sigmoid", "isotonic"])
@pytest.mark.parametrize(
    ("name", "task"),
    [
        *((name, "binary") for name in ("forest", "xgboost", "steep lightgbm", *REFUSE_GAPS)),
        *((name, "multi") for name in ("tree", "histogram", "xgboost", "catboost")),
    ],
)
def test_calibration(name, task, method):
    gaps = name not in REFUSE_GAPS
    x, y = table(gaps)
    x = x[["income", "calls", "day"]]
    fitted = CalibratedClassifierCV(classifier(name), method=method, cv=2).fit(x, y[task])
    check_answers(fitted, x, missing=gaps)


def test_calibration_of_probabilities_that_round_to_zero_and_one():
    x, _ = table()
    sure = booster("xgboost", n_estimators=25, learning_rate=1, reg_lambda=0, min_child_weight=0)
    for inner in sure, DecisionTreeClassifier():
        fitted = CalibratedClassifierCV(inner, cv=2).fit(x[NUMBERS], (x["calls"] > 2) * 1)
        model = treegen.convert(fitted)
        np.testing.assert_allclose(
            model.predict_proba(x), fitted.predict_proba(x[NUMBERS]), 0, 1e-3
        )
        assert treegen.verify(model, "python", source=fitted).ok


def test_each_fold_keeps_its_own_preprocessing():
    x, y = table(gaps=True)
    encoder = preprocessing.OneHotEncoder(handle_unknown="ignore")
    steps = make_column_transformer((encoder, ["plan"]), (preprocessing.RobustScaler(), NUMBERS))
    fitted = CalibratedClassifierCV(make_pipeline(steps, classifier("forest")), cv=3)
    x = x.sort_values("plan")  # so that the folds know different categories
    check_answers(fitted.fit(x, np.array(["no", "yes"])[y["binary"][x.index]]), x)


def test_a_skops_file_of_a_calibrated_pipeline_needs_no_flag(tmp_path):
    need_module("skops")
    import skops.io

    x, y = table()
    fitted = CalibratedClassifierCV(make_pipeline(SelectKBest(k=2), classifier("tree")), cv=2)
    skops.io.dump(fitted.fit(x[NUMBERS], y["binary"]), tmp_path / "m.skops")
    assert_same(fitted, treegen.load(tmp_path / "m.skops"), x[NUMBERS], leaves=False)


def test_a_frozen_estimator_and_a_frozen_step():
    frozen = pytest.importorskip("sklearn.frozen").FrozenEstimator
    x, y = table(gaps=True)
    x = x[NUMBERS]
    scaler = frozen(preprocessing.StandardScaler().fit(x))
    inner = frozen(make_pipeline(scaler, classifier("tree")).fit(x, y["binary"]))
    check_answers(CalibratedClassifierCV(inner, method="isotonic").fit(x, y["binary"]), x)


@pytest.mark.parametrize("positive", [None, "no"])
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("tree", {"threshold": 0.2}),
        ("forest", {}),
        ("histogram", {"threshold": 0.45}),
        ("histogram", {"threshold": 0.3, "response_method": "decision_function"}),
    ],
)
def test_a_fixed_threshold(name, settings, positive):
    x, y = table(gaps=True)
    fitted = FixedThresholdClassifier(classifier(name), pos_label=positive, **settings)
    check_answers(fitted.fit(x[NUMBERS], np.array(["no", "yes"])[y["binary"]]), x[NUMBERS])


def test_a_probability_exactly_at_the_threshold_is_positive():
    fitted = FixedThresholdClassifier(DecisionTreeClassifier(), threshold=0.25)
    fitted.fit([[0]] * 4 + [[1]], [0, 0, 0, 1, 0])
    assert treegen.convert(fitted).predict([[0], [1]]).tolist() == [1, 0]
    assert fitted.predict([[0], [1]]).tolist() == [1, 0]


@pytest.mark.parametrize("name", ["tree", "xgboost"])
def test_a_tuned_threshold(name):
    x, y = table(gaps=True)
    fitted = TunedThresholdClassifierCV(classifier(name), scoring="f1", cv=2, thresholds=9)
    check_answers(fitted.fit(x[NUMBERS], y["binary"]), x[NUMBERS])


def test_rows_at_the_end_of_a_level_part_of_the_curve_keep_their_tie():
    # Each group is a corner of the curve, where XGBoost's float32 score differs from ours.
    groups = np.repeat(np.arange(4), 40)
    x, y = pd.DataFrame({"group": groups}), np.arange(160) % 40 < np.array([4, 20, 20, 36])[groups]
    for rounds in range(2, 8):
        inner = booster("xgboost", n_estimators=rounds)
        folds = [(np.arange(160), np.arange(160))]
        fitted = FixedThresholdClassifier(
            CalibratedClassifierCV(inner, method="isotonic", cv=folds)
        )
        fitted.fit(x, y * 1)
        assert treegen.convert(fitted).predict(x).tolist() == fitted.predict(x).tolist()


TARGETS = {
    "log": {"func": np.log, "inverse_func": np.exp},
    "log1p": {"func": np.log1p, "inverse_func": np.expm1},
    "log2": {"func": np.log2, "inverse_func": np.exp2},
    "sqrt": {"func": np.sqrt, "inverse_func": np.square},
    "standard": {"transformer": preprocessing.StandardScaler()},
    "min-max": {"transformer": preprocessing.MinMaxScaler((-1, 3))},
    "robust": {"transformer": preprocessing.RobustScaler()},
    "max-abs": {"transformer": preprocessing.MaxAbsScaler()},
    "log, then scaled": {
        "transformer": make_pipeline(
            preprocessing.FunctionTransformer(np.log, np.exp), preprocessing.StandardScaler()
        )
    },
}


@pytest.mark.parametrize(
    ("target", "library"), [*((name, None) for name in TARGETS), ("standard", "xgboost")]
)
def test_a_transformed_target(target, library):
    x, y = table(gaps=True)
    inner = booster(library, "number") if library else DecisionTreeRegressor(max_depth=3)
    fitted = TransformedTargetRegressor(inner, **TARGETS[target])
    check_answers(fitted.fit(x[NUMBERS], (y["number"] - 0.4) * 1000), x[NUMBERS])


@pytest.mark.parametrize("target", ["numpy", "sql"])
def test_other_targets_answer_as_the_source_does(target):
    x, y = table(gaps=True)
    calibrated = CalibratedClassifierCV(classifier("histogram"), method="isotonic", cv=2)
    tuned = TunedThresholdClassifierCV(calibrated, cv=2, thresholds=9).fit(x[NUMBERS], y["binary"])
    logged = TransformedTargetRegressor(DecisionTreeRegressor(max_depth=3), **TARGETS["log1p"])
    for fitted in tuned, logged.fit(x[NUMBERS], y["number"]):
        result = treegen.verify(fitted, target, data=x[NUMBERS])
        assert result.ok, result


def test_an_inverse_that_is_not_known_is_refused():
    fitted = TransformedTargetRegressor(
        DecisionTreeRegressor(), func=np.sqrt, inverse_func=lambda y: y**2
    )
    with pytest.raises(treegen.TreegenError, match=r"inverse_func=<lambda>.*np\.square"):
        treegen.convert(fitted.fit([[0], [1]], [1, 4]))


def test_verify_tells_another_threshold_from_the_source():
    x, y = table()
    low, high = (
        FixedThresholdClassifier(classifier("forest"), threshold=cut).fit(x[NUMBERS], y["binary"])
        for cut in (0.2, 0.8)
    )
    assert not treegen.verify(treegen.convert(low), "python", source=high).ok


def test_a_steep_isotonic_curve_does_not_hide_a_wrong_import():
    x, y = table()
    rows = x[["income", "a b"]]
    fitted = CalibratedClassifierCV(booster("xgboost"), method="isotonic", cv=2)
    fitted.fit(rows, y["binary"])
    curve = fitted.calibrated_classifiers_[0].calibrators[0]
    xs, ys = np.array([0.1, 0.45, 0.45001, 0.9], "float32"), np.array([0, 0.1, 0.8, 1], "float32")
    curve.fit(xs, ys)
    model = treegen.convert(fitted)
    assert treegen.verify(model, "python", source=fitted).ok
    curve.fit(xs, ys * 0.999)
    assert not treegen.verify(model, "python", source=fitted).ok
