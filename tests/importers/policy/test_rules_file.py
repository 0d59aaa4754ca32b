import logging
import re
from contextlib import suppress
from dataclasses import replace
from random import Random

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import treegen
from tests.conftest import EXAMPLES
from tests.samples import SAMPLES
from tests.strategies import PLAIN_TEXT, decoded, encoded_rows, single_models

CHURN = treegen.read_table(EXAMPLES / "churn.csv")
LIST = treegen.emit(treegen.Model(SAMPLES["list"]), "rules")
WORDS = st.sampled_from(
    ["is", "if", "not new", "年龄", "a  b", "“q”", "1", "x#y", "rows", "check 1"]
)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("rules") / "policy.rules"

    def load(text):
        path.write_bytes(text.encode())
        return treegen.load(path)

    return load


def supports(model):
    return {rule.id: rule.support for rule in model.rules}


@settings(max_examples=150)
@given(single_models(PLAIN_TEXT | WORDS | st.text(st.characters(codec="utf-8"))), st.data())
def test_any_tree_or_list_reads_back_unchanged(read, ensemble, data):
    model = treegen.Model(ensemble)
    again = read(treegen.emit(model, "rules"))
    rows = decoded(ensemble, data.draw(encoded_rows(ensemble)))
    assert (again.features, again.target, again.classes) == (
        model.features,
        model.target,
        model.classes,
    )
    assert again.predict(rows).tolist() == model.predict(rows).tolist()
    assert again.apply(rows).tolist() == model.apply(rows).tolist()
    assert supports(again) == supports(model)
    assert treegen.diff(model, again).same
    if ensemble.has_probabilities:
        assert again.predict_proba(rows).tolist() == model.predict_proba(rows).tolist()


@pytest.mark.parametrize("name", ["list", "edited", "number-list"])
def test_a_list_is_written_again_as_it_was(read, name):
    text = treegen.emit(treegen.Model(SAMPLES[name]), "rules")
    assert treegen.emit(read(text), "rules") == text


def test_held_out_figures_and_markers_survive(read, tmp_path):
    decided = read(treegen.emit(treegen.Model(SAMPLES["decided"]), "rules")).ensemble
    assert decided.trees[0].held_out == SAMPLES["decided"].trees[0].held_out
    assert decided.provenance == SAMPLES["decided"].provenance
    (tmp_path / "t.csv").write_text("x,y\n" + "-999,hi\n1,lo\n9,hi\n" * 20)
    marked = treegen.learn(treegen.read_table(tmp_path / "t.csv", missing=["-999"]), "y")
    assert read(treegen.emit(marked, "rules")).predict({"x": [-999]}).tolist() == ["hi"]


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: re.sub(r'"([^"\n]*)"', r"“\1”", text),
        lambda text: re.sub(
            r"\b(IF|AND|THEN|OTHERWISE|TARGET|COLUMN|Rule)\b", lambda m: m[0].lower(), text
        ),
        lambda text: re.sub(
            r"\b(is|not|or less|or missing|to|date)\b(?!\w)", lambda m: m[0].upper(), text
        ),
        lambda text: re.sub(r"\n +", " ", text),
    ],
    ids=["windows", "curly quotes", "lower case", "upper case", "one line"],
)
def test_the_way_a_file_is_typed_makes_no_difference(read, resave):
    assert treegen.emit(read(resave(LIST)), "rules") == LIST


def test_a_file_written_from_nothing(read):
    model = read("""
        GROUP 沿海: 上海, "New York"
        if 年龄 < 18 then refuse   # the law
        if 城市 is 沿海 and monthly income is at least 2,500.50 and member is true then accept
        else if joined is between 2020-01-01 and 2020-12-31 then ask
        if 城市 = Oslo or Bergen and 年龄 is 30 to 40 then ask
        otherwise refuse
    """)
    columns = ["年龄", "城市", "monthly income", "member", "joined"]
    rows = [
        (17.5, "上海", 9000, True, "2020-05-05"),
        (18, "New York", 2500.5, True, None),
        (50, "上海", None, True, "2020-12-31 23:59"),
        (40, "Bergen", 0, None, None),
        (40.1, "Bergen", 0, None, "2021-01-01"),
    ]
    assert model.apply(pd.DataFrame(rows, columns=columns)).tolist() == [1, 2, 3, 4, 5]
    assert model.rules[0].comment == "the law"
    assert "城市 is 沿海" in treegen.emit(model, "rules")
    with pytest.raises(treegen.TreegenError, match="recount"):
        model.predict_proba(pd.DataFrame(rows, columns=columns))


def test_the_file_in_the_manual(read):
    manual = (EXAMPLES.parent / "docs" / "editing.md").read_text(encoding="utf-8")
    model = read(re.search(r"```rules\n(.*?)```", manual, re.DOTALL)[1])
    rows = {"plan": ["family"] * 3, "support_calls": [9, 4.6, 4.5], "monthly_fee": [95, -999, 5]}
    assert model.apply(rows).tolist() == [7, 1, 2]


def test_ids_survive_edits_into_sql(read):
    header, first, _second, *rest = LIST.split("\nRule ")
    added = '40: IF plan is "family" THEN no\n'
    model = read("\nRule ".join([header, added, rest[0], first, rest[1]]))
    assert [rule.id for rule in model.rules] == [40, 3, 1, 4]
    assert re.findall(
        r"(?:THEN|ELSE) (\d+)\b", treegen.emit(model, "sql", dialect="duckdb", rule_id=True)
    )[-4:] == ["40", "3", "1", "4"]


@pytest.mark.parametrize(
    ("old", "new", "kept"),
    [
        ("autopay is true", "autopay is false", {1}),
        ("at or after 17:00:00", "at or after 18:00", {1, 2}),
        ("yes 80", "yes 99", {2, 3, 4}),
        ("THEN churn is no", "THEN churn is yes", {1, 2, 3, 4}),
        ("tenure is 6 or less", "tenure <= 6.5", {1, 2, 3, 4}),
    ],
    ids=["a condition", "a later cut", "a figure", "a label", "the same in other words"],
)
def test_only_figures_that_an_edit_may_change_are_withheld(read, old, new, kept):
    assert old in LIST
    assert {i for i, rows in supports(read(LIST.replace(old, new))).items() if rows} == kept


@given(st.randoms())
def test_no_figure_is_stale_after_any_edit(read, random):
    header, *rules = treegen.emit(CHURN_TREE, "rules").partition("\n## What")[0].split("\nRule ")
    rules = random.sample(rules, random.randint(3, len(rules)))
    rules[0] = re.sub(
        r"\d+(?= or (less|more))", lambda m: str(int(m[0]) + random.choice([-1, 0, 1])), rules[0]
    )
    model = read("\nRule ".join([header, *rules, "99: OTHERWISE no"]))
    fired = model.apply(CHURN)
    assert all(rule.support in (None, (fired == rule.id).sum()) for rule in model.rules)


CHURN_TREE = treegen.learn(CHURN, "churn")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "IF tenure",
            "IF tenrue",
            r"line 12, column 12: .* 'tenrue'; did you mean 'tenure'",
        ),
        ("churn is yes", "churn is yess", r"line 14, column 23: .*did you mean 'yes'"),
        ("THEN churn is yes", "THNE churn is yes", r"line 14, column 9: .*meant to be THEN"),
        ("6 or less", '"six"', r"line 12, column 22: 'tenure' is a number"),
        ("6 or less", "at most 6,5", "decimals with a point"),
        ("2023-12-31", "2023-02-30", r"line 17, .*not a date"),
        ("Rule 3:", "Rule 1:", r"line 22, column 1: line 12 has rule 1 already"),
        ('AND plan is not "pro"', 'OR plan is "pro"', "write two rules"),
        ('not "pro"', 'not "pro', "closing quote"),
        ("OTHERWISE", "IF tenure is present THEN", r"no rule .* tenure is missing.*OTHERWISE"),
        ("Rule 1:", "OTHERWISE no\nRule 1:", r"line 13: .*after the OTHERWISE on line 12"),
    ],
)
def test_an_error_gives_the_place_and_the_cause(read, old, new, message):
    with pytest.raises(treegen.TreegenError, match=rf"policy\.rules: .*{message}"):
        read(LIST.replace(old, new, 1))


def test_warnings(read, caplog):
    hidden = 'Rule 9: IF tenure is 3 AND plan is "basik" THEN no\nRule 2:'
    with caplog.at_level(logging.WARNING, "treegen"):
        read(LIST.replace("Rule 2:", hidden))
    assert (
        "line 17, column 36: 'plan' has no category 'basik'; did you mean 'basic'?" in caplog.text
    )
    assert "line 17: rule 9 can never fire: earlier rules take all its rows" in caplog.text


PIECES = [
    *re.findall(r"\w+|\s+|.", LIST),
    "1e999",
    "\\ud800",
    '"\\ud800"',
    "0",
    "true",
    "text",
    "\x00",
    "{}",
]


@settings(max_examples=400)
@given(
    st.lists(st.tuples(st.integers(150, len(PIECES)), st.sampled_from(["", *PIECES])), max_size=3)
)
def test_a_damaged_file_is_read_or_refused_with_a_message(read, edits):
    pieces = re.findall(r"\w+|\s+|.", LIST)
    for place, piece in edits:
        pieces[place % len(pieces)] = piece
    with suppress(treegen.TreegenError):
        model = read("".join(pieces))
        assert treegen.diff(model, read(treegen.emit(model, "rules"))).same


@pytest.mark.parametrize(
    ("condition", "taken"),
    [
        ("=> 5", [5, 6]),
        ("=< 5", [4, 5]),
        ("is over 5", [6]),
        ("is under 5", [4]),
        ("is over 4 and under 6", [5]),
        ("is 5 or above", [5, 6]),
        ("is 4 or above 5", [4, 6]),
        ("is greater than or equal to 5", [5, 6]),
        ("is one of (4,6)", [4, 6]),
    ],
)
def test_limits_as_people_type_them(read, condition, taken):
    model = read(f"IF x {condition} THEN 1.\nOTHERWISE 0.")
    assert model.classes == (0, 1)
    assert model.predict({"x": [4, 5, 6]}).tolist() == [int(x in taken) for x in (4, 5, 6)]


def test_labels_with_full_stops_and_leading_zeros(read):
    stops = read("IF x > 2 THEN yes.\nOTHERWISE IF x > 1 THEN yes\nOTHERWISE 否。")
    assert stops.classes == ("yes", "否")
    assert read("IF x > 2 THEN 01\nOTHERWISE 10").classes == ("01", "10")


@pytest.mark.parametrize("header", ["", "COLUMN state: new, used\n"])
def test_new_is_a_category_like_any_other(read, header):
    model = read(f"{header}IF state is new THEN a\nOTHERWISE b")
    assert model.predict({"state": ["new", "used", "broken"]}).tolist() == ["a", "b", "b"]


def test_a_category_that_is_named_as_a_keyword(read):
    model = read('COLUMN x: "missing", "found"\nIF x is (missing) THEN a\nOTHERWISE b')
    again = read(treegen.emit(model, "rules"))
    assert again.predict({"x": [None, "missing"]}).tolist() == ["a", "b"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("COLUMN x: present, absent\nIF x is present", 'ambiguous; write "present"'),
        ('COLUMN x: started, "not started"\nIF x is not started', "ambiguous"),
        ("IF x is null", 'write "is missing"'),
        ("IF x is one of (pro, missing)", 'write "is missing"'),
        ("IF x is either pro or basic", "'either pro' is no known category"),
        ("IF NOT x is pro", "NOT stands after IS"),
        ("IF x is one of (1,500, 2,500)", "write 1500"),
        ("IF x > 1 THEN A\nIF x > 0", "line 1 has A; spell them alike"),
        ("IF x is not pro or basic", "none of"),
        ("IF x in (pro, basic)", "is one of"),
        ("IF x > 5 OR y > 5", "two rules"),
        ("IF x is 10-20", "10 to 20"),
        ("IF x is after 01/02/2024", "2024-01-31"),
        ("IF x > 10%", "no unit"),
    ],
)
def test_what_could_be_misread_is_refused(read, text, message):
    with pytest.raises(treegen.TreegenError, match=message):
        read(f"{text} THEN a\nOTHERWISE b")


SHARED_CUT = """\
IF m is true * AND x <= 5 * AND y <= 1 * THEN a
IF m is true * AND x <= 5 * AND y > 1 THEN b
IF m is true * AND x > 5 THEN c
IF m is false AND x <= 5 * THEN a
IF m is false AND x > 5 AND x <= 7 THEN b
IF m is false AND x > 7 THEN c
"""


def test_a_cut_moved_in_one_rule_names_its_other_copies(read):
    with pytest.raises(
        treegen.TreegenError, match=r"of x .* line 1 and .* line 2, 3. If you moved"
    ):
        read(SHARED_CUT.replace("x <= 5", "x <= 4", 1))
    with pytest.raises(treegen.TreegenError, match=r"is \d+; widen a rule"):
        read(SHARED_CUT.replace("IF m is false AND x > 7 THEN c", ""))


def tangle(columns):
    """Random rules of three conditions, as many as make a search for uncovered rows hardest."""
    random, tests = Random(0), ["<= 0 *", "> 0"]
    premises = (
        " AND ".join(f"x{n} {random.choice(tests)}" for n in random.sample(range(columns), 3))
        for _ in range(int(4.4 * columns))
    )
    return "".join(f"IF {premise} THEN {random.choice('ab')}\n" for premise in premises)


@pytest.mark.slow
def test_searches_that_would_take_years_stop(read, monkeypatch):
    monkeypatch.setattr("treegen.rewrite.boxes._SHARED_STEPS", 0)
    monkeypatch.setattr("treegen.rewrite.boxes._SHARED_STEPS_PER_BOX", 1)
    with pytest.raises(treegen.TreegenError, match=r"too many ways.*OTHERWISE"):
        read(tangle(150))
    old, new = (read(f"{tangle(150)}OTHERWISE {label}") for label in "ab")
    assert treegen.diff(old, old).same
    with pytest.raises(treegen.TreegenError, match=r"too many ways.*`data=`"):
        treegen.diff(old, new)
    assert treegen.diff(old, new, {f"x{n}": [0] for n in range(150)}).rows == 1


def test_large_trees_and_bands_need_few_steps(read, monkeypatch):
    monkeypatch.setattr("treegen.rewrite.boxes._SHARED_STEPS", 0)
    monkeypatch.setattr("treegen.rewrite.boxes._SHARED_STEPS_PER_BOX", 3)
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(1_000, 20))).add_prefix("x")
    tree = treegen.learn(frame, random.choice(list("abc"), 1_000), prune=False, min_samples_leaf=1)
    assert len(read(treegen.emit(tree, "rules")).rules) == len(tree.rules) > 200
    bands = "".join(f"IF x < {n} THEN {n}\n" for n in range(300))
    assert read(f"{bands}IF x >= 299 * THEN 300").predict({"x": [7]}).tolist() == [8]


def test_what_an_import_refuses_is_still_refused(read):
    model = SAMPLES["list"]
    features = tuple(replace(feature, refuses=("fractions",)) for feature in model.features)
    again = read(treegen.emit(treegen.Model(replace(model, features=features)), "rules"))
    assert again.ensemble.features == features
