"""A URL in place of a file, on the command line."""

import json
import socket

import pytest

from tests.cli.conftest import churn, cli, folder  # noqa: F401
from tests.codegen.sql.servers import PASSWORD


@pytest.fixture
def shop(duck, customers, tree, folder):  # noqa: F811
    """The arguments that name a table of customers. tree.json is a model for it."""
    tree.save(folder / "tree.json")
    return f"{duck.url} --table {duck.load(customers).table}"


def test_learn_writes_sql_for_the_table_that_it_read(cli, shop, duck, folder):  # noqa: F811
    printed = cli(f"learn {shop} --target churn --max-rules 4 --sample-rows 500 -o a.sql")
    assert "The table has 3,000 rows" in printed.err
    assert "chose the splits" in printed.out
    assert len(duck.run((folder / "a.sql").read_text())) == 3000
    assert "Dialect: duckdb" in (folder / "a.sql").read_text()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "shown"),
    [
        ("learn {} --target churn --max-rules 4 --test-size 0.2", "Rule 1"),
        ("tune {} --target churn --max-depth 2 --min-samples-leaf 5 --folds 2", "depth"),
        ("evaluate tree.json {}", "training rows"),
        ("recount tree.json {}", "Rule 1"),
        ("decide tree.json {} --top 0.2", "Rule 1"),
        ("shorten tree.json --data {}", "Rule 1"),
        ("distill tree.json {} --max-rules 3", "Rule 1"),
        ("report tree.json --data {}", "<html"),
        ("predict tree.json {} --keep id --explain", "id,prediction,rule\n0,"),
        ("diff tree.json tree.json --data {}", "3,000"),
    ],
)
def test_every_command_takes_a_url(cli, shop, command, shown):  # noqa: F811
    assert shown in cli(command.format(shop)).out


def test_predict_into(cli, shop, duck):  # noqa: F811
    cli(f"predict tree.json {shop} --into scores --keep id")
    assert "--replace replaces it" in cli(f"predict tree.json {shop} --into scores", 2).err
    cli(f"predict tree.json {shop} --into scores --replace --keep id --proba")
    assert duck.run("SELECT COUNT(probability_yes) FROM scores") == [(3000,)]
    found = cli(f"evaluate tree.json {duck.url} --json --query '{'FROM ' + shop.split()[-1]}'").out
    assert json.loads(found)["origin"] == "training"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("evaluate model.json {url}", "needs either --table or --query"),
        ("evaluate model.json {url} --table t", "PostgreSQL: connection"),
        ("evaluate model.json {url} --table t --decimal ,", "--decimal is for a text file"),
        ("evaluate model.json churn.csv --table t", "go with a database's URL"),
        ("verify model.json --to python --data {url}", "a file, not a URL"),
        ("predict model.json churn.csv --into t", "for files, give --output"),
        ("predict model.json {url} --table t --into u -o u.csv", "does not go with"),
    ],
)
def test_a_mistake_is_named_without_the_password(cli, command, message):  # noqa: F811
    if "connection" in message:
        pytest.importorskip("psycopg")
    with socket.socket() as deaf:  # it holds a port, and does not listen on it
        deaf.bind(("127.0.0.1", 0))
        url = f"postgresql://tester:{PASSWORD}@127.0.0.1:{deaf.getsockname()[1]}/shop"
        printed = cli(command.format(url=url), 2)
    assert message in printed.err
    assert PASSWORD not in printed.err + printed.out
