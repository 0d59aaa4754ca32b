"""Synthetic tables and models of unusual shapes, to find work that grows faster than its job."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import lightgbm
import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

import treegen
from benchmarks.harness import Result, seconds, synthetic

TARGETS = ("python", "numpy", "sql", "c", "javascript", "text", "svg")


def shapes() -> Iterator[tuple[str, pd.DataFrame]]:
    random = np.random.default_rng(0)
    yield "5,000 x 1,000 columns", synthetic(5000, 1000)
    codes = random.integers(0, 10_000, 100_000)
    frame = synthetic(100_000, 6)
    labels = np.where(random.random(len(codes)) < 0.7, codes % 2, frame["y"])
    yield "100,000 rows, 10,000 categories", frame.assign(c=[f"c{n}" for n in codes], y=labels)
    frame = synthetic(20_000, 20, classes=100)
    yield "20,000 x 20, 100 classes", frame.assign(y="class " + frame["y"].astype(str))
    frame = synthetic(50_000)
    yield (
        "50,000 x 20, 40% missing",
        frame.mask(random.random(frame.shape) < 0.4).assign(y=frame["y"]),
    )
    yield "a chain 2,000 deep", pd.DataFrame({"x": np.arange(2001) * 1.5, "y": np.arange(2001) % 2})


def afterwards(case: str, model: treegen.Model) -> Iterator[Result]:
    case = f"{case} ({len(model.rules):,} rules)"
    times = {target: seconds(partial(treegen.emit, model, target), 0) for target in TARGETS}
    slowest = max(times, key=times.get)
    yield Result(f"{case}: slowest `emit`, {slowest}", times[slowest])
    with TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        yield Result(
            f"{case}: `save`, `load`", seconds(lambda: (model.save(path), treegen.load(path)), 0)
        )
    yield Result(f"{case}: `verify` NumPy", seconds(partial(treegen.verify, model, "numpy"), 0))


def run(tables: Path) -> Iterator[Result]:
    for case, frame in shapes():
        # scikit-learn gets categories as codes: one-hot columns would not fit in memory.
        rows = frame.drop(columns="y")
        x = rows.assign(**{c: rows[c].factorize()[0] for c in rows.select_dtypes(exclude="number")})
        tree, learn = DecisionTreeClassifier(), partial(treegen.learn, frame, "y")
        ours, peer = seconds(partial(learn, prune=False)), seconds(partial(tree.fit, x, frame["y"]))
        yield Result(f"{case}: unpruned `learn`", ours, "scikit-learn", peer)
        yield Result(f"{case}: default `learn`", seconds(learn, 0))
        yield Result(f"{case}: C4.5", seconds(partial(learn, algorithm="c45"), 0))
        model = learn(prune=False)
        model.predict(rows)  # the first call builds the tables that later ones use
        ours, peer = seconds(partial(model.predict, rows)), seconds(partial(tree.predict, x))
        yield Result(f"{case}: `predict`", ours, "scikit-learn", peer)
        yield from afterwards(case, model)

    rows = synthetic(20_000, classes=0)
    y = rows.pop("y")
    booster = lightgbm.LGBMRegressor(n_estimators=2000, verbose=-1).fit(rows, y)
    yield Result("2,000 trees: `convert`", seconds(partial(treegen.convert, booster)))
    model = treegen.convert(booster)
    model.predict(rows)  # as above, the first call is not timed
    ours, peer = (seconds(partial(side.predict, rows), 2) for side in (model, booster))
    yield Result("2,000 trees: `predict`, 20,000 rows", ours, "LightGBM", peer)
    yield from afterwards("2,000 trees", model)
