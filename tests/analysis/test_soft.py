import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import treegen
from tests.strategies import decoded, encoded_rows, ensembles
from treegen.ir import reference
from treegen.ir.features import Feature
from treegen.ir.trees import Ensemble, Leaf, NumberSplit, Tree


def stump(*thresholds, kind="number", supports=(30.0, 10.0)):
    split = NumberSplit(0, thresholds, (1, 2), missing=1)
    tree = Tree((split, Leaf((1.0, 0.0), supports[0]), Leaf((0.0, 1.0), supports[1])))
    return treegen.Model(Ensemble((Feature("x", kind),), (tree,), "y", ("a", "b"), (0.0, 0.0)))


def share_above(model, values, width=0.1):
    return model.predict_proba({"x": values}, soft=width)[:, 1].tolist()


def test_the_handover_is_linear_and_relative_to_the_threshold():
    values = np.array([-math.inf, 45, 47.5, 50, 54, 55, math.inf])
    expected = pytest.approx([0, 0, 0.25, 0.5, 0.9, 1, 1])
    assert share_above(stump(50.0), values) == expected
    assert share_above(stump(0.05), values / 1000) == expected
    assert share_above(stump(-50.0), values - 100) == expected


def test_cuts_with_no_size_stay_hard():
    assert share_above(stump(0.0), [0, 1e-9]) == [0, 1]
    assert share_above(stump(-1000.0, -999.0), [-1000, -999, -998]) == [0, 1, 0]
    day = stump(86_400.0 * 19_000 - 1, kind="date")
    assert share_above(day, pd.to_datetime([18_999, 19_000], unit="D")) == [0, 1]


def test_a_missing_value_divides_as_the_training_rows_did(tennis):
    # Sunny (5 of 14) and high humidity give no; Overcast (4) and Rainy (5) with weak wind, yes.
    model = treegen.learn(tennis, "PlayTennis", algorithm="id3")
    row = {"Outlook": [None], "Humidity": ["High"], "Wind": ["Weak"]}
    assert model.predict_proba(row, soft=0)[0] == pytest.approx([5 / 14, 9 / 14])
    assert treegen.evaluate(model, row, target=["yes"], soft=0).scores.accuracy == 1
    assert share_above(stump(50.0), [None]) == [0.25]


def test_a_missing_value_keeps_a_branch_of_its_own_or_an_uncounted_one():
    assert share_above(stump(), [None, 1]) == [1, 0]
    assert share_above(stump(50.0, supports=(None, None)), [None]) == [1]


@given(st.data())
def test_zero_width_is_the_hard_tree_on_complete_rows(data):
    ensemble = data.draw(ensembles(max_trees=1).filter(lambda model: model.classes))
    rows = np.nan_to_num(data.draw(encoded_rows(ensemble))).tolist()
    model, frame = treegen.Model(ensemble), decoded(ensemble, rows)
    answers = reference.evaluate(ensemble, rows)
    expected = [answer.probabilities for answer in answers]
    np.testing.assert_allclose(model.predict_proba(frame, soft=0), expected)
    labels = [answer.prediction for answer in answers]
    assert treegen.evaluate(model, frame, target=labels, soft=0).scores.accuracy == 1


def test_blends_add_up_and_decide_the_label(churn):
    model = treegen.learn(churn, "churn", max_depth=5, prune=False)
    blended = model.predict_proba(churn, soft=0.3)
    np.testing.assert_allclose(blended.sum(axis=1), 1)
    right = np.array(model.classes)[blended.argmax(axis=1)] == churn["churn"]
    soft, hard = (treegen.evaluate(model, churn, soft=w).scores.accuracy for w in (0.3, None))
    assert soft == pytest.approx(right.mean())
    assert soft != hard


def test_what_cannot_be_blended_is_refused(sklearn, iris):
    for width in (-1, math.nan, math.inf, True):
        with pytest.raises(treegen.TreegenError, match="`soft=` is a width"):
            share_above(stump(1.0), [1], width)
    with pytest.raises(treegen.TreegenError, match="predicts a number"):
        treegen.evaluate(treegen.learn(iris, "petal width"), iris, soft=0.1)
    forest = sklearn.ensemble.RandomForestClassifier(2).fit(iris.iloc[:, :4], iris["species"])
    with pytest.raises(treegen.TreegenError, match="single tree"):
        treegen.convert(forest).predict_proba(iris, soft=0.1)


def test_decided_labels_are_not_scored_softly(iris):
    model = treegen.decide(treegen.learn(iris, "species"), costs={iris["species"].iloc[-1]: 50})
    with pytest.raises(treegen.TreegenError, match="decided or edited"):
        treegen.evaluate(model, iris, soft=0.1)
