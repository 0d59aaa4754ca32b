"""The classic cases, with the answers that the textbooks give."""

import re

import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer

import treegen
from tests.conftest import EXAMPLES


def traced(frame, target, **options):
    """The model, and the trace's lines."""
    text = []
    model = treegen.learn(frame, target, trace=text.append, **options)
    return model, text[0].splitlines()


def first_figure(lines, column):
    line = next(line for line in lines if line.strip().startswith(column))
    return float(re.search(r"\d\.\d{4}", line)[0])


def test_tennis_gives_quinlans_five_rules_and_gains():
    model, trace = traced(pd.read_csv(EXAMPLES / "tennis.csv"), "PlayTennis", algorithm="id3")
    assert model.to_dict() == {
        "Outlook": {
            "Overcast": "yes",
            "Rainy": {"Wind": {"Strong": "no", "Weak": "yes"}},
            "Sunny": {"Humidity": {"High": "no", "Normal": "yes"}},
        }
    }
    gains = {"Outlook": 0.2467, "Humidity": 0.1518, "Wind": 0.0481, "Temperature": 0.0292}
    assert {column: first_figure(trace, column) for column in gains} == gains
    assert "0.9403" in "".join(trace)


def test_c45_finds_the_same_tennis_tree():
    tennis = pd.read_csv(EXAMPLES / "tennis.csv")
    trees = [treegen.learn(tennis, "PlayTennis", algorithm=a).to_dict() for a in ("c45", "id3")]
    assert trees[0] == trees[1]


def test_mammals_split_on_the_first_tied_column_and_not_on_the_name():
    mammals = pd.read_csv(EXAMPLES / "mammals.tsv", sep="\t")
    model, trace = traced(mammals, "哺乳动物", algorithm="id3")
    assert model.to_dict() == {"体温": {"恒温": "是", "冷血": "否"}}
    assert "动物名称" not in model.features
    gains = {"体温": 0.971, "胎生": 0.971, "毛发": 0.42, "生活环境": 0.371, "食物": 0.2955}
    assert {column: first_figure(trace, column) for column in gains} == gains


@pytest.mark.parametrize("options", [{"algorithm": "id3"}, {"criterion": "entropy"}])
def test_iris_unpruned(options):
    iris = pd.read_csv(EXAMPLES / "iris.csv")
    model = treegen.learn(iris, "species", prune=False, **options)
    assert (model.ensemble.trees[0].depth, len(model.rules)) == (5, 9)
    assert (model.predict(iris) == iris["species"]).all()
    assert model.rules[0].counts["setosa"] == model.rules[0].support == 50


def test_breast_cancer():
    table = load_breast_cancer(as_frame=True).frame
    options = {"criterion": "entropy", "max_depth": 15, "min_samples_leaf": 3, "prune": False}
    model = treegen.learn(table[:400], "target", **options)
    assert (model.ensemble.trees[0].depth, len(model.rules)) == (5, 12)
    assert round((model.predict(table[400:]) == table["target"][400:]).mean(), 3) in (0.929, 0.935)
