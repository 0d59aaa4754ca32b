"""Synthetic training data, rows on a model's edges, and the comparison with its source."""

import math
import pickle
import warnings
from importlib import import_module

import numpy as np
import pandas as pd

import treegen
from tests.conftest import need_module
from tests.strategies import edge_values
from treegen.ir import reference
from treegen.ir.trees import Leaf
from treegen.ir.validate import validate
from treegen.tables.encoding import encode

NUMBERS = ["income", "a b", "calls", "day"]
PLANS = ["pro", "basic", "ünï 体", "free", "rare", "rarer"]  # not in alphabetical order


def table(gaps=False, rows=300):
    """Synthetic columns, and targets by task."""
    random = np.random.default_rng(0)
    x = pd.DataFrame(
        {
            "income": random.normal(52_000, 20_000, rows).round(2),
            "a b": random.normal(0, 1, rows).round(1),
            "calls": random.integers(-1, 6, rows).astype(float),
            "day": random.integers(20_240_101, 20_240_129, rows),
            "plan": random.choice(PLANS, rows, p=[0.3, 0.3, 0.2, 0.14, 0.03, 0.03]),
            "zone": random.choice([10, 20, 30, 40], rows),
            "member": random.random(rows) < 0.4,
        }
    )
    signal = (
        x["income"] / 20_000
        + x["a b"]
        + (x["calls"] == 0) * 2
        - (x["calls"] == -1) * 2
        + (x["day"] % 4) / 2
        + x["plan"].map(dict(zip(PLANS, [0, 2, -1, 1, 4, -3], strict=True)))
        + x["zone"].isin([10, 30]) * 1.5
        + x["member"] * 1.5
    ).to_numpy(copy=True)
    for name in ("income", "calls", "plan") if gaps else ():
        blank = random.random(rows) < 0.15
        x[name] = x[name].mask(blank)
        signal += blank * 3
    ranks = signal.argsort().argsort() / rows
    y = {"number": ranks * 9 + 0.5, "binary": (ranks > 0.6) * 1, "multi": (ranks * 3).astype(int)}
    return x, y


def booster(library, task="binary", **settings):
    """A small unfitted estimator of XGBoost, LightGBM or CatBoost."""
    need_module(library)
    stem, quiet = {
        "xgboost": ("XGB", {"n_jobs": 1}),
        "lightgbm": ("LGBM", {"n_jobs": 1, "verbose": -1, "min_child_samples": 8}),
        "catboost": ("CatBoost", {"thread_count": 1, "verbose": 0, "allow_writing_files": False}),
    }[library]
    kind = getattr(
        import_module(library), stem + ("Regressor" if task == "number" else "Classifier")
    )
    return kind(**{"n_estimators": 3, "max_depth": 3, **quiet, **settings})


def with_categories(x):
    return x.astype(
        {"plan": pd.CategoricalDtype(PLANS), "zone": pd.CategoricalDtype([30, 10, 40, 20])}
    )


def edge_rows(model, x, missing=True, unseen=True):
    """The training rows, then copies with one cell on an edge, in the training dtypes."""
    parts, random = [x], np.random.default_rng(1)
    for position, feature in enumerate(model.ensemble.features):
        column = x.iloc[:, position]
        if position not in model.ensemble.used_features:
            continue
        if feature.kind == "boolean":
            values = [False, True]
        elif feature.ordered:
            cuts = np.unique([v for v in edge_values(model.ensemble, position) if abs(v) < 1e30])
            values = [*cuts, *[math.nan] * missing]
        else:
            strangers = ["new" if isinstance(feature.categories[0], str) else 99] * unseen
            can_lack = missing and column.dtype.kind not in "iu"
            values = [*feature.categories, *strangers, *[math.nan] * can_lack]
        part = x.iloc[random.integers(0, len(x), max(3 * len(values), 60))].copy()
        cells = pd.Series((values * 60)[: len(part)], part.index, object)
        if column.dtype == "category":
            extra = [v for v in values if v == v and v not in column.cat.categories]
            cells = cells.astype(pd.CategoricalDtype([*column.cat.categories, *extra]))
        elif not (feature.ordered and column.dtype.kind == "i"):
            cells = cells.astype(column.dtype)
        part.isetitem(
            position, cells.astype(float) if feature.ordered and column.dtype.kind == "i" else cells
        )
        parts.append(part)
    rows = pd.concat(parts, ignore_index=True)
    return rows.astype({name: "category" for name in x if x[name].dtype == "category"})


def source_leaves(fitted, rows):
    """Something that names each tree's leaf, a column per tree, from the source library."""
    if type(fitted).__name__ == "Pipeline":
        return source_leaves(fitted[-1], fitted[:-1].transform(rows))
    library = type(fitted).__module__.partition(".")[0]
    if library == "lightgbm":
        leaves = fitted.predict(rows, pred_leaf=True)
    elif library == "xgboost":
        from xgboost import DMatrix

        matrix = DMatrix(
            rows,
            missing=fitted.missing,
            feature_types=fitted.feature_types,
            enable_categorical=True,
        )
        rounds = (0, getattr(fitted, "best_iteration", -1) + 1)
        leaves = fitted.get_booster().predict(matrix, pred_leaf=True, iteration_range=rounds)
    elif library == "catboost":
        leaves = fitted.calc_leaf_indexes(rows)
    elif hasattr(fitted, "_predictors"):
        coded, known = fitted._preprocess_X(rows, reset=False), fitted._bin_mapper
        bitsets = known.make_known_categories_bitsets()
        trees = [tree for trees in fitted._predictors for tree in trees]
        leaves = np.column_stack([tree.predict(coded, *bitsets, 1) for tree in trees])
    else:
        leaves = fitted.apply(rows)
    return np.reshape(leaves, (rows.shape[0], -1))


def assert_same(fitted, model, rows, tolerance=1e-9, leaves=True):
    """The model agrees with the source's own methods on these rows."""
    named = rows.set_axis(model.features, axis=1) if isinstance(rows, pd.DataFrame) else rows
    close = {"rtol": tolerance, "atol": tolerance}
    ids = model.apply(named).reshape(len(rows), -1)
    with warnings.catch_warnings(action="ignore"):
        expected = np.ravel(fitted.predict(rows))
        if model.classes:
            assert model.predict(named).tolist() == expected.tolist()
            expected = fitted.predict_proba(rows)
        theirs = source_leaves(fitted, rows) if leaves else ids
    found = model.predict_proba(named) if model.classes else model.predict(named)
    np.testing.assert_allclose(found, expected, **close)
    assert ids.shape == theirs.shape
    for ours, their in zip(ids.T.tolist(), theirs.T.tolist(), strict=True):
        # One of our leaves is one of theirs. HistGradientBoosting's may share a value.
        assert len(set(zip(ours, their, strict=True))) == len(set(ours))
    some = np.arange(0, len(rows), len(rows) // 25 + 1)
    features = model.ensemble.features
    columns, _ = encode(named, features, model.ensemble.used_features)
    encoded = [[columns[i][r] if i in columns else 0 for i in range(len(features))] for r in some]
    answers = reference.evaluate(model.ensemble, encoded)
    assert [answer.rule_ids for answer in answers] == ids[some].tolist()
    numbers = [answer.probabilities or answer.prediction for answer in answers]
    np.testing.assert_allclose(numbers, expected[some], **close)


def check(fitted, x, *, missing=True, unseen=True, leaves=True, **options):
    """Convert, then compare on every edge: directly, and through the generated code."""
    model = treegen.convert(fitted, **options)
    validate(model.ensemble)
    assert any(not isinstance(tree.nodes[0], Leaf) for tree in model.ensemble.trees)
    rows = edge_rows(model, x, missing, unseen)
    assert_same(fitted, model, rows, 1e-5 if "XGB" in model.ensemble.source else 1e-9, leaves)
    assert_verified(model, "python", source=fitted, data=options.get("data"))
    for dialect in ("sqlite", "duckdb"):
        assert_verified(model, "sql", dialect=dialect)
    return model


def check_answers(fitted, x, *, missing=True, unseen=True, positive=False, **options):
    """The same for a source that cannot name its leaves. SQL is left to the tests of `check`."""
    model = treegen.convert(fitted, **options)
    validate(model.ensemble)
    assert model.ensemble.used_features
    rows = edge_rows(model, x, missing, unseen)
    rows = rows[~(rows <= 0).any(axis=1)] if positive else rows
    in_float32 = b"xgboost" in pickle.dumps(fitted)
    assert_same(fitted, model, rows, 1e-4 if in_float32 else 1e-9, leaves=False)
    assert_verified(model, "python", source=fitted)
    return model


def assert_verified(model, target, **options):
    result = treegen.verify(model, target, **options)
    assert result.ok, result
