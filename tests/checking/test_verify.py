from importlib import import_module
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given

import treegen
from tests.codegen.models import chain, engine, model_of, random_model, stump
from tests.conftest import EXAMPLES, need_module
from tests.strategies import any_models, edge_values
from treegen.checking.expected import expected_answers
from treegen.checking.probes import probe_rows
from treegen.ir import reference
from treegen.ir.features import Feature, Spelling
from treegen.ir.trees import Leaf, NumberSplit

STUMP = stump(Feature("x"), 0.3)
IRIS = pd.read_csv(EXAMPLES / "iris.csv")
X, Y = IRIS.iloc[:, :4], IRIS.iloc[:, 4]


@given(any_models())
def test_probes_fire_every_rule_that_any_row_can(model):
    edges = (np.unique(edge_values(model, i)) for i in range(len(model.features)))
    grid = np.array(list(product(*edges)))
    for column, feature in zip(grid.T, model.features, strict=True):
        if feature.kind == "time":
            np.clip(column, 0, 86_399, out=column)
    possible = set(expected_answers(model, dict(enumerate(grid.T)), len(grid)).rule_ids.ravel())
    probes = probe_rows(model)
    assert set(expected_answers(model, probes.columns, probes.size).rule_ids.ravel()) == possible
    assert probes.reachable == len(possible)


@given(any_models())
def test_expected_answers_are_those_of_the_reference(model):
    probes = probe_rows(model)
    blank = np.full(probes.size, np.nan)
    rows = np.column_stack([probes.columns.get(i, blank) for i in range(len(model.features))])
    ids, predictions, shares, _ = expected_answers(model, probes.columns, probes.size)
    ours = list(zip(ids.tolist(), predictions, shares.tolist(), strict=True))
    assert ours[:40] == reference.evaluate(model, rows[:40].tolist())


def test_many_trees_share_rows():
    features, cuts = [Feature(f"x{i}") for i in range(20)], np.linspace(0, 1, 255).tolist()
    model = random_model(0, features, 50, 32, cuts, boosted=True).ensemble
    trials = 50 * 31 * 4  # below, on and above each threshold, and missing
    assert probe_rows(model).size - 1_000 < trials / 4


def test_the_report_counts_rules_that_no_row_can_fire():
    inner = NumberSplit(0, (2.0,), (3, 4), 0)
    nodes = [NumberSplit(0, (1.0,), (1, 2), 0), inner, Leaf((1.0,)), Leaf((2.0,)), Leaf((3.0,))]
    result = treegen.verify(model_of([Feature("x")], [nodes]), "python")
    assert (result.ok, result.rules, result.rules_covered) == (True, 3, 2)
    assert "fired 2 of 3 rules.\nNo row can fire the other 1." in str(result)


def test_a_difference_shows_its_row(tmp_path):
    path = tmp_path / "deployed.py"
    path.write_text(treegen.emit(STUMP, "python").replace("<= 0.3", "< 0.3"))
    for code in path, str(path), path.read_text():
        result = treegen.verify(STUMP, "python", code=code, data={"x": [0.0, 0.3]})
        assert not result
        assert result.differences[0] == ({"x": 0.3}, 1, "rule ids", 1, 2)
    assert "your row 2: 'x' = 0.3\n    rule ids: expected 1, got 2" in str(result)


@pytest.mark.parametrize("answer", ["float('nan')", "'1.0'", "None", "True", "[1, 1]", "1 / 0"])
def test_an_answer_of_the_wrong_kind_is_a_difference(answer):
    assert treegen.verify(chain(0), "python", code="def predict(row): return -1").ok
    constant = model_of([], [[Leaf((1.0,))]])
    assert not treegen.verify(constant, "python", code=f"def predict(row): return {answer}").ok


@pytest.mark.parametrize("name", ["python", "numpy", "javascript", "c", "sqlite"])
@pytest.mark.parametrize("code", ["", "this is ( no code"])
def test_code_that_does_not_run_is_a_difference(name, code):
    target, options = engine(name)
    result = treegen.verify(STUMP, target, code=code, **options)
    assert not result.ok
    assert "did not run" in str(result)


@pytest.mark.parametrize(("gap", "ok"), [(1e-12, True), (0.0, False), (1e-6, False)])
def test_only_a_near_tie_may_go_either_way(gap, ok):
    model = model_of([], [[Leaf((0.5 + gap, 0.5))]] * 2, ("a", "b"), base=(0.0, 0.0), divisor=2)
    assert treegen.verify(model, "python", code="def predict(row): return 'b'").ok == ok


def test_the_users_rows_reach_the_code_as_they_are():
    model = stump(Feature("c", "category", (1, 2)), group=[0])
    code = "def predict(row): return 1 if row['c'] == 1 else 2"
    assert treegen.verify(model, "python", code=code).ok
    assert not treegen.verify(model, "python", code=code, data={"c": ["1"]}).ok
    assert treegen.verify(model, "python", data={"c": ["1"]}).ok


def test_a_fitted_estimator_is_checked_as_the_source():
    need_module("sklearn")
    from sklearn.ensemble import GradientBoostingClassifier

    fitted = GradientBoostingClassifier(n_estimators=3, random_state=0).fit(X, Y)
    result = treegen.verify(fitted, "python", data=X)
    assert result.ok, result
    assert result.checks[-1].subject == "source (GradientBoostingClassifier)"
    other = GradientBoostingClassifier(n_estimators=4, random_state=0).fit(X, Y)
    result = treegen.verify(treegen.convert(fitted), "python", source=other)
    assert [check.ok for check in result.checks] == [True, False]


def test_our_own_estimator_and_a_nested_dict_have_no_source():
    need_module("sklearn")
    for model in treegen.TreeClassifier().fit(X, Y), {"sky": {"sunny": "go", "grey": "stay"}}:
        result = treegen.verify(model, "python")
        assert (result.ok, len(result.checks)) == (True, 1)


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        ("text", {}, "cannot run the 'text' target"),
        ("python", {"url": "sqlite://"}, "`url=` is for the sql target"),
        ("python", {"dialect": "sqlite", "code": "x = 1"}, "no option 'dialect'"),
        ("python", {"code": "nowhere.py"}, "cannot read the code in nowhere.py"),
        ("python", {"data": {"z": [1]}}, "no column 'x'"),
    ],
)
def test_bad_usage(target, options, message):
    with pytest.raises(treegen.TreegenError, match=message):
        treegen.verify(STUMP, target, **options)


def test_code_must_know_the_training_tables_markers():
    model = stump(Feature("x", spelling=Spelling(missing=("-999",))), 0.3)
    code = "def predict(row): return 2 if row['x'] is None or row['x'] > 0.3 else 1"
    assert treegen.verify(STUMP, "python", code=code).ok
    assert treegen.verify(model, "python", code=code).differences[0].row == {"x": -999.0}


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_a_sparse_matrix_goes_to_the_source_as_it_is(library):
    need_module(library)
    from scipy import sparse

    matrix = sparse.csr_matrix(np.where(X.median() < X, X, 0))
    kind = {"xgboost": "XGBRegressor", "lightgbm": "LGBMRegressor"}[library]
    fitted = getattr(import_module(library), kind)(n_estimators=3, n_jobs=1)
    fitted.fit(matrix, X.iloc[:, 0])
    result = treegen.verify(fitted, "python", data=matrix)
    assert result.ok, result
    assert (result.data_rows, result.checks[-1].subject) == (150, f"source ({kind})")


def test_single_precision_code_is_tried_on_its_own_edges():
    """0.25 is a float32, so the nearest doubles on both sides would round to it."""
    target, _ = engine("c")
    model = stump(Feature("x"), 0.25)
    assert treegen.verify(model, target, small=True).ok
    above = float(np.nextafter(np.float32(0.25), np.float32(1)))
    moved = treegen.emit(stump(Feature("x"), above), target, small=True)
    assert not treegen.verify(model, target, code=moved).ok
