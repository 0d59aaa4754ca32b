"""examples/pipeline_to_postgres.py, run as its header says."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.conftest import EXAMPLES, need_module


def test_the_view_answers_as_the_pipeline_does(tmp_path, monkeypatch):
    need_module("xgboost")
    # The `libraries` group has no driver, and CI runs this folder with only that group too.
    psycopg = pytest.importorskip("psycopg")
    from tests.codegen.sql.servers import postgres

    monkeypatch.chdir(tmp_path)
    with postgres() as url, psycopg.connect(url) as database:
        database.execute(
            "CREATE TABLE customers (customer_id text, signed_up date, plan text, region text,"
            " monthly_fee numeric, support_calls int, logins int, payment text, churn text)"
        )
        with database.cursor().copy("COPY customers FROM STDIN CSV HEADER") as copy:
            copy.write((EXAMPLES / "churn.csv").read_bytes())
        database.commit()
        monkeypatch.setattr(sys, "argv", ["", url])
        made = runpy.run_path(str(EXAMPLES / "pipeline_to_postgres.py"))
        database.execute(Path("churn_pipeline.sql").read_bytes())
        found = database.execute("SELECT * FROM churn_risk ORDER BY customer_id").fetchall()
    fitted, rows = made["fitted"], made["rows"]
    assert [row[1] == "yes" for row in found] == (fitted.predict(rows) == 1).tolist()
    np.testing.assert_allclose([row[2:] for row in found], fitted.predict_proba(rows), atol=1e-3)
