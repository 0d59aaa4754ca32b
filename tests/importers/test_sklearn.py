import inspect

import numpy as np
import pandas as pd
import pytest

import treegen
from tests.importers.support import NUMBERS, assert_same, check, table, with_categories
from treegen.ir.trees import NumberSplit

pytest.importorskip("sklearn")
from sklearn import ensemble, tree
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV

FEW = {"n_estimators": 4, "random_state": 0}
TREES = [
    tree.DecisionTreeClassifier(max_depth=6, random_state=0),
    tree.DecisionTreeRegressor(max_leaf_nodes=30, random_state=0),
    tree.ExtraTreeClassifier(max_depth=6, random_state=0),
    tree.ExtraTreeRegressor(max_depth=5, random_state=0),
    ensemble.RandomForestClassifier(max_depth=4, class_weight="balanced", **FEW),
    ensemble.RandomForestRegressor(max_depth=4, **FEW),
    ensemble.ExtraTreesClassifier(max_depth=4, **FEW),
    ensemble.ExtraTreesRegressor(max_depth=4, **FEW),
]


def takes_gaps(estimator):
    try:
        clone(estimator).fit([[0], [np.nan], [1]], [0, 1, 1])
    except ValueError:
        return False
    return True


def task_of(estimator, classes="multi"):
    return classes if hasattr(estimator, "predict_proba") else "number"


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("estimator", TREES, ids=lambda e: type(e).__name__)
def test_trees_and_forests(estimator, gaps):
    missing = takes_gaps(estimator)
    x, y = table(gaps and missing)
    fitted = clone(estimator).fit(x[NUMBERS], y[task_of(estimator)])
    model = check(fitted, x[NUMBERS], missing=missing)
    flagged = {feature.name for feature in model.ensemble.features if feature.had_missing}
    assert flagged <= set(x.columns[x.isna().any()])
    assert bool(flagged) == (gaps and missing)


@pytest.mark.parametrize("estimator", TREES, ids=lambda e: type(e).__name__)
def test_native_categories(estimator):
    if "categorical_features" not in inspect.signature(type(estimator)).parameters:
        pytest.skip("this scikit-learn has no categorical trees")
    x, y = table(gaps=True)
    fitted = clone(estimator).set_params(categorical_features=["plan", "zone"])
    model = check(fitted.fit(x, y[task_of(estimator, "binary")]), x)
    assert model.ensemble.features[5].categories == (10, 20, 30, 40)


@pytest.mark.parametrize(
    ("task", "settings"),
    [
        ("binary", {}),
        ("binary", {"loss": "exponential"}),
        ("multi", {"subsample": 0.7}),
        ("multi", {"init": "zero"}),
        ("number", {"learning_rate": 0.3}),
        ("number", {"loss": "quantile", "alpha": 0.8}),
        ("number", {"loss": "huber", "n_iter_no_change": 1}),
    ],
    ids=str,
)
def test_gradient_boosting(task, settings):
    x, y = table()
    kind = "Regressor" if task == "number" else "Classifier"
    fitted = getattr(ensemble, f"GradientBoosting{kind}")(**FEW, **settings)
    check(fitted.fit(x[NUMBERS], y[task]), x[NUMBERS], missing=False)


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize(
    ("task", "loss"),
    [
        ("binary", "log_loss"),
        ("multi", "log_loss"),
        ("number", "poisson"),
        ("number", "absolute_error"),
    ],
)
def test_histogram_boosting(task, loss, gaps):
    x, y = table(gaps)
    x = with_categories(x) if gaps else x[NUMBERS]
    kind = "Regressor" if task == "number" else "Classifier"
    fitted = getattr(ensemble, f"HistGradientBoosting{kind}")(
        loss=loss, max_iter=4, min_samples_leaf=10, categorical_features="from_dtype"
    )
    check(fitted.fit(x, y[task]), x)


def test_a_search_gives_its_best_model():
    x, y = table()
    search = GridSearchCV(TREES[0], {"max_depth": [1, 3]}, cv=2).fit(x[NUMBERS], y["binary"])
    check(search, x[NUMBERS], leaves=False)


@pytest.mark.parametrize(
    ("trained", "scored"),
    [((0.1, 0.2), 0.15), ((16777214, 16777218), 16777217), ((-3, -1), -2), ((-1, 1), 0)],
)
def test_a_stump_rounds_as_its_source_does(trained, scored):
    fitted = tree.DecisionTreeClassifier().fit(np.c_[list(trained)], ["low", "high"])
    assert_same(fitted, treegen.convert(fitted), np.array([[scored]], float))


def test_a_split_on_being_missing_has_no_threshold():
    fitted = tree.DecisionTreeClassifier().fit([[1], [2], [np.nan], [np.nan]], [0, 0, 1, 1])
    model = treegen.convert(fitted)
    assert model.ensemble.trees[0].nodes[0] == NumberSplit(0, (), (1, 2), 1)
    assert model.ensemble.features[0].had_missing
    assert "is missing" in str(model.rules[1])


@pytest.mark.parametrize("labels", [(10, 20, 30), (False, True), ("a", "b")], ids=str)
def test_labels_keep_their_type(labels):
    x = np.arange(len(labels))[:, None]
    predicted = treegen.convert(tree.DecisionTreeClassifier().fit(x, labels)).predict(x).tolist()
    assert [(label, type(label)) for label in predicted] == [(x, type(x)) for x in labels]


def forest_of(*leaves):
    """A forest of one-leaf trees, each fitted on the given labels."""
    forest = ensemble.RandomForestClassifier(len(leaves)).fit([[0], [0]], ["A", "B"])
    forest.estimators_ = [
        tree.DecisionTreeClassifier().fit([[0]] * 10, [0] * a + [1] * (10 - a)) for a in leaves
    ]
    return forest


@pytest.mark.parametrize(
    ("fitted", "winner"),
    [
        (forest_of(6, 6, 1), "B"),
        (forest_of(5), "A"),
        (forest_of(*[1, 9] * 5), "A"),
        (ensemble.GradientBoostingClassifier(**FEW).fit([[0], [0]], ["A", "B"]), "B"),
        (ensemble.HistGradientBoostingClassifier(max_iter=2).fit([[0], [0]], ["A", "B"]), "A"),
    ],
    ids=["averaged", "even leaf", "five to five", "boosting", "histogram"],
)
def test_votes_and_ties(fitted, winner):
    assert (
        treegen.convert(fitted).predict([[0]]).tolist()
        == fitted.predict([[0]]).tolist()
        == [winner]
    )


@pytest.mark.slow
def test_a_chain_2000_deep():
    x = np.arange(2001.0)[:, None]
    fitted = tree.DecisionTreeClassifier().fit(x, np.arange(2001) % 2)
    model = treegen.convert(fitted)
    assert model.ensemble.trees[0].depth == 2000
    assert model.predict(x).tolist() == fitted.predict(x).tolist()
    for target in ("python", "numpy", "sql"):
        result = treegen.verify(model, target, source=fitted)
        assert result.ok, result
        assert result.rules_covered == 2001


def test_positions_stay_as_in_training():
    x = np.zeros((4, 5))
    x[:, 4] = range(4)
    fitted = tree.DecisionTreeRegressor().fit(x, x[:, 4])
    model = treegen.convert(fitted)
    assert model.features == ("x0", "x1", "x2", "x3", "x4")
    assert_same(fitted, model, x)


def test_leaves_hold_the_training_rows():
    x, y = table()
    fitted = clone(TREES[0]).fit(x[NUMBERS], y["multi"])
    model = treegen.convert(fitted)
    counted = pd.crosstab(model.apply(x), y["multi"]).to_numpy().tolist()
    (only,) = model.ensemble.trees
    assert [list(only.nodes[leaf].counts) for leaf in only.leaves] == counted


def test_names_and_labels_from_the_user_or_a_sample():
    x, y = table(gaps=True)
    x = x[["income", "day", "member"]]
    fitted = clone(TREES[0]).fit(x.to_numpy(float), y["binary"])
    model = treegen.convert(
        fitted, data=x.assign(churn=0), target="churn", class_names=["no", "yes"]
    )
    income, day, member = model.ensemble.features
    assert (model.features, model.target) == (tuple(x), "churn")
    assert (income.had_missing, income.whole, day.whole, member.kind) == (
        True,
        False,
        True,
        "boolean",
    )
    assert (model.predict(x) == "yes").tolist() == (fitted.predict(x.to_numpy(float)) == 1).tolist()
    assert treegen.convert(fitted, feature_names=list("abc")).features == ("a", "b", "c")
    for options in ({"feature_names": ["a"]}, {"class_names": [1]}, {"data": x[["day"]]}):
        with pytest.raises(treegen.TreegenError, match=f"`{next(iter(options))}=`"):
            treegen.convert(fitted, **options)


class Tweaked(tree.DecisionTreeClassifier):
    pass


X, Y = [[0], [1]], [0, 1]


@pytest.mark.parametrize(
    ("fitted", "named"),
    [
        (tree.DecisionTreeClassifier(), "DecisionTreeClassifier is not fitted"),
        (GridSearchCV(TREES[0], {}), "GridSearchCV is not fitted"),
        (tree.DecisionTreeRegressor().fit(X, [[0, 1], [1, 2]]), "several outputs"),
        (ensemble.AdaBoostRegressor().fit(X, Y), "AdaBoostRegressor"),
        (ensemble.GradientBoostingRegressor(init=LinearRegression()).fit(X, Y), "LinearRegression"),
        (Tweaked().fit(X, Y), "Tweaked"),
        ("model.json", "treegen.load"),
    ],
    ids=lambda case: case if isinstance(case, str) else "",
)
def test_refusals_name_the_part(fitted, named):
    with pytest.raises(treegen.TreegenError, match=named):
        treegen.convert(fitted)
