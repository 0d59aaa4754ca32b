"""Emitted SQL, run in each real engine, against the rules."""

import math
import random
import re

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import treegen
from tests.codegen.sql import models
from tests.codegen.sql.running import on
from tests.conftest import EXAMPLES, need_module
from tests.samples import SAMPLES
from tests.strategies import PLAIN_TEXT, any_models
from treegen.ir.features import Feature
from treegen.ir.output import as_plain
from treegen.ir.trees import Leaf, NumberSplit, Tree

AWKWARD = [
    "it's",
    'a"b',
    "a\\",
    "\\'",
    "`]",
    "a\nb",
    "a\r\nb",
    "*/--",
    "${java.version}",
    "{{ x }}",
]
AWKWARD += [
    "a",
    "A",
    "á",
    "a ",
    " a",
    "😀",
    "😁",
    "体温",
    "%s ? :x",
    "; FROM t",
    "\x1a",
    "\xa0",
    "",
]
UNICODE = st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1, max_size=6)


def check(model, engine, **options):
    result = treegen.verify(model, "sql", **engine, **options)
    assert result.ok, str(result)


def check_every_output(model, engine, **options):
    check(model, engine, proba=model.ensemble.has_probabilities, rule_id=True, **options)


@pytest.mark.slow
@pytest.mark.parametrize(
    "text", [PLAIN_TEXT, UNICODE | st.sampled_from(AWKWARD)], ids=["plain", "unicode"]
)
def test_any_model(engine, text):
    examples = {"sqlite": 60, "duckdb": 40, "spark": 8, "trino": 8}.get(engine["dialect"], 20)

    @settings(max_examples=examples)
    @given(any_models(text), st.sampled_from(["nested", "nested", "rules"]), st.booleans())
    def run(ensemble, style, one_select):
        # Not every name is legal everywhere; test_awkward_names covers those that are.
        rename = {feature.name: f"c{n}" for n, feature in enumerate(ensemble.features)}
        # In one SELECT, each use of a score repeats its trees, which soon passes a size limit.
        if len(ensemble.trees) > 1 and engine["dialect"] not in ("sqlite", "postgres"):
            is_plain = as_plain(ensemble.output, len(ensemble.base), len(ensemble.classes))
            one_select &= bool(is_plain) and engine["dialect"] not in ("trino", "bigquery")
        options = {"style": style, "rename": rename, "keep": ["*"] if one_select else ["id"]}
        check_every_output(treegen.Model(ensemble), engine, **options)

    run()


def test_awkward_names(engine):
    names = ["prediction", "t", "data", "class", "2nd", "a b", "a-b", "x_low", "x", "keep_1"]
    names += [
        name for name in AWKWARD if name not in ("", "A", "a ", "😀", "😁", "${java.version}")
    ]
    if engine["dialect"] == "bigquery":
        names = [name for name in names if re.fullmatch(r"[\w '-]+", name)]
    features = [Feature(name) for name in names]
    stumps = [
        Tree((NumberSplit(n, (2.0,), (1, 2), n % 2), Leaf((0.0,)), Leaf((2.0**n,))))
        for n in range(len(names))
    ]
    keep = ["prediction", "x_low", "keep_1", "score"]
    check_every_output(models.model(features, stumps), engine, keep=keep)
    check(models.cut(2.0, name="prediction"), engine, keep=["prediction"])


def test_awkward_categories_and_labels(engine):
    check(models.member(AWKWARD, AWKWARD[::2]), engine, rule_id=False)
    check(models.member(AWKWARD, AWKWARD[1::2]), engine, rule_id=False)
    size = len(AWKWARD)
    leaves = [Leaf(tuple(float(i == n) for i in range(size))) for n in range(size)]
    nodes = [
        node
        for n in range(size - 1)
        for node in (NumberSplit(0, (float(n),), (2 * n + 1, 2 * n + 2), 0), leaves[n])
    ]
    tree = Tree((*nodes, leaves[-1]))
    model = models.model([Feature("x")], [tree], classes=tuple(AWKWARD), base=(0.0,) * size)
    check_every_output(model, engine)


def test_literals_are_read_back_exactly(engine):
    rng = random.Random(0)
    cuts = {333.823836, 0.42451918914251396, 5e-324, 0.0, 2.0**53, 1.7976931348623157e308, -1e308}
    cuts |= {round(rng.uniform(-999, 999), 6) for _ in range(100)}
    cuts |= {math.ldexp(rng.uniform(-1, 1), rng.randint(-1070, 1020)) for _ in range(100)}
    tree = Tree((NumberSplit(0, tuple(sorted(cuts)), (1, 2), 0), Leaf((0.0,)), Leaf((1.0,))))
    check(models.model([Feature("x")], [tree]), engine, rule_id=False)
    check(models.model([Feature("x")], [tree, tree]), engine, rule_id=False)


@pytest.mark.parametrize(
    "how",
    [
        {"classes": (False, True), "link": "sigmoid"},
        {"classes": (10, 20, 30), "scores": 3, "link": "softmax"},
        {"link": "softplus"},
    ],
    ids=lambda how: how["link"],
)
def test_huge_scores_do_not_overflow(engine, how):
    check_every_output(models.balanced(4, trees=6, scale=2000.0, **how), engine)


@on("sqlite", "duckdb", "postgres", "mysql", "mariadb", "clickhouse", "spark")
def test_more_classes_than_a_function_has_arguments(engine):
    model = models.balanced(2, trees=210, classes=tuple(range(210)), scores=210, link="softmax")
    check(model, engine, proba=True, rule_id=False)


@pytest.mark.slow
@on("sqlite")
@pytest.mark.parametrize(("leaves", "keep"), [(2**13, "id"), (2**10, "*")])
def test_nesting_past_the_limit_is_flattened(engine, leaves, keep):
    check(models.balanced(leaves), engine, rule_id=False, keep=[keep])


@on("sqlite", "duckdb", "postgres", "clickhouse")
@pytest.mark.parametrize("name", ["decided", "calibrated", "three-class-threshold"])
def test_one_class_s_probability(engine, name):
    model = treegen.Model(SAMPLES[name])
    wanted = model.classes[1]
    check(model, engine, probability_of=wanted, expression=True)
    check(model, engine, probability_of=wanted, alias={f"probability_{wanted}": "score_1"})


def test_learned_and_imported_models(engine):
    need_module("sklearn")
    from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier

    churn = treegen.read_table(EXAMPLES / "churn.csv")
    check_every_output(treegen.learn(churn, "churn", prune=False, max_depth=6), engine, data=churn)
    iris = pd.read_csv(EXAMPLES / "iris.csv")
    x, y = iris.iloc[:, :4], iris.iloc[:, 4]
    for kind in RandomForestClassifier, GradientBoostingClassifier:
        fitted = kind(n_estimators=4, random_state=0).fit(x, y)
        check(fitted, engine, data=x, proba=True, rule_id=True)


@pytest.mark.slow
@on("sqlite", "duckdb", "postgres", "mysql", "mariadb", "clickhouse", "spark")
@pytest.mark.parametrize(
    "make",
    [
        pytest.param(lambda: models.balanced(5000), id="5000 leaves"),
        pytest.param(lambda: models.balanced(64, trees=500), id="500 trees of 64"),
        pytest.param(lambda: models.balanced(2, trees=1500), id="1500 trees"),
        pytest.param(lambda: models.chain(2000), id="2000 deep"),
        pytest.param(
            lambda: models.member(list(map(str, range(9000))), map(str, range(5000))),
            id="5000 categories",
        ),
    ],
)
def test_large_models(engine, make):
    check(make(), engine, rule_id=False)
