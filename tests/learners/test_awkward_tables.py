"""Repeated rows, absurd targets and many classes. All tables are synthetic."""

import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import treegen
from treegen.learners.folds import assign_folds
from treegen.tables.training import prepare


def measurements(rows):
    random = np.random.default_rng(0)
    return random, pd.DataFrame(random.normal(size=(rows, 4)).round(1), columns=list("abcd"))


@pytest.mark.parametrize("classes", [True, False])
def test_copies_of_rows_do_not_defeat_pruning(classes):
    random, frame = measurements(600)
    y = (frame["a"] > 0) ^ (random.random(600) < 0.2)
    frame["y"] = y if classes else y + random.normal(size=600)
    copied = pd.concat([frame] * 3, ignore_index=True)
    weights = (random.random(len(copied)) < 0.9) * 1.0
    assert len(treegen.learn(copied, "y").rules) <= 6
    assert len(treegen.learn(copied, "y", sample_weight=weights).rules) <= 6


def test_copies_share_a_fold():
    random, frame = measurements(200)
    frame["y"] = random.random(200) < 0.5
    folds = assign_folds(prepare(pd.concat([frame] * 2), "y"), 5, seed=0)
    assert (folds[:200] == folds[200:]).all()
    assert set(folds) == set(range(5))


def test_rows_that_repeat_by_chance_are_separate_observations():
    # Only its own rows tell a cell's class, so holding them out together would prune it away.
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.integers(0, 8, (1500, 2)), columns=["a", "b"])
    frame["y"] = (random.random((8, 8)) < 0.5)[frame["a"], frame["b"]]
    assert (treegen.learn(frame, "y").predict(frame) == frame["y"]).all()


def steps(rows=1000):
    random, frame = measurements(rows)
    truth = 10 * (frame["a"] > 0) + 5 * (frame["b"] > 0)
    return frame.assign(y=truth + random.normal(size=rows)), truth


@pytest.mark.parametrize("absurd", [[99999] * 3, [-9999, 1e15], [999] * 10])
def test_a_few_absurd_targets_are_left_out_and_named(absurd, caplog):
    frame, truth = steps()
    frame.loc[: len(absurd) - 1, "y"] = absurd
    model = treegen.learn(frame, "y")
    np.testing.assert_allclose(model.predict(frame), truth, atol=0.5)
    assert sum(rule.support for rule in model.rules) == len(frame)
    assert f"In {len(absurd)} rows, 'y' is far from all its other values" in caplog.text


def test_huge_targets_that_have_a_cause_keep_their_size():
    frame, _ = steps()
    frame["plan"] = np.where(frame.index < 8, "enterprise", "basic")
    frame.loc[:7, "y"] = 50_000
    assert (treegen.learn(frame, "y").predict(frame[:8]) == 50_000).all()


@pytest.mark.parametrize("shape", ["long tail", "mostly zero"])
def test_a_skewed_target_keeps_its_total(shape, caplog):
    random, frame = measurements(2000)
    y = random.lognormal(frame["a"], 1)
    frame["y"] = y if shape == "long tail" else y * (random.random(2000) < 0.005)
    assert treegen.learn(frame, "y").predict(frame).sum() == pytest.approx(frame["y"].sum())
    assert not caplog.text


@pytest.mark.parametrize("rows", [12, 60, 400])
def test_no_regression_rule_rests_on_one_or_two_rows(rows):
    frame = pd.DataFrame({"x": np.arange(rows) / 2, "y": np.exp(np.linspace(0, 4, rows))})
    assert min(rule.support for rule in treegen.learn(frame, "y").rules) >= 3


def test_minus_infinity_and_the_lowest_double_count_as_one_value():
    frame = pd.DataFrame({"x": [-np.inf, -sys.float_info.max, 0.5] * 4, "y": list("abc") * 4})
    model = treegen.learn(frame, "y")
    assert '"format"' in model.to_json()
    assert model.predict(frame[:3]).tolist() == ["a", "a", "c"]


@pytest.mark.parametrize(
    ("early", "late", "last_early"),
    [("08:41:10", "09:20:00", "08:59:59"), ("23:59:58", "23:59:59", "23:59:58")],
)
def test_a_time_of_day_is_cut_at_a_round_second(early, late, last_early):
    model = treegen.learn(pd.DataFrame({"at": [early, late] * 3, "y": ["a", "b"] * 3}), "y")
    assert model.ensemble.features[0].kind == "time"
    assert model.ensemble.trees[0].nodes[0].thresholds == (pd.Timedelta(last_early).seconds,)


@pytest.mark.slow
def test_memory_does_not_grow_as_rows_times_classes():
    rows, classes = 10_000, 2500
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(rows, 2)), columns=["a", "b"])
    frame["y"] = [f"class {row % classes}" for row in range(rows)]
    tracemalloc.start()
    treegen.learn(frame, "y", criterion="entropy")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * rows * classes


def test_too_many_categories_for_the_classes_are_refused():
    names = [f"name {row % 4000}" for row in range(8000)]
    with pytest.raises(treegen.TreegenError, match="4,000 categories and the target 4,000 classes"):
        treegen.learn(pd.DataFrame({"x": names, "y": names}), "y", categorical=["x"])


def test_a_tree_too_large_for_its_classes_is_refused():
    frame = pd.DataFrame({"x": np.arange(4000) / 2, "y": [f"name {row}" for row in range(4000)]})
    with pytest.raises(treegen.TreegenError, match="`max_rules=2500`"):
        treegen.learn(frame, "y", algorithm="id3")
