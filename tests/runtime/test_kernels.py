from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from tests.runtime.models import SHAPES
from tests.samples import SAMPLES
from tests.strategies import edge_values, encoded_rows, ensembles
from treegen.ir import reference
from treegen.runtime.all_splits import AllSplits
from treegen.runtime.bit_sliced import BitSliced
from treegen.runtime.flatten import flatten
from treegen.runtime.oblivious import Oblivious
from treegen.runtime.plan import kernels_for, predictor_for
from treegen.runtime.quickscorer import QuickScorer
from treegen.runtime.scorer import Scorer
from treegen.runtime.traversal import Traversal


@pytest.mark.parametrize("kernel", [AllSplits, BitSliced, Oblivious, QuickScorer, Traversal])
@given(ensembles(), st.data())
def test_each_kernel_finds_the_references_leaves(kernel, model, data):
    assume(model.used_features)
    rows, trees = data.draw(encoded_rows(model)), flatten(model)
    made = kernel(trees)
    made.fewest_rows = 0
    leaves = Scorer([made], trees, model.base).leaves(dict(enumerate(np.array(rows).T)), len(rows))
    assert (leaves + 1).tolist() == [answer.rule_ids for answer in reference.evaluate(model, rows)]


@pytest.mark.parametrize(
    ("shape", "kernels"),
    [
        ("few small trees", [AllSplits, Traversal]),
        ("many small trees", [QuickScorer]),
        ("up to 64 leaves", [BitSliced, QuickScorer]),
        ("many bins and leaves", [BitSliced, Traversal]),
        ("oblivious", [Oblivious]),
        ("deep oblivious", [Oblivious]),
        ("few large trees", [Traversal]),
    ],
)
def test_each_shape_gets_its_kernel_and_a_rows_answer_is_the_same_in_any_batch(shape, kernels):
    model = SHAPES[shape]()
    assert kernels_for(flatten(model)) == kernels
    random, predictor = np.random.default_rng(0), predictor_for(model)
    columns = {i: random.choice(edge_values(model, i), 5001) for i in range(len(model.features))}
    last = {i: column[-60:] for i, column in columns.items()}
    ids, _, shares = zip(*reference.evaluate(model, zip(*last.values(), strict=True)), strict=True)
    assert predictor.apply(columns, 5001)[-60:].tolist() == list(ids)
    np.testing.assert_allclose(predictor.predict_proba(last, 60), shares, rtol=1e-12)
    assert (predictor.scores(columns, 5001)[-60:] == predictor.scores(last, 60)).all()


def test_leaves_count_within_each_tree_whatever_the_rule_ids():
    columns = {0: np.array([3.0, 30.0]), 1: np.array([0.0, 2.0])}
    columns |= dict.fromkeys((2, 3, 4), np.full(2, np.nan))
    edited = predictor_for(SAMPLES["edited"])
    assert edited.apply(columns, 2).tolist() == [[7], [4]]
    assert edited.leaves(columns, 2).tolist() == [[0], [3]]
    two_trees = predictor_for(replace(SAMPLES["log-target"], base=(1.0,)))
    assert two_trees.leaves(columns, 2).tolist() == [[0, 0], [1, 1]]
    assert two_trees.scores(columns, 2).tolist() == [[1 + 0.75 + 0.375], [1 - 0.5 - 0.25]]
