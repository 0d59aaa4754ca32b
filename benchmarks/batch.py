"""`Model.predict`, compiled and not, beside each library's own `predict`: frames, one core."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder
from xgboost import XGBClassifier

import treegen
from benchmarks.harness import Result, seconds, synthetic

TRAINING_ROWS, SIZES = 20_000, (1000, 200_000)
UNCOMPILED_GOALS = {"XGBoost": 1, "CatBoost": 0.5}


def frames() -> Iterator[tuple[str, pd.DataFrame, pd.Series]]:
    numbers = synthetic(TRAINING_ROWS + max(SIZES), 24)
    y, random = numbers.pop("y"), np.random.default_rng(0)
    yield "24 numbers", numbers, y
    mixed = numbers.mask(random.random(numbers.shape) < 0.05)
    for column, count in ("x0", 4), ("x1", 8), ("x2", 12), ("x3", 30):
        codes = random.permutation(count)[pd.qcut(numbers[column], count, labels=False)]
        mixed[column] = pd.Categorical.from_codes(codes, [f"c{n}" for n in range(count)])
    yield "gaps and categories", mixed, y


def estimators(categories: list[str]) -> dict[str, object]:
    forest = RandomForestClassifier(30, random_state=0)
    encoder = make_column_transformer((OrdinalEncoder(), categories), remainder="passthrough")
    quiet = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
    return {
        "LightGBM": LGBMClassifier(n_jobs=1, verbose=-1),
        "XGBoost": XGBClassifier(n_jobs=1, enable_categorical=True),
        "XGBoost, depth 10": XGBClassifier(max_depth=10, n_jobs=1, enable_categorical=True),
        "CatBoost": CatBoostClassifier(300, cat_features=categories, one_hot_max_size=64, **quiet),
        "HistGradientBoosting": HistGradientBoostingClassifier(random_state=0),
        "Forest of 30 deep trees": make_pipeline(encoder, forest) if categories else forest,
    }


def against_its_library(name: str, table: str, fitted, model, compiled, pool) -> Iterator[Result]:
    own = partial(fitted.predict, thread_count=1) if name == "CatBoost" else fitted.predict
    for size in SIZES:
        rows, case = pool[:size], f"{name}, {table}, {size:,} rows"
        if size == min(SIZES):
            assert (compiled.predict(rows) == own(rows)).all()
            assert (model.predict(rows) == own(rows)).all()
        peer = seconds(partial(own, rows), 0.3)
        ours = seconds(partial(compiled.predict, rows), 0.3)
        yield Result(f"Compiled, {case}", ours, "its own", peer, target=2)
        ours, goal = seconds(partial(model.predict, rows), 0.3), UNCOMPILED_GOALS.get(name)
        yield Result(f"Uncompiled, {case}", ours, "its own", peer, target=goal)


def against_ydf(training: pd.DataFrame, table: str, compiled, pool) -> Iterator[Result]:
    """YDF scores a model of its own, of LightGBM's size: 100 trees of up to 32 leaves."""
    import ydf

    as_text = dict.fromkeys(pool.select_dtypes("category"), str)
    learner = ydf.GradientBoostedTreesLearner(
        label="y", num_trees=100, max_depth=6, validation_ratio=0.0, num_threads=1
    )
    forest = learner.train(training.astype(as_text), verbose=0)
    for size in SIZES:
        rows = pool[:size].astype(as_text)
        peer = seconds(partial(forest.predict, rows, num_threads=1), 0.3)
        ours = seconds(partial(compiled.predict_proba, rows), 0.3)
        yield Result(f"Compiled, LightGBM, {table}, {size:,} rows", ours, "YDF", peer, target=2)


def against_onnx_runtime(fitted: LGBMClassifier, compiled, row: dict[str, float]) -> Result:
    import onnxmltools
    import onnxruntime
    from onnxmltools.convert.common.data_types import FloatTensorType

    inputs = [("x", FloatTensorType([None, len(row)]))]
    graph = onnxmltools.convert_lightgbm(fitted, initial_types=inputs, zipmap=False)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(graph.SerializeToString(), options)
    names = list(row)

    def from_dict() -> object:
        return session.run(["label"], {"x": np.array([[row[name] for name in names]], np.float32)})

    ours, peer = seconds(partial(compiled.predict, row), 0.3), seconds(from_dict, 0.3)
    return Result("Compiled, LightGBM, one row from a dict", ours, "ONNX Runtime", peer, target=1)


def run(tables: Path) -> Iterator[Result]:
    with TemporaryDirectory() as cache:
        os.environ["XDG_CACHE_HOME"] = cache
        for table, frame, y in frames():
            x, y, pool = frame[:TRAINING_ROWS], y[:TRAINING_ROWS], frame[TRAINING_ROWS:]
            categories = list(x.select_dtypes("category"))
            for name, estimator in estimators(categories).items():
                model = treegen.convert(estimator.fit(x, y), data=x)
                compiled = model.compile()
                yield from against_its_library(name, table, estimator, model, compiled, pool)
                if name == "LightGBM":
                    yield from against_ydf(x.assign(y=y), table, compiled, pool)
                if name == "LightGBM" and not categories:
                    yield against_onnx_runtime(estimator, compiled, pool.iloc[0].to_dict())
