"""`verify` must fail on exactly those corruptions that change what the code does.

Whether one does is settled by running the clean and the corrupted code on every combination of
edge values, which owes nothing to the probes.
"""

import math
import re
from dataclasses import replace
from itertools import product
from random import Random

import numpy as np
import pytest

import treegen
from tests.codegen.models import engine, random_model
from tests.strategies import decoded, edge_values
from treegen.checking.runners import CodeFailed, Rows, runner_for
from treegen.ir.features import Feature
from treegen.ir.trees import CategorySplit, Leaf, NumberSplit

FEATURES = [Feature("a"), Feature("b"), Feature("colour", "category", ("red", "tan", "sky", "jet"))]
CUTS = [0.1, 1.3, 2.45]
MODELS = [
    random_model(1, FEATURES, 1, 16, CUTS),
    random_model(2, FEATURES, 3, 6, CUTS),
    random_model(3, FEATURES, 5, 6, CUTS, boosted=True),
]


def one_float(x, random):
    return math.nextafter(x, random.choice([-math.inf, math.inf]))


def corrupt_node(node, random):
    if isinstance(node, Leaf):
        step = random.choice([-0.5, -0.001, 0.001, 0.5])
        return Leaf((node.value[0] + step, *node.value[1:]))
    changes = [{"missing": 1 - node.missing}, {"children": node.children[::-1]}]
    if isinstance(node, NumberSplit):
        changes += [{"thresholds": (one_float(node.thresholds[0], random),)}] * 2
    if isinstance(node, CategorySplit):
        changes += [{"groups": (node.groups[0] ^ {random.randrange(4)}, frozenset())}] * 2
    return node._replace(**random.choice(changes))


def corrupt_model(model, random):
    trees = list(model.ensemble.trees)
    number = random.randrange(len(trees))
    nodes = list(trees[number].nodes)
    position = random.randrange(len(nodes))
    nodes[position] = corrupt_node(nodes[position], random)
    trees[number] = replace(trees[number], nodes=tuple(nodes))
    return treegen.Model(replace(model.ensemble, trees=tuple(trees)))


def corrupt_text(code, random):
    edits = [
        (r" <= (?=[012]\.\d)", lambda _: random.choice([" < ", " > ", " == "])),
        (r" > (?=[012]\.\d)", lambda _: random.choice([" >= ", " <= "])),
        (r"(?<![\d.])(0\.1|1\.3|2\.45)(?!\d)", lambda text: repr(one_float(float(text), random))),
        (r"(?<=['\"])(red|tan|sky|jet)(?=['\"])", lambda text: text.upper()),
        (r"(?<=['\"])(yes|no)(?=['\"])", lambda text: {"yes": "no", "no": "yes"}[text]),
        (r"\b0\.(125|25|75|875)(?!\d)", lambda _: "0.5"),
        (r"IS NULL", lambda _: "IS NOT NULL"),
    ]
    places = [(match, edit) for pattern, edit in edits for match in re.finditer(pattern, code)]
    match, edit = random.choice(places)
    return code[: match.start()] + edit(match[0]) + code[match.end() :]


def every_row(model):
    edges = [np.unique(edge_values(model, i)).tolist() for i in range(len(FEATURES))]
    edges = [[*values, 7.0] for values in edges[:2]] + edges[2:]
    grid = list(product(*edges))
    values = dict(enumerate(decoded(model, grid).to_dict("list").values()))
    return Rows(len(grid), dict(enumerate(np.array(grid).T.copy())), values, values)


def behaviour(model, target, code, rows, options):
    try:
        output = runner_for(target)(model.ensemble, code, rows, **options)
    except CodeFailed:
        return None
    return repr([np.asarray(cells, object).tolist() for cells in output[:3]])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "extras", "count"),
    [
        ("python", {}, 40),
        ("sqlite", {}, 35),
        ("sqlite", {"proba": True}, 25),
        ("duckdb", {"proba": True, "rule_id": True}, 8),
        ("javascript", {}, 8),
        ("c", {}, 6),
    ],
    ids=["python", "sqlite labels", "sqlite", "duckdb", "javascript", "c"],
)
@pytest.mark.parametrize("model", MODELS, ids=["tree", "forest", "boosted"])
def test_corruptions_are_caught(model, name, extras, count):
    assert_caught(model, name, extras, count)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["go", "rust", "java", "csharp"])
@pytest.mark.parametrize(
    ("model", "count"), [(MODELS[0], 2), (MODELS[2], 1)], ids=["tree", "boosted"]
)
def test_corruptions_are_caught_in_compiled_languages(model, count, name):
    """Few, as each corruption is compiled twice."""
    assert_caught(model, name, {}, count)


def assert_caught(model, name, extras, count):
    target, options = engine(name)
    options = {**options, **extras}
    clean, rows = treegen.emit(model, target, **options), every_row(model.ensemble)
    right = behaviour(model, target, clean, rows, options)
    assert right
    random, seen, caught = Random(name), {clean}, 0
    for attempt in range(20 * count):
        if attempt % 2:
            code = corrupt_text(clean, random)
        else:
            code = treegen.emit(corrupt_model(model, random), target, **options)
        if code in seen:
            continue
        seen.add(code)
        changed = behaviour(model, target, code, rows, options) != right
        result = treegen.verify(model, target, code=code, **options)
        assert result.ok != changed, set(code.splitlines()) ^ set(clean.splitlines())
        caught += changed
        if caught == count:
            break
    assert caught == count
