"""Arbitrary models, through every executable target and back."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import treegen
from tests.codegen.models import ENGINES, TYPED, chain, engine, model_of, python_module, stump
from tests.samples import SAMPLES
from tests.strategies import any_models, decoded, encoded_rows
from treegen.checking.expected import expected_answers
from treegen.ir.conditions import Among
from treegen.ir.features import Feature
from treegen.ir.reference import evaluate
from treegen.ir.trees import Leaf, ordered_list

AWKWARD = [
    *['"""', "'", '"', "\\", "`", "*/", "/*", "--", "#", "\n", "\r", "\u2028", "\u202e", "??/"],
    *[
        "${x}",
        "{{ x }}",
        "{%",
        "</script>",
        "%s",
        "?",
        ";",
        "]",
        " ",
        "\\u",
        "体温",
        "😀",
        "ﬁ",
        "İ",
    ],
    *["class", "row", "type", "score", "prediction", "rule_id", "__proto__", "constructor", "None"],
]


def any_text(name):
    # No SQL engine can hold a NUL in a name, and C's strings end at one.
    letters = st.characters(codec="utf-8", min_codepoint=name in ("sqlite", "duckdb", "c"))
    pieces = st.one_of(st.sampled_from(AWKWARD), st.text(letters, min_size=1, max_size=3))
    return st.lists(pieces, min_size=1, max_size=3).map("".join)


def examples_for(name):
    """Each example is compiled, which in the typed languages takes a second or two."""
    return settings(max_examples=6 if name in TYPED else 25)


def check(ensemble, name, data=None):
    target, options = engine(name)
    result = treegen.verify(treegen.Model(ensemble), target, data=data, **options)
    assert result.ok, result
    assert result.rules_covered == result.rules_reachable


@given(st.data())
def test_the_answers_that_verify_expects_are_the_references(data):
    model = data.draw(any_models())
    rows = data.draw(encoded_rows(model))
    expected = expected_answers(model, dict(enumerate(np.array(rows).T)), len(rows))
    ours = expected.rule_ids.tolist(), expected.predictions, expected.probabilities.tolist()
    assert list(zip(*ours, strict=True)) == evaluate(model, rows)


@given(st.data())
def test_python_matches_the_reference_without_verify(data):
    model = data.draw(any_models())
    rows = data.draw(encoded_rows(model))
    module = python_module(treegen.emit(treegen.Model(model), "python"))
    records = decoded(model, rows).to_dict("records")
    for record, answer in zip(records, evaluate(model, rows), strict=True):
        assert np.ravel(module.rule_id(record)).tolist() == answer.rule_ids
        for got in module.predict(record), module.predict_values(*record.values()):
            assert type(got) is type(answer.prediction)
            assert got == (answer.prediction if model.classes else pytest.approx(answer.prediction))
        if model.has_probabilities:
            assert module.predict_proba(record) == pytest.approx(answer.probabilities, rel=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize("name", ENGINES)
def test_any_model_verifies(name):
    @examples_for(name)
    @given(st.data())
    def verifies(data):
        model = data.draw(any_models())
        check(model, name, decoded(model, data.draw(encoded_rows(model))))

    verifies()


@pytest.mark.slow
@pytest.mark.parametrize("name", ENGINES)
def test_any_unicode_stays_text(name):
    @examples_for(name)
    @given(any_models(any_text(name)))
    def verifies(model):
        check(model, name)

    verifies()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["python", "javascript", *TYPED])
def test_every_awkward_text_at_once(name):
    texts = (*AWKWARD, "\0", "\x85", "\ufeff", "\\u000a", "\U000e0001", "\n// +build x", "<&>")
    features = [Feature(text, "category", texts) for text in texts]
    rules = [
        ([Among(i, frozenset(range(i, len(texts), 7)), False, False)], Leaf((), label=i))
        for i in range(len(texts))
    ]
    tree = ordered_list(rules, Leaf((), label=0))
    check(model_of(features, [tree], texts, base=(0.0,) * len(texts)).ensemble, name)


@pytest.mark.parametrize("name", ["python", "javascript", *TYPED])
@pytest.mark.parametrize("sample", ["edited", "calibrated", "three-class-threshold", "marked"])
def test_samples_verify(name, sample):
    check(SAMPLES[sample], name)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["python", "javascript"])
@pytest.mark.parametrize(
    "build",
    [
        lambda: chain(2_000),
        lambda: chain(2_000, trees=2),
        lambda: chain(1, trees=1_500),
        lambda: chain(0),
        lambda: chain(0, trees=2),
        lambda: stump(
            Feature("id", "category", tuple(map(str, range(10_000)))), group=range(5_000)
        ),
    ],
    ids=["deep", "deep ensemble", "1,500 trees", "one leaf", "only leaves", "5,000 categories"],
)
def test_extreme_shapes(name, build):
    check(build().ensemble, name)
