"""How well eight rules find the rare buyers of bank-marketing, beside scikit-learn and rpart.

`duration` is left out, since it is known only after the call. Figures are means of five random
splits, each with a third of the rows held out. rpart is R's; conda-forge has it as r-rpart.
"""

import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score, roc_curve
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier

import treegen
from benchmarks.harness import Result, public_table

RULES = 8

# A regression tree on 0 and 1, since rpart's classification trees keep only splits that change a
# label. It is pruned to its largest subtree with at most that many leaves.
_RPART = f"""
library(rpart)
train <- read.csv("train.csv", stringsAsFactors = TRUE)
test <- read.csv("test.csv", stringsAsFactors = TRUE)
tree <- rpart(I(as.numeric(y == "yes")) ~ ., train, method = "anova", cp = 1e-4, xval = 0)
small <- tree$cptable[tree$cptable[, "nsplit"] < {RULES}, "CP"]
cat(predict(prune(tree, min(small)), test), sep = "\\n")
"""


def ours(train: pd.DataFrame, test: pd.DataFrame, algorithm: str) -> np.ndarray:
    model = treegen.learn(train, "y", algorithm=algorithm, positive="yes", max_rules=RULES)
    return model.predict_proba(test)[:, model.classes.index("yes")]


def scikit_learn(train: pd.DataFrame, test: pd.DataFrame) -> np.ndarray:
    x = pd.get_dummies(pd.concat([train, test]).drop(columns="y"))
    tree = DecisionTreeClassifier(max_leaf_nodes=RULES, random_state=0)
    return tree.fit(x[: len(train)], train["y"]).predict_proba(x[len(train) :])[:, 1]


def rpart(train: pd.DataFrame, test: pd.DataFrame) -> np.ndarray:
    with TemporaryDirectory() as folder:
        train.to_csv(Path(folder, "train.csv"), index=False)
        test.to_csv(Path(folder, "test.csv"), index=False)
        Path(folder, "fit.R").write_text(_RPART)
        output = subprocess.check_output(["Rscript", "fit.R"], cwd=folder, text=True)
    return np.array(output.split(), float)


def top_tenth(buys: np.ndarray, rates: np.ndarray) -> float:
    """The percentage of buyers in the tenth with the highest rates. Ties are shared evenly."""
    others_found, buyers_found, _ = roc_curve(buys, rates)
    called = others_found * (1 - buys.mean()) + buyers_found * buys.mean()
    return 100 * float(np.interp(0.1, called, buyers_found))


def run(tables: Path) -> Iterator[Result]:
    frame = public_table(tables, "bank-marketing").drop(columns="duration")
    splits = [
        train_test_split(frame, test_size=1 / 3, random_state=seed, stratify=frame["y"])
        for seed in range(5)
    ]

    def measured(learner) -> np.ndarray:
        scored = [((test["y"] == "yes").to_numpy(), learner(train, test)) for train, test in splits]
        return np.mean([(top_tenth(*pair), 100 * roc_auc_score(*pair)) for pair in scored], axis=0)

    peers = {"scikit-learn": measured(scikit_learn), "rpart": measured(rpart)}
    for algorithm, shape in ("list", "A list"), ("cart", "A tree"):
        mine = measured(partial(ours, algorithm=algorithm))
        for place, (figure, goal) in enumerate([("buyers in the top tenth", 42), ("AUC", 74)]):
            case = f"{shape} of {RULES} rules on bank-marketing, {figure}"
            yield Result(case, mine[place], "goal", goal, "%", 1, True)
            for name, theirs in peers.items():
                yield Result(case, mine[place], name, theirs[place], "%", None, True)
