"""Files of every released format keep opening. Those of format 1 are of examples/churn.csv."""

import json
import pickle
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import treegen
from tests.conftest import EXAMPLES
from tests.samples import SAMPLES
from treegen.ir.format import from_document, to_json

MODELS = Path(__file__).parent / "models"
WRONG = [None, True, -1, 0, 1, 7, 0.5, "", "x", [], [0], [[]], [None, None], {}, {"a": 1}]


def test_a_format_1_tree_covers_the_rows_that_it_counted():
    model = treegen.load(MODELS / "format-1-tree.json")
    fired = model.apply(treegen.read_table(EXAMPLES / "churn.csv"))
    assert [(fired == rule.id).sum() for rule in model.rules] == [r.support for r in model.rules]
    assert len(model.rules) == 7


def test_a_format_1_ensemble_scores_as_xgboost_did():
    model = treegen.load(MODELS / "format-1-boosted.json")
    shares = model.predict_proba(treegen.read_table(EXAMPLES / "churn.csv"))
    assert shares[:, 1].mean() == pytest.approx(0.3075797, abs=1e-6)


@pytest.mark.parametrize("name", ["tree", "boosted"])
def test_format_1_predicts_what_its_own_release_did_also_once_saved_again(name, tmp_path):
    released = json.loads((MODELS / "format-1-answers.json").read_text())[name]
    treegen.load(MODELS / f"format-1-{name}.json").save(tmp_path / "again.json")
    rows = treegen.read_table(EXAMPLES / "churn.csv")[:40]
    for model in map(treegen.load, [MODELS / f"format-1-{name}.json", tmp_path / "again.json"]):
        assert model.predict(rows).tolist() == released["predictions"]
        assert model.predict_proba(rows)[:, 1] == pytest.approx(
            released["probabilities"], abs=1e-15
        )


def test_a_model_that_was_pickled_with_format_1_opens():
    pickled = pickle.loads((MODELS / "format-1-boosted.pickle").read_bytes())
    assert pickled.to_json() == treegen.load(MODELS / "format-1-boosted.json").to_json()


@pytest.mark.parametrize("name", SAMPLES)
def test_a_format_2_file_holds_the_model_that_it_was_saved_from(name):
    assert treegen.load(MODELS / "format-2" / f"{name}.json").ensemble == SAMPLES[name]


@given(st.sampled_from(sorted(SAMPLES)), st.randoms(), st.sampled_from(WRONG))
@settings(max_examples=400)
def test_a_file_with_one_wrong_field_is_refused_or_works(name, random, wrong):
    document = holder = json.loads(to_json(SAMPLES[name]))
    while True:
        key = random.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        if not (isinstance(holder[key], dict | list) and holder[key]) or random.random() < 0.15:
            break
        holder = holder[key]
    holder[key] = wrong
    with suppress(treegen.TreegenError):
        model = treegen.Model(from_document(document))
        assert treegen.emit(model, "text")
        assert treegen.verify(model, "python").ok
