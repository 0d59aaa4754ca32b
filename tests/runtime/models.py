"""Synthetic ensembles of the shapes that select each kernel, with every kind of column."""

from dataclasses import replace
from random import Random

from tests.samples import FEATURES, TENURE
from tests.strategies import ensemble_of
from treegen.ir.features import Feature, Spelling
from treegen.ir.trees import CategorySplit, Leaf, NumberSplit, Tree
from treegen.ir.validate import validate

COLUMNS = (
    replace(FEATURES[TENURE], spelling=Spelling(missing=("-999", "7"))),
    *FEATURES[1:],
    Feature("fee"),
    Feature("branch", "category", tuple(range(10, 22))),
)


def random_split(random, cuts, simple=False):
    """With `simple`, one of the branches is a single range of values."""
    position = random.choice([1, 2, 3, 4, 5, 5] if simple else [5, 5, *range(len(COLUMNS))])
    feature, missing = COLUMNS[position], random.randrange(2)
    if feature.ordered:
        count = 1 if simple else random.choice([1, 1, 1, 1, 1, 1, 0, 2])
        thresholds = sorted(map(float, random.sample(range(1, cuts + 1), count)))
        return NumberSplit(position, tuple(thresholds), (), missing)
    codes = range(len(feature.categories))
    group = frozenset(random.sample(codes, random.randrange(1, len(codes))))
    return CategorySplit(position, (group, frozenset()), (), 1 if simple else missing, 1)


def complete_tree(random, splits, output):
    """The splits fill it level by level."""
    nodes = [split._replace(children=(2 * i + 1, 2 * i + 2)) for i, split in enumerate(splits)]
    leaves = [Leaf((random.randrange(-999, 1000) / 997,)) for _ in range(len(splits) + 1)]
    return Tree((*nodes, *leaves), output)


def boosted(trees, leaves, *, cuts=20, scores=1, oblivious=False):
    random = Random(0)

    def splits():
        if not oblivious:
            return [random_split(random, cuts) for _ in range(leaves - 1)]
        depth = leaves.bit_length() - 1 - random.randrange(2)
        levels = [random_split(random, cuts, simple=True) for _ in range(depth)]
        return [split for level, split in enumerate(levels) for _ in range(2**level)]

    made = tuple(complete_tree(random, splits(), number % scores) for number in range(trees))
    classes, link = (("no", "yes"), "sigmoid") if scores == 1 else (tuple(range(scores)), "softmax")
    return validate(ensemble_of(COLUMNS, made, "y", classes, (0.25,) * scores, link=link))


def large_tree():
    model = boosted(1, 300)
    return replace(model, trees=(replace(model.trees[0], ids=tuple(range(900, 0, -3))),))


def many_bins_and_leaves():
    """More of each than a byte can number."""
    model = boosted(7, 170, cuts=9000)
    return replace(model, trees=model.trees + boosted(1, 270).trees)


SHAPES = {
    "few small trees": lambda: boosted(3, 8),
    "many small trees": lambda: boosted(40, 20, scores=3),
    "up to 64 leaves": lambda: boosted(9, 50),
    "many bins and leaves": many_bins_and_leaves,
    "oblivious": lambda: boosted(20, 32, scores=2, oblivious=True),
    "deep oblivious": lambda: boosted(8, 512, oblivious=True),
    "few large trees": lambda: boosted(2, 200),
    "one large tree": large_tree,
}
