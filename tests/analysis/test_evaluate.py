import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import treegen
from tests.strategies import decoded, encoded_rows, ensembles
from treegen.ir import reference


def test_class_scores_match_scikit_learn(sklearn, iris):
    model = treegen.learn(iris[["sepal width", "species"]], "species", max_depth=1, prune=False)
    rows = iris.copy()
    rows.loc[::13, "species"] = "hybrid"
    result = treegen.evaluate(model, rows)
    found, pair = result.to_dict(), (rows["species"], model.predict(rows))
    labels = [*model.classes, "hybrid"]

    expected = sklearn.metrics.classification_report(*pair, output_dict=True, zero_division=0)
    names = {"precision": "precision", "recall": "recall", "f1": "f1-score", "support": "support"}
    for score in [*found["classes"], found["macro"] | {"label": "macro avg"}]:
        wanted = expected[score.pop("label")]
        assert score == pytest.approx({ours: wanted[theirs] for ours, theirs in names.items()})
    assert found["accuracy"] == pytest.approx(expected["accuracy"])
    matrix = sklearn.metrics.confusion_matrix(*pair, labels=labels)[:, :3].tolist()
    assert found["confusion"] == {"actual": labels, "predicted": labels[:3], "counts": matrix}
    assert "never saw, which count as errors: 12." in str(result)


def test_number_scores_match_scikit_learn(sklearn, iris):
    model = treegen.learn(iris[::2], "petal width", max_depth=3)
    test = iris[1::2]
    result, pair = treegen.evaluate(model, test), (test["petal width"], model.predict(test))
    assert result.scores.rmse == pytest.approx(sklearn.metrics.root_mean_squared_error(*pair))
    assert result.scores.mae == pytest.approx(sklearn.metrics.mean_absolute_error(*pair))
    assert result.scores.r2 == pytest.approx(sklearn.metrics.r2_score(*pair))
    by_rule = ((pair[0] - pair[1]) ** 2).groupby(model.apply(test)).mean() ** 0.5
    assert {r.id: r.rmse for r in result.rules if r.support} == pytest.approx(by_rule.to_dict())


def test_a_constant_target_has_no_r2(iris):
    model = treegen.learn(iris, "petal width")
    result = treegen.evaluate(model, iris.assign(**{"petal width": 0.1}))
    assert result.to_dict()["r2"] is None
    assert "R2 -" in str(result)


def test_each_rule_is_scored_on_the_new_rows(churn):
    model, test = treegen.learn(churn[:900], "churn", max_depth=5, prune=False), churn[900:]
    right = (test["churn"] == model.predict(test)).groupby(model.apply(test))
    rules = treegen.evaluate(model, test).rules
    assert [rule.prediction for rule in rules] == [rule.prediction for rule in model.rules]
    assert {r.id: r.support for r in rules if r.support} == right.size().to_dict()
    assert {r.id: r.accuracy for r in rules if r.support} == pytest.approx(right.mean().to_dict())
    assert {rule.accuracy for rule in rules if not rule.support} == {None}


@given(st.data())
def test_any_model_is_perfect_against_the_reference(data):
    ensemble = data.draw(ensembles())
    rows = data.draw(encoded_rows(ensemble))
    answers = [answer.prediction for answer in reference.evaluate(ensemble, rows)]
    result = treegen.evaluate(treegen.Model(ensemble), decoded(ensemble, rows), target=answers)
    assert result.scores.accuracy == 1 if ensemble.classes else result.scores.rmse < 0.01
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["rows"] == len(rows)
    assert result.summary() in str(result)


@pytest.mark.parametrize(
    ("target", "options"),
    [
        ("churn", {}),
        ("churn", {"algorithm": "c45"}),
        ("churn", {"algorithm": "id3", "max_depth": 3}),
        ("churn", {"class_weight": "balanced"}),
        ("churn", {"sample_weight": np.arange(900) % 3}),
        ("monthly_fee", {}),
    ],
)
def test_training_rows_are_labelled(churn, target, options):
    model = treegen.learn(churn[:900], target, **options)
    result = treegen.evaluate(model, churn[:900][::-1])
    assert result.origin == "training"
    assert "on 900 training rows" in result.summary()
    assert treegen.evaluate(model, churn).origin == "may_include_training"
    assert treegen.evaluate(model, churn[900:]).origin == "unknown"
    assert "300 held-out rows" in treegen.evaluate(model, churn[900:], held_out=True).summary()


def test_a_forests_training_rows_are_flagged(sklearn, iris):
    forest = sklearn.ensemble.RandomForestClassifier(5, random_state=0)
    model = treegen.convert(forest.fit(iris.iloc[:, :4], iris["species"]), target="species")
    assert "may include the training rows" in treegen.evaluate(model, iris).summary()


def test_other_answers_are_not_the_training_rows(iris):
    model = treegen.learn(iris, "species")
    assert treegen.evaluate(model, iris, target=iris["species"][::-1]).origin != "training"


@pytest.mark.parametrize(
    ("learned", "given_as"),
    [([0, 1], ["0", "1.0"]), ([False, True], ["false", "TRUE"]), (["01", "02"], [1, 2])],
)
def test_answers_match_classes_as_categories_do(learned, given_as):
    table = pd.DataFrame({"x": [0.5, 1.5] * 5, "y": learned * 5})
    rows = pd.DataFrame({"x": [0.5, 1.5, 9], "Y": [*given_as, None]})
    result = treegen.evaluate(treegen.learn(table, "y"), rows)
    assert (result.scores.accuracy, result.rows, result.dropped) == (1, 2, 1)
    assert "no answer: 1." in str(result)


def test_text_lines_up_and_holds_no_control_characters():
    table = pd.DataFrame({"x": [0.5, 1.5] * 5, "y\x1b": ["好瓜", "b\x1b[2J"] * 5})
    text = str(treegen.evaluate(treegen.learn(table, "y\x1b"), table))
    assert "\x1b" not in text
    assert "\nb\\x1b[2J      1.000" in text
    assert "\n好瓜          1.000" in text


def test_bad_answers_are_refused(sklearn, iris):
    model, numbers = treegen.learn(iris, "species"), treegen.learn(iris, "petal width")
    unnamed = treegen.convert(sklearn.tree.DecisionTreeRegressor().fit([[0], [1]], [0, 1]))
    for message, arguments, target in [
        ("no column 'species'.*`target=`", (model, iris.iloc[:, :4]), None),
        ("`target=`", (model, iris.iloc[:, :4].to_numpy()), None),
        ("2 values for 150 rows", (model, iris), ["a", "b"]),
        ("no row has a value", (model, iris.assign(species=None)), None),
        ("no row has a value", (model, iris[:0]), None),
        ("is not a number", (numbers, iris), "species"),
        ("infinite in row 1", (numbers, iris), [np.inf] * 150),
        ("`target=`", (unnamed, pd.DataFrame({unnamed.features[0]: [0], "prediction": [0]})), None),
    ]:
        with pytest.raises(treegen.TreegenError, match=message):
            treegen.evaluate(*arguments, target=target)
