"""Synthetic models of chosen shapes, and ways to run their code without `verify`."""

import json
import os
import subprocess
from random import Random

import treegen
from tests.conftest import need_module, need_program
from tests.strategies import ensemble_of
from treegen.ir.features import Feature
from treegen.ir.trees import CategorySplit, Leaf, NumberSplit, Tree
from treegen.ir.validate import validate

ENGINES = {
    "python": ("python", {}),
    "numpy": ("numpy", {}),
    "javascript": ("javascript", {}),
    "c": ("c", {}),
    "java": ("java", {}),
    "go": ("go", {}),
    "rust": ("rust", {}),
    "csharp": ("csharp", {}),
    "sqlite": ("sql", {"dialect": "sqlite"}),
    "duckdb": ("sql", {"dialect": "duckdb"}),
}
TYPED = {"java": "javac", "go": "go", "rust": "rustc", "csharp": "dotnet"}
PROGRAMS = {"javascript": "node", "c": "cc", **TYPED}


def engine(name):
    """The target and options of an engine that is installed."""
    if name in PROGRAMS:
        need_program(PROGRAMS[name])
    elif name == "duckdb":
        need_module("duckdb")
    return ENGINES[name]


def model_of(features, trees, classes=(), **how):
    trees = tuple(tree if isinstance(tree, Tree) else Tree(tuple(tree)) for tree in trees)
    return treegen.Model(validate(ensemble_of(tuple(features), trees, "y", classes, **how)))


def stump(feature, threshold=None, group=None, missing=1, trees=1):
    """Predicts 1 up to the threshold or within the group of codes, else 2."""
    if group is None:
        split = NumberSplit(0, (threshold,), (1, 2), missing)
    else:
        split = CategorySplit(0, (frozenset(group), frozenset()), (1, 2), missing, 1)
    return model_of([feature], [[split, Leaf((1.0,)), Leaf((2.0,))]] * trees, divisor=trees)


def chain(depth, trees=1):
    """One leaf at each of `depth` levels."""
    nodes = []
    for level in range(depth):
        nodes += (
            NumberSplit(0, (level + 0.5,), (2 * level + 1, 2 * level + 2), 1),
            Leaf((level + 1.0,)),
        )
    return model_of([Feature("x")], [[*nodes, Leaf((-1.0,))]] * trees)


def random_tree(random, features, leaves, leaf, cuts):
    nodes, open_leaves = [None], [0]
    for _ in range(leaves - 1):
        position = open_leaves.pop(random.randrange(len(open_leaves)))
        children, index = (len(nodes), len(nodes) + 1), random.randrange(len(features))
        if features[index].ordered:
            nodes[position] = NumberSplit(
                index, (random.choice(cuts),), children, random.randrange(2)
            )
        else:
            codes = range(len(features[index].categories))
            group = frozenset(random.sample(codes, random.randint(1, len(codes) - 1)))
            groups = group, frozenset()
            nodes[position] = CategorySplit(index, groups, children, random.randrange(2), 1)
        nodes += None, None
        open_leaves += children
    return Tree(tuple(node or leaf() for node in nodes))


def random_model(seed, features, trees, leaves, cuts, boosted=False):
    """A two-class tree, forest or boosted model."""
    random = Random(seed)

    def leaf():
        share = random.choice([0.0, 0.125, 0.25, 0.75, 0.875, 1.0])
        return Leaf((round(random.gauss(0, 1), 6),) if boosted else (share, 1 - share))

    grown = [random_tree(random, features, leaves, leaf, cuts) for _ in range(trees)]
    how = {"link": "sigmoid"} if boosted else {"base": (0.0, 0.0), "divisor": trees}
    return model_of(features, grown, ("no", "yes"), **how)


def python_module(code):
    names = {}
    exec(code, names)
    return type("module", (), names)


def node_eval(code, expression, folder, zone="UTC"):
    """The value of an expression, in which `m` is the module and `attempt` catches errors."""
    (folder / "m.mjs").write_text(code, "utf-8")
    (folder / "main.mjs").write_text(
        'import * as m from "./m.mjs";\n'
        "function attempt(row) { try { return m.predict(row) } catch (e) { return e.message } }\n"
        f"console.log(JSON.stringify({expression}));",
        "utf-8",
    )
    command = [need_program("node"), folder / "main.mjs"]
    done = subprocess.run(command, capture_output=True, check=True, env={**os.environ, "TZ": zone})
    return json.loads(done.stdout)
