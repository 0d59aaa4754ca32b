import json
from math import nan

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.samples import SAMPLES
from tests.strategies import any_models, encoded_rows, ensembles, single_models
from treegen.ir import reference
from treegen.ir.format import from_document, to_json
from treegen.ir.rules import rules_of
from treegen.ir.trees import Leaf


def descend(tree, row):
    position = 0
    while not isinstance(node := tree.nodes[position], Leaf):
        position = node.children[node.branch(row[node.feature])]
    return position


@given(ensembles(), st.data())
def test_the_one_rule_that_fires_is_the_leaf_that_the_splits_lead_to(model, data):
    rows = data.draw(encoded_rows(model))
    for row, answer in zip(rows, reference.evaluate(model, rows), strict=True):
        trees = zip(model.trees, model.rule_ids, strict=True)
        assert answer.rule_ids == [ids[descend(tree, row)] for tree, ids in trees]


@given(ensembles())
def test_rules_count_from_one_and_test_each_feature_once(model):
    rules = list(rules_of(model))
    assert [rule.id for rule in rules] == list(range(1, len(rules) + 1))
    for rule in rules:
        assert len({c.feature for c in rule.tests}) == len(rule.tests)


@given(any_models(st.text()))
def test_a_saved_model_opens_unchanged(model):
    assert from_document(json.loads(to_json(model))) == model


@pytest.mark.parametrize("name", SAMPLES)
def test_every_field_of_the_format_is_saved(name):
    assert from_document(json.loads(to_json(SAMPLES[name]))) == SAMPLES[name]


def test_a_list_fires_the_first_rule_that_holds():
    basic, pro, in_2020, at_18_00 = 0, 2, 1.6e9, 64_800
    rows = [
        (3, basic, in_2020, at_18_00, 1),  # the first two rules hold
        (3, pro, in_2020, at_18_00, 1),
        (nan, pro, nan, at_18_00, 1),
        (nan, nan, nan, nan, nan),
    ]
    answers = reference.evaluate(SAMPLES["edited"], rows)
    assert [answer.rule_ids for answer in answers] == [[7], [2], [30], [4]]
    assert [answer.prediction for answer in answers] == ["yes", "no", "no", "yes"]


@given(single_models(lists=True), st.data())
def test_a_value_passes_a_condition_or_its_opposite(model, data):
    rows = data.draw(encoded_rows(model))
    for test in (test for rule in rules_of(model) for test in rule.tests):
        assert all(
            test.holds(r[test.feature]) != test.opposite().holds(r[test.feature]) for r in rows
        )
