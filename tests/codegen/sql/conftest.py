from importlib import import_module

import pytest

from tests.codegen.sql import servers
from tests.conftest import need_module, need_program
from treegen.checking.runners.sql.address import parse_url

SPARK = pytest.mark.xdist_group("spark")
ENGINES = [
    "sqlite",
    "duckdb",
    "postgres",
    "mysql",
    "clickhouse",
    pytest.param("spark", marks=SPARK),
]
_MODULES = {"duckdb": "duckdb", "clickhouse": "chdb", "spark": "pyspark"}


@pytest.fixture(scope="session")
def postgres_url():
    with servers.postgres() as url:
        yield url


@pytest.fixture(scope="session")
def mysql_url():
    with servers.mariadb() as url:
        yield url


@pytest.fixture(params=ENGINES)
def engine(request):
    """The options with which `treegen.verify` runs on each engine."""
    dialect = request.param
    if dialect in ("postgres", "mysql"):
        return {"dialect": dialect, "url": request.getfixturevalue(f"{dialect}_url")}
    if dialect in _MODULES:
        need_module(_MODULES[dialect])
    if dialect == "spark":
        need_program("java")
    return {"dialect": dialect}


def connect(engine):
    """A plain DB-API connection."""
    match engine["dialect"]:
        case "postgres":
            return import_module("psycopg").connect(engine["url"], autocommit=True)
        case "mysql":
            login = parse_url(engine["url"]).login
            return import_module("pymysql").connect(database="scratch", **login)
    return import_module("sqlite3" if engine["dialect"] == "sqlite" else "duckdb").connect(
        ":memory:"
    )
