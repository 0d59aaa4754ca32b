"""The options of the learners."""

from typing import Annotated, Any, TypedDict

from typer import Option

from treegen.cli.options import pairs


def _class_weight(texts: list[str]) -> str | dict[str, float]:
    if texts == ["balanced"]:
        return "balanced"
    return {label: float(weight) for label, weight in pairs(texts).items()}


def _directions(texts: list[str]) -> dict[str, int]:
    return {column: int(direction) for column, direction in pairs(texts).items()}


class Learning(TypedDict, total=False):
    """Learning."""

    algorithm: Annotated[
        str, Option(metavar="cart|c45|id3|list", help="By default cart; list is an ordered list.")
    ]
    task: Annotated[
        str, Option("--task", metavar="TASK", help="classification or regression; else inferred.")
    ]
    max_rules: Annotated[int, Option(metavar="N", help="At most N rules.")]
    max_conditions: Annotated[int, Option(metavar="N", help="For list: at most N in a rule.")]
    positive: Annotated[
        str, Option(metavar="CLASS", help="Learn where this class's rate is high or low.")
    ]
    monotone: Annotated[
        dict[str, int],
        Option(metavar="COLUMN=1|-1", help="The prediction only rises, or falls. Repeatable."),
        _directions,
    ]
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
