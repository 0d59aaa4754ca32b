"""Conjunctions as boxes of cells, on which every question about all possible rows is exact.

Each feature's values are cut into *cells* that no given condition tells apart, with one more cell
for a missing value. A condition is then a set of cells, held as the bits of an integer, and a
conjunction is a *box*: one such set per feature. This is the positional cube notation of logic
minimisers (Rudell and Sangiovanni-Vincentelli, "Multiple-valued minimization for PLA
optimization", 1987).
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from math import ceil, floor, inf, nan
from typing import TypeAlias

from treegen.ir.conditions import Among, Condition, Within
from treegen.ir.errors import TreegenError
from treegen.ir.features import DAY, UNSEEN, Feature

# Feature -> its allowed cells. A feature that is absent is free. Never changed once made.
Box: TypeAlias = dict[int, int]

MISSING = 1  # the lowest bit is the cell of missing values
ANY = -1  # every bit is set
# Whether some boxes cover another is coNP-complete, so the searches in a space share a budget.
# It counts steps and not time, so that a model is accepted or refused on every machine alike.
_FREE_STEPS = 50  # for each box that a search finds, or fails to find
_SHARED_STEPS, _SHARED_STEPS_PER_BOX = 50_000, 50


class SearchLimitError(TreegenError):
    def __init__(self) -> None:
        super().__init__("the rules overlap in too many ways to check every possible row")


class _Intervals:
    """The cells of an ordered feature. Bit i + 1 is the interval that ends at threshold i."""

    def __init__(self, position: int, feature: Feature, conditions: Iterable[Within]) -> None:
        self._position, self._feature = position, feature
        self._ends = [-inf, *sorted({t for test in conditions for t in test.thresholds}), inf]
        self.full = (1 << len(self._ends)) - 1

    def cells(self, test: Condition) -> int:
        assert isinstance(test, Within)
        ends = self._ends
        spans = ((2 << bisect_left(ends, b)) - (1 << bisect_right(ends, a)) for a, b in test.spans)
        return sum(spans) | test.missing

    def condition(self, cells: int) -> Condition:
        spans = ((self._ends[first - 1], self._ends[last]) for first, last in _runs(cells & ~1))
        return Within(self._position, tuple(spans), bool(cells & MISSING))

    def example(self, cell: int) -> float:
        """A round value of the cell, near a threshold."""
        low, high = self._ends[cell - 1], self._ends[cell]
        if (low, high) == (-inf, inf):
            return 0.0
        if self._feature.kind == "date" and (day := high // DAY * DAY) > low:
            return day
        whole = float(floor(high) if high < inf else max(floor(low) + 1, ceil(2 * low) // 2))
        if low < whole <= high:
            return whole
        rounded = (round(low / 2 + high / 2, digits) for digits in range(1, 16))
        return next((x for x in rounded if low < x <= high), high)


class _Groups:
    """The cells of a category: those categories that every condition treats alike are one cell."""

    def __init__(self, position: int, feature: Feature, conditions: Iterable[Among]) -> None:
        self._position = position
        listed_by: defaultdict[int, list[int]] = defaultdict(list)
        for number, codes in enumerate({test.codes for test in conditions}):
            for code in codes:
                listed_by[code].append(number)
        alike: defaultdict[tuple[int, ...], list[int]] = defaultdict(list)
        unseen = [UNSEEN] if feature.kind == "category" else []
        for code in [*range(len(feature.categories)), *unseen]:
            alike[tuple(listed_by.get(code, ()))].append(code)
        self._groups = list(alike.values())
        self._cell = {code: 2 << i for i, group in enumerate(self._groups) for code in group}
        self.full = (2 << len(self._groups)) - 1

    def cells(self, test: Condition) -> int:
        assert isinstance(test, Among)
        listed = sum({self._cell[code] for code in test.codes})
        return (self.full & ~(listed | MISSING) if test.negated else listed) | test.missing

    def condition(self, cells: int) -> Condition:
        negated = bool(cells & self._cell.get(UNSEEN, 0))
        codes = (code for code, cell in self._cell.items() if bool(cell & cells) != negated)
        return Among(self._position, frozenset(codes), negated, bool(cells & MISSING))

    def example(self, cell: int) -> float:
        return float(self._groups[cell - 1][0])


class Space:
    """The cells that some conditions cut the features into."""

    def __init__(self, features: Sequence[Feature], conditions: Iterable[Condition]) -> None:
        self.features = features
        self.steps = 0  # that its searches have taken from their budget
        by_feature: defaultdict[int, set[Condition]] = defaultdict(set)
        for condition in conditions:
            by_feature[condition.feature].add(condition)
        self._axes: dict[int, _Intervals | _Groups] = {}
        for position, own in sorted(by_feature.items()):
            feature = features[position]
            if feature.ordered:
                ranges = (test for test in own if isinstance(test, Within))
                self._axes[position] = _Intervals(position, feature, ranges)
            else:
                sets = (test for test in own if isinstance(test, Among))
                self._axes[position] = _Groups(position, feature, sets)
        self.full = {position: axis.full for position, axis in self._axes.items()}

    def box(self, tests: Iterable[Condition]) -> Box:
        """`tests` has at most one condition per feature. A set in the box may be empty."""
        return self.tidy({test.feature: self._axes[test.feature].cells(test) for test in tests})

    def tidy(self, box: Box) -> Box:
        """The box without the features that it leaves free."""
        return {feature: cells for feature, cells in box.items() if cells != self.full[feature]}

    def tests(self, box: Box) -> tuple[Condition, ...]:
        return tuple(self._axes[f].condition(cells) for f, cells in self.tidy(box).items())

    def example(self, box: Box) -> dict[int, float]:
        """An encoded row in the box, with a missing or unseen value only where it must have one."""
        row = {}
        for feature, axis in self._axes.items():
            values = [axis.example(cell) for cell in bits(box.get(feature, axis.full) & ~MISSING)]
            if not self.features[feature].ordered:
                values.sort(key=lambda code: code == UNSEEN)
            row[feature] = values[0] if values else nan
        return row

    def subtract(self, box: Box, other: Box) -> Iterator[Box]:
        """Boxes that do not overlap, and together hold what `box` has outside `other`."""
        for feature, cells in other.items():
            own = box.get(feature, self.full[feature])
            if own & ~cells:
                yield {**box, feature: own & ~cells}
                box = {**box, feature: own & cells}


class BoxIndex:
    """Many boxes, searched at once: a set of them is an integer with a bit for each."""

    def __init__(self, space: Space, boxes: Iterable[Box] = ()) -> None:
        self._space, self._full = space, space.full
        self.boxes: list[Box] = []
        # For each feature: a set of cells -> the boxes that have just that set.
        self._with_cells: dict[int, dict[int, int]] = {feature: {} for feature in space.full}
        self._apart: dict[tuple[int, int], int] = {}
        self._lacking: dict[tuple[int, int], int] = {}
        for box in boxes:
            self.add(box)

    @property
    def all(self) -> int:
        return (1 << len(self.boxes)) - 1

    def add(self, box: Box) -> int:
        """Returns the box's bit."""
        bit = 1 << len(self.boxes)
        self.boxes.append(box)
        for feature, cells in box.items():
            own = self._with_cells[feature]
            own[cells] = own.get(cells, 0) | bit
        self._apart.clear()
        self._lacking.clear()
        return bit

    def apart_from(self, feature: int, cells: int) -> int:
        """The boxes that have none of these cells of the feature."""
        found = self._apart.get((feature, cells))
        if found is None:
            found = 0 if cells else self.all
            for theirs, boxes in self._with_cells[feature].items():
                if not theirs & cells:
                    found |= boxes
            self._apart[feature, cells] = found
        return found

    def meeting(self, box: Box, among: int) -> int:
        for feature, cells in box.items():
            among &= ~self.apart_from(feature, cells)
        return among

    def inside(self, box: Box, among: int) -> int:
        for feature, cells in box.items():
            among &= self.apart_from(feature, self._full[feature] & ~cells)
        return among

    def cells_of(self, feature: int, among: int) -> int:
        """The cells of the feature that any of these boxes has."""
        cells = 0
        for theirs, boxes in self._with_cells[feature].items():
            if boxes & among:
                cells |= theirs
                among &= ~boxes
        return self._full[feature] if among else cells

    def remainder(self, box: Box, among: int) -> Iterator[Box]:
        """Boxes that do not overlap, and together hold what `box` has outside all of `among`.

        They are found one at a time, by depth-first search, so asking for the first is cheap.
        """
        pending = [(box, among)] if all(box.values()) else []
        steps, budget = 0, _SHARED_STEPS + _SHARED_STEPS_PER_BOX * len(self.boxes)
        while pending:
            box, among = pending.pop()
            if among := self.meeting(box, among):
                if (steps := steps + 1) > _FREE_STEPS:
                    self._space.steps += 1
                    if self._space.steps > budget:
                        raise SearchLimitError
                pending += ((piece, among) for piece in self._pieces(box, among))
            else:
                steps = 0
                yield box

    def _pieces(self, box: Box, among: int) -> Iterable[Box]:
        """One step of the search: smaller boxes that hold all of `box` that may be outside."""
        once = twice = thrice = 0  # the boxes that lack cells of at least so many features
        for feature, full in self._full.items():
            cells = box.get(feature, full)
            lacking = self._lacking_any(feature, cells)
            # A cut that no box crosses shares them out. A tree's leaves always have one.
            side = 0 if among & ~lacking else self._one_side(feature, cells, among)
            if side not in (0, cells):
                return {**box, feature: side}, {**box, feature: cells & ~side}
            thrice |= twice & lacking
            twice |= once & lacking
            once |= lacking
        # Otherwise subtract a box that leaves few pieces, or none, since that prunes most.
        # Of bands such as x < 10, x < 20, x < 30, the last takes the most.
        best = among & ~once or among & ~twice or among & ~thrice or among
        return self._space.subtract(box, self.boxes[best.bit_length() - 1])

    def _one_side(self, feature: int, cells: int, among: int) -> int:
        """The last box's share of the cells, grown until every box is inside it or outside."""
        side, grown = 0, self.boxes[among.bit_length() - 1][feature] & cells
        while grown != side:
            side = grown
            grown = cells & self.cells_of(feature, among & ~self.apart_from(feature, side))
        return side

    def _lacking_any(self, feature: int, cells: int) -> int:
        found = self._lacking.get((feature, cells))
        if found is None:
            own = self._with_cells[feature].items()
            found = self._lacking[feature, cells] = sum(b for theirs, b in own if cells & ~theirs)
        return found


def meets(a: Box, b: Box) -> bool:
    return all(a.get(feature, ANY) & cells for feature, cells in b.items())


def overlap(a: Box, b: Box) -> Box:
    return a | {feature: a.get(feature, ANY) & cells for feature, cells in b.items()}


def bits(number: int) -> Iterator[int]:
    """The positions of the bits that are set, lowest first."""
    while number:
        lowest = number & -number
        yield lowest.bit_length() - 1
        number ^= lowest


def widened(feature: Feature, cells: int, allowed: int) -> int:
    """As many of the `allowed` cells as `cells` can take in while a range stays one range."""
    if not feature.ordered:
        return cells | allowed
    present = (cells | allowed) & ~MISSING
    runs = ((2 << last) - (1 << first) for first, last in _runs(present))
    return sum(run for run in runs if run & cells) | (cells | allowed) & MISSING


def _runs(cells: int) -> Iterator[tuple[int, int]]:
    """The first and last position of each run of set bits."""
    starts, ends = cells & ~(cells << 1), cells & ~(cells >> 1)
    return zip(bits(starts), bits(ends), strict=True)
