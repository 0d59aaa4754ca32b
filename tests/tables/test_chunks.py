"""Reading a file for a model, whose types decide."""

from datetime import datetime

import pandas as pd
import pytest

from tests.conftest import need_module
from tests.tables.test_reading import EXPECTED, FORMS, plain
from treegen import TreegenError
from treegen.ir.features import Feature, Spelling
from treegen.tables import delimited
from treegen.tables.reading import read_chunks, read_rows

FEATURES = [
    Feature("city", "category", ("Lima", "Oslo", "São Paulo")),
    Feature("fee"),
    Feature("visits"),
    Feature("joined", "date"),
    Feature("churn", "category", ("no", "yes")),
]


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "_CHUNK_CELLS", 1)  # the smallest chunks: 100 rows

    def saved(text):
        (tmp_path / "rows.csv").write_bytes(text.encode())
        return tmp_path / "rows.csv"

    return saved


@pytest.mark.parametrize("form", FORMS)
def test_forms_read_as_the_clean_table(saved, form):
    order = {"%d": "dmy", "%m": "mdy"}.get(form[:2])
    assert plain(read_rows(saved(FORMS[form]), FEATURES, date_order=order)) == EXPECTED


def test_other_rows_can_stop_a_reading_but_not_change_it(saved):
    day_first = Feature("x", "date", spelling=Spelling(date_order="dmy"))
    assert read_rows(saved("x\n01/02/2024\n"), [day_first]).x[0] == datetime(2024, 2, 1)
    assert read_rows(saved("x;y\n1.250;a\n0.5;b\n"), [Feature("x")]).x[0] == 1.25
    assert read_rows(saved("x;y\n1,25;a\n"), [Feature("x")]).x[0] == 1.25
    for feature, cells in [
        (Feature("x", "date"), ["01/02/2024", "13/02/2024"]),
        (day_first, ["01/02/2024", "02/13/2024"]),
        (day_first, ["01/02/2024"] * 150 + ["02/13/2024"]),
        (Feature("x"), ["1.250", "0,5"]),
    ]:
        with pytest.raises(TreegenError, match="column 'x', line"):
            read_rows(saved("x;y\n" + "".join(f"{cell};a\n" for cell in cells)), [feature])


def test_the_model_decides_each_type(saved):
    features = [
        Feature("text", "category", ("007", "1", " padded"), had_missing=True),
        Feature("size", "category", (1, 2)),
        Feature("flag", "boolean", (False, True)),
        Feature("n"),
    ]
    path = saved("N,Flag,size,text\n007,TRUE,1.0,1.0\ntrue,0,02,007\n?,,big,padded\n1,1,NA,NA\n")
    assert plain(read_rows(path, features)) == {
        "text": ["1", "007", " padded", None],
        "size": [1, 2, "big", None],
        "flag": [1, 0, None, 1],
        "n": [7, 1, None, 1],
    }


def test_every_chunk_is_read_alike_and_noted_once(saved, caplog):
    path = saved("joined,city\n13/01/2024,Oslo\n" + "01/02/2024,oslo\n01/02/2024,Rome\n" * 150)
    done = []
    features = [FEATURES[3], FEATURES[0]]
    chunks = list(read_chunks(path, features, progress=done.append, date_order="dmy"))
    assert len(chunks) > 3
    assert chunks[-1].rows.joined.iloc[-1] == datetime(2024, 2, 1)
    assert done[-1] == 1
    by_case, unseen, lost = caplog.messages
    assert lost == "column 'city' is unseen in 100% of the rows"
    assert "150 rows" in by_case
    assert "only by case" in by_case
    assert "150 rows" in unseen
    assert "'Rome'" in unseen


def test_kept_columns_are_the_files_own_text(saved):
    [chunk] = read_chunks(saved("id,fee,note\n007,1.50, NA\n8,2,\n"), [FEATURES[1]], keep=["*"])
    assert plain(chunk.kept) == {"id": ["007", "8"], "fee": ["1.50", "2"], "note": [" NA", ""]}
    assert plain(chunk.rows) == {"fee": [1.5, 2]}


def test_a_point_confirmed_in_one_chunk_holds_in_the_next(saved):
    path = saved("x;y\n0.5;a\n" + "1.250;a\n" * 500)
    assert set(read_rows(path, [Feature("x")]).x) == {0.5, 1.25}


def test_faults_name_their_place(saved):
    with pytest.raises(TreegenError, match="no column 'city', 'visits', 'joined', 'churn'"):
        read_rows(saved("fee,x\n1,2\n"), FEATURES)
    with pytest.raises(TreegenError, match="'fee', line 252: 'free' is not a number"):
        read_rows(saved("fee,x\n" + "1,a\n" * 250 + "free,a\n"), [FEATURES[1]])


def test_no_rows_and_no_features(saved):
    assert read_rows(saved(",".join(EXPECTED) + "\n"), FEATURES[3:]).shape == (0, 2)
    assert read_rows(saved(FORMS["clean"]), []).shape == (4, 0)


def test_parquet(tmp_path):
    need_module("pyarrow")
    pd.DataFrame(EXPECTED).rename(columns=str.upper).to_parquet(tmp_path / "t.parquet")
    [chunk] = read_chunks(tmp_path / "t.parquet", FEATURES, keep=["visits"])
    assert plain(chunk.rows) == EXPECTED
    assert plain(chunk.kept) == {"VISITS": EXPECTED["visits"]}


def test_hand_written_rules_expect_other_categories_and_take_words_as_written(saved, caplog):
    named = Feature("x", "category", ("Oslo",), had_missing=True, open_ended=True)
    rows = read_rows(saved("x\n" + "Rome\nNA\n" * 10), [named])
    assert set(rows.x) == {"Rome", "NA"}
    assert not caplog.messages
    read_rows(saved("x\noslo\n"), [named])
    assert "only by case" in caplog.text
