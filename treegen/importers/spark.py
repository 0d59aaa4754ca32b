"""Spark ML's trees, forests and boosted trees, behind StringIndexer and VectorAssembler."""

from collections.abc import Iterator
from math import nan
from typing import Any

import numpy as np
import pandas as pd

from treegen.importers.columns import Columns
from treegen.importers.fitted import title
from treegen.importers.source_model import Forest, SourceModel, plain_model
from treegen.importers.views import Unsupported, Values, View, lookup
from treegen.ir.errors import TreegenError, require

_MODELS = [
    f"{family}{task}Model"
    for family in ("DecisionTree", "RandomForest", "GBT")
    for task in ("Classification", "Regression")
]
_STEPS = ("StringIndexerModel", "VectorAssembler")
_AFTER = ("IndexToString",)  # it names the predicted class, as the imported model does anyway


def _refusals(fitted: Any) -> Iterator[str]:
    steps, model = _split(fitted)
    for step in steps:
        if type(step).__name__ not in _STEPS:
            yield (
                f"the stage {title(step)} is not supported; trees need only StringIndexer and "
                "VectorAssembler, so fit without it"
            )
    if type(model).__name__ not in _MODELS:
        yield f"{title(model)} is not supported; pass a fitted tree, forest or GBT model"
    elif model.hasParam("thresholds") and model.isDefined("thresholds"):
        yield f"{title(model)} is not supported with thresholds; clear them"


def _split(fitted: Any) -> tuple[list[Any], Any]:
    """The stages before the model, and the model, out of any pipelines and searches."""
    stages, pending = [], [fitted]
    while pending:
        stage = pending.pop()
        if type(stage).__name__ == "PipelineModel":
            pending += stage.stages[::-1]
        elif hasattr(stage, "bestModel"):
            pending.append(stage.bestModel)
        else:
            stages.append(stage)
    while len(stages) > 1 and type(stages[-1]).__name__ in _AFTER:
        stages.pop()
    return stages[:-1], stages[-1] if stages else fitted


def read(fitted: Any, columns: Columns) -> SourceModel:
    if reasons := list(_refusals(fitted)):
        raise Unsupported.listing(reasons)
    steps, model = _split(fitted)
    views, name = _views(steps, model, columns), type(model).__name__
    trees = [model] if name.startswith("DecisionTree") else model.trees
    classes = _classes(steps, model) if "Classification" in name else ()
    if name.startswith("GBT"):
        # The probability is the sigmoid of twice the weighted sum.
        weights = [weight * (2 if classes else 1) for weight in model.treeWeights]
        forest = _forest(trees, weights, 0)
        how: dict[str, Any] = {"link": "sigmoid" if classes else "identity"}
    else:
        forest = _forest(trees, [1.0] * len(trees), len(classes))
        how = {"base": (0.0,) * max(len(classes), 1), "divisor": len(trees)}
    for i, codes in forest.codes_by_view().items():
        if not views[i].stages:  # marked as categories by the column's own metadata
            views[i] = views[i].then(columns.codes(views[i], codes, np.asarray))
    return plain_model(forest, views, classes=classes, source=title(model), **how)


def _indexed(steps: list[Any]) -> dict[str, tuple[str, list[str], bool]]:
    """For each StringIndexer's output: its input, its labels, and whether it keeps other values."""
    found = {}
    for step in (step for step in steps if type(step).__name__ == "StringIndexerModel"):
        if step.isSet("inputCols"):
            pairs = list(zip(step.getInputCols(), step.getOutputCols(), strict=True))
        else:
            pairs = [(step.getInputCol(), step.getOutputCol())]
        for (raw, output), labels in zip(pairs, step.labelsArray, strict=True):
            found[output] = raw, list(labels), step.getHandleInvalid() == "keep"
    return found


def _classes(steps: list[Any], model: Any) -> tuple[Any, ...]:
    _, labels, keeps = _indexed(steps).get(model.getLabelCol(), ("", [], False))
    labels += ["__unknown"] * keeps  # Spark's own name for that class
    return tuple(labels if len(labels) == model.numClasses else range(model.numClasses))


def _views(steps: list[Any], model: Any, columns: Columns) -> list[View]:
    assembled = {
        step.getOutputCol(): step.getInputCols()
        for step in steps
        if type(step).__name__ == "VectorAssembler"
    }
    if model.getFeaturesCol() not in assembled:
        return list(columns.matrix(model.numFeatures).views)
    inputs, pending = [], [model.getFeaturesCol()]
    while pending:
        name = pending.pop()
        if name in assembled:
            pending += assembled[name][::-1]
        else:
            inputs.append(name)
    if len(inputs) != model.numFeatures:
        raise Unsupported(
            "Spark ML VectorAssembler is not supported on a column that is already a vector; "
            "assemble its numbers in the same pipeline, or convert the model alone"
        )
    indexed = _indexed(steps)
    raws = [indexed[name][0] if name in indexed else name for name in inputs]
    names = list(dict.fromkeys(raws))
    raw_views = dict(zip(names, columns.matrix(len(names), names).views, strict=True))
    views = [raw_views[raw] for raw in raws]
    for i, name in enumerate(inputs):
        if name in indexed:
            _, labels, keeps = indexed[name]
            views[i] = views[i].then(lookup(labels, other=len(labels) if keeps else nan))
    return views


def _forest(trees: list[Any], weights: list[float], classes: int) -> Forest:
    """Python's classes do not show the nodes, so this walks the JVM's."""
    tests: list[tuple[int, int, int, float]] = []  # left, right, input, threshold
    sizes, values, counts, codes = [], [], [], {}
    for tree, weight in zip(trees, weights, strict=True):
        queue = [tree._java_obj.rootNode()]
        for node in queue:
            if node.subtreeDepth():
                split = node.split()
                if split.getClass().getSimpleName() == "CategoricalSplit":
                    codes[len(tests)], threshold = frozenset(map(int, split.leftCategories())), nan
                else:
                    threshold = split.threshold()
                tests.append((len(queue), len(queue) + 1, split.featureIndex(), threshold))
                queue += node.leftChild(), node.rightChild()
                values.append([0.0] * max(classes, 1))
                counts.append(0)
                continue
            stats = node.impurityStats()
            tests.append((-1, -1, 0, nan))
            counts.append(stats.rawCount())
            if classes:
                totals = list(stats.stats())
                values.append([total / (sum(totals) or 1) for total in totals])
            else:
                values.append([node.prediction() * weight])
        sizes.append(len(queue))
    left, right, view, thresholds = map(np.array, zip(*tests, strict=True))
    return Forest(
        sizes=sizes,
        outputs=[0] * len(trees),
        left=left,
        right=right,
        view=view,
        threshold=thresholds,
        missing_left=np.zeros(len(left), bool),  # NaN is at most no threshold, and in no set
        value=np.array(values),
        codes=codes,
        support=np.array(counts),
    )


def predict(fitted: Any, rows: pd.DataFrame) -> tuple[Values, Values | None]:
    """Spark's own predictions, as class positions or numbers, and any probabilities."""
    session = require("pyspark.sql", "spark").SparkSession.getActiveSession()
    if session is None:
        raise TreegenError("running a Spark ML model needs an active SparkSession")
    steps, model = _split(fitted)
    texts = {raw for raw, _, _ in _indexed(steps).values()}
    if not any(type(step).__name__ == "VectorAssembler" for step in steps):
        dense = require("pyspark.ml.linalg", "spark").Vectors.dense
        vectors = [(dense(row),) for row in rows.to_numpy(float)]
        frame = session.createDataFrame(vectors, [model.getFeaturesCol()])
    else:
        types = require("pyspark.sql.types", "spark")
        schema = types.StructType()
        for name in rows:
            schema.add(name, types.StringType() if name in texts else types.DoubleType())
        cells = [[None if pd.isna(x) else x for x in row] for row in rows.to_numpy(object)]
        frame = session.createDataFrame(cells, schema)
    for stage in (*steps, model):
        frame = stage.transform(frame)
    answers = frame.collect()
    if len(answers) != len(rows):
        raise TreegenError("it skipped some rows")
    predictions = np.array([answer[model.getPredictionCol()] for answer in answers])
    if not model.hasParam("probabilityCol"):
        return predictions, None
    shares = [answer[model.getProbabilityCol()].toArray() for answer in answers]
    return predictions.astype(int), np.array(shares)
