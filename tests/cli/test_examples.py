"""The jobs in examples/, run as their headers say."""

import csv
from pathlib import Path
from shlex import quote

import pandas as pd
import pytest

import treegen
from tests.cli.shell import shell
from tests.conftest import EXAMPLES, need_module, need_program


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def example(name):
    return quote(str(EXAMPLES / name))


def test_the_churn_table_is_what_its_script_makes():
    made = shell(f"python {example('make_churn.py')}").stdout
    assert made == (EXAMPLES / "churn.csv").read_text()


def test_every_example_is_listed():
    listing = (EXAMPLES / "README.md").read_text(encoding="utf-8")
    names = {path.name for path in EXAMPLES.iterdir()} - {"README.md", "__pycache__"}
    assert {name for name in names if name not in listing and name[0] != "."} == set()


def test_xgboost_to_python_and_c():
    need_module("xgboost")
    need_module("sklearn")
    need_program("cc")
    shell(f"python {example('xgboost_to_python_and_c.py')}")
    row = {"plan": "basic", "region": None, "payment": "invoice"}
    row |= {"monthly_fee": 12, "support_calls": 7, "logins": None}
    call = f"import churn_model; print(churn_model.predict({row}))"
    # -S hides every installed package.
    assert shell(f"python -S -c {quote(call)}").stdout == "yes\n"


@pytest.mark.slow
def test_rules_for_a_colleague():
    need_module("matplotlib")
    shell(f"sh {example('rules_for_a_colleague.sh')}")
    assert 1 < len(pd.read_csv("rules.csv")) <= 8
    assert "Who leaves" in Path("report.html").read_text(encoding="utf-8")
    explained = list(csv.DictReader(Path("explained.csv").read_text().splitlines()))
    assert len(explained) == 300
    assert all(row["rule"].endswith(row["prediction"]) for row in explained)


@pytest.mark.slow
def test_edit_a_policy():
    printed = shell(f"sh {example('edit_a_policy.sh')}").stdout
    assert "support_calls is 5" in printed.partition("The two models differ")[2]
    assert "THEN 90" in Path("policy.sql").read_text()
    assert all(rule.support is not None for rule in treegen.load("counted.rules").rules)
