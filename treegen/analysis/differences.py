"""What `diff` found: where two models differ on any possible row, and on the rows of a table."""

from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from treegen.ir.features import UNSEEN, Feature, Label
from treegen.ir.rules import limit
from treegen.ir.trees import Ensemble, Leaf, Tree
from treegen.prose import literals
from treegen.prose.wording import Wording
from treegen.rendering import render
from treegen.rewrite.comparing import Changes

_NEW_CATEGORY = "(a new category)"


@dataclass(frozen=True)
class Region:
    """Every row that meets the conditions gets `old` from one model and `new` from the other."""

    conditions: tuple[str, ...]
    old: Label
    new: Label
    example: dict[str, Any]  # one such row: None where missing, ISO text for a date or time


@dataclass(frozen=True)
class Move:
    """The rows of a table that go from one label to another. For numbers, all that change."""

    old: Label | None
    new: Label | None
    rows: int
    old_right: int | None = None  # for a number, the rows on which it was nearer the answer
    new_right: int | None = None


class Predictions(NamedTuple):
    """Both models' predictions for the same rows."""

    old: NDArray[Any]
    new: NDArray[Any]


@dataclass(frozen=True, repr=False)
class Difference:
    """The result of `diff`. It prints as a report."""

    target: str
    regions: tuple[Region, ...] | None = None  # None where only a table's rows were compared
    complete: bool = True  # False if the models also differ outside `regions`
    rows: int | None = None  # of the table, if one was given
    moves: tuple[Move, ...] = ()

    @property
    def same(self) -> bool:
        """Whether they agree on every possible row or, for ensembles, on the table's rows."""
        return not self.regions and not self.moves

    def to_dict(self) -> dict[str, Any]:
        return {"same": self.same, **asdict(self)}

    def __repr__(self) -> str:
        return render(
            "difference.txt.jinja",
            result=self,
            changed=sum(move.rows for move in self.moves),
            name=literals.name,
            label=lambda label: literals.name(literals.plain(label)),
            value=_value,
        ).rstrip()


def regions_of(changes: Changes) -> tuple[Region, ...]:
    wording = Wording(Ensemble(changes.features, (Tree((Leaf((0.0,)),)),)))
    wording.include(test for change in changes.found for test in change.tests)
    features = changes.features
    return tuple(
        Region(
            tuple(map(wording.sentence, tests)),
            old,
            new,
            {features[i].name: _cell(features[i], value) for i, value in example.items()},
        )
        for tests, old, new, example in changes.found
    )


def moves_of(
    every: Predictions, answered: tuple[Predictions, NDArray[Any]] | None, are_numbers: bool
) -> tuple[Move, ...]:
    """`answered` has the predictions and the answers of those rows whose answer is known."""
    rows = _by_move(every, are_numbers, every.old != every.new)
    if answered is None:
        return tuple(Move(*move, count) for move, count in rows.items())
    known, actual = answered
    if are_numbers:
        old_error, new_error = abs(known.old - actual), abs(known.new - actual)
        winners = old_error < new_error, new_error < old_error
    else:
        winners = known.old == actual, known.new == actual
    old_right, new_right = (_by_move(known, are_numbers, won) for won in winners)
    return tuple(
        Move(*move, count, old_right.get(move, 0), new_right.get(move, 0))
        for move, count in rows.items()
    )


def _by_move(
    predictions: Predictions, are_numbers: bool, chosen: NDArray[np.bool_]
) -> dict[tuple[Any, Any], int]:
    """How many of the chosen rows have each pair of labels, the commonest first."""
    if are_numbers or not chosen.any():
        return {(None, None): int(chosen.sum())} if chosen.any() else {}
    pairs = pd.DataFrame({"old": predictions.old[chosen], "new": predictions.new[chosen]})
    counts = pairs.value_counts().reset_index().to_numpy(object).tolist()
    return {(old, new): count for old, new, count in counts}


def _cell(feature: Feature, encoded: float) -> Any:
    if encoded != encoded:
        return None
    if not feature.ordered:
        return _NEW_CATEGORY if encoded == UNSEEN else feature.categories[int(encoded)]
    if not feature.in_seconds:
        return encoded
    return str(limit(feature, encoded)).removesuffix(" 00:00:00")


def _value(cell: Any) -> str:
    if cell is None or cell == _NEW_CATEGORY:
        return cell or "(missing)"
    return literals.quoted(cell) if isinstance(cell, str) else literals.plain(cell)
