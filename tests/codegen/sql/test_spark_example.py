import subprocess
import sys

import pandas as pd
import pytest

import treegen
from tests.codegen.sql.engines import SPARK
from tests.conftest import EXAMPLES, need_module, need_program


@SPARK
def test_partitioned_parquet_on_two_executors(tmp_path):
    need_module("pyspark")
    need_program("java")
    command = [sys.executable, EXAMPLES / "spark_scoring.py", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=400)
    assert "on 2 executors" in done.stdout, done.stderr[-3000:]

    model, table = treegen.load(tmp_path / "model.json"), treegen.read_table(EXAMPLES / "churn.csv")
    scored = pd.read_parquet(tmp_path / "scored").set_index("customer_id").loc[table["customer_id"]]
    assert list(scored["prediction"]) == list(model.predict(table))
    assert list(scored["probability_yes"]) == pytest.approx(model.predict_proba(table)[:, 1])
