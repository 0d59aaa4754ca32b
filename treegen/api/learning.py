"""Learning a tree from a table."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from numpy.typing import ArrayLike

from treegen.api.training_rows import training_rows
from treegen.ir.errors import TreegenError
from treegen.ir.features import Label
from treegen.ir.trace import NodeTrace
from treegen.learners.fit import fit
from treegen.learners.pitfalls import warn_of_pitfalls
from treegen.learners.settings import Settings
from treegen.model import Model


def learn(
    frame: Any,
    target: str | ArrayLike,
    *,
    algorithm: str = "cart",
    task: str | None = None,
    criterion: str | None = None,
    max_depth: int | None = None,
    min_samples_leaf: int | None = None,
    max_rules: int | None = None,
    max_conditions: int | None = None,
    prune: bool = True,
    confidence: float = 0.25,
    positive: Label | None = None,
    monotone: Mapping[str, int] | None = None,
    ignore: Iterable[str] = (),
    categorical: Iterable[str] = (),
    sample_weight: str | ArrayLike | None = None,
    class_weight: str | Mapping[Any, float] | None = None,
    sample_rows: int | None = None,
    seed: int = 0,
    n_jobs: int = 1,
    trace: Callable[[str], object] | None = None,
    lang: str = "en",
    progress: Callable[[float], None] | None = None,
) -> Model:
    """Learn a tree or list that predicts `target` from the other columns of `frame`.

    Args:
        frame: A DataFrame. Or rows in an engine: a `Table`, a DuckDB relation, a Spark DataFrame
            or a polars LazyFrame.
        target: A column's name, or one value per row.
        algorithm: "cart", "c45" or "id3" for a tree; "list" for an ordered list of rules.
        task: "classification" or "regression". By default it is inferred from the target.
        criterion: For CART with classes, "gini" or "entropy". By default pruning tries both.
        max_depth: The most splits on a path.
        min_samples_leaf: The fewest rows in a leaf: 1 by default and 2 for C4.5. For a number
            or with `positive`, pruning chooses it, from 3 up.
        max_rules: The most rules. A list's closing "otherwise" counts as one.
        max_conditions: For a list, the most conditions in one rule.
        prune: Prune CART by cross-validation and C4.5 by estimated error. ID3 never prunes.
        confidence: For C4.5; lower prunes more.
        positive: The class of interest. Rules then tell apart rows with different rates of it,
            even where it is never the likeliest class.
        monotone: For CART, 1 for each column with which the prediction may only rise, and -1
            for each with which it may only fall. With classes, it is the rate of `positive`, or
            else of the second of two classes.
        ignore: Columns to leave out.
        categorical: Columns to keep, as categories, whatever they look like.
        sample_weight: A column's name, or one weight per row.
        class_weight: "balanced", or a weight for some classes. It changes the splits and the
            labels; the probabilities stay the real rates.
        sample_rows: In an engine, about how many rows choose the splits: by default 1,500,000,
            or fewer of a wide table. All rows give the figures.
        seed: Decides that sample and the cross-validation folds.
        n_jobs: Threads, or -1 for one per core. The tree is the same for any number.
        trace: Called with a table of what each split weighed, in `lang`; try `trace=print`.
        progress: Called with the fraction done.
    """
    if trace and not callable(trace):
        raise TreegenError(f"trace must be a function, such as print, not {trace!r}")
    settings = Settings(
        algorithm=algorithm,
        criterion=criterion,
        max_depth=max_depth,
        min_samples_leaf=min_samples_leaf,
        max_rules=max_rules,
        max_conditions=max_conditions,
        positive=positive,
        monotone=monotone,
        prune=prune,
        confidence=confidence,
        class_weight=class_weight,
        seed=seed,
        n_jobs=n_jobs,
    )
    steps: list[NodeTrace] = []
    with training_rows(
        frame,
        target,
        settings,
        task=task,
        ignore=ignore,
        categorical=categorical,
        sample_weight=sample_weight,
        sample_rows=sample_rows,
    ) as (training, finish):
        ensemble = fit(training, settings, progress, steps if trace else None)
        if trace:
            from treegen.prose.trace_text import trace_text

            trace(trace_text(ensemble, steps, lang=lang))
        warn_of_pitfalls(training, settings, ensemble)
        return Model(finish(ensemble))
