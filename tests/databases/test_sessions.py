import traceback
from contextlib import closing

import pytest

from tests.codegen.sql import servers
from tests.codegen.sql.engines import connect as plain_connection
from tests.conftest import need_module
from treegen import TreegenError
from treegen.databases import connect
from treegen.databases.column_types import column_type
from treegen.databases.mysql import connection_arguments
from treegen.databases.urls import redacted

SERVERS = pytest.mark.parametrize("engine", ["postgres", "mysql"], indirect=True)


def answers(url):
    with connect(url) as database:
        return list(database.query("SELECT 1").rows) == [(1,)]


def test_postgres_reads_its_own_urls(postgres_url):
    login, place = postgres_url.removesuffix("/postgres").split("@")
    closed = f"127.0.0.1:{servers.free_port()}"
    assert answers(f"{login}@{place}?dbname=postgres")
    assert answers(f"{login}@{closed},{place}/postgres")
    assert answers(postgres_url.replace("postgresql:", "postgresql+psycopg:"))
    with closing(plain_connection({"dialect": "postgres", "url": postgres_url})) as connection:
        connection.execute("CREATE ROLE plus LOGIN PASSWORD 'a+b@c'")
    assert answers(f"postgresql://plus@{place}/postgres?password=a+b%40c")
    assert answers(f"postgresql://plus:a+b@c@{place}/postgres")


def test_mysql_takes_the_clients_parameters(mysql_url):
    with connect(f"{mysql_url}?connect_timeout=10&ssl-mode=REQUIRED") as database:
        [(_, cipher)] = database.query("SHOW STATUS LIKE 'Ssl_cipher'").rows
    assert cipher
    with pytest.raises(TreegenError, match="certificate"):  # the server's is self-signed
        answers(f"{mysql_url}?ssl-mode=VERIFY_IDENTITY")
    assert connection_arguments("mysql://a@127.0.0.1/b?password=c+d")["password"] == "c+d"


@SERVERS
def test_a_query_cannot_write(engine):
    with closing(plain_connection(engine)) as connection:
        connection.cursor().execute("CREATE TABLE guarded AS SELECT 1 AS x")
    with connect(engine["url"]) as database:
        with pytest.raises(TreegenError, match=r"(?i)read.only"):
            database.query("DELETE FROM guarded")
        assert list(database.query("SELECT x FROM guarded").rows) == [(1,)]


@pytest.mark.parametrize(
    ("scheme", "driver"), [("postgresql", "psycopg"), ("mysql", "pymysql"), ("trino", "trino")]
)
@pytest.mark.parametrize(
    "form",
    [
        "://me:top-secret@{}/shop",
        "://me:top%2Dsecret%@{}/shop",
        "://me@{}/shop?password=top-secret%",
        "://me:top-secret@{}x/shop",
        ":me:top-secret@{}/shop",
    ],
)
def test_no_error_shows_the_password(scheme, driver, form):
    need_module(driver)
    url = scheme + form.format(f"127.0.0.1:{servers.free_port()}")  # nothing listens there
    with pytest.raises(TreegenError) as caught:
        answers(url)
    assert "secret" not in "".join(traceback.format_exception(caught.value))


def test_every_spelling_of_a_secret_is_redacted():
    url = "trino://me:a%20b@127.0.0.1/x?access_token=t0k"
    assert redacted("'a b', a%20b, t0k", url) == "'***', ***, ***"


@pytest.mark.parametrize(
    ("declared", "kind", "bounds"),
    [
        ("smallint", "exact", (-32_768, 32_767)),
        ("tinyint(3) unsigned", "exact", (0, 255)),
        ("DECIMAL(4,2)", "exact", (-9_999, 9_999)),
        ("interval", "other", None),
        ("integer[]", "other", None),
        ("timestamp(3) without time zone", "timestamp", None),
        ("timestamp(3) with time zone", "zoned", None),
        ("character varying(9)", "text", None),
        ("character(9)", "char", None),
    ],
)
def test_type_names(declared, kind, bounds):
    assert (column_type(declared).kind, column_type(declared).bounds) == (kind, bounds)
