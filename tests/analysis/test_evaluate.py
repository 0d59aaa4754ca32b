import json
import sqlite3

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import treegen
from tests.conftest import EXAMPLES
from tests.strategies import any_models, decoded, encoded_rows
from treegen.api.unread import unread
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
    ensemble = data.draw(any_models())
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


def test_bad_answers_are_refused(iris):
    model, numbers = treegen.learn(iris, "species"), treegen.learn(iris, "petal width")
    for message, arguments, target in [
        ("no column 'species'.*`target=`", (model, iris.iloc[:, :4]), "species"),
        ("`target=`", (model, iris.iloc[:, :4].to_numpy()), "species"),
        ("2 values for 150 rows", (model, iris), ["a", "b"]),
        ("no row has a value", (model, iris.assign(species=None)), "species"),
        ("has no rows", (model, iris[:0]), None),
        ("is not a number", (numbers, iris), "species"),
        ("infinite in row 1", (numbers, iris), [np.inf] * 150),
    ]:
        with pytest.raises(treegen.TreegenError, match=message):
            treegen.evaluate(*arguments, target=target)


def test_a_column_called_prediction_is_the_answer_only_if_it_was_learned(sklearn):
    table = pd.DataFrame({"x0": [0.5, 1.5] * 5, "prediction": ["a", "b"] * 5})
    assert treegen.evaluate(treegen.learn(table, "prediction"), table).scores.accuracy == 1
    fitted = sklearn.tree.DecisionTreeClassifier().fit(table[["x0"]], table["prediction"])
    assert treegen.evaluate(treegen.convert(fitted), table).scores is None
    with pytest.raises(treegen.TreegenError, match="does not say what it predicts"):
        treegen.recount(fitted, table)


@pytest.mark.parametrize("boosted", [False, True])
def test_gains_and_auc_match_scikit_learn(sklearn, churn, boosted):
    table = churn[["monthly_fee", "support_calls", "churn"]].dropna()
    train, test = table[:700], table[700:]
    if boosted:
        fitted = sklearn.ensemble.GradientBoostingClassifier(n_estimators=8, random_state=0)
        model = treegen.convert(fitted.fit(train.iloc[:, :2], train["churn"]), target="churn")
    else:
        model = treegen.learn(train, "churn", max_depth=4, prune=False)
    pair = test["churn"] == "yes", model.predict_proba(test)[:, 1]
    gains = treegen.evaluate(model, test).gains
    assert gains.positive == "yes"
    assert gains.auc == pytest.approx(sklearn.metrics.roc_auc_score(*pair))
    false_rate, found, _ = sklearn.metrics.roc_curve(*pair)
    taken = found * pair[0].mean() + false_rate * (1 - pair[0].mean())
    expected = np.interp(np.arange(1, 11) / 10, taken, found)
    assert [gain.found for gain in gains.table] == pytest.approx(expected)
    assert treegen.evaluate(model, test, positive="no").gains.base_rate == (~pair[0]).mean()


def test_each_rule_has_its_actual_mean(iris):
    model, test = treegen.learn(iris[::2], "petal width", max_depth=2), iris[1::2]
    means = test["petal width"].groupby(model.apply(test)).mean().to_dict()
    assert {rule.id: rule.mean for rule in treegen.evaluate(model, test).rules} == pytest.approx(
        means
    )


def test_drift_needs_no_answers(churn):
    model, new = (
        treegen.learn(churn[:800], "churn", max_depth=4, prune=False),
        churn[800:].drop(columns="churn"),
    )
    steady = treegen.evaluate(model, new)
    assert (steady.scores, steady.drift.shifted) == (None, False)
    shares = pd.Series(model.apply(new)).value_counts(normalize=True).to_dict()
    assert {r.id: r.share for r in steady.drift.rules if r.rows} == pytest.approx(shares)

    changed = treegen.evaluate(model, new.assign(logins=None, payment="barter"))
    columns = {c.name: (c.missing, c.unseen) for c in changed.drift.columns if c.shifted}
    assert columns == {"logins": (1, 0), "payment": (0, 1)}
    assert any(rule.shifted for rule in changed.drift.rules)
    assert "SHIFTED" in str(changed)


def test_drift_counts_the_rows_that_have_no_answer_yet(churn):
    model = treegen.learn(churn, "churn", max_rules=6)
    result = treegen.evaluate(model, churn.assign(churn=churn["churn"].where(churn.index < 50)))
    assert (result.rows, result.dropped) == (50, 1_150)
    assert all(rule.share == rule.training_share for rule in result.drift.rules)


def test_a_file_need_not_hold_the_answers(tmp_path, churn):
    model = treegen.learn(churn, "churn", max_rules=4)
    churn.drop(columns="churn").to_csv(tmp_path / "new.csv", index=False)
    assert treegen.evaluate(model, unread(str(tmp_path / "new.csv"))).dropped == 1_200
    assert treegen.evaluate(model, unread(str(EXAMPLES / "churn.csv"))).rows == 1_200


def test_only_rows_that_were_held_out_are_recognised_as_such(churn):
    model, test = treegen.learn(churn[:900], "churn"), churn[900:]
    assert treegen.evaluate(treegen.recount(model, test, held_out=True), test).origin == "held_out"
    assert treegen.evaluate(treegen.recount(model, test), test).origin == "unknown"


@pytest.mark.parametrize("source", ["frame", "file", "database"])
def test_a_misspelt_column_of_answers_is_pointed_out(churn, source, tmp_path, caplog):
    model = treegen.learn(churn, "churn", max_rules=3)
    rows = churn.rename(columns={"churn": "Churned"})
    if source == "file":
        rows.to_csv(tmp_path / "new.csv", index=False)
        rows = unread(str(tmp_path / "new.csv"))
    elif source == "database":
        database = sqlite3.connect(tmp_path / "new.db")
        rows.to_sql("new", database, index=False)
        database.close()
        rows = treegen.Table(f"sqlite:///{tmp_path}/new.db", "new")
    assert treegen.evaluate(model, rows).scores is None
    assert caplog.text.count("if 'Churned' holds the answers") == 1
    with pytest.raises(treegen.TreegenError, match="no column 'churn'"):
        treegen.evaluate(model, rows, target="churn")
