"""The excel target, in LibreOffice. That is slow to start, so each run tries many things."""

import io
import math
import re
from dataclasses import replace
from datetime import datetime, time
from random import Random

import openpyxl
import pandas as pd
import pytest
from hypothesis import Phase, assume, given, settings
from hypothesis import strategies as st

import treegen
from tests.cli.shell import shell
from tests.codegen.models import chain, model_of, random_model, stump
from tests.codegen.test_round_trip import AWKWARD, any_text
from tests.conftest import EXAMPLES, need_program
from tests.samples import SAMPLES
from tests.strategies import PLAIN_TEXT, decoded, encoded_rows, single_models
from treegen.checking.runners import Fault
from treegen.checking.runners.excel import last_column
from treegen.codegen.excel.xlsx import table_sheet, xlsx
from treegen.ir.conditions import Among, Within
from treegen.ir.features import Feature, Spelling
from treegen.ir.trees import Leaf, ordered_list

INF, ERROR = math.inf, Fault("#VALUE!")


@pytest.fixture
def _office():
    need_program("soffice")


in_office = pytest.mark.usefixtures("_office")


def check(model, **options):
    result = treegen.verify(model, "excel", **options)
    assert result.ok, result
    return result


def listed(features, conditions):
    """Predicts the place, from 1, of the first condition that holds; else 0."""
    rules = [([each], Leaf((n + 1.0,))) for n, each in enumerate(conditions)]
    return model_of(features, [ordered_list(rules, Leaf((0.0,)))])


@pytest.mark.slow
@in_office
@pytest.mark.parametrize("text", [PLAIN_TEXT, any_text("excel")], ids=["plain", "unicode"])
@settings(max_examples=5, phases=[Phase.generate])  # shrinking would take minutes
@given(data=st.data())
def test_any_tree_or_list_verifies(text, data):
    model = data.draw(single_models(text).filter(lambda model: model.used_features))
    assume(not re.search(r"\\x00|\\ufff[ef]", repr(model)))  # such text is refused
    names = [feature.name for feature in model.features]
    rename = {x: f"column {i}" for i, x in enumerate(names) if x.isspace() or not x.isprintable()}
    rows = decoded(model, data.draw(encoded_rows(model)))
    check(treegen.Model(model), data=rows, rename=rename, rule_id=data.draw(st.booleans()))


@in_office
def test_a_list_of_every_kind_of_column_verifies_by_label_and_by_id():
    result = check(treegen.Model(SAMPLES["edited"]))
    assert [each.compared for each in result.checks] == [("predictions",), ("rule ids",)]
    assert result.rules_covered == 4


@in_office
def test_limits_divide_numbers_of_15_digits():
    random = Random(0)
    cuts = {random.uniform(-10, 10) * 10 ** random.randint(-20, 20) for _ in range(50)}
    cuts |= {0.0, -5e-324, 1e-35, 0.1 + 0.2, 6.5, 6.499999999999985, -999.0, 2.0**53, 1.7e308}
    feature = Feature("x", spelling=Spelling(missing=("-999",)))
    conditions = [Within(int(x != -999), ((-INF, x),), False) for x in sorted(cuts)]
    model = listed([feature, Feature("z")], conditions)
    check(model, rule_id=True)
    numbers = re.findall(r"[<>]=?-?([\d.]+)", treegen.emit(model, "excel"))
    assert max(len(x.replace(".", "").strip("0")) for x in numbers) == 15


@in_office
def test_verify_says_when_rounding_changes_a_rule():
    threshold = 673969238.1503887
    rows = pd.DataFrame({"x": [threshold, 1 / 3]})
    result = check(stump(Feature("x"), threshold), data=rows, rule_id=True)
    assert "changes the rule for 1 of your rows" in str(result)


@pytest.mark.slow
@in_office
def test_awkward_text_stays_text():
    more = "=1+1", "*", "~?", "_x0041_", "IFS(", "[@[a]]", "\x01", "\U000e0001", "😀" * 200, "a  b"
    texts = (*AWKWARD, *more, "<&>", "é", "e\u0301", "É", "")
    names = ["a'b [c] #1 @x", ' "体温" 😀,=', "answer"]
    features = [Feature(name, "category", texts) for name in names]
    rules = [
        ([Among(i % 3, frozenset({i}), False, False)], Leaf((), label=i)) for i in range(len(texts))
    ]
    model = model_of(
        features, [ordered_list(rules, Leaf((), label=0))], texts, base=(0.0,) * len(texts)
    )
    check(model, rule_id=False)
    strings = re.findall(r'"((?:[^"]|"")*)"', treegen.emit(model, "excel"))
    assert max(len(each.encode("utf-16-le")) // 2 for each in strings) <= 255


@in_office
def test_a_long_chain_continues_in_another_ifs():
    feature = Feature("x", "category", tuple(a + b for a in "ghijklmnopqrs" for b in "abcdefghijk"))
    model = listed([feature], [Among(0, frozenset({i}), False, False) for i in range(140)])
    assert treegen.emit(model, "excel").count("IFS(") == 2
    assert check(model, rule_id=False).rules_covered == 141


@pytest.mark.slow
@in_office
@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("<=6.5", "<6.5"),
        ("AND(ISNUMBER([@[tenure]]),", "AND("),
        ('"pro"', '"Pro"'),
        ("TIME(17,0,0)", "TIME(17,0,1)"),
        ("IFS(", "IFS(("),
    ],
)
def test_corruptions_are_caught(right, wrong):
    model = treegen.Model(SAMPLES["list"])
    formula = treegen.emit(model, "excel")
    assert right in formula
    assert not treegen.verify(model, "excel", code=formula.replace(right, wrong)).ok


def one_each(feature):
    codes = range(len(feature.categories))
    conditions = [Among(0, frozenset({code}), False, False) for code in codes]
    return feature, [*conditions, Among(0, frozenset(), False, True)]


def split(feature, threshold):
    return feature, [Within(0, ((-INF, threshold),), False), Within(0, (), True)]


PADDED = Spelling(missing=("?",), tidied=True, padding="\t")
# A column, its conditions, and cells with the place of the condition that each should pass.
CELLS = [
    (
        *split(Feature("n", spelling=Spelling(missing=("-999", "unknown"))), 5.0),
        [
            (0, 1),
            (6, 0),
            (None, 2),
            (" ", 2),
            ("NA", 2),
            (-999, 2),
            ("Unknown", 2),
            ("3 kg", ERROR),
        ],
    ),
    (
        *split(Feature("d", "date", spelling=Spelling(missing=("9999-12-31",))), 86_400 + 59.0),
        [
            (datetime(1970, 1, 2, 0, 0, 59, 900_000), 1),
            (datetime(1970, 1, 2, 0, 1), 0),
            (datetime(9999, 12, 31), 2),
            (None, 2),
            ("28/07/2024", ERROR),
        ],
    ),
    (*split(Feature("t", "time"), 59.0), [(time(), 1), (None, 2), (datetime(2024, 1, 1), ERROR)]),
    (
        *one_each(Feature("b", "boolean", (False, True))),
        [(False, 1), (0, 1), ("TRUE", 2), (1, 2), (None, 3), ("n/a", 3), ("maybe", ERROR)],
    ),
    (*one_each(Feature("c", "category", (0, 7))), [(0, 1), (8, 0), (None, 3), ("x", ERROR)]),
    (
        *one_each(Feature("codes", "category", (0, 7), refuses=("fractions",))),
        [(7, 2), (8, 0), (None, 3), ("NA", 3), (7.5, ERROR)],
    ),
    (
        *one_each(Feature("typed", "category", ("02134", "true", "09:00", "2024-07-28", "00"))),
        [
            *[(2134, 1), ("2134", 0), (True, 2), (time(9), 3), (datetime(2024, 7, 28), 4)],
            *[(0, 5), (None, 6), (77, 0)],
        ],
    ),
    (
        *one_each(Feature("unclear", "category", ("3.1", "3.10", "5%", "4"))),
        [("3.10", 2), (3.1, ERROR), (0.05, ERROR), (4, 4), (None, 5)],
    ),
    (*one_each(Feature("yes", "category", ("Yes", "No"))), [("No", 2), ("NO", 0), (True, ERROR)]),
    (
        *one_each(Feature("padded", "category", ("a", "a b", "a  c"), spelling=PADDED)),
        [("\t a ", 1), (" a b", 2), ("a  b", 0), ("a\tb", 0), ("a  c ", 3), ("a c", 0), (" ?", 4)],
    ),
]


@in_office
def test_cells_are_read_as_predict_reads_them_or_are_errors():
    cases = [(place, *pair) for place, (_, _, pairs) in enumerate(CELLS) for pair in pairs]
    columns = {"model": [place + 1 for place, _, _ in cases]}
    formulas = []
    for place, (feature, conditions, pairs) in enumerate(CELLS):
        columns[feature.name] = [cell if at == place else None for at, cell, _ in cases]
        model = listed([feature], conditions)
        formulas.append(treegen.emit(model, "excel")[1:-1])
        for cell, answer in pairs:
            if answer != ERROR:
                assert model.predict(pd.DataFrame({feature.name: [cell]}, dtype=object)) == [answer]
    formula = f"=CHOOSE([@model],{','.join(formulas)})"
    answers = last_column(xlsx(table_sheet("Rows", columns, {"y": (formula, [None] * len(cases))})))
    assert [(*case[:2], got) for case, got in zip(cases, answers, strict=True)] == cases


@in_office
def test_the_workbook_answers_for_rows_that_are_added(tmp_path):
    path, saved = tmp_path / "rules.xlsx", tmp_path / "model.json"
    shell(f"treegen learn {EXAMPLES}/churn.csv --target churn -o {saved} -o {path}")
    model, book = treegen.load(saved), openpyxl.load_workbook(path)
    del book["Rules"]
    sheet, rows = book["Table"], treegen.read_table(EXAMPLES / "churn.csv").head(200)
    (*names, _, _), first, *_ = sheet.values
    sheet.delete_rows(2, sheet.max_row)
    for row in rows[names].astype(object).itertuples(index=False):
        sheet.append([*(None if pd.isna(x) else x for x in row), *first[-2:]])
    sheet.tables["Table1"].ref = sheet.tables["Table1"].autoFilter.ref = sheet.dimensions
    book.save(file := io.BytesIO())
    assert last_column(file.getvalue()) == model.apply(rows).tolist()


def workbook_of(model, folder, flags=""):
    model.save(folder / "model.json")
    shell(f"treegen emit {folder}/model.json -o {folder}/rules.xlsx {flags}")
    return folder / "rules.xlsx"


def test_the_workbook_has_the_rules_and_a_row_for_each(tmp_path):
    model = treegen.Model(SAMPLES["edited"])
    path = workbook_of(model, tmp_path)
    words = {cell for row in openpyxl.load_workbook(path)["Rules"].values for cell in row}
    assert {rule.premise for rule in model.rules} <= words
    sheet = openpyxl.load_workbook(path)["Rules"]
    assert sheet.row_dimensions[sheet.max_row].height > 45  # room for the closing paragraph
    table = pd.read_excel(path, "Table")
    assert table["rule_id"].tolist() == model.apply(table).tolist() == [7, 2, 30, 4]
    assert table["prediction"].tolist() == model.predict(table).tolist()
    assert (table["tenure"] % 1 == 0).all()
    assert path.read_bytes() == workbook_of(model, tmp_path).read_bytes()
    assert openpyxl.load_workbook(workbook_of(model, tmp_path, "--lang zh")).sheetnames[0] == "规则"


def test_only_the_two_answer_columns_are_formulas(tmp_path):
    model = stump(Feature("=1+1", "category", ("=2+2", "=3+3")), group=[0])
    book = openpyxl.load_workbook(workbook_of(model, tmp_path))
    cells = [cell for sheet in book for row in sheet for cell in row]
    assert [cell.coordinate for cell in cells if cell.data_type == "f"] == ["B2", "C2", "B3", "C3"]
    assert [cell.value for cell in book["Table"]["A"]] == ["=1+1", "=2+2", "=3+3"]


def test_rename_gives_a_column_its_heading():
    formula = treegen.emit(stump(Feature("a\nb"), 1.0), "excel", rename={"a\nb": "a b"})
    assert "[@[a b]]<=1" in formula


TWINS = listed([Feature("a"), Feature("A")], [Within(i, ((-INF, 1.0),), False) for i in (0, 1)])
LONG_CLASS = replace(SAMPLES["list"], classes=(0, 2**53 - 1))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (chain(200), "8,192 characters"),
        (random_model(1, [Feature("a")], 2, 3, [0.5, 1.5]), "distill"),
        (TWINS, "cannot tell the columns 'a' and 'A' apart"),
        (stump(Feature("a\nb"), 1.0), "rename="),
        (stump(Feature("a", "category", ("\0", "b")), group=[0]), "cannot hold the text"),
        (stump(Feature("a", "date"), -3e9), "March 1900"),
        (treegen.Model(LONG_CLASS), "15 digits"),
    ],
)
def test_what_excel_cannot_hold_is_refused(model, message):
    with pytest.raises(treegen.TreegenError, match=message):
        treegen.emit(model, "excel")
