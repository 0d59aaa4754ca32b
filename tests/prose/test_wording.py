import math
from datetime import datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import treegen
from tests.conftest import need_module
from tests.prose.reader import Reader
from treegen.ir.features import Feature
from treegen.ir.trees import CategorySplit, Ensemble, Leaf, NumberSplit, Tree

LEAVES = Leaf((0.0,)), Leaf((1.0,))


def stump(feature, split):
    return treegen.Model(Ensemble((feature,), (Tree((split, *LEAVES)),), "y"))


def cut(*thresholds, missing=0, **feature):
    return stump(Feature("x", **feature), NumberSplit(0, thresholds, (1, 2), missing))


def premises(model, lang="en"):
    return [rule.premise.removeprefix("x is ") for rule in model.rules.in_language(lang)]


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
        (cut(0.1234567890123456), ["at most 0.1234567890123456", "above 0.1234567890123456"]),
        (cut(1.5, 4.5, whole=True), ["1 or less, or 5 or more", "2 to 4"]),
        (cut(2.5, 3.5, whole=True), ["2 or less, or 4 or more", "3"]),
        (cut(7100.0, whole=True), ["at most 7,100", "above 7,100"]),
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
    assert premises(model) == expected


@settings(max_examples=200)
@given(st.integers(-(10**7), 10**7), st.integers(-8, 3), st.integers(-2, 2))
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
    assert premises(model) == ["at most 4.5", "above 4.5"]
    assert "up to 15 digits" in " ".join(str(model.rules).split())


def cities(*listed):
    feature = Feature("x", "category", ("Lima", "Oslo", "Paris, TX", "Rome", "Ulm"))
    return stump(feature, CategorySplit(0, (frozenset(listed), frozenset()), (1, 2), 1, 1))


def test_a_set_is_stated_from_its_shorter_side():
    assert premises(cities(1, 2)) == ['"Oslo" or "Paris, TX"', '"Lima", "Rome" or "Ulm"']
    assert premises(cities(0, 1, 2, 3)) == ['not "Ulm"', '"Ulm"']


@pytest.mark.parametrize(
    ("categories", "listed", "rest"),
    [
        ("abc", {0}, '"b" or "c"'),
        ("abcd", {0}, 'not "a"'),
        ("abcdef", {0, 1}, 'neither "a" nor "b"'),
    ],
)
def test_a_not_counts_as_one_more_item(categories, listed, rest):
    split = CategorySplit(0, (frozenset(listed), frozenset()), (1, 2), 1, 1)
    assert premises(stump(Feature("x", "category", tuple(categories)), split))[1] == rest


def test_the_note_names_known_categories_only_where_it_matters():
    assert "Not new" not in str(cities(1, 2).rules)
    assert '"Lima", "Oslo", "Paris, TX", "Rome"' in " ".join(str(cities(0, 1, 2, 3).rules).split())


def test_chinese():
    assert (
        str(cut(1.5, 4.5, whole=True).rules.in_language("zh")[1]) == "如果 x 为 2 至 4，那么 y 为 1"
    )
