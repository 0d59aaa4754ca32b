"""Input that an imported model must not answer, since its source would answer otherwise."""

from typing import Any

import numpy as np
import pandas as pd

from treegen.ir.errors import TreegenError
from treegen.ir.features import UNSEEN, Feature, narrowness
from treegen.tables.columns import Column, Floats


def check_type(feature: Feature, dtype: Any) -> None:
    if narrowness(dtype) in feature.refuses:
        raise TreegenError(
            f"column {feature.name!r} is {dtype}, and the pipeline was imported as it scores "
            f"float64; on {dtype} it rounds differently. Convert it again with `data=`, some rows "
            "of these types, or make the column float64"
        )


def check_whole(feature: Feature, column: Column, encoded: Floats) -> None:
    """Only an unseen value can be a fraction."""
    if "fractions" not in feature.refuses or not (rows := np.flatnonzero(encoded == UNSEEN)).size:
        return
    numbers = pd.to_numeric(np.asarray(column[rows], object), errors="coerce").astype(float)
    if (is_fraction := numbers > np.floor(numbers)).any():
        first = is_fraction.argmax()
        raise TreegenError(
            f"column {feature.name!r}, row {rows[first] + 1}: {numbers[first]} is not a category "
            "code; the codes are whole numbers"
        )
