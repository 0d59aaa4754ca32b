"""What `learn` prints and saves."""

import pytest

import treegen

LONG = "learn churn.csv --target churn --no-prune --max-rules 40"


def test_with_a_file_a_long_list_of_rules_is_summarised(cli):
    assert cli(f"{LONG} -o m.json").out.count("THEN") == 20
    rules = len(treegen.load("m.json").rules)
    assert rules > 20
    assert cli(LONG).out.count("THEN") == rules
    assert cli(f"{LONG} -o m.json --show text").out.count("THEN") == rules


def test_a_reader_that_stops_early_does_not_cost_the_files(cli, folder, monkeypatch):
    def closed(text):
        raise BrokenPipeError

    monkeypatch.setattr("treegen.cli.learning.show", closed)
    cli("learn tennis.csv --target PlayTennis -o m.json", status=141)
    assert len(treegen.load("m.json").rules) > 1


@pytest.mark.parametrize("algorithm", ["cart", "list"])
def test_held_out_figures_are_saved_with_the_rules(cli, algorithm):
    cli(f"learn churn.csv --target churn --algorithm {algorithm} --test-size 0.25 -o m.json")
    assert sum(tally.rows for tally in treegen.load("m.json").ensemble.trees[0].held_out) == 300


def test_positive_and_monotone_reach_the_learner(cli):
    cli("learn churn.csv --target churn --positive yes --monotone support_calls=-1 -o m.json")
    model, rows = treegen.load("m.json"), treegen.read_table("churn.csv")
    few, many = (model.predict_proba(rows.assign(support_calls=n))[:, 1] for n in (0, 9))
    assert (many <= few).all()
    assert model.ensemble.provenance.positive == 1
