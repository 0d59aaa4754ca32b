"""The learning algorithms, as records of how each differs from the others."""

from dataclasses import dataclass
from enum import Enum, auto


class Pruning(Enum):
    NONE = auto()
    COST_COMPLEXITY = auto()  # chosen by cross-validation
    ERROR_BASED = auto()


@dataclass(frozen=True)
class Algorithm:
    title: str  # for headers and messages
    options: frozenset[str]  # those of `SPECIFIC_OPTIONS` that it takes
    criteria: tuple[str, ...] = ()  # for classes, the usual one first
    regression: bool = False  # whether it also learns numbers
    ordered_list: bool = False  # whether it learns a list; the fields below are for trees
    pruning: Pruning = Pruning.NONE
    min_samples_leaf: int = 1
    multiway: bool = False  # a branch for each category, in place of two subsets
    gain_ratio: bool = False  # splits compete by gain ratio, and a cut pays for being chosen
    fractional_cases: bool = False  # a row with a missing value is spread over the branches


_TREE_OPTIONS = frozenset({"criterion", "max_depth", "prune", "confidence"})

ALGORITHMS = {
    # Breiman, Friedman, Olshen and Stone (1984), Classification and Regression Trees.
    "cart": Algorithm(
        "CART",
        _TREE_OPTIONS | {"positive", "monotone"},
        ("gini", "entropy"),
        regression=True,
        pruning=Pruning.COST_COMPLEXITY,
    ),
    # Quinlan (1993), C4.5: Programs for Machine Learning; release 8 for numbers.
    "c45": Algorithm(
        "C4.5",
        _TREE_OPTIONS,
        ("entropy",),
        pruning=Pruning.ERROR_BASED,
        min_samples_leaf=2,
        multiway=True,
        gain_ratio=True,
        fractional_cases=True,
    ),
    # Quinlan (1986), "Induction of decision trees", Machine Learning 1.
    "id3": Algorithm("ID3", _TREE_OPTIONS, ("entropy",), multiway=True),
    "list": Algorithm("rule list", frozenset({"positive", "max_conditions"}), ordered_list=True),
}

# The options that some algorithm refuses.
SPECIFIC_OPTIONS = frozenset[str]().union(*(each.options for each in ALGORITHMS.values()))
