"""A damaged file is refused or gives a sound model. FUZZ_ROUNDS makes the run longer."""

import json
import os
import random
import re

import pytest

import treegen
from tests.conftest import need_module
from tests.importers.support import table, with_categories
from tests.importers.test_nested_dict import FISH, MELON
from tests.strategies import ensemble_of
from treegen.ir.features import Feature
from treegen.ir.format import from_document, to_json
from treegen.ir.trees import CategorySplit, Leaf, NumberSplit, Tree

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "300"))
ODD = [
    None,
    True,
    -1,
    0,
    1,
    2,
    3,
    0.5,
    -2,
    2**31,
    2**64,
    10**400,
    1e308,
    float("nan"),
    float("inf"),
]
ODD += ["", "x", "-1", "0", "2", "99999999999", "\ud800", [], [[]], [0], [-1, 5], {}, {"a": 1}]
WORDS = [
    "",
    "-1",
    "0",
    "1",
    "2",
    "7",
    "-9",
    "0.5",
    "nan",
    "inf",
    "1e400",
    "9" * 20,
    "x",
    "[",
    "1 1",
]


def ours(folder):
    features = (
        Feature("n"),
        Feature("d", "date"),
        Feature("c", "category", ("a", "b", "c")),
        Feature("b", "boolean", (False, True)),
    )
    leaf, none = Leaf((0.5,), 3.0, (1.0, 2.0)), frozenset()
    numbers = NumberSplit(0, (0.0, 1.0), (1, 2), 0), NumberSplit(1, (86_399.0,), (3, 4), 1)
    labels = (
        CategorySplit(2, (frozenset({0}), frozenset({2}), none), (1, 2, 3), 0, 2),
        CategorySplit(3, (none, frozenset({1})), (4, 5), 1, 0),
    )
    trees = Tree((*numbers, *[leaf] * 3)), Tree((*labels, *[leaf] * 4))
    return to_json(ensemble_of(features, trees, classes=(0, 1), link="sigmoid")).encode()


def nested_dict(folder):
    return json.dumps({"top": {"a": MELON, "b": FISH}}).encode()


def xgboost(folder, form="json"):
    need_module("xgboost")
    from xgboost import XGBClassifier, __version__

    x, y = table(gaps=True)
    x = with_categories(x).drop(columns=[] if __version__ >= "3.4" else ["plan", "zone"])
    fitted = XGBClassifier(n_estimators=1, max_depth=3, enable_categorical=True).fit(x, y["multi"])
    fitted.get_booster().set_attr(best_iteration="0")
    fitted.save_model(folder / f"seed.{form}")
    return (folder / f"seed.{form}").read_bytes()


def ubjson(folder):
    return xgboost(folder, "ubj")


def lightgbm(folder):
    need_module("lightgbm")
    from lightgbm import LGBMClassifier

    x, y = table(gaps=True)
    fitted = LGBMClassifier(n_estimators=2, min_data_per_group=5, verbose=-1)
    text = fitted.fit(with_categories(x), y["binary"]).booster_.model_to_string()
    return re.sub(r"^\[(?!categorical).*\n", "", text, flags=re.MULTILINE).encode()


def catboost(folder):
    need_module("catboost")
    from catboost import CatBoostClassifier, Pool

    x, y = table()
    pool = Pool(x, y["multi"], cat_features=["plan"])
    settings = {"one_hot_max_size": 9, "border_count": 3, "allow_writing_files": False}
    fitted = CatBoostClassifier(2, depth=3, verbose=0, **settings).fit(pool)
    fitted.save_model(folder / "seed.json", "json", pool=pool)
    document = json.loads((folder / "seed.json").read_bytes())
    about = document["model_info"]
    about["params"] = {"loss_function": about["params"]["loss_function"]}
    return json.dumps(document).encode()


def damage_bytes(content, chance):
    at, size = chance.randrange(len(content)), chance.choice([1, 1, 1, 1, 8, len(content)])
    patch = chance.choice([b"", *(bytes([byte]) for byte in (0, 1, 255, chance.randrange(256)))])
    return content[:at] + patch + content[at + size :]


def damage_words(content, chance):
    word = chance.choice(list(re.finditer(rb"[^ =:\n]+", content)))
    return content[: word.start()] + chance.choice(WORDS).encode() + content[word.end() :]


def damage_fields(content, chance):
    document = json.loads(content)
    containers, places = [document], []
    for container in containers:
        for key in container if isinstance(container, dict) else range(len(container)):
            places.append((container, key))
            if isinstance(container[key], dict | list):
                containers.append(container[key])
    container, key = chance.choice(places)
    if chance.random() < 0.2:
        del container[key]
    else:
        container[key] = chance.choice(ODD)
    return json.dumps(document).encode()


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    ("seed", "damage"),
    [
        (ours, damage_fields),
        (nested_dict, damage_fields),
        (xgboost, damage_fields),
        (ubjson, damage_bytes),
        (lightgbm, damage_words),
        (catboost, damage_fields),
    ],
)
def test_damaged_files(tmp_path, seed, damage):
    whole, path, chance, refused = seed(tmp_path), tmp_path / "model", random.Random(0), 0
    for _ in range(ROUNDS):
        content = damage(whole, chance)
        if len(content) > 20 and chance.random() < 0.3:
            content = chance.choice([damage, damage_bytes])(content, chance)
        path.write_bytes(content)
        try:
            model = treegen.load(path)
        except treegen.TreegenError:
            refused += 1
        else:
            assert from_document(json.loads(model.to_json().encode())) == model.ensemble
            assert list(model.rules)
    assert 0 < refused < ROUNDS
