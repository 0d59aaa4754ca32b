import numpy as np
import pytest
from sklearn.ensemble import GradientBoostingClassifier

import treegen
from tests.cli.shell import shell
from tests.conftest import EXAMPLES

CHURN = treegen.read_table(EXAMPLES / "churn.csv")
EARLIER, LATER = CHURN[:800], CHURN[800:]
MODEL = treegen.learn(EARLIER, "churn")


def test_a_new_quarter_changes_figures_and_probabilities_but_no_label():
    flipped = LATER.assign(churn=np.where(LATER["churn"] == "yes", "no", "yes"))
    counted, fired = treegen.recount(MODEL, flipped), MODEL.apply(LATER)
    assert (counted.predict(CHURN) == MODEL.predict(CHURN)).all()
    rates = (flipped["churn"] == "yes").groupby(fired).transform("mean")
    assert counted.predict_proba(LATER)[:, 1] == pytest.approx(rates.to_numpy())
    assert [rule.support for rule in counted.rules] == [
        (fired == r.id).sum() for r in counted.rules
    ]


def test_a_rule_that_no_row_fires_shows_no_rate_and_still_has_probabilities():
    first = MODEL.rules[0]
    counted = treegen.recount(MODEL, LATER[MODEL.apply(LATER) != first.id])
    assert (counted.rules[0].support, counted.rules[0].confidence) == (0, None)
    assert counted.predict_proba(CHURN).sum(axis=1) == pytest.approx(1)


def test_held_out_rows_stand_beside_the_training_figures():
    counted, fired = treegen.recount(MODEL, LATER, held_out=True), MODEL.apply(LATER)
    assert (counted.predict_proba(CHURN) == MODEL.predict_proba(CHURN)).all()
    tallies = counted.ensemble.trees[0].held_out
    assert [tally.rows for tally in tallies] == [(fired == r.id).sum() for r in MODEL.rules]


@pytest.mark.parametrize("trees", [1, 3])
def test_an_imported_model_gains_counts(trees):
    x = CHURN[["monthly_fee", "support_calls"]]
    source = GradientBoostingClassifier(n_estimators=trees, learning_rate=1).fit(x, CHURN["churn"])
    counted = treegen.recount(source, CHURN, target="churn")
    assert (counted.predict(x) == source.predict(x)).all()
    assert sum(rule.counts["yes"] for rule in counted.rules) == trees * sum(CHURN["churn"] == "yes")


def test_an_answer_that_is_no_class_is_named():
    with pytest.raises(treegen.TreegenError, match="maybe"):
        treegen.recount(MODEL, LATER.assign(churn=["maybe", *LATER["churn"][1:]]))


@pytest.mark.slow
def test_the_commands(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    MODEL.save("tree.json")
    LATER.to_csv("later.csv", index=False)
    shell("treegen shorten tree.json --classes yes -o short.json")
    shell("treegen recount short.json later.csv -o counted.json")
    assert sum(rule.support for rule in treegen.load("counted.json").rules) == len(LATER)
    shell("treegen diff tree.json counted.json --data later.csv")
    treegen.learn(LATER, "churn").save("other.json")
    shell("treegen diff tree.json other.json; [ $? = 1 ]")
