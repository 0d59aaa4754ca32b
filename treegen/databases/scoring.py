"""Predictions that stay in the engine."""

import re
from collections.abc import Sequence

from treegen.databases.open_table import OpenTable
from treegen.ir.errors import TreegenError
from treegen.ir.trees import Ensemble

_TABLE_READ = re.compile(r"""\b(?:FROM|JOIN)\s+((?:"[^"]+"|`[^`]+`|[\w$.])+)""", re.IGNORECASE)


def scoring_query(
    table: OpenTable, model: Ensemble, keep: Sequence[str], proba: bool, rule_id: bool
) -> str:
    """The kept columns and the model's outputs, under the names that the SQL target gives."""
    kept = table.names if "*" in keep else [column.name for column in table.find(keep)]
    scored = table.scored(model, keep=kept, proba=proba, rule_id=rule_id)
    return table.statement(f"SELECT * FROM (\n{scored}\n) scored")


def store(table: OpenTable, query: str, into: str, replace: bool) -> None:
    # A query is not parsed: only the names that follow its FROM and JOIN are seen.
    sources = [table.name] if table.name else _TABLE_READ.findall(table.select)
    if any(table.database.same_table(name.replace("`", '"'), into) for name in sources):
        raise TreegenError(f"`into=` names {into!r}, which is the table that is read")
    table.database.create_table(into, query, replace=replace)
