"""Python and JavaScript read a value as `Model.predict` does, or fail where it fails."""

import json

import pytest

import treegen
from tests.codegen.models import model_of, node_eval, python_module
from treegen.ir.features import Feature, Spelling
from treegen.ir.trees import CategorySplit, Leaf, NumberSplit

MISSING, UNSEEN, ERROR = -1.0, -2.0, "error"


def category(*labels, **spelling):
    return Feature("c", "category", labels, spelling=Spelling(**spelling))


def ordered(kind, **spelling):
    return Feature("c", kind, spelling=Spelling(**spelling))


# A feature, the threshold if it is ordered, and the values that give each answer. The answer is
# a category's position, or 0 and 1 for the two sides of the threshold.
CASES = {
    "number": (
        ordered("number"),
        2.5,
        {
            0: [2.5, "2.5", " -1e3 ", True, "-inf"],
            1: [3, "+3", ".3e1", "Infinity"],
            MISSING: [None, "", " ", "NA", "n/a", "NaN", "\\N"],
            ERROR: ["abc", "1_0", "0x10", "1e", "-nan"],
        },
    ),
    "marked number": (
        ordered("number", missing=("-999", "Unknown")),
        2.5,
        {0: [-998], 1: [999], MISSING: [-999, -999.0, "-999.0", " unknown", None, "NA"]},
    ),
    "date": (
        ordered("date", missing=("1900-01-01",)),
        1_704_067_199.0,
        {
            0: ["2023-12-31", "1900-01-02"],
            1: ["2024-01-01T00:00"],
            MISSING: ["1900-01-01", "1900-01-01 00:00:00", "", "NaT"],
            ERROR: ["soon"],
        },
    ),
    "time": (
        ordered("time"),
        34_199.0,
        {
            0: ["9:29", "09:29:59.9", "0:00"],
            1: ["09:30", "9:30:00", "23:59:59"],
            MISSING: [None, ""],
            ERROR: ["24:00", "noon", 930],
        },
    ),
    "boolean": (
        Feature("c", "boolean", (False, True)),
        None,
        {0: [False, 0, "FALSE"], 1: [True, 1.0, " true", "1"], MISSING: ["", "null"], ERROR: [2]},
    ),
    "codes": (
        category(1, 2.5, missing=("-9",)),
        None,
        {0: [1, "1", "1.0"], 1: ["2.50"], MISSING: [-9, "-9", "NA", ""], UNSEEN: [3, "a", "0x1"]},
    ),
    "text": (
        category("a", "NA"),
        None,
        {0: ["a"], 1: ["NA"], MISSING: ["", None], UNSEEN: ["A", " a", "null", 1]},
    ),
    "empty text": (category("", "a"), None, {0: [""], MISSING: [None], UNSEEN: [" "]}),
    "padded text": (
        category("a", "b c", missing=("?", "-1"), tidied=True, padding="\t"),
        None,
        {0: [" a", "a\t "], 1: ["b c "], MISSING: [" ?", "  ", -1], UNSEEN: ["a\n", "b  c"]},
    ),
    "loaded forms": (
        category("02134", "4", "Yes", "3.1", "3.10"),
        None,
        {0: [2134], 1: [4, 4.0], 2: [True], 4: ["3.10"], UNSEEN: ["2134", 5, False], ERROR: [3.1]},
    ),
}


def telling_model(feature, threshold):
    """It predicts how the value was read."""
    if feature.ordered:
        splits = NumberSplit(0, (), (1, 2), 1), NumberSplit(0, (threshold,), (3, 4), 0)
        return model_of([feature], [[*splits, *(Leaf((x,)) for x in (MISSING, 0.0, 1.0))]])
    count = len(feature.categories)
    groups = (*(frozenset({code}) for code in range(count)), frozenset(), frozenset())
    split = CategorySplit(0, groups, tuple(range(1, count + 3)), count, count + 1)
    leaves = (Leaf((float(x),)) for x in (*range(count), MISSING, UNSEEN))
    return model_of([feature], [[split, *leaves]])


def attempt(function, value, error):
    try:
        return function(value)
    except error as raised:
        return ERROR if "'c'" in str(raised) else raised


def answers(way, model, values, folder):
    if way == "model":
        predict, error = lambda value: model.predict({"c": [value]})[0], treegen.TreegenError
    elif way == "javascript":
        rows = f"{json.dumps([{'c': value} for value in values])}.map(attempt)"
        got = node_eval(treegen.emit(model, way), rows, folder)
        return [ERROR if str(x).startswith('column "c"') else x for x in got]
    else:
        module, error = python_module(treegen.emit(model, "python")), ValueError
        predict = module.predict_values if way == "values" else lambda x: module.predict({"c": x})
    return [attempt(predict, value, error) for value in values]


@pytest.mark.parametrize("way", ["model", "python", "values", "javascript"])
@pytest.mark.parametrize("case", CASES)
def test_values_are_read_alike(case, way, tmp_path):
    feature, threshold, by_answer = CASES[case]
    expected = [(value, answer) for answer, values in by_answer.items() for value in values]
    values = [value for value, _ in expected]
    got = answers(way, telling_model(feature, threshold), values, tmp_path)
    assert list(zip(values, got, strict=True)) == expected


@pytest.mark.parametrize("way", ["python", "values", "javascript"])
def test_a_local_notation_is_an_error(way, tmp_path):
    model = telling_model(ordered("number", decimal_comma=True, tidied=True), 2.5)
    got = answers(way, model, ["1.250", "1,5", "$3", "3", 1.25], tmp_path)
    assert got == [ERROR, ERROR, ERROR, 1, 0]
