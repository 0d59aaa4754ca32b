import numpy as np
import pandas as pd
import pytest

import treegen
from tests.conftest import EXAMPLES
from treegen.ir.trees import Leaf


def noisy_table(rows=3000):
    """Synthetic: three rules decide `y`, then a tenth of the labels are flipped."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.integers(0, 10, (rows, 5)), columns=list("abcde"))
    truth = (frame["a"] > 3) & (frame["b"] > 4)
    return frame.assign(y=truth ^ (random.random(rows) < 0.1)), truth


@pytest.mark.parametrize("algorithm", ["cart", "c45"])
def test_pruning_recovers_the_rules_under_the_noise(algorithm):
    frame, truth = noisy_table()
    model = treegen.learn(frame, "y", algorithm=algorithm)
    assert len(model.rules) == 3
    assert (model.predict(frame) == truth).all()
    assert len(treegen.learn(frame, "y", algorithm=algorithm, prune=False).rules) > 30


def test_pruning_recovers_a_step_function():
    frame, truth = noisy_table()
    frame["y"] = 1e9 + 10 * truth + np.random.default_rng(1).normal(size=len(frame))
    model = treegen.learn(frame, "y")
    assert len(model.rules) == 3
    np.testing.assert_allclose(model.predict(frame) - 1e9, 10 * truth, atol=0.2)


def test_a_tiny_table_still_gives_a_tree_that_fits():
    tennis = pd.read_csv(EXAMPLES / "tennis.csv")
    assert (treegen.learn(tennis, "PlayTennis").predict(tennis) == tennis["PlayTennis"]).all()


def prunings(nodes, position=0):
    """The class counts under a node, and (leaves, errors) for each way to prune it."""
    node = nodes[position]
    if isinstance(node, Leaf):
        counts, options = np.array(node.counts), set()
    else:
        counts, options = 0, {(0, 0)}
        for child_counts, child in (prunings(nodes, child) for child in node.children):
            counts = counts + child_counts
            options = {(a + c, b + d) for a, b in options for c, d in child}
    return counts, {*options, (1, counts.sum() - counts.max())}


@pytest.mark.parametrize("algorithm", ["cart", "id3"])
@pytest.mark.parametrize("budget", [1, 2, 5, 9, 14])
def test_max_rules_keeps_the_best_subtree(algorithm, budget):
    frame = noisy_table(150)[0].assign(c=lambda table: table["c"] % 3)
    options = {"algorithm": algorithm, "prune": False, "categorical": ["c"]}
    _, every = prunings(treegen.learn(frame, "y", **options).ensemble.trees[0].nodes)
    model = treegen.learn(frame, "y", max_rules=budget, **options)
    assert len(model.rules) <= budget
    errors = (model.predict(frame) != frame["y"]).sum()
    assert errors == min(errors for leaves, errors in every if leaves <= budget)


def test_c45_spreads_a_missing_value_over_the_branches():
    # Five of the other 13 days are sunny, so the sunny leaf gets 5/13 of this "yes" day.
    tennis = pd.read_csv(EXAMPLES / "tennis.csv")
    tennis.loc[11, "Outlook"] = None
    columns = ["Outlook", "PlayTennis"]
    model = treegen.learn(tennis[columns], "PlayTennis", algorithm="c45", prune=False)
    [[no, _]] = model.predict_proba({"Outlook": ["Sunny"]})
    assert no == pytest.approx(3 / (5 + 5 / 13))


def test_class_weights_move_the_label_but_not_the_counts():
    frame = pd.DataFrame({"x": [0] * 6 + [1] * 6, "y": list("aaaabb") + ["a"] * 6})
    assert treegen.learn(frame, "y").predict({"x": [0]}) == ["a"]
    for weights in "balanced", {"b": 3}:
        model = treegen.learn(frame, "y", class_weight=weights)
        assert model.predict({"x": [0, 1]}).tolist() == ["b", "a"]
        assert model.rules[0].counts == {"a": 4, "b": 2}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"algorithm": "c50"}, "unknown algorithm 'c50'"),
        ({"max_rules": 0}, "`max_rules=` must be"),
        ({"max_depth": 2.5}, "`max_depth=` must be"),
        ({"algorithm": "id3", "criterion": "gini"}, "takes the criterion entropy"),
        ({"algorithm": "c45", "task": "regression"}, "classes only"),
        ({"confidence": 25}, "`confidence=` must be"),
        ({"class_weight": {"maybe": 2}}, "'maybe'"),
        ({"class_weight": {True: "2"}}, "must be 0 or more, not '2'"),
        ({"trace": True}, "such as print"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(treegen.TreegenError, match=message):
        treegen.learn(noisy_table(60)[0], "y", **options)


def test_a_small_table_of_numbers_is_not_learned_by_heart():
    frame, truth = noisy_table(32)
    frame["y"] = 10 * truth + np.random.default_rng(1).normal(size=len(frame))
    model = treegen.learn(frame, "y")
    assert len(model.rules) <= 6
    np.testing.assert_allclose(model.predict(frame), 10 * truth, atol=2)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "options",
    [{"class_weight": "balanced"}, {"task": "regression"}, {"algorithm": "c45"}],
)
def test_weights_of_any_size(options):
    frame, truth = noisy_table(400)
    wrong = frame["y"] != truth
    for light, heavy in (1e-300, 1e300), (1e300, 1e308), (5e-324, 1e-310):
        weights = np.where(wrong, light, heavy)
        model = treegen.learn(frame, frame["y"] * 1, ignore="y", sample_weight=weights, **options)
        assert (model.predict(frame).round() == truth).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scale", [1e-158, 1e99])
def test_targets_of_any_size(scale):
    frame, truth = noisy_table(400)
    model = treegen.learn(frame.assign(y=truth * scale), "y", task="regression")
    np.testing.assert_allclose(model.predict(frame), truth * scale)


def test_c45_with_next_to_no_confidence_prunes_everything():
    assert len(treegen.learn(noisy_table(30)[0], "y", algorithm="c45", confidence=1e-20).rules) == 1


@pytest.mark.parametrize("class_weight", [None, "balanced"])
@pytest.mark.parametrize("towns", [100, 1000])
def test_many_categories_win_only_if_they_matter(towns, class_weight):
    frame, truth = noisy_table()
    random = np.random.default_rng(1)
    town = random.integers(0, towns, len(frame))
    frame["town"] = [f"town {number}" for number in town]
    model = treegen.learn(frame, "y", class_weight=class_weight)
    assert len(model.rules) == 3
    assert (model.predict(frame) == truth).all()
    frame["y"] = town % 3 == 0
    model = treegen.learn(frame, "y", class_weight=class_weight)
    assert len(model.rules) == 2
    assert (model.predict(frame) == frame["y"]).all()


@pytest.mark.parametrize("algorithm", ["c45", "id3"])
def test_a_split_wider_than_the_limit_is_passed_over(algorithm):
    region = np.arange(240) % 12
    frame = pd.DataFrame({"region": [f"r{n}" for n in region], "y": region < 6})
    frame["x"] = (region < 6) + np.random.default_rng(0).normal(0, 0.6, len(frame))
    model = treegen.learn(frame, "y", algorithm=algorithm, max_rules=4)
    assert 2 <= len(model.rules) <= 4
    assert (model.predict(frame) == frame["y"]).mean() > 0.7
