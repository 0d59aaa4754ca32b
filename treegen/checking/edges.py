"""The values worth trying for each feature, and sets of them as bit masks."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from random import Random
from typing import TypeAlias

from treegen.ir.conditions import Within
from treegen.ir.features import UNSEEN, Feature
from treegen.ir.trees import CategorySplit, Ensemble, NumberSplit, Split

# What a row must be like: feature -> a mask of the values allowed. Other features are free.
Region: TypeAlias = dict[int, int]

# Every category that a split lists is tried. Of those that it leaves to "other", this many are.
_MOST_UNLISTED = 32
_MANY_CATEGORIES = 100
_MISSING = 1  # the mask of the first value


class Edges:
    """For each used feature: missing, then every category or the edges of every threshold.

    Each set of values that the trees can tell apart has one of these in it. Bit `i` of a mask
    stands for `values[feature][i]`.
    """

    def __init__(self, model: Ensemble) -> None:
        thresholds: dict[int, set[float]] = defaultdict(set)
        for tree in model.trees:
            for node in tree.nodes:
                if isinstance(node, NumberSplit):
                    thresholds[node.feature].update(node.thresholds)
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

    def _branches(self, split: Split) -> list[int]:
        """The values that take each branch."""
        values = self.values[split.feature]
        masks = []
        for branch in range(len(split.children)):
            condition = split.condition(branch)
            if isinstance(condition, Within):
                mask = sum(
                    (1 << bisect_right(values, high, 1)) - (1 << bisect_right(values, low, 1))
                    for low, high in condition.spans
                )
            else:
                mask = sum(2 << code for code in condition.codes)
                if condition.negated:
                    mask ^= (1 << len(values)) - 2
            masks.append(mask | (_MISSING if condition.missing else 0))
        return masks

    def trials(self, split: Split, possible: int) -> Iterator[int]:
        """The sets of `possible` values from each of which the split must be tried with one."""
        values = self.values[split.feature]
        if isinstance(split, CategorySplit):
            listed = sum(2 << code for group in split.groups for code in group)
            last = 1 << len(values) - 1  # unseen
            others = islice(_each(possible & ~(listed | last | _MISSING)), _MOST_UNLISTED)
            wanted = [_MISSING, *_each(listed & possible), *others, last & ~listed]
        else:
            wanted = [_MISSING, *(() if split.thresholds else [~_MISSING])]
            for threshold in split.thresholds:
                on = 1 << bisect_right(values, threshold, 1) - 1
                # Anywhere below will do, and leaves the row free to serve other trees.
                wanted += on - 2, on, on << 1
        return (mask & possible for mask in wanted if mask & possible)

    def pick(self, feature: int, mask: int, random: Random) -> float:
        """One of the values in a mask (-1 is all): an ordinary one, if it has any."""
        mask = mask & self._ordinary[feature] or mask
        start = random.randrange((mask & -mask).bit_length() - 1, mask.bit_length())
        rest = mask >> start
        return self.values[feature][start + (rest & -rest).bit_length() - 1]


def _present(feature: Feature, thresholds: set[float]) -> list[float]:
    if not feature.ordered:
        unseen = [UNSEEN] if feature.kind == "category" else []
        return [*map(float, range(len(feature.categories))), *map(float, unseen)]
    if feature.kind == "date":
        near = {t + step for t in thresholds for step in (-1, 0, 1)}
    else:
        near = {math.nextafter(t, way) for t in thresholds for way in (-math.inf, t, math.inf)}
    return sorted(filter(math.isfinite, near)) or [0.0]


def _each(mask: int) -> Iterator[int]:
    while mask:
        lowest = mask & -mask
        yield lowest
        mask ^= lowest
