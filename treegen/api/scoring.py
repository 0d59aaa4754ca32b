"""Predictions that stay in the engine: `predict_into` and `with_predictions`."""

from collections.abc import Sequence
from typing import Any

from treegen.api.emitting import as_model
from treegen.api.engines import frame_engine, in_engine, opened
from treegen.databases.scoring import scoring_query, store
from treegen.databases.spark import Spark
from treegen.ir.errors import TreegenError
from treegen.tables.columns import as_list


def predict_into(
    model: object,
    data: object,
    into: str,
    *,
    keep: Sequence[str] = ("*",),
    proba: bool = False,
    rule_id: bool = False,
    replace: bool = False,
) -> None:
    """Score a table inside its engine, and store the result there. A failure changes nothing.

    Args:
        model: A Model, or anything that `convert` takes.
        data: A `Table` with a URL, a DuckDB relation or a Spark DataFrame.
        into: The name of the new table; `schema.table` works.
        keep: Columns to copy from `data`; by default all.
        proba: Add each class's probability.
        rule_id: Add the id of the rule that fires in each tree.
        replace: Replace a table of that name, which is otherwise an error.
    """
    if not in_engine(data):
        raise TreegenError("`into=` makes a table in a database; for files, give `output=`")
    ensemble = as_model(model).ensemble
    with opened(data, writable=True) as table:
        store(table, scoring_query(table, ensemble, as_list(keep), proba, rule_id), into, replace)


def with_predictions(
    model: object, frame: Any, *, proba: bool | None = None, rule_id: bool = False
) -> Any:
    """A Spark DataFrame with the prediction and, if the model has them, the probabilities added.

    They are plain Spark SQL expressions, so nothing runs yet and the executors need no treegen.
    """
    if frame_engine(frame) != "spark":
        raise TreegenError(f"expected a Spark DataFrame, but got {type(frame).__name__}")
    ensemble = as_model(model).ensemble
    proba = ensemble.has_probabilities if proba is None else proba
    with opened(frame) as table:
        assert isinstance(table.database, Spark)
        return table.database.lazy_frame(scoring_query(table, ensemble, ["*"], proba, rule_id))
