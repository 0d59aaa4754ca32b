"""The default tree on 20 small public tables, beside tuned scikit-learn.

Three ship with scikit-learn, and the others with R's mlbench and MASS (conda-forge: r-mlbench,
r-mass). Each is split five times at random, with a third of the rows held out.
"""

import io
import subprocess
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean, geometric_mean

import pandas as pd
from sklearn import datasets

from benchmarks.accuracy import ours, scikit_learn
from benchmarks.harness import Result

# The target, then the columns to leave out: identifiers, and what the target is made from.
FROM_R = {
    "BreastCancer": "Class Id",
    "Glass": "Type",
    "HouseVotes84": "Class",
    "Ionosphere": "Class",
    "PimaIndiansDiabetes": "diabetes",
    "Sonar": "Class",
    "Soybean": "Class",
    "Vehicle": "Class",
    "Vowel": "Class",
    "Zoo": "type",
    "birthwt": "low bwt",
    "crabs": "sex index",
    "cats": "Sex",
    "Cars93": "Type Make Model Manufacturer",
    "Melanoma": "status",
    "survey": "Sex",
    "synth.tr": "yc",
}


def small_tables() -> Iterator[tuple[pd.DataFrame, str]]:
    for name, columns in FROM_R.items():
        script = f"library(mlbench); library(MASS); data({name}); write.csv({name}, na='')"
        text = subprocess.check_output(["Rscript", "-e", script], text=True)
        target, *left_out = columns.split()
        frame = pd.read_csv(io.StringIO(text), index_col=0).drop(columns=left_out)
        yield frame.dropna(subset=target), target
    for load in datasets.load_iris, datasets.load_wine, datasets.load_breast_cancer:
        yield load(as_frame=True).frame, "target"


def run(tables: Path) -> Iterator[Result]:
    cases = [
        (frame.sample(frac=1, random_state=seed).astype({target: str}), target)
        for frame, target in small_tables()
        for seed in range(5)
    ]
    (right, rules), (peer_right, peer_rules) = (
        zip(*(learner(*case) for case in cases), strict=True) for learner in (ours, scikit_learn)
    )
    case, peer = "Defaults on 20 small tables", "scikit-learn, tuned"
    yield Result(f"{case}, mean accuracy", fmean(right), peer, fmean(peer_right), "%", 1, True)
    sizes = geometric_mean(rules), geometric_mean(peer_rules)
    yield Result(f"{case}, rules (geometric mean)", sizes[0], peer, sizes[1], "rules")
