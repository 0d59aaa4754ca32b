"""From an engine's GROUP BY to the counts that every figure is worked out from."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from treegen.analysis.counts import ColumnCount, Counts, groups_of, rule_groups
from treegen.analysis.differences import Move
from treegen.api.answers import class_codes, no_answers, own_target
from treegen.api.engines import opened
from treegen.databases import counting
from treegen.databases.open_table import OpenTable
from treegen.ir.errors import TreegenError
from treegen.ir.features import Feature, Label
from treegen.ir.formulas import Floats
from treegen.ir.trees import Ensemble, Tally
from treegen.tables.columns import warn_of_near_miss


class Counter:
    """Counts one table for one model. `answer` is its column of answers, if it has one."""

    def __init__(
        self, table: OpenTable, model: Ensemble, answer: Feature | None, weight: str | None = None
    ) -> None:
        self.labels = model.classes  # then any further answers that have been met
        self._table, self._model, self._answer = table, model, answer
        self._answers = counting.Answers(table, answer, weight)

    def counts(self, positive: int | None) -> Counts:
        """An ensemble's probabilities are known only for the class `positive`."""
        model = self._model
        groups = self.by_rule(0)
        first_tree = self.tallies(groups, groups["rule"], len(model.trees[0].leaves))
        if len(model.trees) == 1:
            unanswered = _unanswered(groups, groups["rule"], first_tree)
            counts = Counts(rule_groups(model, first_tree, len(self.labels), unanswered))
        else:
            groups = counting.by_prediction(self._table, model, self._answers, positive)
            counts = self._ensemble_counts(groups, positive)
        errors = {x: groups[x].sum() for x in ("absolute_error", "squared_error") if x in groups}
        return replace(
            counts, labels=self.labels, columns=self.columns(), first_tree=first_tree, **errors
        )

    def columns(self) -> dict[int, ColumnCount]:
        found = counting.by_column(self._table, self._model)
        return {position: ColumnCount(*count) for position, count in found.items()}

    def by_rule(self, tree: int) -> pd.DataFrame:
        return counting.by_rule(self._table, self._model, tree, self._answers)

    def tallies(self, groups: pd.DataFrame, places: ArrayLike, size: int) -> list[Tally]:
        """The rows with answers, in `size` tallies. `places` says which each group belongs to."""
        if self._answer is None:
            return [Tally(0.0)] * size
        if self._model.classes:
            by_label = self.by_label(groups, places, size, "rows").tolist()
            return [Tally(sum(counts), tuple(counts)) for counts in by_label]
        rows, sums, squares = (
            np.bincount(np.asarray(places), groups[name], size)
            for name in ("answered", "sum", "squares")
        )
        if not np.isfinite(squares).all():
            raise TreegenError(f"the target {self._answer.name!r} is infinite in some rows")
        offsets = sums / rows.clip(1)
        variances = (squares / rows.clip(1) - offsets**2).clip(0)
        means = offsets + self._answers.origin
        figures = zip(rows.tolist(), means.tolist(), variances.tolist(), strict=True)
        return [Tally(n, (), mean, variance) if n else Tally(n) for n, mean, variance in figures]

    def by_label(self, groups: pd.DataFrame, places: ArrayLike, size: int, figure: str) -> Floats:
        """The totals of one of the groups' figures, as `size` x labels."""
        codes = self._codes(groups)
        known, totals = ~np.isnan(codes), np.zeros((size, len(self.labels)))
        cells = np.asarray(places)[known], codes[known].astype(np.intp)
        np.add.at(totals, cells, groups[figure].to_numpy()[known])
        return totals

    def moves(self, old: Ensemble, new: Ensemble) -> tuple[int, list[Move]]:
        """The number of rows, and those among them that the two models answer differently."""
        groups = counting.by_change(self._table, old, new, self._answers)
        rows = round(groups["rows"].sum())
        if not old.classes:
            groups = groups[groups["changed"] == 1].assign(old=None, new=None)
        else:
            # Positions among both models' labels, as those of the answers are.
            for name, model in ("old", old), ("new", new):
                groups[name] = groups[name].map(lambda x, m=model: self.labels.index(m.classes[x]))
            if self._answer and not np.isnan(codes := self._codes(groups)).all():
                for name in "old", "new":
                    groups[f"{name}_right"] = groups["rows"] * (groups[name] == codes)
            groups = groups[groups["old"] != groups["new"]]
        figures = [name for name in ("rows", "old_right", "new_right") if name in groups]
        totals = groups.groupby(["old", "new"], dropna=False)[figures].sum().reset_index()
        return rows, [
            Move(self._label(before), self._label(after), *map(round, counts))
            for before, after, *counts in totals.itertuples(index=False)
        ]

    def _label(self, position: Any) -> Label | None:
        return self.labels[position] if self.labels else None

    def _codes(self, groups: pd.DataFrame) -> Floats:
        """Each group's answer as a position in `labels`, or NaN."""
        assert self._answer is not None
        answers = groups["answer"].to_numpy()
        codes, self.labels = class_codes(answers, replace(self._answer, categories=self.labels))
        return codes

    def _ensemble_counts(self, groups: pd.DataFrame, positive: int | None) -> Counts:
        model, probabilities, highest = self._model, None, None
        keys = [name for name in ("predicted", "band") if name in groups]
        places = groups.groupby(keys).ngroup().to_numpy() if keys else np.zeros(1, np.intp)
        _, firsts = np.unique(places, return_index=True)
        tallies = self.tallies(groups, places, len(firsts))
        if "band" in groups:
            bands = groups.groupby("band")
            probabilities = np.zeros((len(firsts), len(model.classes)))
            probabilities[:, positive] = bands["lowest"].transform("min").to_numpy()[firsts]
            highest = bands["highest"].transform("max").to_numpy()[firsts]
        # The one group of a model for numbers has no one prediction; its errors stand in for it.
        predicted = groups["predicted"].iloc[firsts].astype(int) if keys else [np.nan]
        unanswered = _unanswered(groups, places, tallies)
        found = groups_of(list(predicted), None, tallies, len(self.labels), unanswered)
        return Counts(found._replace(probabilities=probabilities), band_tops=highest)


def _unanswered(groups: pd.DataFrame, places: ArrayLike, tallies: Sequence[Tally]) -> list[float]:
    rows = np.bincount(np.asarray(places), groups["rows"], len(tallies))
    return [total - tally.rows for total, tally in zip(rows.tolist(), tallies, strict=True)]


def answer_feature(model: Ensemble, name: str) -> Feature:
    kind: Any = "category" if model.classes else "number"
    return Feature(name, kind, model.classes, spelling=model.target_spelling)


@contextmanager
def counter_for(
    model: Ensemble, data: Any, target: str | ArrayLike | None, need_answers: bool
) -> Iterator[Counter]:
    """`data` is in an engine. The other arguments are as in `samples.sample_for`."""
    if not isinstance(target, str | None):
        raise TreegenError("for a table in an engine, `target=` is the name of a column")
    name = target or own_target(model, need_answers)
    answer = None if name is None else answer_feature(model, name)
    used = [model.features[position] for position in model.used_features]
    with opened(data, used, answer) as table:
        if name and not table.has(name):
            if target or need_answers:
                try:
                    table.find([name])
                except TreegenError as error:
                    raise TreegenError(f"{error}. Give the right answers with `target=`") from None
            warn_of_near_miss(table.names, name, [feature.name for feature in model.features])
            answer = None
        yield Counter(table, model, answer)


def pushed_counts(
    model: Ensemble,
    data: Any,
    target: str | ArrayLike | None,
    need_answers: bool,
    positive: int | None,
) -> Counts:
    with counter_for(model, data, target, need_answers) as counter:
        counts = counter.counts(positive)
    if not counts.answered and (need_answers or target is not None):
        raise no_answers(str(target or model.target))
    return counts
