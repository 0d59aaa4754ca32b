import math
from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import treegen
from tests.conftest import need_module
from tests.prose.reader import Reader
from treegen.ir.features import UNSEEN, Feature
from treegen.ir.trees import CategorySplit, Ensemble, Leaf, NumberSplit, Tree
from treegen.tables.encoding import decode

LEAVES = Leaf((0.0,)), Leaf((1.0,))


def stump(feature, split):
    return treegen.Model(Ensemble((feature,), (Tree((split, *LEAVES)),), "y"))


def cut(*thresholds, missing=0, **feature):
    return stump(Feature("x", **feature), NumberSplit(0, thresholds, (1, 2), missing))


def premises(model, lang="en"):
    return [rule.premise.removeprefix("x is ") for rule in model.rules.in_language(lang)]


def limits(model):
    return [premise.removesuffix(" *") for premise in premises(model)]


def seconds(text):
    return (datetime.fromisoformat(text) - datetime(1970, 1, 1)).total_seconds()


def float32_boundary(last):
    """The largest double that float32 rounds to `last` or below."""
    last = np.float32(last)
    middle = (float(last) + float(np.nextafter(last, np.float32(np.inf)))) / 2
    return middle if np.float32(middle) == last else math.nextafter(middle, -math.inf)


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (cut(2.45), ["at most 2.45", "above 2.45"]),
        (cut(math.nextafter(2.45, 0)), ["below 2.45", "at least 2.45"]),
        (cut(math.nextafter(0, -1)), ["below 0", "at least 0"]),
        (cut(math.nextafter(1, 0), 1.0), ["(below 1, or above 1)", "1"]),
        (cut(0.1234567890123456), ["at most 0.1234567890123456", "above 0.1234567890123456"]),
        (cut(1.5, 4.5, whole=True), ["(1 or less, or 5 or more)", "2 to 4"]),
        (cut(2.5, 3.5, whole=True), ["(2 or less, or 4 or more)", "3"]),
        (cut(7100.0, whole=True), ["at most 7,100", "above 7,100"]),
        (
            cut(4.5, 7100.0, whole=True),
            ["(at most 4.5, or above 7,100)", "above 4.5 and at most 7,100"],
        ),
        (cut(0.5, whole=True, zero_one=True), ["0", "1"]),
        (cut(0.5, whole=True), ["0 or less", "1 or more"]),
        (cut(61_199.0, kind="time"), ["before 17:00:00", "at or after 17:00:00"]),
        (cut(2007.5, whole=True), ["2007 or less", "2008 or more"]),
        (cut(3.0, missing=1, had_missing=True), ["at most 3", "above 3 (or missing)"]),
        (cut(missing=1), ["present", "missing"]),
        (cut(float32_boundary(0.1), float32=True), ["at most 0.1", "above 0.1"]),
        (cut(float32_boundary(0), float32=True), ["at most 0", "above 0"]),
        (cut(float32_boundary(2.4499998), float32=True), ["below 2.45", "at least 2.45"]),
        (cut(5.50000029, float32=True), ["at most 5.5", "above 5.5"]),
        (cut(1.49999934, float32=True), ["below 1.5", "at least 1.5"]),
        (cut(float32_boundary(2**24), float32=True), ["at most 16,777,217", "above 16,777,217"]),
        (
            cut(seconds("2024-01-24 23:59:59"), kind="date"),
            ["on or before 2024-01-24", "after 2024-01-24"],
        ),
        (
            cut(seconds("2024-01-24 11:59:59"), kind="date"),
            ["before 2024-01-24 12:00:00", "at or after 2024-01-24 12:00:00"],
        ),
    ],
)
def test_numbers_and_dates(model, expected):
    assert limits(model) == expected


# Every number tried has at most seven digits, which is what a printed limit is exact for.
@settings(max_examples=200)
@given(st.integers(-9_999_997, 9_999_997), st.integers(-8, 3), st.integers(-2, 2))
def test_float32_limit_places_decimals_as_float32_does(digits, exponent, steps):
    last = np.float32(f"{digits}e{exponent}")
    for _ in range(abs(steps)):
        last = np.nextafter(last, np.float32(steps * np.inf))
    reader = Reader(str(cut(float32_boundary(last), float32=True).rules))
    for x in (float(f"{digits + offset}e{exponent}") for offset in range(-2, 3)):
        assert reader.predict({"x": x}) == ("0" if np.float32(x) <= last else "1")


def test_one_lightgbm_tree_has_no_noise_in_its_limits():
    need_module("lightgbm")
    import lightgbm

    x = np.arange(10.0).repeat(20)[:, None]
    fitted = lightgbm.LGBMRegressor(n_estimators=1, num_leaves=2, n_jobs=1, verbose=-1)
    model = treegen.convert(fitted.fit(x, x[:, 0] > 4), feature_names=["x"])
    assert limits(model) == ["at most 4.5", "above 4.5"]
    assert "up to 15 digits" in " ".join(str(model.rules).split())


def test_limits_fit_values_that_are_finer_than_float32():
    need_module("sklearn")
    from sklearn.tree import DecisionTreeClassifier

    rows = pd.DataFrame({"x": (51.5 + np.arange(300) / 1e6).round(6)})
    fitted = DecisionTreeClassifier(random_state=0).fit(rows, np.arange(300) // 9 % 2)
    reader = Reader(str(treegen.convert(fitted).rules))
    assert [int(reader.predict({"x": x})) for x in rows["x"]] == list(fitted.predict(rows))


def test_a_date_column_names_times_throughout_if_one_limit_needs_it():
    model = cut(seconds("2024-01-24 23:59:59"), seconds("2024-02-01 11:59:59"), kind="date")
    assert limits(model)[1] == "at or after 2024-01-25 00:00:00 and before 2024-02-01 12:00:00"


def letters(categories, listed, missing=1, **feature):
    split = CategorySplit(0, (frozenset(listed), frozenset()), (1, 2), missing, 1)
    return stump(Feature("x", "category", tuple(categories), **feature), split)


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (letters("ab", {0}), ['"a"', '"b" *']),
        (letters("ab", {0}, missing=0), ['"a" (or missing)', '"b" (or new)']),
        (letters("ab", {0}, had_missing=True), ['"a"', '"b" (or missing or new)']),
        (letters("abc", {0}), ['"a"', 'one of ("b", "c") *']),
        (letters("abcd", {0}), ['"a"', 'not "a" *']),
        (letters("abcd", {0}, missing=0), ['"a" (or missing)', 'not "a"']),
        (letters("abcdef", {0, 1}), ['one of ("a", "b")', 'none of ("a", "b") *']),
        (cut(3.0), ["at most 3 *", "above 3"]),
    ],
)
def test_a_condition_says_all_that_it_takes(model, expected):
    assert premises(model) == expected


def test_the_note_is_two_sentences():
    note = " ".join(str(cut(4.5, whole=True).rules).split("Note: ")[1].split())
    assert len(note.split(". ")) == 2
    assert "order" not in note


def explained(model, values):
    [feature] = model.ensemble.features
    encoded = np.array(values, float)
    ids = model.apply(pd.DataFrame({"x": decode(encoded, feature)}))
    return [text[8 : text.index(" THEN")] for text in model.rules.explain(ids, {0: encoded})]


@pytest.mark.parametrize(
    ("model", "values", "expected"),
    [
        (
            cut(4.5, whole=True),
            [3, math.nan, 4.2, 3],
            ["4 or less", "missing", "at most 4.5", "4 or less"],
        ),
        (cut(0.5, whole=True, zero_one=True), [0, 1, 7], ["0", "1", "above 0.5"]),
        (cut(5.50000029, float32=True), [5.5, 5.5000001], ["at most 5.5", "at most 5.50000029"]),
        (letters("ab", {0}), [1, UNSEEN, math.nan], ['"b"', "a new category", "missing"]),
        (cut(4.5), [], []),
    ],
)
def test_an_explanation_is_true_of_its_row(model, values, expected):
    assert explained(model, values) == expected


def test_chinese():
    assert (
        str(cut(1.5, 4.5, whole=True).rules.in_language("zh")[1]) == "如果 x 为 2 至 4，那么 y 为 1"
    )
