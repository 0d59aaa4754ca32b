"""Files of every released format keep opening. They were fitted on examples/churn.csv."""

from pathlib import Path

import pytest

import treegen
from tests.conftest import EXAMPLES

MODELS = Path(__file__).parent / "models"


def test_a_format_1_tree_covers_the_rows_that_it_counted():
    model = treegen.load(MODELS / "format-1-tree.json")
    fired = model.apply(treegen.read_table(EXAMPLES / "churn.csv"))
    assert [(fired == rule.id).sum() for rule in model.rules] == [r.support for r in model.rules]
    assert len(model.rules) == 7


def test_a_format_1_ensemble_scores_as_xgboost_did():
    model = treegen.load(MODELS / "format-1-boosted.json")
    shares = model.predict_proba(treegen.read_table(EXAMPLES / "churn.csv"))
    assert shares[:, 1].mean() == pytest.approx(0.3075797, abs=1e-6)
