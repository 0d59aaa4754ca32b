"""Fixtures for every SQL engine that can be run."""

from importlib import import_module

import pytest

from tests.codegen.sql import servers
from tests.codegen.sql.googlesql import GoogleSQL
from tests.conftest import need_module, need_program
from treegen import databases
from treegen.databases.mysql import connection_arguments
from treegen.databases.trino import Trino

# Each of these is slow to start, so its tests stay in one process.
SPARK = pytest.mark.xdist_group("spark")
TRINO = pytest.mark.xdist_group("trino")
BIGQUERY = pytest.mark.xdist_group("bigquery")
ENGINES = [
    "sqlite",
    "duckdb",
    "postgres",
    "mysql",
    "mariadb",
    "clickhouse",
    pytest.param("bigquery", marks=BIGQUERY),
    pytest.param("spark", marks=SPARK),
    pytest.param("trino", marks=TRINO),
]
_MODULES = {"duckdb": "duckdb", "clickhouse": "chdb", "spark": "pyspark", "bigquery": "zetasql"}


@pytest.fixture(scope="session")
def postgres_url():
    with servers.postgres() as url:
        yield url


@pytest.fixture(scope="session")
def mysql_url():
    with servers.mysql() as url:
        yield url


@pytest.fixture(scope="session")
def mariadb_url():
    with servers.mariadb() as url:
        yield url


@pytest.fixture(scope="session")
def trino_url():
    with servers.trino() as url:
        yield url


@pytest.fixture(params=ENGINES)
def engine(request, monkeypatch):
    """The options with which `treegen.verify` runs on each engine."""
    name = request.param
    if name in ("postgres", "mysql", "mariadb", "trino"):
        dialect = "mysql" if name == "mariadb" else name
        return {"dialect": dialect, "url": request.getfixturevalue(f"{name}_url")}
    if name in _MODULES:
        need_module(_MODULES[name])
    if name == "spark":
        need_program("java")
    if name == "bigquery":
        monkeypatch.setitem(databases.ENGINES, name, GoogleSQL)
    return {"dialect": name}


def connect(engine):
    """A plain DB-API connection, which commits each statement."""
    dialect, url = engine["dialect"], engine.get("url")
    match dialect:
        case "postgres":
            return import_module("psycopg").connect(url, autocommit=True)
        case "mysql":
            return import_module("pymysql").connect(**connection_arguments(url), autocommit=True)
        case "trino":
            return Trino(url)._connection
    path = url.partition(":///")[2] if url else ":memory:"
    if dialect == "sqlite":
        return import_module("sqlite3").connect(path, isolation_level=None)
    return import_module("duckdb").connect(path)
