"""Rates, held-out figures, and what pages say of how a model was made."""

from dataclasses import replace

import numpy as np
import pytest

import treegen
from tests.conftest import need_module
from tests.samples import SAMPLES, TENURE, counted, model
from treegen.ir.trees import Leaf, NumberSplit, Provenance, Tally, Tree

DECIDED = treegen.Model(SAMPLES["decided"])


def stump(first, second, held_out=(), **how):
    tree = Tree((NumberSplit(TENURE, (6.5,), (1, 2), 1), first, second), held_out=held_out)
    return treegen.Model(model((tree,), **how))


def page(model, target="text", **options):
    return " ".join(treegen.emit(model, target, **options).split())


def tally_of(values):
    return Tally(float(len(values)), (), float(np.mean(values)), float(np.var(values)))


def test_with_a_positive_class_every_rule_shows_its_rate_highest_first():
    assert [rule.evidence for rule in DECIDED.rules] == [
        "100 rows, 30% yes, 2.5x the base rate",
        "100 rows, 15% yes, 1.2x the base rate",
        "300 rows, 5% yes, 0.4x the base rate",
    ]
    assert str(DECIDED.rules) == treegen.emit(DECIDED, "text")
    assert DECIDED.rules.to_frame()["rate"].tolist() == [0.3, 0.15, 0.05]
    assert "30% yes" in treegen.emit(DECIDED, "svg")


def test_a_list_keeps_its_order():
    ranked = treegen.Model(replace(SAMPLES["list"], provenance=Provenance(positive=1)))
    assert [(r.id, r.rate) for r in ranked.rules] == [(1, 0.8), (2, 0.05), (3, 0.7), (4, 0.2)]


def test_a_segment_is_described_by_the_class_that_it_has_more_of():
    tree = stump(counted(55, 45), counted(85, 15))
    assert tree.rules[0].evidence == "100 rows, 55% correct, 1.5x the base rate of yes"
    assert "| 1.5x for yes |" in page(tree, "markdown")


def test_a_summary_shows_the_largest_rules():
    text = stump(counted(5, 5), counted(85, 15)).rules.summary(1)
    assert "Rule 2:" in text
    assert "Rule 1:" not in text


@pytest.mark.parametrize("target", ["text", "markdown", "csv", "tree", "svg"])
@pytest.mark.parametrize(
    ("about", "words"),
    [
        (Provenance(class_weights=(1.0, 10.0)), "Class weights (no = 1, yes = 10)"),
        (Provenance(figures="recounted"), "recounted on"),
        (Provenance(sample_rows=5000), "A sample of 5,000 rows"),
        (Provenance(decided_by="threshold", decided_at=(0.25,)), "threshold of 25%"),
        (Provenance(decided_by="top", decided_at=(0.1,)), "the top 10%"),
        (Provenance(decided_by="min_precision", decided_at=(0.9,)), "at least 90%"),
        (Provenance(decided_by="costs", decided_at=(1.0, 5.0)), "(no = 1, yes = 5)"),
        (Provenance(figures="imitation", fidelity=0.949), "agree with the model on 94.9%"),
    ],
)
def test_pages_say_how_the_model_was_made(target, about, words):
    tree = stump(counted(5, 45), counted(85, 15), provenance=about)
    assert words in page(tree, target)
    assert page(tree, target, lang="zh") != page(
        stump(counted(5, 45), counted(85, 15)), target, lang="zh"
    )


@pytest.mark.parametrize("target", ["text", "markdown", "svg"])
def test_an_imitation_is_correct_only_on_real_answers(target):
    held_out = Tally(10.0, (1.0, 9.0)), Tally(10.0, (9.0, 1.0))
    about = Provenance(figures="imitation")
    text = page(stump(counted(5, 45), counted(85, 15), held_out, provenance=about), target).lower()
    assert "agrees with" in text
    # Only the held-out rows have real answers.
    assert text.count("correct") == text.count("held out:") + text.count("held-out correct")


@pytest.mark.parametrize(("hits", "rows"), [(81, 263), (1, 29), (0, 20), (7, 7)])
def test_the_interval_is_wilsons(hits, rows):
    need_module("scipy")
    from scipy import stats

    interval = tuple(stats.binomtest(hits, rows).proportion_ci(method="wilson"))
    held_out = Tally(float(rows), (float(rows - hits), float(hits))), Tally(0.0, (0.0, 0.0))
    first, second = stump(counted(1, 9), counted(9, 1), held_out).rules
    assert (first.held_out.low, first.held_out.high) == pytest.approx(interval)
    assert second.held_out_evidence == "held out: 0 rows"


@pytest.mark.parametrize(
    ("training", "held_out", "held_up"),
    [
        ((10, 90), (25, 25), False),
        ((10, 90), (2, 3), True),  # too few rows to tell
        ((0, 200), (1, 199), True),  # one miss does not refute a pure rule
        ((40, 60), (0, 100), True),  # better than claimed
    ],
)
def test_a_rule_is_flagged_if_it_falls_short_beyond_chance(training, held_out, held_up):
    tally = Tally(float(sum(held_out)), tuple(map(float, held_out)))
    rule = stump(counted(*training), counted(9, 1), (tally, tally)).rules[0]
    assert rule.held_out.held_up is held_up


def test_a_low_rate_fails_by_rising():
    held_out = Tally(100.0, (60.0, 40.0)), Tally(100.0, (60.0, 40.0))
    tree = stump(counted(60, 40), counted(98, 2), held_out, provenance=Provenance(positive=1))
    assert [rule.held_out.held_up for rule in tree.rules] == [True, False]


def test_held_out_figures_reach_every_page():
    assert "(held out: 50 rows, 2% yes, 95% interval 0.35% to 10%; DID NOT HOLD UP)" in page(
        DECIDED
    )
    assert "| 50 | 2% | 0.35% to 10% | DID NOT HOLD UP |" in page(DECIDED, "markdown")
    assert "held_out_rows,held_out_rate,held_out_low,held_out_high,held_up" in page(DECIDED, "csv")
    assert DECIDED.rules.to_frame()["held_up"].tolist() == [True, False, True]
    assert DECIDED.rules.merge().by_id(3).held_out[:2] == (200, 0.05)


@pytest.mark.parametrize("rows", [2, 3, 4, 5, 6, 30])
def test_the_interval_of_a_mean_is_students(rows):
    need_module("scipy")
    from scipy import stats

    values = np.random.default_rng(rows).normal(10, 1, rows)
    leaves = Leaf((10.0,), 100.0), Leaf((99.0,), 100.0)
    near, far = stump(*leaves, (tally_of(values),) * 2, classes=(), scores=1).rules
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    assert near.held_out.high - near.held_out.low == pytest.approx(high - low, 0.003)
    assert (near.held_out.held_up, far.held_out.held_up) == (True, False)


def test_merged_rules_pool_their_held_out_rows():
    def merged(*tallies):
        leaf = Leaf((3.0,), 9.0)
        return stump(leaf, leaf, tallies, classes=(), scores=1).rules.merge()[0].held_out

    apart = merged(tally_of([1, 2, 6]), tally_of([4, 9]))
    assert apart == pytest.approx(merged(tally_of([1, 2, 6, 4, 9]), Tally(0.0)))
