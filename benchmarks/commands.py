"""Every command and public function, on a tiny table, a real one and one ten times larger."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import treegen
from benchmarks.harness import Result, public_table, seconds

TENNIS = Path(__file__).parent.parent / "examples" / "tennis.csv"
COMMANDS = {
    "learn": "learn table.csv --target {target} -o model.json",
    "learn --algorithm list": "learn table.csv --target {target} --algorithm list --max-rules 8",
    "shorten": "shorten model.json --data table.csv -o short.rules",
    "distill": "distill model.json table.csv --max-rules 5 -o simple.json",
    "recount": "recount short.rules table.csv -o counted.json",
    "diff": "diff model.json short.rules --data table.csv",
    "decide": "decide model.json table.csv --top 0.2 --positive {positive} -o decided.json",
    "emit": "emit model.json -o model.py -o model.sql -o model.c -o model.mjs -o model.md",
    "predict": "predict model.json table.csv --proba -o scored.csv",
    "predict --explain": "predict model.json table.csv --explain -o scored.csv",
    "evaluate": "evaluate model.json table.csv",
    "verify": "verify model.json --to sql --data table.csv",
    "report": "report model.json --data table.csv -o report.html",
    "tune, 4 settings": "tune table.csv --target {target} --max-depth 4,8 --min-samples-leaf 5",
}


def shell(command: list[str], folder: str, budget: float = 1.0) -> float:
    run = partial(subprocess.run, command, cwd=folder, check=True, capture_output=True)
    return seconds(run, budget)


def commands(frame: pd.DataFrame, target: str, folder: str) -> dict[str, float]:
    frame.to_csv(Path(folder, "table.csv"), index=False)
    program = str(Path(sys.executable).with_name("treegen"))
    blanks = {"target": target, "positive": frame[target].max()}
    return {
        f"`treegen {name}`": shell([program, *line.format(**blanks).split()], folder)
        for name, line in COMMANDS.items()
    }


def functions(frame: pd.DataFrame, target: str, folder: str) -> dict[str, float]:
    path = Path(folder, "model.json")
    model = treegen.load(path)
    calls = {
        "read_table": lambda: treegen.read_table(Path(folder, "table.csv")),
        "learn, C4.5": lambda: treegen.learn(frame, target, algorithm="c45"),
        "learn, ID3": lambda: treegen.learn(frame, target, algorithm="id3"),
        "shorten": lambda: treegen.shorten(model),
        "recount": lambda: treegen.recount(model, frame),
        "diff": lambda: treegen.diff(model, treegen.load(Path(folder, "short.rules")), frame),
        "save, load": lambda: (model.save(path), treegen.load(path)),
        "rules, importance": lambda: (str(treegen.load(path).rules), model.importance()),
        "predict": lambda: model.predict(frame),
        "predict_proba, apply": lambda: (model.predict_proba(frame), model.apply(frame)),
        "predict_proba, soft": lambda: model.predict_proba(frame, soft=0.1),
        "hold_out, evaluate": lambda: treegen.evaluate(
            model, treegen.hold_out(frame, target, 0.3)[1]
        ),
    }
    return {f"`{name}`": seconds(call, 0.2) for name, call in calls.items()}


def run(tables: Path) -> Iterator[Result]:
    adult = public_table(tables, "adult")
    # Ten copies, with synthetic labels drawn from a model, so that none repeats another's noise.
    larger = pd.concat([adult] * 10)
    chance = treegen.learn(adult, "income").predict_proba(larger)[:, 1]
    larger["income"] = np.where(
        np.random.default_rng(0).random(len(larger)) < chance, ">50K", "<=50K"
    )
    with TemporaryDirectory() as folder:
        program = str(Path(sys.executable).with_name("treegen"))
        yield Result("`treegen --help`", shell([program, "--help"], folder), "goal", 0.3, target=1)
        example = f"learn {TENNIS} --target PlayTennis --algorithm id3 -o tennis.py -o tennis.sql"
        ours = shell([program, *example.split()], folder, 3)
        pandas = shell([sys.executable, "-c", "import pandas"], folder, 3)
        yield Result("The tennis example", ours, "`import pandas`", pandas, target=1 / 1.5)

        tiny, real, large = (
            commands(*table, folder) | functions(*table, folder)
            for table in (
                (pd.read_csv(TENNIS), "PlayTennis"),
                (adult, "income"),
                (larger, "income"),
            )
        )
    for name in tiny:
        yield Result(f"{name}, tennis", tiny[name])
        yield Result(f"{name}, adult x 10", large[name], "10x the time on adult", 10 * real[name])
