"""Synthetic models of chosen shapes."""

import random

import treegen
from tests.strategies import ensemble_of
from treegen.ir.features import Feature
from treegen.ir.trees import CategorySplit, Leaf, NumberSplit, Tree
from treegen.ir.validate import validate


def model(features, trees, **how):
    return treegen.Model(validate(ensemble_of(tuple(features), tuple(trees), "y", **how)))


def _stump(feature, split):
    return model([feature], [Tree((split, Leaf((0.0,)), Leaf((1.0,))))])


def cut(threshold, missing=0, kind="number", name="x", **about):
    """Predicts 0 up to the threshold and 1 above it."""
    return _stump(Feature(name, kind, **about), NumberSplit(0, (threshold,), (1, 2), missing))


def member(categories, chosen, missing=0, kind="category", name="x", **about):
    """Predicts 1 for the chosen categories and 0 for all others."""
    groups = (frozenset(), frozenset(categories.index(label) for label in chosen))
    split = CategorySplit(0, groups, (1, 2), missing, 0)
    return _stump(Feature(name, kind, tuple(categories), **about), split)


def balanced(leaves, trees=1, classes=(), scores=1, scale=1.0, **how):
    """Random balanced trees on ten numbers, in which every leaf can be reached."""
    rng = random.Random(0)

    def tree(number):
        nodes, boxes = [], [[(0.0, 1.0)] * 10]
        for position in range(leaves - 1):
            box, feature = boxes[position], rng.randrange(10)
            low, high = box[feature]
            t = low + (high - low) * rng.randint(3, 7) / 10
            nodes.append(NumberSplit(feature, (t,), (len(boxes), len(boxes) + 1), rng.randrange(2)))
            boxes += [[*box[:feature], span, *box[feature + 1 :]] for span in ((low, t), (t, high))]
        nodes += [Leaf((rng.uniform(-scale, scale),)) for _ in range(leaves)]
        return Tree(tuple(nodes), number % scores)

    features = [Feature(f"x{n}") for n in range(10)]
    return model(features, map(tree, range(trees)), classes=classes, base=(0.3,) * scores, **how)


def chain(depth):
    """Each split has a leaf on one side, and the sides alternate."""
    nodes = []
    for level in range(depth):
        children = (2 * level + 1, 2 * level + 2)
        side = -1 if level % 2 else 1
        t = float(side * (level - depth))
        nodes += NumberSplit(0, (t,), children[::side], 1 - level % 2), Leaf((float(level),))
    return model([Feature("x")], [Tree((*nodes, Leaf((-1.0,))))])
