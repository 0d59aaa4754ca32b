"""The values worth trying for each feature, and sets of them as bit masks."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from random import Random
from typing import TypeAlias

from treegen.ir.conditions import Among, Condition, Within
from treegen.ir.features import UNSEEN, Feature
from treegen.ir.inputs import missing_numbers
from treegen.ir.trees import Ensemble, Split, thresholds_of

# What a row must be like: feature -> a mask of the values allowed. Other features are free.
Region: TypeAlias = dict[int, int]

# Every category that a split lists is tried. Of those that it leaves to "other", this many are.
_MOST_UNLISTED = 32
_MANY_CATEGORIES = 100
_DAY = 86_400
_MISSING = 1  # the mask of the first value


class Edges:
    """For each used feature: missing, then every category or the edges of every threshold.

    Each set of values that the trees can tell apart has one of these in it. Bit `i` of a mask
    stands for `values[feature][i]`.
    """

    def __init__(self, model: Ensemble) -> None:
        thresholds = thresholds_of(model)
        self.values = {
            position: [math.nan, *_present(model.features[position], thresholds[position])]
            for position in model.used_features
        }
        self.many_categories = {
            i for i in self.values if len(model.features[i].categories) > _MANY_CATEGORIES
        }
        self._ordinary = {  # neither missing nor unseen
            position: (1 << len(values) - (model.features[position].kind == "category")) - 2
            for position, values in self.values.items()
        }
        # The search for a probe passes the same splits again and again.
        self.branches = lru_cache(1 << 16)(self._branches)

    def ordinary(self, region: Region) -> Region | None:
        """The region without missing or unseen values, if anything is left of it."""
        masks = {feature: mask & self._ordinary[feature] for feature, mask in region.items()}
        return masks if all(masks.values()) else None

    def all_values(self, feature: int) -> int:
        return (1 << len(self.values[feature])) - 1

    def mask(self, condition: Condition) -> int:
        """The values that pass."""
        values = self.values[condition.feature]
        if isinstance(condition, Within):
            mask = sum(
                (1 << bisect_right(values, high, 1)) - (1 << bisect_right(values, low, 1))
                for low, high in condition.spans
            )
        else:
            mask = sum(2 << code for code in condition.codes)
            if condition.negated:
                mask ^= (1 << len(values)) - 2
        return mask | (_MISSING if condition.missing else 0)

    def _branches(self, split: Split) -> list[int]:
        """The values that take each branch."""
        return [self.mask(split.condition(branch)) for branch in range(len(split.children))]

    def trials(self, conditions: Sequence[Condition], possible: int) -> Iterator[int]:
        """Sets of `possible` values. Conditions on one feature must be tried on one from each."""
        first = conditions[0]
        values, possible = self.values[first.feature], possible & self.all_values(first.feature)
        if isinstance(first, Among):
            named = {code for each in conditions if isinstance(each, Among) for code in each.codes}
            listed = sum(2 << code for code in named)
            last = 1 << len(values) - 1  # unseen
            others = islice(bits(possible & ~(listed | last | _MISSING)), _MOST_UNLISTED)
            wanted = [_MISSING, *bits(listed & possible), *others, last & ~listed]
        else:
            wanted = [_MISSING, *(() if first.thresholds else [~_MISSING])]
            for threshold in first.thresholds:
                on = 1 << bisect_right(values, threshold, 1) - 1
                # Anywhere below will do, and leaves the row free to serve other trees.
                wanted += max(on - 2, 0), on, on << 1
        return (mask & possible for mask in wanted if mask & possible)

    def pick(self, feature: int, mask: int, random: Random) -> int:
        """The place of a value in a mask (-1 is all): an ordinary one, if it has any."""
        mask = mask & self._ordinary[feature] or mask & self.all_values(feature)
        start = random.randrange((mask & -mask).bit_length() - 1, mask.bit_length())
        rest = mask >> start
        return start + (rest & -rest).bit_length() - 1


def _present(feature: Feature, thresholds: set[float]) -> list[float]:
    if not feature.ordered:
        unseen = [UNSEEN] if feature.kind == "category" else []
        return [*map(float, range(len(feature.categories))), *map(float, unseen)]

    def around(centres: set[float]) -> set[float]:
        if feature.in_seconds:
            return {x + step for x in centres for step in (-1, 0, 1)}
        return {math.nextafter(x, way) for x in centres for way in (-math.inf, x, math.inf)}

    # A marker such as -999 is a missing value, so its neighbours stand in for it.
    near, markers = around(thresholds) or {0.0}, set(missing_numbers(feature))
    near = (near | around(near & markers)) - markers
    if feature.kind == "time":
        return sorted(x for x in near if 0 <= x < _DAY) or [0.0]
    return sorted(filter(math.isfinite, near))


def bits(mask: int) -> Iterator[int]:
    """Each set bit as a mask of its own, from the lowest."""
    while mask:
        lowest = mask & -mask
        yield lowest
        mask ^= lowest
