"""Spark, in the running application or in a new local one."""

from collections.abc import Generator, Mapping, Sequence
from contextlib import ExitStack
from datetime import datetime, time
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd

from treegen.databases.column_types import ColumnType, TypeKind, column_type
from treegen.databases.database import (
    DRAW_RANGE,
    ROW,
    Column,
    Database,
    Result,
    rows_of,
    unique_name,
)
from treegen.databases.transfer import json_lines
from treegen.ir.errors import TreegenError, require
from treegen.tables import parquet


def spark_session() -> Any:
    """A session of its own, on the Spark that is running or else on a new local one."""
    builder = require("pyspark.sql", "spark").SparkSession.builder
    if require("pyspark", "spark").SparkContext._active_spark_context is None:
        builder = builder.master("local[1]").config(
            map={
                "spark.driver.bindAddress": "127.0.0.1",
                "spark.driver.host": "127.0.0.1",
                "spark.driver.memory": "4g",
                "spark.ui.enabled": "false",
                "spark.ui.showConsoleProgress": "false",
                "spark.log.level": "OFF",
            }
        )
    return builder.getOrCreate().newSession()


class Spark(Database):
    key = "spark"
    embedded = True
    type_names: ClassVar[Mapping[TypeKind, str]] = {
        **Database.type_names,
        "text": "STRING",
        "timestamp": "TIMESTAMP_NTZ",
        "time": "STRING",
    }
    in_utc = "timestampadd(MICROSECOND, unix_micros({}), TIMESTAMP_NTZ '1970-01-01 00:00:00')"
    # A window would move every row to one executor.
    draw = f"CAST(rand({{seed}}) * {DRAW_RANGE} AS BIGINT)"

    def __init__(self, url: str | None, *, writable: bool = False, borrowed: Any = None) -> None:
        self._cleanup = ExitStack()  # Spark reads a file only when a query runs
        super().__init__(url, writable=writable, borrowed=borrowed)

    def close(self) -> None:
        self._cleanup.close()  # to stop the session would stop the whole application

    def view_of(self, frame: Any) -> str:
        """A name for one of the user's DataFrames, until `close`."""
        if self._connection.conf.get("spark.sql.ansi.enabled") != "true":
            raise TreegenError(
                "set spark.sql.ansi.enabled to true, as it is by default in Spark 4: without it, "
                "a value that cannot be read would pass for a missing one"
            )
        name = unique_name("frame")
        # Dropping a view uncaches its plan, so the view must not be the user's plan itself.
        frame.where("true").createTempView(name)
        self._cleanup.callback(self._connection.catalog.dropTempView, name)
        return name

    def lazy_frame(self, sql: str) -> Any:
        return self._connection.sql(sql)

    def _connect(self, url: str | None) -> Any:
        return spark_session()

    def _frames(self, sql: str) -> Generator[pd.DataFrame]:
        """Only one batch: this is for samples."""
        yield parquet.to_frame(self._connection.sql(sql).toArrow())

    def _exists(self, name: str) -> bool:
        return bool(self._connection.catalog.tableExists(self.table(name)))

    def _describe(self, quoted: str) -> list[Column]:
        types = self._connection.sql(f"SELECT * FROM {quoted}").dtypes
        zoned = ColumnType("timestamp", "zoned")  # timestamp_ntz is the one without a zone
        return [Column(name, zoned if x == "timestamp" else column_type(x)) for name, x in types]

    def _execute(self, sql: str, *parameters: Any) -> Result:
        frame = self._connection.sql(sql)
        return Result(frame.columns, frame.collect())

    def _temporary(self, columns: Sequence[Column], query_size: int) -> list[str]:
        rows = rows_of(columns, lambda x: x.isoformat() if isinstance(x, datetime | time) else x)
        path = self._cleanup.enter_context(json_lines(rows))
        schema = ", ".join(f"c{n} {column.type.declared}" for n, column in enumerate(columns))
        frame = self._connection.read.json(path.as_uri(), schema, mode="FAILFAST")
        return [self._view(frame.toDF(*(column.name for column in columns)))]

    def _load_csv(self, path: Path, types: Mapping[str, ColumnType]) -> str:
        frame = self._connection.read.csv(path.resolve().as_uri(), header=True, inferSchema=True)
        return self._view(frame.selectExpr(f"monotonically_increasing_id() AS {ROW}", "*"))

    def _view(self, frame: Any) -> str:
        name = self._new_name()
        frame.createTempView(name)
        return name
