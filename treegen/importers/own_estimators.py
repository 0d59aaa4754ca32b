"""treegen's own estimators at the end of a pipeline, whose steps fold in as for any other model."""

from dataclasses import replace
from math import inf
from typing import Any

import numpy as np

from treegen.importers.columns import Columns
from treegen.importers.fitted import input_names
from treegen.importers.source_model import Forest, SourceModel
from treegen.importers.views import Unsupported
from treegen.ir.trees import Ensemble, Leaf


def read_estimator(estimator: Any, columns: Columns) -> SourceModel:
    model: Ensemble = estimator.model_.ensemble
    if model.is_list:
        raise Unsupported(
            f"cannot fold a pipeline into a {type(estimator).__name__} that holds an ordered list; "
            "fit it on the raw columns"
        )
    for feature in model.inputs:
        if feature.kind != "number":
            raise Unsupported(
                f"cannot fold a pipeline into a {type(estimator).__name__} that reads "
                f"{feature.name!r} as a {feature.kind}; fit it on the raw columns, "
                "since it takes categories, dates and missing values as they are"
            )
    nodes: tuple[Any, ...] = model.trees[0].nodes
    blank = Leaf((0.0,) * len(model.base), 0.0, (0.0,) * len(model.classes))
    leaves = [node if isinstance(node, Leaf) else blank for node in nodes]
    tests = [
        (-1, -1, 0, inf, False)
        if isinstance(node, Leaf)
        else (*node.children, node.feature, min(node.thresholds, default=inf), node.missing == 0)
        for node in nodes
    ]
    left, right, view, threshold, missing_left = map(np.array, zip(*tests, strict=True))
    forest = Forest(
        sizes=[len(nodes)],
        outputs=[0],
        left=left,
        right=right,
        view=view,
        threshold=threshold,
        missing_left=missing_left,
        value=np.array([leaf.value for leaf in leaves]),
        support=np.array([leaf.support for leaf in leaves]),
        counts=np.array([leaf.counts for leaf in leaves]) if model.classes else None,
        labels=np.array([leaf.label for leaf in leaves], object),
        saw_missing=[i for i, feature in enumerate(model.features) if feature.had_missing],
    )
    views = columns.matrix(len(model.features), input_names(estimator)).views
    return SourceModel(replace(model, features=(), trees=()), [forest], views)
