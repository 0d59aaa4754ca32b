"""Folders, large files and lazy frames, which go through an embedded DuckDB."""

import pandas as pd
import polars as pl
import pytest

import treegen
from tests.databases.test_counting import assert_close
from tests.databases.test_learning import QUICK, crosstab, leaves
from treegen import Table, TreegenError
from treegen.api.unread import unread


def test_a_folder_of_parquet_files_is_one_table(customers, tree, tmp_path):
    folder = tmp_path / "rows [1]"
    customers.to_parquet(folder, partition_cols=["plan"])
    (folder / "_temporary").mkdir()
    customers.to_parquet(folder / "_temporary" / "unfinished.parquet")
    expected = treegen.evaluate(tree, customers).to_dict()
    assert_close(treegen.evaluate(tree, folder).to_dict(), expected)
    treegen.predict_file(tree, folder, tmp_path / "out.parquet", keep=["id"])
    found = pd.read_parquet(tmp_path / "out.parquet").astype({"id": int}).sort_values("id")
    assert found["prediction"].tolist() == tree.predict(customers).tolist()


def test_one_files_integers_do_not_round_anothers_fractions(tmp_path):
    pd.DataFrame({"x": [2] * 5, "y": "a"}).to_parquet(tmp_path / "1.parquet")
    pd.DataFrame({"x": [2.4] * 5, "y": "b"}).to_parquet(tmp_path / "2.parquet")
    model = treegen.learn(tmp_path, "y", prune=False)
    assert model.predict({"x": [2, 2.4]}).tolist() == ["a", "b"]


def test_a_folder_that_is_no_plain_table_is_refused(tmp_path):
    with pytest.raises(TreegenError, match=r"no \.parquet files"):
        treegen.learn(tmp_path, "y")
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(TreegenError, match="Delta"):
        treegen.learn(tmp_path, "y")


def test_a_lazy_frame(customers, tree):
    lazy = pl.from_pandas(customers).lazy()
    assert treegen.learn(lazy, "churn", **QUICK).ensemble.trees == tree.ensemble.trees
    assert (
        treegen.evaluate(tree, lazy.filter(pl.col("id") < 100)).rows
        == customers["churn"][:100].count()
    )


@pytest.fixture
def local_file(customers, tmp_path, monkeypatch):
    """Text that DuckDB's own loader would read in another way, with more lines than are sampled."""
    monkeypatch.setattr("treegen.databases.files._FIRST_LINES", 400)
    path = tmp_path / "kunden.csv"
    rows = customers.assign(
        plan=" " + customers["plan"].fillna("-"),
        code=["007", "7", "70"] * 1000,
        opens=["9:30", "17:00"] * 1500,
        active=["true", "false", ""] * 1000,
        churn=(customers["churn"] == "yes").astype(int),
    )
    rows.to_csv(path, sep=";", decimal=",", date_format="%d.%m.%Y", index=False)
    return Table(path, reading={"missing": ["plan=-"]})


def test_text_through_duckdb_means_what_it_does_to_the_reader(local_file):
    frame = treegen.read_table(local_file.source, **local_file.reading)
    options = QUICK | {"max_depth": 7}
    expected = treegen.learn(frame, "churn", **options)
    assert len(expected.ensemble.used_features) >= 6
    assert treegen.learn(local_file, "churn", **options).to_json() == expected.to_json()
    scores = treegen.evaluate(expected, frame).to_dict()
    assert_close(treegen.evaluate(expected, local_file).to_dict(), scores)
    model = treegen.learn(local_file, "churn", sample_rows=700, **QUICK)
    assert [list(leaf.counts) for leaf in leaves(model)] == crosstab(model, frame).tolist()


def test_a_late_cell_that_does_not_fit_is_an_error(local_file):
    with local_file.path.open("a") as file:
        file.write("3000;teuer;1;pro;01.01.2024;1;1;7;9:30;true\n")
    with pytest.raises(TreegenError, match=r"'fee'.*teuer"):
        treegen.learn(local_file, "churn", **QUICK)


def test_only_a_large_file_goes_through_duckdb(customers, tmp_path, monkeypatch):
    customers.to_csv(tmp_path / "rows.csv")
    customers.to_parquet(tmp_path / "rows.parquet")
    for limit, is_large in (10**6, False), (10**5, True):
        monkeypatch.setattr("treegen.api.engines.LARGE_FILE", limit)
        assert [isinstance(unread(str(x)), Table) for x in tmp_path.iterdir()] == [is_large] * 2
