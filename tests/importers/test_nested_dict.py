import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given

import treegen
from tests.conftest import EXAMPLES
from tests.samples import SAMPLES
from tests.strategies import decoded, edge_values, ensembles
from treegen.ir.trees import Tree

TENNIS = {
    "Outlook": {
        "Sunny": {"Humidity": {"High": "No", "Normal": "Yes"}},
        "Overcast": "Yes",
        "Rainy": {"Wind": {"Strong": "No", "Weak": "Yes"}},
    }
}
FISH = {"no surfacing": {0: "no", 1: {"flippers": {0: "no", 1: "yes"}}}}
MELON = {"纹理": {"清晰": {"密度": {"<= 0.381": "否", "> 0.381": "是"}}, "模糊": "否"}}


def classify(tree, row):
    """As course code does it."""
    while isinstance(tree, dict):
        ((name, options),) = tree.items()
        if row[name] in options:
            tree = options[row[name]]
        else:
            low, high = options
            tree = options[low if row[name] <= float(low[2:]) else high]
    return tree


@pytest.mark.parametrize(
    "tree", [TENNIS, FISH, MELON, {"a": {False: 1.5, True: 2.0}}, {"a": {"x": 10, "y": 20}}]
)
def test_a_dict_comes_back_unchanged_also_from_json(tmp_path, tree):
    assert treegen.convert(tree).to_dict() == tree
    (tmp_path / "tree.json").write_text(json.dumps(tree))
    assert treegen.load(tmp_path / "tree.json").to_dict() == tree


def test_the_textbook_tree_classifies_its_table():
    frame = pd.read_csv(EXAMPLES / "tennis.csv")
    frame = frame.set_axis(["Outlook", "Temperature", "Humidity", "Wind", "Play"], axis=1)
    frame = frame.map(str.capitalize)
    model = treegen.convert(TENNIS, feature_names=frame.columns[:4], target="Play")
    assert model.predict(frame.iloc[:, :4].to_numpy()).tolist() == frame["Play"].tolist()
    assert len(model.rules) == 5


@pytest.mark.parametrize(
    ("options", "at_the_cut"),
    [({"<=2.5": "a", ">2.5": "b"}, "a"), ({">= 2.5": "b", "< 2.5": "a"}, "b")],
)
def test_comparisons(options, at_the_cut):
    predicted = treegen.convert({0: options}).predict(np.array([[2.4], [2.5], [2.6]]))
    assert predicted.tolist() == ["a", at_the_cut, "b"]


def test_values_that_it_does_not_list():
    tree = {"a": {"x": 0, "y": {"b": {"p": 1, "q": 2}}, None: 3, "z": {"b": {"p": 4}}}}
    rows = {"a": ["new", None, "z"], "b": ["q", "q", "q"]}
    assert treegen.convert(tree).predict(rows).tolist() == [2, 3, 4]


@given(ensembles(max_trees=1))
def test_a_tree_as_a_dict_predicts_the_same(ensemble):
    model = treegen.Model(ensemble)
    try:
        tree = model.to_dict()
    except treegen.TreegenError as error:
        assert "cannot hold" in str(error)  # noqa: PT017
        return
    known = [
        [x for x in edge_values(ensemble, i) if x == x and (feature.ordered or x >= 0)]
        for i, feature in enumerate(ensemble.features)
    ]
    random = np.random.default_rng(0)
    rows = decoded(ensemble, [[random.choice(values) for values in known] for _ in range(20)])
    found = [classify(tree, row) for row in rows.to_dict("records")]
    assert found == pytest.approx(model.predict(rows).tolist())


def test_a_chain_2000_deep():
    tree = "end"
    for level in range(2000):
        tree = {"x": {f"> {level}": f"above {level}", f"<= {level}": tree}}
    model = treegen.convert(tree)
    assert treegen.convert(model.to_dict()).predict({"x": [0, 7.5]}).tolist() == ["end", "above 7"]


def cyclic():
    tree = {"a": {"x": 1}}
    tree["a"]["y"] = tree
    return tree


def exploding():
    left, right = "p", "q"
    for level in range(60):
        left, right = ({f"f{level}": {0: left, 1: right}} for _ in range(2))
    return left


@pytest.mark.parametrize(
    ("tree", "reason"),
    [
        ({}, "one feature"),
        ({"a": {}, "b": {}}, "one feature"),
        ({"a": "label"}, "one feature"),
        ({"a": {"x": 1, "y": "text"}}, "labels must be"),
        ({"a": {"x": [1], "y": [2]}}, "labels must be"),
        ({"a": {"x": 1, 2: 0}}, "all text, all numbers"),
        (cyclic(), "contains itself"),
        (exploding(), "limit"),
    ],
    ids=lambda case: case if isinstance(case, str) else "",
)
def test_refusals(tree, reason):
    with pytest.raises(treegen.TreegenError, match=reason):
        treegen.convert(tree)


def test_a_list_is_refused_and_a_chosen_label_is_kept():
    with pytest.raises(treegen.TreegenError, match="is a list"):
        treegen.Model(SAMPLES["list"]).to_dict()
    model = treegen.convert({"a": {"x": "no", "y": "yes"}}).ensemble
    root, first, second = model.trees[0].nodes
    decided = replace(model, trees=(Tree((root, first._replace(label=1), second)),))
    assert treegen.Model(decided).to_dict() == {"a": {"x": "yes", "y": "yes"}}
