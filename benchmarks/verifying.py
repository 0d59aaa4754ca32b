"""How the time of `verify` grows with the number of trees, and with depth."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import treegen
from benchmarks.harness import Result, seconds, synthetic
from treegen.checking.verifier import Verifier
from treegen.ir.features import Feature
from treegen.ir.trees import Ensemble, Leaf, Node, NumberSplit, Tree


def _growth(case: str, work_of_size: Callable[[int], Callable[[], object]], size: int) -> Result:
    """In step with the size, the ratio is 1."""
    small, large = (1e3 * seconds(work_of_size(n)) / n for n in (size // 10, size))
    return Result(case, large, "a tenth of the size", small, unit="ms", target=0.7)


def _verifying(estimator: Any, rows: int, trees: int) -> Callable[[], object]:
    frame = synthetic(rows)
    fitted = estimator.set_params(n_estimators=trees).fit(frame.drop(columns="y"), frame["y"])
    return partial(treegen.verify, treegen.convert(fitted), "python")


def _preparing(depth: int) -> Callable[[], object]:
    """Probes and their right answers. The code under test takes `depth` steps for a deep row."""
    nodes: list[Node] = []
    for level in range(depth):
        children = 2 * level + 1, 2 * level + 2
        nodes += NumberSplit(0, (level + 0.5,), children, 1), Leaf((float(level),))
    return partial(Verifier, Ensemble((Feature("x"),), (Tree((*nodes, Leaf((-1.0,)))),)))


def run(tables: Path, rows: int = 2_000, scale: int = 100) -> Iterator[Result]:
    """All data is synthetic. `scale` is the number of trees in the forest."""
    from lightgbm import LGBMClassifier
    from sklearn.ensemble import RandomForestClassifier

    boosted = partial(_verifying, LGBMClassifier(learning_rate=0.01, verbose=-1, n_jobs=1), rows)
    forest = partial(_verifying, RandomForestClassifier(random_state=0), rows)
    yield _growth(f"verify Python, per tree of {10 * scale:,} in LightGBM", boosted, 10 * scale)
    yield _growth(f"verify Python, per tree of {scale} in a forest", forest, scale)
    yield _growth(f"probes and answers, per level of {50 * scale:,}", _preparing, 50 * scale)
