"""The size of small C on microcontrollers, beside emlearn's.

Needs the compilers in .ci/install/c.sh, and Debian's libnewlib-arm-none-eabi.
"""

import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from sklearn.datasets import load_breast_cancer, load_digits, make_classification
from sklearn.ensemble import RandomForestClassifier

import treegen
from benchmarks.harness import Result

COMPILERS = {
    "Cortex-M4": "arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16",
    "AVR": "avr-gcc -mmcu=atmega2560",
}


def forests() -> Iterator[tuple[str, RandomForestClassifier]]:
    for name, (x, y), depth in (
        ("breast cancer, fully grown", load_breast_cancer(return_X_y=True), None),
        ("synthetic, depth 6", make_classification(2000, 20, random_state=0), 6),
        ("digits, depth 5", load_digits(return_X_y=True), 5),
    ):
        yield name, RandomForestClassifier(10, max_depth=depth, random_state=0).fit(x, y)


def footprint(compiler: str, code: str, call: str, folder: Path) -> tuple[int, int]:
    """Bytes of flash that the call needs, libraries included, and a bound on its stack."""
    entry = f"int entry(const float *row) {{ return {call}; }}"
    (folder / "model.c").write_text(f"{code}\n{entry}\n")
    flags = "-std=c99 -Os -ffunction-sections -fdata-sections -fstack-usage"
    link = "-nostdlib -Wl,--gc-sections,-e,entry model.o -o model.elf -lm -lc -lgcc"
    for command in f"{compiler} {flags} -c model.c", f"{compiler} {link}":
        subprocess.run(command.split(), cwd=folder, check=True)
    tool = compiler.split()[0].removesuffix("gcc")
    report = subprocess.check_output([f"{tool}size", "model.elf"], cwd=folder, text=True)
    text, data = map(int, report.splitlines()[1].split()[:2])
    linked = subprocess.check_output([f"{tool}nm", "model.elf"], cwd=folder, text=True).split()
    frames = re.findall(r"([\w.]+)\t(\d+)\t", (folder / "model.su").read_text())
    stems = {name.partition(".")[0] for name in linked}
    return text + data, sum(int(size) for name, size in frames if name.partition(".")[0] in stems)


def run(tables: Path) -> Iterator[Result]:
    import emlearn

    with TemporaryDirectory() as scratch:
        for name, forest in forests():
            code = treegen.emit(treegen.convert(forest), "c", small=True)
            # By default emlearn takes a vote of the trees' classes, which is another model.
            peers = {
                peer: emlearn.convert(forest, method="inline", dtype="float", leaf_bits=bits)
                for peer, bits in (("emlearn, votes", 0), ("emlearn, 8-bit shares", 8))
            }
            for chip, compiler in COMPILERS.items():
                case = f"10 trees, {name}, {chip}"
                flash, stack = footprint(compiler, code, "model_predict(row)", Path(scratch))
                for peer, converted in peers.items():
                    source, call = converted.save(name="peer"), "peer_predict(row, 0)"
                    theirs, _ = footprint(compiler, source, call, Path(scratch))
                    yield Result(f"{case}: flash", flash, peer, theirs, "bytes", target=1)
                if chip == "Cortex-M4":
                    yield Result(f"{case}: flash", flash, "goal", 8192, "bytes", target=1)
                    yield Result(f"{case}: stack", stack, "goal", 128, "bytes", target=1)
