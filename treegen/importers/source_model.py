"""A library's model as read: trees over views of the raw columns, not yet folded into the IR."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

import numpy as np

from treegen.importers.views import Flags, Unsupported, Values, View
from treegen.ir.output import Average, OutputStage, PlainOutput, Select, Step
from treegen.ir.trees import Ensemble

# The `rounding` of a library that computes in float64, but with its own exponential or order.
LAST_BITS = 1e-14


@dataclass(frozen=True)
class Forest:
    """The nodes of all trees, one tree after another, each with its root first.

    A split goes left when `x <= threshold`, or when x is one of its `codes` if it has any.
    """

    sizes: Sequence[int]  # nodes in each tree
    outputs: Sequence[int]  # the first score that each tree adds to
    left: Values  # a position within the tree; -1 at a leaf
    right: Values
    view: Values  # which of the model's inputs a split tests
    threshold: Values
    missing_left: Flags
    value: Values  # a row of scores per node
    codes: Mapping[int, frozenset[int]] = field(default_factory=dict)
    support: Values | None = None
    counts: Values | None = None
    weight: Values | None = None  # used where `support` is not known
    labels: Values | None = None  # `Leaf.label` of each node, for a single tree
    saw_missing: Iterable[int] = ()  # inputs known to have had missing values in training
    has_dead_branches: bool = False

    def codes_by_view(self) -> dict[int, set[int]]:
        """The codes that splits list for each input."""
        found: dict[int, set[int]] = {}
        for node, codes in self.codes.items():
            found.setdefault(int(self.view[node]), set()).update(codes)
        return found


def set_bits(words: Values) -> frozenset[int]:
    """The codes in a bit set of 32-bit words, lowest first."""
    bits = np.unpackbits(words.astype("<u4").view(np.uint8), bitorder="little")
    return frozenset(np.flatnonzero(bits).tolist())


@dataclass(frozen=True)
class SourceModel:
    header: Ensemble  # all but the features and trees
    forests: Sequence[Forest]  # several only where members' leaves differ in shape
    views: Sequence[View]
    margin: tuple[Step, ...] | None = None  # from the scores to its `decision_function`
    rounding: float = 0.0  # how far the library's own arithmetic can move a probability

    @property
    def all_steps(self) -> tuple[Step, ...]:
        """From the scores to its `predict_proba`, or to the number that it predicts."""
        return self.header.output.all_steps

    def with_output(self, output: OutputStage, **header: Any) -> "SourceModel":
        """The same trees under a wrapper that decides anew."""
        forests = [replace(forest, labels=None) for forest in self.forests]
        return replace(self, header=replace(self.header, output=output, **header), forests=forests)


def plain_model(
    forest: Forest, views: Sequence[View], *, rounding: float = 0.0, **fields: Any
) -> SourceModel:
    """An ordinary forest or boosted model. `fields` are those of Ensemble and PlainOutput."""
    output = PlainOutput(**{key: fields.pop(key) for key in PlainOutput._fields if key in fields})
    header = Ensemble((), (), **fields)
    scores, classes = len(header.base), len(header.classes)
    if classes and output.link not in ("identity", "sigmoid", "softmax", "step"):
        raise Unsupported(
            f"{header.source} has an objective that gives no probabilities; "
            "fit it with a classification objective, or use the regressor"
        )
    if not classes and (scores > 1 or output.link == "softmax"):
        raise Unsupported(
            f"{header.source} predicts several numbers for each row; "
            "for a multiclass objective, use the classifier"
        )
    header = replace(header, output=output.stage(scores, classes))
    return SourceModel(header, [forest], views, rounding=rounding)


def averaged(
    members: Sequence[SourceModel],
    steps: Sequence[tuple[Step, ...]],
    weights: Sequence[float] | None = None,
) -> SourceModel:
    """The weighted mean of what each member's `steps` make of scores of its own."""
    if len(members) == 1:
        return replace(members[0].with_output(OutputStage(steps[0])), margin=None)
    base: list[float] = []
    firsts, parts = [], []
    for member, own in zip(members, steps, strict=True):
        firsts.append(len(base))
        base += member.header.base
        parts.append((Select(tuple(range(firsts[-1], len(base)))), *own))
    mean = Average(tuple(parts), tuple(map(float, weights or [1] * len(members))))
    return joined(members, firsts).with_output(OutputStage((mean,)), base=tuple(base))


def joined(members: Sequence[SourceModel], first_scores: Sequence[int]) -> SourceModel:
    """All members' trees, under the first one's header. Each adds to the scores from its own on."""
    views: list[View] = []
    forests: list[Forest] = []
    for member, first in zip(members, first_scores, strict=True):
        forests += (
            replace(
                forest,
                outputs=[first + output for output in forest.outputs],
                view=forest.view + len(views),
                saw_missing=[len(views) + i for i in forest.saw_missing],
            )
            for forest in member.forests
        )
        views += member.views
    # Thresholds are folded a forest at a time, so fewer and larger forests are faster.
    merged = [_concatenated(list(alike)) for _, alike in groupby(forests, _shape)]
    return SourceModel(members[0].header, merged, views, rounding=max(m.rounding for m in members))


_ARRAYS = ("left", "right", "view", "threshold", "missing_left", "value")
_OPTIONAL_ARRAYS = ("support", "counts", "weight")


def _shape(forest: Forest) -> tuple[int, ...]:
    return forest.value.shape[1], *(getattr(forest, name) is None for name in _OPTIONAL_ARRAYS)


def _concatenated(forests: Sequence[Forest]) -> Forest:
    codes: dict[int, frozenset[int]] = {}
    start = 0
    for forest in forests:
        codes |= {start + node: listed for node, listed in forest.codes.items()}
        start += len(forest.left)
    arrays = {
        name: np.concatenate([getattr(forest, name) for forest in forests])
        for name in _ARRAYS + _OPTIONAL_ARRAYS
        if getattr(forests[0], name) is not None
    }
    return Forest(
        sizes=[size for forest in forests for size in forest.sizes],
        outputs=[output for forest in forests for output in forest.outputs],
        codes=codes,
        saw_missing=[i for forest in forests for i in forest.saw_missing],
        has_dead_branches=any(forest.has_dead_branches for forest in forests),
        **arrays,
    )
