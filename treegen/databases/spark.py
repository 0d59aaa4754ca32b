"""Spark, in the running application or in a new local one."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from datetime import datetime, time
from pathlib import Path
from typing import Any, ClassVar

from treegen.databases.column_types import ColumnType, TypeKind
from treegen.databases.database import ROW, Column, Database, Result, json_lines, rows_of
from treegen.ir.errors import require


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

    def close(self) -> None:
        self._files.close()  # to stop the session would stop the whole application

    def _connect(self, url: str | None) -> Any:
        self._files = ExitStack()  # Spark reads a file only when a query runs
        return spark_session()

    def _execute(self, sql: str, *parameters: Any) -> Result:
        frame = self._connection.sql(sql)
        return Result(frame.columns, frame.collect())

    def _temporary(self, columns: Sequence[Column], query_size: int) -> list[str]:
        rows = rows_of(columns, lambda x: x.isoformat() if isinstance(x, datetime | time) else x)
        path = self._files.enter_context(json_lines(rows))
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
