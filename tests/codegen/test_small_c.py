import re
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given, settings
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier

import treegen
from tests.conftest import need_program
from tests.samples import MARKED, SAMPLES
from tests.strategies import any_models
from treegen.ir.features import Feature, Spelling
from treegen.ir.trees import Ensemble, Leaf, NumberSplit, Tree

STRICT = "-std=c99 -Wall -Wextra -pedantic -Werror"
CORTEX_M4 = "arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16"
AVR = "avr-gcc -mmcu=atmega328p"


@pytest.fixture(scope="module")
def forest():
    x, y = load_breast_cancer(return_X_y=True)
    fitted = RandomForestClassifier(10, random_state=0).fit(x, y)
    return fitted, treegen.convert(fitted), x.astype(np.float32)


def run(command, folder):
    need_program(command.split()[0])
    done = subprocess.run(command.split(), cwd=folder, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def sizes(compiler, model, folder):
    """Bytes of flash, and of RAM, in the model's object file."""
    (folder / "model.c").write_text(treegen.emit(model, "c", small=True))
    run(f"{compiler} {STRICT} -Os -fstack-usage -c model.c", folder)
    size = compiler.split()[0].replace("gcc", "size")
    sections = re.findall(r"^(\.\S+) +(\d+)", run(f"{size} -A model.o", folder), re.MULTILINE)
    in_flash = (".text", ".progmem") if compiler == AVR else (".text", ".rodata")
    return [
        sum(int(n) for name, n in sections if name.startswith(kinds))
        for kinds in (in_flash, tuple({".data", ".bss", ".rodata"} - set(in_flash)))
    ]


@pytest.mark.slow
@settings(max_examples=25)
@given(any_models())
def test_any_model_without_dates_verifies(model):
    assume(all(model.features[i].kind != "date" for i in model.used_features))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CC", f"{need_program('gcc')} {STRICT}")
        result = treegen.verify(treegen.Model(model), "c", small=True)
    assert result.ok, str(result)


def test_a_list_and_markers_verify():
    features = list(SAMPLES["edited"].features)
    features[:3] = replace(MARKED[0], spelling=Spelling(("-999.9",))), MARKED[1], Feature("joined")
    model = treegen.Model(replace(SAMPLES["edited"], features=tuple(features)))
    result = treegen.verify(model, "c", small=True)
    assert result.ok, str(result)


@pytest.mark.parametrize("threshold", [0.1, -0.1, 0.0, 2.0, 1e-50, 1e39, -1e39])
@pytest.mark.parametrize("missing", [0, 1])
def test_the_floats_either_side_of_a_threshold_reach_the_models_leaf(threshold, missing, tmp_path):
    split = NumberSplit(0, (threshold,), (1, 2), missing)
    model = Ensemble((Feature("x"),), (Tree((split, Leaf((0.0,)), Leaf((1.0,)))),))
    with np.errstate(over="ignore"):
        near = np.float32(threshold)
        xs = np.array([near, *np.nextafter(near, np.float32([-np.inf, np.inf])), np.nan], "f")
    code = treegen.emit(treegen.Model(model), "c", small=True)
    loop = 'float x; while (fread(&x, 4, 1, stdin)) printf("%ld ", model_rule_id(&x));'
    (tmp_path / "main.c").write_text(f"{code}#include <stdio.h>\nint main(void) {{ {loop} }}\n")
    run("gcc -fsingle-precision-constant main.c -o main", tmp_path)
    printed = subprocess.check_output([tmp_path / "main"], input=xs.tobytes())
    assert list(map(int, printed.split())) == [split.branch(x) + 1 for x in xs.tolist()]


def test_verify_finds_a_changed_cut(forest):
    code = treegen.emit(forest[1], "c", small=True)
    assert treegen.verify(forest[1], "c", code=code).ok
    changed = re.sub(r"(cuts\[\] FLASH = \{\s+)", r"\g<1>0.001f + ", code)
    assert not treegen.verify(forest[1], "c", code=changed).ok


def test_the_header_bounds_the_error_of_the_scores(tmp_path):
    split = NumberSplit(0, (0.0,), (1, 2), 0)
    terms = [1e6 + 0.1, 0.3, -1e6, 0.7]  # floats lose digits here
    trees = tuple(Tree((split, Leaf((term,)), Leaf((0.0,)))) for term in terms)
    code = treegen.emit(treegen.Model(Ensemble((Feature("x"),), trees)), "c", small=True)
    main = 'int main(void) { float x = 0; printf("%.9g", model_predict(&x)); }'
    (tmp_path / "main.c").write_text(f"{code}#include <stdio.h>\n{main}\n")
    run("gcc main.c -o main", tmp_path)
    error = abs(float(subprocess.check_output([tmp_path / "main"])) - 1.1)
    assert 0.001 < error <= float(re.search(r"is within (\S+) of", code)[1]) < 1


def test_a_date_column_is_refused_by_name():
    with pytest.raises(treegen.TreegenError, match="date column 'joined'"):
        treegen.emit(treegen.Model(SAMPLES["list"]), "c", small=True)


def test_a_forest_fits_a_cortex_m4_and_needs_no_library(forest, tmp_path):
    flash, ram = sizes(CORTEX_M4, forest[1], tmp_path)
    frames = re.findall(r"\t(\d+)\tstatic", (tmp_path / "model.su").read_text())
    assert flash <= 8192
    assert ram == 0
    assert sum(sorted(map(int, frames))[-3:]) <= 128  # calls go three deep
    assert run("arm-none-eabi-nm --undefined-only model.o", tmp_path) == ""


@pytest.mark.parametrize("name", ["calibrated", "three-class-threshold", "decided"])
def test_output_stages_need_no_ram_and_no_doubles(name, tmp_path):
    for compiler in AVR, f"{CORTEX_M4} -Wdouble-promotion":
        assert sizes(compiler, treegen.Model(SAMPLES[name]), tmp_path)[1] == 0


def test_a_simulated_avr_gives_scikit_learns_answers(forest, tmp_path):
    fitted, model, x = forest
    assert sizes(AVR, model, tmp_path)[1] == 0
    (tmp_path / "model.h").write_text(treegen.emit(model, "c-header", small=True))
    rows = x[36:44]
    table = ", ".join("{" + ", ".join(map(repr, row)) + "}" for row in rows.tolist())
    (tmp_path / "main.c").write_text(f"""
        #include <avr/interrupt.h>
        #include <avr/sleep.h>
        #include "model.h"
        const float rows[][MODEL_FEATURES] = {{{table}}};
        static void put(char c) {{ loop_until_bit_is_set(UCSR0A, UDRE0); UDR0 = c; }}
        int main(void) {{
            UCSR0B = _BV(TXEN0);
            put('<');
            for (int i = 0; i < {len(rows)}; i++) {{
                float shares[MODEL_CLASSES];
                model_predict_proba(rows[i], shares);
                put('0' + model_predict(rows[i]));
                put('a' + (int)(shares[MODEL_CLASS_1] * 10 + 0.5f));
            }}
            put('>');
            put('\\n');
            cli();
            sleep_mode();  /* which ends the simulation */
        }}
    """)
    run(f"{AVR} -Os main.c model.o -o main.elf", tmp_path)
    answers = zip(fitted.predict(rows), fitted.predict_proba(rows)[:, 1], strict=True)
    expected = "".join(f"{label}{chr(ord('a') + round(share * 10))}" for label, share in answers)
    assert f"<{expected}>" in run("simavr -m atmega328p -f 16000000 main.elf", tmp_path)
