"""Which rules of an ordered list can fire, and which rows none of them takes."""

from collections.abc import Iterator, Sequence
from itertools import chain

from treegen.ir.conditions import Condition
from treegen.ir.features import Feature
from treegen.rewrite.boxes import Box, BoxIndex, Space, overlap


class FirstMatch:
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


def never_firing(features: Sequence[Feature], rules: Sequence[Sequence[Condition]]) -> list[int]:
    """Positions of the rules that no row can fire: impossible, or hidden by earlier ones."""
    ordered = FirstMatch(Space(features, chain.from_iterable(rules)), rules)
    return [number for number in range(len(rules)) if not ordered.can_fire(number, {})]


def unanswered(
    features: Sequence[Feature], rules: Sequence[Sequence[Condition]]
) -> tuple[Condition, ...] | None:
    """Conditions that describe some rows which fit no rule, or None if every row fits one."""
    space = Space(features, chain.from_iterable(rules))
    index = BoxIndex(space, map(space.box, rules))
    box = next(index.remainder({}, index.all), None)
    return None if box is None else space.tests(box)
