import csv
import io
import re
import tomllib

import pandas as pd
import pytest

import treegen
from tests.conftest import EXAMPLES
from treegen.ir.features import Feature
from treegen.ir.trees import Ensemble, Leaf, NumberSplit, Tree
from treegen.rendering import templates_folder


@pytest.fixture(scope="module")
def tennis():
    return treegen.learn(pd.read_csv(EXAMPLES / "tennis.csv"), "PlayTennis", algorithm="id3")


def chain(length):
    nodes = []
    for i in range(length):
        nodes += NumberSplit(0, (float(i),), (2 * i + 1, 2 * i + 2), 1), Leaf((float(i),))
    return treegen.Model(Ensemble((Feature("x"),), (Tree((*nodes, Leaf((-1.0,)))),)))


def test_a_rule_and_its_figures(tennis):
    rule = tennis.rules[0]
    assert str(rule) == 'IF Outlook is "Overcast" THEN PlayTennis is yes'
    assert (rule.id, rule.tree, rule.prediction, rule.support) == (1, 1, "yes", 4)
    assert (rule.counts, rule.confidence) == ({"no": 0, "yes": 4}, 1)
    assert rule.lift == pytest.approx(14 / 9)
    assert rule.evidence == "4 rows, 100% correct, 1.6x the base rate"
    assert [rule.id for rule in tennis.rules[-2:]] == [4, 5]
    assert str(tennis.rules) == treegen.emit(tennis, "text")


def test_sort_filter_and_frame(tennis):
    frame = tennis.rules.filter(classes="yes", min_support=3).sort("support").to_frame()
    assert frame[["prediction", "support"]].to_numpy().tolist() == [["yes", 4], ["yes", 3]]
    assert list(tennis.rules.filter(min_support=99).to_frame()) == list(frame)
    text = treegen.emit(tennis, "text", classes=["no"])
    assert "2 of 5 rules" in text
    assert "is yes" not in text


@pytest.mark.parametrize(("labels", "typed"), [([0, 1], "1"), ([False, True], "true")])
def test_a_class_can_be_named_by_its_text(labels, typed):
    model = treegen.learn(pd.DataFrame({"x": [1, 2] * 9, "y": labels * 9}), "y")
    assert [rule.prediction for rule in model.rules.filter(classes=typed)] == labels[1:]


def test_merging_keeps_every_label_and_row():
    table = pd.read_csv(EXAMPLES / "churn.csv").drop(columns=["customer_id", "signed_up"])
    model = treegen.learn(table, "churn", algorithm="id3", max_depth=4, prune=False)
    merged = model.rules.merge()
    assert len(merged) < len(model.rules)
    assert sum(rule.support for rule in merged) == len(table)
    assert sorted(i for rule in merged for i in rule.ids) == [rule.id for rule in model.rules]
    assert [merged.by_id(i).prediction for i in model.apply(table)] == list(model.predict(table))


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        ("text", {"lang": "fr"}, "en or zh"),
        ("text", {"sort": "size"}, "`sort=` takes"),
        ("csv", {"classes": ["maybe"]}, "the classes are no, yes"),
        ("markdown", {"min_confidence": 90}, "from 0 to 1"),
        ("svg", {"tree": 2}, "from 1 to 1"),
        ("tree", {"max_depth": -1}, "negative"),
    ],
)
def test_bad_options(tennis, target, options, message):
    with pytest.raises(treegen.TreegenError, match=message):
        treegen.emit(tennis, target, **options)


def test_figures_that_a_model_lacks_cannot_filter():
    with pytest.raises(treegen.TreegenError, match="no support"):
        chain(2).rules.filter(min_support=5)


def test_csv_holds_the_frame_and_the_note(tennis):
    rows = list(csv.DictReader(io.StringIO(treegen.emit(tennis, "csv"))))
    assert [row["conditions"] for row in rows] == [rule.premise for rule in tennis.rules]
    assert "A condition marked * also takes" in rows[0]["note"]


def test_indented_tree_has_the_textbook_entropies(tennis):
    text = treegen.emit(tennis, "tree")
    assert "all rows   (14 rows: no = 5, yes = 9; entropy 0.9403)" in text
    assert '└─ Outlook is "Sunny"   (5 rows: no = 3, yes = 2; entropy 0.9710)' in text
    cut = treegen.emit(tennis, "tree", max_depth=1)
    assert "all rows   (14 rows: no = 5, yes = 9;" in cut
    assert '"Sunny" → 2 more rules   (5 rows: no = 3, yes = 2;' in cut


def test_trace_shows_gains_and_ties():
    traces = []
    table = pd.read_csv(EXAMPLES / "mammals.tsv", sep="\t")
    treegen.learn(table, "哺乳动物", algorithm="id3", trace=traces.append)
    assert re.search(r"体温 +0.9710 +1.0000 +<- chosen", traces[0])
    assert re.search(r"胎生 +0.9710 +1.0000 +tie", traces[0])
    assert re.search(r"毛发 +0.4200 +[\d.]+\n", traces[0])


@pytest.mark.parametrize("target", ["text", "markdown", "csv", "tree"])
def test_a_deep_chain(target):
    assert "above 1999" in treegen.emit(chain(2000), target)


def test_a_notebook_shows_the_first_rules(tennis):
    assert tennis._repr_html_().count("<tr>") == 1 + 5
    assert "200 of 301 rules" in chain(300)._repr_html_()


def test_every_language_has_every_phrase():
    files = (templates_folder() / "prose").glob("*.toml")
    english, *others = (tomllib.loads(path.read_text(encoding="utf-8")) for path in sorted(files))
    assert others
    for phrases in others:
        assert list(phrases) == list(english)
        for key, phrase in phrases.items():
            assert set(re.findall("{.}", phrase)) == set(re.findall("{.}", english[key])), key
