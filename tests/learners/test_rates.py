"""`positive` and class weights, for trees and lists alike. All tables are synthetic."""

import logging

import numpy as np
import pandas as pd
import pytest

import treegen


def campaign(rows=4000):
    """A third of the young buy, and one in twenty of the others: "yes" is nowhere likeliest."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"age": random.integers(18, 70, rows), "calls": random.poisson(2, rows)})
    frame["branch"] = random.choice(["north", "south", "west"], rows)
    rate = np.where(frame["age"] < 30, 0.33, np.where(frame["branch"] == "west", 0.15, 0.02))
    return frame.assign(y=np.where(random.random(rows) < rate, "yes", "no")), rate


def real_rates(model, frame, weights=1.0):
    """For each row, the weighted share of each class among the rows that fire its rule."""
    by_class = pd.get_dummies(frame["y"]).mul(weights, axis=0)
    totals = by_class.groupby(model.apply(frame)).transform("sum")
    return totals.div(totals.sum(axis=1), axis=0).to_numpy()


@pytest.mark.parametrize("algorithm", ["cart", "list"])
@pytest.mark.parametrize("classes", [2, 3])
def test_positive_finds_rates_that_change_no_label(algorithm, classes):
    frame, rate = campaign()
    if classes == 3:  # a strong pattern among the other classes is beside the point
        frame.loc[(frame["y"] == "no") & (frame["calls"] > 2), "y"] = "hung up"
    model = treegen.learn(frame, "y", positive="yes", algorithm=algorithm)
    assert len(model.rules) == 3
    np.testing.assert_allclose(model.predict_proba(frame)[:, -1], rate, atol=0.04)
    np.testing.assert_allclose(model.predict_proba(frame), real_rates(model, frame))
    assert model.ensemble.provenance.positive == classes - 1


@pytest.mark.parametrize("algorithm", ["cart", "c45", "id3", "list"])
@pytest.mark.parametrize("weighted", [False, True])
def test_class_weights_move_labels_and_leave_the_real_rates(algorithm, weighted):
    frame, _ = campaign(1500)
    weights = 1.0 + frame["calls"].to_numpy() % 2 if weighted else None
    options = {"algorithm": algorithm, "max_rules": 4, "sample_weight": weights}
    model = treegen.learn(frame, "y", class_weight={"yes": 5}, **options)
    rates = real_rates(model, frame, 1.0 if weights is None else weights)
    np.testing.assert_allclose(model.predict_proba(frame), rates)
    assert ((model.predict(frame) == "yes") == (5 * rates[:, 1] > rates[:, 0])).all()
    assert ((model.predict(frame) == "yes") & (rates[:, 1] < 0.5)).any()
    assert model.ensemble.provenance.class_weights == (1, 5)


def test_the_estimator_keeps_scikit_learns_weighted_probabilities():
    from sklearn.tree import DecisionTreeClassifier

    frame, _ = campaign()
    x, options = frame[["age"]], {"class_weight": {"yes": 5, "no": 1}, "max_depth": 1}
    ours = treegen.TreeClassifier(prune=False, **options).fit(x, frame["y"])
    theirs = DecisionTreeClassifier(**options).fit(x, frame["y"])
    np.testing.assert_allclose(ours.predict_proba(x), theirs.predict_proba(x))


def test_learn_points_to_a_class_that_is_never_predicted(caplog):
    frame, _ = campaign()
    treegen.learn(frame, "y", positive="yes")
    treegen.learn(frame, "y", class_weight="balanced")
    assert not caplog.text
    treegen.learn(frame, "y")
    assert """No rule predicts 'yes'; `positive="yes"`""" in caplog.text


@pytest.mark.parametrize(("age", "level"), [(20, logging.WARNING), (30, logging.INFO)])
def test_learn_points_to_a_rare_class_and_warns_if_most_of_it_is_missed(age, level, caplog):
    frame, _ = campaign()
    frame["y"] = (frame["age"] < min(age, 25)) | ((frame["y"] == "yes") & (frame["age"] > age))
    with caplog.at_level(logging.INFO, "treegen"):
        treegen.learn(frame, "y")
    [note] = [record for record in caplog.records if "True is rare" in record.message]
    assert note.levelno == level


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"positive": "maybe"}, "names 'maybe', but the classes are 'no', 'yes'"),
        ({"positive": "yes", "target": "age"}, "needs classes"),
        ({"positive": "yes", "algorithm": "id3"}, "it is an option of cart, list"),
        ({"max_conditions": 2}, "it is an option of list"),
        ({"algorithm": "list", "max_depth": 2}, "`max_depth=` does not apply"),
        ({"algorithm": "list", "prune": False}, "`prune=` does not apply"),
        ({"algorithm": "list", "trace": print}, "a list has none"),
        ({"algorithm": "list", "target": "age"}, "classes only"),
    ],
)
def test_options_that_do_not_apply_are_refused(options, message):
    with pytest.raises(treegen.TreegenError, match=message):
        treegen.learn(campaign(200)[0], **{"target": "y", **options})
