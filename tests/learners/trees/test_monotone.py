"""Monotonic constraints, on synthetic tables."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import treegen


def wavy_table(seed=0, rows=300):
    """The target rises with `up` and falls with `down` on the whole, but not everywhere."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.integers(0, 12, (rows, 3)) * 1.0, columns=["up", "down", "free"])
    frame["kind"] = random.choice(list("pqr"), rows)
    y = (frame["up"] - frame["down"]) / 4 + 2 * np.sin(frame["up"]) + np.cos(frame["free"])
    y += (frame["kind"] == "p") * frame["down"] / 3 + random.normal(size=rows)
    return frame.mask(random.random(frame.shape) < 0.08), y.to_numpy()


def steps(score, frame, column):
    """For every row, the change in its score at each step up in this column."""
    return np.diff([score(frame.assign(**{column: value})) for value in range(12)], axis=0)


@settings(max_examples=25, deadline=None)
@given(
    seed=st.integers(0, 1000),
    classes=st.sampled_from([0, 2, 3]),
    weighted=st.booleans(),
    options=st.sampled_from([{}, {"prune": False}, {"prune": False, "max_rules": 6}]),
)
def test_no_row_moves_against_a_constraint(seed, classes, weighted, options):
    frame, y = wavy_table(seed)
    options = {**options, "monotone": {"up": 1, "down": -1}}
    if weighted:
        options["sample_weight"] = np.random.default_rng(seed).choice([0, 0.5, 4], len(y))
    if classes == 2:
        y, options["class_weight"] = y > 1, "balanced" if weighted else None
    elif classes == 3:
        y, options["positive"] = np.where(y > 1, "b", np.where(y > -1, "a", "c")), "b"
    model = treegen.learn(frame, y, **options)

    def score(rows):
        return model.predict_proba(rows)[:, 1] if classes else model.predict(rows)

    assert len(model.rules) > 1
    assert (steps(score, frame, "up") >= 0).all()
    assert (steps(score, frame, "down") <= 0).all()


def test_each_prediction_is_still_the_mean_of_its_rows():
    frame, y = wavy_table(rows=2000)
    assert (steps(treegen.learn(frame, y).predict, frame, "up") < 0).any()
    model = treegen.learn(frame, y, monotone={"up": 1})
    means = pd.Series(y).groupby(model.apply(frame)).transform("mean")
    np.testing.assert_allclose(model.predict(frame), means)
    assert np.corrcoef(means, y)[0, 1] > 0.55


def test_a_constraint_that_the_rows_obey_costs_nothing():
    frame = pd.DataFrame({"x": np.arange(90), "y": np.repeat([0.5, 4.5, 6.5], 30)})
    assert (treegen.learn(frame, "y", monotone={"x": 1}).predict(frame) == frame["y"]).all()
    assert len(treegen.learn(frame, "y", monotone={"x": -1}).rules) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"monotone": {"upp": 1}}, "'upp'"),
        ({"monotone": {"up": 2}}, "1 for rising"),
        ({"monotone": ["up"]}, "must map columns"),
        ({"monotone": {"kind": 1}}, "'kind' is a category"),
        ({"monotone": {"up": 1}}, "needs `positive=`"),
        ({"monotone": {"up": 1}, "positive": 0, "class_weight": "balanced"}, "cannot take"),
        ({"monotone": {"up": 1}, "algorithm": "c45"}, "does not apply"),
    ],
)
def test_a_constraint_that_cannot_be_kept_is_refused(options, message):
    frame, y = wavy_table()
    with pytest.raises(treegen.TreegenError, match=message):
        treegen.learn(frame, np.digitize(y, [-1, 1]), **options)
