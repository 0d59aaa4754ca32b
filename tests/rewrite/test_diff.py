import itertools
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import treegen
from tests.conftest import EXAMPLES
from tests.samples import SAMPLES
from tests.strategies import conjunction_on, decoded, edge_values, single_models
from treegen.ir.rules import rules_of
from treegen.ir.trees import ordered_list
from treegen.rewrite.comparing import changes_between

CHURN = treegen.read_table(EXAMPLES / "churn.csv")


@st.composite
def edited_pairs(draw):
    """A model, and its rules as a list after some edit, which may change nothing."""
    old = draw(single_models())
    *rules, (_, otherwise) = [(rule.tests, rule.leaf) for rule in rules_of(old)]
    leaves = st.sampled_from(old.trees[0].leaf_nodes)
    edit = draw(st.sampled_from(["none", "reorder", "drop", "add"]))
    if edit == "reorder":
        rules = draw(st.permutations(rules))
    elif edit == "drop":
        rules = rules[1:]
    elif edit == "add":
        rules.insert(
            draw(st.integers(0, len(rules))), (conjunction_on(draw, old.features), draw(leaves))
        )
    return old, replace(
        old, trees=(replace(ordered_list(rules, otherwise), output=old.trees[0].output),)
    )


@given(edited_pairs())
def test_diff_agrees_with_brute_force(pair):
    old, new = map(treegen.Model, pair)
    values = [
        {repr(x): x for model in pair for x in edge_values(model, position)}.values()
        for position in range(len(old.features))
    ]
    rows = np.array(list(itertools.product(*values)))
    frame = decoded(pair[0], rows.tolist())
    before, after = old.predict(frame), new.predict(frame)
    assert treegen.diff(old, new).same == (before == after).all()

    changes, described = changes_between(*pair), np.zeros(len(rows), bool)
    columns = [rows[:, old.features.index(feature.name)] for feature in changes.features]
    for change in changes.found:
        fits = np.ones(len(rows), bool)
        for test in change.tests:
            fits &= list(map(test.holds, columns[test.feature]))
        assert (set(before[fits]), set(after[fits])) == ({change.old}, {change.new})
        assert all(test.holds(change.example[test.feature]) for test in change.tests)
        described |= fits
    assert not changes.complete or (described == (before != after)).all()


def test_the_report_gives_short_rules_with_examples_that_really_differ():
    old, new = treegen.Model(SAMPLES["list"]), treegen.Model(SAMPLES["edited"])
    result = treegen.diff(old, new)
    for region in result.regions:
        row = pd.DataFrame([region.example])
        assert (old.predict(row)[0], new.predict(row)[0]) == (region.old, region.new)
    assert "THEN no becomes yes" in str(result)
    assert json.loads(json.dumps(result.to_dict()))["same"] is False


def test_a_missing_marker_that_only_one_model_has_is_a_difference(tmp_path):
    (tmp_path / "t.csv").write_text("x,y\n" + ",hi\n1,lo\n9,hi\n" * 20)
    plain, marked = (
        treegen.learn(treegen.read_table(tmp_path / "t.csv", missing=words), "y")
        for words in ([], ["-999"])
    )
    [region] = treegen.diff(plain, marked).regions
    assert (region.example, region.old, region.new) == ({"x": -999}, "lo", "hi")


def test_rows_that_change_are_counted_with_who_was_right():
    x = CHURN[["monthly_fee", "support_calls"]]
    forest = RandomForestClassifier(3, random_state=0).fit(x, CHURN["churn"])
    old, new = treegen.learn(CHURN, "churn"), treegen.convert(forest, target="churn")
    with pytest.raises(treegen.TreegenError, match=r"ensemble.*`data=`"):
        treegen.diff(old, new)
    result = treegen.diff(old, new, CHURN)
    before, after, actual = old.predict(CHURN), forest.predict(x), CHURN["churn"]
    assert (result.same, result.rows, len(result.moves)) == (False, len(CHURN), 2)
    for move in result.moves:
        rows = (before == move.old) & (after == move.new)
        right = [(actual[rows] == label).sum() for label in (move.old, move.new)]
        assert [move.rows, move.old_right, move.new_right] == [rows.sum(), *right]
    unanswered = treegen.diff(old, new, CHURN.drop(columns="churn"))
    assert [move.old_right for move in unanswered.moves] == [None, None]
    assert treegen.diff(new, new, CHURN).same


def test_numbers_are_compared_by_who_was_nearer():
    x, y = CHURN[["support_calls"]], CHURN["monthly_fee"]
    old, new = (RandomForestRegressor(2, random_state=seed).fit(x, y) for seed in (0, 1))
    [move] = treegen.diff(old, new, CHURN, target="monthly_fee").moves
    assert move.new_right == (abs(new.predict(x) - y) < abs(old.predict(x) - y)).sum()


def loaded(folder, name, text):
    (folder / name).write_text(text)
    return treegen.load(folder / name)


def test_a_number_and_its_text_are_told_apart(tmp_path):
    old, new = (loaded(tmp_path, "p.rules", f"OTHERWISE {label}") for label in ("1", '"1"'))
    assert 'THEN 1 becomes "1"' in str(treegen.diff(old, new))


def test_an_example_has_empty_text_only_if_it_must(tmp_path):
    case = "CASE WHEN x > {} AND plan IS NOT NULL THEN 1 WHEN plan = 'pro' THEN 0 ELSE 0 END"
    old, new = (loaded(tmp_path, "p.sql", case.format(cut)) for cut in (1, 2))
    assert treegen.diff(old, new).regions[0].example["plan"] == "pro"
