"""Learning from a large table in DuckDB and on Spark. Needs Java, and 2 GB of disk.

The table is synthetic: 12 numbers, 2 categories and a class. The class follows a noisy mixture of
steps, slopes and a product, so no tree is exactly right and more rows always help a little.
"""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import duckdb

import treegen
from benchmarks.harness import Result

LARGE = int(os.environ.get("TREEGEN_BENCHMARK_ROWS", 20_000_000))
MEDIUM, TEST = LARGE // 10, LARGE // 20
SPARK_DEPTH = 8
EXECUTORS = 2

_SCORE = """
  1.5 * (x0 > 0.7)::INT + 2 * x1 - 3 * x2 * x3 + 1.2 * (calls > 6 AND plan = 'plan 0')::INT
  - 1.0 * (region IN ('region 1', 'region 4'))::INT + 0.02 * months - 1.5
"""
# Run in a process of its own, whose peak memory is then that of learning.
_LEARN = """
import logging, re, sys, time, treegen
logging.disable(logging.WARNING)
start = time.perf_counter()
treegen.learn(treegen.Table(sys.argv[1], sys.argv[2]), "y")
took = time.perf_counter() - start
print(took, re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def rows_sql(size: int, first: int = 0) -> str:
    """The same rows on every run: each cell is a hash of its row and column."""

    def uniform(column: int) -> str:
        return f"(hash(i * 16 + {column}) % 1000000 / 1e6)"

    numbers = ", ".join(f"{uniform(n)} AS x{n}" for n in range(10))
    return f"""
        SELECT * EXCLUDE chance, IF(chance < 1 / (1 + exp(-2 * ({_SCORE}))), 'yes', 'no') AS y
        FROM (
          SELECT {numbers}, floor({uniform(10)} * 10)::INT AS calls,
            floor({uniform(11)} * 60)::INT AS months,
            'plan ' || floor({uniform(12)} * 3)::INT AS plan,
            'region ' || floor({uniform(13)} * 8)::INT AS region, {uniform(14)} AS chance
          FROM range({first}, {first + size}) AS r(i)
        )"""


def run(tables: Path) -> Iterator[Result]:
    with TemporaryDirectory() as folder:
        yield from in_duckdb(Path(folder))
        yield from on_spark(Path(folder))


def in_duckdb(folder: Path) -> Iterator[Result]:
    url = f"duckdb:///{folder}/rows.db"
    with duckdb.connect(folder / "rows.db") as connection:
        connection.execute("SET enable_progress_bar = false")
        for name, size, first in ("large", LARGE, 0), ("medium", MEDIUM, 0), ("test", TEST, LARGE):
            connection.execute(f"CREATE TABLE {name} AS {rows_sql(size, first)}")

    def learn(table: str) -> tuple[float, float]:
        output = subprocess.check_output([sys.executable, "-c", _LEARN, url, table])
        took, kilobytes = map(float, output.split())
        return took, kilobytes * 1024 / 1e6

    def accuracy(model: treegen.Model) -> float:
        return 100 * treegen.evaluate(model, treegen.Table(url, "test")).scores.accuracy

    case = f"DuckDB, {LARGE:,} rows by 15 columns"
    took, peak = learn("large")
    yield Result(f"{case}: learn", took, "goal", 60, target=1)
    yield Result(f"{case}: peak memory", peak, "goal", 2000, "MB", 1)
    _, smaller_peak = learn("medium")
    yield Result(f"{case}: peak memory", peak, f"at {MEDIUM:,} rows", smaller_peak, "MB", 0.9)

    with duckdb.connect(folder / "rows.db", read_only=True) as connection:
        frame = connection.table("medium").df()
    # The seed alone moves either accuracy by most of a tenth of a point.
    sampled, in_memory = (
        fmean(accuracy(treegen.learn(rows, "y", seed=seed, n_jobs=-1)) for seed in range(3))
        for rows in (treegen.Table(url, "medium"), frame)
    )
    yield Result(
        f"DuckDB, {MEDIUM:,} rows: test accuracy (mean of 3 seeds), to be within 0.1 points",
        sampled,
        "all rows in memory",
        in_memory,
        "%",
        target=1 - 0.1 / in_memory,
        higher_is_better=True,
    )


def on_spark(folder: Path) -> Iterator[Result]:
    """Both start from the same Parquet files, with executors that have already read them once."""
    from pyspark.ml import Pipeline
    from pyspark.ml.classification import DecisionTreeClassifier
    from pyspark.ml.feature import StringIndexer, VectorAssembler

    with duckdb.connect() as connection:
        connection.execute("SET enable_progress_bar = false")
        for name, size, first in ("train", LARGE, 0), ("test", TEST, LARGE):
            connection.execute(f"COPY ({rows_sql(size, first)}) TO '{folder}/{name}.parquet'")
    with _cluster(folder) as spark:
        train, test = (spark.read.parquet(f"{folder}/{name}.parquet") for name in ("train", "test"))
        train.write.format("noop").mode("overwrite").save()
        texts = ["plan", "region", "y"]
        inputs = [f"{name}_code" if name in texts else name for name in train.columns[:-1]]
        stages = [
            StringIndexer(inputCols=texts, outputCols=[f"{name}_code" for name in texts]),
            VectorAssembler(inputCols=inputs, outputCol="features"),
            DecisionTreeClassifier(labelCol="y_code", maxDepth=SPARK_DEPTH, seed=0),
        ]
        # treegen goes first, so that it gains nothing from code that the other has warmed up.
        start = time.perf_counter()
        ours = treegen.learn(train, "y", max_depth=SPARK_DEPTH, prune=False)
        middle = time.perf_counter()
        theirs = Pipeline(stages=stages).fit(train)
        end = time.perf_counter()
        case = f"Spark, {EXECUTORS} executors, {LARGE:,} rows, depth {SPARK_DEPTH}, unpruned"
        yield Result(f"{case}: learn", middle - start, "MLlib", end - middle, target=3)
        right = (
            treegen.with_predictions(ours, test).where("prediction = y").count(),
            theirs.transform(test).where("prediction = y_code").count(),
        )
        own, peer = (100 * count / TEST for count in right)
        yield Result(f"{case}: test accuracy", own, "MLlib", peer, "%", 1, higher_is_better=True)


def _cluster(folder: Path):
    """A master, workers and executors in processes of their own, all on loopback."""
    import pyspark
    from pyspark.sql import SparkSession

    os.environ["SPARK_HOME"] = str(Path(pyspark.__file__).parent)
    os.environ |= {"SPARK_SCALA_VERSION": "2.13", "SPARK_LOCAL_IP": "127.0.0.1"}
    os.environ["SPARK_LOCAL_HOSTNAME"] = "127.0.0.1"
    settings = {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": "2g",
        "spark.executor.memory": "3g",
        "spark.local.dir": str(folder / "spark"),
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.cores.max": str(EXECUTORS),
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "OFF",
    }
    builder = SparkSession.builder.master(f"local-cluster[{EXECUTORS},1,3072]")
    return builder.config(map=settings).getOrCreate()
