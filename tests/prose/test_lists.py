"""Ordered lists, and what a person may have changed in one."""

from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

import treegen
from tests.samples import RULES, SAMPLES, counted, model
from treegen.ir.trees import Provenance, ordered_list

LIST, EDITED = treegen.Model(SAMPLES["list"]), treegen.Model(SAMPLES["edited"])


@pytest.mark.parametrize("target", ["text", "tree", "dot", "svg"])
@pytest.mark.parametrize(
    ("lang", "words"),
    [
        ("en", ["IF tenure", "ELSE IF joined", "OTHERWISE"]),
        ("zh", ["否则，如果 joined", "其余情况"]),
    ],
)
def test_a_list_reads_if_else_if_otherwise(target, lang, words):
    text = treegen.emit(LIST, target, lang=lang)
    places = [text.index(word) for word in words]
    assert places == sorted(places)


def test_a_filtered_list_names_the_rules_that_come_first():
    text = str(EDITED.rules.filter(classes="no"))
    assert "ELSE" not in text
    assert "autopay is true AND rule 7 does not fit" in text
    assert "AND none of rules 7, 2 fits" in text


def test_each_row_of_a_frame_is_true_by_itself():
    frame = EDITED.rules.to_frame()
    assert frame[["id", "position"]].to_numpy().tolist() == [[7, 1], [2, 2], [30, 3], [4, 4]]
    assert frame["conditions"].iloc[-1] == "none of rules 7, 2, 30 fits"


def test_rules_that_all_give_one_class_stand_alone():
    rules = treegen.Model(model((ordered_list([RULES[0], RULES[2]], counted(9, 1)),))).rules
    assert "Each rule stands alone: if any of them fits, churn is yes." in str(rules)
    assert "does not fit" not in str(rules[1:])
    assert "stands alone" not in str(LIST.rules)


def test_ids_labels_and_withheld_figures():
    rule = EDITED.rules.by_id(30)
    assert (rule.position, rule.prediction, rule.support, rule.evidence) == (3, "no", None, "")
    assert EDITED.rules.by_id(7).lift is None  # the base rate needs every rule's rows
    with pytest.raises(treegen.TreegenError, match="no rule 3; the ids are 2, 4, 7, 30"):
        EDITED.rules.by_id(3)


@pytest.mark.parametrize("target", ["text", "markdown", "csv"])
def test_comments_are_shown(target):
    commented = replace(EDITED.ensemble, provenance=Provenance(comment="for the\nspring offer"))
    text = treegen.emit(treegen.Model(commented), target)
    assert "agreed in May" in text
    assert "for the spring offer" in text


def test_tests_are_the_conditions_as_data():
    tenure, plan = LIST.rules[0].tests
    assert (tenure.feature.name, tenure.ranges, tenure.missing) == ("tenure", ((None, 6.5),), False)
    assert (plan.categories, plan.negated, plan.missing) == (("pro",), True, True)


def test_an_explanation_names_only_the_rule_that_fired():
    columns = dict(enumerate(np.array([[3, 30], [np.nan, 0], [2e9, 2e9], [0, 0], [0, 0]])))
    assert list(EDITED.rules.explain(np.array([7, 4]), columns)) == [
        "IF tenure is 6 or less AND plan is missing THEN churn is yes",
        "IF no other rule fits THEN churn is yes",
    ]


def test_a_picture_of_a_list_can_be_cut_off():
    nodes = ElementTree.fromstring(treegen.emit(EDITED, "svg", max_depth=1)).iterfind(".//{*}g")
    ends = [node.get("data-rule") or node.get("data-rules") for node in nodes]
    assert [*filter(None, ends)] == ["7", "2 30 4"]


def test_a_summary_keeps_the_start_of_a_list():
    assert LIST.rules.summary() == str(LIST.rules)
    text = LIST.rules.summary(2)
    assert "2 of 4 rules" in text
    assert "Rule 2: ELSE IF" in text
    assert "Rule 3" not in text
