"""The rows that `learn` gets. From a large table in an engine they are a sample, which chooses the
splits, and the engine then counts each rule on all rows."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from treegen.api.engines import in_engine, opened
from treegen.ir.errors import TreegenError
from treegen.ir.features import Feature
from treegen.ir.trees import Ensemble
from treegen.learners.settings import Settings
from treegen.tables.columns import as_column, as_list, counted, listing
from treegen.tables.encoding import encode_column
from treegen.tables.training import Training, prepare

if TYPE_CHECKING:
    from treegen.databases.open_table import OpenTable

log = logging.getLogger("treegen")


class TrainingRows(NamedTuple):
    training: Training
    # Gives the model that was learned from `training` the figures of the whole table.
    finish: Callable[[Ensemble], Ensemble] = lambda model: model


@contextmanager
def training_rows(
    data: Any,
    target: str | ArrayLike,
    settings: Settings,
    *,
    task: str | None,
    ignore: Iterable[str],
    categorical: Iterable[str],
    sample_weight: str | ArrayLike | None,
    sample_rows: int | None,
) -> Iterator[TrainingRows]:
    """The arguments are those of `learn`."""
    ignore, categorical = as_list(ignore), as_list(categorical)
    typed = partial(prepare, task=task, ignore=ignore, categorical=categorical)
    if not in_engine(data):
        if sample_rows is not None:
            raise TreegenError("`sample_rows=` is for a table in an engine; sample a frame itself")
        yield TrainingRows(typed(data, target, sample_weight=sample_weight))
        return
    if not isinstance(target, str) or not isinstance(sample_weight, str | None):
        raise TreegenError("for a table in an engine, `target=` and `sample_weight=` name columns")

    from treegen.databases.sampling import draw

    with opened(data, categorical=categorical, ignore=ignore) as table:
        [answers] = table.find([target])
        weighed_by = table.find([sample_weight]) if sample_weight else []
        unread = [c for c in table.find(ignore) if c not in (answers, *weighed_by)]
        goal = task or ("classification" if answers in table.find(categorical) else None)
        columns = [column for column in table.columns if column not in unread]
        frame, total, is_whole, weights = draw(
            table, columns, sample_rows, settings.seed, answers, goal
        )
        for column in unread:
            frame[column.name] = False  # it was not fetched, but `ignore` must name a column
        if is_whole:
            if total > len(frame):
                dropped = counted(total - len(frame), "row")
                log.warning(f"Dropped {dropped} with no value for {target!r}")
            yield TrainingRows(typed(frame, target, sample_weight=sample_weight))
            return
        log.info(f"The table has {total:,} rows. A sample chooses the splits; all give the figures")
        if weighed_by and weights is not None:
            name = weighed_by[0].name
            frame[name] = weights * encode_column(as_column(frame[name], name), Feature(name))
        training = typed(frame, target, sample_weight=sample_weight or weights)
        del frame
        finish = partial(_on_all_rows, table, len(training.target), sample_weight, settings)
        yield TrainingRows(training, finish)


def _on_all_rows(
    table: "OpenTable", sample_rows: int, weight: str | None, settings: Settings, model: Ensemble
) -> Ensemble:
    from treegen.api.pushdown import Counter, answer_feature
    from treegen.rewrite.figures import with_missing_shares, with_rates, with_supports

    answer, size = answer_feature(model, model.target), len(model.trees[0].leaves)
    # The columns come first: where the sample had no missing value, the SQL would refuse one.
    missing = {i: count.missing for i, count in Counter(table, model, None).columns().items()}
    features = list(model.features)
    for position, rows in missing.items():
        if rows:
            features[position] = replace(features[position], had_missing=True)
    model = replace(model, features=tuple(features))

    counter = Counter(table, model, answer, weight)
    groups = counter.by_rule(0)
    tallies = counter.tallies(groups, groups["rule"], size)
    if further := counter.labels[len(model.classes) :]:
        raise TreegenError(
            f"{model.target!r} also holds {listing(further, 4)}, which the sample lacked; "
            'correct those rows, or give `task="classification"`'
        )
    if weight and (groups["bad_weights"].any() or not np.isfinite(groups["weight"]).all()):
        raise TreegenError(
            f"weights must be finite and not negative, but some in {weight!r} are not"
        )
    model = with_supports(model, [tallies])
    # Rates from other rows could break a constraint, and a mean could take in an absurd outlier.
    if model.classes and not settings.monotone:
        rates = counter.by_label(groups, groups["rule"], size, "weight" if weight else "rows")
        model = with_rates(model, rates)
    total = groups["rows"].sum()
    model = with_missing_shares(model, {i: rows / total for i, rows in missing.items()})
    return replace(model, provenance=replace(model.provenance, sample_rows=sample_rows))
