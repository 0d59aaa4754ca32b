"""The emitted query beside orbital's, planning included, on synthetic rows and one thread.

orbital needs scikit-learn below 1.9. Both queries give the label alone, and each is wrapped in a
sum so that fetching rows is not what is measured. The last case looks one key up in a view.
"""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import pandas as pd

import treegen
from benchmarks.harness import Result, seconds, synthetic
from tests.codegen.sql.servers import postgres

ROWS = {"duckdb": 200_000, "sqlite": 20_000, "postgres": 20_000}
TRAINING_ROWS = 5_000
CUSTOMERS = 211_000
LOOKUP_GOAL = 0.05  # seconds


def cases() -> Iterator[tuple[str, Any, int, float]]:
    """A name, an estimator, its number of classes, and the least ratio that meets our goal."""
    from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
    from sklearn.tree import DecisionTreeClassifier

    # Much deeper, and orbital's query overflows SQLite's parser.
    tree = partial(DecisionTreeClassifier, max_depth=10, random_state=0)
    yield "tree, 32 leaves, 2 classes", tree(max_leaf_nodes=32), 2, 3
    yield "tree, 32 leaves, 3 classes", tree(max_leaf_nodes=32), 3, 3
    yield "tree, depth 10, 3 classes", tree(), 3, 3
    yield "50 boosted trees", GradientBoostingClassifier(n_estimators=50, random_state=0), 2, 1
    yield "forest of 20, 3 classes", RandomForestClassifier(20, max_depth=5, random_state=0), 3, 1


def queries(pipeline: Any, dialect: str) -> tuple[str, str]:
    """Ours and orbital's."""
    orbital, types = import_module("orbital"), import_module("orbital.types")
    features = {name: types.DoubleColumnType() for name in pipeline.feature_names_in_}
    theirs = orbital.export_sql("data", orbital.parse_pipeline(pipeline, features), dialect=dialect)
    ours = treegen.emit(pipeline, "sql", dialect=dialect)
    return (
        f"SELECT SUM(prediction) FROM (\n{ours}) AS q",
        f"SELECT SUM(CAST(output_label AS INTEGER)) FROM ({theirs}) AS q",
    )


@contextmanager
def database(dialect: str, rows: pd.DataFrame, url: str) -> Iterator[Callable[[str], object]]:
    """Holds the rows as `data`, and gives a function that plans and runs a query."""
    connection: Any
    if dialect == "duckdb":
        connection = import_module("duckdb").connect(config={"threads": 1})
        connection.from_df(rows).create("data")
    elif dialect == "sqlite":
        connection = sqlite3.connect(":memory:", cached_statements=0)
        rows.to_sql("data", connection, index=False)
    else:
        connection = import_module("psycopg").connect(url, prepare_threshold=None)
        connection.execute("SET jit = off")  # for both: compiling takes longer than either query
        connection.execute(f"CREATE TEMP TABLE data ({', '.join(f'{x} float8' for x in rows)})")
        with connection.cursor().copy("COPY data FROM STDIN") as copy:
            for row in rows.itertuples(index=False):
                copy.write_row(row)
    with closing(connection):
        yield lambda query: connection.execute(query).fetchall()


def key_lookup(url: str) -> Iterator[Result]:
    """One customer in the view of 150 trees, on PostgreSQL with its default settings."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    rows = synthetic(CUSTOMERS)
    labels = rows.pop("y")
    fitted = HistGradientBoostingClassifier(max_iter=150, early_stopping=False, random_state=0)
    fitted.fit(rows[:TRAINING_ROWS], labels[:TRAINING_ROWS])
    connect = partial(import_module("psycopg").connect, url, prepare_threshold=None)
    with connect() as connection:
        columns = ", ".join(f"{name} float8" for name in rows)
        connection.execute(f"CREATE TABLE customers (id integer PRIMARY KEY, {columns})")
        with connection.cursor().copy("COPY customers FROM STDIN") as copy:
            for row in rows.itertuples():
                copy.write_row(row)
        options: dict[str, Any] = {"table": "customers", "keep": ["id"], "proba": True}
        connection.execute(
            treegen.emit(fitted, "sql", dialect="postgres", view="scored", **options)
        )
    with connect() as connection:
        lookup = partial(connection.execute, "SELECT * FROM scored WHERE id = 123456")
        case = f"postgres: one key among {CUSTOMERS:,} in a view of 150 trees of 31 leaves"
        yield Result(case, seconds(lookup, 3), "goal", LOOKUP_GOAL, target=1)


def run(tables: Path) -> Iterator[Result]:
    from sklearn.pipeline import make_pipeline

    ratios = []
    with postgres() as url:
        for name, estimator, classes, target in cases():
            rows = synthetic(max(ROWS.values()), classes=classes)
            labels = rows.pop("y")
            pipeline = make_pipeline(estimator).fit(rows[:TRAINING_ROWS], labels[:TRAINING_ROWS])
            for dialect, size in ROWS.items():
                with database(dialect, rows[:size], url) as execute:
                    ours, peer = (seconds(partial(execute, q)) for q in queries(pipeline, dialect))
                ratios.append(peer / ours)
                yield Result(f"{dialect}: {name}", ours, "orbital", peer, target=target)
        mean = geometric_mean(ratios)
        yield Result("SQL, geometric mean", mean, "orbital", 1.0, "x", 3, higher_is_better=True)
        yield from key_lookup(url)
