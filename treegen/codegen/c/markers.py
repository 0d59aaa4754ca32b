"""Missing markers, such as -999, folded into the splits, so that tables need no code for them."""

from bisect import bisect_left
from collections.abc import Callable
from math import inf, nextafter
from typing import Any, TypeAlias

from treegen.ir.inputs import missing_numbers
from treegen.ir.trees import Ensemble
from treegen.runtime.kernel import FlatSplit, FlatTree

Spans: TypeAlias = list[tuple[float, float]]


def marker_spans(model: Ensemble, input_type: Callable[[float], Any] = float) -> dict[int, Spans]:
    """For each feature that has markers, the spans `low < x <= high` that mean a missing value."""
    spans = {}
    for position, feature in enumerate(model.features):
        # A category is passed as its code, and the lookup of that code finds the markers.
        if feature.kind != "category" and (markers := missing_numbers(feature)):
            spans[position] = [
                (nextafter(x, -inf), nextafter(x + 1, -inf) if feature.in_seconds else x)
                for x in (float(input_type(marker)) for marker in markers)
            ]
    return spans


def with_markers(trees: list[FlatTree], spans: dict[int, Spans]) -> list[FlatTree]:
    return [
        ([_folded(s, spans[s[0]]) if s[0] in spans else s for s in splits], values, output)
        for splits, values, output in trees
    ]


def _folded(split: FlatSplit, spans: Spans) -> FlatSplit:
    feature, cuts, children, missing = split
    tops = sorted({*cuts, *(end for span in spans for end in span), inf})
    taken = [
        missing
        if any(low < top <= high for low, high in spans)
        else children[bisect_left(cuts, top)]
        for top in tops
    ]
    changes = [i for i in range(len(tops) - 1) if taken[i] != taken[i + 1]]
    return feature, [tops[i] for i in changes], [taken[i] for i in (*changes, -1)], missing
