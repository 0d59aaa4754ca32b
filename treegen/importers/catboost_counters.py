"""CatBoost's counters (CTRs): statistics of the target for each category of one column.

The formulas are those of "Transforming categorical features to numerical features" in its manual.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from treegen.importers.views import Unsupported

_HASH_FACTOR = 0x4906BA494954CB65
_EMPTY_SLOT = 2**64 - 1


class CounterTable(NamedTuple):
    feature: int  # its position among the categorical features
    values: dict[int, float]  # by the hash of a category
    unseen: float
    is_whole: bool  # whether every category that it counts was among the known hashes


def counter_of_splits(info: dict[str, Any]) -> dict[int, tuple[int, float]]:
    """`split_index` -> its counter and border. The index runs on from the other kinds of split."""
    counters = info.get("ctrs", ())
    for counter in counters:
        if [part["combination_element"] for part in counter["elements"]] != ["cat_feature_value"]:
            raise Unsupported(
                "CatBoost's counters on combinations of columns are not supported; "
                "fit with max_ctr_complexity=1"
            )
    first = sum(len(feature.get("borders") or ()) for feature in info.get("float_features", ()))
    first += sum(len(f.get("values") or ()) for f in info.get("categorical_features", ()))
    pairs = ((i, border) for i, counter in enumerate(counters) for border in counter["borders"])
    return dict(enumerate(pairs, first))


def counter_table(
    counter: dict[str, Any], tables: dict[str, Any], hashes: Iterable[int]
) -> CounterTable:
    table = tables[counter["identifier"]]
    cells, stride = table["hash_map"], int(table["hash_stride"])
    counts = {int(cells[i]): cells[i + 1 : i + stride] for i in range(0, len(cells), stride)}
    counts.pop(_EMPTY_SLOT, None)

    def value(row: list[float]) -> float:
        part, whole = map(np.float32, _fraction(counter, row, table["counter_denominator"]))
        names = ("prior_numerator", "prior_denomerator", "shift", "scale")  # its own spelling
        prior_part, prior_whole, shift, scale = (np.float32(counter[name]) for name in names)
        return float(((part + prior_part) / (whole + prior_whole) + shift) * scale)

    values = {code: value(counts[key]) for code in hashes if (key := _key(code)) in counts}
    feature = counter["elements"][0]["cat_feature_index"]
    return CounterTable(feature, values, value([0] * (stride - 1)), len(values) == len(counts))


def _key(category_hash: int) -> int:
    signed = category_hash - 2**32 if category_hash >= 2**31 else category_hash
    return _HASH_FACTOR * _HASH_FACTOR * signed % 2**64


def _fraction(counter: dict[str, Any], row: list[float], rows: int) -> tuple[float, float]:
    border = counter["target_border_idx"]
    match counter["ctr_type"]:
        case "Borders":
            return sum(row[border + 1 :]), sum(row)
        case "Buckets":
            return row[border], sum(row)
        case "Counter" | "FeatureFreq":
            return row[0], rows
    raise Unsupported(
        f"CatBoost's {counter['ctr_type']!s:.60} counters are not supported; "
        "fit with simple_ctr of the types Borders, Buckets and Counter"
    )
