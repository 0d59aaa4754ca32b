"""Ensembles of other estimators, from scikit-learn and imbalanced-learn."""

import numpy as np
import pytest

import treegen
from tests.conftest import need_module
from tests.importers.support import NUMBERS, booster, check_answers, edge_rows, table

pytest.importorskip("sklearn")
from sklearn import ensemble
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

TREE = DecisionTreeClassifier(max_depth=3, random_state=0)
NAMES = np.array(["low", "medium", "high"])


@pytest.mark.parametrize("task", ["binary", "multi"])
@pytest.mark.parametrize("tree", [None, TREE], ids=["stumps", "trees"])
def test_adaboost(tree, task):
    x, y = table()
    fitted = ensemble.AdaBoostClassifier(tree, n_estimators=5, learning_rate=0.7, random_state=0)
    check_answers(fitted.fit(x[NUMBERS], NAMES[y[task]]), x[NUMBERS], missing=False)


def test_adaboost_that_stops_early():
    x, _ = table()
    fitted = ensemble.AdaBoostClassifier().fit(x[NUMBERS], x["calls"] > 2)
    assert len(check_answers(fitted, x[NUMBERS], missing=False).ensemble.trees) == 1


@pytest.mark.parametrize(
    ("fitted", "task"),
    [
        (ensemble.BaggingClassifier(TREE, 4, max_features=3, bootstrap_features=True), "multi"),
        (
            ensemble.BaggingClassifier(make_pipeline(StandardScaler(), TREE), 9, max_samples=3),
            "multi",
        ),
        (
            ensemble.BaggingClassifier(ensemble.HistGradientBoostingClassifier(max_iter=2), 2),
            "binary",
        ),
        (
            ensemble.BaggingRegressor(DecisionTreeRegressor(max_depth=3), 3, max_features=2),
            "number",
        ),
    ],
    ids=["subsets", "members that lack a class", "boosted members", "regressor"],
)
def test_bagging(fitted, task):
    x, y = table(gaps=True)
    target = y[task] if task == "number" else NAMES[y[task]]
    fitted.set_params(random_state=0)
    missing = "Pipeline" not in str(fitted)
    x = x[NUMBERS] if missing else table()[0][NUMBERS]
    check_answers(fitted.fit(x, target), x, missing=missing)


@pytest.mark.parametrize("settings", [{}, {"contamination": 0.1, "max_features": 2}], ids=str)
def test_isolation_forest(settings):
    x = table(rows=301)[0][NUMBERS]  # so that the 10th percentile is one row's own score
    fitted = ensemble.IsolationForest(n_estimators=5, max_samples=32, random_state=0, **settings)
    model = treegen.convert(fitted.fit(x))
    rows = edge_rows(model, x, missing=False)
    assert model.predict(rows).tolist() == fitted.predict(rows).tolist()
    np.testing.assert_allclose(model.predict_proba(rows)[:, 0], -fitted.score_samples(rows), 1e-12)
    for target in "python", "sql":
        result = treegen.verify(model, target, source=fitted, data=x)
        assert result.ok, result


@pytest.mark.parametrize("task", ["binary", "multi", "number"])
def test_voting(task):
    x, y = table(gaps=True)
    x = x[[*NUMBERS, "plan"]]

    def member(last, encoder):
        steps = make_column_transformer((encoder, ["plan"]), remainder="passthrough")
        return make_pipeline(steps, last)

    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    tree = DecisionTreeRegressor(max_depth=3) if task == "number" else TREE
    members = [
        ("a", member(booster("lightgbm", task), one_hot)),
        ("b", "drop"),
        ("c", member(tree, one_hot)),
        ("d", member(booster("xgboost", task), "drop")),
    ]
    if task == "number":
        fitted = ensemble.VotingRegressor(members).fit(x, y[task])
    else:
        fitted = ensemble.VotingClassifier(members, voting="soft", weights=[3, 9, 1, 0.5])
        fitted.fit(x, NAMES[y[task]])
    check_answers(fitted, x)


@pytest.mark.parametrize(
    "name", ["BalancedRandomForest", "BalancedBagging", "EasyEnsemble", "RUSBoost"]
)
def test_imbalanced_learn_ensembles(name):
    need_module("imblearn")
    import imblearn.ensemble

    x, y = table(rows=80)
    fitted = getattr(imblearn.ensemble, f"{name}Classifier")(n_estimators=2, random_state=0)
    check_answers(fitted.fit(x[NUMBERS], y["binary"]), x[NUMBERS], missing=False)


def test_a_sampler_does_nothing_at_prediction():
    need_module("imblearn")
    from imblearn import over_sampling, pipeline, under_sampling

    x, y = table()
    steps = under_sampling.RandomUnderSampler(random_state=0), StandardScaler()
    fitted = pipeline.make_pipeline(*steps, over_sampling.SMOTE(random_state=0), TREE)
    check_answers(fitted.fit(x[NUMBERS], y["binary"]), x[NUMBERS])


def test_a_refusal_lists_every_part_with_its_library_and_a_next_step():
    x, y = table()
    members = [
        ("a", make_pipeline(make_column_transformer((PCA(1), [0]), (Normalizer(), [1])), TREE)),
        ("b", make_pipeline(StandardScaler(), LogisticRegression())),
        ("c", booster("lightgbm", linear_tree=True)),
    ]
    with pytest.raises(treegen.TreegenError) as raised:
        treegen.convert(ensemble.VotingClassifier(members).fit(x[NUMBERS], y["binary"]))
    first, *lines = str(raised.value).splitlines()
    assert first == "5 parts cannot be imported:"
    parts = "learn VotingClassifier", "learn PCA", "learn Normalizer", "learn Logistic", "LightGBM"
    for line, part in zip(lines, parts, strict=True):
        fault, _, advice = line.partition("; ")
        assert part in fault
        assert advice
