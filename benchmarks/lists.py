"""How short the rule lists are, beside C5.0 and RIPPER. Every third row is held out.

A condition is one column tested in one rule. Needs `Rscript` with the C50 package on the PATH
(conda-forge: r-c50), and Debian's weka.
"""

import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean, geometric_mean
from tempfile import TemporaryDirectory
from time import perf_counter

import lightgbm
import pandas as pd

import treegen
from benchmarks.accuracy import CLASSES, held_out, score
from benchmarks.harness import Result, public_table, seconds, synthetic

C50 = """
rows <- read.csv("table.csv", na.strings = "?", stringsAsFactors = TRUE)
test <- seq_len(nrow(rows)) %% 3 == 0
varies <- sapply(rows[!test, ], function(column) length(unique(na.omit(column))) > 1)
model <- C50::C5.0(y ~ ., rows[!test, varies], rules = TRUE, control = C50::C5.0Control(CF = 0.03))
cat(100 * mean(predict(model, rows[test, ]) == rows$y[test]), model$rules)
"""


def conditions(model: treegen.Model) -> int:
    return sum(len(rule.tests) for rule in model.rules)


def plainly_named(frame: pd.DataFrame, target: str) -> pd.DataFrame:
    """The table with names and categories that R and Weka take as they are, the target last."""
    table = {}
    for number, name in enumerate([*frame.columns.drop(target), target]):
        column = frame[name]
        if name == target or column.dtype.kind not in "if":
            codes = pd.Series(column.factorize(sort=True)[0])
            column = ("v" + codes.astype(str)).mask(codes < 0)
        table["y" if name == target else f"a{number}"] = column
    return pd.DataFrame(table)


def c50(table: pd.DataFrame) -> tuple[float, int]:
    with TemporaryDirectory() as folder:
        table.to_csv(Path(folder, "table.csv"), index=False, na_rep="?")
        output = subprocess.check_output(["Rscript", "-e", C50], cwd=folder, text=True)
    rules = output.split("conds=")[1:]
    return float(output.split()[0]), sum(len({*re.findall(r'att="(\w+)"', r)}) for r in rules)


def jrip(table: pd.DataFrame) -> tuple[float, int]:
    head, test = "@relation table\n", held_out(table)
    for name, column in table.items():
        is_number = column.dtype.kind in "if"
        kind = "numeric" if is_number else "{" + ",".join(sorted(column.dropna().unique())) + "}"
        head += f"@attribute {name} {kind}\n"
    with TemporaryDirectory() as folder:
        for name, rows in ("train.arff", table[~test]), ("test.arff", table[test]):
            text = rows.to_csv(header=False, index=False, na_rep="?")
            Path(folder, name).write_text(f"{head}@data\n{text}")
        command = "java -cp /usr/share/java/weka.jar weka.classifiers.rules.JRip"
        arguments = f"{command} -t train.arff -T test.arff".split()
        output = subprocess.check_output(arguments, cwd=folder, text=True)
    right = re.findall(r"Correctly Classified Instances\s+(\d+)", output)[-1]
    rules = re.findall(r"^(.*)=> y=", output, re.MULTILINE)
    return 100 * int(right) / test.sum(), sum(len({*re.findall(r"\((a\d+) ", r)}) for r in rules)


def shortening(cases: list[tuple[pd.DataFrame, str]]) -> Iterator[Result]:
    trees = [treegen.learn(frame[~held_out(frame)], target) for frame, target in cases]
    lists = list(map(treegen.shorten, trees))
    before, after = (geometric_mean(map(conditions, models)) for models in (trees, lists))
    case = "shorten on 12 default trees, conditions (geometric mean)"
    yield Result(case, after, "the trees", before, "conditions", 3)
    worst = max(zip(lists, trees, strict=True), key=lambda m: len(m[0].rules) / len(m[1].rules))
    case = "shorten, rules on the table where they fall least"
    yield Result(case, len(worst[0].rules), "the tree", len(worst[1].rules), "rules", 1)
    frame = synthetic(60_000)
    for leaves, goal in (200, 1), (2_000, 60):
        tree = treegen.learn(frame, "y", prune=False, max_rules=leaves)
        took = seconds(lambda tree=tree: treegen.shorten(tree), budget=0)
        yield Result(f"shorten, {len(tree.rules):,} leaves", took, "goal", goal, target=1)


def learning(cases: list[tuple[pd.DataFrame, str]]) -> Iterator[Result]:
    ours, times = [], []
    for frame, target in cases:
        test, start = held_out(frame), perf_counter()
        model = treegen.learn(frame[~test], target, algorithm="list")
        times.append(perf_counter() - start)
        ours.append((score(model.predict(frame[test]), frame[target][test]), conditions(model)))
    tables = [plainly_named(*case) for case in cases]
    peers = {"C5.0 rules, CF=0.03": list(map(c50, tables)), "Weka JRip": list(map(jrip, tables))}

    def summary(results):
        return fmean(right for right, _ in results), geometric_mean(n for _, n in results)

    accuracy, length = summary(ours)
    for name, (right, size) in (
        {"goal": (92.7, 24)} | {n: summary(r) for n, r in peers.items()}
    ).items():
        goal = 1 if name == "goal" else None
        yield Result("List on 12 tables, mean accuracy", accuracy, name, right, "%", goal, True)
        case = "List on 12 tables, conditions (geometric mean)"
        yield Result(case, length, name, size, "conditions", goal)
    yield Result("List on adult", times[list(CLASSES).index("adult")], "goal", 5, target=1)
    frame = synthetic(100_000, columns=8)
    small, large = (
        seconds(lambda n=n: treegen.learn(frame[:n], "y", algorithm="list", max_rules=8), budget=0)
        for n in (10_000, 100_000)
    )
    yield Result(
        "List of 8 rules on 100,000 rows", large, "10x that on 10,000", 10 * small, target=1
    )


def distilling(tables: Path) -> Iterator[Result]:
    fidelities, lengths = [], []
    for name in "adult", "bank-marketing", "telco-churn":
        frame = public_table(tables, name).drop(columns="customerID", errors="ignore")
        y, test = frame.pop(CLASSES[name]), held_out(frame)
        x = frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), "category"))
        source = lightgbm.LGBMClassifier(verbose=-1, n_jobs=1).fit(x[~test], y[~test])
        simple = treegen.distill(treegen.convert(source, data=x), x[~test])
        fidelities.append(score(simple.predict(x[test]), source.predict(x[test])))
        lengths.append(conditions(simple))
    case = "distill from LightGBM on 3 tables, "
    yield Result(case + "fidelity", fmean(fidelities), "goal", 94.9, "%", 1, True)
    yield Result(case + "conditions", geometric_mean(lengths), "goal", 45, "conditions", 1)


def run(tables: Path) -> Iterator[Result]:
    cases = [(public_table(tables, name), target) for name, target in CLASSES.items()]
    yield from shortening(cases)
    yield from distilling(tables)
    yield from learning(cases)
