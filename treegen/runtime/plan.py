"""Chooses the kernel for a model."""

from collections.abc import Sequence
from dataclasses import replace

from treegen.ir.trees import Ensemble
from treegen.runtime.all_splits import AllSplits
from treegen.runtime.bins import cuts_by_feature
from treegen.runtime.bit_sliced import BitSliced
from treegen.runtime.first_match import FirstMatch
from treegen.runtime.flatten import flatten, leaves_only
from treegen.runtime.kernel import FlatTree, Kernel
from treegen.runtime.oblivious import Oblivious
from treegen.runtime.predictor import Predictor
from treegen.runtime.quickscorer import QuickScorer
from treegen.runtime.ranges import jumps_of
from treegen.runtime.scorer import Scorer
from treegen.runtime.traversal import Traversal

FEWEST_TO_BIN = 8  # with fewer trees, binning the values costs more than it saves
_MOST_MASK_ENTRIES = 8_000_000  # larger tables miss the cache so often that traversal is faster
_MOST_SLICED_CUTS = 400  # per tree, on average; past this, testing them all is slower
_MOST_SLICED_BINS = 16384  # each takes a bitmap of up to 2 KB
_MOST_OBLIVIOUS_TESTS = 12  # in one tree; its table doubles with each


def predictor_for(model: Ensemble) -> Predictor:
    kernels: list[Kernel]
    if model.is_list:
        trees, kernels = [leaves_only(model.trees[0])], [FirstMatch(model)]
    else:
        trees = flatten(model)
        kernels = [kernel(trees) for kernel in kernels_for(trees)]
    return Predictor(model, Scorer(kernels, trees, model.base))


def numbered_predictor(model: Ensemble) -> Predictor:
    """Its `predict` gives the position of a class in place of the label."""
    return predictor_for(replace(model, classes=tuple(range(len(model.classes)))))


def kernels_for(trees: Sequence[FlatTree]) -> list[type[Kernel]]:
    """The kernel for many rows, and then the one for a few if that is another."""
    leaves = [len(values) for _, values, _ in trees]
    if sum(leaves) <= 256 and count_cuts(trees) <= 512:
        return [AllSplits, Traversal]
    if suits_oblivious(trees):
        return [Oblivious]
    general = QuickScorer if suits_quickscorer(trees, QuickScorer.group) else Traversal
    if general is QuickScorer and max(leaves) <= 32:  # its masks are then half as wide
        return [general]
    return [BitSliced, general] if _suits_bit_slicing(trees) else [general]


def _suits_bit_slicing(trees: Sequence[FlatTree]) -> bool:
    return (
        len(trees) >= FEWEST_TO_BIN
        and 0 < count_cuts(trees) <= _MOST_SLICED_CUTS * len(trees)
        and sum(map(len, cuts_by_feature(trees).values())) <= _MOST_SLICED_BINS
    )


def count_cuts(trees: Sequence[FlatTree]) -> int:
    return sum(len(cuts) for splits, _, _ in trees for _, cuts, _, _ in splits)


def suits_oblivious(trees: Sequence[FlatTree]) -> bool:
    """Whether the trees' decision tables would be little larger than the trees."""
    if len(trees) < FEWEST_TO_BIN or not any(splits for splits, _, _ in trees):
        return False
    entries, cuts = 0, cuts_by_feature(trees)
    for tree in trees:
        tests = {jump.test for jump in jumps_of(tree, cuts)}
        if len(tests) > _MOST_OBLIVIOUS_TESTS:
            return False
        entries += 2 ** len(tests)
    return len(trees) < entries <= 16 * sum(len(values) for _, values, _ in trees)


def suits_quickscorer(trees: Sequence[FlatTree], group: int) -> bool:
    if len(trees) < FEWEST_TO_BIN or any(len(values) > 64 for _, values, _ in trees):
        return False
    cuts = [{(split[0], cut) for split in splits for cut in split[1]} for splits, _, _ in trees]
    groups = [set().union(*cuts[i : i + group]) for i in range(0, len(trees), group)]
    masks = sum(map(len, groups)) * group
    rows_of_bins = len(set().union(*groups)) * len(groups)
    return 0 < masks + rows_of_bins <= _MOST_MASK_ENTRIES
