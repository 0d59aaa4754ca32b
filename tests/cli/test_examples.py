"""The three jobs in examples/, run as their headers say."""

import csv
from pathlib import Path
from shlex import quote

import pandas as pd
import pytest

import treegen
from tests.cli.shell import shell
from tests.codegen.sql.servers import postgres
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


def test_churn_to_postgres():
    with postgres() as url:
        import psycopg

        shell(f"sh {example('churn_to_postgres.sh')} {url}")
        with psycopg.connect(url) as database:
            database.execute(
                "CREATE TABLE customers (customer_id text, signed_up date, plan text, region text,"
                " monthly_fee numeric, support_calls int, logins int, payment text, churn text)"
            )
            with database.cursor().copy("COPY customers FROM STDIN CSV HEADER") as copy:
                copy.write((EXAMPLES / "churn.csv").read_bytes())
            database.execute(Path("churn_view.sql").read_bytes())
            found = database.execute("SELECT rule_id FROM churn_risk ORDER BY customer_id")
            rule_ids = [rule_id for (rule_id,) in found]
    rows = treegen.read_table(EXAMPLES / "churn.csv")
    assert rule_ids == treegen.load("churn.json").apply(rows).tolist()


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


def test_rules_for_a_colleague():
    need_module("matplotlib")
    shell(f"sh {example('rules_for_a_colleague.sh')}")
    assert 1 < len(pd.read_csv("rules.csv")) <= 8
    assert "Who leaves" in Path("report.html").read_text(encoding="utf-8")
    explained = list(csv.DictReader(Path("explained.csv").read_text().splitlines()))
    assert len(explained) == 300
    assert all(row["rule"].endswith(row["prediction"]) for row in explained)
