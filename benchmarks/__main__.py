"""Runs the benchmarks beside their peers, and writes their tables in benchmarks/results.md.

    python -m benchmarks TABLES [SUITE ...]

TABLES is a folder of the public tables that docs/performance.md lists. Needs Linux and uv;
a suite that needs more, such as R or Weka, says so in its first lines.
"""

import argparse
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).parent.parent
PAGE = ROOT / "benchmarks" / "results.md"
# Module -> (heading, environment). An environment is a list of requirements in this folder.
SUITES = {
    "accuracy": ("Accuracy and length of trees", "peers"),
    "small_tables": ("Accuracy on small tables", "peers"),
    "rates": ("Finding a rare class", "peers"),
    "lists": ("Rule lists", "peers"),
    "learning": ("Learning", "peers"),
    "importing": ("Importing and emitting", "orbital"),
    "sql": ("SQL", "orbital"),
    "batch": ("Model.predict, plain and compiled", "peers"),
    "emitted": ("Generated C and NumPy", "peers"),
    "small_c": ("Small C", "peers"),
    "one_row": ("Python, one row", "peers"),
    "languages": ("Java, Go, Rust and C#, one row", "peers"),
    "reading": ("Reading tables", "peers"),
    "databases": ("In a database", "peers"),
    "verifying": ("Verifying", "peers"),
    "commands": ("Every command and function", "peers"),
    "shapes": ("Unusual shapes", "peers"),
}
# From 3.12, m2cgen cannot recurse deep enough for 1,000 trees.
PYTHONS = {"peers": "3.12", "orbital": "3.11"}


def python_of(environment: str) -> Path:
    folder = ROOT / "benchmarks" / ".envs" / environment
    requirements = ROOT / "benchmarks" / f"{environment}.txt"
    subprocess.run(
        ["uv", "venv", "-q", "--allow-existing", "-p", PYTHONS[environment], folder], check=True
    )
    install = ["uv", "pip", "install", "-q", "-p", folder, "-e", ".[test,postgres]"]
    subprocess.run([*install, "-r", requirements], cwd=ROOT, check=True)
    return folder / "bin" / "python"


def measure(suite: str, tables: Path) -> str:
    command = [python_of(SUITES[suite][1]), "-m", "benchmarks.harness", suite, tables.resolve()]
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    one_thread.pop("PYTHONDONTWRITEBYTECODE", None)  # start-up is timed as users have it
    return subprocess.check_output(command, cwd=ROOT, env=one_thread, text=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path)
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(SUITES)}; by default all")
    arguments = parser.parse_args()
    for suite in arguments.suites or SUITES:
        heading, table = f"## {SUITES[suite][0]}\n", measure(suite, arguments.tables)
        before, found, rest = PAGE.read_text(encoding="utf-8").partition(heading)
        before += "" if found else "\n"
        _, mark, after = rest.partition("\n#")
        PAGE.write_text(f"{before}{heading}\n{table}{mark}{after}", encoding="utf-8")


if __name__ == "__main__":
    main()
