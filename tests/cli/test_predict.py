import csv
import io
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import treegen
from tests.cli.shell import shell
from tests.conftest import need_module


def table(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


def write_rows(rows):
    with open("rows.csv", "w", encoding="utf-8", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_ALL).writerows(rows)


def save_stump(labels):
    """Predicts the first label for x = 0 and the second for x = 1."""
    treegen.learn(pd.DataFrame({"x": [0, 1] * 5, "y": labels * 5}), "y").save("stump.json")


def test_every_added_column_matches_the_model(cli, churn):
    printed = cli("predict model.json churn.csv --keep customer_id --proba --rule-id --explain")
    exact = {"probability_no": float, "probability_yes": float}
    found = pd.read_csv(io.StringIO(printed.out), converters=exact)
    rows = treegen.read_table("churn.csv")
    for sentence, label in zip(found.pop("rule"), found["prediction"], strict=True):
        assert sentence.startswith("IF ")
        assert f"THEN churn is {label}" in sentence
    assert found.to_dict("list") == {
        "customer_id": rows["customer_id"].tolist(),
        "prediction": churn.predict(rows).tolist(),
        "probability_no": churn.predict_proba(rows)[:, 0].tolist(),
        "probability_yes": churn.predict_proba(rows)[:, 1].tolist(),
        "rule_id": churn.apply(rows).tolist(),
    }


def test_a_forest_s_numbers_read_back_as_scikit_learn_s(cli):
    need_module("sklearn")
    from sklearn.ensemble import RandomForestRegressor

    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=["a", "b"])
    forest = RandomForestRegressor(3, random_state=0).fit(rows, rows["a"] * rows["b"])
    treegen.convert(forest).save("forest.json")
    rows.to_csv("rows.csv", index=False)
    found = table(cli("predict forest.json rows.csv --rule-id").out)
    assert [float(row["prediction"]) for row in found] == forest.predict(rows).tolist()
    assert list(found[0]) == ["prediction", "rule_id_1", "rule_id_2", "rule_id_3"]
    for option, cause in ("--explain", "single tree"), ("--proba", "no probabilities"):
        printed = cli(f"predict forest.json rows.csv {option}", status=2)
        assert cause in printed.err
        assert printed.out == ""


def test_kept_cells_are_the_file_s_own_text(cli):
    save_stump(["a", "b"])
    texts = ["007", "1.50", "-3", "+1e-5", "-", "", "NA", 'say "hi"', "a,b", "a\nb", "体温"]
    write_rows([("x", "note"), *(("1.0", text) for text in texts)])
    cli("predict stump.json rows.csv --keep '*' -o out.csv")
    found = table(Path("out.csv").read_bytes().decode())
    assert found == [{"x": "1.0", "note": text, "prediction": "b"} for text in texts]


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-e5", "-1+1", "@SUM(A1)"])
def test_no_cell_starts_a_formula(cli, text):
    save_stump([text, "plain"])
    write_rows([("x", text), (0, text)])
    found = table(cli("predict stump.json rows.csv --keep '*'").out)
    assert found == [{"x": "0", f"'{text}": f"'{text}", "prediction": f"'{text}"}]


@pytest.mark.parametrize("labels", [[-1, 1], [False, True], ["+", "-"]])
def test_labels_keep_their_spelling(cli, labels):
    save_stump(labels)
    write_rows([["x"], [0], [1]])
    assert cli("predict stump.json rows.csv").out.split() == ["prediction", *map(str, labels)]


def test_an_input_column_named_prediction_is_kept_apart(cli):
    save_stump(["a", "b"])
    write_rows([("x", "prediction", "input_prediction"), (0, "old", "older")])
    printed = cli("predict stump.json rows.csv --keep '*'")
    assert printed.out == "x,input_input_prediction,input_prediction,prediction\n0,old,older,a\n"
    assert "warning" in printed.err


def test_a_row_of_gaps_still_gets_its_line(cli):
    save_stump(["a", "b"])
    Path("rows.csv").write_text("id,x\n1,1\n2,\n3,0\n")
    assert len(table(cli("predict stump.json rows.csv").out)) == 3


@pytest.mark.parametrize(
    "text", ["x,z\n1,1\n,\n\n1,1\n,\n", "x\tz\n1\t1\n\t\n1\t1\n", "x\n1\n\n1\n\n"]
)
def test_an_empty_row_keeps_the_rows_below_it_in_line(cli, text):
    save_stump(["a", "b"])
    Path("rows.csv").write_text(text)
    found = table(cli("predict stump.json rows.csv --keep x").out)
    assert [row["x"] for row in found] == ["1", "", "1"]
    assert found[1]["prediction"] == treegen.load("stump.json").predict({"x": None})[0]


def test_so_does_an_empty_row_in_a_workbook(cli):
    need_module("openpyxl")
    import openpyxl

    save_stump(["a", "b"])
    book = openpyxl.Workbook()
    for row in ["x", "z"], [1, 1], [], [0, 1]:
        book.active.append(row)
    book.save("rows.xlsx")
    found = table(cli("predict stump.json rows.xlsx --keep x").out)
    assert [row["x"] for row in found] == ["1", "", "0"]


def test_a_single_leaf_predicts_every_row(cli):
    cli("learn tennis.csv --target PlayTennis --max-depth 0 -o leaf.json")
    assert cli("predict leaf.json tennis.csv").out == "prediction\n" + "yes\n" * 14


def test_a_table_of_no_rows_gives_the_header(cli):
    save_stump(["a", "b"])
    Path("rows.csv").write_text("x\n")
    assert cli("predict stump.json rows.csv --rule-id").out == "prediction,rule_id\n"


def test_parquet_columns_are_kept_with_their_gaps(cli):
    need_module("pyarrow")
    save_stump(["a", "b"])
    columns = {
        "x": [0, 1],
        "id": pd.array([-(2**60) - 1, None], "Int64"),
        "text": [None, "=a"],
        "day": pd.to_datetime(["2024-01-02", None]),
    }
    pd.DataFrame(columns).to_parquet("rows.parquet")
    lines = cli("predict stump.json rows.parquet --keep '*'").out.splitlines()
    assert lines[1:] == [f"0,{-(2**60) - 1},,2024-01-02,a", "1,,'=a,,b"]


def test_standard_input(cli):
    piped = shell("cat churn.csv | treegen predict model.json -").stdout
    assert piped == cli("predict model.json churn.csv").out


def test_a_bad_row_late_in_the_table_leaves_the_earlier_output(cli):
    save_stump(["a", "b"])
    Path("rows.csv").write_text("x\n" + "0\n" * 600_000 + "many\n")
    Path("out.csv").write_text("earlier")
    assert "many" in cli("predict stump.json rows.csv -o out.csv", status=2).err
    assert Path("out.csv").read_text() == "earlier"


def test_memory_does_not_grow_with_the_table(folder):
    save_stump(["a", "b"])
    model, peaks = treegen.load("stump.json"), []
    for pairs in 300_000, 1_200_000:
        Path("rows.csv").write_text("x,note\n" + f"0,{'a' * 20}\n1,{'b' * 20}\n" * pairs)
        done = []
        tracemalloc.start()
        treegen.predict_file(model, "rows.csv", "out.csv", progress=done.append)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert Path("out.csv").read_text() == "prediction\n" + "a\nb\n" * pairs
        assert done == sorted(done)
        assert done[-1] == 1
    assert peaks[1] < 1.5 * peaks[0]


def test_a_model_remembers_what_meant_missing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "train.csv").write_text("x,y\n1.5,low\n2.5,low\n8.5,high\n9.5,high\n-999,high\n")
    (tmp_path / "new.csv").write_text("x\n-999\n-998\n")
    shell("treegen learn train.csv --target y --missing -999 -o model.json")
    shell("treegen predict model.json new.csv -o out.csv")
    assert (tmp_path / "out.csv").read_text().split() == ["prediction", "high", "low"]


def test_a_model_remembers_how_its_target_and_years_were_written(cli):
    Path("train.csv").write_text("born,y\n25/12/25,1.5\n25/12/95,8.5\n25/12/96,-999\n")
    cli("learn train.csv --target y --missing -999 --first-year 1920 -o born.json")
    Path("new.csv").write_text("born,y\n25/12/24,1.5\n25/12/97,8.5\n25/12/96,-999\n")
    assert '"rmse": 0.0' in cli("evaluate born.json new.csv --json").out


def test_a_model_learned_from_decimal_commas_doubts_a_lone_point(cli):
    Path("train.tsv").write_text("x\ty\n950,50\tlow\n7685\thigh\n")
    cli("learn train.tsv --target y -o amounts.json")
    Path("new.tsv").write_text("x\n8.500\n950\n")
    assert "could be 8500 or 8.5" in cli("predict amounts.json new.tsv", 2).err
    assert cli("predict amounts.json new.tsv --decimal ,").out.split()[1:] == ["high", "low"]
    Path("new.tsv").write_text("x\n8.500\n9500.5\n")
    assert "line 2" in cli("predict amounts.json new.tsv", 2).err  # line 3 does not decide it
    assert cli("predict amounts.json new.tsv --decimal .").out.split()[1:] == ["low", "high"]


def test_a_model_remembers_the_marks_and_date_order_that_training_settled(cli):
    for low, high, later in [
        ("950,50", "7.685", "8.500"),
        ("5.5", "7,685", "8,500"),
        ("25/01/2024", "25/06/2024", "01/12/2024"),
    ]:
        Path("train.tsv").write_text(f"x\ty\n{low}\tlow\n{high}\thigh\n")
        cli("learn train.tsv --target y -o settled.json")
        Path("new.tsv").write_text(f"x\tz\n{later}\t1,2\n")
        assert cli("predict settled.json new.tsv").out == "prediction\nhigh\n"
        assert treegen.load("settled.json").predict({"x": later})[0] == "high"


def test_an_explanation_is_true_of_its_row(cli):
    save_stump(["a", "b"])
    Path("rows.csv").write_text("x,id\n1,1\n,2\n")
    present, missing = table(cli("predict stump.json rows.csv --explain").out)
    assert "missing" in missing["rule"]
    assert "missing" not in present["rule"]


def test_a_row_that_may_be_totals_gets_its_line(cli):
    save_stump(["a", "b"])
    Path("rows.csv").write_text("who,x\nAnn,1\nBo,1\nTotal,2\nCy,0\n")
    printed = cli("predict stump.json rows.csv")
    assert printed.out.split()[1:] == ["b", "b", "b", "a"]
    assert "line 4 looks like a row of totals" in printed.err


def test_a_column_that_has_gone_missing_is_noted(cli):
    save_stump(["a", "b"])
    note = "column 'x' is missing in 95% of the rows, against 0% in training"
    Path("rows.csv").write_text("x,id\n1,a\n" + ",b\n" * 19)
    assert note in cli("predict stump.json rows.csv").err
    Path("rows.csv").write_text("x,id\n" + "1,a\n,b\n" * 10)
    assert cli("predict stump.json rows.csv").err == ""


@pytest.mark.parametrize("rows", [0, 70_000])
def test_parquet_output_keeps_types_and_text(cli, rows):
    need_module("pyarrow")
    save_stump(["=a", "b"])
    ids = pd.array([None] * 69_999 + [2**60 + 1], "Int64")
    frame = pd.DataFrame({"x": [0, 1] * 35_000, "id": ids}).head(rows)
    frame.to_parquet("rows.parquet")
    frame.to_csv("rows.csv", index=False)
    for data, last_id in ("rows.parquet", 2**60 + 1), ("rows.csv", str(2**60 + 1)):
        cli(f"predict stump.json {data} --keep id --proba -o out.parquet")
        found = pd.read_parquet("out.parquet", dtype_backend="pyarrow")
        assert found["prediction"].tolist() == ["=a", "b"] * (rows // 2)
        assert found["probability_b"].tolist() == [0.0, 1.0] * (rows // 2)
        assert found["id"].tolist()[-1:] == ([last_id] if rows else [])


def test_na_in_a_file_must_be_declared_for_an_imported_text_column(tmp_path):
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder
    from sklearn.tree import DecisionTreeClassifier

    rows = pd.DataFrame({"plan": ["a", "b", float("nan")] * 5})
    steps = OneHotEncoder(handle_unknown="ignore"), DecisionTreeClassifier()
    model = treegen.convert(make_pipeline(*steps).fit(rows, ["x", "x", "gap"] * 5))
    (tmp_path / "t.csv").write_text("plan,k\na,1\nNA,2\n")
    with pytest.raises(treegen.TreegenError, match=r"line 3.*`missing="):
        treegen.predict_file(model, tmp_path / "t.csv", tmp_path / "out.csv")
    treegen.predict_file(model, tmp_path / "t.csv", tmp_path / "out.csv", missing=["NA"])
    assert (tmp_path / "out.csv").read_text().split() == ["prediction", "x", "gap"]
