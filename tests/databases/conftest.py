"""The same rows in every engine that can hold a table."""

from contextlib import closing
from dataclasses import dataclass
from itertools import count

import numpy as np
import pandas as pd
import pytest

import treegen
from tests.codegen.sql.engines import SPARK, TRINO, connect
from tests.conftest import need_module, need_program
from treegen.databases.spark import spark_session

HOLDERS = [
    "duckdb",
    "sqlite",
    "postgres",
    "mysql",
    pytest.param("trino", marks=TRINO),
    pytest.param("spark", marks=SPARK),
]
_NUMBERS = count(1)


def synthetic_customers(size=3000, seed=0):
    """Synthetic rows with missing values, a class `churn`, and a number `spend`."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "id": np.arange(size),
            "fee": random.uniform(10, 90, size).round(2),
            "calls": random.integers(0, 9, size),
            "plan": random.choice(["basic", "pro", "o'brien"], size).astype(object),
            "joined": pd.Timestamp("2024-01-01")
            + pd.to_timedelta(random.integers(0, 99, size), "D"),
        }
    )
    risk = (frame["fee"] > 60) * 0.4 + (frame["calls"] > 5) * 0.3 + (frame["plan"] == "pro") * 0.2
    risk += (frame["joined"] > "2024-03-01") * 0.1
    frame["churn"] = np.where(random.random(size) < risk, "yes", "no").astype(object)
    frame["spend"] = (1e6 + 100 * risk + random.normal(0, 5, size)).round(2)
    for name in "fee", "plan", "churn", "spend":
        frame.loc[random.random(size) < 0.03, name] = None
    return frame


@pytest.fixture(scope="session")
def customers():
    return synthetic_customers()


@dataclass
class Warehouse:
    """Loads and reads tables through the engine's own driver, with no help from treegen."""

    dialect: str
    url: str | None = None

    def run(self, sql):
        if self.dialect == "spark":
            return [tuple(row) for row in spark_session().sql(sql).collect()]
        with closing(connect({"dialect": self.dialect, "url": self.url})) as connection:
            cursor = connection.cursor()
            cursor.execute(sql)
            is_query = cursor.description or self.dialect == "trino"  # it runs when fetched
            return [tuple(row) for row in cursor.fetchall()] if is_query else []

    def new_name(self):
        return f"warehouse_{next(_NUMBERS)}"

    def load(self, frame):
        """The frame in a new table, as the data that treegen's functions take."""
        text = {"spark": "STRING", "mysql": "TEXT"}.get(self.dialect, "VARCHAR")
        double = "DOUBLE" if self.dialect in ("spark", "trino") else "DOUBLE PRECISION"
        types = [{"i": "BIGINT", "f": double, "M": "DATE"}.get(x.kind, text) for x in frame.dtypes]
        columns = ", ".join(map(" ".join, zip(frame, types, strict=True)))
        rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
        if self.dialect == "spark":
            plain = [[x.date() if isinstance(x, pd.Timestamp) else x for x in row] for row in rows]
            return spark_session().createDataFrame(plain, columns).localCheckpoint()
        name = self.new_name()
        self.run(f"CREATE TABLE {name} ({columns})")
        values = ", ".join(f"({', '.join(map(self._literal, row))})" for row in rows)
        self.run(f"INSERT INTO {name} VALUES {values}")
        return treegen.Table(self.url, name)

    def _literal(self, value):
        if isinstance(value, pd.Timestamp):
            return f"{'' if self.dialect == 'sqlite' else 'DATE '}'{value.date()}'"
        if isinstance(value, str):
            return "'" + value.replace("'", "''") + "'"
        return "NULL" if value is None else repr(value)


@pytest.fixture(scope="session")
def warehouses(request, tmp_path_factory):
    """A function from an engine's name to a Warehouse on it."""

    def warehouse(name):
        if name == "spark":
            need_module("pyspark")
            need_program("java")
            return Warehouse(name)
        if name in ("duckdb", "sqlite"):
            return Warehouse(name, f"{name}:///{tmp_path_factory.mktemp(name)}/shop.db")
        return Warehouse(name, request.getfixturevalue(f"{name}_url"))

    return warehouse


@pytest.fixture(scope="session", params=HOLDERS)
def warehouse(request, warehouses):
    return warehouses(request.param)


@pytest.fixture(scope="session")
def stored(warehouse, customers):
    return warehouse.load(customers)


@pytest.fixture
def duck(warehouses):
    return warehouses("duckdb")


@pytest.fixture(scope="session")
def tree(customers):
    return treegen.learn(customers, "churn", ignore=["id", "spend"], max_depth=4, prune=False)
