"""The report in a real browser."""

import base64
import json
import re
import subprocess
from itertools import product

import pandas as pd
import pytest

import treegen
from tests.analysis.browser import chromium, requests
from tests.conftest import need_module, need_program
from tests.samples import SAMPLES

CSS = "css selector"
SHOWN = "#rules tbody tr:not([hidden])"


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    need_module("matplotlib")
    with chromium(tmp_path_factory.mktemp("profile")) as started:
        yield started


@pytest.fixture
def visit(driver, tmp_path):
    """Opens a report. Afterwards it must have asked for nothing and logged nothing."""
    path = tmp_path / "report.html"

    def open_report(*arguments, width=1280, **options):
        screen = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        path.write_text(treegen.report(*arguments, **options), encoding="utf-8")
        driver.get(path.as_uri())
        root = "document.documentElement"
        assert driver.execute_script(f"return {root}.scrollWidth <= {root}.clientWidth")
        return driver

    yield open_report
    assert (set(requests(driver)), driver.get_log("browser")) == ({path.as_uri()}, [])


def texts(page, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)"
    return page.execute_script(script, selector)


def rule_ids(page, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map((e) => +e.dataset.rule)"
    return page.execute_script(script, selector)


def fill(page, row):
    def entry(value):
        if pd.isna(value):
            return None
        return value.date().isoformat() if isinstance(value, pd.Timestamp) else value

    script = """
        const row = new Map(JSON.parse(arguments[0]));
        for (const field of document.querySelectorAll("[data-column]")) {
          const value = row.get(JSON.parse(field.dataset.column)) ?? null;
          const same = (option) => JSON.parse(option.value || "null") === value;
          field.value = field.options ? [...field.options].find(same).value : value;
          field.dispatchEvent(new Event("input", { bubbles: true }));
        }"""
    page.execute_script(script, json.dumps([(name, entry(x)) for name, x in row.items()]))


def test_the_form_lights_the_rule_of_each_row(visit, churn):
    model = treegen.learn(churn, "churn", max_depth=5, prune=False)
    page, rows = visit(model, churn), churn[:30]
    assert rows.isna().any(axis=None)
    assert texts(page, "#scores h2") == ["Scores on the 1,200 training rows"]
    expected = zip(model.apply(rows), model.predict(rows), strict=True)
    for row, (rule, label) in zip(rows.to_dict("records"), expected, strict=True):
        fill(page, row)
        assert rule_ids(page, "tr.lit") == rule_ids(page, "svg .lit") == [rule]
        assert texts(page, "#prediction")[0].startswith(f"churn: {label} (")
    page.find_element(CSS, "[type=reset]").click()
    assert rule_ids(page, ".lit") == []


def test_typing_gives_a_number_or_names_the_bad_field(visit, iris):
    model = treegen.learn(iris[["petal length", "petal width"]], "petal width", max_depth=2)
    page = visit(model)
    field = page.find_element(CSS, "form input")
    field.send_keys("5.5\n")
    assert texts(page, "#prediction") == [f"petal width: {model.predict([[5.5]])[0]:.6g}"]
    field.send_keys("e")
    assert texts(page, "#reason") == ["petal length is incomplete or not valid."]
    assert rule_ids(page, ".lit") == []


def test_the_rules_sort_and_search(visit, tennis):
    model = treegen.learn(tennis, "PlayTennis", algorithm="id3")
    page = visit(model, tennis)
    assert texts(page, "#confusion tbody td") == ["5", "0", "0", "9"]
    by_rows = page.find_elements(CSS, "#rules th button")[3]
    for expected in [4, 3, 3, 2, 2], [2, 2, 3, 3, 4]:
        by_rows.click()
        assert [model.rules.by_id(i).support for i in rule_ids(page, SHOWN)] == expected
    search = page.find_element(CSS, "#rules input")
    search.send_keys("sunny YES")
    [found] = texts(page, SHOWN + " .premise")
    assert found == 'Outlook is "Sunny" AND Humidity is "Normal"'
    search.send_keys(" snow")
    assert page.find_element(CSS, "#no-match").is_displayed()


def test_names_stay_text(visit):
    odd = ["</script><b>x", "<!--<script>", "$a_$ 纹理", "'\"\\&amp;{0}"]
    table = pd.DataFrame({odd[0]: odd * 4, odd[2]: ([0.5] * 4 + [1.5] * 4) * 2})
    table[odd[1]] = (odd[:2] * 2 + odd[2:] * 2) * 2
    model = treegen.learn(table, odd[1], algorithm="id3")
    page = visit(model, table, title=odd[0], lang="zh")
    assert page.title == odd[0]
    assert len(texts(page, "script")) == 2
    assert not [text for text in texts(page, "b") if text.startswith("x")]
    assert set(odd) <= set(texts(page, ".plot text"))
    for row, rule in zip(table[:8].to_dict("records"), model.apply(table[:8]), strict=True):
        fill(page, row)
        assert rule_ids(page, "tr.lit") == [rule]


def test_a_forest_gives_no_one_rule_as_the_reason(visit, sklearn, iris):
    forest = sklearn.ensemble.RandomForestClassifier(7, random_state=0)
    model = treegen.convert(forest.fit(iris.iloc[:, :4], iris["species"]), target="species")
    page, row = visit(model, iris), iris.iloc[[70], :4]
    fill(page, row.iloc[0])
    assert rule_ids(page, "tr.lit") == model.apply(row)[0].tolist()
    share = 100 * forest.predict_proba(row).max()
    [label] = forest.predict(row)
    answer = f"species: {label} (probability of {label}: {share:.3g}%)"
    assert texts(page, "#prediction") == [answer]
    assert texts(page, "#reason") == [
        "All 7 trees add to this answer, so no one rule is the reason."
    ]


def test_a_large_forest_stays_small(visit, sklearn, churn):
    rows = churn[["monthly_fee", "support_calls"]]
    forest = sklearn.ensemble.ExtraTreesRegressor(60, random_state=0).fit(rows, range(len(rows)))
    model = treegen.convert(forest)
    assert len(model.rules) > 30_000
    page = visit(model)
    assert len(page.page_source) < 1_500_000
    assert texts(page, "form") == []
    folded = page.find_element(CSS, "[data-rules]")
    ids = [int(n) for n in re.findall(r"\d+", folded.get_attribute("data-rules"))]
    folded.click()
    assert rule_ids(page, SHOWN) == list(range(ids[0], ids[-1] + 1))


def test_a_single_leaf_has_no_form(visit, iris):
    page = visit(treegen.learn(iris, "species", max_depth=0), iris)
    assert rule_ids(page, "[data-rule]") == [1, 1]
    assert texts(page, "form, #regions") == []


@pytest.fixture(scope="module")
def large(churn):
    """A tree with too many leaves to draw at first."""
    model = treegen.learn(churn, "churn", prune=False)
    assert len(model.rules) > 100
    return model


def search(page, query):
    box = page.find_element(CSS, "#rules input")
    box.clear()
    box.send_keys(query)
    return set(rule_ids(page, SHOWN))


def test_it_opens_with_the_segments_and_then_the_gains(visit, churn):
    model, test = treegen.learn(churn[:900], "churn"), churn[900:]
    page = visit(model, test, held_out=True)
    order = [section.get_attribute("id") for section in page.find_elements(CSS, "section")]
    assert order[:3] == ["segments", "gains", "rules"]
    assert page.find_element(CSS, "#gains polyline").rect["y"] < 900
    assert "Across 300 held-out rows" in texts(page, "#segments .lead")[0]
    by_rule = (test["churn"] == "yes").groupby(model.apply(test))
    ids = [int(text.split()[1]) for text in texts(page, "#segments a")]
    assert set(ids) >= {rule.id for rule in model.rules if rule.prediction == "yes"}
    rates = [float(text[:-1]) / 100 for text in texts(page, "#segments b")]
    assert rates == pytest.approx(by_rule.mean()[ids].tolist(), abs=0.006)
    assert [int(text.split()[0]) for text in texts(page, ".size")] == by_rule.size()[ids].tolist()
    assert "Correct" not in texts(page, "#rules thead")[0]


def test_a_large_tree_zooms_opens_and_lights_up_with_the_table(visit, large):
    page = visit(large)

    def text_height():
        return page.execute_script("return 12 * picture().getScreenCTM().a")

    opening = text_height()
    assert opening > 10.9
    page.find_element(CSS, "#zoom-in").click()
    assert text_height() > opening
    page.find_element(CSS, "[data-rules]").click()
    assert len(rule_ids(page, "svg [data-rule]")) == len(large.rules)
    for clicked, rule in ("svg [data-rule='40'] text:last-child", 40), ("#rule-7 .premise", 7):
        element = page.find_element(CSS, clicked)
        page.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
        element.click()
        assert rule_ids(page, "tr.lit") == rule_ids(page, "svg .lit") == [rule]


@pytest.mark.parametrize(("lang", "says", "rule"), [("en", "is", "rule"), ("zh", "为", "规则")])
def test_a_search_finds_what_it_names(visit, lang, says, rule):
    rows = product(["male", "female"], ["Yes", "No"], [6_997.5, 7_002.5])
    table = pd.DataFrame(list(rows), columns=["sex", "Partner", "paid"])
    table["Churn"] = ["Yes", "No", "No", "Yes", "No", "Yes", "Yes", "No"]
    model = treegen.learn(table, "Churn", algorithm="id3")
    page, ids = visit(model, lang=lang), model.apply(table)
    assert len(set(ids)) == 8
    assert search(page, f"Churn {says} Yes") == set(ids[table["Churn"] == "Yes"])
    assert search(page, "male") == set(ids[table["sex"] == "male"])
    assert search(page, "7000") == set(ids)  # each is on one side of "7,000"
    assert search(page, "7002") == set()
    assert search(page, f"{rule} 4") == {4}
    assert re.findall(r"\d+", texts(page, "#shown")[0]) in (["1", "8", "4"], ["4", "8", "1"])
    search(page, "female")
    page.find_elements(CSS, "#rules option")[1].click()
    assert set(rule_ids(page, SHOWN)) == set(ids[(table.sex == "female") & (table.Churn == "No")])


def test_a_narrow_page_shows_whole_rules(visit, churn):
    test = churn[900:].assign(churn=churn["churn"][:300].to_numpy())  # so that rules fail
    page = visit(treegen.learn(churn[:900], "churn"), test, held_out=True, width=390)
    script = """return [...document.querySelectorAll("#rules tbody td, #segments li > div")].map(
        (cell) => cell.getBoundingClientRect().left + cell.scrollWidth)"""
    frame = page.find_element(CSS, "#rules .scroll").rect
    assert texts(page, "#rules .flag")
    assert max(page.execute_script(script)) <= frame["x"] + frame["width"] + 1 < 390


def test_a_printed_page_has_headings_and_says_if_it_is_filtered(visit, large):
    page = visit(large)
    shown = search(page, "churn is yes")
    a4 = {"paperWidth": 8.27, "paperHeight": 11.69}
    pdf = base64.b64decode(page.execute_cdp_cmd("Page.printToPDF", a4)["data"])
    command = [need_program("pdftotext"), "-layout", "-", "-"]
    text = subprocess.run(command, input=pdf, capture_output=True, check=True).stdout.decode()
    assert f"Filtered: showing {len(shown)} of {len(large.rules)} rules" in text
    line = re.compile(r"^ *(\d+) .* churn is yes .*\dx$", re.MULTILINE)
    sheets = [sheet for sheet in text.split("\f") if line.search(sheet)]
    assert len(sheets) > 1
    assert all(re.search(r"Rule +If +Then +Rows", sheet) for sheet in sheets)
    assert set(map(int, line.findall(text))) == shown


def test_the_form_marks_what_it_assumed_and_reads_a_time(visit):
    model = treegen.Model(SAMPLES["edited"])  # a list with ids of its own and no probabilities
    page, row = visit(model), {"tenure": 12, "called": "18:30:00"}
    fill(page, row)
    assert texts(page, ".assumed span") == ["plan", "joined", "autopay"]
    assert "taken as missing: plan, joined, autopay" in texts(page, "#assumed")[0]
    assert (rule_ids(page, "tr.lit"), texts(page, "#prediction")) == ([30], ["churn: no"])
