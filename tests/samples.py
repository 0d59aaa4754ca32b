"""Small synthetic models, one for each thing that the model format can hold.

`SAMPLES` maps a name to an Ensemble. tests/snapshots shows what every target makes of some.
"""

from dataclasses import replace
from math import inf

from treegen.ir.conditions import Among, Within
from treegen.ir.features import Feature, Spelling
from treegen.ir.output import (
    Affine,
    Average,
    Complement,
    Curve,
    Divide,
    Interpolate,
    Link,
    OutputStage,
    Select,
    Threshold,
)
from treegen.ir.trees import (
    CategorySplit,
    Ensemble,
    Leaf,
    NumberSplit,
    Provenance,
    Tally,
    Tree,
    ordered_list,
)
from treegen.ir.validate import validate

TENURE, PLAN, JOINED, CALLED, AUTOPAY = range(5)
FEATURES = (
    Feature("tenure", whole=True, had_missing=True),
    Feature("plan", "category", ("basic", "family", "pro")),
    Feature("joined", "date"),
    Feature("called", "time"),
    Feature("autopay", "boolean", (False, True)),
)
END_OF_2023, BEFORE_17_00 = 1_704_067_199.0, 61_199.0


def counted(*counts, label=None):
    rows = float(sum(counts))
    return Leaf(tuple(n / rows for n in counts), rows, tuple(map(float, counts)), label=label)


def model(trees, classes=("no", "yes"), scores=2, features=FEATURES, **how):
    base = (0.0,) * scores
    return validate(Ensemble(features, trees, "churn", classes, base, source="synthetic", **how))


def small_trees(scores):
    """Two trees for each score."""

    def pair(output):
        by_tenure = NumberSplit(TENURE, (6.5 + 4 * output,), (1, 2), output % 2)
        by_plan = CategorySplit(PLAN, (frozenset({output % 3}), frozenset()), (1, 2), 1, 1)
        yield Tree((by_tenure, Leaf((0.75 + output / 8,)), Leaf((-0.5,))), output)
        yield Tree((by_plan, Leaf((0.375,)), Leaf((-0.25 - output / 16,))), output)

    return tuple(tree for output in range(scores) for tree in pair(output))


def calibrated_fold(score):
    curve = Curve((0.25, 0.375, 0.5, 0.75), (0.0, 0.25, 0.25, 0.875 + score / 16))
    return Select((score,)), Link("sigmoid"), Interpolate((curve,)), Complement()


RULES = [
    (
        [Within(TENURE, ((-inf, 6.5),), False), Among(PLAN, frozenset({2}), True, True)],
        counted(20, 80),
    ),
    (
        [
            Within(JOINED, ((-inf, END_OF_2023),), False),
            Among(AUTOPAY, frozenset({1}), False, False),
        ],
        counted(190, 10),
    ),
    (
        [Within(CALLED, ((BEFORE_17_00, inf),), False), Within(TENURE, ((6.5, 24.5),), True)],
        counted(15, 35),
    ),
]
LIST = ordered_list(RULES, counted(120, 30))
EDITED = ordered_list([*RULES[:2], (RULES[2][0], Leaf((), label=0))], Leaf((), label=1))
BY_TIME = NumberSplit(CALLED, (BEFORE_17_00,), (3, 4), 0)
DECIDED = Tree(
    (
        NumberSplit(TENURE, (6.5,), (1, 2), 1),
        counted(70, 30, label=1),
        BY_TIME,
        counted(285, 15),
        counted(85, 15),
    ),
    held_out=(Tally(50.0, (36.0, 14.0)), Tally(150.0, (141.0, 9.0)), Tally(50.0, (49.0, 1.0))),
)
MARKED = (
    replace(FEATURES[TENURE], spelling=Spelling(missing=("-999",))),
    replace(FEATURES[PLAN], had_missing=True, spelling=Spelling(missing=("?",), tidied=True)),
)

SAMPLES = {
    "list": model((LIST,)),
    # Ids of its own, a comment, and two rules whose probabilities are withheld.
    "edited": model((replace(EDITED, ids=(7, 2, 30, 4), comments=("agreed in May", "", "", "")),)),
    "number-list": model(
        (
            ordered_list(
                [(tests, Leaf((n + 0.5,))) for n, (tests, _) in enumerate(RULES)], Leaf((9.0,))
            ),
        ),
        classes=(),
        scores=1,
    ),
    # A label that is not the likeliest class, a time of day, and held-out figures.
    "decided": model(
        (DECIDED,), provenance=Provenance(positive=1, decided_by="threshold", decided_at=(0.25,))
    ),
    "calibrated": model(
        small_trees(2),
        output=OutputStage(
            (Average((calibrated_fold(0), calibrated_fold(1)), (1.0, 1.0)),), Threshold(0.3, True)
        ),
    ),
    "three-class-threshold": model(
        small_trees(3),
        classes=("a", "b", "c"),
        scores=3,
        output=OutputStage((Link("sigmoid"), Link("normalize")), Threshold(0.32, positive=1)),
    ),
    "log-target": model(
        small_trees(1),
        classes=(),
        scores=1,
        output=OutputStage((Divide(2.0), Affine((1.5,), (2.0,)), Link("expm1"))),
    ),
    # Missing markers, and categories that had spaces round them.
    "marked": model(
        small_trees(1), classes=(), scores=1, features=MARKED, output=OutputStage((Divide(2.0),))
    ),
}
