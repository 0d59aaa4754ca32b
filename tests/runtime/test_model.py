from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import treegen
from tests.strategies import any_models, decoded, edge_values, encoded_rows, ensembles
from treegen.ir import reference
from treegen.ir.features import Feature
from treegen.ir.trees import Ensemble, Leaf, NumberSplit, Tree

# Few trees and many use different kernels.
MANY_TREES = ensembles(max_trees=6).map(lambda model: replace(model, trees=model.trees * 40))


@pytest.mark.parametrize("models", [any_models(), MANY_TREES], ids=["any", "many trees"])
@given(st.data())
def test_model_agrees_with_the_reference(models, data):
    ensemble = data.draw(models)
    rows = data.draw(encoded_rows(ensemble))
    ids, labels, probabilities = zip(*reference.evaluate(ensemble, rows), strict=True)
    model = treegen.Model(ensemble)
    # One row, a few and many take different paths through the kernels.
    for picks in ([0], range(len(rows)), np.arange(2500) % len(rows)):
        frame = decoded(ensemble, rows).iloc[picks]
        assert (model.apply(frame).reshape(len(frame), -1) == np.array(ids)[picks]).all()
        if model.classes:
            assert model.predict(frame).tolist() == [labels[i] for i in picks]
            if not ensemble.has_probabilities:
                continue
            got, expected = model.predict_proba(frame), np.array(probabilities)[picks]
        else:
            got, expected = model.predict(frame), np.array(labels)[picks]
        np.testing.assert_allclose(got, expected, rtol=1e-9, atol=1e-9)


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=12))
def test_many_trees_with_cuts_of_any_size(cuts):
    stumps = [
        Tree((NumberSplit(0, (cut,), (1, 2), i % 2), Leaf((0.0,)), Leaf((1.0,))))
        for i, cut in enumerate(cuts * 130)
    ][:130]
    ensemble = Ensemble((Feature("x"),), tuple(stumps))
    values = [*edge_values(replace(ensemble, trees=stumps[:12]), 0), np.inf, -np.inf]
    expected = [answer.rule_ids for answer in reference.evaluate(ensemble, zip(values))]
    assert treegen.Model(ensemble).apply({"x": values}).tolist() == expected
