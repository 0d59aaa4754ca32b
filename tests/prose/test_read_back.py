"""The English rules, applied literally, give the model's answers."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import treegen
from tests.conftest import EXAMPLES, need_module
from tests.prose.reader import Reader, number, spelt
from tests.samples import SAMPLES
from tests.strategies import PLAIN_TEXT, any_models, decoded, encoded_rows
from treegen.ir.reference import evaluate

AWKWARD = st.sampled_from(
    ['a" or "b', "x AND y", "it is", "a\\", "two\nlines", "Paris, TX", "", "是"]
)
CATEGORICAL = ["plan", "region", "payment"]


@pytest.mark.slow
@settings(max_examples=300)
@given(st.data(), any_models(st.one_of(PLAIN_TEXT, AWKWARD)))
def test_any_model(data, model):
    flags = st.fixed_dictionaries({"whole": st.booleans(), "float32": st.booleans()})
    model = replace(model, features=tuple(replace(f, **data.draw(flags)) for f in model.features))
    sort = data.draw(st.sampled_from([None, "id", "class"]))
    text = treegen.emit(treegen.Model(model), "text", merge=data.draw(st.booleans()), sort=sort)
    reader = Reader(text, [f.name for f in model.features if f.kind == "category"])

    def ordinary(feature, x):
        if feature.kind != "number" or not reader.digits:
            return x
        return 0.0 if abs(x) < 1e-30 else float(f"{x:.{reader.digits}g}")

    rows = [list(map(ordinary, model.features, row)) for row in data.draw(encoded_rows(model))]
    for row, answer in zip(
        decoded(model, rows).to_dict("records"), evaluate(model, rows), strict=True
    ):
        fired = sorted(reader.rules(row))
        for (ids, _), rule_id in zip(fired, answer.rule_ids, strict=True):
            assert rule_id in ids
        if not model.classes:
            assert number(reader.predict(row)) == pytest.approx(answer.prediction, 1e-5, 1e-9)
        elif len(model.trees) == 1:  # the rounded amounts of an ensemble cannot settle a tie
            assert reader.predict(row) == spelt(answer.prediction)


@pytest.mark.parametrize("name", ["calibrated", "three-class-threshold"])
def test_the_words_for_an_output_stage_give_its_labels(name):
    model = treegen.Model(SAMPLES[name])
    reader = Reader(str(model.rules), ["plan"])
    plans = ["basic", "family", "pro", "new", None]
    rows = pd.DataFrame(product([1, 8, 12, 20, None], plans), columns=["tenure", "plan"])
    labels = list(model.predict(rows))
    assert len(set(labels)) > 1
    assert [reader.predict(row) for row in rows.to_dict("records")] == labels


@pytest.fixture(scope="module")
def customers():
    return pd.read_csv(EXAMPLES / "churn.csv", parse_dates=["signed_up"]).drop(
        columns="customer_id"
    )


def damaged(frame):
    """Some of the rows, with gaps in every column, new categories, and fractions."""
    random = np.random.default_rng(0)
    rows = frame.head(200).copy()
    for name in rows:
        if name in CATEGORICAL:
            rows[name] = rows[name].mask(random.random(len(rows)) < 0.2, "brand new")
        elif name != "signed_up":
            rows[name] = (rows[name] + random.choice([0, 0.3, 0.5, 0.7], len(rows))).round(2)
        rows[name] = rows[name].mask(random.random(len(rows)) < 0.2)
    return rows


def read_back(model, rows, **options):
    reader = Reader(treegen.emit(model, "text", **options), CATEGORICAL)
    return [reader.predict(row) for row in rows.to_dict("records")]


@pytest.mark.parametrize("algorithm", ["cart", "c45", "id3"])
@pytest.mark.parametrize("options", [{}, {"merge": True, "sort": "confidence"}])
def test_learned_tree(customers, algorithm, options):
    model = treegen.learn(customers, "churn", algorithm=algorithm, max_depth=6, prune=False)
    rows = damaged(customers.drop(columns="churn"))
    assert read_back(model, rows, **options) == list(model.predict(rows))


def test_learned_regression_tree(customers):
    table = customers.drop(columns="churn")
    model = treegen.learn(table, "monthly_fee", max_depth=5, prune=False)
    rows = damaged(table)
    assert [*map(number, read_back(model, rows))] == pytest.approx(model.predict(rows), 1e-5)


@pytest.mark.parametrize(
    ("library", "name", "parameters"),
    [
        ("sklearn.tree", "DecisionTreeClassifier", {}),
        ("sklearn.ensemble", "RandomForestClassifier", {"n_estimators": 3}),
        ("xgboost", "XGBClassifier", {"n_estimators": 4, "n_jobs": 1}),
        ("lightgbm", "LGBMClassifier", {"n_estimators": 9, "n_jobs": 1, "verbose": -1}),
    ],
)
def test_imported_model(customers, library, name, parameters):
    need_module(library.split(".")[0])
    table = customers[["monthly_fee", "support_calls", "logins"]]
    estimator = getattr(pytest.importorskip(library), name)
    fitted = estimator(max_depth=5, random_state=0, **parameters)
    fitted.fit(table, (customers["churn"] == "yes").astype(int))
    rows = damaged(table)
    assert read_back(treegen.convert(fitted), rows) == list(map(str, fitted.predict(rows)))


def test_one_hot_pipeline(customers):
    need_module("sklearn")
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder
    from sklearn.tree import DecisionTreeClassifier

    table = customers[CATEGORICAL].astype(object)
    steps = OneHotEncoder(handle_unknown="ignore"), DecisionTreeClassifier(random_state=0)
    fitted = make_pipeline(*steps).fit(table, customers["churn"])
    rows = damaged(table)
    assert read_back(treegen.convert(fitted), rows) == list(fitted.predict(rows))
