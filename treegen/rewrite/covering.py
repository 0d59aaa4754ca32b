"""Covers labelled boxes with a short ordered list of rules.

This is sequential covering with the *expand* step of the Espresso logic minimiser (Brayton and
others, 1984). A rule starts as one of the boxes, keeps the fewest conditions that hold it apart
from every other label, and widens those. Rows that earlier rules took are no longer in the way,
so later rules get shorter. Greedy choices are repeated with noise, and the shortest list wins.
"""

from collections.abc import Collection, Iterable, Sequence
from functools import reduce
from itertools import chain, groupby, islice
from operator import or_
from random import Random
from typing import NamedTuple

from treegen.rewrite.boxes import Box, BoxIndex, Space, bits, meets, overlap, widened

_RULE_COST = 0.5  # in conditions; without it, lists of many one-condition rules would win
_MOST_PIECES = 24  # of one box; past that it is not cut further, which only costs brevity
_MOST_DOUBTS = 40  # a rule that meets so many later ones with other labels is kept unexamined
_CANDIDATES = 10  # rules compared for each choice
_WINDOWS = (1, 4, 16, 1_000_000)  # how far an attempt may stray from the order of the regions
_NOISE = 0.5  # the spread of the random factor on each choice
# Rules worked out in all. It is a count and not a time, so that every run gives the same list.
_LEAST_EFFORT, _EFFORT_PER_REGION = 6_000, 15


class Labelled(NamedTuple):
    box: Box
    label: int


def cost(rules: Iterable[Labelled]) -> float:
    return sum(len(rule.box) + _RULE_COST for rule in rules)


def shortest_cover(
    space: Space, regions: Sequence[Labelled], alone: Collection[int] = ()
) -> list[Labelled]:
    """A list with the labels of `regions`, which hold every row and overlap only within a label.

    The first attempt takes the regions in the order given. The list has at most one rule per
    region, and the last has no conditions. The rules for the labels in `alone` come first,
    and hold no row of another label.
    """
    random, effort = Random(0), 0
    best: list[Labelled] = []
    while not best or effort < max(_LEAST_EFFORT, _EFFORT_PER_REGION * len(regions)):
        covering = _Covering(space, regions, alone, random)
        if best and random.random() < 0.7:  # keep the start of the best list, and redo the rest
            for rule in best[: random.randrange(len(best))]:
                covering.append(rule)
        if best:
            rules = covering.finish(random.choice(_WINDOWS), _NOISE)
        else:
            rules = covering.finish(window=1, noise=0.0)
        effort += covering.effort + len(regions) // 2 + 10
        if not best or cost(rules) <= cost(best):
            best = rules
    # Neighbours with one label can stand in any order, and the broadest reads best first.
    runs = (sorted(run, key=lambda rule: len(rule.box)) for _, run in groupby(best[:-1], _label))
    return [*chain.from_iterable(runs), best[-1]]


def _label(rule: Labelled) -> int:
    return rule.label


class _Covering:
    """One attempt: the rules so far, and what is left of each region."""

    def __init__(
        self, space: Space, regions: Sequence[Labelled], alone: Collection[int], random: Random
    ) -> None:
        self._space, self._regions, self._alone, self._random = space, regions, alone, random
        self._index = BoxIndex(space, (region.box for region in regions))
        self._rules: list[Labelled] = []
        self._taken: list[list[Box]] = []  # for each rule, the pieces that it met
        self.effort = 0
        # What is left of a region is some pieces, and its hull is the least box round them.
        self._pieces = {number: 1 << number for number in range(len(regions))}
        self._hull = {number: number for number in range(len(regions))}
        self._region_of = dict(self._hull)  # for each hull
        self._whole: dict[int, int] = {}  # by label, as sets of boxes in the index
        for number, region in enumerate(regions):
            self._whole[region.label] = self._whole.get(region.label, 0) | 1 << number
        self._hulls = dict(self._whole)
        self._left = dict(self._whole)
        self._all_left = self._all_whole = self._index.all

    def finish(self, window: int, noise: float) -> list[Labelled]:
        """Add rules until one label is left. Each takes one of the next `window` regions."""
        random = self._random
        # One label needs no rules at all, and which it should be is found by trial.
        bias = {label: random.lognormvariate(0, 2 * noise) for label in self._left}
        while len(self._left) > 1:
            urgent = [n for n in self._hull if self._regions[n].label in self._alone]
            seeds = list(islice(urgent or self._hull, window))
            if len(seeds) > _CANDIDATES:
                seeds = random.sample(seeds, _CANDIDATES)
            rules = [self._expanded(seed) for seed in seeds * (1 + 2 // len(seeds))]
            worths = [
                self._worth(rule) * bias[rule.label] * random.lognormvariate(0, noise)
                for rule in rules
            ]
            self.append(rules[worths.index(max(worths))])
        return self._without_needless([*self._rules, Labelled({}, *self._left)])

    def _worth(self, rule: Labelled) -> float:
        hulls = self._hulls[rule.label]
        finished = self._index.inside(rule.box, hulls).bit_count()
        touched = self._index.meeting(rule.box, hulls).bit_count()
        return (3 * finished + touched) / (len(rule.box) + _RULE_COST)

    def _expanded(self, seed: int) -> Labelled:
        """A rule that takes all that is left of this region."""
        self.effort += 1
        index, label = self._index, self._regions[seed].label
        if label in self._alone:
            others = self._all_whole & ~self._whole[label]
        else:
            others = self._all_left & ~self._left[label]
        hull = index.boxes[self._hull[seed]]
        blocks = {f: index.apart_from(f, cells) & others for f, cells in hull.items()}
        features = self._fewest(blocks, others)
        box = {feature: hull[feature] for feature in features}
        for feature in features:
            cells = box.pop(feature)
            allowed = self._space.full[feature] & ~index.cells_of(
                feature, index.meeting(box, others)
            )
            box[feature] = widened(self._space.features[feature], cells, allowed)
        # In the order of the tree's own path, which starts with the broadest condition.
        return Labelled(self._space.tidy({f: box[f] for f in hull if f in box}), label)

    def _fewest(self, blocks: dict[int, int], others: int) -> list[int]:
        """Features whose conditions between them keep out all `others`, with none to spare."""
        weights = {f: boxes.bit_count() * self._random.random() for f, boxes in blocks.items()}
        order = sorted(blocks, key=weights.__getitem__)
        later = [0]
        for feature in reversed(order):
            later.append(later[-1] | blocks[feature])
        kept, blocked = [], 0
        for feature, rest in zip(order, reversed(later[:-1]), strict=True):
            if blocked | rest != others:
                kept.append(feature)
                blocked |= blocks[feature]
        return kept

    def append(self, rule: Labelled) -> None:
        """Add the rule to the list, and take its rows from the regions."""
        self._rules.append(rule)
        self._taken.append([])
        index, space, label = self._index, self._space, rule.label
        for hull in bits(index.meeting(rule.box, self._hulls[label])):
            region = self._region_of[hull]
            old = self._pieces[region]
            hit = [n for n in bits(old) if meets(index.boxes[n], rule.box)]
            self._taken[-1] += (index.boxes[n] for n in hit)
            new = [piece for n in hit for piece in space.subtract(index.boxes[n], rule.box)]
            if not hit or old.bit_count() - len(hit) + len(new) > _MOST_PIECES:
                continue
            pieces = old ^ sum(1 << n for n in hit) | sum(map(index.add, new))
            self._left[label] ^= old ^ pieces
            self._all_left ^= old ^ pieces
            self._hulls[label] ^= 1 << hull
            if not pieces:
                del self._hull[region]
                continue
            self._pieces[region] = pieces
            box = self._hull_of([index.boxes[n] for n in bits(pieces)])
            if box != index.boxes[hull]:
                hull = index.add(box).bit_length() - 1
            self._hull[region], self._region_of[hull] = hull, region
            self._hulls[label] |= 1 << hull
        if not self._left[label]:
            del self._left[label]

    def _hull_of(self, pieces: list[Box]) -> Box:
        full = self._space.full
        return self._space.tidy(
            {f: reduce(or_, (piece.get(f, full[f]) for piece in pieces)) for f in pieces[0]}
        )

    def _without_needless(self, rules: list[Labelled]) -> list[Labelled]:
        """Drop each rule whose rows would get the same label from the rules after it."""
        index = BoxIndex(self._space, (rule.box for rule in rules))
        by_label = dict.fromkeys(self._whole, 0)
        for number, rule in enumerate(rules):
            by_label[rule.label] |= 1 << number
        kept = index.all
        for number in reversed(range(len(rules) - 1)):
            box, label = rules[number]
            later = kept >> number + 1 << number + 1
            parts = (overlap(box, piece) for piece in self._taken[number])
            rivals = later & ~by_label[label]
            meetings = (
                (part, rival) for part in parts for rival in bits(index.meeting(part, rivals))
            )
            doubts = list(islice(meetings, _MOST_DOUBTS))
            mislabelled = (
                piece
                for part, rival in doubts
                for piece in index.remainder(overlap(part, rules[rival].box), later % (1 << rival))
            )
            if len(doubts) < _MOST_DOUBTS and next(mislabelled, None) is None:
                kept ^= 1 << number
        return [rules[number] for number in bits(kept)]
