"""The C and NumPy targets, beside the libraries' own prediction and the fastest compilers."""

import ctypes
import os
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import lightgbm
import numpy as np
import pandas as pd
import xgboost
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor

import treegen
from benchmarks.harness import Result, public_table, seconds, synthetic

SIZES = (1, 1000, 200_000)
FLAGS = "-O3 -march=native"
Scorer = Callable[[np.ndarray], object]


def datasets(tables: Path) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """As numbers, which every peer takes: categories become codes, and gaps stay."""
    frames = {"synthetic": (synthetic(220_000), "y")}
    frames["adult"] = public_table(tables, "adult"), "income"
    frames["diamonds"] = public_table(tables, "diamonds"), "price"
    for name, (frame, target) in frames.items():
        for column in frame.select_dtypes(exclude="number"):
            codes = frame[column].factorize(sort=True)[0]
            frame[column] = np.where(codes < 0, np.nan, codes)
        y = frame.pop(target).to_numpy(np.float64)
        order = np.random.default_rng(0).permutation(len(y))
        yield name, frame.to_numpy(np.float64)[order], y[order]


def _rows(size: int) -> str:
    return "1 row" if size == 1 else f"{size:,} rows"


def compiled(model: treegen.Model, folder: Path) -> Scorer:
    library = folder / f"model{time.monotonic_ns()}.so"  # a loaded name is never read again
    (folder / "model.c").write_text(treegen.emit(model, "c"))
    command = f"gcc {FLAGS} -shared -fPIC model.c -o {library.name} -lm"
    subprocess.run(command.split(), cwd=folder, check=True)
    function = ctypes.CDLL(str(library)).model_predict_batch
    function.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_void_p]

    def predict(rows: np.ndarray) -> np.ndarray:
        out = np.empty(len(rows))
        function(rows.ctypes.data, len(rows), out.ctypes.data)
        return out

    return predict


def numpy_module(model: treegen.Model) -> Callable[[np.ndarray], Callable[[], object]]:
    """Each side gets its rows in the layout that it prefers: for this one, columns."""
    module: dict = {}
    exec(treegen.emit(model, "numpy"), module)
    return lambda rows: partial(
        module["predict"], dict(zip(model.features, rows.T.copy(), strict=True))
    )


def tl2cgen_scorer(source, folder: Path, flags: str) -> Scorer:
    import tl2cgen

    library = folder / f"peer{time.monotonic_ns()}.so"
    options = {"params": {"parallel_comp": 16}, "options": flags.split(), "nthread": 2}
    tl2cgen.export_lib(source, "gcc", library, **options)
    predictor = tl2cgen.Predictor(library, nthread=1)
    return lambda rows: predictor.predict(tl2cgen.DMatrix(rows))


def compilers(booster: lightgbm.Booster, x: np.ndarray, y: np.ndarray, folder: Path):
    """Each peer as a function from rows to the call that is timed."""
    import lleaves
    import onnxmltools
    import onnxruntime
    import treelite
    import ydf
    from onnxmltools.convert.common.data_types import FloatTensorType

    booster.save_model(folder / "booster.txt")
    native = lleaves.Model(str(folder / "booster.txt"))
    native.compile()
    tl2 = tl2cgen_scorer(treelite.frontend.from_lightgbm(booster), folder, FLAGS)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    graph = onnxmltools.convert_lightgbm(
        booster, initial_types=[("x", FloatTensorType([None, x.shape[1]]))]
    )
    session = onnxruntime.InferenceSession(graph.SerializeToString(), options)

    def columns(rows: np.ndarray) -> dict[str, np.ndarray]:
        return {f"x{i}": column for i, column in enumerate(rows.T.astype(np.float32, order="C"))}

    learner = ydf.GradientBoostedTreesLearner(
        label="y", task=ydf.Task.REGRESSION, num_trees=100, max_depth=6, validation_ratio=0.0
    )
    forest = learner.train(columns(x) | {"y": y}, verbose=0)
    return {
        "lleaves": lambda rows: partial(native.predict, rows, n_jobs=1),
        "TL2cgen": lambda rows: partial(tl2, rows),
        "ONNX Runtime": lambda rows: partial(session.run, None, {"x": rows.astype(np.float32)}),
        "YDF": lambda rows: partial(forest.predict, columns(rows), num_threads=1),
    }


def boosted(name: str, x: np.ndarray, y: np.ndarray, pool: np.ndarray, folder: Path):
    booster = lightgbm.LGBMRegressor(n_estimators=100, num_leaves=31, verbose=-1).fit(x, y).booster_
    rival = xgboost.XGBRegressor(n_estimators=100, max_depth=5, n_jobs=1).fit(x, y).get_booster()
    model = treegen.convert(booster)
    in_c, in_numpy = compiled(model, folder), numpy_module(model)
    np.testing.assert_allclose(in_c(pool[:1000]), booster.predict(pool[:1000]), atol=1e-9)
    peers = compilers(booster, x, y, folder)
    peers["XGBoost"] = lambda rows: partial(rival.inplace_predict, rows.astype(np.float32))
    for size in SIZES:
        rows, case = pool[:size], f"100 boosted trees, {name}, {_rows(size)}"
        times = {peer: seconds(call(rows), 0.2) for peer, call in peers.items()}
        fastest = min(times, key=times.get)
        ours = seconds(partial(in_c, rows), 0.2)
        batch = size > 1  # the goals are for batches
        yield Result(f"C, {case}", ours, fastest, times[fastest], target=2 if batch else None)
        ours = seconds(in_numpy(rows), 0.3)
        own = seconds(partial(booster.predict, rows, num_threads=1), 0.2)
        yield Result(f"NumPy, {case}", ours, "LightGBM", own, target=4 if batch else None)
        yield Result(
            f"NumPy, {case}", ours, "XGBoost", times["XGBoost"], target=1 if batch else None
        )


def single_trees(name: str, x: np.ndarray, y: np.ndarray, pool: np.ndarray):
    for kind, leaves, goal in ("64-leaf tree", 64, 3), ("fully grown tree", None, 1):
        tree = DecisionTreeRegressor(max_leaf_nodes=leaves, random_state=0).fit(x, y)
        in_numpy = numpy_module(treegen.convert(tree))
        for size in SIZES:
            ours = seconds(in_numpy(pool[:size]), 0.1)
            peer = seconds(partial(tree.predict, pool[:size]), 0.1)
            case = f"NumPy, {kind}, {name}, {_rows(size)}"
            yield Result(case, ours, "scikit-learn", peer, target=goal if size > 1 else None)


def full_forest(name: str, x: np.ndarray, y: np.ndarray, pool: np.ndarray, folder: Path):
    import treelite

    forest = RandomForestRegressor(100, max_features=0.3, random_state=0).fit(x[:5000], y[:5000])
    in_c = compiled(treegen.convert(forest), folder)
    tl2 = tl2cgen_scorer(treelite.sklearn.import_model(forest), folder, "-O1")
    for size in SIZES:
        rows, case = pool[:size], f"C, fully grown 100-tree forest, {name}, {_rows(size)}"
        ours = seconds(partial(in_c, rows), 0.2)
        for peer, predict, goal in ("scikit-learn", forest.predict, 2), ("TL2cgen", tl2, 1):
            yield Result(case, ours, peer, seconds(partial(predict, rows), 0.2), target=goal)


def compile_cost(folder: Path) -> Iterator[Result]:
    frame = pd.DataFrame(np.random.default_rng(0).random((6000, 21)))
    forest = ExtraTreesRegressor(500, max_depth=10, max_features=1, random_state=0)
    model = treegen.convert(forest.fit(frame.values[:, 1:], frame[0]))
    (folder / "large.c").write_text(treegen.emit(model, "c"))
    start = time.perf_counter()
    compiler = subprocess.Popen(["gcc", "-O2", "-c", "large.c"], cwd=folder)
    _, status, usage = os.wait4(compiler.pid, 0)
    assert status == 0
    case = f"gcc -O2 on 500 trees of depth 10 ({len(model.rules):,} leaves)"
    yield Result(case, time.perf_counter() - start, "goal", 60, target=1)
    yield Result(case, usage.ru_maxrss / 1e3, "goal", 2000, "MB", 1)


def run(tables: Path) -> Iterator[Result]:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name, x, y in datasets(tables):
            pool = np.resize(x[20_000:], (max(SIZES), x.shape[1]))  # rows not trained on
            x, y = x[:20_000], y[:20_000]
            yield from boosted(name, x, y, pool, folder)
            yield from single_trees(name, x, y, pool)
            yield from full_forest(name, x, y, pool, folder)
        yield from compile_cost(folder)
