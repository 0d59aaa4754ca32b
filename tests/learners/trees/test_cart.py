"""What treegen's CART adds to the textbook's, one behaviour to a test. Tables are synthetic."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import treegen


def test_a_tie_goes_to_the_column_that_did_better_higher_up():
    # Among the last 30 rows the two columns are the same; among the first, only one tells.
    cause = np.arange(60)
    decoy = np.where(cause < 30, 59 - cause, cause)
    frame = pd.DataFrame({"decoy": decoy / 2, "cause": cause / 2})
    model = treegen.learn(frame, np.repeat(list("abc"), [30, 20, 10]), prune=False)
    assert {test.feature.name for rule in model.rules for test in rule.tests} == {"cause"}


def test_subsets_are_found_that_only_the_rarer_classes_show():
    # Every category has the same rows of the four commonest classes.
    rows = [(f"c{n}", label) for n, label in product(range(8), "abcd" * 3)]
    rows += [(f"c{n}", label) for n in range(8) for label in ("ef" if n % 2 else "gh") * 2]
    frame = pd.DataFrame(rows, columns=["c", "y"])
    model = treegen.learn(frame, "y", prune=False, max_depth=1)
    assert len(set(zip(model.apply(frame), frame["c"].str[1].astype(int) % 2, strict=True))) == 2


def test_the_first_split_stays_unless_it_cuts_off_a_sliver():
    x = np.arange(1000) % 200
    frame = pd.DataFrame({"x": x // 100, "y": (x >= 100) & (x % 5 == 0)})
    assert len(treegen.learn(frame, "y").rules) == 2
    frame = pd.DataFrame({"x": x == 0, "y": (x % 10 == 1) | (np.arange(1000) < 201) & (x == 0)})
    assert len(treegen.learn(frame, "y").rules) == 1


def test_the_brier_term_tells_a_pure_pocket_from_lucky_coin_tosses():
    # By errors alone, splits among the tosses save as much as the pocket does: 96 rules stay.
    random = np.random.default_rng(10)
    frame = pd.DataFrame(random.normal(size=(1600, 3)).round(2), columns=list("abc"))
    frame["group"] = np.repeat(["toss", "sure"], 800)
    frame["pocket"] = np.arange(1600) >= 1588
    frame["y"] = frame["pocket"] | (frame["group"] == "toss") & (random.random(1600) < 0.5)
    model = treegen.learn(frame, "y")
    assert len(model.rules) == 3
    assert model.predict(frame[frame["pocket"]]).all()


@pytest.mark.parametrize("seed", [29, 35])
def test_a_small_table_is_not_pruned_to_a_stump(seed):
    # With these rows a single split is within the margin of the best held-out error.
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.random((60, 3)).round(2), columns=list("abc"))
    truth = frame["a"].between(0.3, 0.75)
    model = treegen.learn(frame, (truth ^ (random.random(60) < 0.2)).to_numpy())
    assert (model.predict(frame) == truth).all()


@pytest.mark.parametrize("seed", range(4))
def test_under_max_rules_the_criterion_that_fits_better_is_kept(seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(600, 3)), columns=list("abc"))
    frame["y"] = np.digitize(frame["a"] + frame["b"] * frame["c"], [-1, 0, 0.5, 1.5])

    def errors(**options):
        return (
            treegen.learn(frame, "y", max_rules=5, **options).predict(frame) != frame["y"]
        ).sum()

    assert errors() == min(errors(criterion="gini"), errors(criterion="entropy"))


def test_a_whole_number_column_keeps_its_wording_across_a_gap():
    frame = pd.DataFrame({"calls": [1, 3, 5, 6] * 10, "y": ["a", "a", "b", "c"] * 10})
    premises = [rule.premise.replace(" *", "") for rule in treegen.learn(frame, "y").rules]
    assert premises == ["calls is 4 or less", "calls is 5", "calls is 6 or more"]
