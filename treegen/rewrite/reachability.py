"""Which rules of an ordered list can fire, and which rows none of them takes."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from treegen.ir.conditions import Condition
from treegen.ir.features import Feature
from treegen.rewrite.boxes import Box, BoxIndex, Space, overlap


class RuleBoxes:
    """Rules as boxes, of which a row fires the first that holds it."""

    def __init__(
        self, space: Space, rules: Sequence[Sequence[Condition]], *, disjoint: bool = False
    ) -> None:
        """`disjoint` says that no two rules overlap, as in a tree, which saves searching."""
        self.space, self._disjoint = space, disjoint
        self.index = BoxIndex(space, map(space.box, rules))
        self.boxes = self.index.boxes

    def region(self, rule: int, within: Box) -> Iterator[Box]:
        """The rows of `within` that fire this rule, as boxes that do not overlap."""
        earlier = 0 if self._disjoint else (1 << rule) - 1
        return self.index.remainder(overlap(within, self.boxes[rule]), earlier)

    def can_fire(self, rule: int, within: Box) -> bool:
        return next(self.region(rule, within), None) is not None


def first_rows(
    features: Sequence[Feature], rules: Sequence[Sequence[Condition]], asked: Iterable[int]
) -> dict[int, tuple[Condition, ...]]:
    """For each of the asked rules that can fire, conditions that describe some of its rows."""
    space = Space(features, chain.from_iterable(rules))
    ordered = RuleBoxes(space, rules)
    boxes = ((rule, next(ordered.region(rule, {}), None)) for rule in asked)
    return {rule: space.tests(box) for rule, box in boxes if box is not None}
