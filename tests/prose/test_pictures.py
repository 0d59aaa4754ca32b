import re
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import treegen
from tests.conftest import EXAMPLES
from tests.strategies import any_models


def nodes(model, **options):
    svg = ElementTree.fromstring(treegen.emit(model, "svg", **options))
    return svg.findall(".//*[@class='node']")


def assert_apart(found):
    areas = []
    for node in found:
        x, y = map(int, re.findall(r"-?\d+", node.get("transform")))
        box = {key: node.find("{*}rect").get(key) for key in ("y", "width", "height")}
        areas.append((x, y, x + int(box["width"]), y + int(box["y"]) + int(box["height"])))
    assert min(min(area) for area in areas) >= 0
    for a, b in combinations(areas, 2):
        assert a[2] < b[0] or b[2] < a[0] or a[3] < b[1] or b[3] < a[1]


def covered(found):
    """The rule ids that the ends of a picture stand for."""
    ends = [node.get("data-rule") or node.get("data-rules") for node in found]
    runs = [[int(i) for i in end.split("-")] for end in " ".join(filter(None, ends)).split()]
    return [i for run in runs for i in range(run[0], run[-1] + 1)]


@given(any_models(st.text("aW 体", min_size=1, max_size=40)))
def test_nothing_overlaps_and_every_rule_is_there(ensemble):
    model, last = treegen.Model(ensemble), len(ensemble.trees)
    found = nodes(model, tree=last)
    assert_apart(found)
    assert covered(found) == [rule.id for rule in model.rules if rule.tree == last]


@pytest.mark.parametrize("max_depth", [None, 0, 2, 9])
def test_a_large_tree_is_cut_off(max_depth):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(600, 4)), columns=list("abcy"))
    model = treegen.learn(table, "y", prune=False)
    found = nodes(model, max_depth=max_depth)
    assert len(found) < (200 if max_depth is None else 2 ** (max_depth + 1))
    assert_apart(found)
    assert covered(found) == [rule.id for rule in model.rules]


def test_colour_follows_class_and_purity():
    model = treegen.learn(pd.read_csv(EXAMPLES / "tennis.csv"), "PlayTennis", algorithm="id3")
    fills = {node.get("data-rule"): node.find("{*}rect").get("fill") for node in nodes(model)}
    pure = {(rule.prediction, fills[str(rule.id)]) for rule in model.rules}
    assert len(pure) == len({fill for _, fill in pure}) == 2
    mixed = sum(bytes.fromhex(fills[None][1:]))
    assert all(sum(bytes.fromhex(fill[1:])) < mixed for _, fill in pure)
