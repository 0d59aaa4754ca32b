import subprocess

import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier

import treegen
from tests.conftest import EXAMPLES, need_program

STRICT = "-Wall -Wextra -pedantic -Werror"


@pytest.fixture(scope="module")
def models():
    """One for each form that the C takes."""
    x, y = make_classification(600, 8, n_informative=6, n_classes=3, random_state=0)
    churn = treegen.read_table(EXAMPLES / "churn.csv")
    return {
        "if/else": treegen.learn(churn, "churn"),
        "one leaf": treegen.learn(churn, "churn", max_rules=1),
        "deep tree": treegen.learn(churn, "monthly_fee", prune=False),
        "deep forest": treegen.convert(RandomForestClassifier(3, random_state=0).fit(x, y)),
        "boosted": treegen.convert(GradientBoostingClassifier(n_estimators=15).fit(x, y)),
        "wide masks": treegen.convert(RandomForestClassifier(9, max_leaf_nodes=50).fit(x, y)),
    }


@pytest.mark.parametrize("compiler", ["gcc -std=c99", "clang -std=c99", "g++ -x c++"])
def test_every_form_is_right_and_clean_under_the_sanitizers(models, compiler, monkeypatch):
    need_program(compiler.split()[0])
    sanitize = "-fsanitize=address,undefined -fno-sanitize-recover=all"
    monkeypatch.setenv("CC", f"{compiler} {STRICT} {sanitize}")
    for model in models.values():
        result = treegen.verify(model, "c")
        assert result.ok, str(result)


def test_a_cpp_program_uses_the_header_and_the_lookups(tmp_path):
    model = treegen.learn(pd.read_csv(EXAMPLES / "tennis.csv"), "PlayTennis", algorithm="id3")
    (tmp_path / "play.c").write_text(treegen.emit(model, "c", prefix="play"))
    (tmp_path / "play.h").write_text(treegen.emit(model, "c-header", prefix="play"))
    (tmp_path / "main.cpp").write_text("""
        #include <cstdio>
        #include "play.h"
        int main() {
            const char *day[] = {"Sunny", "Hot", "High", "Weak"};
            double row[PLAY_FEATURES];
            for (size_t f = 0; f < PLAY_FEATURES; f++) row[f] = play_category_code(f, day[f]);
            std::printf("%s %s %s %g %ld", play_class_text(size_t(play_predict(row))),
                        play_feature_name(3), play_category_text(0, size_t(row[0])),
                        play_category_code(0, "sunny"), play_class_index("yes"));
        }
    """)
    for command in "gcc -c play.c", f"g++ {STRICT} main.cpp play.o -o main":
        need_program(command.split()[0])
        subprocess.run(command.split(), cwd=tmp_path, check=True)
    assert subprocess.check_output([tmp_path / "main"], text=True) == "no Wind Sunny -1 1"


def test_fast_math_is_refused_at_compile_time(models, monkeypatch):
    monkeypatch.setenv("CC", f"{need_program('gcc')} -ffast-math")
    assert "without -ffast-math" in str(treegen.verify(models["if/else"], "c"))


def test_a_prefix_must_be_an_identifier(models):
    with pytest.raises(treegen.TreegenError, match="--prefix"):
        treegen.emit(models["if/else"], "c", prefix="a b")
