"""A table's rows, counted by what a model says of them: the model's own SQL under a GROUP BY.

Each function gives a frame with one row for each group. Beside its keys, a group has `rows`, and
what `Answers` adds.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from treegen.codegen.sql import literals
from treegen.codegen.sql.options import rule_id_names
from treegen.codegen.sql.readings import BREAK, readings
from treegen.databases.open_table import SOURCE, OpenTable
from treegen.ir.errors import TreegenError
from treegen.ir.features import Feature
from treegen.ir.trees import CategorySplit, Ensemble, Leaf, NumberSplit, Tree

_ANSWER, _WEIGHT = "treegen_answer", "treegen_weight"
_MOST_GROUPS = 1_000_000
_BANDS_PER_LOGIT = 500  # a band is then at most 0.0005 wide, and far narrower near 0 and 1
_LEAF = Leaf((0.0,))


class Answers:
    """What the right answers add to a GROUP BY. Without a `target` they add nothing.

    Classes split each group further, by `answer`, which is the value as stored. Numbers add
    `answered`, and the totals `sum` and `squares` of their distances from `origin`. A column of
    weights adds its total, `weight`.
    """

    def __init__(self, table: OpenTable, target: Feature | None, weight: str | None = None) -> None:
        self.added: dict[str, str] = {}
        self.keys: dict[str, str] = {}
        self.totals: dict[str, str] = {}
        self.origin, self.are_numbers = 0.0, target is not None and target.ordered
        dialect = table.database.dialect
        if weight is not None:
            self.added[_WEIGHT] = _number(table, Feature(weight))
            self.totals["weight"] = f"SUM({_WEIGHT})"
            self.totals["bad_weights"] = _count_if(f"{_WEIGHT} IS NULL OR {_WEIGHT} < 0")
        if target is None:
            return
        if not self.are_numbers:
            [column] = table.find([target.name])
            self.added[_ANSWER], self.keys["answer"] = table.value(column), _ANSWER
            if column.type.kind in ("text", "char", "any"):  # a collation may take Yes for yes
                self.keys["spelled"] = dialect.exact.format(dialect.as_text.format(_ANSWER))
            return
        self.added[_ANSWER] = _number(table, target)
        # Squares about one of the answers keep the digits that squares about zero would lose.
        first = f"SELECT {_ANSWER} FROM {SOURCE} WHERE ABS({_ANSWER}) < 1e300 LIMIT 1"
        self.origin = next((float(x) for (x,) in table.rows(first, self.added)), 0.0)
        distance = f"({_ANSWER} - ({literals.double(dialect, self.origin)}))"
        self.totals["answered"] = f"COUNT({_ANSWER})"
        self.totals |= {"sum": f"SUM({distance})", "squares": f"SUM({distance} * {distance})"}


def by_rule(table: OpenTable, model: Ensemble, tree: int, answers: Answers) -> pd.DataFrame:
    """By `rule`, the place of a rule in one tree. A single tree for numbers also has its errors."""
    alone = replace(model, trees=(model.trees[tree],))
    scored = table.scored(alone, keep=list(answers.added), rule_id=True)
    errors = _errors(answers) if len(model.trees) == 1 else {}
    groups = _grouped(table, scored, answers, {"rule": "rule_id"}, errors)
    places = {rule_id: place for place, rule_id in enumerate(alone.rule_ids[0].values())}
    return groups.assign(rule=groups["rule"].map(places).astype(int))


def by_prediction(
    table: OpenTable, model: Ensemble, answers: Answers, positive: int | None
) -> pd.DataFrame:
    """For an ensemble. Numbers make one group, with its errors.

    Classes are grouped by `predicted`, a position. With `positive` they are also grouped in narrow
    bands of that class's probability, which runs from `lowest` to `highest` in the group.
    """
    keep = list(answers.added)
    if not model.classes:
        return _grouped(table, table.scored(model, keep=keep), answers, {}, _errors(answers))
    scored = table.scored(_numbered(model), keep=keep, probability_of=positive)
    keys, totals = {"predicted": "prediction"}, {}
    if positive is not None:
        share = table.database.name(f"probability_{positive}")
        logit = f"{table.database.dialect.logarithm}(({share} + 1e-9) / (1 - {share} + 1e-9))"
        keys["band"] = f"FLOOR({logit} * {_BANDS_PER_LOGIT})"
        totals = {"lowest": f"MIN({share})", "highest": f"MAX({share})"}
    return _grouped(table, scored, answers, keys, totals)


def by_change(table: OpenTable, old: Ensemble, new: Ensemble, answers: Answers) -> pd.DataFrame:
    """For classes, by the positions `old` and `new`.

    Numbers are grouped by `changed`; with answers, `old_right` counts where the old was nearer.
    """
    keep = list(answers.added)
    passed = [*keep, *table.inputs(new).values()]
    first = table.scored(_numbered(old), keep=passed, alias={"prediction": "treegen_old"})
    second = table.scored(
        _numbered(new),
        "treegen_first",
        keep=[*keep, "treegen_old"],
        alias={"prediction": "treegen_new"},
    )
    keys, totals = {"old": "treegen_old", "new": "treegen_new"}, {}
    if not old.classes:
        keys = {"changed": "CASE WHEN treegen_old = treegen_new THEN 0 ELSE 1 END"}
    if answers.are_numbers:
        before, after = (f"ABS(treegen_{model} - {_ANSWER})" for model in ("old", "new"))
        totals["old_right"] = _count_if(f"{before} < {after}")
        totals["new_right"] = _count_if(f"{after} < {before}")
    return _grouped(table, second, answers, keys, totals, f", treegen_first AS (\n{first}\n)\n")


def by_column(table: OpenTable, model: Ensemble) -> dict[int, tuple[int, int]]:
    """For each feature that the model uses, the rows in which it is missing and unseen."""
    used = model.used_features
    if not used:
        return {}
    # One stump for each column, so that the SQL target reads it as it does for the model.
    features = tuple(replace(f, had_missing=True) if f.ordered else f for f in model.features)
    stumps = Ensemble(features, tuple(_stump(position, features[position]) for position in used))
    totals = []
    for name, ids in zip(rule_id_names(stumps), stumps.rule_ids, strict=True):
        _, missing, *unseen = ids.values()
        totals.append(_count_if(f"{name} = {missing}"))
        totals.append(_count_if(f"{name} = {unseen[0]}") if unseen else "0")
    scored = table.scored(stumps, rule_id=True)
    [row] = table.rows(f"SELECT {', '.join(totals)} FROM (\n{scored}\n) scored")
    counts = [int(count or 0) for count in row]
    return dict(zip(used, zip(counts[::2], counts[1::2], strict=True), strict=True))


def _stump(position: int, feature: Feature) -> Tree:
    """Its rules are: a known value, a missing one and, for categories, an unseen one."""
    if feature.ordered:
        return Tree((NumberSplit(position, (), (1, 2), missing=1), _LEAF, _LEAF))
    groups = frozenset(range(len(feature.categories))), frozenset[int](), frozenset[int]()
    return Tree((CategorySplit(position, groups, (1, 2, 3), missing=1, other=2), *[_LEAF] * 3))


def _grouped(
    table: OpenTable,
    scored: str,
    answers: Answers,
    keys: Mapping[str, str],
    totals: Mapping[str, str],
    earlier_steps: str = "",
) -> pd.DataFrame:
    keys = {**keys, **answers.keys}
    selected = {**keys, "rows": "COUNT(*)", **answers.totals, **totals}
    grouping = f"GROUP BY {', '.join(keys.values())} LIMIT {_MOST_GROUPS + 1}" if keys else ""
    listed = ", ".join(selected.values())
    body = f"{earlier_steps}SELECT {listed} FROM (\n{scored}\n) scored {grouping}"
    rows = table.rows(body, answers.added)
    if len(rows) > _MOST_GROUPS:
        raise TreegenError(
            f"the rows fall into over {_MOST_GROUPS:,} groups; check that `target=` names the "
            "column of classes"
        )
    groups = pd.DataFrame(list(map(tuple, rows)), columns=list(selected), dtype=object)
    figures: dict[Any, type] = {name: float for name in selected if name not in keys}
    groups = groups.astype(figures).fillna(dict.fromkeys(figures, 0.0))  # SUM of nothing is NULL
    if not groups["rows"].any():
        raise TreegenError("the table has no rows")
    return groups


def _number(table: OpenTable, feature: Feature) -> str:
    """A column as the SQL target reads a number, with NULL for NaN too."""
    dialect, [column] = table.database.dialect, table.find([feature.name])
    holder = Ensemble((replace(feature, had_missing=True),), (Tree((_LEAF,)),))
    value = readings(holder, dialect, {0: table.quoted(column)})[0].replace(BREAK, "\n")
    if not dialect.not_nan:
        return value
    return f"CASE WHEN {dialect.not_nan.format(value)} THEN {value} END"


def _errors(answers: Answers) -> dict[str, str]:
    if not answers.are_numbers:
        return {}
    error = f"(prediction - {_ANSWER})"
    return {"absolute_error": f"SUM(ABS{error})", "squared_error": f"SUM({error} * {error})"}


def _count_if(test: str) -> str:
    return f"SUM(CASE WHEN {test} THEN 1 ELSE 0 END)"


def _numbered(model: Ensemble) -> Ensemble:
    """Positions come back from every engine as they went in, which labels do not."""
    return replace(model, classes=tuple(range(len(model.classes))))
