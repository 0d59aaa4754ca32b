"""C4.5 against a plain reference, and each of its safeguards alone. All tables are synthetic."""

import numpy as np
import pandas as pd
import pytest

import treegen
from tests.learners.trees import plain_c45


def random_table(seed):
    random = np.random.default_rng(seed)
    rows, classes = random.integers(30, 200), 2 + seed % 2
    frame = pd.DataFrame(
        {
            "fine": random.integers(0, 30, rows) / 4,
            "coarse": random.integers(0, 5, rows) * 1.0,
            "few": random.choice(list("pq"), rows, p=[0.9, 0.1]),
            "more": random.choice(list("pqrst"), rows),
        }
    )
    y = (frame["fine"] > 3) * 1 + (frame["coarse"] > 1) * (frame["more"] < "s")
    y = np.where(random.random(rows) < 0.2, random.integers(0, classes, rows), y % classes)
    weights = random.choice([1.0, 2.5, 9.0], rows) if seed % 5 == 0 else np.ones(rows)
    return frame.mask(random.random(frame.shape) < (0.15 if seed % 3 else 0)), y, weights


@pytest.mark.parametrize("prune", [False, True])
@pytest.mark.parametrize("seed", range(20))
def test_the_same_tree_as_the_plain_reference(seed, prune):
    frame, y, weights = random_table(seed)
    rows = [tuple(None if pd.isna(x) else x for x in row) for row in frame.to_numpy(object)]
    expected = plain_c45.grow(list(zip(rows, y, weights, strict=True)))
    if prune:
        plain_c45.prune(expected)
    model = treegen.learn(frame, y, algorithm="c45", prune=prune, sample_weight=weights)
    assert len(model.rules) == expected.leaves()
    shares = [[expected.shares(row).get(label, 0) for label in model.classes] for row in rows]
    np.testing.assert_allclose(model.predict_proba(frame), shares, atol=1e-9)


def stump(frame):
    return treegen.learn(frame, "y", algorithm="c45", prune=False, max_depth=1)


def test_a_cut_that_only_chance_offers_is_not_worth_its_charge():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.normal(size=200), "y": random.choice(["a", "b"], 200)})
    assert len(stump(frame).rules) == 1


def test_a_high_ratio_does_not_win_with_less_than_average_gain():
    # "rare" gains 0.052 bits at a ratio of 0.18, and "half" gains 0.119 at a ratio of 0.12.
    frame = pd.DataFrame(
        {
            "rare": ["p"] * 5 + ["q"] * 95,
            "half": ["p"] * 35 + ["q"] * 50 + ["p"] * 15,
            "y": ["a"] * 50 + ["b"] * 50,
        }
    )
    assert list(stump(frame).to_dict()) == ["half"]
