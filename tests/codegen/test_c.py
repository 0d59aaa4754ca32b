import subprocess
from dataclasses import replace

import pandas as pd
import pytest

import treegen
from tests.conftest import EXAMPLES, need_program
from tests.runtime.models import SHAPES
from tests.samples import SAMPLES
from treegen.ir.features import Feature, Spelling
from treegen.ir.trees import Leaf, Tree

STRICT = "-Wall -Wextra -pedantic -Werror"
SANITIZE = "-fsanitize=address,undefined -fno-sanitize-recover=all"
TREE = treegen.Model(SAMPLES["decided"])


def every_form():
    yield from (make() for make in SHAPES.values())
    yield from (SAMPLES[name] for name in ("edited", "decided", "calibrated", "marked"))
    yield replace(SAMPLES["list"], trees=(Tree((Leaf((0.25, 0.75)),)),))


@pytest.mark.slow
@pytest.mark.parametrize(
    "compiler",
    [
        f"gcc -std=c99 {SANITIZE}",
        "clang -std=c99 -march=native",
        "g++ -x c++ -U__SSE2__ -U__ARM_NEON",  # as for a processor with no vector kernel
    ],
    ids=["gcc with sanitizers", "clang", "g++"],
)
def test_every_form_is_right_and_compiles_cleanly(compiler, monkeypatch):
    need_program(compiler.split()[0])
    monkeypatch.setenv("CC", f"{compiler} {STRICT}")
    for model in every_form():
        result = treegen.verify(treegen.Model(model), "c")
        assert result.ok, str(result)


def test_the_lookup_reads_a_category_as_the_model_does(tmp_path):
    padded = Spelling(missing=("?",), tidied=True, padding="\xa0")
    features = (
        Feature("size", "category", (4, 2.5), spelling=Spelling(missing=("-1",))),
        Feature("plan", "category", ("basic", "voilà", "pro"), spelling=padded),
        Feature("code", "category", (" a", "NA")),
        Feature("paid", "boolean", (False, True)),
    )
    ensemble = replace(SAMPLES["list"], features=features, trees=(Tree((Leaf((0.5, 0.5)),)),))
    codes = {
        "SIZE": {"4": 0, " 4.0 ": 0, "25e-1": 1, "0x4": -1, "5": -1, "-1.0": "nan", "Na": "nan"},
        "PLAN": {" pro\xa0 ": 2, "voilà": 1, "Pro": -1, "pr": -1, " ? ": "nan", "  ": "nan"},
        "CODE": {" a": 0, "a": -1, "NA": 1, "": "nan"},
        "PAID": {"true": 1, "True": 1, " FALSE ": 0, "1": 1, "0.0": 0, "NA": "nan"},
    }
    calls = "".join(
        f'printf("%g ", model_category_code(MODEL_COLUMN_{column}, "{text}"));'
        for column, texts in codes.items()
        for text in texts
    )
    source = treegen.emit(treegen.Model(ensemble), "c")
    program = f"{source}#include <stdio.h>\nint main(void) {{ {calls} }}\n"
    (tmp_path / "main.c").write_text(program, encoding="utf-8")
    command = f"{need_program('gcc')} {STRICT} {SANITIZE} main.c -o main"
    subprocess.run(command.split(), cwd=tmp_path, check=True)
    printed = subprocess.check_output([tmp_path / "main"], text=True).split()
    assert printed == [str(code) for texts in codes.values() for code in texts.values()]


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
                        play_feature_name(PLAY_COLUMN_WIND),
                        play_category_text(0, size_t(row[0])),
                        play_category_code(0, "sunny"), play_class_index("yes"));
        }
    """)
    for command in "gcc -c play.c", f"g++ {STRICT} main.cpp play.o -o main":
        need_program(command.split()[0])
        subprocess.run(command.split(), cwd=tmp_path, check=True)
    assert subprocess.check_output([tmp_path / "main"], text=True) == "no Wind Sunny -1 1"


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("-ffast-math", "without -ffast-math"),
        ("-fsingle-precision-constant", "compile_without_fsingle_precision_constant"),
    ],
)
def test_a_flag_that_would_change_leaves_is_refused_at_compile_time(flag, message, monkeypatch):
    monkeypatch.setenv("CC", f"{need_program('gcc')} {flag}")
    assert message in str(treegen.verify(TREE, "c"))


def test_a_prefix_must_be_an_identifier():
    with pytest.raises(treegen.TreegenError, match="`prefix=`"):
        treegen.emit(TREE, "c", prefix="a b")
