"""A row's answer depends on neither the other rows nor the columns that the model does not use.

Those may stop a run, with an error. They never change what a cell is read as.
"""

import csv

import numpy as np
import pandas as pd
from hypothesis import example, given, settings
from hypothesis import strategies as st

from treegen import TreegenError
from treegen.ir.features import Feature, Spelling
from treegen.tables.encoding import encode
from treegen.tables.reading import read_chunks, read_table

CELLS = {
    "number": ["1.250", "1,250", "0,5", "2.5", "1.234,5", "1,234.5", "7", "€1.200", "12%", "NA"],
    "date": ["01/02/2024", "13/02/2024", "02/13/2024", "01-02-03", "45-02-03", "2024-02-01"],
    "time": ["09:30", "9:30 PM", "?"],
    "category": ["007", "7", "7.0", " a", "a", "NA", "Total", "true"],
}
ANY_CELL = st.sampled_from(["", *(cell for cells in CELLS.values() for cell in cells)])
SPELLINGS = st.builds(
    Spelling,
    decimal_comma=st.booleans(),
    tidied=st.booleans(),
    date_order=st.sampled_from([None, "dmy", "mdy", "ymd"]),
    settled_marks=st.sampled_from(["", ".", ","]),
)
SEPARATORS = st.sampled_from(",;\t")


@st.composite
def columns(draw):
    """A feature, and some cells for it."""
    kind = draw(st.sampled_from(["number", "date", *CELLS]))
    categories = ("007", "7", "a") if kind == "category" else ()
    feature = Feature("x", kind, categories, spelling=draw(SPELLINGS))
    return feature, draw(st.lists(st.sampled_from(CELLS[kind]), min_size=1, max_size=3))


def saved(factory, cells, others, separator):
    path = factory.getbasetemp() / "independent.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        rows = [("other", "x"), *zip(others, cells, strict=False)]
        csv.writer(file, delimiter=separator).writerows(rows)
    return path


def unless_refused(function):
    try:
        return function()
    except TreegenError:
        return None


def in_frame(rows, feature):
    return encode(rows, [feature], [0])[0][0]


def in_file(path, feature):
    chunks = read_chunks(path, [feature], every_row=True)
    return in_frame(pd.concat(chunk.rows for chunk in chunks), feature)


@settings(max_examples=150)
@given(columns(), st.data(), SEPARATORS)
def test_other_rows_never_change_a_value(tmp_path_factory, column, data, separator):
    feature, (cell, *rest) = column
    values = set()
    for cells in [cell], [cell, *rest], [cell, data.draw(st.sampled_from(CELLS[feature.kind]))]:
        path = saved(tmp_path_factory, cells, "aaa", separator)
        for read, source in (in_file, path), (in_frame, {"x": cells}):
            found = unless_refused(lambda: read(source, feature))  # noqa: B023
            if found is not None:
                assert len(found) == len(cells)
                values.add((read, repr(found[0])))
    assert len(values) == len({read for read, _ in values})


@settings(max_examples=100)
@given(columns(), st.lists(ANY_CELL, min_size=3, max_size=3), SEPARATORS)
@example((Feature("x"), ["1.250", "2.375"]), ["0,5", "1,2", "Total"], ",")
def test_unused_columns_change_nothing(tmp_path_factory, column, others, separator):
    feature, cells = column
    plain, awkward = (
        unless_refused(lambda: in_file(saved(tmp_path_factory, cells, each, separator), feature))  # noqa: B023
        for each in ("aaa", others)
    )
    np.testing.assert_equal(awkward, plain)


@given(columns(), st.lists(ANY_CELL, min_size=3, max_size=3), SEPARATORS)
def test_nor_do_other_columns_in_training(tmp_path_factory, column, others, separator):
    def read(others):
        path = saved(tmp_path_factory, column[1], others, separator)
        frame = read_table(path, ignore=["other"], header_line=1, last_line=4)
        return frame["x"].astype(str).fillna("").tolist()

    assert unless_refused(lambda: read(others)) == unless_refused(lambda: read("aaa"))
