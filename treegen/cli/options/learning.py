"""The options of the learners."""

from typing import Annotated, Any, TypedDict

from typer import Option

from treegen.cli.options import pairs


def _class_weight(texts: list[str]) -> str | dict[str, float]:
    if texts == ["balanced"]:
        return "balanced"
    return {label: float(weight) for label, weight in pairs(texts).items()}


class Learning(TypedDict, total=False):
    """Learning."""

    algorithm: Annotated[str, Option(metavar="cart|c45|id3", help="By default cart.")]
    task: Annotated[
        str, Option("--task", metavar="TASK", help="classification or regression; else inferred.")
    ]
    max_rules: Annotated[int, Option(metavar="N", help="The best tree with at most N rules.")]
    prune: Annotated[bool, Option("--prune/--no-prune", help="By default the tree is pruned.")]
    confidence: Annotated[float, Option(metavar="X", help="For c45; lower prunes more.")]
    sample_weight: Annotated[str, Option(metavar="COLUMN", help="Each row's weight.")]
    class_weight: Annotated[
        str | dict[Any, float],
        Option(metavar="CLASS=X", help='Repeatable; or "balanced".'),
        _class_weight,
    ]
    seed: Annotated[int, Option(metavar="N", help="Decides the folds and the held-out rows.")]
    n_jobs: Annotated[int, Option(metavar="N", help="Threads; -1 for one per core.")]
