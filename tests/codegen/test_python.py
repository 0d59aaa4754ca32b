import math
import subprocess
import sys
from dataclasses import replace
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import treegen
from tests.codegen.models import chain, model_of, python_module, random_model, stump
from tests.conftest import EXAMPLES, need_module
from tests.samples import SAMPLES
from treegen.ir.features import Feature
from treegen.ir.trees import Leaf, NumberSplit

NUMBER, DAY = Feature("unit price"), Feature("signed up", "date")
LAST_SECOND_OF_2023 = 1_704_067_199.0
one_or_more_trees = pytest.mark.parametrize("trees", [1, 2])


def answers(model, value):
    """From both ways in."""
    module = python_module(treegen.emit(model, "python"))
    return {module.predict({model.features[0]: value}), module.predict_values(value)}


@one_or_more_trees
@pytest.mark.parametrize("missing", [0, 1])
@pytest.mark.parametrize("threshold", [0.5, 0.3])
def test_every_spelling_of_missing_follows_the_split(trees, missing, threshold):
    model = stump(NUMBER, threshold, missing=missing, trees=trees)
    for gap in None, math.nan, np.float32("nan"), pd.NA, pd.NaT, Decimal("NaN"):
        assert answers(model, gap) == {missing + 1}


@one_or_more_trees
@pytest.mark.parametrize(
    "threshold",
    [0.3, 2.45, 2.5, 0.15000000596046448, 2.449999928474426, 0.7999999821186065, 2.0**53],
)
@pytest.mark.parametrize("float32", [False, True])
def test_each_type_of_number_counts_as_its_float(trees, threshold, float32):
    model = stump(Feature("x", float32=float32), threshold, trees=trees)
    values = [threshold, math.nextafter(threshold, 9e99), Decimal(f"{threshold:.12g}"), True]
    values += int(threshold), int(threshold) + 1, np.int64(threshold) + 1
    for kind in (np.float16, np.float32, np.float64)[threshold > 1e4 :]:
        values += kind(threshold), *np.nextafter(kind(threshold), np.array([0, np.inf], kind))
    for value in values:
        assert answers(model, value) == {1 if float(value) <= threshold else 2}, repr(value)


@one_or_more_trees
@pytest.mark.parametrize("threshold", [0.5, 0.3])
@pytest.mark.parametrize(
    "bad", ["$1.5", "1,5", "1_0", "-nan", b"1", np.str_("a"), date(2024, 1, 1), [1]]
)
def test_what_is_no_number_names_the_column(trees, threshold, bad):
    module = python_module(treegen.emit(stump(NUMBER, threshold, trees=trees), "python"))
    with pytest.raises(ValueError, match="'unit price' must be a number"):
        module.predict({"unit price": bad})
    with pytest.raises(ValueError, match="'unit price' must be a number"):
        module.predict_values(bad)


def test_only_used_columns_are_needed_and_positions_stay():
    features = [Feature(name) for name in ("a b", "a-b", "class", "2nd", "体温")]
    model = model_of(features, [[NumberSplit(4, (37.5,), (1, 2), 0), Leaf((1.0,)), Leaf((2.0,))]])
    module = python_module(treegen.emit(model, "python"))
    assert model.features == module.FEATURES
    assert module.predict({"体温": 38}) == module.predict_values(0, "any", None, 0, 38) == 2
    with pytest.raises(KeyError, match="体温"):
        module.predict({"class": 1})


def test_dates():
    model = stump(DAY, LAST_SECOND_OF_2023)
    east = timezone(timedelta(hours=2))
    before = [
        *(date(2023, 12, 31), datetime(2023, 12, 31, 23, 59, 59, 999_999), date(999, 1, 1)),
        *("2023-12-31", "2024-01-01T01:00+02:00", datetime(2024, 1, 1, 1, tzinfo=east)),
        *(np.datetime64("2023-12-31T23:59:59.999999999"), pd.Timestamp("2024-01-01", tz=east)),
    ]
    after = [
        date(2024, 1, 1),
        "2024-01-01 00:00:00",
        "2024-01-01T00:00Z",
        np.datetime64("2024-01-01"),
    ]
    assert [answers(model, value) for value in before] == [{1}] * len(before)
    assert [answers(model, value) for value in after] == [{2}] * len(after)
    assert answers(stump(DAY, LAST_SECOND_OF_2023, missing=0), np.datetime64("NaT", "s")) == {1}
    for bad in "03/04/2024", 1701011200123, "2024-02-30":
        with pytest.raises(ValueError, match="'signed up' must be a date"):
            answers(model, bad)


@pytest.mark.parametrize("votes", ["aaaaabbbbb", "bbbbbaaaaa", "bbbbbbaaaa", "bbbbaaaaaa"])
def test_a_forest_stops_early_only_at_a_majority(votes):
    trees = [[Leaf((1.0, 0.0) if vote == "a" else (0.0, 1.0))] for vote in votes]
    model = model_of([], trees, ("a", "b"), base=(0.0, 0.0), divisor=10)
    module = python_module(treegen.emit(model, "python"))
    assert module.predict({}) == module.predict_values() == max("ab", key=votes.count)
    assert module.predict_proba({}) == [votes.count("a") / 10, votes.count("b") / 10]


def test_a_huge_score_does_not_overflow():
    trees = [[Leaf((-800.0,))]] * 2
    module = python_module(treegen.emit(model_of([], trees, (0, 1), link="sigmoid"), "python"))
    assert module.predict_proba({}) == [1, 0]


def test_the_code_passes_ruff_and_needs_only_the_standard_library(tmp_path):
    need_module("ruff")
    churn = treegen.learn(treegen.read_table(EXAMPLES / "churn.csv"), "churn", prune=False)
    features = [
        NUMBER,
        Feature("l", "category", (1, 2, 3)),
        Feature("vip", "boolean", (False, True)),
    ]
    ensembles = [random_model(0, features, 3, 8, [0.3, 1.5], boosted) for boosted in (False, True)]
    ensembles.append(random_model(0, features, 12, 4, [0.3]))
    booleans = treegen.Model(
        replace(random_model(0, features, 1, 12, [0.5]).ensemble, classes=(False, True))
    )
    models = [churn, booleans, *ensembles, chain(0), chain(3), chain(200, trees=2)]
    models += map(treegen.Model, SAMPLES.values())
    for number, model in enumerate(models):
        (tmp_path / f"m{number}.py").write_text(treegen.emit(model, "python"), "utf-8")
    lint = [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", "."]
    done = subprocess.run(lint, cwd=tmp_path, capture_output=True, text=True)
    assert not done.returncode, done.stdout
    imports = "import " + ", ".join(f"m{number}" for number in range(len(models)))
    subprocess.run([sys.executable, "-S", "-W", "error", "-c", imports], cwd=tmp_path, check=True)


def test_dates_as_categories():
    moments = pd.to_datetime(["2024-01-31", "2024-02-01 05:00", "2024-03-01", None], format="mixed")
    frame = pd.DataFrame({"day": moments.as_unit("ns"), "y": list("abcd")})
    model = treegen.learn(frame, "y", categorical=["day"])
    batch = python_module(treegen.emit(model, "numpy"))
    for column in frame["day"], frame["day"].to_numpy(), moments.to_pydatetime():
        assert [answers(model, value) for value in column] == [{"a"}, {"b"}, {"c"}, {"d"}]
        assert batch.predict({"day": column}).tolist() == list("abcd")


@one_or_more_trees
def test_each_tree_is_written_once(trees):
    code = treegen.emit(stump(NUMBER, 0.375, trees=trees), "python")
    assert code.count("0.375") == trees


def test_a_leaf_shows_its_label():
    code = treegen.emit(treegen.Model(SAMPLES["edited"]), "python")
    assert 'if tenure <= 6.5 and plan != "pro":\n        return 7, "yes"' in code
    assert "predict_proba" not in code  # an edit has withheld the probabilities


def test_numpy_scalars_find_their_categories():
    model = stump(Feature("c", "category", ("1", "2.50", "Yes", "09:00", "a")), group=range(4))
    found = np.int8(1), np.float32(2.5), Decimal("2.5"), np.True_, time(9), np.str_("Yes")
    assert [answers(model, value) for value in found] == [{1}] * len(found)
    assert answers(model, np.False_) == answers(model, time(10)) == {2}
