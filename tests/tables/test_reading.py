"""Every form of a small synthetic table must read as the clean one, or fail with the cause."""

import gzip
import io
import logging
import sqlite3
import sys
from contextlib import closing
from datetime import datetime, time

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import treegen
from tests.conftest import need_module
from treegen import TreegenError
from treegen.tables import delimited

CLEAN = """\
city,fee,visits,joined,churn
Oslo,1234.5,3,2024-01-15,yes
São Paulo,-0.25,1200,2024-02-03,no
Oslo,,7,2023-12-25,no
Lima,17.0,4,2024-03-04,yes
"""
EXPECTED = {
    "city": ["Oslo", "São Paulo", "Oslo", "Lima"],
    "fee": [1234.5, -0.25, None, 17.0],
    "visits": [3, 1200, 7, 4],
    "joined": [
        datetime(*day) for day in [(2024, 1, 15), (2024, 2, 3), (2023, 12, 25), (2024, 3, 4)]
    ],
    "churn": ["yes", "no", "no", "yes"],
}
HEADER, BODY = CLEAN.split("\n", 1)


def dates_as(pattern):
    text = CLEAN
    for day in EXPECTED["joined"]:
        text = text.replace(f"{day:%Y-%m-%d}", day.strftime(pattern))
    return text


def each_cell(change):
    return "".join(",".join(map(change, line.split(","))) + "\n" for line in CLEAN.splitlines())


FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "thousands points": CLEAN.replace(",", ";").replace(".", ",").replace(";1234", ";1.234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "currency": CLEAN.replace("1234.5", '"$1,234.50"').replace("-0.25", "($0.25)"),
    "other minus signs": CLEAN.replace("-0.25", "\u22120.25"),
    "trailing minus": CLEAN.replace("-0.25", "0.25-"),
    "full-width digits": CLEAN.replace("17.0", "１７．０"),
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "spaces": each_cell(" {} ".format),
    "quotes": each_cell('"{}"'.format),
    "spaces before quotes": each_cell(' "{}"'.format),
    "empty rows": "\n" + CLEAN.replace("no\n", "no\n,,,,\n\n") + "  \n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators in rows": HEADER + "\n" + BODY.replace("\n", ",,\n"),
    "title": "Customers, 2024\n\n" + CLEAN,
    "padded title": "Customers,,,,\nExported:,2024-05-01,,,\n,,,,\n" + CLEAN,
    "group headings": "who,money,,,result\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "joined files": CLEAN.replace("Lima", HEADER + "\nLima"),
    "joined files with marks": "\ufeff" + CLEAN.replace("Lima", f"\ufeff{HEADER}\nLima"),
    "a row of no-break spaces": CLEAN.replace("Lima", "\xa0,\xa0,,,\nLima"),
    **{f"gap {gap}": CLEAN.replace(",,7", f",{gap},7") for gap in ["NA", "n/a", "?", " ", "#N/A"]},
    **{
        pattern: dates_as(pattern)
        for pattern in [
            "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%m/%d/%y", "%d-%b-%y", "%d %B %Y",
            '"%b %d, %Y"', "%Y年%m月%d日", "%Y-%m-%dT01:00:00+01:00", "%m/%d/%Y 12:00 AM",
        ]
    },
}  # fmt: skip


def plain(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("list")


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return treegen.read_table(path, **options)

    return read


def column(*cells):
    return "x,y\n" + "".join(f"{cell},a\n" for cell in cells)


@pytest.mark.parametrize("form", FORMS)
def test_forms_read_as_the_clean_table(read, form):
    assert plain(read(FORMS[form])) == EXPECTED


@pytest.mark.parametrize(
    ("content", "message", "fix"),
    [
        (CLEAN.encode("cp1252"), "`encoding=`", {"encoding": "cp1252"}),
        (CLEAN.encode("utf-16"), "`encoding=`", {"encoding": "utf-16"}),
        (BODY, "line 1 .* looks like data.* `names=`", {"names": list(EXPECTED)}),
        (
            CLEAN.replace(",,7", ",unknown,7"),
            "column 'fee', line 4: 'unknown' is not a number.* `missing=.*unknown",
            {"missing": ["fee=unknown"]},
        ),
    ],
)
def test_the_message_names_the_option_that_gives_the_right_reading(read, content, message, fix):
    with pytest.raises(TreegenError, match=message):
        read(content)
    assert plain(read(content, **fix)) == EXPECTED


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (CLEAN.replace("Lima", "Lima, Peru"), "line 5 has 6 cells"),
        (CLEAN.replace("Oslo,,", '"Oslo,,'), "quote in line 4 is never closed"),
        (CLEAN.replace("2023-12-25", "2023-02-30"), "'joined', line 4: '2023-02-30' is not a date"),
        ("Title\n\n" + CLEAN.replace("17.0", "17 kg"), "'fee', line 7: '17 kg' is not a number"),
        (column(*(f"{n} kg" for n in range(20))), "line 2: '0 kg' is not a .*correct them"),
        (column(*range(5000), "many"), "line 5002: 'many' is not a number"),
        (b"PK\x03\x04 cut short", "workbook|openpyxl"),
        (b"PAR1\x15 cut short", "Parquet|pyarrow"),
    ],
    ids=range(9),
)
def test_faults_are_named(read, content, message):
    with pytest.raises(TreegenError, match=message):
        read(content)


def test_what_is_ambiguous_is_not_guessed(read):
    with pytest.raises(TreegenError, match=r"line 2: '01/02/2024'.*date_order=.dmy"):
        read(column("01/02/2024", "03/04/2024"))
    assert read(column("01/02/2024"), date_order="dmy").x[0] == datetime(2024, 2, 1)
    assert read(column("01/02/2024", "01/13/2024")).x[0] == datetime(2024, 1, 2)
    with pytest.raises(TreegenError, match=r"line 2: '1,234'.*`decimal="):
        read("x;y\n1,234;a\n5,678;b\n")
    assert read("x;y\n1,234;a\n", decimal=",").x[0] == 1.234
    assert read("x;y\n1.234;a\n0,5;b\n").x[0] == 1234
    assert read(column('"$1,234"', "$5")).x[0] == 1234
    with pytest.raises(TreegenError, match=r"line 3: '€1.200' could be 1.2 or 1200"):
        read(column("€950", "€1.200"))


def test_no_column_is_settled_by_another(read):
    assert read('weight,picks\n1.250,"1,2"\n2.375,"2,3"\n').weight.tolist() == [1.25, 2.375]
    for text in "a,b\n01/02/2024,01/13/2024\n", "a;b\n1.234;0,5\n":
        with pytest.raises(TreegenError, match=r"column 'a', line 2: .* could be"):
            read(text)


def test_words_for_nothing_are_values_in_text_with_a_note(read, caplog):
    assert plain(read(column("None", "NA", "mild", "")))["x"] == ["None", "NA", "mild", None]
    assert 'missing=["None"]' in caplog.text
    assert 'missing=["NA"]' in caplog.text
    assert plain(read(column("None", "NA"), missing=["NA"]))["x"] == ["None", None]


def test_lookalike_categories_stay_apart_with_a_note(read, caplog):
    for twins in (["Yes", "yes"], ["caf\u00e9", "cafe\u0301"]):
        caplog.clear()
        assert list(read(column(*twins)).x) == twins
        assert "differ only by case or accent form" in caplog.text


def test_numbers_beside_a_word_become_categories_with_a_note(read, caplog):
    assert set(read(column(*["2", "4", "more"] * 5)).x) == {"2", "4", "more"}
    assert "column 'x', line 4: 'more'" in caplog.text
    assert read(column(*range(30), "many"), categorical=["x"]).x.iloc[-1] == "many"


@pytest.mark.parametrize(
    "cells", [["007", "12"], [*map(str, range(3000)), "007"], [str(2**53 + 1), str(2**53), ""]]
)
def test_codes_stay_text_wherever_they_are(read, cells):
    assert plain(read(column(*cells)))["x"] == [cell or None for cell in cells]


def test_declared_categories_that_differ_only_as_text_stay_apart(read):
    assert list(read(column("1.1", "1.10", "2"), categorical=["x"]).x) == ["1.1", "1.10", "2"]
    assert list(read(column("1", "1.0", "2.5"), categorical=["x"]).x) == [1, 1, 2.5]


def test_a_number_that_marks_gaps_does_so_in_any_spelling(read):
    assert plain(read(column("-999", "-999.0", "1.5"), missing=["-999"]))["x"] == [None, None, 1.5]


def test_short_rows_are_reported_even_beside_a_long_one(read, caplog):
    assert len(read(CLEAN + "Oslo,1.5,2\n")) == 5
    assert "short rows" in caplog.text
    with pytest.raises(TreegenError, match="line 3 has 4 cells"):
        read("a,b,c\nx,1\nx,1,2,3\n" + "x,1,2\n" * 3)


def test_rows_and_names_that_only_look_special_are_kept(read):
    assert len(read("a,b\n1,1\n2,2\n3,3\n")) == 3
    assert len(read(column(1, 1, 1, 1, 4))) == 5
    assert len(read("surgery,n\n" + "Total,1\nPartial,2\n" * 3)) == 6
    assert len(read("dish,n,price\nSoup,1,4\nRice,1,3\nTofu,1,8\nFish,1,9\nDim Sum,4,9.5\n")) == 5
    assert len(read("film,rank\nAlien,1\nHeat,2\nTotal Recall,3\n")) == 3
    assert list(read("place,2019,2020\nOslo,1.5,2.5\nLima,3.5,1.5\n")) == ["place", "2019", "2020"]
    assert list(read(",x\n0,a\n1,b\n")) == ["Unnamed: 0", "x"]
    assert list(read(column('5" nail', '"two\nlines"', '6" nail')).x) == [
        '5" nail',
        "two\nlines",
        '6" nail',
    ]
    assert plain(read(column("TRUE", "false", "")))["x"] == [True, False, None]
    assert read(HEADER).shape == (0, 5)


@given(st.lists(st.floats(allow_nan=False), min_size=1), st.sampled_from([",", "."]))
def test_numbers_are_exact(tmp_path_factory, numbers, decimal):
    path = tmp_path_factory.getbasetemp() / "exact.csv"
    path.write_text("x;y\n" + "".join(f"{x!r};0.5\n".replace(".", decimal) for x in numbers))
    assert treegen.read_table(path).x.tolist() == numbers


def test_standard_input_and_gzip(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    assert plain(treegen.read_table("-")) == EXPECTED
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    assert plain(treegen.read_table(tmp_path / "t.csv.gz")) == EXPECTED
    with pytest.raises(TreegenError, match=r"cannot read .*absent\.csv"):
        treegen.read_table(tmp_path / "absent.csv")


def test_workbook(tmp_path, caplog):
    need_module("openpyxl")
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"code": ["007", "008"]}).to_excel(book, sheet_name="Codes", index=False)
        pd.DataFrame(EXPECTED).to_excel(
            book, sheet_name="Data", index=False, startrow=2, startcol=1
        )
    with caplog.at_level(logging.WARNING):
        assert plain(treegen.read_table(path)) == {"code": ["007", "008"]}
    assert "`sheet=` chooses 'Data'" in caplog.text
    for sheet in ("Data", 2):
        assert plain(treegen.read_table(path, sheet=sheet)) == EXPECTED
    with pytest.raises(TreegenError, match="'Codes', 'Data'"):
        treegen.read_table(path, sheet="Other")


def test_true_numbers_and_merged_cells_in_a_workbook(tmp_path):
    need_module("openpyxl")
    columns = {"region": list("NNSSS"), "rep": list("abcde"), "density": [1.125, 1.998, 2, 1, 1]}
    frame = pd.DataFrame(columns | {"typed": ["2,5", "3,5", "1.200", "4", "5"]})
    frame.set_index(["region", "rep"]).to_excel(tmp_path / "t.xlsx")
    for decimal in None, ",":
        found = treegen.read_table(tmp_path / "t.xlsx", decimal=decimal)
        assert plain(found) == columns | {"typed": [2.5, 3.5, 1200, 4, 5]}


def test_a_note_under_a_sheet_is_not_a_row(tmp_path):
    need_module("openpyxl")
    import openpyxl

    book = openpyxl.Workbook()
    for row in ["a", "b", "c"], ["x", 1, 2], ["y", 3, 4], ["Source: made up"]:
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(TreegenError, match="`last_line=3`"):
        treegen.read_table(tmp_path / "t.xlsx")


def test_two_digit_years_that_could_be_in_either_century(read):
    assert read(column("25/12/69", "25/12/29")).x.dt.year.tolist() == [1969, 2029]
    births = column("25/12/99", "25/12/45", "25/12/25")
    with pytest.raises(TreegenError, match=r"line 3: .* 1945 or 2045.* `first_year="):
        read(births)
    assert read(births, first_year=1920).x.dt.year.tolist() == [1999, 1945, 1925]
    assert read(births, first_year=2000).x.dt.year.tolist() == [2099, 2045, 2025]


def test_parquet(tmp_path):
    need_module("pyarrow")
    pd.DataFrame(EXPECTED, index=np.array([9, 3, 5, 1])).to_parquet(tmp_path / "t.parquet")
    assert plain(treegen.read_table(tmp_path / "t.parquet")) == EXPECTED


def test_codes_far_below_the_only_word_stay_text(tmp_path):
    # pandas types a long file piece by piece, and would make 7 of the later pieces.
    path = tmp_path / "long.csv"
    path.write_text("code,n\nx,1\ny,1\nz,1\n" + "007,1\n" * 300_000)
    assert set(treegen.read_table(path, categorical=["code"])["code"]) == {"x", "y", "z", "007"}


@pytest.mark.parametrize(
    "footer",
    [
        "Total,1251.25,1214,,",
        "Total of all cities:,1251.25,1214,,\nAverage,417.08,303.5,,",
        "North Total,1251.25,1214,,",
        ",,1214,,",
        "Source: made up",
    ],
)
def test_a_footer_is_neither_dropped_nor_learned_from_on_a_guess(read, footer):
    with pytest.raises(TreegenError, match=r"line 6 .*`last_line=5`"):
        read(CLEAN + footer)
    assert plain(read(CLEAN + footer, last_line=5)) == EXPECTED


def test_a_last_row_named_total_can_be_confirmed(read):
    assert len(read("firm,sales\nShell,5\nEni,3\nTotal,4\n", last_line=4)) == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("city,land,,state\nParis,France,a,open\nRome,Italy,b,shut\n", "header_line=1` or .*=2"),
        ("1,34,52000\n2,41,61000\n3,29,47000\n", "line 1 .* looks like data"),
        ("Ann,34,52000\nBo,41,61000\nCy,29,47000\n", "line 1 .* looks like data"),
        (column("3.1", "3.10", "3.9"), "'3.1' and '3.10' would be the same number"),
        (column("12E3", "120E2"), "would be the same number"),
        (column(*range(20), "true"), "line 22: 'true' is not a number"),
        (column("12%", "15"), "line 3: '15' is not in the unit of '12%'"),
        (column("$12", "€15"), "line 3: '€15' is not in the unit of"),
        (column(*["09:30", "10:15"] * 3, "25:61"), "line 8: '25:61' is not a time"),
    ],
)
def test_what_could_be_two_things_is_refused(read, text, message):
    with pytest.raises(TreegenError, match=message):
        read(text)


def test_percents_and_times_of_day(read):
    assert read(column("12%", "7.1 %", "0")).x.tolist() == [0.12, 0.071, 0]
    found = plain(read(column("9:30", "21:15:05", "12:05 AM", "")))["x"]
    assert found == [time(9, 30), time(21, 15, 5), time(0, 5), None]
    assert read(column("09:30", "10:00"), categorical=["x"]).x.tolist() == ["09:30", "10:00"]


ARFF = """% Made up.
@RELATION plants
@attribute 'leaf size' real
@attribute soil {clay, 'wet, sand', 'it\\'s'}
@attribute grade {1,2}
@DATA
1.5, clay, 1
% a comment
?,'wet, sand',2 % another
2,'it\\'s',?
"""


def test_arff(read):
    frame = read(ARFF)
    assert plain(frame) == {
        "leaf size": [1.5, None, 2],
        "soil": ["clay", "wet, sand", "it's"],
        "grade": [1, 2, None],
    }
    assert frame["grade"].dtype == "category"
    with pytest.raises(TreegenError, match=r"line 11 must have a value .* sparse"):
        read(ARFF + "{0 1.5, 1 clay, 2 1}\n")


@pytest.mark.parametrize("version", [114, 118])
def test_other_formats_are_named(tmp_path, version):
    frame = pd.DataFrame({"x": [1.5]})
    frame.to_stata(tmp_path / "t.dta", version=version)
    with closing(sqlite3.connect(tmp_path / "t.db")) as database:
        frame.to_sql("t", database)
    for name, message in ("t.dta", "Stata.*read_stata"), ("t.db", "SQLite"):
        with pytest.raises(TreegenError, match=message):
            treegen.read_table(tmp_path / name)


def test_escapes_and_formulas_in_a_workbook(tmp_path):
    need_module("openpyxl")
    path = tmp_path / "t.xlsx"
    pd.DataFrame({"x": ["a_x000D_\nb", "c_x000D_"], "n": [1, 2]}).to_excel(path, index=False)
    assert treegen.read_table(path).x.tolist() == ["a\nb", "c"]
    pd.DataFrame({"n": [3], "x": ["=A2*3"]}).to_excel(path, index=False)
    with pytest.raises(TreegenError, match="formula in B2 has no stored value"):
        treegen.read_table(path)


def test_far_dates_in_parquet_as_spark_writes_it(tmp_path):
    need_module("pyarrow")
    ends = pd.DataFrame({"ends": np.array(["9999-12-31"], "datetime64[us]")})
    options = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    ends.to_parquet(tmp_path / "t.parquet", **options)
    assert treegen.read_table(tmp_path / "t.parquet").ends[0].year == 9999


def test_too_many_columns_are_refused_before_any_is_typed(read):
    with pytest.raises(TreegenError, match="100,002 columns; the limit is 100,000"):
        read(",".join(f"c{i}" for i in range(100_002)))


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ("1,2,3", "line 1002 has 3 cells"),
        ('1,"a', "quote in line 1002 is never closed"),
        ("1,\0", "NUL bytes"),
        ("nan(1),a", r"line 1002: 'nan\(1\)' is not a number"),
        ('1,"a\nb"\n\n12 kg,a', "line 1005: '12 kg' is not a number"),
    ],
)
def test_a_fault_below_many_regular_chunks_is_named(read, monkeypatch, last, message):
    monkeypatch.setattr(delimited, "_CHUNK_CELLS", 1)
    with pytest.raises(TreegenError, match=message):
        read(column(*range(1000)) + last)


def test_no_row_is_lost_or_repeated_where_the_file_turns_irregular(read, monkeypatch):
    monkeypatch.setattr(delimited, "_CHUNK_CELLS", 1)
    frame = read(column(*range(1000)) + column(*range(1000, 1500)))
    assert frame.x.tolist() == list(range(1500))


def test_every_cell_of_the_frame_can_be_changed(read):
    frame = read(CLEAN)
    for name in frame:
        frame.loc[0, name] = frame.loc[1, name]
    assert frame.iloc[0].tolist() == frame.iloc[1].tolist()


def test_declared_values_and_the_word_none_get_no_note(read, caplog):
    read("@relation r\n@attribute a {None,soft}\n@data\nNone\nsoft\n")
    read(column("none", "soft"))
    assert not caplog.messages
