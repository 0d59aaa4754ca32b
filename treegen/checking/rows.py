"""The rows that code is run on: probes, and the user's own."""

from itertools import cycle
from typing import Any

import numpy as np

from treegen.checking.probes import Probes
from treegen.checking.runners import Rows
from treegen.ir.features import Feature
from treegen.ir.formulas import Floats
from treegen.ir.inputs import missing_numbers, missing_texts, padding
from treegen.ir.rules import limit
from treegen.ir.trees import Ensemble
from treegen.tables.columns import select
from treegen.tables.encoding import decode, encode_column

_MOST_RESPELLED = 200  # probes that are repeated for each column, in the training table's spelling


def rows_of_probes(model: Ensemble, probes: Probes) -> Rows:
    """The probes, and some again with the markers and padding that the training table held."""
    values = {i: _plain(column, model.features[i]) for i, column in probes.columns.items()}
    rows = Rows(probes.size, probes.columns, values, values)
    parts = [rows]
    for position, cells in values.items():
        if respelled := _respelled(model.features[position], cells):
            part = taken(rows, list(respelled))
            part.values[position] = part.raw[position] = list(respelled.values())
            parts.append(part)
    return joined(*parts)


def rows_of_data(model: Ensemble, data: Any) -> Rows:
    """`data` is anything that `Model.predict` takes."""
    used = model.used_features
    columns, size = select(data, [feature.name for feature in model.features], used)
    rows = Rows(size, {}, {}, {})
    for position, column in zip(used, columns, strict=True):
        rows.encoded[position] = encode_column(column, model.features[position])
        rows.values[position] = _plain(rows.encoded[position], model.features[position])
        rows.raw[position] = list(column)
    return rows


def no_rows(model: Ensemble) -> Rows:
    used = model.used_features
    return Rows(0, {i: np.empty(0) for i in used}, {i: [] for i in used}, {i: [] for i in used})


def joined(*parts: Rows) -> Rows:
    used = parts[0].encoded
    return Rows(
        sum(part.size for part in parts),
        {i: np.concatenate([part.encoded[i] for part in parts]) for i in used},
        {i: [cell for part in parts for cell in part.values[i]] for i in used},
        {i: [cell for part in parts for cell in part.raw[i]] for i in used},
    )


def taken(rows: Rows, chosen: list[int]) -> Rows:
    return Rows(
        len(chosen),
        {i: column[chosen] for i, column in rows.encoded.items()},
        {i: [cells[row] for row in chosen] for i, cells in rows.values.items()},
        {i: [cells[row] for row in chosen] for i, cells in rows.raw.items()},
    )


def _plain(encoded: Floats, feature: Feature) -> list[Any]:
    return list(decode(encoded, feature).tolist())


def _respelled(feature: Feature, cells: list[Any]) -> dict[int, Any]:
    """Row -> another way to write its cell, which the model reads as the same value."""
    markers: list[Any] = []
    if feature.has_text:
        markers = [text for text in missing_texts(feature) if text in feature.spelling.missing]
    elif feature.kind != "boolean":
        markers = [limit(feature, number) for number in missing_numbers(feature)]
    absent = [row for row, cell in enumerate(cells) if cell is None][:_MOST_RESPELLED]
    respelled = dict(zip(absent, cycle(markers), strict=False))
    if spaces := padding(feature):
        present = [row for row, cell in enumerate(cells) if cell is not None][:_MOST_RESPELLED]
        respelled |= {row: f"{spaces}{cells[row]}{spaces}" for row in present}
    return respelled
