import json

from hypothesis import given
from hypothesis import strategies as st

from tests.strategies import encoded_rows, ensembles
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


@given(ensembles(st.text()))
def test_a_saved_model_opens_unchanged(model):
    assert from_document(json.loads(to_json(model))) == model
