"""TRANSITIONAL: import it from treegen.databases.spark."""

from treegen.databases.spark import spark_session as spark_session
