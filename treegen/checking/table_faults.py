"""Signs that a table does not hold what the model expects, though the query runs on it."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches

import numpy as np

from treegen.checking.runners import Rows
from treegen.databases.database import Column, Database
from treegen.ir.cells import folded, parse_number
from treegen.ir.features import UNSEEN
from treegen.ir.trees import Ensemble
from treegen.tables.columns import listing
from treegen.tables.drift import lost_column_note

_MOST_NAMED = 5


def missing_columns(
    wanted: Sequence[str], columns: Sequence[Column], database: Database
) -> list[str]:
    """A message for each wanted column that the table lacks, with the nearest name that it has."""
    names = [column.name for column in columns]
    present = set(map(database.folded, names))
    absent = [name for name in dict.fromkeys(wanted) if database.folded(name) not in present]
    if absent and all(name.lower() in present for name in absent):
        return [
            f"it has {listing(absent, _MOST_NAMED)} only in lower case; "
            "emit with `lower_case=True`, and name any `keep=` in lower case"
        ]
    spare = {folded(name): name for name in names if name not in wanted}
    messages = []
    for name in absent[:_MOST_NAMED]:
        near = get_close_matches(folded(name), spare, 1)
        hint = (
            f" (did you mean {spare[near[0]]!r}? `rename=` gives the table's name)" if near else ""
        )
        messages.append(f"it has no column {name!r}{hint}")
    if absent[_MOST_NAMED:]:
        messages.append(f"it also lacks {listing(absent[_MOST_NAMED:])}")
    return messages


def value_faults(model: Ensemble, rows: Rows, names: Mapping[int, str]) -> Iterator[str]:
    """For a sample of the table. `names` gives each feature's column."""
    for position, encoded in rows.encoded.items():
        feature = model.features[position]
        named = replace(feature, name=names[position])
        unseen = np.flatnonzero(encoded == UNSEEN).tolist() if feature.kind == "category" else []
        unseen_values = Counter(rows.raw[position][row] for row in unseen)
        known = {_loosely(label): label for label in feature.categories}
        near = [value for value, _ in unseen_values.most_common() if _loosely(value) in known]
        absent = int(np.isnan(encoded).sum())
        if near:
            count = sum(unseen_values[value] for value in near)
            yield (
                f"column {named.name!r} holds {near[0]!r:.100} where the model knows "
                f"{known[_loosely(near[0])]!r}, so {count:,} of {rows.size:,} rows count as unseen"
            )
        elif note := lost_column_note(named, rows.size, absent, len(unseen)):
            known_ones = f", and the model knows {listing(feature.categories, 3)}"
            is_foreign = unseen and not feature.open_ended
            yield (
                f"{note}: it holds {listing(unseen_values, 3)}{known_ones}" if is_foreign else note
            )


def _loosely(value: object) -> object:
    """The same for values that differ only by case, spaces or the spelling of a number."""
    text = "".join(folded(str(value)).split())
    number = parse_number(text)
    return text if number is None else number
