"""Probes tell an ordered list from every other that differs by one small change.

Whether a change matters is settled on every combination of edge values, without the probes.
"""

import math
from dataclasses import replace
from itertools import product
from random import Random

import numpy as np
import pytest

from tests.codegen.models import model_of
from treegen.checking.expected import expected_answers
from treegen.checking.probes import probe_rows
from treegen.ir.conditions import Among, Within
from treegen.ir.features import Feature
from treegen.ir.trees import Leaf, ordered_list

FEATURES = [Feature("a"), Feature("b"), Feature("colour", "category", ("red", "tan", "sky"))]
CUTS = [1.0, 2.0, 3.0]
NUMBERS = [math.nan, 0.0, *CUTS, *(math.nextafter(x, way) for x in CUTS for way in (0, 9))]
GRID = np.array(list(product(NUMBERS, NUMBERS, [math.nan, -1, 0, 1, 2])))


def random_test(random, feature):
    missing = random.random() < 0.5
    if feature == 2:
        return Among(2, frozenset({random.randrange(3)}), random.random() < 0.5, missing)
    below = Within(feature, ((-math.inf, random.choice(CUTS)),), missing)
    return random.choice([below, below.opposite()])


def small_changes(test):
    yield test._replace(missing=not test.missing)
    if isinstance(test, Among):
        yield from (test._replace(codes=test.codes ^ {code}) for code in range(3))
    else:
        for way in 0, 9:
            [span] = test.spans
            moved = (end if math.isinf(end) else math.nextafter(end, way) for end in span)
            yield test._replace(spans=(tuple(moved),))


@pytest.mark.parametrize("seed", range(10))
def test_every_change_that_alters_a_label_shows(seed):
    random, leaves = Random(seed), [Leaf((1.0, 0.0)), Leaf((0.0, 1.0))]
    rules = [
        ([random_test(random, i) for i in random.sample(range(3), 2)], random.choice(leaves))
        for _ in range(6)
    ]
    tree = ordered_list(rules, leaves[0])
    model = model_of(FEATURES, [tree], ("no", "yes"), base=(0.0, 0.0)).ensemble
    probes, changes = probe_rows(model), 0

    def differs(other, columns, size):
        ours, theirs = (expected_answers(each, columns, size) for each in (model, other))
        return ours.predictions != theirs.predictions

    for place, (tests, leaf) in enumerate(rules):
        for kept, changed in (tests, tests[::-1]):
            for test in small_changes(changed):
                edited = [*rules[:place], ([kept, test], leaf), *rules[place + 1 :]]
                other = replace(model, trees=(ordered_list(edited, leaves[0]),))
                matters = differs(other, dict(enumerate(GRID.T)), len(GRID))
                assert differs(other, probes.columns, probes.size) == matters, (place, test)
                changes += matters
    assert changes
