import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

import treegen
from tests.conftest import EXAMPLES
from tests.strategies import decoded, edge_values, single_models
from treegen.ir.rules import rules_of
from treegen.ir.validate import validate
from treegen.rewrite import covering

CHURN = treegen.read_table(EXAMPLES / "churn.csv")


@pytest.fixture
def little_effort(monkeypatch):
    monkeypatch.setattr(covering, "_LEAST_EFFORT", 300)


def every_row(*models):
    """A row for each combination of values that the first model's features can tell apart."""
    columns = [
        {repr(x): x for model in models for x in edge_values(model, position)}.values()
        for position in range(len(models[0].features))
    ]
    return decoded(models[0], list(itertools.islice(itertools.product(*columns), 30_000)))


@pytest.mark.usefixtures("little_effort")
@given(single_models(), st.data())
def test_every_possible_row_keeps_its_label(ensemble, data):
    model = treegen.Model(ensemble)
    classes = data.draw(st.sampled_from([None, *model.classes]))
    short = treegen.shorten(model, classes)
    rows = every_row(validate(short.ensemble), ensemble)
    assert short.predict(rows).tolist() == model.predict(rows).tolist()
    if not ensemble.is_list:
        assert len(short.rules) <= len(model.rules)


@pytest.mark.usefixtures("little_effort")
@given(single_models(lists=False).filter(lambda model: model.classes))
def test_each_rule_of_a_chosen_class_stands_alone(ensemble):
    model, label = treegen.Model(ensemble), ensemble.classes[0]
    short = treegen.shorten(model, label).ensemble
    rows = list(itertools.product(*(edge_values(ensemble, i) for i in range(len(model.features)))))
    rows = rows[:: len(rows) // 2000 + 1]
    labels = model.predict(decoded(ensemble, rows))
    for rule in rules_of(short):
        if rule.answer.prediction == label:
            fits = [all(test.holds(row[test.feature]) for test in rule.tests) for row in rows]
            assert set(labels[fits]) <= {label}


def test_tennis_needs_two_rules_and_an_otherwise():
    tennis = treegen.read_table(EXAMPLES / "tennis.csv")
    short = treegen.shorten(treegen.learn(tennis, "PlayTennis", algorithm="id3"), "no")
    assert [len(rule.tests) for rule in short.rules] == [2, 2, 0]
    assert [rule.prediction for rule in short.rules] == ["no", "no", "yes"]
    assert sorted(rule.support for rule in short.rules) == [2, 3, 9]


@pytest.mark.parametrize("data", [None, CHURN], ids=["derived", "counted"])
def test_each_figure_that_is_shown_is_true(data):
    short = treegen.shorten(treegen.learn(CHURN, "churn", prune=False, max_depth=5), data=data)
    fired = short.apply(CHURN)
    shown = [rule for rule in short.rules if rule.support is not None]
    assert len(shown) == len(short.rules) if data is not None else 0 < len(shown) < len(short.rules)
    for rule in shown:
        assert rule.support == (fired == rule.id).sum()
        assert rule.counts["yes"] == (CHURN["churn"][fired == rule.id] == "yes").sum()


def test_an_imported_tree_gets_far_fewer_conditions():
    x, y = CHURN[["monthly_fee", "support_calls", "logins"]], CHURN["churn"]
    source = DecisionTreeClassifier(max_depth=6, random_state=0).fit(x, y)
    short = treegen.shorten(source)
    assert (short.predict(x) == source.predict(x)).all()
    before, after = (sum(len(r.tests) for r in m.rules) for m in (treegen.convert(source), short))
    assert 2 * after < before


def test_an_ensemble_is_pointed_to_distill():
    forest = RandomForestClassifier(2).fit(CHURN[["support_calls"]], CHURN["churn"])
    with pytest.raises(treegen.TreegenError, match="distill"):
        treegen.shorten(forest)


def test_it_says_how_to_get_the_figures_that_it_lacks(caplog, little_effort):
    tree = treegen.learn(CHURN, "churn", prune=False)
    with caplog.at_level("INFO", "treegen"):
        treegen.shorten(tree, data=CHURN)
        assert "`data=`" not in caplog.text
        treegen.shorten(tree)
    assert "`data=` counts them" in caplog.text
