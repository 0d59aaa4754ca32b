"""Generated Python on one row at a time, against m2cgen's."""

from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import m2cgen
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

import treegen
from benchmarks.harness import Result, public_table, seconds, synthetic

ROWS_SCORED = 1_000


def run(tables: Path, rows: int = 10_000) -> Iterator[Result]:
    for name, (x, y, price) in _tables(tables, rows).items():
        booster = LGBMClassifier if price is None else LGBMRegressor
        models = {
            "tree of depth 8": DecisionTreeClassifier(max_depth=8, random_state=0).fit(x, y),
            "forest of 50": RandomForestClassifier(50, max_depth=8, random_state=0).fit(x, y),
            "100 boosted trees": booster(n_jobs=1, verbose=-1).fit(
                x, y if price is None else price
            ),
        }
        ratios = []
        for kind, fitted in models.items():
            result = _one_row(f"Python, one row: {kind}, {name}", fitted, x[:ROWS_SCORED])
            ratios.append(result.ratio)
            yield result
        case = f"Python, one row: geometric mean, {name}"
        yield Result(case, 1 / geometric_mean(ratios), "m2cgen", 1, "relative", target=1.5)


def _tables(tables: Path, rows: int) -> dict[str, tuple[pd.DataFrame, pd.Series, Any]]:
    """Features, a class, and a number to predict if there is one. m2cgen takes only floats."""
    made = synthetic(rows)
    adult = public_table(tables, "adult").sample(rows, random_state=0)
    diamonds = public_table(tables, "diamonds").sample(rows, random_state=0)
    return {
        "synthetic": (made.drop(columns="y"), made["y"], None),
        "adult": (_floats(adult.drop(columns="income")), adult["income"], None),
        "diamonds": (
            _floats(diamonds.drop(columns=["cut", "price"])),
            diamonds["cut"],
            diamonds["price"],
        ),
    }


def _floats(frame: pd.DataFrame) -> pd.DataFrame:
    codes = {name: frame[name].factorize()[0] for name in frame.select_dtypes(exclude="number")}
    return frame.assign(**codes).astype(float)


def _one_row(case: str, fitted: Any, x: pd.DataFrame) -> Result:
    ours = _function(treegen.emit(fitted, "python"), "predict_values")
    theirs = _function(m2cgen.export_to_python(fitted), "score")
    # Each gets its rows in the form that it is fastest on.
    lists, tuples = x.to_numpy().tolist(), list(x.itertuples(index=False, name=None))

    def run_ours() -> None:
        for row in tuples:
            ours(*row)

    def run_theirs() -> None:
        for row in lists:
            theirs(row)

    return Result(case, seconds(run_ours) / len(x), "m2cgen", seconds(run_theirs) / len(x))


def _function(code: str, name: str) -> Callable[..., Any]:
    names: dict[str, Any] = {}
    exec(code, names)
    return names[name]
