"""Spark ML's models, against their own `transform` on a local Spark."""

import numpy as np
import pandas as pd
import pytest

import treegen
from tests.conftest import need_module
from tests.importers.support import edge_rows, table

pytestmark = pytest.mark.xdist_group("spark")
INPUTS = ["income", "calls", "plan"]


@pytest.fixture(scope="module")
def spark():
    need_module("pyspark")
    from treegen.databases.spark import spark_session

    return spark_session()


def in_spark(spark, frame):
    cells = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    return spark.createDataFrame(cells, list(frame))


def pipeline(*stages):
    from pyspark.ml import Pipeline
    from pyspark.ml.feature import StringIndexer, VectorAssembler

    keep = {"handleInvalid": "keep"}
    plans = StringIndexer(inputCols=["plan"], outputCols=["code"], **keep)
    vector = VectorAssembler(inputCols=["income", "code", "calls"], outputCol="features", **keep)
    return Pipeline(stages=[plans, vector, *stages])


@pytest.mark.parametrize(
    ("name", "task", "settings"),
    [
        ("DecisionTreeClassifier", "multi", {}),
        ("RandomForestClassifier", "multi", {"numTrees": 3}),
        ("GBTClassifier", "binary", {"maxIter": 2}),
        ("RandomForestRegressor", "number", {"numTrees": 2}),
        ("GBTRegressor", "number", {"maxIter": 2}),
    ],
)
def test_models_behind_an_indexer_and_an_assembler(spark, name, task, settings):
    from pyspark.ml import classification, regression
    from pyspark.ml.feature import StringIndexer

    x, y = table()
    x = x[["income", "plan", "calls"]]
    last = getattr(regression if task == "number" else classification, name)
    stages = [last(maxDepth=3, seed=0, **settings)]
    if task == "number":
        training = x.assign(label=y[task])
    else:
        training = x.assign(grade=np.array(["low", "medium", "high"])[y[task]])
        stages.insert(0, StringIndexer(inputCol="grade", outputCol="label"))
    fitted = pipeline(*stages).fit(in_spark(spark, training))

    model = treegen.convert(fitted)
    assert model.features == tuple(x)
    assert 1 in model.ensemble.used_features
    rows = edge_rows(model, x)
    theirs = pd.DataFrame(r.asDict() for r in fitted.transform(in_spark(spark, rows)).collect())
    if task == "number":
        np.testing.assert_allclose(model.predict(rows), theirs["prediction"], 1e-12)
    else:
        labels = np.array(fitted.stages[2].labels)[theirs["prediction"].astype(int)]
        assert model.predict(rows).tolist() == labels.tolist()
        shares = [vector.toArray() for vector in theirs["probability"]]
        np.testing.assert_allclose(model.predict_proba(rows), shares, atol=1e-12)
    result = treegen.verify(model, "python", source=fitted)
    assert result.ok, result


def test_a_model_alone_and_a_refusal(spark):
    from pyspark.ml.feature import Normalizer, StandardScaler
    from pyspark.ml.regression import DecisionTreeRegressor

    x, y = table()
    scale = StandardScaler(inputCol="features", outputCol="scaled")
    norm = Normalizer(inputCol="scaled", outputCol="unit")
    tree = DecisionTreeRegressor(featuresCol="unit", maxDepth=2)
    fitted = pipeline(scale, norm, tree).fit(in_spark(spark, x[INPUTS].assign(label=y["number"])))
    with pytest.raises(treegen.TreegenError, match=r"(?s)StandardScalerModel.*Spark ML Normalizer"):
        treegen.convert(fitted)
    result = treegen.verify(fitted.stages[-1], "python")
    assert result.ok, result
