"""Frames and their like, to training columns and to a model's inputs. All data is synthetic."""

import logging
from datetime import UTC, date, datetime, time, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy import nan
from numpy.testing import assert_array_equal

from tests.conftest import EXAMPLES, need_module
from tests.strategies import any_models, decoded, encoded_rows
from treegen import TreegenError, learn, read_table
from treegen.ir.features import Feature, Spelling
from treegen.tables.encoding import decode, encode
from treegen.tables.training import prepare

NUMBER, DATE, FLAG = Feature("x"), Feature("x", "date"), Feature("x", "boolean", (False, True))
TEXT, CODES = Feature("x", "category", ("1", "a", "")), Feature("x", "category", (1, 2**53))
TIME, MARKED = Feature("x", "time"), Feature("x", spelling=Spelling(("-999", "Unknown")))
PADDED = Feature("x", "category", ("a",), spelling=Spelling(("?", "-1"), tidied=True, padding="\t"))
LOADED = Feature("x", "category", ("02134", "09:00", "Yes", "2024-01-15"))


def test_columns_are_found_without_the_private_method_of_pandas():
    class Later(pd.DataFrame):
        @property
        def _get_column_array(self):
            raise AttributeError

    columns, size = encode(Later({"y": ["a", "b"], "x": [1.5, 2]}), [NUMBER], [0])
    assert (columns[0].tolist(), size) == ([1.5, 2], 2)


def encoded(values, feature):
    return encode({"x": values}, [feature], [0])[0][0]


def names(training):
    return [feature.name for feature in training.features]


@pytest.mark.parametrize("repeat", [1, 100])
@pytest.mark.parametrize(
    ("feature", "values", "expected"),
    [
        (NUMBER, [1, "2.5", None, pd.NA, nan, "NA"], [1, 2.5, nan, nan, nan, nan]),
        (NUMBER, [True, np.inf], [1, np.inf]),
        (NUMBER, np.array([0.1], np.float32), [0.10000000149011612]),
        (TEXT, [1, 1.0, "1", "", " a", "A", "a\0b", "a", None], [0, 0, 0, 2, -1, -1, -1, 1, nan]),
        (TEXT, np.array([1.0, nan]), [0, nan]),
        (TEXT, pd.Categorical(["a", None, "z"], ["z", "a"]), [1, nan, -1]),
        (CODES, ["1", 1.0, "1.0", "x", 2**53, 2**53 + 1], [0, 0, 0, -1, 1, -1]),
        (CODES, np.array([2**53, 2**53 + 1]), [1, -1]),
        (FLAG, [True, 0, "TRUE", "false", None], [1, 0, 1, 0, nan]),
        (DATE, [date(1970, 1, 2), "1970-01-01T02:00+01:00"], [86400, 3600]),
        (DATE, [pd.NaT, "2 Jan 1970"], [nan, 86400]),
        (DATE, [datetime(1969, 12, 31, 23, 59, 59, 5), datetime(1970, 1, 1, tzinfo=UTC)], [-1, 0]),
        (DATE, pd.to_datetime(["1969-12-31 23:59:59.5", None]), [-1, nan]),
        (DATE, pd.to_datetime(["1970-01-01 01:00"]).tz_localize("Etc/GMT-1"), [0]),
        (DATE, pd.Index(["1970-01-02", None]), [86400, nan]),
        (TIME, [time(0, 1, 1, 5), "01:00", timedelta(seconds=9), ""], [61, 3600, 9, nan]),
        (MARKED, np.array([-999, 1]), [nan, 1]),
        (MARKED, ["-999.0", " unknown", -999, "2"], [nan, nan, nan, 2]),
        (PADDED, [" a\t", " ?", " ", -1.0, "b"], [0, nan, nan, nan, -1]),
        (LOADED, [2134.0, time(9), True, date(2024, 1, 15), False, "2134"], [0, 1, 2, 3, -1, -1]),
    ],
)  # fmt: skip
def test_encoding(feature, values, expected, repeat):
    rows = np.tile(np.arange(len(values)), repeat)
    values = values * repeat if isinstance(values, list) else values[rows]
    assert_array_equal(encoded(values, feature), expected * repeat)


@pytest.mark.parametrize(("feature", "value"), [(NUMBER, "12 kg"), (FLAG, 2), (DATE, 20240115)])
def test_a_value_of_another_kind_is_named(feature, value):
    with pytest.raises(TreegenError, match=f"column 'x', row 2: {value!r} is not a {feature.kind}"):
        encoded([None, value], feature)


def test_a_loaded_value_that_may_be_either_of_two_categories_is_refused():
    with pytest.raises(TreegenError, match=r"row 2: 3.1 could be more than one of '3.1', '3.10'"):
        encoded([5, 3.1], Feature("x", "category", ("3.1", "3.10")))
    with pytest.raises(TreegenError, match="load the column as text"):
        encoded([date(2024, 7, 28)], Feature("x", "category", ("28/07/2024", "never")))


def test_a_frame_has_local_notation_only_if_training_had():
    assert encoded(["$900.50"], Feature("x", spelling=Spelling(tidied=True)))[0] == 900.5
    with pytest.raises(TreegenError, match="is not a number"):
        encoded(["$900.50"], NUMBER)


def test_every_container_gives_the_same_columns():
    features = [Feature("a b"), Feature("unused"), Feature("c")]
    matrix = np.arange(30_000.0 * 3).reshape(-1, 3)
    frame = pd.DataFrame({"C": matrix[:, 2], "a_b": matrix[:, 0]})
    by_name = [frame, frame.to_dict("list"), frame.to_dict("records")]
    for rows in [*by_name, matrix, matrix.tolist(), pd.DataFrame(matrix)]:
        columns, size = encode(rows, features, [0, 2])
        assert size == len(matrix)
        assert_array_equal([columns[0], columns[2]], matrix.T[[0, 2]])
        assert columns[0].flags.c_contiguous
    assert np.shares_memory(encode(frame, features, [2])[0][2], frame["C"].to_numpy())
    with pytest.raises(TreegenError, match="more than one column could be 'ab'"):
        encode({"AB": 1, "Ab": 2}, [Feature("ab")], [0])
    with pytest.raises(TreegenError, match="no column 'a'"):
        encode({"A": 1}, [Feature("a"), Feature("A")], [0])


@given(st.data(), any_models(text=st.text()))
def test_encode_and_decode_agree_with_plain_values(data, model):
    rows = data.draw(encoded_rows(model))
    columns, _ = encode(decoded(model, rows), model.features, range(len(model.features)))
    for feature, column, expected in zip(
        model.features, columns.values(), np.array(rows).T, strict=True
    ):
        assert_array_equal(column, expected)
        assert_array_equal(
            encode({feature.name: decode(column, feature)}, [feature], [0])[0][0], expected
        )


def test_dtypes_do_not_change_the_training_columns():
    need_module("pyarrow")
    days = [date(2024, 1, 15), None, date(2023, 5, 1)] * 30
    plain = {
        "n": [3, None, 1],
        "text": ["b", None, "a"],
        "flag": [True, None, False],
        "y": [2, 1, 2],
    }
    frame = pd.DataFrame({name: values * 30 for name, values in plain.items()})
    frame["day"] = pd.to_datetime(days)
    expected = prepare(frame, "y")
    assert [(f.kind, f.categories, f.whole, f.missing_share) for f in expected.features] == [
        ("number", (), True, 1 / 3),
        ("category", ("a", "b"), False, 1 / 3),
        ("boolean", (False, True), False, 1 / 3),
        ("date", (), False, 1 / 3),
    ]
    for other in [
        frame.astype(object),
        frame.convert_dtypes(),
        frame.convert_dtypes(dtype_backend="pyarrow"),
        frame.astype({"text": pd.CategoricalDtype(["z", "b", "a"]), "y": "category"}),
        frame.assign(day=days),
        frame.assign(day=pd.array(days, "date32[pyarrow]")),
        frame.assign(day=[day and str(day) for day in days]),
    ]:
        training = prepare(other, "y")
        assert (training.features, repr(training.classes)) == (expected.features, "(1, 2)")
        assert_array_equal(training.columns, expected.columns)


@pytest.mark.parametrize(
    ("target", "task", "classes"),
    [
        (["b", "a"] * 3, None, ("a", "b")),
        ([True, False] * 3, None, (False, True)),
        ([10, 20, 30] * 2, None, (10, 20, 30)),
        ([0.0, 1.0] * 3, None, (0.0, 1.0)),
        ([0, 1, None] * 2, None, (0, 1)),
        ([120, 95, 300, 180, 220, 95], None, ()),
        ([0.5, 1.5] * 3, None, ()),
        ([0.5, 1.5] * 3, "classification", (0.5, 1.5)),
        ([0, 1] * 3, "regression", ()),
    ],
)
def test_the_task_and_the_type_of_labels(target, task, classes):
    training = prepare(pd.DataFrame({"x": range(6), "y": target}), "y", task=task)
    assert repr(training.classes) == repr(classes)


def test_identifiers_and_free_text_are_left_out(caplog):
    rows = range(60)
    frame = pd.DataFrame({"Id": rows, "day": rows, "grid": rows, "store_id": [1, 2, 3] * 20})
    frame["key"] = [f"K-{n}" for n in rows]
    frame["remark"] = [f"the caller asked about invoice {n // 3 if n < 30 else n}" for n in rows]
    target = np.arange(60) % 2
    assert names(prepare(frame, target)) == ["day", "grid", "store_id"]
    assert "'Id' (identifier), 'key' (identifier), 'remark' (free text)" in caplog.text
    assert names(prepare(frame, target, categorical=["key"], ignore="day")) == [
        "grid",
        "store_id",
        "key",
    ]
    codes = [f"K-{n}" if n < 40 else "K-0" for n in rows]
    assert "key" in names(prepare(frame.assign(key=codes), target))
    assert names(prepare(frame, target, screen=False)) == list(frame)
    assert "动物名称" not in names(prepare(read_table(EXAMPLES / "mammals.tsv"), "哺乳动物"))
    assert names(prepare(pd.DataFrame({"letter": list("abcdef")}), [0, 1] * 3)) == ["letter"]


def test_a_few_write_ins_do_not_make_a_question_free_text():
    answers = [f"I am happy on {days} days a week" for days in range(5)] * 40
    answers += [f"Other: it depends on reason {number}" for number in range(4)]
    assert names(prepare(pd.DataFrame({"q": answers}), [0, 1] * 102)) == ["q"]


def test_a_target_given_as_a_series_is_no_feature():
    frame = pd.DataFrame({"x": [1, 2, 3], "y": [5, 6, 7]})
    assert names(prepare(frame, frame["y"] > 5)) == ["x"]
    assert names(prepare(frame, (frame["y"] > 5).rename("large"))) == ["x", "y"]


def test_what_was_read_is_stated(caplog):
    frame = pd.DataFrame(
        {"x": [1.5, 2, 3], "w": [1, 2, 3], "c": list("aab"), "y": ["p", None, "q"]}
    )
    with caplog.at_level(logging.INFO):
        training = prepare(frame, "y", sample_weight="w")
    assert caplog.messages == [
        "3 rows. Target 'y': classification into 'p', 'q' (inferred; `task=` sets it)",
        "Numbers (1): 'x'",
        "Categories (1): 'c'",
        "Dropped 1 row with no value for 'y'",
    ]
    assert training.take(np.array([1])).weights.tolist() == [3]


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["1.5", "2", "NA"], "number"),
        ([f"${n}.50" for n in range(20)], "number"),
        (["09:30", "21:00"], "time"),
        ([time(9), time(21)], "time"),
        (["28/07/2024", "01/02/2024"], "date"),
        (["1,2", "2,3"], "category"),
        (["007", "12"], "category"),
        (["3.1", "3.10"], "category"),
        (pd.Categorical(["1", "2"]), "category"),
    ],
)
def test_text_in_a_frame_has_the_kind_of_its_cells(cells, kind):
    frame = pd.DataFrame({"x": cells, "y": ["a"] + ["b"] * (len(cells) - 1)})
    model = learn(frame, "y", prune=False)
    assert model.ensemble.features[0].kind == kind
    assert model.predict(frame).tolist() == frame["y"].tolist()


def test_class_labels_that_are_digits_stay_text():
    assert prepare(pd.DataFrame({"x": range(6), "y": ["0", "1"] * 3}), "y").classes == ("0", "1")


@pytest.mark.parametrize("algorithm", ["cart", "c45", "id3", "list"])
def test_categories_that_load_as_missing_go_with_missing_values(algorithm, caplog):
    frame = pd.DataFrame({"x": ["NA", "None", None, "u", "v", "w", "z"] * 20})
    model = learn(frame, list("aaabbbb") * 20, algorithm=algorithm)
    assert model.predict(frame.head(7)).tolist() == list("aaabbbb")
    assert "treat 'NA', 'None' and missing values alike" in caplog.text


def test_a_column_that_has_gone_missing_is_noted(caplog):
    model = learn(pd.DataFrame({"x": [1, 1, 9, 9, None] * 8}), list("aabba") * 8)
    model.predict({"x": [1.0, nan] * 50})
    assert "of the rows" not in caplog.text
    model.predict({"x": [nan] * 100})
    assert "'x' is missing in 100% of the rows, against 20% in training" in caplog.text


def test_columns_as_plain_read_csv_leaves_them():
    frame = pd.DataFrame({"fee": [*map(str, range(19)), " "], "code": [2**53, 2**53 + 1] * 10})
    fee, code = prepare(frame, [0, 1] * 10).features
    assert (fee.kind, fee.had_missing) == ("number", True)
    assert code.categories == (str(2**53), str(2**53 + 1))


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"y": [1.5, np.inf]}, {}, "infinite in row 2"),
        ({"y": [None, None]}, {}, "no row has a value for 'y'"),
        ({"y": ["a", "b"]}, {"task": "regression"}, "'a' is not a number"),
        ({"y": [0, 1]}, {"sample_weight": [1, -1]}, "not negative"),
        ({"y": [0, 1]}, {"ignore": ["x"]}, "no column is left"),
        ({"y": [0, 1], "z": [[1], [2]]}, {}, "single values"),
        ({"y": [0, 1], "z": pd.to_timedelta([None, "2h"])}, {}, "'z' holds durations"),
        ({"yy": [0, 1]}, {}, "did you mean 'yy'"),
    ],
)
def test_bad_training_input(columns, options, message):
    with pytest.raises(TreegenError, match=message):
        prepare(pd.DataFrame({"x": [1, 2], **columns}), "y", **options)
